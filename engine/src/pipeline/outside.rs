//! What a call waits for beyond its own thread: timers, and partners.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::interpreter::{Due, Ticket};
use crate::partners::MOST_CALLS_AT_ONCE;
use crate::{Fault, Parcel, PartnerCall, Partners};

/// An activity that waits: the place of its instance, and its ticket.
pub(super) type Waiter = (usize, Ticket);

type Addressed = (Waiter, Arrival);

pub(super) enum Arrival {
    Timer(Timestamp),
    Answer(Result<Parcel, Fault>),
}

pub(super) struct Outside {
    partners: Arc<dyn Partners>,
    timers: BTreeSet<(Timestamp, Waiter)>,
    unsent: VecDeque<(Waiter, PartnerCall)>,
    under_way: usize,
    answers: (mpsc::Sender<Addressed>, mpsc::Receiver<Addressed>),
}

impl Outside {
    pub(super) fn new(partners: &Arc<dyn Partners>) -> Box<Self> {
        let (partners, answers) = (Arc::clone(partners), mpsc::channel());
        Box::new(Self { partners, timers: BTreeSet::new(), unsent: VecDeque::new(), under_way: 0, answers })
    }

    pub(super) fn set_timer(&mut self, waiter: Waiter, due: Due) {
        self.timers.insert((due.resolve(Timestamp::now()), waiter));
    }

    pub(super) fn call(&mut self, waiter: Waiter, call: PartnerCall) {
        self.unsent.push_back((waiter, call));
        self.send(|_| true);
    }

    /// Whether it has so much to send that the instances should not go on.
    pub(super) fn is_backed_up(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Whether anything can still arrive.
    pub(super) fn is_expecting(&self) -> bool {
        self.under_way > 0 || !self.timers.is_empty()
    }

    /// The next thing to arrive within `patience`.
    pub(super) fn next(
        &mut self,
        patience: Duration,
        is_awaited: impl Fn(Waiter) -> bool,
    ) -> Option<Addressed> {
        while self.timers.first().is_some_and(|(_, waiter)| !is_awaited(*waiter)) {
            self.timers.pop_first();
        }
        let until_due =
            |(due, _): &(Timestamp, _)| Timestamp::now().duration_until(*due).try_into().unwrap_or_default();
        let next_timer = self.timers.first().map(until_due).filter(|left| *left <= patience);
        if self.is_expecting()
            && let Ok(answer) = self.answers.1.recv_timeout(next_timer.unwrap_or(patience))
        {
            self.under_way -= 1;
            self.send(is_awaited);
            return Some(answer);
        }
        next_timer.and_then(|_| self.timers.pop_first()).map(|(due, waiter)| (waiter, Arrival::Timer(due)))
    }

    fn send(&mut self, is_awaited: impl Fn(Waiter) -> bool) {
        while self.under_way < MOST_CALLS_AT_ONCE
            && let Some((waiter, call)) = self.unsent.pop_front()
        {
            if !is_awaited(waiter) {
                continue;
            }
            let (partners, answers) = (Arc::clone(&self.partners), self.answers.0.clone());
            // Nobody listens once the call has ended.
            let spawned = thread::Builder::new()
                .spawn(move || drop(answers.send((waiter, Arrival::Answer(partners.call(call))))));
            if let Err(cause) = spawned {
                drop(self.answers.0.send((waiter, Arrival::Answer(Err(Fault::partner_failure(cause))))));
            }
            self.under_way += 1;
        }
    }
}
