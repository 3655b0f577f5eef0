//! All that it takes to run the instances of one process, in any of its versions.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use pipelet_api::Text;

use super::crew::Crew;
use super::letters::InHand;
use super::mail::Addressee;
use super::table::{Errand, Table};
use super::version::{Roster, Version};
use super::{Alarm, Answer, Service, later};
use crate::lock;
use crate::store::{StoreError, Stored, VersionId};

const QUIET: Duration = Duration::from_secs(10);

pub(super) struct Hall {
    pub(super) service: Arc<Service>,
    pub(super) name: Text,
    pub(super) table: Mutex<Table>,
    pub(super) letters: InHand,
    /// The threads for its turns, those for its pipelets, and those that wait for its partners.
    steppers: Arc<Crew>,
    pub(super) workers: Arc<Crew>,
    pub(super) callers: Arc<Crew>,
    pub(super) commits_under_way: AtomicUsize,
    /// The version that was last compiled only to look at instances that have ended.
    dormant: Mutex<Option<Arc<Version>>>,
    last_complaint: Mutex<Option<Timestamp>>,
}

impl Hall {
    pub(super) fn new(service: &Arc<Service>, name: &str) -> Arc<Self> {
        let (table, letters, commits_under_way, dormant, last_complaint) = Default::default();
        Arc::new(Self {
            service: Arc::clone(service),
            name: name.into(),
            table,
            letters,
            steppers: Crew::new(&service.scheduler, service.capacity.running_calls.get()),
            workers: Crew::new(&service.scheduler, service.capacity.running_calls.get()),
            callers: Crew::new(&service.scheduler, service.capacity.partner_calls.get()),
            commits_under_way,
            dormant,
            last_complaint,
        })
    }

    pub(super) fn now(&self) -> Timestamp {
        self.service.scheduler.now()
    }

    pub(super) fn report(&self, trouble: &dyn Display) {
        self.service.scheduler.report(&self.name, trouble);
    }

    /// A store that fails does so for every message, which must not flood the log.
    pub(super) fn complain(&self, error: &StoreError) {
        let (now, mut last) = (self.now(), lock(&self.last_complaint));
        if *error != StoreError::Conflict && last.is_none_or(|last| later(last, QUIET) <= now) {
            *last = Some(now);
            self.report(error);
        }
    }

    pub(super) fn roster(&self) -> Arc<Roster> {
        Arc::clone(&lock(&self.table).roster)
    }

    pub(super) fn version(&self, id: VersionId) -> Stored<Arc<Version>> {
        let (roster, dormant) = (self.roster(), lock(&self.dormant).clone());
        if let Some(known) = roster.running.iter().chain(&dormant).find(|version| version.id() == Some(id)) {
            return Ok(Arc::clone(known));
        }
        let row = self.service.store.versions()?.into_iter().find(|row| row.id == id);
        let version = self
            .service
            .dormant(&row.ok_or_else(|| StoreError::Damaged("process", "it is missing".into()))?)?;
        Ok(Arc::clone(lock(&self.dormant).insert(version)))
    }

    /// How much work waits for a thread.
    pub(super) fn backlog(&self) -> usize {
        self.steppers.backlog() + self.workers.backlog() + self.callers.backlog()
    }

    /// How many turns wait for a thread, or for the store.
    pub(super) fn turns_waiting(&self) -> usize {
        self.steppers.backlog() + self.commits_under_way.load(Ordering::Relaxed)
    }

    pub(super) fn is_idle(&self) -> bool {
        [&self.steppers, &self.workers, &self.callers].iter().all(|crew| crew.is_idle())
            && self.turns_waiting() == 0
    }

    /// Acts under the lock, and then runs the errands that this has left.
    pub(super) fn with<T>(self: &Arc<Self>, act: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = lock(&self.table);
        let outcome = act(&mut table);
        let errands = std::mem::take(&mut table.errands);
        drop(table);
        for errand in errands {
            match errand {
                Errand::Respond(respond, answer) => respond(answer),
                Errand::GiveTurn(id) => self.spawn(move |hall| hall.turn(id)),
            }
        }
        outcome
    }

    pub(super) fn spawn(self: &Arc<Self>, job: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let hall = Arc::clone(self);
        self.steppers.spawn(move || job(&hall));
    }

    /// The job must be brief.
    pub(super) fn after(
        self: &Arc<Self>,
        delay: Duration,
        job: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Alarm {
        let hall = Arc::clone(self);
        self.service.scheduler.after(delay, Box::new(move || job(&hall)))
    }

    pub(super) fn answer(self: &Arc<Self>, addressee: &Addressee, answer: Answer) {
        self.with(|table| table.answer(addressee, answer));
    }
}
