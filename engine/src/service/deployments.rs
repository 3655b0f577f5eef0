//! Which version of each process starts instances, and which others must still run theirs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, PoisonError};

use jiff::Timestamp;
use sha2::{Digest as _, Sha256};

use super::hall::Hall;
use super::version::{Roster, Version};
use super::{Served, Service};
use crate::store::{
    Choice, Digest, InstanceState, StoreError, Stored, VersionId, VersionRow, Write, decode, encode,
};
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
        let chosen = self.store.choices()?.into_iter().filter(|choice| !choice.is_retired);
        // One that cannot be read is reported when it is to be restored.
        Ok(chosen.filter_map(|choice| self.definition(choice.version?).ok()).map(Arc::new).collect())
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
            match books.choices.get(&name) {
                Some(Choice { overrides: None, is_retired: false, .. }) => {
                    self.scheduler
                        .report(&name, &"the version that was posted is hidden by the configuration's");
                }
                Some(choice) if choice.overrides != Some(digest) => {
                    books.choices.remove(&name);
                    writes.push(Write::DeleteChoice { process: name.as_str().into() });
                }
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
        let with_letters = self.store.processes_with_letters()?.into_iter().map(|name| name.to_string());
        for name in BTreeSet::from_iter(names.chain(with_letters)) {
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
        let (current, mut roster, mut last_used) = (books.current_digest(name), Roster::default(), None);
        for row in books.versions.iter().rev().filter(|row| row.process == name) {
            last_used = last_used.or(self.has_instances(row.id, &InstanceState::ALL)?.then_some(row));
            if Some(row.digest) != current && !self.has_instances(row.id, &UNFINISHED)? {
                continue;
            }
            let stored = || self.definition(row.id).map_err(|error| self.scheduler.report(name, &error)).ok();
            match ready
                .remove(&row.digest)
                .or_else(|| restore(&stored()?))
                .map(|it| Version::new(Some(row.clone()), it, true))
            {
                Some(version) if Some(row.digest) == current => roster.promote(version),
                Some(version) => roster.running.push(version),
                None => {
                    let trouble = format_args!(
                        "its version {} does not deploy, so any instances of it stand still",
                        row.number
                    );
                    self.scheduler.report(name, &trouble);
                    roster.running.extend(self.dormant(row).ok());
                }
            }
        }
        if let Some(process) = current.and_then(|digest| ready.remove(&digest)) {
            roster.promote(Version::new(None, process, true));
        }
        roster.is_stored |= last_used.is_some();
        roster
            .running
            .extend(last_used.filter(|_| roster.running.is_empty()).and_then(|row| self.dormant(row).ok()));
        Ok(roster)
    }

    /// A version without its pipelets, which can route messages and show instances, but not run them.
    pub(super) fn dormant(&self, row: &VersionRow) -> Stored<Arc<Version>> {
        let process =
            self.definition(row.id)?.compile().map_err(|cause| StoreError::Damaged("process", cause))?;
        Ok(Version::new(Some(row.clone()), process, false))
    }

    fn definition(&self, id: VersionId) -> Stored<Definition> {
        decode("process", &self.store.definition(id)?.unwrap_or_default())
    }

    /// What a process that is posted under this name would replace, unless that is the configuration's to say.
    pub fn predecessor(&self, name: &str) -> Option<Arc<Definition>> {
        let books = lock(&self.books);
        let (roster, own) = (books.halls.get(name)?.roster(), |version: &Arc<Version>| {
            Arc::clone(version.process.definition())
        });
        let retired = || self.definition(books.choice_in_force(name)?.version?).ok().map(Arc::new);
        let removed = || roster.running.first().filter(|_| !books.configured.contains_key(name)).map(own);
        roster.current.as_ref().map(own).or_else(retired).or_else(removed)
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
        let hall = books.hall(self, name);
        let last = hall.roster().current.as_ref().and_then(|current| current.id());
        let choice = Choice { is_retired: true, ..books.choice(name, last, self, false) };
        self.store.write(vec![Write::PutChoice(choice.clone())])?;
        books.choices.insert(name.into(), choice);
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
        let Some(Choice { version: Some(id), made, is_retired: false, .. }) = choice else { return Ok(None) };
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
        let mut has_changed = running.len() < earlier.running.len();
        // A retired process still answers for its instances that have ended, and cleans them up.
        for version in earlier.running.iter().filter(|_| running.is_empty()).cloned().collect::<Vec<_>>() {
            if let Some(row) = version.row.as_ref().filter(|_| running.is_empty())
                && self.has_instances(row.id, &InstanceState::ALL)?
            {
                has_changed = version.can_run || earlier.running.len() > 1;
                running.push(if version.can_run { self.dormant(row)? } else { version });
            }
        }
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
        Choice { process: name.into(), version, overrides, made, had_token, is_retired: false }
    }

    fn choice_in_force(&self, name: &str) -> Option<&Choice> {
        let configured = self.configured.get(name).copied();
        self.choices.get(name).filter(|choice| configured.is_none() || choice.overrides == configured)
    }

    /// That of the version that starts instances.
    fn current_digest(&self, name: &str) -> Option<Digest> {
        match self.choice_in_force(name) {
            Some(choice) if choice.is_retired => None,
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
