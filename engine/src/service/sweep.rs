//! Looks in the store for what is due: timers, work that a crash has cut short, letters and clean-ups.
//!
//! It keeps no list of its own, so a restart needs no recovery but to begin again.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::hall::Hall;
use super::seating::NEAR;
use super::turn::Input;
use super::version::{Roster, Version};
use super::{Alarm, Phase, later};
use crate::deployment::Cleanup;
use crate::interpreter::RequestId;
use crate::lock;
use crate::store::{Fate, InstanceFilter, InstanceId, InstanceState, Stored, VersionId};

const ROUND: Duration = Duration::from_millis(250);
/// While it is in the middle of a list.
const HURRIED_ROUND: Duration = Duration::from_millis(2);
const PAGE: usize = 256;
const FIRST_LETTER: (Timestamp, RequestId) = (Timestamp::UNIX_EPOCH, RequestId(0));

/// How far it has come in each list, while it is in the middle of one.
#[derive(Default)]
struct Sweep {
    timers: HashMap<VersionId, (Timestamp, InstanceId)>,
    work: HashMap<VersionId, InstanceId>,
    letters: Option<(Timestamp, RequestId)>,
    /// When each schedule of this version next runs.
    agenda: Option<(Option<VersionId>, Vec<Option<Timestamp>>)>,
    /// The schedules that are running, by their places, and the instance that they have come to.
    cleaning: Option<(Vec<usize>, Option<InstanceId>)>,
}

impl Hall {
    pub(super) fn install(self: &Arc<Self>, roster: Roster) {
        let _earlier = std::mem::replace(&mut lock(&self.table).roster, Arc::new(roster));
        self.keep_sweeping();
    }

    /// The sweep ends by itself when the process has neither a version nor a letter left.
    pub(super) fn keep_sweeping(self: &Arc<Self>) {
        lock(&self.table)
            .next_sweep
            .get_or_insert_with(|| self.sweep_after(Duration::ZERO, Sweep::default()));
    }

    fn sweep_after(self: &Arc<Self>, delay: Duration, sweep: Sweep) -> Alarm {
        self.after(delay, move |hall| {
            let own = Arc::clone(hall);
            hall.service.scheduler.spawn(Box::new(move || own.sweep(sweep)));
        })
    }

    fn sweep(self: &Arc<Self>, mut sweep: Sweep) {
        let (now, roster) = (self.now(), self.roster());
        self.with(|table| table.dismiss(|deadline| deadline <= now, || roster.timeout_fault()));
        // A panic has been printed, and must not end all timers.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.sweep_store(&mut sweep, &roster, now)));
        let has_more = matches!(outcome.map(|it| it.map_err(|error| self.complain(&error))), Ok(Ok(true)));
        let is_spent = roster.running.is_empty()
            && self
                .service
                .store
                .due_letters(&self.name, FIRST_LETTER, Timestamp::MAX, 1)
                .is_ok_and(|due| due.is_empty());
        let mut table = lock(&self.table);
        let is_over = is_spent && table.roster.running.is_empty() && table.senders.is_empty();
        table.next_sweep =
            (!is_over).then(|| self.sweep_after(if has_more { HURRIED_ROUND } else { ROUND }, sweep));
    }

    /// Takes a page of each list. Tells whether to come back at once.
    fn sweep_store(self: &Arc<Self>, sweep: &mut Sweep, roster: &Roster, now: Timestamp) -> Stored<bool> {
        let room = (self.service.capacity.waiting_calls / 2).min(2 * PAGE);
        if self.service.has_reached(Phase::WindingDown) || self.turns_waiting() > room {
            return Ok(!self.service.has_reached(Phase::WindingDown));
        }
        let (store, mut has_more) = (&self.service.store, false);
        for version in
            roster.running.iter().filter(|it| it.can_run && it.is_durable()).filter_map(|it| it.id())
        {
            let after = sweep.timers.remove(&version).unwrap_or((Timestamp::UNIX_EPOCH, 0));
            let due = store.due_instances(version, after, later(now, NEAR / 2), PAGE)?;
            self.wake(due.iter().map(|(_, id)| *id));
            has_more |= due.get(PAGE - 1).inspect(|last| _ = sweep.timers.insert(version, **last)).is_some();
            // Partners and pipelets that hang hold back only those who would call them.
            if self.backlog() > room {
                continue;
            }
            let busy = store.busy_instances(version, sweep.work.remove(&version).unwrap_or(0), PAGE)?;
            self.wake(busy.iter().copied());
            has_more |= busy.get(PAGE - 1).inspect(|last| _ = sweep.work.insert(version, **last)).is_some();
        }
        let due = store.due_letters(&self.name, sweep.letters.take().unwrap_or(FIRST_LETTER), now, PAGE)?;
        sweep.letters = due.get(PAGE - 1).copied();
        for mail in due.into_iter().filter_map(|(_, id)| self.pick_up_or_complain(id)) {
            match mail.fate() {
                Some(Fate::Loose) => self.forward(mail),
                // Most become dead letters, which then share their commits.
                Some(Fate::Early(_)) => self.spawn(|hall| hall.forward(mail)),
                _ => {}
            }
        }
        if let Some(newest) = roster.running.first() {
            self.clean_up(sweep, newest, now)?;
        }
        if roster.running.len() > usize::from(roster.current.is_some()) {
            self.service.unload_idle(self);
        }
        Ok(has_more || sweep.letters.is_some() || sweep.cleaning.is_some())
    }

    /// One that has a seat keeps its own time.
    fn wake(self: &Arc<Self>, ids: impl Iterator<Item = InstanceId>) {
        self.with(|table| {
            for id in ids {
                if !table.seats.contains_key(&id) {
                    table.post(id, None);
                }
            }
        });
    }

    /// The newest version's schedules apply to the instances of all.
    fn clean_up(self: &Arc<Self>, sweep: &mut Sweep, newest: &Version, now: Timestamp) -> Stored<()> {
        let (schedules, name) = (&newest.process.policy().schedules, newest.process.program.name());
        if sweep.agenda.take_if(|(version, _)| *version != newest.id()).is_some() {
            sweep.cleaning = None;
        }
        let (_, times) = sweep
            .agenda
            .get_or_insert_with(|| (newest.id(), schedules.iter().map(|it| it.next_after(now)).collect()));
        let (running, before) = sweep.cleaning.take().unwrap_or_else(|| {
            let due = Vec::from_iter(
                (0..times.len()).filter(|place| times[*place].is_some_and(|time| time <= now)),
            );
            due.iter().for_each(|place| times[*place] = schedules[*place].next_after(now));
            (due, None)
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
            let cleanup = running
                .iter()
                .fold(Cleanup::default(), |sum, place| sum | schedules[*place].cleanup_of(name, row, now));
            if !Cleanup::from_bits(row.cleaned).includes(cleanup) {
                self.with(|table| table.post(row.id, Some(Input::Clean(cleanup))));
            }
        }
        sweep.cleaning = page.get(PAGE - 1).map(|last| (running, Some(last.id)));
        Ok(())
    }
}
