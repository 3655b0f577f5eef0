//! One call of a pipelet, and what became of its records.

use std::collections::HashSet;
use std::time::Duration;

use pipelet_api::abi::{Outcomes, PipeletInstance};
use pipelet_api::{Error, Parts, Record, Split};

use super::clock::{Allowance, Clock};
use crate::interpreter::{Event, Ticket};
use crate::{ActivityId, Blackboard, Fault, Handle, Handles};

pub(crate) struct Call<'p> {
    /// The calling instance, by its place in the runner.
    pub(super) caller: usize,
    pub(super) ticket: Ticket,
    pub(super) process: usize,
    pub(super) activity: ActivityId,
    pub(super) pipelet: &'p PipeletInstance,
    pub(super) records: Handles,
}

/// What a pipelet asked for a record, by its place in the call. Most calls ask nothing.
pub(super) type Fates = Vec<(usize, Fate)>;

#[derive(Clone)]
pub(super) enum Fate {
    Discard,
    /// With the reason, if it has failed already.
    Emit(Record, Option<Box<Error>>),
    Fail(Error),
}

impl From<Split> for Fate {
    fn from(Split { record, error }: Split) -> Self {
        Self::Emit(record, error.into_option().map(Box::new))
    }
}

/// The last parts that a pipelet has emitted, if they are still to be made, with the place of their record.
pub(super) type Pending = Option<(usize, Parts)>;

/// Makes them, until the time is up.
#[inline]
pub(super) fn collect(pending: Pending, fates: &mut Fates, allowance: Allowance) {
    if let Some((place, parts)) = pending {
        fates.extend(parts.take_while(|_| !allowance.time_left().is_zero()).map(|part| (place, part.into())));
    }
}

impl Call<'_> {
    /// The event for a call that fails all its records alike.
    #[cold]
    pub(crate) fn failed(ticket: Ticket, records: Handles, fault: &Fault) -> Event {
        let failures = records.iter().map(|record| (*record, fault.clone())).collect();
        Event::PipeletReturned { ticket, records, failures }
    }

    /// The event that tells the caller the result.
    #[inline(always)]
    pub(super) fn into_event(self, fates: Fates, board: &mut Blackboard) -> Event {
        if fates.is_empty() {
            return Event::PipeletReturned {
                ticket: self.ticket,
                records: self.records,
                failures: Vec::new(),
            };
        }
        let (records, failures) = apply(&self.records, fates, board);
        Event::PipeletReturned { ticket: self.ticket, records, failures }
    }
}

/// `places` has the place of each of `records` in the call.
#[inline]
pub(super) fn process(
    pipelet: &PipeletInstance,
    records: &mut [Record],
    places: &[usize],
    allowance: Allowance,
    fates: &mut Fates,
) -> Pending {
    let mut collector = Collector { places, allowance, fates, pending: None };
    pipelet.process(records, &mut collector);
    collector.pending
}

/// The resulting records and the failures of a call that has a timeout to itself. The error is that timeout.
pub(crate) fn call_alone(
    pipelet: &PipeletInstance,
    records: &[Handle],
    board: &mut Blackboard,
    timeout: Duration,
) -> Result<(Handles, Vec<(Handle, Fault)>), Fault> {
    let mut loan = Loan::take(records, board, |board, record| !board.has_failed(record));
    let outcome = loan.process_alone(pipelet, timeout);
    let settled = loan.settle(records, board);
    outcome.map(|()| settled)
}

pub(super) fn apply(
    input: &[Handle],
    mut fates: Fates,
    board: &mut Blackboard,
) -> (Handles, Vec<(Handle, Fault)>) {
    fates.sort_by_key(|(place, _)| *place);
    let mut fates = fates.into_iter().peekable();
    let (mut output, mut failures, mut emitted) = (Handles::new(), Vec::new(), Vec::new());
    for (place, &handle) in input.iter().enumerate() {
        let (mut discarded, mut error) = (false, None);
        while let Some((_, fate)) = fates.next_if(|(of, _)| *of == place) {
            match fate {
                Fate::Discard => discarded = true,
                Fate::Emit(record, error) => emitted.push((record, error)),
                Fate::Fail(cause) => error = error.or(Some(cause)),
            }
        }
        if !discarded || error.is_some() {
            output.push(handle);
        }
        if let Some(cause) = error {
            failures.push((handle, Fault::pipelet(cause)));
            emitted.clear();
        }
        for (record, error) in emitted.drain(..) {
            let derived = board.add_derived(record, handle);
            output.push(derived);
            failures.extend(error.map(|cause| (derived, Fault::pipelet(*cause))));
        }
    }
    (output, failures)
}

