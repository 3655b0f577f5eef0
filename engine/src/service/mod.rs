//! Serves many processes at once: the driver for messages that come from outside, at any time.
//!
//! It owns no thread. A message is routed and stepped on the thread that sends it, and whatever may
//! block or must wait goes to the host's [`Scheduler`]. Nothing leaves an instance before the
//! [`Store`] has what led to it.

mod attachments;
mod books;
mod calls;
mod change;
mod commands;
mod commit;
mod conversation;
mod crew;
mod deployments;
mod hall;
mod history;
mod intake;
mod ledger;
mod letters;
mod mail;
mod management;
mod opening;
mod purge;
mod receipts;
mod rejection;
mod resident;
mod routing;
mod seating;
mod served;
mod sweep;
mod table;
mod turn;
mod version;
mod view;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

pub use books::{Deployed, VersionSummary};
pub use commands::Command;
pub use history::HistoryEntry;
use jiff::Timestamp;
pub use mail::{Heading, Sending};
pub use management::{DeadLetter, Search};
use pipelet_api::Record;
use pipelet_api::abi::PipeletInstance;
pub use served::Served;
pub use view::{ActivityView, Details, InstanceView, VariableView};

use crate::interpreter::RequestId;
use crate::pipeline::call::call_alone;
use crate::store::Store;
use crate::{Blackboard, Cores, Fault, Parcel, Partners, PipeletError, Process, RecordFailure, lock};
use books::Books;
use hall::Hall;

pub type Job = Box<dyn FnOnce() + Send>;
/// Dropping it cancels its job.
pub type Alarm = Box<dyn Send>;
/// A reply, or for a one-way message an empty one once it is accepted.
pub type Answer = Result<Reply, Fault>;
pub type Respond = Box<dyn FnOnce(Answer) + Send>;

#[derive(Clone, Default)]
pub struct Reply {
    pub parcel: Parcel,
    /// The records that failed on the way, and are missing from it.
    pub failures: Vec<RecordFailure>,
    /// The version that replied, if that may be another than the sender expects.
    pub author: Option<Arc<Process>>,
}

impl Reply {
    /// What a pipelet makes of one record, outside any process. The pipelet is flushed and closed after it.
    pub fn of_pipelet(pipelet: &PipeletInstance, record: Record, timeout: Duration) -> Answer {
        let mut board = Blackboard::default();
        let outcome = call_alone(pipelet, &[board.add_input(record)], &mut board, timeout);
        let (flushed, closed) = (pipelet.flush(), pipelet.close());
        let (records, failures) = outcome?;
        flushed.and(closed).map_err(Fault::pipelet)?;
        if let Some((_, fault)) = failures.into_iter().next() {
            return Err(fault);
        }
        let records = records.iter().map(|record| std::mem::take(&mut board[*record]));
        Ok(Self { parcel: Parcel::of_records(records.collect()), ..Self::default() })
    }
}

/// What a host lends a [`Service`].
pub trait Scheduler: Send + Sync {
    /// The job may block.
    fn spawn(&self, job: Job);
    /// The job is brief, and never blocks.
    fn after(&self, delay: Duration, job: Job) -> Alarm;
    fn now(&self) -> Timestamp;
    /// Something went wrong that no sender will hear of.
    fn report(&self, subject: &str, trouble: &dyn Display);
}

/// How much a service takes on, and keeps.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub cores: NonZeroUsize,
    /// Those of in-memory processes.
    pub instances: usize,
    /// For each process: its instances that step at once, and its calls to partners that are under way.
    pub running_calls: NonZeroUsize,
    pub partner_calls: NonZeroUsize,
    /// With more than these behind them, it starts no instance.
    pub waiting_calls: usize,
    /// The stored bytes of one instance, without its large attachments.
    pub instance_size: usize,
    /// How many entries of an instance's history are kept.
    pub history: usize,
    /// How long an idempotency key is remembered.
    pub idempotency_window: Duration,
}

