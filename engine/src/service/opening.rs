//! The start of a service: what the configuration has, and what the store has, become the versions that run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Service;
use super::books::{Books, UNFINISHED, WITHHELD, digest_of, register};
use super::hall::Hall;
use super::version::{Roster, Version};
use crate::store::{Choice, Digest, InstanceState, Stored, Write};
use crate::{Configuration, Definition, Process, lock};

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
        let mut books = lock(&self.books);
        books.versions = self.store.versions()?;
        books.choices = self.store.choices()?.into_iter().map(|it| (it.process.to_string(), it)).collect();
        books.configured = configuration.names().map(|name| (name.into(), WITHHELD)).collect();
        let mut names = BTreeSet::from_iter(configured.iter().map(|process| process.name().to_owned()));
        let mut ready = self.enrol(&mut books, configured)?;
        names.extend(books.versions.iter().map(|row| row.process.to_string()));
        names.extend(self.store.processes_with_letters()?.iter().map(ToString::to_string));
        for name in names {
            let is_closed = configuration.is_inactive(&name) && books.choice_in_force(&name).is_none();
            books.closed.extend(is_closed.then(|| name.clone()));
            let roster = self.muster(&books, &name, &mut ready, &mut restore)?;
            lock(&books.hall(self, &name).table).roster = Arc::new(roster);
        }
        ready.into_values().for_each(|unused| drop(unused.close()));
        self.publish(&books);
        // Only now, since an instance that wakes may invoke any process.
        books.halls.values().for_each(Hall::keep_sweeping);
        self.purge_later();
        Ok(())
    }

    /// Stores the durable ones as versions, and forgets the choices that were made over what they were before.
    fn enrol(&self, books: &mut Books, configured: Vec<Process>) -> Stored<HashMap<Digest, Process>> {
        let (mut ready, mut writes) = (HashMap::new(), Vec::new());
        for process in configured {
            let (name, digest) = (process.name(), digest_of(&process));
            books.configured.insert(name.into(), digest);
            match books.choices.get(name) {
                Some(Choice { overrides: None, is_retired: false, .. }) => {
                    self.scheduler
                        .report(name, &"the version that was posted is hidden by the configuration's");
                }
                Some(choice) if choice.overrides != Some(digest) => {
                    books.choices.remove(name);
                    writes.push(Write::DeleteChoice { process: name.into() });
                }
                _ => {}
            }
            if !process.is_in_memory {
                register(&mut books.versions, &process, self.scheduler.now(), &mut writes);
            }
            ready.insert(digest, process);
        }
        if writes.is_empty() { Ok(ready) } else { self.store.write(writes).map(|()| ready) }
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
            let (is_current, is_in_use) =
                (Some(row.digest) == current, self.has_instances(row.id, &UNFINISHED)?);
            if !is_current && !is_in_use {
                continue;
            }
            let stored = || self.definition(row.id).map_err(|error| self.scheduler.report(name, &error)).ok();
            let mut process = ready.remove(&row.digest).or_else(|| restore(&stored()?));
            // A start without a bundle must not fault every instance that was under way.
            process
                .take_if(|process| is_in_use && process.lacks_pipelets())
                .iter()
                .for_each(|it| drop(it.close()));
            match process.map(|process| Version::new(Some(row.clone()), process, true)) {
                Some(version) if is_current => roster.promote(version),
                Some(version) => roster.running.push(version),
                None => {
                    let trouble = "lacks a bundle or does not deploy, so it starts nothing and its instances stand still";
                    self.scheduler.report(name, &format_args!("its version {} {trouble}", row.number));
                    roster.running.extend(self.dormant(row).ok());
                }
            }
        }
        if let Some(process) = current.and_then(|digest| ready.remove(&digest)) {
            roster.promote(Version::new(None, process, true));
        }
        roster.is_stored |= last_used.is_some();
        if roster.running.is_empty() {
            roster.running.extend(last_used.and_then(|row| self.dormant(row).ok()));
        }
        Ok(roster)
    }
}
