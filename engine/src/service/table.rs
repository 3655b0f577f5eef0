//! What one process has in memory: the instances at work, keys that the store does not have, and who
//! waits for an answer. It is all that lies under a lock.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::Text;
use smallvec::SmallVec;

use super::calls::UnderWay;
use super::mail::Addressee;
use super::resident::Resident;
use super::turn::Input;
use super::version::{Roster, Version};
use super::{Alarm, Answer, Respond};
use crate::Fault;
use crate::store::{Digest, InstanceId, InstanceRow, KeyRow};

#[derive(Default)]
pub(super) struct Table {
    pub(super) roster: Arc<Roster>,
    pub(super) seats: BTreeMap<InstanceId, Box<Seat>>,
    /// The keys of in-memory instances, and those that durable ones are about to store.
    pub(super) holders: HashMap<KeyRow, InstanceId>,
    /// The in-memory instances that wait for an operation with no key that leads to them.
    pub(super) listeners: BTreeSet<(Text, InstanceId)>,
    pub(super) senders: HashMap<Addressee, Senders>,
    pub(super) next_sweep: Option<Alarm>,
    /// What is to be done once the lock is free.
    pub(super) errands: Vec<Errand>,
}

/// The place of one instance. A durable one has it only while it is at work.
#[derive(Default)]
pub(super) struct Seat {
    /// `None` while a turn has it, or if it is only in the store.
    pub(super) resident: Option<Box<Resident>>,
    /// Known once it has had a turn, or if it is new.
    pub(super) version: Option<Arc<Version>>,
    /// How an in-memory instance is listed.
    pub(super) row: Option<InstanceRow>,
    pub(super) inbox: VecDeque<Input>,
    /// It has a turn, or has been promised one. A turn lasts until its commit is done.
    pub(super) is_due: bool,
    /// A turn has it too.
    pub(super) under_way: UnderWay,
    pub(super) alarm: Option<(Timestamp, Alarm)>,
}

/// Those who wait for one answer, each with its deadline.
pub(super) struct Senders {
    /// That of their message, if it has an idempotency key.
    pub(super) digest: Option<Digest>,
    pub(super) waiting: SmallVec<[(Respond, Timestamp); 1]>,
}

pub(super) enum Errand {
    Respond(Respond, Answer),
    GiveTurn(InstanceId),
}

impl Table {
    pub(super) fn answer(&mut self, addressee: &Addressee, answer: Answer) {
        let Some(Senders { waiting, .. }) = self.senders.remove(addressee) else { return };
        let answers = std::iter::repeat_n(answer, waiting.len());
        self.errands
            .extend(waiting.into_iter().zip(answers).map(|((respond, _), it)| Errand::Respond(respond, it)));
    }

    /// Answers some of those who wait with a fault, by their deadlines.
    pub(super) fn dismiss(&mut self, is_due: impl Fn(Timestamp) -> bool, fault: impl Fn() -> Fault) {
        self.senders.retain(|_, Senders { waiting, .. }| {
            while let Some(place) = waiting.iter().position(|(_, deadline)| is_due(*deadline)) {
                self.errands.push(Errand::Respond(waiting.remove(place).0, Err(fault())));
            }
            !waiting.is_empty()
        });
    }

    /// Tells whether the instance must be given a turn.
    #[must_use]
    pub(super) fn enqueue(&mut self, id: InstanceId, input: Option<Input>) -> bool {
        let seat = self.seats.entry(id).or_default();
        seat.inbox.extend(input);
        !std::mem::replace(&mut seat.is_due, true)
    }

    /// Without an input, the instance only looks at the clock.
    pub(super) fn post(&mut self, id: InstanceId, input: Option<Input>) {
        if self.enqueue(id, input) {
            self.errands.push(Errand::GiveTurn(id));
        }
    }

    pub(super) fn free_keys(&mut self, id: InstanceId, keys: &[KeyRow]) {
        for key in keys {
            if self.holders.get(key) == Some(&id) {
                self.holders.remove(key);
            }
        }
    }
}
