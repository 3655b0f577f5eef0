//! One turn of an instance: it takes all in its inbox, on one thread and with no lock.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;

use super::calls::UnderWay;
use super::conversation::{Outputs, Setting};
use super::hall::Hall;
use super::history::Happening;
use super::letters::is_passing;
use super::mail::Mail;
use super::management::{Command, Done};
use super::resident::Resident;
use crate::deployment::Cleanup;
use crate::interpreter::{Event, Key, Prospect, Ticket, too_many_waiting};
use crate::pipeline::call::{Call, Loan};
use crate::store::{InstanceId, KeyRow, StoreError};
use crate::{Fault, Parcel, lock};

pub(super) enum Input {
    Mail(Mail, Offer),
    Result(Outcome),
    Command(Command, Done),
}

/// What has come back from outside.
#[derive(Clone)]
pub(super) enum Outcome {
    Partner(Ticket, Result<Parcel, Fault>),
    Pipelet(Ticket, Result<Loan, Fault>),
}

/// On what terms an instance is given a message.
pub(super) enum Offer {
    Start,
    /// With `may_wait`, it keeps one that it can take only later.
    ByKey {
        key: KeyRow,
        may_wait: bool,
    },
    Keyless,
}

pub(super) struct Turn {
    pub(super) hall: Arc<Hall>,
    pub(super) resident: Box<Resident>,
    pub(super) now: Timestamp,
    pub(super) under_way: UnderWay,
    pub(super) outputs: Outputs,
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
        match resident.map_or_else(|| Resident::load(self, id), |resident| Ok(Some(resident))) {
            Ok(Some(resident)) => {
                let mut turn = Turn::new(self, resident, under_way);
                turn.take_all(inbox);
                turn.commit();
            }
            Ok(None) => self.vacate(id, inbox),
            Err(error) => self.turn_away(id, inbox, under_way, &error),
        }
    }
}

