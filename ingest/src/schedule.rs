//! Works through a feed on several threads, and delivers the results in the feed's order.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, iter, thread};

use pipelet_api::Record;

use crate::delta::Mark;
use crate::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};

/// How many portions each thread may be ahead of the delivery. This is what bounds memory.
const PORTIONS_PER_THREAD: usize = 4;
/// An output that holds little counts as this small a share of a portion, so that one slow item stalls nobody soon.
const SHARES: usize = 64;
/// What a main thread usually has, so that a pipelet can recurse as deep on any thread.
const STACK_BYTES: usize = 8 << 20;

/// What one thread does with the items that it is given.
pub trait Worker {
    type Output: Send;

    /// Breaking hands the rest of the portion to other threads, before the output is taken.
    fn record(&mut self, record: Record, place: Place) -> ControlFlow<()>;
    fn skipped(&mut self);
    fn failed(&mut self, failure: Failure);
    fn unchanged(&mut self);
    fn mark(&mut self, mark: Mark);
    /// The result of the items since the last call, which were consecutive.
    fn take_output(&mut self) -> Self::Output;

    /// About how much memory an output holds.
    fn bytes_in(_: &Self::Output) -> usize {
        PORTION_BYTES
    }
}

/// Runs a worker on each of `threads` threads, this one included, until the feed ends or `deliver`
/// breaks. It fails only if a thread cannot be started.
pub fn in_order<W: Worker>(
    feed: Feed,
    threads: NonZeroUsize,
    new_worker: impl Fn() -> W + Sync,
    deliver: impl FnMut(W::Output) -> ControlFlow<()> + Send,
) -> io::Result<()> {
    let schedule = Schedule {
        queue: Mutex::new(Queue { slots: [Slot::Listable(feed)].into(), ..Queue::default() }),
        changed: Condvar::new(),
        window: threads.get().saturating_mul(PORTIONS_PER_THREAD * SHARES),
        deliver: Mutex::new(deliver),
    };
    let work = || {
        let _stop = StopOnDrop(&schedule);
        schedule.work(&mut new_worker());
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&schedule);
        for _ in 1..threads.get() {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        }
        work();
        Ok(())
    })
}

struct Schedule<O, D> {
    queue: Mutex<Queue<O>>,
    changed: Condvar,
    /// In shares.
    window: usize,
    deliver: Mutex<D>,
}

/// All that is not yet delivered, in the order of delivery.
struct Queue<O> {
    slots: VecDeque<Slot<O>>,
    next_ticket: u64,
    sleepers: usize,
    delivering: bool,
    stopped: bool,
}

enum Slot<O> {
    Listable(Feed),
    /// A thread has taken out what was here, and will put back what it became.
    Taken(u64),
    /// With its shares of the window.
    Done(O, usize),
}

type Locked<'a, O> = MutexGuard<'a, Queue<O>>;

impl<O, D: FnMut(O) -> ControlFlow<()>> Schedule<O, D> {
    fn work(&self, worker: &mut impl Worker<Output = O>) {
        let mut queue = self.lock();
        while !queue.stopped && (queue.delivering || !queue.slots.is_empty()) {
            queue = if let Some(output) = queue.take_output() {
                self.deliver(queue, output)
            } else if let Some((ticket, feed)) = queue.take_feed(self.window) {
                self.advance(queue, ticket, feed, worker)
            } else {
                queue.sleepers += 1;
                queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.sleepers -= 1;
                queue
            };
        }
    }

