//! Keeps `pipeline.timeout`. The clock is the system's coarse one, which is read in a few
//! nanoseconds; the exact one would cost as much as a pipelet.

use std::time::Duration;

use coarsetime::Instant;

use super::Grouping;
use crate::Handle;

/// The time that each input record has used. In a call that was asked for as one, they share it.
pub(super) struct Clock {
    timeout: Duration,
    grouping: Grouping,
    last_reading: Instant,
    spent: Vec<Duration>,
}

impl Clock {
    pub(super) fn new(timeout: Duration, grouping: Grouping) -> Self {
        Self { timeout, grouping, last_reading: Instant::now_without_cache_update(), spent: Vec::new() }
    }

    #[inline]
    pub(super) fn restart(&mut self) {
        self.last_reading = Instant::now_without_cache_update();
        self.spent.clear();
    }

    #[inline]
    fn account(&self, origin: Handle) -> usize {
        if self.grouping == Grouping::Independent { origin.index() } else { 0 }
    }

    /// How much longer work on these input records may take.
    pub(super) fn time_left(&self, origins: &[Handle]) -> Duration {
        let spent = origins
            .iter()
            .map(|origin| self.spent.get(self.account(*origin)).copied().unwrap_or_default())
            .min();
        let unbooked = Instant::now_without_cache_update().duration_since(self.last_reading);
        self.timeout.saturating_sub(spent.unwrap_or_default() + unbooked.into())
    }

    /// It moves every few milliseconds, so most calls leave nothing to charge.
    #[inline]
    pub(super) fn has_moved(&self) -> bool {
        Instant::now_without_cache_update() != self.last_reading
    }

    /// Shares the time since the last reading among these input records, and gives those that have none left.
    pub(super) fn charge(&mut self, origins: &[Handle]) -> Vec<Handle> {
        let now = Instant::now_without_cache_update();
        let elapsed = Duration::from(now.duration_since(std::mem::replace(&mut self.last_reading, now)));
        let share = elapsed / origins.len().max(1) as u32;
        let is_overdue = |origin: &Handle| {
            let account = self.account(*origin);
            self.spent.resize(self.spent.len().max(account + 1), Duration::ZERO);
            self.spent[account] += share;
            self.spent[account] >= self.timeout
        };
        origins.iter().copied().filter(is_overdue).collect()
    }
}

/// The clock, and the input records whose time a pipelet is using.
pub(super) type Allowance<'a> = (&'a Clock, &'a [Handle]);
