use std::time::{Duration, Instant};

use super::Pipeline;
use crate::ActivityId;
use crate::interpreter::Observer;

/// How often an activity started, and the time in it but not in its children.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActivityTime {
    /// `Process/activity@line`.
    pub activity: String,
    pub runs: u64,
    pub time: Duration,
}

pub(super) struct Profile {
    /// By process and activity.
    rows: Vec<Vec<ActivityTime>>,
    pub(super) process: usize,
    running: Option<(ActivityId, Instant)>,
}

impl Profile {
    pub(super) fn new(pipeline: &Pipeline) -> Self {
        let rows = pipeline.processes.iter().map(|process| {
            let row = |(id, _)| ActivityTime {
                activity: process.program.describe(id).to_string(),
                ..ActivityTime::default()
            };
            process.program.activities().map(row).collect()
        });
        Self { rows: rows.collect(), process: 0, running: None }
    }

    pub(super) fn add(&mut self, process: usize, activity: ActivityId, time: Duration) {
        self.rows[process][activity.index()].time += time;
    }

    #[inline(never)]
    fn start(&mut self, activity: ActivityId) {
        self.rows[self.process][activity.index()].runs += 1;
        self.running = Some((activity, self.pause()));
    }

    /// Stops the time of the activity that started last.
    pub(super) fn pause(&mut self) -> Instant {
        let now = Instant::now();
        if let Some((activity, start)) = self.running.take() {
            self.add(self.process, activity, now - start);
        }
        now
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &ActivityTime> {
        self.rows.iter().flatten()
    }
}

impl Observer for Option<Profile> {
    #[inline]
    fn starting(&mut self, activity: ActivityId) {
        if let Some(profile) = self {
            profile.start(activity);
        }
    }
}
