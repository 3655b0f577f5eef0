//! The threads and timers that the engine borrows.
//!
//! Waking a thread costs more than most jobs, so jobs queue up and one thread takes them in turn.
//! Any job may block, though, so one that has to wait gets a thread of its own.

use std::collections::VecDeque;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use millrace_engine::{Alarm, Job, Scheduler};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::messages;

/// When no job has begun for this long, the threads at work are busy with slow ones.
const SLOW: Duration = Duration::from_micros(500);
/// How often the queue is looked at.
const ROUND: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Threads(Arc<Shared>);

struct Shared {
    runtime: Handle,
    queue: Mutex<Queue>,
}

struct Queue {
    jobs: VecDeque<Job>,
    /// How many jobs have ever begun.
    begun: usize,
    last_progress: Instant,
    workers: usize,
    /// Those of the workers that have yet to take their first job.
    starting: usize,
    is_watched: bool,
}

impl Threads {
    pub fn new(runtime: Handle) -> Self {
        let queue = Queue {
            jobs: VecDeque::new(),
            begun: 0,
            last_progress: Instant::now(),
            workers: 0,
            starting: 0,
            is_watched: false,
        };
        Self(Arc::new(Shared { runtime, queue: Mutex::new(queue) }))
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn run(&self, job: Job) {
        let mut queue = self.queue();
        queue.jobs.push_back(job);
        if queue.workers == 0 || (queue.starting == 0 && queue.last_progress.elapsed() > SLOW) {
            self.add_workers(queue, 1);
        } else if !std::mem::replace(&mut queue.is_watched, true) {
            drop(queue);
            self.0.runtime.spawn(self.clone().watch());
        }
    }

    fn add_workers(&self, mut queue: MutexGuard<'_, Queue>, count: usize) {
        (queue.workers, queue.starting) = (queue.workers + count, queue.starting + count);
        drop(queue);
        for _ in 0..count {
            let threads = self.clone();
            self.0.runtime.spawn_blocking(move || threads.work());
        }
    }

    fn work(&self) {
        let mut queue = self.queue();
        queue.starting -= 1;
        while let Some(job) = queue.jobs.pop_front() {
            (queue.begun, queue.last_progress) = (queue.begun + 1, Instant::now());
            drop(queue);
            // A panic has been printed, and must cost only its own job.
            let _ = catch_unwind(AssertUnwindSafe(job));
            queue = self.queue();
        }
        queue.workers -= 1;
    }

    /// Adds workers for the jobs that have waited a whole round, but at most doubles them, since a burst of
    /// quick jobs is soon over.
    async fn watch(self) {
        let mut queued_before = 0_usize;
        loop {
            {
                let mut queue = self.queue();
                if queue.jobs.is_empty() {
                    queue.is_watched = false;
                    return;
                }
                let overdue = queued_before.saturating_sub(queue.begun + queue.starting);
                queued_before = queue.begun + queue.jobs.len();
                let count = overdue.min(queue.workers.max(1));
                self.add_workers(queue, count);
            }
            tokio::time::sleep(ROUND).await;
        }
    }

    /// Until no job is left, and `expects_more` denies that any will come. A timer that has not fired is none.
    pub async fn drain(&self, expects_more: impl Fn() -> bool) {
        // A job may end by leaving a commit, and a commit by leaving a job.
        while self.queue().workers > 0 || expects_more() || self.queue().workers > 0 {
            tokio::time::sleep(ROUND).await;
        }
    }
}

impl Scheduler for Threads {
    fn spawn(&self, job: Job) {
        self.run(job);
    }

    fn after(&self, delay: Duration, job: Job) -> Alarm {
        Box::new(AbortOnDropHandle::new(self.0.runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            job();
        })))
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }

    fn report(&self, subject: &str, trouble: &dyn Display) {
        messages::error(format_args!("{subject}: {trouble}"));
    }
}