impl Turn {
    fn new(hall: &Arc<Hall>, resident: Box<Resident>, under_way: UnderWay) -> Box<Self> {
        let (outputs, taken, declined, outcomes, commands, cleanup, failure) = Default::default();
        let (has_ended, now, hall) = (resident.row.state.has_ended(), hall.now(), Arc::clone(hall));
        Box::new(Self {
            hall,
            resident,
            now,
            under_way,
            outputs,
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
        for input in inbox {
            match input {
                Input::Mail(mail, offer) => self.judge(mail, offer),
                Input::Result(outcome) => self.take_outcome(outcome),
                Input::Command(command, done) => self.obey(command, done),
            }
            self.take_early_mail();
        }
        self.catch_up(self.now);
        let conversation = &self.resident.conversation;
        if self.runs() && (conversation.can_resume() || !conversation.instance.is_settled()) {
            self.step(conversation.can_resume().then_some(Event::Resume));
        }
        self.take_early_mail();
    }

    fn runs(&self) -> bool {
        self.resident.is_active() && !self.under_way.is_lending
    }

    pub(super) fn step(&mut self, event: Option<Event>) {
        let (runs, hall) = (self.runs(), &self.hall);
        let Resident { conversation, version, row, claims, is_dirty, .. } = &mut *self.resident;
        let (process, claims, failure) =
            (&version.process, RefCell::new(claims), RefCell::new(&mut self.failure));
        let claim = |key: &Key, initiate| {
            let (key, mut claims) = (key.to_row(&process.program), claims.borrow_mut());
            if row.keys.contains(&key) || claims.iter().any(|(claimed, _)| *claimed == key) {
                return true;
            }
            let from = match hall.holder(&key, &hall.roster()) {
                Ok(Some(holder)) if !process.policy().gives_way(holder.state, initiate) => return false,
                Ok(holder) => holder.map(|holder| holder.id),
                Err(error) => {
                    **failure.borrow_mut() = Some(error);
                    return false;
                }
            };
            let is_first = *lock(&hall.table).holders.entry(key.clone()).or_insert(row.id) == row.id;
            claims.extend(is_first.then_some((key, from)));
            is_first
        };
        let setting = Setting { process, now: self.now, claim: &claim, runs };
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
            let report = unheard.map(|fault| format!("the instance {} ended in the fault {fault}", row.id));
            self.outputs.reports.extend(report);
            let cleanup =
                if version.is_durable() { version.process.policy().cleanup_at(state) } else { Cleanup::ALL };
            self.cleanup.0 |= cleanup.0;
        }
        if !self.under_way.is_lending {
            conversation.free_unused();
        }
    }

    /// Withdraws the messages whose time is up, and fires the timers that were due by `until`.
    pub(super) fn catch_up(&mut self, until: Timestamp) {
        let (resident, now) = (&mut *self.resident, self.now);
        let (conversation, timeout) =
            (&mut resident.conversation, || resident.version.process.timeout_fault());
        let is_overdue = |request| conversation.envelopes.get(&request).is_some_and(|it| it.is_overdue(now));
        for label in
            Vec::from_iter(conversation.instance.buffered().filter(|it| is_overdue(it.request)).cloned())
        {
            conversation.instance.withdraw(label.request);
            conversation.journal.add(now, Happening::Withdrawn(label.address[0]));
            let envelope = conversation.envelopes.remove(&label.request);
            self.outputs.answers.extend(envelope.map(|envelope| (envelope, Err(timeout()))));
            resident.is_dirty = true;
        }
        if resident.deadline().is_some_and(|deadline| deadline <= now) {
            resident.conversation.instance.abort(resident.version.process.timeout_fault());
            resident.is_dirty = true;
        }
        if !self.runs() {
            return;
        }
        let timers = self.resident.conversation.timers.iter().filter(|(_, due)| **due <= until);
        let mut due = Vec::from_iter(timers.map(|(ticket, due)| (*due, *ticket)));
        due.sort_unstable();
        for (due, ticket) in due {
            let Resident { conversation, version, .. } = &mut *self.resident;
            conversation.timers.remove(&ticket);
            if let Some(activity) = conversation.instance.activity_of(ticket) {
                conversation.journal.woken(&version.process.program, now, activity);
                self.step(Some(Event::TimerFired { ticket, due }));
            }
        }
    }

    fn judge(&mut self, mut mail: Mail, offer: Offer) {
        let is_start = matches!(offer, Offer::Start);
        if !is_start {
            self.catch_up(mail.posted);
        }
        let (process, id) = (Arc::clone(&self.resident.version.process), self.resident.row.id);
        let (program, instance) = (&process.program, &self.resident.conversation.instance);
        let label = mail.label_in(&process).and_then(Result::ok);
        let refusal = self.hall.expiry_of(&mail).filter(|_| !is_start);
        let prospect = match (&offer, &label) {
            _ if refusal.is_some() => return self.declined.push((mail, refusal)),
            (Offer::ByKey { key, .. }, _)
                if !instance.claims(program).any(|held| held.to_row(program) == *key) =>
            {
                return self.declined.push((mail, None));
            }
            (Offer::ByKey { .. }, Some(label)) => instance.prospect(program, label),
            (Offer::Keyless, Some(label)) if instance.listens_without_key(program, &label.address) => {
                Prospect::Now
            }
            (Offer::Start, Some(_)) => Prospect::Now,
            _ => Prospect::Never,
        };
        let is_taken = matches!(
            (prospect, &offer),
            (Prospect::Now, _) | (Prospect::Later, Offer::ByKey { may_wait: true, .. })
        );
        let Some(label) = label.filter(|_| is_taken) else {
            if matches!(offer, Offer::Keyless) {
                mail.last_listener = id
            } else {
                mail.note(id, prospect)
            }
            return self.declined.push((mail, None));
        };
        let must_wait = !is_start && (prospect == Prospect::Later || !self.runs());
        if must_wait && instance.is_full() {
            return self.declined.push((mail, Some(too_many_waiting())));
        }
        let conversation = &mut self.resident.conversation;
        if must_wait {
            conversation.journal.add(self.now, Happening::Buffered(label.address[0]));
        }
        let parcel = mail.parcel_in(&process, &label.address);
        let delivery = conversation.unload(mail.accepted(), label, parcel);
        self.taken.push(mail);
        self.step(Some(if is_start { Event::Start(delivery) } else { Event::Deliver(delivery) }));
    }

    /// Messages that came before the keys that it has just claimed come before any later one.
    fn take_early_mail(&mut self) {
        if self.resident.claims.is_empty() || !self.hall.roster().takes_early_mail() {
            return;
        }
        let claimed = Vec::from_iter(self.resident.claims.iter().map(|(key, _)| key.clone()));
        let early = self.hall.early_mail(claimed.iter()).map_err(|error| self.failure = Some(error));
        for mail in early.into_iter().flatten() {
            let keys = mail.letter.iter().flat_map(|letter| &letter.row.keys);
            if let Some(key) = keys.into_iter().find(|key| claimed.contains(key)).cloned() {
                self.judge(mail, Offer::ByKey { key, may_wait: true });
            }
        }
    }

    fn take_outcome(&mut self, outcome: Outcome) {
        let Resident { conversation, version, .. } = &mut *self.resident;
        let (Outcome::Partner(ticket, _) | Outcome::Pipelet(ticket, _)) = outcome;
        self.under_way.note(&outcome);
        if version.is_durable() {
            if matches!(&outcome, Outcome::Partner(_, Err(fault)) if is_passing(fault)) {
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
