//! One instance with its records, as one thread steps it. It holds no lock meanwhile.

use std::collections::VecDeque;
use std::sync::Arc;

use super::ledger::Ledger;
use super::{Answer, Reply};
use crate::interpreter::{
    Delivery, Due, Effect, Event, Instance, Label, RequestId, Step, Surroundings, Ticket,
};
use crate::pipeline::call::{Call, call_alone};
use crate::{ActivityId, Blackboard, Fault, Handles, Parcel, PartnerCall, Process};

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) instance: Instance,
    board: Blackboard,
    ledger: Ledger,
    pipelet_calls: VecDeque<(Ticket, ActivityId, Handles)>,
}

/// An event, but that any records in it are not on the blackboard yet; or a word from the driver.
pub(super) enum Input {
    Event(Event),
    Start(Label, Parcel),
    Deliver(Label, Parcel),
    Answer(Ticket, Result<Parcel, Fault>),
    /// The sender of this request no longer waits.
    GiveUp(RequestId),
    Abort(Fault),
}

/// What a conversation asks of its table.
pub(super) enum Output {
    Answer(RequestId, Answer),
    Invoke(Ticket, PartnerCall),
    SetTimer(Ticket, Due),
    Cancel(Ticket),
    Reroute(Label, Parcel),
    Report(String),
}

impl Conversation {
    pub(super) fn take(
        &mut self,
        input: Input,
        process: &Arc<Process>,
        surroundings: &dyn Surroundings,
        outputs: &mut Vec<Output>,
    ) {
        let Self { instance, board, ledger, .. } = self;
        let mut delivery =
            |label: Label, parcel| Delivery { message: ledger.unload(label.request, parcel, board), label };
        let event = match input {
            Input::Deliver(label, parcel) if instance.ending().is_some() => {
                return outputs.push(Output::Reroute(label, parcel));
            }
            _ if instance.ending().is_some() => return,
            Input::Event(event) => event,
            Input::Start(label, parcel) => Event::Start(delivery(label, parcel)),
            Input::Deliver(label, parcel) => Event::Deliver(delivery(label, parcel)),
            Input::Answer(ticket, answer) => Event::PartnerAnswered {
                ticket,
                answer: answer.map(|parcel| parcel.unload(|record| board.add_input(record))),
            },
            Input::GiveUp(request)
                if process.is_in_memory && instance.unanswered().any(|open| open == request) =>
            {
                return instance.abort(process.timeout_fault());
            }
            Input::GiveUp(request) => return instance.withdraw(request),
            Input::Abort(cause) => return instance.abort(cause),
        };
        self.step(event, process, surroundings, outputs);
    }

    fn step(
        &mut self,
        event: Event,
        process: &Arc<Process>,
        surroundings: &dyn Surroundings,
        outputs: &mut Vec<Output>,
    ) {
        let mut step = Step::new(&process.program, &mut self.instance, &mut self.board, surroundings);
        step.accept(event);
        while let Some(effect) = step.next_effect(&mut ()) {
            outputs.push(match effect {
                Effect::CallPipelet { ticket, activity, records } => {
                    self.pipelet_calls.push_back((ticket, activity, records));
                    continue;
                }
                Effect::Invoke { ticket, endpoint, address, message } => {
                    let (caller, parcel) = (Arc::clone(process), Parcel::of(&message, step.board));
                    Output::Invoke(
                        ticket,
                        PartnerCall {
                            caller,
                            endpoint,
                            reassigned: address,
                            parcel,
                            time_left: process.timeout,
                        },
                    )
                }
                Effect::Reply { request, answer: Ok(message), .. } => {
                    let (parcel, failures) =
                        (Parcel::of(&message, step.board), self.ledger.failures_of(request, step.board));
                    Output::Answer(request, Ok(Reply { parcel, failures }))
                }
                Effect::Reply { request, answer: Err(fault), .. } => {
                    Output::Answer(request, Err(fault.detached(step.board)))
                }
                Effect::SetTimer { ticket, due } => Output::SetTimer(ticket, due),
                Effect::Cancel(ticket) => Output::Cancel(ticket),
            });
        }
    }

    /// Gives back what it cannot take, tells of what went wrong, and frees what it no longer needs.
    pub(super) fn tidy(&mut self, process: &Process, outputs: &mut Vec<Output>) {
        let Self { instance, board, ledger, pipelet_calls } = self;
        let stranded = instance.take_stranded(&process.program).into_iter();
        outputs.extend(
            stranded.map(|delivery| Output::Reroute(delivery.label, Parcel::of(&delivery.message, board))),
        );
        if let Some(fault) = instance.last_word(&process.program).map(|fault| fault.detached(board)) {
            outputs.extend(instance.unanswered().map(|request| Output::Answer(request, Err(fault.clone()))));
            if instance.unanswered().next().is_none() && !fault.is_told() {
                outputs.push(Output::Report(format!("an instance ended in the fault {fault}")));
            }
            return;
        }
        for failure in ledger.other_failures(instance, board) {
            outputs.push(Output::Report(format!(
                "the record {} failed: {}",
                failure.id.unwrap_or_default(),
                failure.fault
            )));
        }
        ledger.free_unused(
            instance,
            pipelet_calls.iter().flat_map(|(.., records)| records.iter().copied()),
            board,
        );
    }

    /// Whether a pipelet call is due.
    pub(super) fn has_pipelet_call(&mut self) -> bool {
        while self.pipelet_calls.pop_front_if(|(ticket, ..)| !self.instance.awaits(*ticket)).is_some() {}
        !self.pipelet_calls.is_empty()
    }

    /// Makes the first call that is due, with the whole of `pipeline.timeout`.
    pub(super) fn call_pipelet(&mut self, process: &Process) -> Option<Event> {
        let (ticket, activity, records) = self.pipelet_calls.pop_front()?;
        let pipelet = process.pipelet(activity).ok_or_else(|| process.missing_pipelet(activity));
        Some(
            match pipelet
                .and_then(|pipelet| call_alone(&pipelet.instance, &records, &mut self.board, process.timeout))
            {
                Ok((records, failures)) => Event::PipeletReturned { ticket, records, failures },
                Err(fault) => Call::failed(ticket, records, &fault),
            },
        )
    }
}
