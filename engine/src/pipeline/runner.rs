//! Makes calls of a pipeline, one after another, on one thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pipelet_api::Record;

use super::call::Call;
use super::dispatcher::Dispatcher;
use super::fork::Fork;
use super::instances::{Instances, MAIN, Mail, Running, THE_CALL, delivery};
use super::outside::{Arrival, Outside};
use super::profile::{ActivityTime, Profile};
use super::{Cores, Pipeline};
use crate::interpreter::Deadline;
use crate::interpreter::{Effect, Event, Step};
use crate::{Blackboard, Fault, Handle, Handles, Message, Parcel, Part, PartnerCall};

/// Failures wait in memory until the call has ended.
const MOST_FAILED_PARTS: usize = 100_000;

/// Why the records of a call are together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The user asked for one call, so they share its timeout.
    Together,
    /// Only for speed, in a pipeline that [treats them independently](Pipeline::treats_records_independently).
    /// Each has a timeout of its own.
    Independent,
}

/// A record that did not reach the reply.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RecordFailure {
    /// The place in the call of the input record that it is, or was made from.
    pub input: usize,
    pub id: Option<String>,
    pub fault: Fault,
}

impl RecordFailure {
    pub(crate) fn of(record: Handle, fault: &Fault, board: &Blackboard) -> Self {
        Self {
            input: board.origin(record).index(),
            id: board[record].id().map(Into::into),
            fault: fault.clone(),
        }
    }
}

/// Takes each record of the reply, with the place of the input record that it came from.
type Results<'a> = &'a mut dyn FnMut(usize, Record);

/// Calls a pipeline. It keeps its memory from call to call.
pub struct Runner<'p> {
    pipeline: &'p Pipeline,
    board: Blackboard,
    instances: Instances<'p>,
    dispatcher: Dispatcher<'p>,
    /// The pipelet calls that parallel branches wait for.
    waiting: Vec<Call<'p>>,
    /// Made by a call that needs it.
    outside: Option<Box<Outside>>,
    /// Only a caller that takes results as they come gains by a fork.
    may_fork: bool,
    fork: Option<Box<Fork>>,
}

impl<'p> Runner<'p> {
    pub fn new(pipeline: &'p Pipeline, cores: &'p Cores, grouping: Grouping) -> Self {
        Self {
            pipeline,
            board: Blackboard::default(),
            instances: Instances::new(pipeline),
            dispatcher: Dispatcher::new(pipeline, cores, grouping),
            waiting: Vec::new(),
            outside: None,
            may_fork: false,
            fork: None,
        }
    }

    /// Times each activity from now on.
    pub fn start_profile(&mut self) {
        self.dispatcher.profile = Some(Profile::new(self.pipeline));
    }

    /// A row for each activity, in the same order from every runner.
    pub fn profile(&self) -> impl Iterator<Item = &ActivityTime> {
        self.dispatcher.profile.iter().flat_map(Profile::rows)
    }

    /// Makes one call. `results` gets the records as they are when the pipeline replies, and the
    /// failures come back in the order of the input.
    #[inline]
    pub fn call(
        &mut self,
        records: impl IntoIterator<Item = Record>,
        results: Results<'_>,
    ) -> Vec<RecordFailure> {
        self.may_fork = true;
        let input_count = self.run_call(records, results);
        // A call also ends when all its records have failed, but these parts were not among them.
        let fork =
            self.fork.take().filter(|_| self.instances.post.fault.is_none() || self.board.all_have_failed());
        let all_is_well = self.board.failures().is_empty()
            && self.dispatcher.overdue.is_empty()
            && self.instances.post.fault.is_none();
        let mut failures = if all_is_well { Vec::new() } else { self.take_failures(input_count) };
        if let Some(fork) = fork {
            self.follow(*fork, results, &mut failures);
        }
        self.board.clear();
        failures
    }

    /// Each slice has a timeout of its own. A fault that ends one ends them all.
    #[cold]
    fn follow(&mut self, mut fork: Fork, results: Results<'_>, failures: &mut Vec<RecordFailure>) {
        self.may_fork = false;
        while let Some(event) = fork.next_slice(&mut self.instances.running[MAIN].instance, &mut self.board) {
            self.dispatcher.restart();
            let outcome = self.drive(event, results);
            self.end_call(outcome);
            if failures.len() >= MOST_FAILED_PARTS {
                let cause =
                    format_args!("{MOST_FAILED_PARTS} of its parts have failed, so the rest is not read");
                self.instances.post.fault.get_or_insert_with(|| Fault::engine("tooManyFailures", cause));
            }
            let has_ended = self.instances.post.fault.is_some();
            failures.extend(self.take_failures(1));
            if has_ended {
                break;
            }
        }
    }

