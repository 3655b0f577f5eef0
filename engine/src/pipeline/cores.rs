use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Counts the threads at work, so that parallel branches take only cores that would stand idle.
#[derive(Debug)]
pub struct Cores {
    total: usize,
    busy: AtomicUsize,
}

/// Cores that are busy until this is dropped.
#[derive(Debug)]
pub struct Occupied<'a> {
    cores: &'a Cores,
    pub(super) count: usize,
}

impl Cores {
    pub fn new(total: NonZeroUsize) -> Self {
        Self { total: total.get(), busy: AtomicUsize::new(0) }
    }

    /// Counts the calling thread as busy. A thread should hold this while it makes calls.
    pub fn occupy(&self) -> Occupied<'_> {
        self.busy.fetch_add(1, Ordering::Relaxed);
        Occupied { cores: self, count: 1 }
    }

    /// Up to `wanted` idle cores, if there is any.
    pub(super) fn borrow(&self, wanted: usize) -> Option<Occupied<'_>> {
        let share = |busy: usize| self.total.saturating_sub(busy).min(wanted);
        let take = |busy| (share(busy) > 0).then(|| busy + share(busy));
        let before = self.busy.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).ok()?;
        Some(Occupied { cores: self, count: share(before) })
    }
}

impl Drop for Occupied<'_> {
    fn drop(&mut self) {
        self.cores.busy.fetch_sub(self.count, Ordering::Relaxed);
    }
}
