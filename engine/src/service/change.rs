//! Works out what a turn must store.

use std::collections::HashSet;
use std::mem::take;
use std::time::Duration;

use pipelet_api::Text;

use super::commands::{Command, deleted};
use super::mail::{Addressee, Mail};
use super::resident::{LastCommit, Resident};
use super::turn::{Outcome, Turn};
use super::{Answer, Reply};
use crate::deployment::Cleanup;
use crate::interpreter::{Ending, Prospect};
use crate::store::{Fate, InstanceState, KeyRow, StoreError, Stored, Write};

/// How often an instance that only computes is stored.
const CHECKPOINT: Duration = Duration::from_millis(100);
/// An instance up to this size is stored after every pipelet call, whatever that costs, and is quickly stepped.
pub(super) const SMALL_BYTES: usize = 64 << 10;
/// What an operator's command may add to an instance, which is never refused for that.
const SLACK_BYTES: usize = 64;

/// What is to be done once a turn is stored.
#[derive(Default)]
pub(super) struct Aftermath {
    pub(super) answers: Vec<(Addressee, Answer)>,
    pub(super) stranded: Vec<Mail>,
    /// Messages whose letters it changes, and which must stay in hand until then.
    pub(super) filed: Vec<Mail>,
    /// Keys that the table need no longer keep.
    pub(super) freed: Vec<KeyRow>,
    /// The operations that it has begun, or ceased, to listen for without a key.
    pub(super) listening: Vec<(Text, bool)>,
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
        let Resident { conversation, version, row, claims, in_hand, is_dirty, size, last_commit, .. } =
            &*self.resident;
        let calls_pipelet = !conversation.pipelet_calls.is_empty();
        let goes_on = self.hall.may_begin(&self.resident) && (calls_pipelet || conversation.can_resume());
        let has_partner_answer = self.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Partner(..)));
        let messages = self.taken.len() + self.declined.len() + in_hand.len();
        let outputs =
            self.outputs.answers.len() + self.outputs.stranded.len() + usize::from(self.outputs.has_invokes);
        let is_seen = messages + outputs + self.commands.len() + claims.len() > 0 || has_partner_answer;
        let is_worthwhile = last_commit.is_none_or(|LastCommit { done, took }| {
            match calls_pipelet || !self.outcomes.is_empty() {
                true => *size <= SMALL_BYTES || done.elapsed() >= took,
                false => done.elapsed() >= took.max(CHECKPOINT),
            }
        });
        *is_dirty
            && (is_seen
                || !goes_on
                || is_worthwhile
                || !version.is_durable()
                || self.resident.keys() != row.keys)
    }

    pub(super) fn prepare(&mut self, aftermath: &mut Aftermath) -> Result<(), Setback> {
        self.prepare_stranded(aftermath)?;
        self.prepare_mail(aftermath)?;
        for (envelope, answer) in self.outputs.answers.drain(..) {
            self.hall.close_receipt(&envelope, &answer, Some(&self.resident.version), &mut self.writes)?;
            aftermath.answers.push((envelope.addressee(), answer));
        }
        self.prepare_keys(aftermath);
        self.prepare_instance()
    }

    fn prepare_stranded(&mut self, aftermath: &mut Aftermath) -> Stored<()> {
        let Resident { version, row, in_hand, .. } = &mut *self.resident;
        let (hall, is_deleted) =
            (&self.hall, self.commands.iter().any(|(command, _)| *command == Command::Delete));
        for request in take(&mut self.outputs.stranded) {
            // Its sender has had no answer yet, and so gets that of whoever is next.
            if let Some(mut mail) = self.taken.extract_if(.., |mail| mail.envelope.request == request).next()
            {
                mail.note(row.id, Prospect::Never);
                self.declined.push((mail, None));
                continue;
            }
            hall.take_in_hand(request, in_hand)?;
            let Some(mut mail) = in_hand.remove(&request) else { continue };
            mail.note(row.id, Prospect::Never);
            if is_deleted {
                hall.bury(&mut mail, &deleted(row.id), &mut self.writes)?;
                self.outputs.reports.extend(mail.is_dead().then(|| mail.obituary(&deleted(row.id))));
                aftermath.answers.push((mail.envelope.addressee(), Err(deleted(row.id))));
                aftermath.filed.push(mail);
                continue;
            }
            if version.is_durable() {
                hall.file(&mut mail, Fate::Loose, None, &mut self.writes)?;
            }
            aftermath.stranded.push(mail);
        }
        Ok(())
    }

    /// A message is a letter for as long as it is buffered, but for a request to an in-memory instance.
    fn prepare_mail(&mut self, aftermath: &mut Aftermath) -> Stored<()> {
        let Resident { conversation, version, row, in_hand, .. } = &mut *self.resident;
        let (hall, writes, is_durable) = (&self.hall, &mut self.writes, version.is_durable());
        if is_durable {
            conversation.envelopes.values_mut().for_each(|envelope| hall.open_receipt(envelope, writes));
        }
        let buffered = HashSet::<_>::from_iter(conversation.instance.buffered().map(|label| label.request));
        let left = in_hand.extract_if(.., |request, _| !buffered.contains(request));
        aftermath.filed.extend(left.map(|(_, mail)| mail).inspect(|mail| hall.shred(mail, writes)));
        for mail in &mut self.taken {
            let (request, is_one_way) = (mail.envelope.request, !mail.heading.expects_reply);
            self.outputs.answers.extend(is_one_way.then(|| (mail.envelope.clone(), Ok(Reply::default()))));
            if !buffered.contains(&request) || !(is_durable || is_one_way) {
                hall.shred(mail, writes);
                continue;
            }
            // The copy that is stored must know that its receipt is. This one goes back if the turn is undone.
            let sent = conversation
                .envelopes
                .get(&request)
                .map(|kept| std::mem::replace(&mut mail.envelope, kept.clone()));
            let filed =
                hall.file(mail, if is_durable { Fate::Buffered } else { Fate::Loose }, Some(row.id), writes);
            sent.into_iter().for_each(|sent| mail.envelope = sent);
            filed?;
        }
        Ok(())
    }

    fn prepare_keys(&mut self, aftermath: &mut Aftermath) {
        let (resident, writes) = (&mut *self.resident, &mut self.writes);
        let is_cleaned = (self.cleanup | resident.cleaned()).includes(Cleanup::CORRELATIONS);
        let (keys, operations) =
            (if is_cleaned { Vec::new() } else { resident.keys() }, resident.keyless_operations());
        let (process, instance, is_durable) =
            (&self.hall.name, resident.row.id, resident.version.is_durable());
        if keys != resident.row.keys || !resident.claims.is_empty() {
            let held = HashSet::<_>::from_iter(&keys);
            for key in resident.row.keys.drain(..).filter(|key| !held.contains(key)) {
                match is_durable {
                    true => writes.push(Write::Release { process: process.clone(), key, instance }),
                    false => aftermath.freed.push(key),
                }
            }
            for (key, from) in &resident.claims {
                let claim =
                    || Write::Claim { process: process.clone(), key: key.clone(), instance, from: *from };
                writes.extend((is_durable && held.contains(key)).then(claim));
                aftermath.freed.extend((is_durable || !held.contains(key)).then(|| key.clone()));
            }
        }
        resident.row.keys = keys;
        let earlier = std::mem::replace(&mut resident.listens_for, operations);
        let ceased =
            earlier.iter().filter(|it| !resident.listens_for.contains(it)).map(|it| (it.clone(), false));
        let begun =
            resident.listens_for.iter().filter(|it| !earlier.contains(it)).map(|it| (it.clone(), true));
        aftermath.listening.extend(ceased.chain(begun));
        let listening = aftermath.listening.iter().filter(|_| is_durable).cloned();
        writes.extend(listening.map(|(operation, listens)| Write::Listen {
            process: process.clone(),
            operation,
            instance,
            listens,
        }));
    }

    fn prepare_instance(&mut self) -> Result<(), Setback> {
        let (resident, writes, service) = (&mut *self.resident, &mut self.writes, &self.hall.service);
        let (state, cleanup) = (resident.conversation.state(), self.cleanup);
        (resident.row.due, resident.row.cleaned) =
            (resident.next_time(state == InstanceState::Running), (resident.cleaned() | cleanup).bits());
        let Resident { conversation, version, row, blobs, is_dirty, size, .. } = resident;
        row.changed = if row.state.has_ended() { row.changed } else { self.now };
        (row.state, row.has_work, *is_dirty) = (state, conversation.has_work(), false);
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
        if content.len() > limit.max(*size + SLACK_BYTES) && !cleanup.includes(Cleanup::VARIABLES) {
            return Err(Setback::TooLarge(limit));
        }
        (row.revision, *size) = (row.revision + 1, content.len());
        writes.push(Write::PutInstance(row.clone(), content));
        Ok(())
    }
}
