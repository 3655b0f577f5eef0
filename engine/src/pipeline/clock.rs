//! Keeps `pipeline.timeout`. The clock is the system's coarse one, which is read in a few
//! nanoseconds; the exact one would cost as much as a pipelet.

use std::time::Duration;

use coarsetime::Instant;

use crate::Handle;

/// The time that each account has used. An account is named by an input record.
pub(super) struct Clock {
    timeout: Duration,
    last_reading: Instant,
    spent: Vec<Duration>,
}

/// The time that a piece of work may use: all that its accounts have left.
#[derive(Clone, Copy)]
pub(super) struct Allowance<'a> {
    clock: &'a Clock,
    accounts: &'a [Handle],
}

impl Clock {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { timeout, last_reading: now(), spent: Vec::new() }
    }

    #[inline]
    pub(super) fn restart(&mut self) {
        self.last_reading = now();
        self.spent.clear();
    }

    /// It moves every few milliseconds, so most calls leave nothing to charge.
    #[inline]
    pub(super) fn has_moved(&self) -> bool {
        now() != self.last_reading
    }

    #[inline]
    pub(super) fn allowance<'a>(&'a self, accounts: &'a [Handle]) -> Allowance<'a> {
        Allowance { clock: self, accounts }
    }

    /// Takes the time since the last reading from `accounts`, each in proportion to what it has left.
    /// So they run out together, just when their allowance does. Tells whether they have.
    pub(super) fn charge(&mut self, accounts: &[Handle]) -> bool {
        let previous = std::mem::replace(&mut self.last_reading, now());
        let (elapsed, available) =
            (Duration::from(self.last_reading.duration_since(previous)), self.left(accounts));
        if elapsed >= available {
            return true;
        }
        for account in accounts {
            let share = self.left(&[*account]).mul_f64(elapsed.div_duration_f64(available));
            self.spent.resize(self.spent.len().max(account.index() + 1), Duration::ZERO);
            self.spent[account.index()] += share;
        }
        false
    }

    fn left(&self, accounts: &[Handle]) -> Duration {
        let left = |account: &Handle| {
            self.timeout.saturating_sub(self.spent.get(account.index()).copied().unwrap_or_default())
        };
        accounts.iter().map(left).fold(Duration::ZERO, Duration::saturating_add)
    }
}

impl Allowance<'_> {
    pub(super) fn time_left(self) -> Duration {
        self.clock.left(self.accounts).saturating_sub(now().duration_since(self.clock.last_reading).into())
    }
}

#[inline]
fn now() -> Instant {
    Instant::now_without_cache_update()
}
