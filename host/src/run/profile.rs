//! The table that `--profile` prints.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use millrace_engine::ActivityTime;

/// The sum over all threads.
#[derive(Default)]
pub(super) struct Profile(Mutex<Vec<ActivityTime>>);

impl Profile {
    pub(super) fn add<'a>(&self, rows: impl Iterator<Item = &'a ActivityTime>) {
        let mut totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, row) in rows.enumerate() {
            match totals.get_mut(index) {
                Some(total) => (total.runs, total.time) = (total.runs + row.runs, total.time + row.time),
                None => totals.push(row.clone()),
            }
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let total = rows.iter().map(|row| row.time).sum::<Duration>().max(Duration::from_nanos(1));
        writeln!(f, "{:>10} {:>10} {:>11} {:>6}  activity", "runs", "ms", "µs per run", "share")?;
        for ActivityTime { activity, runs, time } in rows.iter() {
            let (seconds, share) = (time.as_secs_f64(), time.div_duration_f64(total) * 100.0);
            let per_run = seconds * 1e6 / (*runs).max(1) as f64;
            writeln!(f, "{runs:>10} {:>10.1} {per_run:>11.2} {share:>5.1}%  {activity}", seconds * 1e3)?;
        }
        Ok(())
    }
}
