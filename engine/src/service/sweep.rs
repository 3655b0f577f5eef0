//! Looks in the store for what is due: timers, work that a crash has cut short, letters and clean-ups.
//!
//! It keeps no list of its own, so a restart needs no recovery but to begin again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::hall::Hall;
use super::management::Command;
use super::seating::NEAR;
use super::turn::Input;
use super::version::{Roster, Version};
use super::{Service, later};
use crate::deployment::Cleanup;
use crate::interpreter::RequestId;
use crate::lock;
use crate::store::{InstanceFilter, InstanceId, InstanceState, Stored, VersionId, Write};

const ROUND: Duration = Duration::from_millis(250);
/// While there is more, or the process has no room for it.
const HURRIED_ROUND: Duration = Duration::from_millis(2);
const PURGE_ROUND: Duration = Duration::from_secs(10);
const PAGE: usize = 256;

/// How far it has come in each list, while it is in the middle of one.
#[derive(Default)]
struct Sweep {
    instances: HashMap<VersionId, (Timestamp, InstanceId)>,
    letters: Option<(Timestamp, RequestId)>,
    /// The schedules have run for all times up to this.
    scheduled_until: Option<Timestamp>,
    /// The schedules that are running, by their places, and the instance that they have come to.
    cleaning: Option<(Vec<usize>, Option<InstanceId>)>,
}

impl Hall {
    /// The sweep begins with it, unless that is going on.
    pub(super) fn install(self: &Arc<Self>, roster: Roster) {
        let mut table = lock(&self.table);
        let _earlier = std::mem::replace(&mut table.roster, Arc::new(roster));
        table.next_sweep.get_or_insert_with(|| self.sweep_after(Duration::ZERO, Sweep::default()));
        drop(table);
    }

    fn sweep_after(self: &Arc<Self>, delay: Duration, sweep: Sweep) -> super::Alarm {
        self.after(delay, move |hall| {
            let own = Arc::clone(hall);
            hall.service.scheduler.spawn(Box::new(move || own.sweep(sweep)));
        })
    }

    fn sweep(self: &Arc<Self>, mut sweep: Sweep) {
        let (now, roster) = (self.now(), self.roster());
        self.with(|table| table.dismiss_overdue(now, || roster.timeout_fault()));
        let has_room = self.load() <= (self.service.capacity.waiting_calls / 2).min(2 * PAGE);
        let outcome = if has_room && !self.service.is_stopping() {
            self.sweep_store(&mut sweep, &roster, now)
        } else {
            Ok(())
        };
        let is_hurried = !sweep.instances.is_empty() || sweep.letters.is_some() || sweep.cleaning.is_some();
        let delay = if is_hurried && outcome.is_ok() { HURRIED_ROUND } else { ROUND };
        outcome.unwrap_or_else(|error| self.complain(&error));
        let start = (Timestamp::UNIX_EPOCH, RequestId(0));
        let is_spent = roster.running.is_empty()
            && self
                .service
                .store
                .due_letters(&self.name, start, Timestamp::MAX, 1)
                .is_ok_and(|due| due.is_empty());
        let mut table = lock(&self.table);
        let is_over = is_spent && table.roster.running.is_empty() && table.senders.is_empty();
        table.next_sweep = (!is_over).then(|| self.sweep_after(delay, sweep));
    }

    fn sweep_store(self: &Arc<Self>, sweep: &mut Sweep, roster: &Roster, now: Timestamp) -> Stored<()> {
        let (store, mut cursors) = (&self.service.store, std::mem::take(&mut sweep.instances));
        for version in
            roster.running.iter().filter(|it| it.can_run && it.is_durable()).filter_map(|it| it.id())
        {
            let after = cursors.remove(&version).unwrap_or((Timestamp::UNIX_EPOCH, 0));
            let due = store.due_instances(version, after, later(now, NEAR / 2), PAGE)?;
            self.with(|table| {
                // One that has a seat keeps its own time.
                for (_, id) in Vec::from_iter(due.iter().filter(|(_, id)| !table.seats.contains_key(id))) {
                    table.post(*id, None);
                }
            });
            sweep.instances.extend(due.get(PAGE - 1).map(|last| (version, *last)));
        }
        let after = sweep.letters.take().unwrap_or((Timestamp::UNIX_EPOCH, RequestId(0)));
        let due = store.due_letters(&self.name, after, now, PAGE)?;
        sweep.letters = due.get(PAGE - 1).copied();
        for (_, id) in due {
            // One that cannot be read must not hold up those behind it.
            let mail = self.pick_up(id).map_err(|error| self.complain(&error)).ok().flatten();
            mail.filter(|mail| !mail.is_dead()).into_iter().for_each(|mail| self.forward(mail));
        }
        if let Some(newest) = roster.running.first() {
            self.clean_up(sweep, newest, now)?;
        }
        if roster.running.len() > usize::from(roster.current.is_some()) {
            self.service.unload_idle(self)?;
        }
        Ok(())
    }

    /// The newest version's schedules apply to the instances of all.
    fn clean_up(self: &Arc<Self>, sweep: &mut Sweep, newest: &Version, now: Timestamp) -> Stored<()> {
        let schedules = &newest.process.policy().schedules;
        let (running, before) = sweep.cleaning.take().unwrap_or_else(|| {
            let last = sweep.scheduled_until.replace(now).unwrap_or(now);
            let is_due = |place: &usize| schedules[*place].next_after(last).is_some_and(|next| next <= now);
            ((0..schedules.len()).filter(is_due).collect(), None)
        });
        let versions =
            if running.is_empty() { Vec::new() } else { self.service.versions_of(&self.name, None) };
        if versions.is_empty() {
            return Ok(());
        }
        let states = InstanceState::ALL.into_iter().filter(|state| state.has_ended()).collect();
        let page = self.service.store.instances(&InstanceFilter {
            versions,
            states,
            key: None,
            before,
            limit: PAGE,
        })?;
        for row in &page {
            let due = running.iter().filter_map(|place| schedules.get(*place));
            let cleanup = Cleanup(
                due.fold(0, |sum, it| sum | it.cleanup_of(newest.process.program.name(), row, now).0),
            );
            if !Cleanup(row.cleaned).includes(cleanup) {
                self.with(|table| {
                    table.post(row.id, Some(Input::Command(Command::Clean(cleanup.0), Box::new(drop))))
                });
            }
        }
        sweep.cleaning = page.get(PAGE - 1).map(|last| (running, Some(last.id)));
        Ok(())
    }
}

impl Service {
    /// Deletes the receipts and blobs whose time has come, again and again.
    pub(super) fn purge_later(self: &Arc<Self>) {
        let service = Arc::clone(self);
        let purge = move || {
            let now = service.scheduler.now();
            while !service.is_stopping() && service.store.has_expired(now) == Ok(true) {
                if let Err(error) = service.store.write(vec![Write::Purge(now)]) {
                    service.scheduler.report("the store", &error);
                    break;
                }
            }
            service.purge_later();
        };
        let scheduler = Arc::clone(&self.scheduler);
        *lock(&self.next_purge) =
            Some(self.scheduler.after(PURGE_ROUND, Box::new(move || scheduler.spawn(Box::new(purge)))));
    }
}
