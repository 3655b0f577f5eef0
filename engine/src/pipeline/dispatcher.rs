//! Makes pipelet calls, here or on idle cores, and keeps their time.

use std::slice;
use std::time::{Duration, Instant};

use pipelet_api::Parts;

use super::call::{Call, Fate, Fates, Loan, collect, process};
use super::clock::Clock;
use super::parallel::{self, Costs};
use super::profile::Profile;
use super::{Cores, Grouping, Pipeline};
use crate::{ActivityId, Blackboard, Fault, Handle};

/// The one account of records that were asked for as one call.
const WHOLE_CALL: Handle = Handle::FIRST;

/// Each error here is a timeout of the whole call.
pub(super) struct Dispatcher<'p> {
    pipeline: &'p Pipeline,
    cores: &'p Cores,
    grouping: Grouping,
    clock: Clock,
    costs: Costs,
    /// Input records that ran out of time on their own.
    pub(super) overdue: Vec<(Handle, Fault)>,
    pub(super) profile: Option<Profile>,
    /// What the last call has left for a [fork](super::fork).
    pub(super) parts: Option<Parts>,
}

impl<'p> Dispatcher<'p> {
    pub(super) fn new(pipeline: &'p Pipeline, cores: &'p Cores, grouping: Grouping) -> Self {
        let (clock, costs) = (Clock::new(pipeline.timeout), Costs::new(pipeline));
        Self { pipeline, cores, grouping, clock, costs, overdue: Vec::new(), profile: None, parts: None }
    }

    #[inline]
    pub(super) fn restart(&mut self) {
        self.clock.restart();
        self.overdue.clear();
        self.parts = None;
    }

    #[inline]
    pub(super) fn is_live(&self, board: &Blackboard, record: Handle) -> bool {
        !board.has_failed(record) && self.overdue.iter().all(|(origin, _)| *origin != board.origin(record))
    }

    /// What a call of records that were asked for together has left.
    pub(super) fn time_left(&self) -> Duration {
        self.clock.allowance(&[WHOLE_CALL]).time_left()
    }

    /// Books the time that the engine itself has taken. Independent records never loop, so there it is negligible.
    #[inline]
    pub(super) fn check_time(&mut self) -> Result<(), Fault> {
        if self.grouping == Grouping::Together && self.clock.has_moved() {
            self.charge(&[WHOLE_CALL], 0, ActivityId::PROCESS)?;
        }
        Ok(())
    }

    /// Only a call that `is_alone` may leave parts.
    #[inline(always)]
    pub(super) fn call(
        &mut self,
        call: &Call<'_>,
        board: &mut Blackboard,
        is_alone: bool,
    ) -> Result<Fates, Fault> {
        let start = self.profile.as_mut().map(Profile::pause);
        let fates = if call.pipelet.takes_batches() {
            self.call_together(call, board)?
        } else {
            self.call_each(call, board, is_alone)?
        };
        if let (Some(profile), Some(start)) = (&mut self.profile, start) {
            profile.add(call.process, call.activity, start.elapsed());
        }
        Ok(fates)
    }

    #[inline(always)]
    fn call_each(&mut self, call: &Call<'_>, board: &mut Blackboard, is_alone: bool) -> Result<Fates, Fault> {
        let mut fates = Fates::new();
        for (place, &record) in call.records.iter().enumerate() {
            if self.is_live(board, record) {
                let (account, known_fates) = ([self.account(board, record)], fates.len());
                let pending = process(
                    call.pipelet,
                    slice::from_mut(&mut board[record]),
                    &[place],
                    self.clock.allowance(&account),
                    &mut fates,
                );
                match pending {
                    Some((_, parts)) if is_alone && self.may_fork(call, board, &fates) => {
                        self.parts = Some(parts)
                    }
                    pending => collect(pending, &mut fates, self.clock.allowance(&account)),
                }
                if self.clock.has_moved() && self.charge(&account, call.process, call.activity)? {
                    fates.truncate(known_fates);
                    self.parts = None;
                }
            }
        }
        Ok(fates)
    }

