//! One process in a service, and the choice of how its messages are run.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::table::{Respond, SharedTable};
use super::{Answer, Reply, Service, ThroughService};
use crate::interpreter::Address;
use crate::program::{Function, Kind};
use crate::{Fault, Grouping, Operation, Parcel, Pipeline, Process, Runner};

pub struct Served {
    service: Weak<Service>,
    process: Arc<Process>,
    pipeline_address: Option<Address>,
    /// Present if it is a pipeline that ends with its reply.
    pipeline: Option<Pipeline>,
    /// Present if messages must find its instances. Any other instance has a table to itself.
    table: Option<SharedTable>,
    is_brief: bool,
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
                Arc::new(ThroughService(Arc::downgrade(service))),
            )
        });
        let kept = earlier
            .filter(|earlier| Arc::ptr_eq(&earlier.process, process))
            .and_then(|earlier| earlier.table.clone());
        let program = &process.program;
        let table = kept.or_else(|| program.converses().then(|| SharedTable::new(service, process)));
        let may_take_long = |kind: &Kind| {
            matches!(
                kind,
                Kind::Pipelet(_) | Kind::Invoke(_) | Kind::While(_) | Kind::Until(_) | Kind::ForEach(_)
            )
        };
        let is_brief = table.is_none()
            && program.schemas.is_none()
            && !program.functions.iter().any(|function| matches!(function, Function::Transform { .. }))
            && !program.activities.iter().any(|activity| may_take_long(&activity.kind));
        Arc::new(Self {
            service: Arc::downgrade(service),
            process: Arc::clone(process),
            pipeline_address,
            pipeline,
            table,
            is_brief,
        })
    }

    pub fn process(&self) -> &Arc<Process> {
        &self.process
    }

    /// [`Process::pipeline_address`], worked out once.
    pub fn pipeline_address(&self) -> Option<&Address> {
        self.pipeline_address.as_ref()
    }

    /// Whether [`send`](Self::send) never blocks and never loops, so that it needs no thread of its own.
    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    /// Routes a message, and runs its instance until that waits. `respond` is called once, now or later.
    pub fn send(&self, address: &Address, parcel: Parcel, respond: Respond) {
        let Some(service) = self.service.upgrade() else { return };
        match (&self.pipeline, &self.table) {
            (Some(pipeline), _) if Some(address) == self.pipeline_address() => {
                respond(call(&service, pipeline, parcel))
            }
            (_, Some(table)) => table.send(address, parcel, respond),
            (_, None) => SharedTable::new(&service, &self.process).send(address, parcel, respond),
        }
    }
}

fn call(service: &Service, pipeline: &Pipeline, parcel: Parcel) -> Answer {
    let _busy = service.cores.occupy();
    let (mut runner, mut records) = (Runner::new(pipeline, &service.cores, Grouping::Together), Vec::new());
    let outcome: Result<_, Fault> =
        runner.call_whole(parcel.into_records(), &mut |_, record| records.push(record));
    Ok(Reply { failures: outcome?, parcel: Parcel::of_records(records) })
}