    fn deliver(&self, queue: Locked<'_, O>, output: O) -> Locked<'_, O> {
        self.unlock(queue);
        let flow = self.deliver.lock().unwrap_or_else(PoisonError::into_inner)(output);
        let mut queue = self.lock();
        queue.delivering = false;
        queue.stopped |= flow.is_break();
        queue
    }

    fn advance<W: Worker<Output = O>>(
        &self,
        queue: Locked<'_, O>,
        ticket: u64,
        mut feed: Feed,
        worker: &mut W,
    ) -> Locked<'_, O> {
        self.unlock(queue);
        let Some(portion) = feed.next() else {
            drop(feed);
            return self.replace(ticket, []);
        };
        self.unlock(self.replace(ticket, [Slot::Taken(ticket), Slot::Listable(feed)]));
        let left_over = open(portion, worker);
        if !left_over.is_empty() {
            let feeds = left_over.into_iter().map(Slot::Listable);
            self.unlock(self.replace(ticket, iter::once(Slot::Taken(ticket)).chain(feeds)));
        }
        let output = worker.take_output();
        let shares = W::bytes_in(&output).div_ceil(PORTION_BYTES / SHARES).clamp(1, SHARES);
        self.replace(ticket, [Slot::Done(output, shares)])
    }
}

impl<O, D> Schedule<O, D> {
    fn lock(&self) -> Locked<'_, O> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes the sleepers only if there is something left for them.
    fn unlock(&self, queue: Locked<'_, O>) {
        let wake = queue.sleepers > 0 && (queue.has_output() || queue.listable(self.window).is_some());
        drop(queue);
        if wake {
            self.changed.notify_all();
        }
    }

    fn replace(&self, ticket: u64, slots: impl IntoIterator<Item = Slot<O>>) -> Locked<'_, O> {
        let mut queue = self.lock();
        let place =
            queue.slots.iter().position(|slot| matches!(slot, Slot::Taken(taken) if *taken == ticket));
        let place = place.expect("only the holder of a ticket removes its slot");
        queue.slots.remove(place);
        for (offset, slot) in slots.into_iter().enumerate() {
            queue.slots.insert(place + offset, slot);
        }
        queue
    }
}

/// Gives the worker items until it has enough, or a compound comes. What is left goes back into the
/// queue, so that slow pipelets and one large archive both keep every thread busy.
fn open(mut portion: Portion, worker: &mut impl Worker) -> Vec<Feed> {
    while let Some(item) = portion.next() {
        match item {
            Item::Record(record, place) => {
                if worker.record(record, place).is_break() {
                    return vec![Box::new(iter::once(portion))];
                }
            }
            Item::Skipped => worker.skipped(),
            Item::Failed(failure) => worker.failed(failure),
            Item::Unchanged => worker.unchanged(),
            Item::Mark(mark) => worker.mark(mark),
            Item::Nested(members) => return vec![members, Box::new(iter::once(portion))],
        }
    }
    Vec::new()
}

impl<O> Default for Queue<O> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), next_ticket: 0, sleepers: 0, delivering: false, stopped: false }
    }
}

impl<O> Queue<O> {
    fn has_output(&self) -> bool {
        !self.delivering && matches!(self.slots.front(), Some(Slot::Done(..)))
    }

    fn take_output(&mut self) -> Option<O> {
        let has_output = self.has_output();
        let Slot::Done(output, _) = self.slots.pop_front_if(|_| has_output)? else { return None };
        self.delivering = true;
        Some(output)
    }

    fn listable(&self, window: usize) -> Option<usize> {
        let mut used = 0;
        let is_in_window = |slot: &&Slot<O>| {
            let before = used;
            used += if let Slot::Done(_, shares) = slot { *shares } else { SHARES };
            before < window
        };
        self.slots.iter().take_while(is_in_window).position(|slot| matches!(slot, Slot::Listable(_)))
    }

    fn take_feed(&mut self, window: usize) -> Option<(u64, Feed)> {
        let place = self.listable(window)?;
        self.next_ticket += 1;
        match std::mem::replace(&mut self.slots[place], Slot::Taken(self.next_ticket)) {
            Slot::Listable(feed) => Some((self.next_ticket, feed)),
            _ => None,
        }
    }
}

/// A thread that leaves, by a panic too, must not leave the others asleep.
struct StopOnDrop<'a, O, D>(&'a Schedule<O, D>);

impl<O, D> Drop for StopOnDrop<'_, O, D> {
    fn drop(&mut self) {
        self.0.lock().stopped = true;
        self.0.changed.notify_all();
    }
}
