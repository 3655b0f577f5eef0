//! Commits the delta state as a run goes, each time after the output and the pipelets have made their part durable.

use std::time::{Duration, Instant};

use millrace_engine::Pipeline;
use millrace_ingest::delta::{Mark, State, Tally};

use super::destination::Destination;
use crate::HostError;

/// About as much work as a crash may cost.
pub(super) const INTERVAL: Duration = Duration::from_millis(250);
/// Where a commit is slow, the run works this many times as long before the next.
const WORK_PER_COMMIT: u32 = 10;
const MOST_UNCOMMITTED: usize = 50_000;

pub(super) struct Commits<'a> {
    pub(super) tally: Tally,
    state: &'a State,
    pipelines: Vec<&'a Pipeline>,
    due: Instant,
}

impl<'a> Commits<'a> {
    pub(super) fn new(state: &'a State, pipelines: Vec<&'a Pipeline>) -> Self {
        Self { tally: Tally::default(), state, pipelines, due: Instant::now() + INTERVAL }
    }

    /// Takes the marks and failures of a stretch that was delivered, each by its rank.
    pub(super) fn count(&mut self, marks: Vec<(u64, Mark)>, failures: impl Iterator<Item = u64>) {
        let mut failures = failures.peekable();
        for (rank, mark) in marks {
            while failures.next_if(|failed| *failed <= rank).is_some() {
                self.tally.fail();
            }
            self.tally.mark(mark);
        }
        failures.for_each(|_| self.tally.fail());
    }

    pub(super) fn is_due(&self) -> bool {
        self.tally.uncommitted() >= MOST_UNCOMMITTED || self.due <= Instant::now()
    }

    pub(super) fn commit(&mut self, results: &mut Destination) -> Result<(), HostError> {
        let start = Instant::now();
        if self.tally.uncommitted() > 0 {
            if let Some(error) = self.pipelines.iter().flat_map(|pipeline| pipeline.flush()).next() {
                return Err(HostError::NotFlushed(error.to_string()));
            }
            results.sync()?;
        }
        self.state.commit(&mut self.tally)?;
        self.due = Instant::now() + INTERVAL.max(start.elapsed() * WORK_PER_COMMIT);
        Ok(())
    }
}
