//! Which version of each process starts instances, and which others must still run theirs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, PoisonError};

use jiff::Timestamp;
use sha2::{Digest as _, Sha256};

use super::hall::Hall;
use super::version::{Roster, Version};
use super::{Served, Service};
use crate::store::{Choice, Digest, InstanceState, Stored, VersionId, VersionRow, Write, encode};
use crate::{Configuration, Definition, Process, lock};

const UNFINISHED: [InstanceState; 2] = [InstanceState::Running, InstanceState::Suspended];
/// It stands for a process of the configuration that is broken, inactive or retired.
const WITHHELD: Digest = [0; 32];

#[derive(Default)]
pub(super) struct Books {
    pub(super) halls: BTreeMap<String, Arc<Hall>>,
    /// All that were ever stored, the oldest first.
    pub(super) versions: Vec<VersionRow>,
    choices: HashMap<String, Choice>,
    /// The processes that the configuration has now.
    configured: HashMap<String, Digest>,
    /// Those that it marks as inactive.
    closed: BTreeSet<String>,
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

impl Service {
    /// What has been deployed over the API and not retired, for processes of the configuration to invoke.
    pub fn stored_deployments(&self) -> Stored<Vec<Arc<Definition>>> {
        let chosen = self.store.choices()?.into_iter().filter_map(|choice| choice.version);
        chosen.map(|id| self.definition(id).map(Arc::new)).collect()
    }

    /// Serves the processes of the configuration, but for those whose place another has taken, and goes on with
    /// all stored instances. `restore` deploys a stored definition.
    pub fn open(
        self: &Arc<Self>,
        configuration: &Configuration,
        configured: Vec<Process>,
        mut restore: impl FnMut(&Definition) -> Option<Process>,
    ) -> Stored<()> {
        let (mut books, mut writes) = (lock(&self.books), Vec::new());
        books.versions = self.store.versions()?;
        books.choices = self.store.choices()?.into_iter().map(|it| (it.process.to_string(), it)).collect();
        books.configured = configuration.names().map(|name| (name.into(), WITHHELD)).collect();
        let mut ready = HashMap::new();
        for process in configured {
            let (name, digest) = (process.name().to_owned(), digest_of(&process));
            books.configured.insert(name.clone(), digest);
            match books.choices.get(&name).map(|choice| choice.overrides) {
                Some(Some(overridden)) if overridden != digest => {
                    books.choices.remove(&name);
                    writes.push(Write::DeleteChoice { process: name.as_str().into() });
                }
                Some(None) => self
                    .scheduler
                    .report(&name, &"the version that was posted is hidden by the configuration's"),
                _ => {}
            }
            if !process.is_in_memory {
                self.register(&mut books.versions, &process, &mut writes);
            }
            ready.insert(digest, process);
        }
        if !writes.is_empty() {
            self.store.write(writes)?;
        }
        let names = books
            .versions
            .iter()
            .map(|row| row.process.to_string())
            .chain(ready.values().map(|process| process.name().to_owned()));
        for name in BTreeSet::from_iter(names) {
            let is_closed = configuration.is_inactive(&name) && books.choice_in_force(&name).is_none();
            books.closed.extend(is_closed.then(|| name.clone()));
            let roster = self.muster(&books, &name, &mut ready, &mut restore)?;
            books.hall(self, &name).install(roster);
        }
        ready.into_values().for_each(|unused| drop(unused.close()));
        self.publish(&books);
        self.purge_later();
        Ok(())
    }