    /// Like [`call`](Self::call), but a fault that ends the call is the error, and not each record's failure.
    pub(crate) fn call_whole(
        &mut self,
        records: Vec<Record>,
        results: Results<'_>,
    ) -> Result<Vec<RecordFailure>, Fault> {
        self.may_fork = false;
        let input_count = self.run_call(records, results);
        let outcome = match self.instances.post.fault.take() {
            Some(fault) => Err(fault.detached(&self.board)),
            None => Ok(self.take_failures(input_count)),
        };
        self.board.clear();
        outcome
    }

    /// Gives the number of records.
    #[inline]
    fn run_call(&mut self, records: impl IntoIterator<Item = Record>, results: Results<'_>) -> usize {
        let mut handles = Handles::new();
        records.into_iter().for_each(|record| handles.push(self.board.add_input(record)));
        let input_count = handles.len();
        self.dispatcher.restart();
        let outcome = self.run(Message([Part::CallId, Part::Records(handles)].into()), results);
        self.end_call(outcome);
        input_count
    }

    #[inline]
    fn end_call(&mut self, outcome: Result<(), Fault>) {
        if let Err(cause) = outcome {
            self.instances.abandon_all(cause);
            self.waiting.clear();
        }
        self.outside = None;
    }

    /// The error cuts the whole call short.
    fn run(&mut self, message: Message, results: Results<'_>) -> Result<(), Fault> {
        let main = &self.pipeline.processes[MAIN].program;
        let start = delivery(main, THE_CALL, &self.pipeline.address, message, &self.board)?;
        self.drive(Event::Start(start), results)
    }

    fn drive(&mut self, first: Event, results: Results<'_>) -> Result<(), Fault> {
        let (mut to, mut event) = (MAIN, first);
        loop {
            self.step(to, event, results)?;
            (to, event) = loop {
                if let Some(next) = self.instances.next_event(&self.board) {
                    break next;
                } else if !self.waiting.is_empty() {
                    self.call_waiting()?;
                } else if self.instances.have_all_ended() {
                    return Ok(());
                } else if let Some(next) = self.wait()? {
                    break next;
                }
            };
            self.dispatcher.check_time()?;
        }
    }

    /// The next event from outside or, if there is none yet, for an instance that has yielded.
    #[inline(never)]
    fn wait(&mut self) -> Result<Option<(usize, Event)>, Fault> {
        let can_resume = self.instances.has_yielded()
            && !self.outside.as_ref().is_some_and(|outside| outside.is_backed_up());
        let patience = if can_resume { Duration::ZERO } else { self.dispatcher.time_left() };
        let is_awaited = |(index, ticket): (usize, _)| self.instances.running[index].instance.awaits(ticket);
        match self.outside.as_mut().and_then(|outside| outside.next(patience, is_awaited)) {
            Some(((index, ticket), Arrival::Timer(due))) => {
                Ok(Some((index, Event::TimerFired { ticket, due })))
            }
            Some(((index, ticket), Arrival::Answer(answer))) => {
                let answer = answer
                    .map(|parcel| parcel.unload(|record| self.board.add_derived(record, Handle::FIRST)));
                Ok(Some((index, Event::PartnerAnswered { ticket, answer })))
            }
            None if can_resume => Ok(self.instances.next_to_resume().map(|index| (index, Event::Resume))),
            None if self.outside.as_ref().is_some_and(|outside| outside.is_expecting()) => {
                self.dispatcher.check_time().map(|()| None)
            }
            None => Err(Fault::engine(
                "noSender",
                "a process waits for a message that nothing in this call sends",
            )),
        }
    }

