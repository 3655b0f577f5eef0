//! Finds the instance that a message goes to.
//!
//! Only an instance can say whether it takes a message, and it says so in its own turn. So a message
//! visits one candidate after the other, and comes back here with each verdict. Mostly the first takes it.

use std::sync::Arc;

use super::hall::Hall;
use super::mail::Mail;
use super::resident::{Claim, Resident};
use super::table::Seat;
use super::turn::{Input, Offer};
use super::version::{Reading, Roster, Version};
use crate::interpreter::{MOST_BUFFERED, Prospect, not_found, too_many_waiting, unknown_event};
use crate::store::{Holder, InstanceId, InstanceState, KeyRow, Stored};
use crate::{Fault, lock};

enum Way {
    To(InstanceId, Offer),
    New(Arc<Version>, Vec<Claim>),
}

impl Hall {
    /// Routes a message. If that makes a turn due, this thread takes it.
    pub(super) fn deliver(self: &Arc<Self>, mail: Mail) {
        self.route(mail).into_iter().for_each(|id| self.turn(id));
    }

    /// The same, but that the turn goes to another thread.
    pub(super) fn forward(self: &Arc<Self>, mail: Mail) {
        self.route(mail).into_iter().for_each(|id| self.spawn(move |hall| hall.turn(id)));
    }

    /// Gives the instance whose turn has become due.
    fn route(self: &Arc<Self>, mail: Mail) -> Option<InstanceId> {
        let fault = loop {
            match self.find_way(&mail) {
                Ok(Way::To(id, offer)) => {
                    let mut table = lock(&self.table);
                    if table.seats.get(&id).is_some_and(|seat| seat.is_flooded()) {
                        break too_many_waiting();
                    }
                    return table.enqueue(id, Some(Input::Mail(mail, offer))).then_some(id);
                }
                Ok(Way::New(version, claims)) => match Resident::new(self, version, claims) {
                    Ok(resident) => {
                        let (id, mut table) = (resident.row.id, lock(&self.table));
                        let is_current = table
                            .roster
                            .current
                            .as_ref()
                            .is_some_and(|it| Arc::ptr_eq(it, &resident.version));
                        if !is_current
                            || resident.claims.iter().any(|(key, _)| table.holders.contains_key(key))
                        {
                            continue;
                        }
                        table.holders.extend(resident.claims.iter().map(|(key, _)| (key.clone(), id)));
                        let (version, resident) = (Some(Arc::clone(&resident.version)), Some(resident));
                        table.seats.insert(id, Box::new(Seat { version, resident, ..Seat::default() }));
                        return table.enqueue(id, Some(Input::Mail(mail, Offer::Start))).then_some(id);
                    }
                    Err(fault) => break fault,
                },
                Err(fault) => break fault,
            }
        };
        self.reject(mail, fault);
        None
    }

    fn find_way(&self, mail: &Mail) -> Result<Way, Fault> {
        self.expiry_of(mail).map_or(Ok(()), Err)?;
        let roster = self.roster();
        let reading = roster.read(mail)?;
        let mut holders = Vec::new();
        for key in &reading.keys {
            holders.extend(self.holder(key, &roster)?.map(|holder| (key, holder)));
        }
        holders.sort_by_key(|(_, holder)| holder.id);
        if let Some(way) = next_candidate(mail, &holders) {
            return Ok(way);
        }
        if reading.can_continue
            && let Some(id) = self.next_listener(mail, &roster)?
        {
            return Ok(Way::To(id, Offer::Keyless));
        }
        let outdated = || outdated(&roster, mail).filter(|_| holders.is_empty() && reading.current.is_none());
        start(&roster, &reading, &holders)
            .ok_or_else(|| outdated().unwrap_or_else(|| rejection(&reading, &holders)))
    }

