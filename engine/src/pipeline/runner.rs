//! Makes calls of a pipeline, one after another, on one thread.

use pipelet_api::Record;

use super::call::Call;
use super::dispatcher::Dispatcher;
use super::instances::{Instances, Invocation, MAIN, Mail, Running, answer};
use super::profile::{ActivityTime, Profile};
use super::{Cores, Pipeline};
use crate::interpreter::{Effect, Event, RequestId, Step};
use crate::{Blackboard, Fault, Handle, Handles, Message, Part};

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordFailure {
    /// The place in the call of the input record that it is, or was made from.
    pub input: usize,
    pub id: Option<String>,
    pub fault: Fault,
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
}

impl<'p> Runner<'p> {
    pub fn new(pipeline: &'p Pipeline, cores: &'p Cores, grouping: Grouping) -> Self {
        Self {
            pipeline,
            board: Blackboard::default(),
            instances: Instances::new(pipeline),
            dispatcher: Dispatcher::new(pipeline, cores, grouping),
            waiting: Vec::new(),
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
        let mut handles = Handles::new();
        records.into_iter().for_each(|record| handles.push(self.board.add_input(record)));
        let input_count = handles.len();
        self.dispatcher.restart();
        let message = Message([Part::CallId, Part::Records(handles)].into());
        if let Err(timeout) = self.run(Event::Start { request: RequestId(0), message }, results) {
            self.instances.fault.get_or_insert(timeout);
            self.instances.abandon_all();
            self.waiting.clear();
        }
        let all_is_well = self.board.failures().is_empty()
            && self.dispatcher.overdue.is_empty()
            && self.instances.fault.is_none();
        let failures = if all_is_well { Vec::new() } else { self.take_failures(input_count) };
        self.board.clear();
        failures
    }

    /// The error is a timeout of the whole call.
    fn run(&mut self, start: Event, results: Results<'_>) -> Result<(), Fault> {
        let (mut to, mut event) = (MAIN, start);
        loop {
            self.step(to, event, results)?;
            while self.instances.mail.is_empty() && !self.waiting.is_empty() {
                self.call_waiting()?;
            }
            (to, event) = if let Some(next) = self.instances.next_event() {
                next
            } else if let Some(next) = self.instances.next_to_resume() {
                (next, Event::Resume)
            } else {
                return Ok(());
            };
            self.dispatcher.check_time()?;
        }
    }

    #[inline(always)]
    fn step(&mut self, index: usize, event: Event, results: Results<'_>) -> Result<(), Fault> {
        let running_alone = self.instances.has_only_main();
        let Self { instances: Instances { running, mail, .. }, dispatcher, waiting, .. } = self;
        let Running { process, instance, caller, depth, .. } = &mut running[index];
        if instance.ending().is_some() && !matches!(event, Event::Start { .. }) {
            return Ok(());
        }
        let (process, deployed) = (*process, &self.pipeline.processes[*process]);
        if let Some(profile) = &mut dispatcher.profile {
            profile.process = process;
        }
        let mut step = Step::new(&deployed.program, instance, &mut self.board);
        step.accept(event);
        while let Some(effect) = step.next_effect(&mut dispatcher.profile) {
            match effect {
                Effect::CallPipelet { ticket, activity, records } => {
                    let pipelet =
                        &deployed.pipelet(activity).expect("deployment configures every pipelet").instance;
                    let call = Call { caller: index, ticket, process, activity, pipelet, records };
                    // With nothing that could run beside it, the call need not wait for company.
                    if step.instance.is_settled() && waiting.is_empty() && mail.is_empty() {
                        let fates = dispatcher.call(&call, step.board)?;
                        let returned = call.into_event(fates, step.board);
                        step.accept(returned);
                    } else {
                        waiting.push(call);
                    }
                }
                Effect::Invoke { ticket, endpoint, message } => {
                    mail.push_back((
                        index,
                        Mail::From(Invocation { ticket, process, depth: *depth, endpoint, message }),
                    ));
                }
                Effect::Reply { message, is_last, .. } => match caller.take() {
                    Some((caller, ticket)) => mail.push_back(answer(caller, ticket, Ok(message))),
                    None => {
                        dispatcher.profile.as_mut().map(Profile::pause);
                        let is_final = is_last && running_alone && mail.is_empty();
                        hand_over(message.records(), is_final, step.board, dispatcher, results);
                    }
                },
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
            self.instances.mail.push_back((call.caller, Mail::To(call.into_event(fates, &mut self.board))));
        }
        Ok(())
    }

    /// A fault that ended the call fails each input that has not failed already.
    #[cold]
    fn take_failures(&mut self, input_count: usize) -> Vec<RecordFailure> {
        let failure = |record: Handle, fault: &Fault| RecordFailure {
            input: self.board.origin(record).index(),
            id: self.board[record].id().map(Into::into),
            fault: fault.clone(),
        };
        let own = self.board.failures().iter().chain(&self.dispatcher.overdue);
        let mut failures: Vec<_> = own.map(|(record, fault)| failure(*record, fault)).collect();
        if let Some(fault) = self.instances.fault.take() {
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