    fn muster(
        &self,
        books: &Books,
        name: &str,
        ready: &mut HashMap<Digest, Process>,
        restore: &mut impl FnMut(&Definition) -> Option<Process>,
    ) -> Stored<Roster> {
        let (current, mut roster) = (books.current_digest(name), Roster::default());
        for row in books.versions.iter().rev().filter(|row| row.process == name) {
            roster.is_stored |= self.has_instances(row.id, &InstanceState::ALL)?;
            if Some(row.digest) != current && !self.has_instances(row.id, &UNFINISHED)? {
                continue;
            }
            let definition = self.definition(row.id)?;
            let version = match ready.remove(&row.digest).or_else(|| restore(&definition)) {
                Some(process) => Some(Version::new(Some(row.clone()), process, true)),
                None => {
                    let trouble = format_args!(
                        "its version {} does not deploy, so any instances of it stand still",
                        row.number
                    );
                    self.scheduler.report(name, &trouble);
                    definition.compile().ok().map(|process| Version::new(Some(row.clone()), process, false))
                }
            };
            match version {
                Some(version) if Some(row.digest) == current && version.can_run => roster.promote(version),
                other => roster.running.extend(other),
            }
        }
        if let Some(process) = current.and_then(|digest| ready.remove(&digest)) {
            roster.promote(Version::new(None, process, true));
        }
        Ok(roster)
    }

    /// Each becomes the version that starts instances, once all are stored. Gives their versions.
    pub fn deploy(self: &Arc<Self>, processes: Vec<Process>, had_token: bool) -> Stored<Vec<VersionRow>> {
        if processes.is_empty() {
            return Ok(Vec::new());
        }
        let (mut books, mut writes) = (lock(&self.books), Vec::new());
        let mut versions = books.versions.clone();
        let rows = Vec::from_iter(
            processes.iter().map(|process| self.register(&mut versions, process, &mut writes)),
        );
        let choices =
            Vec::from_iter(rows.iter().map(|row| books.choice(&row.process, Some(row.id), self, had_token)));
        writes.extend(choices.iter().cloned().map(Write::PutChoice));
        if let Err(error) = self.store.write(writes) {
            processes.iter().for_each(|process| drop(process.close()));
            return Err(error);
        }
        books.versions = versions;
        for ((process, row), choice) in processes.into_iter().zip(&rows).zip(choices) {
            books.closed.remove(process.name());
            books.choices.insert(process.name().into(), choice);
            let hall = books.hall(self, process.name());
            let mut roster = Roster::clone(&hall.roster());
            let version =
                match roster.running.iter().find(|known| known.id() == Some(row.id) && known.can_run) {
                    Some(known) => {
                        process.close();
                        Arc::clone(known)
                    }
                    None => Version::new(Some(row.clone()), process, true),
                };
            roster.promote(version);
            hall.install(roster);
            self.prune(&hall)?;
        }
        self.publish(&books);
        Ok(rows)
    }

    /// The process starts no more instances, and those that it has go on. Tells whether it did start any.
    pub fn retire(self: &Arc<Self>, name: &str) -> Stored<bool> {
        let mut books = lock(&self.books);
        if books.current_digest(name).is_none() {
            return Ok(false);
        }
        let choice = books.choice(name, None, self, false);
        if choice.overrides.is_some() {
            self.store.write(vec![Write::PutChoice(choice.clone())])?;
            books.choices.insert(name.into(), choice);
        } else {
            self.store.write(vec![Write::DeleteChoice { process: name.into() }])?;
            books.choices.remove(name);
        }
        let hall = books.hall(self, name);
        hall.install(Roster { current: None, ..Roster::clone(&hall.roster()) });
        self.prune(&hall)?;
        self.publish(&books);
        Ok(true)
    }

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
        let Some(Choice { version: Some(id), made, .. }) = choice else { return Ok(None) };
        Ok(Some(Deployed { definition: self.definition(id)?, time: made }))
    }

    /// Unloads the versions that start no instances, once they have none.
    pub(super) fn unload_idle(&self, hall: &Arc<Hall>) -> Stored<()> {
        let books = lock(&self.books);
        if self.prune(hall)? {
            self.publish(&books);
        }
        Ok(())
    }