/// The steps of an orderly stop.
#[derive(Clone, Copy)]
pub enum Phase {
    /// The host takes no requests. A partner that fails may be the host itself, so durable instances call it again after the restart.
    Deaf = 1,
    /// Durable instances store what they are doing, and begin nothing more.
    WindingDown,
    /// Nothing is stored any more.
    Closed,
}

/// It lives as long as the program, since its processes refer to it.
pub struct Service {
    scheduler: Arc<dyn Scheduler>,
    partners: Box<dyn Partners>,
    store: Arc<dyn Store>,
    capacity: Capacity,
    cores: Cores,
    served: RwLock<BTreeMap<String, Arc<Served>>>,
    /// Held for the whole of a change, which messages need not wait for.
    books: Mutex<Books>,
    in_memory: AtomicUsize,
    open_blobs: Arc<attachments::OpenBlobs>,
    last_request: AtomicU64,
    phase: AtomicU8,
    next_purge: Mutex<Option<Alarm>>,
}

impl Service {
    /// It serves nothing before it is [opened](Self::open).
    pub fn new(
        scheduler: Arc<dyn Scheduler>,
        partners: Box<dyn Partners>,
        store: Arc<dyn Store>,
        capacity: Capacity,
    ) -> Arc<Self> {
        let (served, books, in_memory, open_blobs, last_request, phase, next_purge) = Default::default();
        let cores = Cores::new(capacity.cores);
        Arc::new(Self {
            scheduler,
            partners,
            store,
            capacity,
            cores,
            served,
            books,
            in_memory,
            open_blobs,
            last_request,
            phase,
            next_purge,
        })
    }

    /// The process of this name, if it takes messages.
    pub fn find(&self, name: &str) -> Option<Arc<Served>> {
        self.served.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    /// By name.
    pub fn all(&self) -> Vec<Arc<Served>> {
        self.served.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// How many instances would be lost at a stop, beside plain pipeline calls.
    pub fn instances_in_memory(&self) -> usize {
        self.in_memory.load(Ordering::Relaxed)
    }

    /// It never goes back to an earlier one.
    pub fn enter(&self, phase: Phase) {
        self.phase.fetch_max(phase as u8, Ordering::Relaxed);
    }

    /// Whether it waits for the store, and may have work afterwards.
    pub fn is_committing(&self) -> bool {
        self.halls().iter().any(|hall| hall.commits_under_way.load(Ordering::Acquire) > 0)
    }

    /// Once it is winding down: answers those who wait for a durable process that has nothing more under way.
    pub fn dismiss_senders(&self) {
        let stopping = || {
            Fault::engine(
                "stopping",
                "the server is stopping; the message may yet take effect after its restart",
            )
        };
        for hall in self.halls().iter().filter(|hall| hall.is_idle() && hall.roster().is_stored) {
            hall.with(|table| table.dismiss(|_| true, stopping));
        }
    }

    /// Flushes and closes every pipelet, even if some fail.
    pub fn close(&self) -> Vec<PipeletError> {
        self.enter(Phase::Closed);
        self.store.close().unwrap_or_else(|error| self.scheduler.report("the store", &error));
        let versions = Vec::from_iter(self.halls().iter().flat_map(|hall| hall.roster().running.clone()));
        let flushed = versions.iter().flat_map(|version| version.process.flush());
        flushed.chain(versions.iter().flat_map(|version| version.process.close())).collect()
    }

    fn halls(&self) -> Vec<Arc<Hall>> {
        lock(&self.books).halls.values().cloned().collect()
    }

    fn has_reached(&self, phase: Phase) -> bool {
        self.phase.load(Ordering::Relaxed) >= phase as u8
    }

    /// It follows the clock, so that it is new after a restart too, and orders messages by their arrival.
    fn new_request(&self, now: Timestamp) -> RequestId {
        self.last_request.fetch_max(now.as_microsecond().unsigned_abs(), Ordering::Relaxed);
        RequestId(self.last_request.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

/// A time that would lie beyond the end of time is that.
fn later(time: Timestamp, delay: Duration) -> Timestamp {
    time.checked_add(delay).unwrap_or(Timestamp::MAX)
}
