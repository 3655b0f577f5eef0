//! Makes calls of a pipeline, one after another, on one thread.

use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use millrace_xml::{Builder, Document, Name};
use pipelet_api::Record;

use super::call::{Call, Fates, Loan};
use super::clock::Clock;
use super::instances::Instances;
use super::parallel::{self, Costs};
use super::profile::{ActivityTime, Profile};
use super::{Cores, Pipeline};
use crate::names::PROC;
use crate::{ActivityId, Blackboard, Fault, Handle, Handles, Message, Part};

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

/// Calls a pipeline. It keeps its memory from call to call.
pub struct Runner<'p> {
    pipeline: &'p Pipeline,
    cores: &'p Cores,
    grouping: Grouping,
    request_id: Arc<Document>,
    board: Blackboard,
    input_count: usize,
    instances: Instances<'p>,
    wave: Vec<Call<'p>>,
    clock: Clock,
    costs: Costs,
    /// Input records that ran out of time on their own.
    overdue: Vec<(Handle, Fault)>,
}

impl<'p> Runner<'p> {
    pub fn new(pipeline: &'p Pipeline, cores: &'p Cores, grouping: Grouping) -> Self {
        Self {
            pipeline,
            cores,
            grouping,
            request_id: Arc::new(request_id()),
            board: Blackboard::default(),
            input_count: 0,
            instances: Instances::new(pipeline),
            wave: Vec::new(),
            clock: Clock::new(pipeline.timeout, grouping),
            costs: Costs::new(pipeline),
            overdue: Vec::new(),
        }
    }

    /// Times each activity from now on.
    pub fn start_profile(&mut self) {
        self.instances.profile = Some(Profile::new(self.pipeline));
    }

    /// A row for each activity, in the same order from every runner.
    pub fn profile(&self) -> impl Iterator<Item = &ActivityTime> {
        self.instances.profile.iter().flat_map(Profile::rows)
    }

    /// Makes one call. Its [results](Self::results) and [failures](Self::failures) last until the next.
    pub fn call(&mut self, records: impl IntoIterator<Item = Record>) {
        self.clear();
        let mut handles = Handles::new();
        records.into_iter().for_each(|record| handles.push(self.board.add_input(record)));
        self.input_count = handles.len();
        self.clock.restart();
        let parts = [Part::Element(Arc::clone(&self.request_id)), Part::Records(handles)];
        self.instances.start(Message(parts.into()), &mut self.board);
        if let Err(timeout) = self.run_to_end() {
            self.instances.fault.get_or_insert(timeout);
        }
    }

    /// Lets go of the last call's records.
    #[inline]
    pub fn clear(&mut self) {
        self.board.clear();
        self.overdue.clear();
        self.instances.reply = None;
    }

    /// The records of the reply, each with the place of the input record that it came from.
    #[inline]
    pub fn results(&self) -> impl Iterator<Item = (usize, &Record)> {
        let replied = self.instances.reply.as_ref().map_or(&[][..], Message::records).iter().copied();
        let live = replied.filter(|record| is_live(&self.board, &self.overdue, *record));
        live.map(|record| (self.board.origin(record).index(), &self.board[record]))
    }

    /// In the order of the input. A fault that ends the call fails each input that has not failed yet.
    #[inline]
    pub fn failures(&self) -> Vec<RecordFailure> {
        if self.board.failures().is_empty() && self.overdue.is_empty() && self.instances.fault.is_none() {
            return Vec::new();
        }
        let failure = |record: Handle, fault: &Fault| RecordFailure {
            input: self.board.origin(record).index(),
            id: self.board[record].id().map(Into::into),
            fault: fault.clone(),
        };
        let own = self.board.failures().iter().chain(&self.overdue);
        let mut failures: Vec<_> = own.map(|(record, fault)| failure(*record, fault)).collect();
        if let Some(fault) = &self.instances.fault {
            let mut explained = vec![false; self.input_count];
            failures.iter().for_each(|known| explained[known.input] = true);
            let inputs = self.board.handles().zip(explained).filter(|(_, explained)| !explained);
            failures.extend(inputs.map(|(input, _)| failure(input, fault)));
        }
        failures.sort_by_key(|failure| failure.input);
        failures
    }

    /// The error is a timeout of the whole call.
    #[inline]
    fn run_to_end(&mut self) -> Result<(), Fault> {
        loop {
            match self.instances.calls.len() {
                0 if !self.instances.resume(&mut self.board) => return Ok(()),
                0 => {
                    let inputs = self.board.handles().take(1).collect();
                    self.charge(inputs, 0, ActivityId::PROCESS)?;
                }
                1 => self.instances.calls.pop().map_or(Ok(()), |call| self.call_here(call))?,
                _ => self.run_wave()?,
            }
        }
    }