struct Collector<'a> {
    places: &'a [usize],
    allowance: Allowance<'a>,
    fates: &'a mut Fates,
    pending: Pending,
}

impl Collector<'_> {
    fn note(&mut self, index: usize, fate: Fate) {
        self.fates.extend(self.places.get(index).map(|place| (*place, fate)));
    }
}

impl Outcomes for Collector<'_> {
    fn discard(&mut self, index: usize) {
        self.note(index, Fate::Discard);
    }

    fn emit(&mut self, index: usize, record: Record) {
        collect(self.pending.take(), self.fates, self.allowance);
        self.note(index, Fate::Emit(record, None));
    }

    fn emit_each(&mut self, index: usize, parts: Parts) {
        collect(self.pending.take(), self.fates, self.allowance);
        self.pending = self.places.get(index).map(|place| (*place, parts));
    }

    fn fail(&mut self, index: usize, error: Error) {
        self.note(index, Fate::Fail(error));
    }

    fn time_left(&self) -> Duration {
        self.allowance.time_left()
    }
}

/// A call's records, taken off the blackboard to lie side by side or to go to another thread.
#[derive(Clone)]
pub(crate) struct Loan {
    pub(super) places: Vec<usize>,
    records: Vec<Record>,
    fates: Fates,
}

impl Loan {
    /// Takes each record once, if it `is_wanted`.
    pub(super) fn take(
        handles: &[Handle],
        board: &mut Blackboard,
        is_wanted: impl Fn(&Blackboard, Handle) -> bool,
    ) -> Self {
        let mut seen = HashSet::new();
        let is_new = |place: &usize| handles.len() == 1 || seen.insert(handles[*place]);
        let places: Vec<_> =
            (0..handles.len()).filter(|place| is_wanted(board, handles[*place])).filter(is_new).collect();
        let records = places.iter().map(|place| std::mem::take(&mut board[handles[*place]])).collect();
        Self { places, records, fates: Fates::new() }
    }

    /// Copies of the records that have not failed. The blackboard keeps its own, and can be stored meanwhile.
    pub(crate) fn copy_of(handles: &[Handle], board: &mut Blackboard) -> Self {
        let loan = Self::take(handles, board, |board, record| !board.has_failed(record));
        loan.clone().give_back(handles, board);
        loan
    }

    /// With a timeout to itself, which is the error.
    pub(crate) fn process_alone(
        &mut self,
        pipelet: &PipeletInstance,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let (clock, account) = (Clock::new(timeout), [Handle::FIRST]);
        self.process(pipelet, clock.allowance(&account));
        if clock.allowance(&account).time_left().is_zero() { Err(Fault::timeout(timeout)) } else { Ok(()) }
    }

    /// Gives the records back, and does with them as the pipelet asked. Gives the results and the failures.
    pub(crate) fn settle(
        self,
        handles: &[Handle],
        board: &mut Blackboard,
    ) -> (Handles, Vec<(Handle, Fault)>) {
        let fates = self.give_back(handles, board);
        apply(handles, fates, board)
    }

    pub(super) fn process(&mut self, pipelet: &PipeletInstance, allowance: Allowance) {
        let size = if pipelet.takes_batches() { self.records.len().max(1) } else { 1 };
        for (records, places) in self.records.chunks_mut(size).zip(self.places.chunks(size)) {
            if allowance.time_left().is_zero() {
                break;
            }
            let pending = process(pipelet, records, places, allowance, &mut self.fates);
            collect(pending, &mut self.fates, allowance);
        }
    }

    pub(super) fn give_back(self, handles: &[Handle], board: &mut Blackboard) -> Fates {
        for (place, record) in self.places.into_iter().zip(self.records) {
            board[handles[place]] = record;
        }
        self.fates
    }
}
