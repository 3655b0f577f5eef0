//! Works out what a turn must store.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use pipelet_api::Text;

use super::letters::obituary;
use super::mail::{Addressee, Heading, Mail};
use super::management::Command;
use super::resident::{LastCommit, Resident};
use super::turn::{Outcome, Turn};
use super::{Answer, Reply};
use crate::Fault;
use crate::deployment::Cleanup;
use crate::interpreter::{Ending, Prospect};
use crate::store::{Fate, InstanceState, KeyRow, StoreError, Write};

/// How often an instance that only computes is stored.
const CHECKPOINT: Duration = Duration::from_millis(100);
/// An instance up to this size is stored after every pipelet call, whatever that costs.
pub(super) const SMALL_BYTES: usize = 64 << 10;

/// What is to be done once a turn is stored.
#[derive(Default)]
pub(super) struct Aftermath {
    pub(super) answers: Vec<(Addressee, Answer)>,
    pub(super) stranded: Vec<Mail>,
    /// Messages whose letters are deleted, and must stay in hand until they are.
    pub(super) spent: Vec<Mail>,
    /// Keys that the table need no longer keep.
    pub(super) freed: Vec<KeyRow>,
    /// The operations that it has begun, or ceased, to listen for without a key.
    pub(super) listening: Vec<(Text, bool)>,
    pub(super) size: usize,
}

/// Why a turn cannot be stored.
#[derive(Debug, thiserror::Error)]
pub(super) enum Setback {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the instance would be larger than limits.instance_size, which is {0} bytes")]
    TooLarge(usize),
}

