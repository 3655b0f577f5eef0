//! One turn of an instance: it takes all in its inbox, on one thread and with no lock.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;

use super::Phase;
use super::calls::UnderWay;
use super::commands::{Command, Done};
use super::conversation::{Outputs, Setting};
use super::hall::Hall;
use super::history::Happening;
use super::intake::Offer;
use super::mail::Mail;
use super::rejection::is_passing;
use super::resident::Resident;
use super::seating::PAUSE;
use crate::deployment::Cleanup;
use crate::interpreter::{Event, Key, Label, Ticket};
use crate::pipeline::call::{Call, Loan};
use crate::program::Initiate;
use crate::store::{InstanceId, StoreError, Write};
use crate::{Fault, Parcel, lock};

pub(super) enum Input {
    Mail(Mail, Offer),
    Result(Outcome),
    Command(Command, Done),
    /// Drops these categories of an instance that has ended.
    Clean(Cleanup),
    /// It ends in this fault, and its variables are dropped.
    Abort(Fault),
}

/// What has come back from outside.
#[derive(Clone)]
pub(super) enum Outcome {
    Partner(Ticket, Result<Parcel, Fault>),
    Pipelet(Ticket, Result<Loan, Fault>),
}

pub(super) struct Turn {
    pub(super) hall: Arc<Hall>,
    pub(super) resident: Box<Resident>,
    pub(super) now: Timestamp,
    pub(super) under_way: UnderWay,
    pub(super) outputs: Outputs,
    pub(super) writes: Vec<Write>,
    pub(super) taken: Vec<Mail>,
    /// They go on once the turn is stored, some with the reason for their rejection.
    pub(super) declined: Vec<(Mail, Option<Fault>)>,
    /// They are taken again if it cannot be.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) commands: Vec<(Command, Done)>,
    pub(super) cleanup: Cleanup,
    /// A read has failed, so nothing of the turn counts.
    pub(super) failure: Option<StoreError>,
    has_ended: bool,
}

impl Hall {
    pub(super) fn turn(self: &Arc<Self>, id: InstanceId) {
        let (resident, inbox, under_way) = match lock(&self.table).seats.get_mut(&id) {
            Some(seat) => (seat.resident.take(), take(&mut seat.inbox), take(&mut seat.under_way)),
            None => return,
        };
        let turn = || match resident.map_or_else(|| Resident::load(self, id), |resident| Ok(Some(resident))) {
            Ok(Some(resident)) => {
                let mut turn = Turn::new(self, resident, under_way);
                turn.take_all(inbox);
                turn.commit();
            }
            Ok(None) => self.vacate(id, inbox),
            Err(error) => self.turn_away(id, inbox, under_way, &error),
        };
        // A panic has been printed. The instance goes on from the store, as after a crash.
        if catch_unwind(AssertUnwindSafe(turn)).is_err() {
            self.with(|table| self.rest(table, id, Vec::new(), UnderWay::default(), PAUSE));
        }
    }
}

impl Turn {
    fn new(hall: &Arc<Hall>, resident: Box<Resident>, under_way: UnderWay) -> Box<Self> {
        let (outputs, writes, taken, declined, outcomes, commands, cleanup, failure) = Default::default();
        let (has_ended, now, hall) = (resident.row.state.has_ended(), hall.now(), Arc::clone(hall));
        Box::new(Self {
            hall,
            resident,
            now,
            under_way,
            outputs,
            writes,
            taken,
            declined,
            outcomes,
            commands,
            cleanup,
            failure,
            has_ended,
        })
    }

    fn take_all(&mut self, inbox: VecDeque<Input>) {
        let mut announced = 0;
        for input in inbox {
            match input {
                Input::Mail(mail, offer) => self.judge(mail, offer),
                Input::Result(outcome) => self.take_outcome(outcome),
                Input::Command(command, done) => self.obey(command, done),
                Input::Clean(cleanup) => self.clean(cleanup),
                Input::Abort(fault) => self.abort(fault),
            }
            self.take_early_mail(&mut announced);
        }
        self.catch_up(self.now);
        let conversation = &self.resident.conversation;
        if self.runs() && (conversation.can_resume() || !conversation.instance.is_settled()) {
            self.step(conversation.can_resume().then_some(Event::Resume));
        }
        self.take_early_mail(&mut announced);
    }

    pub(super) fn runs(&self) -> bool {
        self.resident.is_active() && !self.under_way.is_lending()
    }

