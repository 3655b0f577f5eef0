//! Finds the instance that a message goes to.
//!
//! Only an instance can say whether it takes a message, and it says so in its own turn. So a message
//! visits one candidate after the other, and comes back here with each verdict. Mostly the first takes it.

use std::sync::Arc;

use super::change::SMALL_BYTES;
use super::hall::Hall;
use super::intake::Offer;
use super::mail::Mail;
use super::resident::{Claim, Resident};
use super::table::{Seat, Table};
use super::turn::Input;
use super::version::{Reading, Roster, Version};
use crate::interpreter::{MOST_BUFFERED, Prospect, not_found, too_many_waiting, unknown_event};
use crate::store::{Holder, InstanceId, InstanceState, KeyRow, Stored};
use crate::{Fault, lock};

pub(super) enum Way {
    /// With whether the instance is known to be small.
    To(InstanceId, Offer, bool),
    New(Arc<Version>, Vec<Claim>),
}

impl Hall {
    /// Routes a message. If that makes a turn due that is sure to begin small, this thread takes it.
    pub(super) fn deliver(self: &Arc<Self>, mail: Mail) {
        match self.route(mail) {
            Some((id, true)) => self.turn(id),
            other => other.into_iter().for_each(|(id, _)| self.spawn(move |hall| hall.turn(id))),
        }
    }

    /// The same, but that any turn goes to another thread.
    pub(super) fn forward(self: &Arc<Self>, mail: Mail) {
        self.route(mail).into_iter().for_each(|(id, _)| self.spawn(move |hall| hall.turn(id)));
    }

    /// Gives the instance whose turn has become due, and whether that has only this message and a small state.
    fn route(self: &Arc<Self>, mail: Mail) -> Option<(InstanceId, bool)> {
        let (mut table, id, offer, is_small) = loop {
            let placed = self.find_way(&mail).and_then(|way| match way {
                Way::To(id, offer, is_small) => {
                    let table = lock(&self.table);
                    let seat = table.seats.get(&id);
                    let is_small = is_small && seat.is_none();
                    if seat.is_some_and(|seat| seat.is_flooded()) {
                        Err(too_many_waiting())
                    } else {
                        Ok(Some((table, id, offer, is_small)))
                    }
                }
                Way::New(version, claims) => {
                    let (resident, mut table) = (Resident::new(self, version, claims)?, lock(&self.table));
                    Ok(table.seat_new(resident).map(|id| (table, id, Offer::Start, true)))
                }
            });
            match placed {
                Ok(Some(placed)) => break placed,
                Ok(None) => {}
                Err(fault) => {
                    self.reject(mail, fault);
                    return None;
                }
            }
        };
        table.enqueue(id, Some(Input::Mail(mail, offer))).then_some((id, is_small))
    }

    pub(super) fn find_way(&self, mail: &Mail) -> Result<Way, Fault> {
        let roster = self.roster();
        if mail.envelope.is_overdue(self.now()) {
            return Err(roster.timeout_fault());
        }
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
            return Ok(Way::To(id, Offer::Keyless, false));
        }
        start(&roster, &reading, &holders).ok_or_else(|| rejection(mail, &roster, &reading, &holders))
    }

    pub(super) fn holder(&self, key: &KeyRow, roster: &Roster) -> Stored<Option<Holder>> {
        let table = lock(&self.table);
        if let Some(&id) = table.holders.get(key) {
            let state = table.seats.get(&id).and_then(|seat| seat.row.as_ref()).map(|row| row.state);
            return Ok(Some(Holder {
                id,
                state: state.unwrap_or(InstanceState::Running),
                fault: None,
                size: None,
            }));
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

impl Table {
    /// `None` if another start or a deployment has come first.
    fn seat_new(&mut self, resident: Box<Resident>) -> Option<InstanceId> {
        let id = resident.row.id;
        let version =
            self.roster.current.clone().filter(|current| Arc::ptr_eq(current, &resident.version))?;
        if resident.claims.iter().any(|(key, _)| self.holders.contains_key(key)) {
            return None;
        }
        self.holders.extend(resident.claims.iter().map(|(key, _)| (key.clone(), id)));
        self.seats.insert(
            id,
            Box::new(Seat { version: Some(version), resident: Some(resident), ..Seat::default() }),
        );
        Some(id)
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
    Some(Way::To(
        holder.id,
        Offer::ByKey { key: (*key).clone(), may_wait },
        holder.size.is_some_and(|size| size <= SMALL_BYTES),
    ))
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

fn rejection(mail: &Mail, roster: &Roster, reading: &Reading, holders: &[(&KeyRow, Holder)]) -> Fault {
    let Some((key, Holder { id, state, fault, .. })) =
        holders.iter().min_by_key(|(_, it)| it.state.has_ended())
    else {
        return match &roster.current {
            None if reading.is_too_late => Fault::engine(
                "instanceNotFound",
                format_args!(
                    "{}, and the process is retired or does not deploy",
                    not_found(&reading.keys).cause()
                ),
            ),
            _ => outdated(roster, mail)
                .filter(|_| reading.current.is_none())
                .unwrap_or_else(|| not_found(&reading.keys)),
        };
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
