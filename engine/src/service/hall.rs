//! All that it takes to run the instances of one process, in any of its versions.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use pipelet_api::Text;

use super::crew::Crew;
use super::letters::InHand;
use super::mail::{Addressee, Envelope, Mail, Sending};
use super::receipts::{Precedent, Receipt, reused};
use super::table::{Errand, Senders, Table};
use super::version::{Roster, Version};
use super::{Alarm, Answer, Respond, Service, later};
use crate::store::{StoreError, Stored, VersionId, decode};
use crate::{Definition, lock};

const QUIET: Duration = Duration::from_secs(10);

pub(super) struct Hall {
    pub(super) service: Arc<Service>,
    pub(super) name: Text,
    pub(super) table: Mutex<Table>,
    pub(super) letters: InHand,
    /// The threads for its turns and pipelets, and those that wait for its partners.
    pub(super) steppers: Arc<Crew>,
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
        let process =
            self.service.definition(id)?.compile().map_err(|cause| StoreError::Damaged("process", cause))?;
        let row = self.service.store.versions()?.into_iter().find(|row| row.id == id);
        Ok(Arc::clone(lock(&self.dormant).insert(Version::new(row, process, false))))
    }

    /// How much work waits for a thread.
    pub(super) fn backlog(&self) -> usize {
        self.steppers.backlog() + self.callers.backlog()
    }

    /// That, and what waits for the store.
    pub(super) fn load(&self) -> usize {
        self.backlog() + self.commits_under_way.load(Ordering::Relaxed)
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

    /// Notes that a sender waits. Gives its message, unless one with its key is under way or has been answered.
    pub(super) fn admit(self: &Arc<Self>, sending: Sending, respond: Respond) -> Option<Mail> {
        let (now, receipt) = (self.now(), Receipt::of(&sending));
        let (request, deadline) = (self.service.new_request(now), later(now, sending.patience));
        let envelope = Envelope { request, arrived: now, deadline: Some(deadline), receipt };
        let is_first = self.expect_answer(&envelope, deadline, respond);
        is_first.then(|| self.unless_repeated(Mail::new(envelope, sending.heading, sending.parcel, now)))?
    }

    /// Tells whether nobody else waits for the same answer.
    pub(super) fn expect_answer(
        self: &Arc<Self>,
        envelope: &Envelope,
        deadline: Timestamp,
        respond: Respond,
    ) -> bool {
        let digest = envelope.receipt.as_ref().map(|receipt| receipt.digest);
        self.with(|table| {
            let nobody = Senders { digest, waiting: smallvec::SmallVec::new() };
            let senders = table.senders.entry(envelope.addressee()).or_insert(nobody);
            if senders.digest != digest {
                table.errands.push(Errand::Respond(respond, Err(reused())));
                return false;
            }
            senders.waiting.push((respond, deadline));
            senders.waiting.len() == 1
        })
    }

    pub(super) fn unless_repeated(self: &Arc<Self>, mail: Mail) -> Option<Mail> {
        match self.precedent(&mail.envelope) {
            Ok(Precedent::None) => return Some(mail),
            Ok(Precedent::Open) => {}
            Ok(Precedent::Answered(answer)) => self.answer(&mail.envelope.addressee(), answer),
            Err(fault) => self.answer(&mail.envelope.addressee(), Err(fault)),
        }
        None
    }
}

impl Service {
    pub(super) fn definition(&self, id: VersionId) -> Stored<Definition> {
        decode("process", &self.store.definition(id)?.unwrap_or_default())
    }
}