    #[inline(always)]
    fn step(&mut self, index: usize, event: Event, results: Results<'_>) -> Result<(), Fault> {
        let running_alone = self.instances.has_only_main();
        let Self {
            pipeline,
            instances: Instances { running, post, .. },
            dispatcher,
            waiting,
            outside,
            may_fork,
            fork,
            ..
        } = self;
        let Running { process, instance, depth, .. } = &mut running[index];
        if instance.ending().is_some() && !matches!(event, Event::Start(_)) {
            return Ok(());
        }
        let (process, deployed) = (*process, &pipeline.processes[*process]);
        if let Some(profile) = &mut dispatcher.profile {
            profile.process = process;
        }
        let may_transform = !deployed.program.functions.is_empty();
        let deadline =
            Deadline(may_transform.then(|| Instant::now().checked_add(dispatcher.time_left())).flatten());
        let mut step = Step::new(&deployed.program, instance, &mut self.board, &deadline);
        step.accept(event);
        while let Some(effect) = step.next_effect(&mut dispatcher.profile) {
            match effect {
                Effect::CallPipelet { ticket, activity, records } => {
                    let Some(pipelet) = deployed.pipelet(activity) else {
                        step.accept(Call::failed(ticket, records, &deployed.missing_pipelet(activity)));
                        continue;
                    };
                    let call = Call {
                        caller: index,
                        ticket,
                        process,
                        activity,
                        pipelet: &pipelet.instance,
                        records,
                    };
                    // With nothing that could run beside it, the call need not wait for company.
                    if step.instance.is_settled() && waiting.is_empty() && post.mail.is_empty() {
                        let is_alone = *may_fork && running_alone && outside.is_none() && fork.is_none();
                        let fates = dispatcher.call(&call, step.board, is_alone)?;
                        if dispatcher.parts.is_some() {
                            *fork = dispatcher
                                .parts
                                .take()
                                .map(|parts| Fork::at(&call, parts, step.instance, step.board));
                        }
                        let returned = call.into_event(fates, step.board);
                        step.accept(returned);
                    } else {
                        waiting.push(call);
                    }
                }
                Effect::Reply { request: THE_CALL, answer: Ok(message), is_last } => {
                    dispatcher.profile.as_mut().map(Profile::pause);
                    let is_final = is_last && running_alone && post.mail.is_empty();
                    hand_over(message.records(), is_final, step.board, dispatcher, results);
                }
                Effect::Reply { request, answer, .. } => post.answer(request, answer),
                Effect::Invoke { ticket, endpoint, address: None, message }
                    if let Some(route) = pipeline.route(process, endpoint) =>
                {
                    let expects_reply = deployed.program.operation(endpoint).signature.output.is_some();
                    post.mail.push_back(Mail::Invocation {
                        from: (index, ticket),
                        depth: *depth,
                        route,
                        expects_reply,
                        message,
                    });
                }
                Effect::Invoke { ticket, endpoint, address, message } => {
                    let (caller, parcel) = (Arc::clone(deployed), Parcel::of(&message, step.board));
                    let call = PartnerCall {
                        caller,
                        endpoint,
                        reassigned: address,
                        parcel,
                        time_left: dispatcher.time_left(),
                        idempotency_key: None,
                    };
                    outside
                        .get_or_insert_with(|| Outside::new(&pipeline.partners))
                        .call((index, ticket), call);
                }
                Effect::SetTimer { ticket, due } => {
                    outside
                        .get_or_insert_with(|| Outside::new(&pipeline.partners))
                        .set_timer((index, ticket), due);
                }
                // What is no longer awaited is dropped when its turn comes.
                Effect::Cancel(_) => {}
            }
        }
        dispatcher.profile.as_mut().map(Profile::pause);
        self.instances.settle(index);
        Ok(())
    }

    #[inline(never)]
    fn call_waiting(&mut self) -> Result<(), Fault> {
        self.waiting.retain(|call| self.instances.running[call.caller].instance.awaits(call.ticket));
        let fates = self.dispatcher.call_all(&self.waiting, &mut self.board)?;
        for (call, fates) in self.waiting.drain(..).zip(fates) {
            self.instances
                .post
                .mail
                .push_back(Mail::To(call.caller, call.into_event(fates, &mut self.board)));
        }
        Ok(())
    }

    /// A fault that ended the call fails each input that has not failed already.
    #[cold]
    fn take_failures(&mut self, input_count: usize) -> Vec<RecordFailure> {
        let failure = |record: Handle, fault: &Fault| RecordFailure::of(record, fault, &self.board);
        let own = self.board.failures().iter().chain(&self.dispatcher.overdue);
        let mut failures: Vec<_> = own.map(|(record, fault)| failure(*record, fault)).collect();
        if let Some(fault) = self.instances.post.fault.take() {
            let lost = self.board.handles().take(input_count).filter(|input| !self.board.has_failed(*input));
            failures.extend(lost.map(|input| failure(input, &fault)));
        }
        failures.sort_by_key(|failure| failure.input);
        failures
    }
}

/// Moves the reply's records out if nothing can use them again, and otherwise copies them.
#[inline]
fn hand_over(
    records: &[Handle],
    is_final: bool,
    board: &mut Blackboard,
    dispatcher: &Dispatcher<'_>,
    results: Results<'_>,
) {
    let may_move = is_final && records.is_sorted_by(|left, right| left < right);
    for &record in records {
        if dispatcher.is_live(board, record) {
            let origin = board.origin(record).index();
            results(
                origin,
                if may_move { std::mem::take(&mut board[record]) } else { board[record].clone() },
            );
        }
    }
}
