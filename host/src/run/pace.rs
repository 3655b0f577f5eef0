//! How many records a worker takes at a time.
//!
//! Quick records go in stages of many, since each stage's code then stays in the processor's caches
//! and predictors. Slow ones go a few at a time, and leave the rest of their portion to other threads.

use std::time::Duration;

const LARGEST_STAGE: usize = 64;
const LONGEST_STAGE: Duration = Duration::from_millis(4);

pub(super) struct Pace {
    /// A stage is a multiple of this.
    unit: usize,
    pub(super) stage_size: usize,
    pub(super) is_slow: bool,
}

impl Pace {
    /// Records count as slow until they have been seen to be quick.
    pub(super) fn new(unit: usize) -> Self {
        Self { unit, stage_size: unit, is_slow: true }
    }

    pub(super) fn note(&mut self, records: usize, time: Duration) {
        let affordable = (records as f64 * LONGEST_STAGE.div_duration_f64(time)) as usize;
        let size = affordable.min(self.stage_size.saturating_mul(4)).min(LARGEST_STAGE);
        self.stage_size = self.unit * (size / self.unit).max(1);
        self.is_slow = size < LARGEST_STAGE || affordable < self.unit;
    }
}
