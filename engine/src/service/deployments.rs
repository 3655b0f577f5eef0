//! Changes to the versions that run: deploying, retiring, and unloading those that are done.

use std::sync::{Arc, PoisonError};

use super::books::{Books, UNFINISHED, register};
use super::hall::Hall;
use super::version::{Roster, Version};
use super::{Served, Service};
use crate::store::{Choice, InstanceState, Stored, VersionRow, Write};
use crate::{Process, lock};

impl Service {
    /// Each becomes the version that starts instances, once all are stored. Gives their versions.
    pub fn deploy(self: &Arc<Self>, processes: Vec<Process>, had_token: bool) -> Stored<Vec<VersionRow>> {
        if processes.is_empty() {
            return Ok(Vec::new());
        }
        let (mut books, now, mut writes) = (lock(&self.books), self.scheduler.now(), Vec::new());
        let mut versions = books.versions.clone();
        let rows = Vec::from_iter(processes.iter().map(|it| register(&mut versions, it, now, &mut writes)));
        let choice =
            |row: &VersionRow| Choice { had_token, ..books.new_choice(&row.process, Some(row.id), now) };
        let choices = Vec::from_iter(rows.iter().map(choice));
        writes.extend(choices.iter().cloned().map(Write::PutChoice));
        self.store.write(writes).inspect_err(|_| processes.iter().for_each(|it| drop(it.close())))?;
        books.versions = versions;
        for ((process, row), choice) in processes.into_iter().zip(&rows).zip(choices) {
            books.closed.remove(process.name());
            books.choices.insert(process.name().into(), choice);
            let hall = books.hall(self, process.name());
            let mut roster = Roster::clone(&hall.roster());
            let known =
                roster.running.iter().find(|known| known.id() == Some(row.id) && known.can_run).cloned();
            let version = known.inspect(|_| drop(process.close()));
            roster.promote(version.unwrap_or_else(|| Version::new(Some(row.clone()), process, true)));
            hall.install(roster);
            self.prune(&hall);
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
        let choice = Choice { is_retired: true, ..books.new_choice(name, last, self.scheduler.now()) };
        self.store.write(vec![Write::PutChoice(choice.clone())])?;
        books.choices.insert(name.into(), choice);
        hall.install(Roster { current: None, ..Roster::clone(&hall.roster()) });
        self.prune(&hall);
        self.publish(&books);
        Ok(true)
    }

    /// Unloads the versions that start no instances, once they have none.
    pub(super) fn unload_idle(&self, hall: &Arc<Hall>) {
        let books = lock(&self.books);
        if self.prune(hall) {
            self.publish(&books);
        }
    }

    /// Tells whether that has changed anything. The books must be locked.
    fn prune(&self, hall: &Arc<Hall>) -> bool {
        let earlier = hall.roster();
        let Ok(running) = self.still_needed(hall, &earlier).map_err(|error| hall.complain(&error)) else {
            return false;
        };
        let unloaded =
            earlier.running.iter().filter(|version| !running.iter().any(|kept| Arc::ptr_eq(kept, version)));
        let has_changed = unloaded.clone().next().is_some();
        for version in unloaded {
            let (scheduler, name) = (Arc::clone(&self.scheduler), hall.name.clone());
            version.process.close_after_last_use(Box::new(move |error| scheduler.report(&name, &error)));
        }
        hall.install(Roster { running, ..Roster::clone(&earlier) });
        has_changed
    }

    fn still_needed(&self, hall: &Hall, roster: &Roster) -> Stored<Vec<Arc<Version>>> {
        let mut needed = Vec::new();
        for version in &roster.running {
            let is_it = |other: &Arc<Version>| Arc::ptr_eq(other, version);
            // A new instance has its seat until the store has it, so the table is asked first.
            let is_seated = || lock(&hall.table).seats.values().flat_map(|seat| &seat.version).any(is_it);
            let is_stored = || version.id().map_or(Ok(false), |id| self.has_instances(id, &UNFINISHED));
            if roster.current.iter().any(is_it) || is_seated() || is_stored()? {
                needed.push(Arc::clone(version));
            }
        }
        // A retired process still answers for its instances that have ended, and cleans them up.
        for (version, row) in
            roster.running.iter().filter_map(|version| Some((version, version.row.as_ref()?)))
        {
            if needed.is_empty() && self.has_instances(row.id, &InstanceState::ALL)? {
                needed.push(if version.can_run { self.dormant(row)? } else { Arc::clone(version) });
            }
        }
        Ok(needed)
    }

    /// Pipelines are linked to the processes that they call, so any change links them all anew.
    pub(super) fn publish(&self, books: &Books) {
        let open = books.halls.values().filter(|hall| !books.closed.contains(&*hall.name));
        let open =
            Vec::from_iter(open.map(|hall| (hall, hall.roster())).filter(|(_, it)| !it.running.is_empty()));
        let current =
            open.iter().flat_map(|(_, roster)| &roster.current).map(|it| (it.process.name(), &it.process));
        let current = current.collect();
        let serve = |(hall, roster): &(&Arc<Hall>, _)| {
            (hall.name.to_string(), Served::new(hall, Arc::clone(roster), &current))
        };
        let served = open.iter().map(serve).collect();
        let earlier =
            std::mem::replace(&mut *self.served.write().unwrap_or_else(PoisonError::into_inner), served);
        // Only now that the lock is free, since it may close pipelets.
        drop(earlier);
    }
}
