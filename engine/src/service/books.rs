//! The record of all versions, and of which one starts each process's instances.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use sha2::{Digest as _, Sha256};

use super::Service;
use super::hall::Hall;
use super::version::Version;
use crate::store::{
    Choice, Digest, InstanceState, StoreError, Stored, VersionId, VersionRow, Write, decode, encode,
};
use crate::{Definition, Process, lock};

pub(super) const UNFINISHED: [InstanceState; 2] = [InstanceState::Running, InstanceState::Suspended];
/// It stands for a process of the configuration that is broken, inactive or retired.
pub(super) const WITHHELD: Digest = [0; 32];

#[derive(Default)]
pub(super) struct Books {
    pub(super) halls: BTreeMap<String, Arc<Hall>>,
    /// All that were ever stored, the oldest first.
    pub(super) versions: Vec<VersionRow>,
    pub(super) choices: HashMap<String, Choice>,
    /// The processes that the configuration has now.
    pub(super) configured: HashMap<String, Digest>,
    /// Those that it marks as inactive.
    pub(super) closed: BTreeSet<String>,
}

/// A process that was deployed over the API, and is current unless it fails to deploy.
pub struct Deployed {
    pub definition: Definition,
    pub time: Timestamp,
}

pub struct VersionSummary {
    pub row: VersionRow,
    pub is_current: bool,
    /// Those that have not ended.
    pub instances: u64,
}

impl Books {
    pub(super) fn hall(&mut self, service: &Arc<Service>, name: &str) -> Arc<Hall> {
        Arc::clone(self.halls.entry(name.into()).or_insert_with(|| Hall::new(service, name)))
    }

    pub(super) fn new_choice(&self, name: &str, version: Option<VersionId>, made: Timestamp) -> Choice {
        let overrides = self.configured.get(name).copied();
        Choice { process: name.into(), version, overrides, made, had_token: false, is_retired: false }
    }

    pub(super) fn choice_in_force(&self, name: &str) -> Option<&Choice> {
        let configured = self.configured.get(name).copied();
        self.choices.get(name).filter(|choice| configured.is_none() || choice.overrides == configured)
    }

    /// That of the version that starts instances.
    pub(super) fn current_digest(&self, name: &str) -> Option<Digest> {
        match self.choice_in_force(name) {
            Some(choice) if choice.is_retired => None,
            Some(choice) => {
                self.versions.iter().find(|row| Some(row.id) == choice.version).map(|row| row.digest)
            }
            None => self.configured.get(name).copied().filter(|digest| *digest != WITHHELD),
        }
    }
}

pub(super) fn digest_of(process: &Process) -> Digest {
    Sha256::digest(encode(process.definition())).into()
}

/// The version that has this definition, which is new unless one had it before.
pub(super) fn register(
    versions: &mut Vec<VersionRow>,
    process: &Process,
    now: Timestamp,
    writes: &mut Vec<Write>,
) -> VersionRow {
    let digest = digest_of(process);
    if let Some(known) = versions.iter().find(|row| row.digest == digest) {
        return known.clone();
    }
    let row = VersionRow {
        id: versions.last().map_or(1, |last| last.id + 1),
        process: process.name().into(),
        number: versions.iter().filter(|row| row.process == process.name()).count() as u32 + 1,
        digest,
        deployed: now,
    };
    writes.push(Write::AddVersion(row.clone(), encode(process.definition())));
    versions.push(row.clone());
    row
}

impl Service {
    /// The stored versions, the newest first.
    pub fn versions(&self) -> Stored<Vec<VersionSummary>> {
        let books = lock(&self.books);
        let is_current = |row: &VersionRow| books.current_digest(&row.process) == Some(row.digest);
        let rows = Vec::from_iter(books.versions.iter().rev().map(|row| (row.clone(), is_current(row))));
        drop(books);
        let summaries = rows.into_iter().map(|(row, is_current)| {
            let counts = UNFINISHED.iter().map(|state| self.store.count(row.id, *state, u64::MAX));
            Ok(VersionSummary { instances: counts.sum::<Stored<_>>()?, row, is_current })
        });
        summaries.collect()
    }

    /// What was deployed over the API under this name, if that is in force.
    pub fn deployed(&self, name: &str) -> Stored<Option<Deployed>> {
        let choice = lock(&self.books).choice_in_force(name).cloned();
        let Some(Choice { version: Some(id), made, is_retired: false, .. }) = choice else { return Ok(None) };
        Ok(Some(Deployed { definition: self.definition(id)?, time: made }))
    }

    /// What a process that is posted under this name would replace, unless that is the configuration's to say.
    pub fn predecessor(&self, name: &str) -> Option<Arc<Definition>> {
        let books = lock(&self.books);
        let roster = books.halls.get(name)?.roster();
        let own = |version: &Arc<Version>| Arc::clone(version.process.definition());
        let retired = || self.definition(books.choice_in_force(name)?.version?).ok().map(Arc::new);
        let removed = || roster.running.first().filter(|_| !books.configured.contains_key(name)).map(own);
        roster.current.as_ref().map(own).or_else(retired).or_else(removed)
    }

    pub(super) fn definition(&self, id: VersionId) -> Stored<Definition> {
        decode("process", &self.store.definition(id)?.unwrap_or_default())
    }

    /// A version without its pipelets, which can route messages and show instances, but not run them.
    pub(super) fn dormant(&self, row: &VersionRow) -> Stored<Arc<Version>> {
        let process =
            self.definition(row.id)?.compile().map_err(|cause| StoreError::Damaged("process", cause))?;
        Ok(Version::new(Some(row.clone()), process, false))
    }

    pub(super) fn has_instances(&self, version: VersionId, states: &[InstanceState]) -> Stored<bool> {
        Ok(states.iter().map(|state| self.store.count(version, *state, 1)).sum::<Stored<u64>>()? > 0)
    }
}