    /// Tells whether there were any. The books must be locked.
    fn prune(&self, hall: &Arc<Hall>) -> Stored<bool> {
        let (earlier, mut running) = (hall.roster(), Vec::new());
        for version in &earlier.running {
            // A new instance has its seat until the store has it, so the table is asked first.
            let is_seated = || {
                lock(&hall.table)
                    .seats
                    .values()
                    .flat_map(|seat| &seat.version)
                    .any(|it| Arc::ptr_eq(it, version))
            };
            let is_current = earlier.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, version));
            if is_current
                || is_seated()
                || version.id().map_or(Ok(false), |id| self.has_instances(id, &UNFINISHED))?
            {
                running.push(Arc::clone(version));
            } else {
                let (scheduler, name) = (Arc::clone(&self.scheduler), hall.name.clone());
                version.process.close_after_last_use(Box::new(move |error| scheduler.report(&name, &error)));
            }
        }
        let has_changed = running.len() < earlier.running.len();
        hall.install(Roster { running, ..Roster::clone(&earlier) });
        Ok(has_changed)
    }

    fn has_instances(&self, version: VersionId, states: &[InstanceState]) -> Stored<bool> {
        Ok(states.iter().map(|state| self.store.count(version, *state, 1)).sum::<Stored<u64>>()? > 0)
    }

    /// The version that has this definition, which is new unless one had it before.
    fn register(
        &self,
        versions: &mut Vec<VersionRow>,
        process: &Process,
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
            deployed: self.scheduler.now(),
        };
        writes.push(Write::AddVersion(row.clone(), encode(process.definition())));
        versions.push(row.clone());
        row
    }

    /// Pipelines are linked to the processes that they call, so any change links them all anew.
    fn publish(&self, books: &Books) {
        let open = books.halls.iter().filter(|(name, _)| !books.closed.contains(*name));
        let open = Vec::from_iter(open.map(|(name, hall)| (name, hall, hall.roster())));
        let current = open
            .iter()
            .filter_map(|(name, _, roster)| Some((name.as_str(), &roster.current.as_ref()?.process)));
        let current = current.collect();
        let served = open.iter().filter(|(.., roster)| !roster.running.is_empty());
        let served = served
            .map(|(name, hall, roster)| (name.to_string(), Served::new(hall, Arc::clone(roster), &current)));
        let served = served.collect();
        let earlier =
            std::mem::replace(&mut *self.served.write().unwrap_or_else(PoisonError::into_inner), served);
        // Only now that the lock is free, since it may close pipelets.
        drop(earlier);
    }
}

fn digest_of(process: &Process) -> Digest {
    Sha256::digest(encode(process.definition())).into()
}

impl Books {
    fn hall(&mut self, service: &Arc<Service>, name: &str) -> Arc<Hall> {
        Arc::clone(self.halls.entry(name.into()).or_insert_with(|| Hall::new(service, name)))
    }

    fn choice(&self, name: &str, version: Option<VersionId>, service: &Service, had_token: bool) -> Choice {
        let (overrides, made) = (self.configured.get(name).copied(), service.scheduler.now());
        Choice { process: name.into(), version, overrides, made, had_token }
    }

    fn choice_in_force(&self, name: &str) -> Option<&Choice> {
        let configured = self.configured.get(name).copied();
        self.choices.get(name).filter(|choice| configured.is_none() || choice.overrides == configured)
    }

    /// That of the version that starts instances.
    fn current_digest(&self, name: &str) -> Option<Digest> {
        match self.choice_in_force(name) {
            Some(choice) => {
                self.versions.iter().find(|row| Some(row.id) == choice.version).map(|row| row.digest)
            }
            None => self.configured.get(name).copied().filter(|digest| *digest != WITHHELD),
        }
    }
}

impl Roster {
    fn promote(&mut self, version: Arc<Version>) {
        self.running.retain(|other| other.id().is_none() || other.id() != version.id());
        self.running.insert(0, Arc::clone(&version));
        self.is_stored |= version.is_durable();
        self.current = Some(version);
    }
}
