//! Serves many processes at once: the driver for messages that come from outside, at any time.
//!
//! It owns no thread. A message is routed and stepped on the thread that sends it, and whatever may
//! block or must wait goes to the host's [`Scheduler`].

mod conversation;
mod crew;
mod ledger;
mod served;
mod table;
mod turns;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, mpsc};
use std::time::{Duration, Instant};

use pipelet_api::Record;
use pipelet_api::abi::PipeletInstance;
pub use served::Served;

use crate::pipeline::call::call_alone;
use crate::{Blackboard, Cores, Fault, Parcel, PartnerCall, Partners, PipeletError, Process, RecordFailure};

pub type Job = Box<dyn FnOnce() + Send>;
/// Dropping it cancels its job.
pub type Alarm = Box<dyn Send>;
/// A reply, or for a one-way message an empty one once it is accepted.
pub type Answer = Result<Reply, Fault>;
pub type Respond = Box<dyn FnOnce(Answer) + Send>;

#[derive(Debug, Default)]
pub struct Reply {
    pub parcel: Parcel,
    /// The records that failed on the way, and are missing from it.
    pub failures: Vec<RecordFailure>,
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
        Ok(Self { parcel: Parcel::of_records(records.collect()), failures: Vec::new() })
    }
}

/// What a host lends a [`Service`].
pub trait Scheduler: Send + Sync {
    /// The job may block.
    fn spawn(&self, job: Job);
    /// The job is brief, and never blocks.
    fn after(&self, delay: Duration, job: Job) -> Alarm;
    /// Something went wrong that no sender will hear of.
    fn report(&self, process: &str, trouble: &dyn Display);
}

/// How much a service takes on.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub cores: NonZeroUsize,
    pub instances: usize,
    /// For each process: its instances that step at once, and its calls to partners that are under way.
    pub running_calls: NonZeroUsize,
    pub partner_calls: NonZeroUsize,
    /// With more than these behind them, it starts no instance.
    pub waiting_calls: usize,
}

/// It lives as long as the program, since its processes refer to it.
pub struct Service {
    scheduler: Arc<dyn Scheduler>,
    partners: Box<dyn Partners>,
    capacity: Capacity,
    cores: Cores,
    served: RwLock<BTreeMap<String, Arc<Served>>>,
    /// Held for the whole of a change, which messages need not wait for.
    changing: Mutex<()>,
    instances: AtomicUsize,
}

impl Service {
    pub fn new(scheduler: Arc<dyn Scheduler>, partners: Box<dyn Partners>, capacity: Capacity) -> Arc<Self> {
        let (served, changing, instances) = Default::default();
        Arc::new(Self {
            scheduler,
            partners,
            capacity,
            cores: Cores::new(capacity.cores),
            served,
            changing,
            instances,
        })
    }

    pub fn find(&self, name: &str) -> Option<Arc<Served>> {
        self.served.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    /// By name.
    pub fn all(&self) -> Vec<Arc<Served>> {
        self.served.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// How many instances are running or waiting, beside plain pipeline calls.
    pub fn instance_count(&self) -> usize {
        self.instances.load(Ordering::Relaxed)
    }

    /// Each takes the place of any process of its name. Calls under way finish on the old one.
    pub fn install(self: &Arc<Self>, processes: Vec<Process>) {
        self.change(|all| {
            let replaced =
                processes.into_iter().map(|process| all.insert(process.name().into(), Arc::new(process)));
            replaced.flatten().collect()
        });
    }

    pub fn remove(self: &Arc<Self>, name: &str) {
        self.change(|all| all.remove(name).into_iter().collect());
    }

    /// Flushes and closes every pipelet, even if some fail.
    pub fn close(&self) -> Vec<PipeletError> {
        let all = self.all();
        let flushed = all.iter().flat_map(|served| served.process().flush());
        flushed.chain(all.iter().flat_map(|served| served.process().close())).collect()
    }

    /// Pipelines are linked to the processes that they call, so any change links them all anew.
    fn change(self: &Arc<Self>, edit: impl FnOnce(&mut BTreeMap<String, Arc<Process>>) -> Vec<Arc<Process>>) {
        let _turn = lock(&self.changing);
        let mut all = self
            .all()
            .iter()
            .map(|served| (served.process().name().into(), Arc::clone(served.process())))
            .collect();
        for retired in edit(&mut all) {
            let (scheduler, name) = (Arc::clone(&self.scheduler), retired.name().to_owned());
            retired.close_after_last_use(Box::new(move |error| scheduler.report(&name, &error)));
        }
        let served = all
            .iter()
            .map(|(name, process)| (name.clone(), Served::new(self, process, &all, self.find(name))));
        let served = served.collect();
        let earlier =
            std::mem::replace(&mut *self.served.write().unwrap_or_else(PoisonError::into_inner), served);
        // Only now that the lock is free, since it may close pipelets.
        drop(earlier);
    }

    /// Carries an `invoke` out. It blocks, but not while a process here waits.
    fn invoke(&self, call: PartnerCall, then: impl FnOnce(Result<Parcel, Fault>) + Send + 'static) {
        let callee = call.caller.partner(call.endpoint).and_then(|partner| partner.process.as_ref());
        let Some(callee) = callee.filter(|_| call.reassigned.is_none()) else {
            return then(self.partners.call(call));
        };
        let served = self.find(&callee.name);
        let found =
            served.and_then(|served| Some((served.process().address_for(call.operation(), callee)?, served)));
        let Some((address, served)) = found else {
            return then(Err(Fault::partner_failure(format_args!(
                "the process `{}` is not deployed",
                callee.name
            ))));
        };
        // The caller would go on without the records that failed, and nobody would miss them.
        let whole = |reply: Reply| {
            reply.failures.into_iter().next().map_or(Ok(reply.parcel), |failure| Err(failure.fault))
        };
        served.send(
            &address,
            call.parcel,
            Instant::now().checked_add(call.time_left),
            Box::new(move |answer| then(answer.and_then(whole))),
        );
    }
}

/// The way out of a pipeline call, which may lead to another process here.
struct ThroughService(Arc<Service>);

impl Partners for ThroughService {
    fn call(&self, call: PartnerCall) -> Result<Parcel, Fault> {
        let (sender, answer) = mpsc::channel();
        self.0.invoke(call, move |outcome| drop(sender.send(outcome)));
        answer.recv().unwrap_or_else(|_| Err(Fault::partner_failure("the server is stopping")))
    }
}

/// Nothing that a step does is under a lock, so what a panic leaves there is still worth serving.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
