//! Spreads the pipelet calls of parallel branches over idle cores, where that pays.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Pipeline;
use super::call::{Call, Fates, Loan};
use super::clock::Allowance;
use crate::Blackboard;

/// Starting and joining a thread costs a fraction of this.
const WORTH_A_THREAD: Duration = Duration::from_micros(200);
const STACK_BYTES: usize = 8 << 20;

/// What one call of each pipelet took lately, by process and activity.
pub(super) struct Costs(Vec<Vec<Duration>>);

impl Costs {
    /// A pipelet counts as slow until it has been seen to be quick.
    pub(super) fn new(pipeline: &Pipeline) -> Self {
        Self(pipeline.processes.iter().map(|process| vec![WORTH_A_THREAD; process.pipelets.len()]).collect())
    }

    /// The cost of the dearest of `calls`.
    pub(super) fn highest<'c>(&self, calls: impl Iterator<Item = &'c Call<'c>>) -> Duration {
        calls.map(|call| self.0[call.process][call.activity.index()]).max().unwrap_or_default()
    }

    pub(super) fn note(&mut self, call: &Call<'_>, cost: Duration) {
        self.0[call.process][call.activity.index()] = cost;
    }
}

/// How many more threads `count` calls of this cost can keep busy.
#[inline]
pub(super) fn useful_helpers(count: usize, cost: Duration) -> usize {
    let shares = cost.as_nanos() * count as u128 / WORTH_A_THREAD.as_nanos();
    count.min(shares as usize).saturating_sub(1)
}

/// Calls that share a record must run in order, or the result would depend on timing.
pub(super) fn are_disjoint(calls: &[Call<'_>]) -> bool {
    let mut seen = HashSet::new();
    calls.iter().flat_map(|call| &call.records).all(|record| seen.insert(record))
}

/// Runs `calls` here and on `helpers` more threads. Gives the fates and the time of each, in order.
pub(super) fn process(
    calls: &[Call<'_>],
    board: &mut Blackboard,
    helpers: usize,
    allowance: Allowance,
) -> Vec<(Fates, Duration)> {
    let lend = |call: &Call| {
        (Loan::take(&call.records, board, |board, record| !board.has_failed(record)), Duration::ZERO)
    };
    let mut loans: Vec<_> = calls.iter().map(lend).collect();
    let queue = Mutex::new(calls.iter().zip(&mut loans));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some((call, (loan, time))) = next() {
            let start = Instant::now();
            loan.process(call.pipelet, allowance);
            *time = start.elapsed();
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // Without the helper the work is only slower.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
    calls.iter().zip(loans).map(|(call, (loan, time))| (loan.give_back(&call.records, board), time)).collect()
}