    /// The parts must come last in the order of the output, and no failure may be reported for each slice.
    #[cold]
    fn may_fork(&self, call: &Call<'_>, board: &Blackboard, fates: &Fates) -> bool {
        call.records.len() == 1
            && board.handles().all(|record| board.origin(record) == Handle::FIRST)
            && board.failures().is_empty()
            && fates.iter().all(|(_, fate)| !matches!(fate, Fate::Fail(_)))
            && self.pipeline.goes_on_independently(call.activity)
    }

    fn call_together(&mut self, call: &Call<'_>, board: &mut Blackboard) -> Result<Fates, Fault> {
        let mut loan = Loan::take(&call.records, board, |board, record| self.is_live(board, record));
        let mut accounts: Vec<_> =
            loan.places.iter().map(|place| self.account(board, call.records[*place])).collect();
        accounts.sort_unstable();
        accounts.dedup();
        loan.process(call.pipelet, self.clock.allowance(&accounts));
        let fates = loan.give_back(&call.records, board);
        let is_overdue = !accounts.is_empty() && self.charge(&accounts, call.process, call.activity)?;
        Ok(if is_overdue { Fates::new() } else { fates })
    }

    #[inline]
    fn account(&self, board: &Blackboard, record: Handle) -> Handle {
        if self.grouping == Grouping::Independent { board.origin(record) } else { WHOLE_CALL }
    }

    /// Makes the calls of parallel branches, and moves to idle cores as soon as there are any.
    pub(super) fn call_all(
        &mut self,
        calls: &[Call<'_>],
        board: &mut Blackboard,
    ) -> Result<Vec<Fates>, Fault> {
        let cost = self.costs.highest(calls.iter());
        let may_spread = parallel::useful_helpers(calls.len(), cost) > 0 && parallel::are_disjoint(calls);
        let (start, mut fates) = (Instant::now(), Vec::with_capacity(calls.len()));
        while let rest @ [call, ..] = &calls[fates.len()..] {
            if may_spread && let Some(helpers) = self.cores.borrow(parallel::useful_helpers(rest.len(), cost))
            {
                fates.extend(self.call_in_parallel(rest, helpers.count, board)?);
            } else {
                fates.push(self.call(call, board, false)?);
            }
        }
        let average = start.elapsed() / calls.len().max(1) as u32;
        calls.iter().for_each(|call| self.costs.note(call, average));
        Ok(fates)
    }

    /// Only a loop has parallel calls, so their records were asked for as one call.
    fn call_in_parallel(
        &mut self,
        calls: &[Call<'_>],
        helpers: usize,
        board: &mut Blackboard,
    ) -> Result<Vec<Fates>, Fault> {
        let outcomes = parallel::process(calls, board, helpers, self.clock.allowance(&[WHOLE_CALL]));
        if let Some(profile) = &mut self.profile {
            calls
                .iter()
                .zip(&outcomes)
                .for_each(|(call, (_, time))| profile.add(call.process, call.activity, *time));
        }
        self.charge(&[WHOLE_CALL], calls[0].process, calls[0].activity)?;
        Ok(outcomes.into_iter().map(|(fates, _)| fates).collect())
    }

    /// Books the time since the last reading to these accounts. Tells whether they ran out of it.
    #[cold]
    fn charge(&mut self, accounts: &[Handle], process: usize, activity: ActivityId) -> Result<bool, Fault> {
        if !self.clock.charge(accounts) {
            return Ok(false);
        }
        let fault = self.pipeline.processes[0]
            .timeout_fault()
            .raised_at(self.pipeline.processes[process].program.describe(activity));
        if self.grouping == Grouping::Together {
            return Err(fault);
        }
        self.overdue.extend(accounts.iter().map(|origin| (*origin, fault.clone())));
        Ok(true)
    }
}
