//! The versions of one process that have, or can get, instances.

use std::sync::Arc;
use std::time::Duration;

use super::mail::{Heading, Mail};
use crate::interpreter::Label;
use crate::program::{Function, Kind};
use crate::store::{KeyRow, VersionId, VersionRow};
use crate::{Endpoint, Fault, Process};

pub(super) struct Version {
    /// An in-memory process of the configuration is not stored.
    pub(super) row: Option<VersionRow>,
    pub(super) process: Arc<Process>,
    /// One for each operation that it receives.
    pub(super) headings: Vec<(Endpoint, Arc<Heading>)>,
    /// Without its pipelets, its instances stand still.
    pub(super) can_run: bool,
    /// None of its steps can take long.
    pub(super) is_brief: bool,
    /// An instance is ended `pipeline.timeout` after its start.
    pub(super) has_deadline: bool,
}

#[derive(Clone, Default)]
pub(super) struct Roster {
    /// The one that starts instances.
    pub(super) current: Option<Arc<Version>>,
    /// That one first, and then the newest.
    pub(super) running: Vec<Arc<Version>>,
    /// The store may have instances of the process.
    pub(super) is_stored: bool,
}

/// A message, as the versions see it.
pub(super) struct Reading {
    pub(super) keys: Vec<KeyRow>,
    /// The current version's label, if that has the operation.
    pub(super) current: Option<Label>,
    /// Some version takes it in an instance that has begun.
    pub(super) can_continue: bool,
    /// It would begin an instance, but that the process is retired.
    pub(super) is_too_late: bool,
}

impl Version {
    pub(super) fn new(row: Option<VersionRow>, process: Process, can_run: bool) -> Arc<Self> {
        let program = &process.program;
        let may_take_long = |kind: &Kind| {
            matches!(
                kind,
                Kind::Pipelet(_) | Kind::Invoke(_) | Kind::While(_) | Kind::Until(_) | Kind::ForEach(_)
            )
        };
        let is_brief = program.schemas.is_none()
            && process.policy().early_message_wait.is_zero()
            && !program.functions.iter().any(|function| matches!(function, Function::Transform { .. }))
            && !program.activities.iter().any(|activity| may_take_long(&activity.kind));
        let headings = process
            .operations(None)
            .iter()
            .map(|(_, address)| (address[0], Heading::of(&process, address)))
            .collect();
        let has_deadline = process.is_in_memory && process.is_self_contained();
        Arc::new(Self { row, process: Arc::new(process), headings, can_run, is_brief, has_deadline })
    }

    pub(super) fn id(&self) -> Option<VersionId> {
        self.row.as_ref().map(|row| row.id)
    }

    pub(super) fn number(&self) -> Option<u32> {
        self.row.as_ref().map(|row| row.number)
    }

    pub(super) fn is_durable(&self) -> bool {
        !self.process.is_in_memory
    }
}

impl Roster {
    pub(super) fn promote(&mut self, version: Arc<Version>) {
        self.running.retain(|other| other.id().is_none() || other.id() != version.id());
        self.running.insert(0, Arc::clone(&version));
        self.is_stored |= version.is_durable();
        self.current = Some(version);
    }

    pub(super) fn early_message_wait(&self) -> Duration {
        self.running.first().map(|newest| newest.process.policy().early_message_wait).unwrap_or_default()
    }

    pub(super) fn takes_early_mail(&self) -> bool {
        self.running.iter().any(|version| !version.process.policy().early_message_wait.is_zero())
    }

    pub(super) fn timeout_fault(&self) -> Fault {
        Fault::timeout(self.running.first().map(|newest| newest.process.timeout).unwrap_or_default())
    }

    /// It is an error only if no version finds its keys.
    pub(super) fn read(&self, mail: &Mail) -> Result<Reading, Fault> {
        let mut reading =
            Reading { keys: Vec::new(), current: None, can_continue: false, is_too_late: false };
        let (mut is_read, mut error) = (false, None);
        for (place, Version { process, .. }) in self.running.iter().map(|version| &**version).enumerate() {
            let label = match mail.label_in(process) {
                Some(Ok(label)) => label,
                unread => {
                    error = error.or(unread.and_then(Result::err));
                    continue;
                }
            };
            for key in label.keys.iter().map(|key| key.to_row(&process.program)) {
                if !reading.keys.contains(&key) {
                    reading.keys.push(key);
                }
            }
            reading.can_continue |= process.program.continues_at(&label.address);
            reading.is_too_late |=
                self.current.is_none() && process.program.claims_of_start(&label).is_some();
            if place == 0 && self.current.is_some() {
                reading.current = Some(label);
            }
            is_read = true;
        }
        error.filter(|_| !is_read).map_or(Ok(reading), Err)
    }
}
