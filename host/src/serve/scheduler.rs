//! The threads and timers that the engine borrows.

use std::fmt::Display;
use std::time::Duration;

use millrace_engine::{Alarm, Job, Scheduler};
use tokio::runtime::Handle;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::messages;

#[derive(Clone)]
pub struct Threads {
    runtime: Handle,
    jobs: TaskTracker,
}

impl Threads {
    pub fn new(runtime: Handle) -> Self {
        Self { runtime, jobs: TaskTracker::new() }
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.jobs.spawn_blocking_on(job, &self.runtime);
    }

    /// Until no job is left. A timer that has not fired is none.
    pub async fn drain(&self) {
        self.jobs.close();
        self.jobs.wait().await;
    }
}

impl Scheduler for Threads {
    fn spawn(&self, job: Job) {
        self.run(job);
    }

    fn after(&self, delay: Duration, job: Job) -> Alarm {
        let threads = self.clone();
        Box::new(AbortOnDropHandle::new(self.runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            threads.run(job);
        })))
    }

    fn report(&self, process: &str, trouble: &dyn Display) {
        messages::error(format_args!("{process}: {trouble}"));
    }
}
