//! Runs pipelines in memory: the driver that carries out the interpreter's effects at once.

mod batching;
mod call;
mod clock;
mod cores;
mod deploy;
mod dispatcher;
mod instances;
mod parallel;
mod profile;
mod runner;

use std::time::Duration;

use pipelet_api::abi::PipeletInstance;
use pipelet_api::{Manifest, Map};

pub use cores::{Cores, Occupied};
pub use profile::ActivityTime;
pub use runner::{Grouping, RecordFailure, Runner};

use crate::{ActivityId, Endpoint, Program};

/// The pipelet classes that a host has found.
pub trait Catalogue {
    /// The manifest of the class that has this name or alias.
    fn manifest(&self, class: &str) -> Option<&Manifest>;
    fn classes(&self) -> Vec<&str>;
    fn instantiate(&self, class: &str, configuration: &Map) -> pipelet_api::Result<PipeletInstance>;
}

/// A deployed pipeline, with the processes that it calls. Any number of [`Runner`]s can share it.
pub struct Pipeline {
    /// The pipeline itself is the first.
    processes: Vec<Process>,
    timeout: Duration,
}

struct Process {
    program: Program,
    /// By activity.
    pipelets: Vec<Option<Pipelet>>,
    /// The process that each invoked operation leads to.
    partners: Vec<(Endpoint, usize)>,
}

struct Pipelet {
    instance: PipeletInstance,
    per_record: bool,
}

/// A pipelet could not make its work durable, or could not close.
#[derive(Debug, thiserror::Error)]
#[error("{activity} failed to {action}: {cause}")]
pub struct PipeletError {
    activity: String,
    action: &'static str,
    cause: pipelet_api::Error,
}

impl Pipeline {
    /// Makes what the pipelets have accepted durable.
    pub fn flush(&self) -> Vec<PipeletError> {
        self.with_each_pipelet("flush", PipeletInstance::flush)
    }

    /// Flushes and closes every pipelet, even if some fail.
    pub fn close(self) -> Vec<PipeletError> {
        let mut errors = self.flush();
        errors.extend(self.with_each_pipelet("close", PipeletInstance::close));
        errors
    }

    fn with_each_pipelet(
        &self,
        action: &'static str,
        act: fn(&PipeletInstance) -> pipelet_api::Result<()>,
    ) -> Vec<PipeletError> {
        let failures = self.processes.iter().flat_map(|process| {
            process.program.activities().filter_map(move |(id, _)| {
                let cause = act(&process.pipelet(id)?.instance).err()?;
                Some(PipeletError { activity: process.program.describe(id).to_string(), action, cause })
            })
        });
        failures.collect()
    }
}

impl Process {
    #[inline]
    fn pipelet(&self, activity: ActivityId) -> Option<&Pipelet> {
        self.pipelets[activity.index()].as_ref()
    }

    fn partner(&self, endpoint: Endpoint) -> Option<usize> {
        self.partners.iter().find(|(invoked, _)| *invoked == endpoint).map(|(_, partner)| *partner)
    }
}