    pub(super) fn step(&mut self, event: Option<Event>) {
        let (runs, hall) = (self.runs(), &self.hall);
        let Resident { conversation, version, row, claims, in_hand, is_dirty, .. } = &mut *self.resident;
        let (process, changing) = (&version.process, RefCell::new((claims, in_hand, &mut self.failure)));
        let claim = |key: &Key, initiate: Initiate| {
            let ((claims, _, failure), key) = (&mut *changing.borrow_mut(), key.to_row(&process.program));
            let from = match hall
                .holder(&key, &hall.roster())
                .map_err(|error| **failure = Some(error))
                .unwrap_or_default()
            {
                Some(holder) if holder.id == row.id => return Ok(()),
                Some(holder) if !process.policy().gives_way(holder.state, initiate) => return Err(holder.id),
                holder => holder.map(|holder| holder.id),
            };
            let first = *lock(&hall.table).holders.entry(key.clone()).or_insert(row.id);
            claims.extend((first == row.id).then_some((key, from)));
            if first == row.id { Ok(()) } else { Err(first) }
        };
        let fetch = |label: &Label| {
            let (_, in_hand, failure) = &mut *changing.borrow_mut();
            let fresh = self.taken.iter().rev().find(|mail| mail.envelope.request == label.request);
            let mail = fresh.map_or_else(|| hall.take_in_hand(label.request, in_hand), Ok);
            Some(mail.map_err(|error| **failure = Some(error)).ok()?.parcel_in(process, &label.address))
        };
        let setting = Setting { process, now: self.now, claim: &claim, fetch: &fetch, runs };
        if catch_unwind(AssertUnwindSafe(|| conversation.step(event, &setting, &mut self.outputs))).is_err() {
            conversation
                .instance
                .abort(Fault::engine("internalError", "the engine failed; please report this"));
        }
        *is_dirty = true;
    }

    /// Deals with what steps have left, and with the end if it has come.
    pub(super) fn tidy(&mut self) {
        let Resident { conversation, version, row, .. } = &mut *self.resident;
        conversation.tidy(&version.process, self.now, &mut self.outputs);
        let state = conversation.state();
        if state.has_ended() && !std::mem::replace(&mut self.has_ended, true) {
            let unheard = conversation.wind_up(&version.process, self.now, &mut self.outputs);
            self.outputs
                .reports
                .extend(unheard.map(|fault| format!("the instance {} ended in the fault {fault}", row.id)));
            self.cleanup |=
                if version.is_durable() { version.process.policy().cleanup_at(state) } else { Cleanup::ALL };
        }
        if !self.under_way.is_lending() {
            conversation.free_unused();
        }
    }

    /// Withdraws the messages whose time is up, and fires the timers that were due by `until`.
    pub(super) fn catch_up(&mut self, until: Timestamp) {
        self.withdraw_overdue();
        let (resident, now) = (&mut *self.resident, self.now);
        if resident.deadline().is_some_and(|deadline| deadline <= now) {
            resident.conversation.instance.abort(resident.version.process.timeout_fault());
            resident.is_dirty = true;
        }
        let timers =
            self.resident.conversation.timers.iter().filter(|(_, due)| **due <= until && self.runs());
        let mut due = Vec::from_iter(timers.map(|(ticket, due)| (*due, *ticket)));
        due.sort_unstable();
        for (due, ticket) in due {
            let Resident { conversation, version, is_dirty, .. } = &mut *self.resident;
            *is_dirty |= conversation.timers.remove(&ticket).is_some();
            if let Some(activity) = conversation.instance.activity_of(ticket) {
                conversation.journal.woken(&version.process.program, now, activity);
                self.step(Some(Event::TimerFired { ticket, due }));
            }
        }
    }

    fn take_outcome(&mut self, outcome: Outcome) {
        let Resident { conversation, version, .. } = &mut *self.resident;
        let (Outcome::Partner(ticket, _) | Outcome::Pipelet(ticket, _)) = outcome;
        self.under_way.note(&outcome);
        if version.is_durable() {
            let may_be_own_doing =
                |fault: &Fault| fault.is_partner_failure() && self.hall.service.has_reached(Phase::Deaf);
            if matches!(&outcome, Outcome::Partner(_, Err(fault)) if is_passing(fault) || may_be_own_doing(fault))
            {
                return self.under_way.rest(self.now);
            }
            self.outcomes.push(outcome.clone());
        }
        let Some(activity) = conversation.instance.activity_of(ticket) else { return };
        let event = match outcome {
            Outcome::Partner(_, answer) => {
                conversation.invokes.remove(&ticket);
                let answer =
                    answer.map(|parcel| parcel.unload(|record| conversation.board.add_input(record)));
                Event::PartnerAnswered { ticket, answer }
            }
            Outcome::Pipelet(_, returned) => {
                let call = conversation.pipelet_calls.pop_front_if(|(first, ..)| *first == ticket);
                let Some((.., records)) = call else { return };
                match returned.map(|loan| loan.settle(&records, &mut conversation.board)) {
                    Ok((records, failures)) => Event::PipeletReturned { ticket, records, failures },
                    Err(fault) => Call::failed(ticket, records, &fault),
                }
            }
        };
        conversation.journal.add(self.now, Happening::Answered(activity));
        self.step(Some(event));
    }
}
