//! One instance with all that it waits for: its records, messages, timers and calls. It is what is stored.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use pipelet_api::{Record, Text};
use serde::{Deserialize, Serialize};

use super::attachments::HoldsRecords;
use super::history::{Happening, Journal};
use super::ledger::Ledger;
use super::mail::Envelope;
use super::{Answer, Reply};
use crate::interpreter::{
    Deadline, Delivery, Effect, Ending, Event, Instance, Key, Label, Notice, Observer, RequestId, Step,
    Surroundings, Ticket,
};
use crate::partners::MOST_CALLS_AT_ONCE;
use crate::program::Initiate;
use crate::store::{InstanceId, InstanceState};
use crate::{ActivityId, Blackboard, Endpoint, Fault, Handles, Parcel, Process, RecordFailure};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Conversation {
    pub(super) instance: Instance,
    pub(super) board: Blackboard,
    ledger: Ledger,
    pub(super) journal: Journal,
    /// Of the messages that it has buffered, or owes a reply to.
    pub(super) envelopes: BTreeMap<RequestId, Envelope>,
    pub(super) timers: BTreeMap<Ticket, Timestamp>,
    pub(super) invokes: BTreeMap<Ticket, Invoke>,
    /// They are made one at a time.
    pub(super) pipelet_calls: VecDeque<(Ticket, ActivityId, Handles)>,
    pub(super) is_suspended: bool,
    pub(super) is_terminated: bool,
}

/// A call to a partner, which is made again after a crash just as it was.
#[derive(Serialize, Deserialize)]
pub(super) struct Invoke {
    pub(super) endpoint: Endpoint,
    pub(super) address: Option<Text>,
    pub(super) parcel: Parcel,
    pub(super) key: u128,
}

/// What steps have left for the world.
#[derive(Default)]
pub(super) struct Outputs {
    pub(super) answers: Vec<(Envelope, Answer)>,
    /// Buffered messages that it can no longer take.
    pub(super) stranded: Vec<RequestId>,
    pub(super) reports: Vec<String>,
    pub(super) has_invokes: bool,
}

/// What a step needs to know of its turn.
pub(super) struct Setting<'a> {
    pub(super) process: &'a Arc<Process>,
    pub(super) now: Timestamp,
    pub(super) claim: &'a dyn Fn(&Key, Initiate) -> Result<(), InstanceId>,
    /// A buffered message.
    pub(super) fetch: &'a dyn Fn(&Label) -> Option<Parcel>,
    /// Otherwise it only accepts the event, and acts on it in a later step.
    pub(super) runs: bool,
}

struct Witness<'a> {
    setting: &'a Setting<'a>,
    journal: RefCell<&'a mut Journal>,
    ledger: RefCell<&'a mut Ledger>,
    deadline: Deadline,
}

impl Surroundings for Witness<'_> {
    fn claim(&self, key: &Key, initiate: Initiate) -> Result<(), InstanceId> {
        (self.setting.claim)(key, initiate)
    }

    fn fetch(&self, Delivery { label, message }: &mut Delivery, board: &mut Blackboard) -> bool {
        let parcel = (self.setting.fetch)(label);
        parcel
            .map(|parcel| *message = self.ledger.borrow_mut().unload(label.request, parcel, board))
            .is_some()
    }

    fn has_time(&self) -> bool {
        self.deadline.has_time()
    }

    fn notice(&self, activity: ActivityId, notice: Notice<'_>) {
        self.journal.borrow_mut().notice(&self.setting.process.program, self.setting.now, activity, notice);
    }
}

impl Observer for &Witness<'_> {
    fn starting(&mut self, activity: ActivityId) {
        self.journal.borrow_mut().starting(&self.setting.process.program, self.setting.now, activity);
    }
}

impl HoldsRecords for Conversation {
    fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.board
            .records_mut()
            .chain(self.invokes.values_mut().flat_map(|invoke| invoke.parcel.records_mut()))
    }
}

impl Conversation {
    pub(super) fn state(&self) -> InstanceState {
        match self.instance.ending() {
            None if self.is_suspended => InstanceState::Suspended,
            None => InstanceState::Running,
            Some(_) if self.is_terminated => InstanceState::Terminated,
            Some(Ending::Completed) => InstanceState::Completed,
            Some(Ending::Exited(_)) => InstanceState::Exited,
            Some(Ending::Faulted(_)) => InstanceState::Faulted,
        }
    }

    /// Puts a message's records on the blackboard.
    pub(super) fn unload(&mut self, parcel: Parcel, label: Label) -> Delivery {
        Delivery { message: self.ledger.unload(label.request, parcel, &mut self.board), label }
    }