    /// Makes the waiting calls of parallel branches, and moves to idle cores as soon as there are any.
    fn run_wave(&mut self) -> Result<(), Fault> {
        let mut wave = std::mem::replace(&mut self.instances.calls, std::mem::take(&mut self.wave));
        wave.retain(|call| self.instances.awaits(call));
        let mut cost = self.costs.highest(wave.iter());
        if parallel::useful_helpers(wave.len(), cost) > 0 && !parallel::are_disjoint(&wave) {
            cost = Duration::ZERO;
        }
        let (start, mut fates) = (Instant::now(), Vec::with_capacity(wave.len()));
        while let Some(call) = wave.get(fates.len()) {
            let rest = &wave[fates.len()..];
            match self.cores.borrow(parallel::useful_helpers(rest.len(), cost)) {
                Some(helpers) => fates.extend(self.process_in_parallel(rest, helpers.count)?),
                None => fates.push(self.process(call)?),
            }
        }
        let average = start.elapsed() / wave.len().max(1) as u32;
        for (call, fates) in wave.drain(..).zip(fates) {
            self.costs.note(&call, average);
            self.answer(call, fates);
        }
        self.wave = wave;
        Ok(())
    }

    fn process_in_parallel(&mut self, calls: &[Call<'p>], helpers: usize) -> Result<Vec<Fates>, Fault> {
        let first: Handles = self.board.handles().take(1).collect();
        let allowance = self.clock.allowance(first.iter().copied());
        let outcomes = parallel::process(calls, &mut self.board, helpers, allowance);
        if let Some(profile) = &mut self.instances.profile {
            calls
                .iter()
                .zip(&outcomes)
                .for_each(|(call, (_, time))| profile.add(call.process, call.activity, *time));
        }
        self.charge(first, calls[0].process, calls[0].activity)?;
        Ok(outcomes.into_iter().map(|(fates, _)| fates).collect())
    }

    #[inline]
    fn call_here(&mut self, call: Call<'p>) -> Result<(), Fault> {
        if self.instances.awaits(&call) {
            let fates = self.process(&call)?;
            self.answer(call, fates);
        }
        Ok(())
    }

    #[inline]
    fn answer(&mut self, call: Call<'p>, fates: Fates) {
        let (caller, event) = (call.caller, call.into_event(fates, &mut self.board));
        self.instances.deliver(caller, event, &mut self.board);
    }

    #[inline]
    fn process(&mut self, call: &Call<'p>) -> Result<Fates, Fault> {
        let start = self.instances.profile.is_some().then(Instant::now);
        let fates =
            if call.pipelet.takes_batches() { self.process_together(call) } else { self.process_each(call) };
        if let Some((profile, start)) = self.instances.profile.as_mut().zip(start) {
            profile.add(call.process, call.activity, start.elapsed());
        }
        fates
    }

    #[inline]
    fn process_each(&mut self, call: &Call<'p>) -> Result<Fates, Fault> {
        let mut fates = Fates::new();
        for (place, &record) in call.records.iter().enumerate() {
            if is_live(&self.board, &self.overdue, record) {
                let (origin, known_fates) = (self.board.origin(record), fates.len());
                let allowance = self.clock.allowance([origin].into_iter());
                call.process(slice::from_mut(&mut self.board[record]), &[place], allowance, &mut fates);
                if self.clock.has_moved()
                    && self.charge([origin].into_iter().collect(), call.process, call.activity)?
                {
                    fates.truncate(known_fates);
                }
            }
        }
        Ok(fates)
    }

    fn process_together(&mut self, call: &Call<'p>) -> Result<Fates, Fault> {
        let mut loan =
            Loan::take(call, &mut self.board, |board, record| is_live(board, &self.overdue, record));
        let origins: Handles =
            loan.places.iter().map(|place| self.board.origin(call.records[*place])).collect();
        loan.process(call, self.clock.allowance(origins.iter().copied()));
        let fates = loan.give_back(call, &mut self.board);
        self.charge(origins, call.process, call.activity).map(|_| fates)
    }

    /// Books the time since the last reading to these input records. Tells whether any ran out of it.
    #[cold]
    fn charge(&mut self, origins: Handles, process: usize, activity: ActivityId) -> Result<bool, Fault> {
        let mut overdue = self.clock.charge(origins.into_iter());
        if overdue.is_empty() {
            return Ok(false);
        }
        let cause =
            format!("the call took longer than pipeline.timeout, which is {:?}", self.pipeline.timeout);
        let fault = Fault::engine("timeout", cause)
            .raised_at(self.pipeline.processes[process].program.describe(activity));
        if self.grouping == Grouping::Together {
            return Err(fault);
        }
        overdue.dedup();
        self.overdue.extend(overdue.into_iter().map(|origin| (origin, fault.clone())));
        Ok(true)
    }
}

#[inline]
fn is_live(board: &Blackboard, overdue: &[(Handle, Fault)], record: Handle) -> bool {
    !board.has_failed(record) && overdue.iter().all(|(origin, _)| *origin != board.origin(record))
}

/// SMILA ties a message to its blackboard by this number. Here a call has one blackboard, and a
/// constant keeps the output the same whichever thread makes the call.
fn request_id() -> Document {
    let mut builder = Builder::new();
    builder.start_element(Name { namespace: PROC, prefix: "", local: "ReqId" });
    builder.text("1");
    builder.end_element();
    builder.finish()
}