    pub(super) fn holder(&self, key: &KeyRow, roster: &Roster) -> Stored<Option<Holder>> {
        let table = lock(&self.table);
        if let Some(&id) = table.holders.get(key) {
            let state = table.seats.get(&id).and_then(|seat| seat.row.as_ref()).map(|row| row.state);
            return Ok(Some(Holder { id, state: state.unwrap_or(InstanceState::Running), fault: None }));
        }
        drop(table);
        if roster.is_stored { self.service.store.holder(&self.name, key) } else { Ok(None) }
    }

    fn next_listener(&self, mail: &Mail, roster: &Roster) -> Stored<Option<InstanceId>> {
        let (operation, after) = (&mail.heading.operation, mail.last_listener);
        let younger = (operation.clone(), after + 1)..=(operation.clone(), InstanceId::MAX);
        let in_memory = lock(&self.table).listeners.range(younger).next().map(|(_, id)| *id);
        let stored =
            if roster.is_stored { self.service.store.listener(&self.name, operation, after)? } else { None };
        Ok(in_memory.into_iter().chain(stored).min())
    }
}

impl Seat {
    fn is_flooded(&self) -> bool {
        let mail = self.inbox.iter().filter(|input| matches!(input, Input::Mail(..)));
        self.inbox.len() >= MOST_BUFFERED && mail.count() >= MOST_BUFFERED
    }
}

/// The oldest holder that takes it now is preferred to the oldest that can take it later.
fn next_candidate(mail: &Mail, holders: &[(&KeyRow, Holder)]) -> Option<Way> {
    let with_verdict = |wanted: Option<Prospect>| {
        let verdict =
            |id| mail.verdicts.iter().find(|(judge, _)| *judge == id).map(|(_, prospect)| *prospect);
        holders.iter().filter(move |(_, holder)| !holder.state.has_ended() && verdict(holder.id) == wanted)
    };
    let (mut unasked, patient) = (with_verdict(None), with_verdict(Some(Prospect::Later)).next());
    let ((key, holder), may_wait) = match unasked.next() {
        Some(next) => (next, patient.is_none() && unasked.all(|(_, other)| other.id == next.1.id)),
        None => (patient?, true),
    };
    Some(Way::To(holder.id, Offer::ByKey { key: (*key).clone(), may_wait }))
}

fn start(roster: &Roster, reading: &Reading, holders: &[(&KeyRow, Holder)]) -> Option<Way> {
    let version = roster.current.as_ref()?;
    let (program, policy) = (&version.process.program, version.process.policy());
    let claims = program.claims_of_start(reading.current.as_ref()?)?.into_iter().map(|(key, initiate)| {
        let key = key.to_row(program);
        match holders.iter().find(|(held, _)| **held == key) {
            None => Some((key, None)),
            Some((_, holder)) => policy.gives_way(holder.state, initiate).then_some((key, Some(holder.id))),
        }
    });
    Some(Way::New(Arc::clone(version), claims.collect::<Option<_>>()?))
}

fn rejection(reading: &Reading, holders: &[(&KeyRow, Holder)]) -> Fault {
    let Some((key, Holder { id, state, fault })) = holders.iter().min_by_key(|(_, it)| it.state.has_ended())
    else {
        return not_found(&reading.keys);
    };
    let ending = fault.as_ref().map(|fault| format!(" with {fault}")).unwrap_or_default();
    let condition = format!("; its state is {}{ending}", state.name());
    unknown_event(&format!("the instance {id}"), &[(*key).clone()], &condition)
}

/// The fault for a message that only an older version could read, if the current one has its operation too.
fn outdated(roster: &Roster, mail: &Mail) -> Option<Fault> {
    let (_, heading) =
        roster.current.as_ref()?.headings.iter().find(|(_, it)| it.operation == mail.heading.operation)?;
    let parts = Vec::from_iter(heading.parts.iter().map(|(name, _)| format!("`{name}`"))).join(", ");
    let cause = format_args!(
        "no instance of an older version takes this message, and the current one has the parts {parts}"
    );
    Some(Fault::engine("badRequest", cause))
}
