//! An instance while it is in memory, with what the store last knew of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use pipelet_api::Text;

use super::attachments::Blobs;
use super::conversation::Conversation;
use super::hall::Hall;
use super::mail::Mail;
use super::version::Version;
use super::{Service, later};
use crate::Fault;
use crate::deployment::Cleanup;
use crate::interpreter::RequestId;
use crate::store::{InstanceId, InstanceRow, InstanceState, KeyRow, Stored};

/// A key, with the ended instance that gives way for it.
pub(super) type Claim = (KeyRow, Option<InstanceId>);

pub(super) struct Resident {
    pub(super) conversation: Conversation,
    pub(super) version: Arc<Version>,
    /// As of its last turn that was stored. An in-memory instance stays at revision 0.
    pub(super) row: InstanceRow,
    pub(super) listens_for: Vec<Text>,
    /// The keys that it has reserved in the table since then.
    pub(super) claims: Vec<Claim>,
    pub(super) blobs: Blobs,
    /// Messages of its buffer: all of an in-memory instance's, and else those that this turn has read.
    pub(super) in_hand: BTreeMap<RequestId, Mail>,
    /// How many bytes it was last stored in.
    pub(super) size: usize,
    pub(super) is_dirty: bool,
    pub(super) last_commit: Option<LastCommit>,
    _quota: Option<Quota>,
}

#[derive(Clone, Copy)]
pub(super) struct LastCommit {
    pub(super) done: Instant,
    pub(super) took: Duration,
}

/// It counts against `limits.instances`.
struct Quota(Arc<Service>);

impl Drop for Quota {
    fn drop(&mut self) {
        self.0.in_memory.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Resident {
    /// Unless there are too many, or their work has piled up.
    pub(super) fn new(hall: &Hall, version: Arc<Version>, claims: Vec<Claim>) -> Result<Box<Self>, Fault> {
        let (service, busy) = (&hall.service, |cause| Fault::engine("busy", cause));
        let super::Capacity { waiting_calls, instances, .. } = service.capacity;
        if hall.backlog() > waiting_calls {
            return Err(busy(format!(
                "more than {waiting_calls} steps and calls wait, which is limits.waiting_calls"
            )));
        }
        let quota = (!version.is_durable()).then(|| Quota(Arc::clone(service)));
        if quota.is_some() && service.in_memory.fetch_add(1, Ordering::Relaxed) >= instances {
            return Err(busy(format!("{instances} instances are in memory, which is limits.instances")));
        }
        let row = InstanceRow {
            id: service.store.new_instance_id()?,
            revision: 0,
            version: version.id().unwrap_or_default(),
            state: InstanceState::Running,
            fault: None,
            keys: Vec::new(),
            started: hall.now(),
            changed: Timestamp::UNIX_EPOCH,
            due: None,
            cleaned: 0,
            has_work: false,
        };
        let mut resident = Self::of(hall, Conversation::default(), version, row);
        (resident.claims, resident._quota) = (claims, quota);
        Ok(resident)
    }

    pub(super) fn load(hall: &Hall, id: InstanceId) -> Stored<Option<Box<Self>>> {
        let Some((row, content)) = hall.service.store.instance(id)? else { return Ok(None) };
        let (conversation, blobs) = Blobs::unpack("instance", &content, &hall.service)?;
        let mut resident = Self::of(hall, conversation, hall.version(row.version)?, row);
        (resident.blobs, resident.listens_for, resident.size) =
            (blobs, resident.keyless_operations(), content.len());
        Ok(Some(resident))
    }

    fn of(hall: &Hall, mut conversation: Conversation, version: Arc<Version>, row: InstanceRow) -> Box<Self> {
        if version.is_durable() && !version.process.policy().omits_history {
            conversation.journal.limit = hall.service.capacity.history;
        }
        let (listens_for, claims, blobs, in_hand, size, is_dirty, last_commit, _quota) = Default::default();
        Box::new(Self {
            conversation,
            version,
            row,
            listens_for,
            claims,
            blobs,
            in_hand,
            size,
            is_dirty,
            last_commit,
            _quota,
        })
    }

    /// The keys that it holds now. An instance that has ended keeps only those of the process itself.
    pub(super) fn keys(&self) -> Vec<KeyRow> {
        let (instance, program) = (&self.conversation.instance, &self.version.process.program);
        let held = instance
            .claims(program)
            .filter(|key| instance.ending().is_none() || key.outlasts_scopes(program));
        distinct(held.map(|key| key.to_row(program)))
    }

    pub(super) fn keyless_operations(&self) -> Vec<Text> {
        let program = &self.version.process.program;
        let endpoints = self.conversation.instance.keyless_endpoints(program);
        distinct(endpoints.map(|endpoint| program.operation(endpoint).signature.name.as_str().into()))
    }

    pub(super) fn cleaned(&self) -> Cleanup {
        Cleanup::from_bits(self.row.cleaned)
    }

    /// An in-memory instance keeps those of the messages that it has just taken which are still in its buffer.
    pub(super) fn keep_buffered(&mut self, taken: Vec<Mail>) {
        let buffered = self.conversation.instance.buffered().filter(|_| !self.version.is_durable());
        let buffered = HashSet::<_>::from_iter(buffered.map(|label| label.request));
        for mut mail in taken.into_iter().filter(|mail| buffered.contains(&mail.envelope.request)) {
            mail.letter.take_if(|_| mail.heading.expects_reply);
            self.in_hand.insert(
                mail.envelope.request,
                Mail { envelope: mail.accepted(), was_stored: mail.letter.is_some(), ..mail },
            );
        }
    }

    /// Whether it runs its activities.
    pub(super) fn is_active(&self) -> bool {
        self.version.can_run && self.conversation.state() == InstanceState::Running
    }

    /// When an in-memory instance is ended, since its caller's time is up.
    pub(super) fn deadline(&self) -> Option<Timestamp> {
        let Conversation { instance, envelopes, .. } = &self.conversation;
        let own = self.version.has_deadline.then(|| later(self.row.started, self.version.process.timeout));
        let callers = instance.unanswered().filter_map(|request| envelopes.get(&request)?.deadline);
        callers.chain(own).min().filter(|_| !self.version.is_durable() && instance.ending().is_none())
    }

    /// When it must next look at the clock.
    pub(super) fn next_time(&self, with_timers: bool) -> Option<Timestamp> {
        let Conversation { instance, envelopes, timers, .. } = &self.conversation;
        let withdrawals = instance.buffered().filter_map(|label| envelopes.get(&label.request)?.deadline);
        withdrawals.chain(timers.values().copied().filter(|_| with_timers)).chain(self.deadline()).min()
    }
}

/// In the order of their first appearance.
fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::from_iter(items);
    if all.len() > 1 {
        let mut seen = HashSet::new();
        all.retain(|item| seen.insert(item.clone()));
    }
    all
}
