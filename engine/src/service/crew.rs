//! Bounds the threads that one kind of work for one process may take.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::{Job, Scheduler};
use crate::lock;

pub(super) struct Crew {
    scheduler: Arc<dyn Scheduler>,
    size: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    working: usize,
    waiting: VecDeque<Job>,
}

/// A place in the crew. It goes to the next job, even after a panic.
struct Place(Arc<Crew>);

impl Crew {
    pub(super) fn new(scheduler: &Arc<dyn Scheduler>, size: usize) -> Arc<Self> {
        Arc::new(Self { scheduler: Arc::clone(scheduler), size, state: Mutex::default() })
    }

    pub(super) fn spawn(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.state);
        if state.working == self.size {
            return state.waiting.push_back(Box::new(job));
        }
        state.working += 1;
        drop(state);
        self.start(Box::new(job));
    }

    pub(super) fn is_idle(&self) -> bool {
        lock(&self.state).working == 0
    }

    /// How many jobs wait for a place.
    pub(super) fn backlog(&self) -> usize {
        lock(&self.state).waiting.len()
    }

    fn start(self: &Arc<Self>, job: Job) {
        let crew = Arc::clone(self);
        self.scheduler.spawn(Box::new(move || {
            let _place = Place(crew);
            job();
        }));
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        let Some(next) = state.waiting.pop_front() else { return state.working -= 1 };
        drop(state);
        self.0.start(next);
    }
}
