//! One instance in a table, with what the driver keeps for it.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use super::Alarm;
use crate::interpreter::{Delivery, Event, Instance, Key, Label, Surroundings, Ticket};
use crate::pipeline::call::{Call, call_alone};
use crate::{ActivityId, Blackboard, Fault, Handles, Parcel, PartnerCall, Process};

pub(super) type InstanceId = u64;

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) instance: Instance,
    pub(super) board: Blackboard,
    /// A pipelet has the blackboard, so the instance cannot step.
    pub(super) is_lent: bool,
    pub(super) is_resuming: bool,
    pub(super) backlog: VecDeque<Input>,
    pub(super) pipelet_calls: VecDeque<PipeletCall>,
    pub(super) unsent: VecDeque<(Ticket, PartnerCall)>,
    pub(super) calls_under_way: usize,
    pub(super) timers: HashMap<Ticket, Alarm>,
    /// It ends an in-memory call that has run out of time.
    pub(super) deadline: Option<Alarm>,
    /// How many of the blackboard's failures a reply has told of.
    pub(super) told_failures: usize,
}

/// An event, but that any records in it are not on the blackboard yet.
pub(super) enum Input {
    Event(Event),
    Start(Label, Parcel),
    Deliver(Label, Parcel),
    Answer(Ticket, Result<Parcel, Fault>),
}

pub(super) struct PipeletCall {
    pub(super) ticket: Ticket,
    pub(super) activity: ActivityId,
    pub(super) records: Handles,
}

impl Input {
    pub(super) fn into_event(self, board: &mut Blackboard) -> Event {
        let mut unload = |parcel: Parcel| parcel.unload(|record| board.add_input(record));
        match self {
            Self::Event(event) => event,
            Self::Start(label, parcel) => Event::Start(Delivery { label, message: unload(parcel) }),
            Self::Deliver(label, parcel) => Event::Deliver(Delivery { label, message: unload(parcel) }),
            Self::Answer(ticket, answer) => Event::PartnerAnswered { ticket, answer: answer.map(unload) },
        }
    }
}

impl PipeletCall {
    /// Each call has the whole of `pipeline.timeout`.
    pub(super) fn make(self, process: &Process, board: &mut Blackboard) -> Event {
        let Self { ticket, activity, records } = self;
        let Some(pipelet) = process.pipelet(activity) else {
            return Call::failed(ticket, records, &process.missing_pipelet(activity));
        };
        call_alone(&pipelet.instance, &records, board, process.timeout).map_or_else(
            |timeout| Call::failed(ticket, records.clone(), &timeout),
            |(records, failures)| Event::PipeletReturned { ticket, records, failures },
        )
    }
}

/// What one step sees of its table.
pub(super) struct Neighbours<'a> {
    pub(super) id: InstanceId,
    pub(super) holders: RefCell<&'a mut HashMap<Key, InstanceId>>,
    pub(super) deadline: Option<Instant>,
}

impl Surroundings for Neighbours<'_> {
    fn claim(&self, key: &Key) -> bool {
        *self.holders.borrow_mut().entry(key.clone()).or_insert(self.id) == self.id
    }

    fn release(&self, key: &Key) {
        self.holders.borrow_mut().remove(key);
    }

    fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}