impl Turn {
    /// What nobody has seen can be done again after a crash, so an instance that goes straight on may skip a commit.
    pub(super) fn must_store(&self) -> bool {
        let Resident { conversation, version, row, claims, is_dirty, last_commit, .. } = &*self.resident;
        let calls_pipelet = !conversation.pipelet_calls.is_empty();
        let goes_on = self.resident.is_active() && (calls_pipelet || conversation.can_resume());
        let has_partner_answer = self.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Partner(..)));
        let messages =
            self.taken.len() + self.declined.len() + self.outputs.answers.len() + self.outputs.stranded.len();
        let is_seen = messages + self.commands.len() + claims.len() > 0
            || self.outputs.has_invokes
            || has_partner_answer;
        let is_worthwhile = last_commit.is_none_or(|LastCommit { done, took, size }| {
            let has_pipelet = calls_pipelet || !self.outcomes.is_empty();
            (has_pipelet && size <= SMALL_BYTES)
                || done.elapsed() >= if has_pipelet { took } else { took.max(CHECKPOINT) }
        });
        *is_dirty
            && (is_seen
                || !goes_on
                || is_worthwhile
                || !version.is_durable()
                || self.hall.service.is_stopping()
                || self.resident.keys() != row.keys)
    }

    pub(super) fn prepare(
        &mut self,
        aftermath: &mut Aftermath,
        writes: &mut Vec<Write>,
    ) -> Result<(), Setback> {
        self.prepare_mail(aftermath, writes)?;
        let (hall, resident) = (&self.hall, &mut *self.resident);
        for (envelope, answer) in self.outputs.answers.drain(..) {
            hall.close_receipt(&envelope, &answer, Some(&resident.version), writes)?;
            aftermath.answers.push((envelope.addressee(), answer));
        }
        if resident.version.is_durable() {
            resident
                .conversation
                .envelopes
                .values_mut()
                .for_each(|envelope| hall.open_receipt(envelope, writes));
        }
        self.prepare_keys(aftermath, writes);
        self.prepare_instance(aftermath, writes)
    }

    /// Each message is in just one place in the store: in its durable instance, or in a letter.
    fn prepare_mail(&mut self, aftermath: &mut Aftermath, writes: &mut Vec<Write>) -> Result<(), Setback> {
        let Resident { conversation, version, row, held, .. } = &mut *self.resident;
        let (hall, is_deleted) =
            (&self.hall, self.commands.iter().any(|(it, _)| matches!(it, Command::Delete)));
        for (envelope, label, parcel) in self.outputs.stranded.drain(..) {
            let is_it = |mail: &mut Mail| mail.envelope.request == label.request;
            // Its sender has had no answer yet, and so gets that of whoever is next.
            if let Some(mut mail) = self.taken.extract_if(.., is_it).next() {
                mail.note(row.id, Prospect::Never);
                self.declined.push((mail, None));
                continue;
            }
            let anew =
                || Mail::new(envelope, Heading::of(&version.process, &label.address), parcel, self.now);
            let mut mail = held.extract_if(.., is_it).next().unwrap_or_else(anew);
            mail.note(row.id, Prospect::Never);
            if is_deleted {
                let fault = Fault::engine("terminated", format_args!("the instance {} was deleted", row.id));
                hall.bury(&mut mail, &fault, Some(row.id), writes)?;
                self.outputs.reports.extend(mail.is_dead().then(|| obituary(&mail, &fault)));
                aftermath.answers.push((mail.envelope.addressee(), Err(fault)));
                aftermath.spent.push(mail);
                continue;
            }
            if version.is_durable() {
                hall.file(&mut mail, Fate::Loose, Some(row.id), writes)?;
            }
            aftermath.stranded.push(mail);
        }
        let one_way = self.taken.iter().filter(|mail| !mail.heading.expects_reply);
        self.outputs.answers.extend(one_way.map(|mail| (mail.envelope.clone(), Ok(Reply::default()))));
        if version.is_durable() {
            self.taken.iter().for_each(|mail| hall.shred(mail, writes));
            return Ok(());
        }
        let buffered = HashSet::<_>::from_iter(conversation.instance.buffered().map(|label| label.request));
        let is_kept = |mail: &Mail| buffered.contains(&mail.envelope.request) && !mail.heading.expects_reply;
        for mut mail in self.taken.drain(..).filter(|mail| is_kept(mail) || mail.letter.is_some()) {
            if is_kept(&mail) {
                hall.file(&mut mail, Fate::Loose, Some(row.id), writes)?;
                mail.envelope = mail.accepted();
            }
            held.push(mail);
        }
        aftermath
            .spent
            .extend(held.extract_if(.., |mail| !is_kept(mail)).inspect(|mail| hall.shred(mail, writes)));
        Ok(())
    }

    fn prepare_keys(&mut self, aftermath: &mut Aftermath, writes: &mut Vec<Write>) {
        let resident = &mut *self.resident;
        let is_cleaned = Cleanup(self.cleanup.0 | resident.row.cleaned).includes(Cleanup::CORRELATIONS);
        let (keys, operations) =
            (if is_cleaned { Vec::new() } else { resident.keys() }, resident.keyless_operations());
        let (process, instance, is_durable) =
            (&self.hall.name, resident.row.id, resident.version.is_durable());
        let is_held = |key: &KeyRow| keys.contains(key);
        for key in resident.row.keys.drain(..).filter(|key| !is_held(key)) {
            match is_durable {
                true => writes.push(Write::Release { process: process.clone(), key, instance }),
                false => aftermath.freed.push(key),
            }
        }
        for (key, from) in resident.claims.iter().cloned() {
            if is_durable && is_held(&key) {
                writes.push(Write::Claim { process: process.clone(), key: key.clone(), instance, from });
            }
            aftermath.freed.extend((is_durable || !is_held(&key)).then_some(key));
        }
        let earlier = std::mem::replace(&mut resident.listens_for, operations);
        let ceased =
            earlier.iter().filter(|it| !resident.listens_for.contains(it)).map(|it| (it.clone(), false));
        let begun =
            resident.listens_for.iter().filter(|it| !earlier.contains(it)).map(|it| (it.clone(), true));
        aftermath.listening.extend(ceased.chain(begun));
        writes.extend(aftermath.listening.iter().filter(|_| is_durable).cloned().map(
            |(operation, listens)| Write::Listen { process: process.clone(), operation, instance, listens },
        ));
        resident.row.keys = keys;
    }

    fn prepare_instance(
        &mut self,
        aftermath: &mut Aftermath,
        writes: &mut Vec<Write>,
    ) -> Result<(), Setback> {
        let (resident, service, cleanup) = (&mut *self.resident, &self.hall.service, self.cleanup);
        let state = resident.conversation.state();
        let time = resident.next_time(state == InstanceState::Running);
        let Resident { conversation, version, row, blobs, .. } = resident;
        row.due = if conversation.has_work() { Some(Timestamp::UNIX_EPOCH) } else { time };
        row.changed = if row.state.has_ended() { row.changed } else { self.now };
        (row.state, row.cleaned, resident.is_dirty) = (state, row.cleaned | cleanup.0, false);
        if let (InstanceState::Faulted, Some(Ending::Faulted(fault))) =
            (state, conversation.instance.ending())
        {
            row.fault = Some(fault.to_string());
        }
        conversation.instance.shed();
        if !version.is_durable() {
            return Ok(());
        }
        if !cleanup.includes(Cleanup::EVENTS) && !cleanup.includes(Cleanup::INSTANCE) {
            conversation.journal.store(row.id, writes);
        } else {
            writes.extend(Some(conversation.journal.erase(row.id)).filter(|_| row.revision > 0));
        }
        if cleanup.includes(Cleanup::INSTANCE) {
            blobs.discard(service, writes);
            writes.extend(
                (row.revision > 0).then_some(Write::DeleteInstance { id: row.id, revision: row.revision }),
            );
            return Ok(());
        }
        if cleanup.includes(Cleanup::VARIABLES) {
            conversation.forget_variables();
        }
        let (content, limit) =
            (blobs.pack(conversation, None, service, writes)?, service.capacity.instance_size);
        if content.len() > limit && !cleanup.includes(Cleanup::VARIABLES) {
            return Err(Setback::TooLarge(limit));
        }
        (row.revision, aftermath.size) = (row.revision + 1, content.len());
        writes.push(Write::PutInstance(row.clone(), content));
        Ok(())
    }
}
