//! One process in a service, and the choice of how its messages are run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::crew::Crew;
use super::turns::Hall;
use super::{Answer, Reply, Respond, Service, ThroughService};
use crate::interpreter::Address;
use crate::program::{Function, Kind};
use crate::{Fault, Grouping, Operation, Parcel, Pipeline, Process, RecordFailure, Runner};

pub struct Served {
    workshop: Arc<Workshop>,
    pipeline_address: Option<Address>,
    /// Present if it is a pipeline that ends with its reply.
    pipeline: Option<Pipeline>,
    /// Present if messages must find its instances. Any other instance has a hall to itself.
    hall: Option<Arc<Hall>>,
}

/// What all the instances of a process share.
pub(super) struct Workshop {
    pub(super) service: Arc<Service>,
    pub(super) process: Arc<Process>,
    /// The threads for their turns, and those that wait for their partners.
    pub(super) steppers: Arc<Crew>,
    pub(super) callers: Arc<Crew>,
    pub(super) is_brief: bool,
    /// An instance is ended `pipeline.timeout` after its start.
    pub(super) has_deadline: bool,
}

impl Workshop {
    fn new(service: &Arc<Service>, process: &Arc<Process>) -> Arc<Self> {
        let program = &process.program;
        let may_take_long = |kind: &Kind| {
            matches!(
                kind,
                Kind::Pipelet(_) | Kind::Invoke(_) | Kind::While(_) | Kind::Until(_) | Kind::ForEach(_)
            )
        };
        let is_brief = !program.converses
            && program.schemas.is_none()
            && !program.functions.iter().any(|function| matches!(function, Function::Transform { .. }))
            && !program.activities.iter().any(|activity| may_take_long(&activity.kind));
        Arc::new(Self {
            service: Arc::clone(service),
            process: Arc::clone(process),
            steppers: Crew::new(&service.scheduler, service.capacity.running_calls.get()),
            callers: Crew::new(&service.scheduler, service.capacity.partner_calls.get()),
            is_brief,
            has_deadline: process.is_in_memory && process.is_self_contained(),
        })
    }

    /// Counts a new instance, unless there are too many or their work has piled up.
    pub(super) fn make_room(&self) -> Result<(), Fault> {
        let (Service { capacity, instances, .. }, busy) =
            (&*self.service, |cause| Fault::engine("busy", cause));
        if self.steppers.backlog() + self.callers.backlog() > capacity.waiting_calls {
            return Err(busy(format!(
                "more than {} steps and calls wait, which is limits.waiting_calls",
                capacity.waiting_calls
            )));
        }
        let counted = instances.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| {
            (count < capacity.instances).then_some(count + 1)
        });
        counted
            .map(drop)
            .map_err(|count| busy(format!("{count} instances are running, which is limits.instances")))
    }

    pub(super) fn report(&self, trouble: &dyn Display) {
        self.service.scheduler.report(self.process.name(), trouble);
    }
}

impl Served {
    /// It keeps the instances of `earlier`, if that served the same process.
    pub(super) fn new(
        service: &Arc<Service>,
        process: &Arc<Process>,
        all: &BTreeMap<String, Arc<Process>>,
        earlier: Option<Arc<Self>>,
    ) -> Arc<Self> {
        let within_call = |name: &str, operation: &Operation| {
            all.get(name)
                .filter(|callee| callee.is_plain_call() && operation.signature.output.is_some())
                .cloned()
        };
        let pipeline_address = process.pipeline_address();
        let pipeline = pipeline_address.clone().filter(|_| process.is_plain_call()).map(|address| {
            Pipeline::link(
                Arc::clone(process),
                address,
                within_call,
                Arc::new(ThroughService(Arc::clone(service))),
            )
        });
        let (workshop, hall) = match earlier.filter(|earlier| Arc::ptr_eq(earlier.process(), process)) {
            Some(earlier) => (Arc::clone(&earlier.workshop), earlier.hall.clone()),
            None => {
                let workshop = Workshop::new(service, process);
                let hall = process.program.converses.then(|| Hall::new(&workshop));
                (workshop, hall)
            }
        };
        Arc::new(Self { workshop, pipeline_address, pipeline, hall })
    }

    pub fn process(&self) -> &Arc<Process> {
        &self.workshop.process
    }

    /// [`Process::pipeline_address`], worked out once.
    pub fn pipeline_address(&self) -> Option<&Address> {
        self.pipeline_address.as_ref()
    }

    /// Whether [`send`](Self::send) never blocks and never loops, so that it needs no thread of its own.
    pub fn is_brief(&self) -> bool {
        self.workshop.is_brief
    }

    /// Routes a message, and runs its instance until that waits. `respond` is called once, now or later.
    /// At the deadline, a message that nothing has taken is withdrawn.
    pub fn send(&self, address: &Address, parcel: Parcel, deadline: Option<Instant>, respond: Respond) {
        match (&self.pipeline, &self.hall) {
            (Some(pipeline), _) if Some(address) == self.pipeline_address() => {
                respond(self.call(pipeline, parcel))
            }
            (_, Some(hall)) => hall.send(address, parcel, deadline, respond),
            (_, None) => Hall::new(&self.workshop).send(address, parcel, deadline, respond),
        }
    }

    fn call(&self, pipeline: &Pipeline, parcel: Parcel) -> Answer {
        let cores = &self.workshop.service.cores;
        let (_busy, mut runner) = (cores.occupy(), Runner::new(pipeline, cores, Grouping::Together));
        let (records, mut results, mut failures) = (parcel.into_records(), Vec::new(), Vec::new());
        let mut keep = |_, record| results.push(record);
        if records.len() > 1 && pipeline.is_written_for_one_record() {
            for (input, record) in records.into_iter().enumerate() {
                failures.extend(
                    runner
                        .call([record], &mut keep)
                        .into_iter()
                        .map(|failure| RecordFailure { input, ..failure }),
                );
            }
        } else {
            failures = runner.call_whole(records, &mut keep)?;
        }
        Ok(Reply { failures, parcel: Parcel::of_records(results) })
    }
}
