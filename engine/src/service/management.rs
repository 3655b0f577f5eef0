//! Finds instances and dead letters for an operator, who may redeliver or discard the latter.

use std::cmp::Reverse;
use std::sync::Arc;

use pipelet_api::Text;

use super::hall::Hall;
use super::mail::Mail;
use super::view::InstanceView;
use super::{Respond, Service, later};
use crate::interpreter::RequestId;
use crate::store::{
    InstanceFilter, InstanceId, InstanceRow, InstanceState, LetterRow, Stored, VersionId, Write,
};
use crate::{Fault, Item, lock};

/// The newest come first.
#[derive(Default)]
pub struct Search {
    pub process: Option<String>,
    pub version: Option<u32>,
    /// None admits any.
    pub states: Vec<InstanceState>,
    /// The values of a key, as they are stored.
    pub key: Option<Text>,
    pub before: Option<InstanceId>,
    pub limit: usize,
}

pub struct DeadLetter {
    pub row: LetterRow,
    /// By name.
    pub parts: Vec<(String, Item)>,
}

impl Service {
    /// Those that have or had instances, or can get them.
    pub fn process_names(&self) -> Vec<String> {
        lock(&self.books).halls.keys().cloned().collect()
    }

    pub(super) fn versions_of(&self, process: &str, number: Option<u32>) -> Vec<VersionId> {
        let books = lock(&self.books);
        let own = books.versions.iter().filter(|row| row.process == process);
        own.filter(|row| number.is_none_or(|number| row.number == number)).map(|row| row.id).collect()
    }

    pub fn instances(&self, search: &Search) -> Stored<Vec<InstanceView>> {
        let Search { process, version, states, key, before, limit } = search;
        let halls =
            self.halls().into_iter().filter(|hall| process.as_ref().is_none_or(|name| hall.name == **name));
        let (mut versions, mut found) = (Vec::new(), Vec::new());
        for hall in halls {
            versions.extend(self.versions_of(&hall.name, *version));
            found.extend(hall.instances_in_memory(search));
        }
        if !versions.is_empty() {
            let filter = InstanceFilter {
                versions,
                states: states.clone(),
                key: key.clone(),
                before: *before,
                limit: *limit,
            };
            let rows = self.store.instances(&filter)?;
            let books = lock(&self.books);
            found.extend(rows.into_iter().filter_map(|row| {
                let version = books.versions.iter().find(|version| version.id == row.version)?;
                Some(InstanceView {
                    row,
                    process: version.process.clone(),
                    version: Some(version.number),
                    details: None,
                })
            }));
        }
        found.sort_unstable_by_key(|view| Reverse(view.row.id));
        found.truncate(*limit);
        Ok(found)
    }

    /// A page of them, and how many there are in all.
    pub fn dead_letters(
        &self,
        process: Option<&str>,
        before: Option<u64>,
        limit: usize,
    ) -> Stored<(Vec<LetterRow>, u64)> {
        Ok((
            self.store.dead_letters(process, before.map(RequestId), limit)?,
            self.store.count_dead_letters(process)?,
        ))
    }

    pub fn dead_letter(&self, id: u64) -> Result<DeadLetter, Fault> {
        let (_, mail) = self.dead_mail(id)?;
        let parts = mail.heading.parts.iter().map(|(name, _)| name.clone()).zip(mail.parcel.0).collect();
        Ok(DeadLetter { row: mail.letter.ok_or_else(|| no_letter(id))?.row, parts })
    }

    /// Routes it as if it had just arrived. If it is rejected, it stays a dead letter.
    pub fn redeliver(&self, id: u64, patience: std::time::Duration, respond: Respond) {
        match self.dead_mail(id) {
            Ok((hall, mail)) => {
                hall.expect_answer(&mail.envelope, later(hall.now(), patience), respond);
                hall.deliver(mail);
            }
            Err(fault) => respond(Err(fault)),
        }
    }

    pub fn discard(&self, id: u64) -> Result<LetterRow, Fault> {
        let ((hall, mail), mut writes) = (self.dead_mail(id)?, Vec::<Write>::new());
        hall.shred(&mail, &mut writes);
        self.store.write(writes)?;
        Ok(mail.letter.ok_or_else(|| no_letter(id))?.row)
    }

    fn dead_mail(&self, id: u64) -> Result<(Arc<Hall>, Mail), Fault> {
        let stored = self
            .store
            .letter(RequestId(id))?
            .filter(|(row, _)| matches!(row.fate, crate::store::Fate::Dead(_)));
        let (row, _) = stored.ok_or_else(|| no_letter(id))?;
        let hall = lock(&self.books).halls.get(&*row.process).cloned().ok_or_else(|| no_letter(id))?;
        let in_hand = || Fault::engine("busy", format_args!("another request has the dead letter {id}"));
        let mail = hall.pick_up(row.id)?.ok_or_else(in_hand)?;
        if mail.is_dead() { Ok((hall, mail)) } else { Err(no_letter(id)) }
    }
}

fn no_letter(id: u64) -> Fault {
    Fault::engine("notFound", format_args!("there is no dead letter {id}"))
}

impl Hall {
    fn instances_in_memory(&self, search: &Search) -> Vec<InstanceView> {
        let fits = |InstanceRow { state, keys, .. }: &InstanceRow| {
            (search.states.is_empty() || search.states.contains(state))
                && search.key.as_ref().is_none_or(|wanted| keys.iter().any(|key| key.values == *wanted))
        };
        let table = lock(&self.table);
        let views =
            table.seats.range(..search.before.unwrap_or(InstanceId::MAX)).rev().filter_map(|(_, seat)| {
                let (row, version) =
                    (seat.row.as_ref().filter(|row| fits(row))?, seat.version.as_ref()?.number());
                let view =
                    || InstanceView { row: row.clone(), process: self.name.clone(), version, details: None };
                search.version.is_none_or(|wanted| Some(wanted) == version).then(view)
            });
        views.take(search.limit).collect()
    }
}