    pub(super) fn step(&mut self, event: Option<Event>, setting: &Setting<'_>, outputs: &mut Outputs) {
        let Self { instance, board, ledger, journal, envelopes, timers, invokes, pipelet_calls, .. } = self;
        let deadline = Deadline(Instant::now().checked_add(setting.process.timeout));
        let witness =
            Witness { setting, journal: RefCell::new(journal), ledger: RefCell::new(ledger), deadline };
        let mut step = Step::new(&setting.process.program, instance, board, &witness);
        event.into_iter().for_each(|event| step.accept(event));
        while let Some(effect) = setting.runs.then(|| step.next_effect(&mut &witness)).flatten() {
            match effect {
                Effect::CallPipelet { ticket, activity, records } => {
                    pipelet_calls.push_back((ticket, activity, records))
                }
                Effect::Invoke { ticket, endpoint, address, message } => {
                    let (parcel, key) = (Parcel::of(&message, step.board), uuid::Uuid::new_v4().as_u128());
                    invokes.insert(ticket, Invoke { endpoint, address, parcel, key });
                    outputs.has_invokes = true;
                }
                Effect::Reply { request, answer, .. } => {
                    let answer = answer.map_err(|fault| fault.detached(step.board)).map(|message| Reply {
                        parcel: Parcel::of(&message, step.board),
                        failures: witness.ledger.borrow_mut().failures_of(request, step.board),
                        author: Some(Arc::clone(setting.process)),
                    });
                    outputs.answers.extend(envelopes.remove(&request).map(|envelope| (envelope, answer)));
                }
                Effect::SetTimer { ticket, due } => _ = timers.insert(ticket, due.resolve(setting.now)),
                Effect::Cancel(ticket) => _ = (timers.remove(&ticket), invokes.remove(&ticket)),
            }
        }
    }

    /// Gives back what it cannot take, tells of what went wrong, and frees what it no longer needs.
    pub(super) fn tidy(&mut self, process: &Process, now: Timestamp, outputs: &mut Outputs) {
        let Self { instance, board, ledger, journal, envelopes, pipelet_calls, .. } = self;
        for Delivery { label, .. } in instance.take_stranded(&process.program) {
            journal.add(now, Happening::Returned(label.address[0]));
            outputs.stranded.push(label.request);
        }
        let owed = std::collections::HashSet::<_>::from_iter(
            instance.unanswered().chain(instance.buffered().map(|label| label.request)),
        );
        envelopes.retain(|request, _| owed.contains(request));
        pipelet_calls.retain(|(ticket, ..)| instance.awaits(*ticket));
        for RecordFailure { id, fault, .. } in ledger.other_failures(instance, board) {
            // If it has ended the instance, that is reported instead.
            if instance.last_word(&process.program).is_none() {
                outputs.reports.push(format!("the record {} failed: {fault}", id.unwrap_or_default()));
            }
        }
    }

    /// No pipelet may have its records.
    pub(super) fn free_unused(&mut self) {
        if self.instance.is_settled() && self.instance.ending().is_none() {
            let pending = self.pipelet_calls.iter_mut().flat_map(|(.., records)| records);
            self.ledger.free_unused(&mut self.instance, pending, &mut self.board);
        }
    }

    /// It has just ended. Gives the fault that nobody has heard of.
    pub(super) fn wind_up(
        &mut self,
        process: &Process,
        now: Timestamp,
        outputs: &mut Outputs,
    ) -> Option<Fault> {
        (self.timers, self.invokes) = Default::default();
        self.journal.add(now, Happening::Became(self.state()));
        let fault = self.instance.last_word(&process.program)?.detached(&self.board);
        let waiting = std::mem::take(&mut self.envelopes).into_values().filter(|it| it.deadline.is_some());
        let told = outputs.answers.len();
        outputs.answers.extend(waiting.map(|envelope| (envelope, Err(fault.clone()))));
        let is_heard = outputs.answers[told..].iter().any(|(envelope, _)| !envelope.is_overdue(now));
        Some(fault).filter(|fault| {
            !(is_heard || fault.is_told() || self.is_terminated || fault.is_refusal("timeout"))
        })
    }

    pub(super) fn forget_variables(&mut self) {
        self.instance.forget_variables();
        (self.board, self.ledger) = Default::default();
    }

    /// A wide loop goes on only once its earlier branches have been seen to.
    pub(super) fn can_resume(&self) -> bool {
        self.instance.has_yielded()
            && self.pipelet_calls.is_empty()
            && self.invokes.len() <= MOST_CALLS_AT_ONCE
    }

    /// Whether it has something to do that needs neither a message nor a time.
    pub(super) fn has_work(&self) -> bool {
        let is_idle = self.instance.is_settled() && !self.instance.has_yielded();
        self.state() == InstanceState::Running
            && !(is_idle && self.invokes.is_empty() && self.pipelet_calls.is_empty())
    }
}
