//! Runs pipelines in memory: the driver that carries out the interpreter's effects at once.

mod batching;
pub(crate) mod call;
mod clock;
mod cores;
mod dispatcher;
mod fork;
mod instances;
mod outside;
mod parallel;
mod profile;
mod runner;

use std::sync::Arc;
use std::time::Duration;

pub use cores::{Cores, Occupied};
pub use profile::ActivityTime;
pub use runner::{Grouping, RecordFailure, Runner};

use crate::interpreter::Address;
use crate::{Endpoint, Operation, Partners, PipeletError, Process};

/// A deployed pipeline, with the processes that run within its calls. Any number of [`Runner`]s can share it.
pub struct Pipeline {
    /// The pipeline itself is the first.
    processes: Vec<Arc<Process>>,
    /// For each of those, what it invokes on another.
    routes: Vec<Vec<Route>>,
    /// Where the pipeline takes its records.
    address: Address,
    partners: Arc<dyn Partners>,
    timeout: Duration,
}

struct Route {
    invoked: Endpoint,
    process: usize,
    address: Address,
}

impl Pipeline {
    /// `find` gives the process of a name, if an operation on it is to run within the call.
    pub(crate) fn link(
        main: Arc<Process>,
        address: Address,
        find: impl Fn(&str, &Operation) -> Option<Arc<Process>>,
        partners: Arc<dyn Partners>,
    ) -> Self {
        let (timeout, mut processes, mut routes) = (main.timeout, vec![main], Vec::new());
        while let Some(caller) = processes.get(routes.len()).cloned() {
            let own = caller.callees().filter_map(|(invoked, operation, callee)| {
                let found = find(&callee.name, operation)?;
                let address = found.address_for(operation, callee)?;
                let process =
                    processes.iter().position(|known| Arc::ptr_eq(known, &found)).unwrap_or_else(|| {
                        processes.push(found);
                        processes.len() - 1
                    });
                Some(Route { invoked, process, address })
            });
            routes.push(own.collect());
        }
        Self { processes, routes, address, partners, timeout }
    }

    /// That of its process.
    pub fn name(&self) -> &str {
        self.processes[instances::MAIN].name()
    }

    /// Makes what the pipelets have accepted durable.
    pub fn flush(&self) -> Vec<PipeletError> {
        self.processes.iter().flat_map(|process| process.flush()).collect()
    }

    /// Flushes and closes every pipelet, even if some fail.
    pub fn close(self) -> Vec<PipeletError> {
        let mut errors = self.flush();
        errors.extend(self.processes.iter().flat_map(|process| process.close()));
        errors
    }

    fn route(&self, caller: usize, invoked: Endpoint) -> Option<&Route> {
        self.routes[caller].iter().find(|route| route.invoked == invoked)
    }
}
