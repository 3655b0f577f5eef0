//! The part of a turn that judges messages, and takes them in.
//!
//! An instance's buffer has only their labels. A message itself is fetched as an activity takes it, so
//! that a long buffer is not written again with each commit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::hall::Hall;
use super::history::Happening;
use super::mail::Mail;
use super::turn::Turn;
use crate::Message;
use crate::interpreter::{Delivery, Event, Prospect, RequestId, not_found, too_many_waiting};
use crate::store::{KeyRow, StoreError, Stored};

/// On what terms an instance is given a message.
pub(super) enum Offer {
    Start,
    /// With `may_wait`, it keeps one that it can take only later.
    ByKey {
        key: KeyRow,
        may_wait: bool,
    },
    Keyless,
}

impl Hall {
    /// A buffered message, which is read from the store unless it is in hand already.
    pub(super) fn take_in_hand<'a>(
        &self,
        id: RequestId,
        in_hand: &'a mut BTreeMap<RequestId, Mail>,
    ) -> Stored<&'a Mail> {
        match in_hand.entry(id) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(place) => match self.pick_up(id)? {
                Some(mail) => Ok(place.insert(mail)),
                // The sweep may be looking at it.
                None if self.service.store.letter(id)?.is_some() => Err(StoreError::Conflict),
                None => Err(StoreError::Damaged("message", "it is missing".into())),
            },
        }
    }
}

impl Turn {
    pub(super) fn judge(&mut self, mut mail: Mail, offer: Offer) {
        let is_start = matches!(offer, Offer::Start);
        if !is_start {
            self.catch_up(mail.posted);
        }
        let (process, id) = (Arc::clone(&self.resident.version.process), self.resident.row.id);
        let (program, instance) = (&process.program, &self.resident.conversation.instance);
        let label = mail.label_in(&process).and_then(Result::ok);
        let prospect = match (&offer, &label) {
            (Offer::Start, Some(_)) => Prospect::Now,
            _ if mail.envelope.is_overdue(self.now) => {
                return self.declined.push((mail, Some(process.timeout_fault())));
            }
            // It has given the key up since the message set out.
            (Offer::ByKey { key, .. }, _)
                if !instance.claims(program).any(|held| held.to_row(program) == *key) =>
            {
                return self.declined.push((mail, None));
            }
            (Offer::ByKey { .. }, Some(label)) => instance.prospect(program, label),
            (Offer::Keyless, Some(label)) if instance.listens_without_key(program, &label.address) => {
                Prospect::Now
            }
            _ => Prospect::Never,
        };
        let may_wait = matches!(offer, Offer::ByKey { may_wait: true, .. });
        let Some(label) =
            label.filter(|_| prospect == Prospect::Now || (prospect == Prospect::Later && may_wait))
        else {
            match offer {
                Offer::Keyless => mail.last_listener = id,
                _ => mail.note(id, prospect),
            }
            return self.declined.push((mail, None));
        };
        let must_wait = !is_start && (prospect == Prospect::Later || !self.runs());
        if must_wait && instance.is_full() {
            return self.declined.push((mail, Some(too_many_waiting())));
        }
        // A crash would lose the instance, and leave the receipt open for good.
        if !self.resident.version.is_durable() {
            self.hall.drop_receipt(&mut mail.envelope, &mut self.writes);
        }
        let conversation = &mut self.resident.conversation;
        conversation.envelopes.insert(label.request, mail.accepted());
        if must_wait {
            conversation.journal.add(self.now, Happening::Buffered(label.address[0]));
        }
        let event = match is_start {
            true => Event::Start(conversation.unload(mail.parcel_in(&process, &label.address), label)),
            false => Event::Deliver(Delivery { label, message: Message::default() }),
        };
        self.taken.push(mail);
        self.step(Some(event));
    }

    /// Messages that came before a key was claimed come before any later one. `announced` counts the claims
    /// that have been seen to.
    pub(super) fn take_early_mail(&mut self, announced: &mut usize) {
        while *announced < self.resident.claims.len() && self.hall.roster().takes_early_mail() {
            let first = std::mem::replace(announced, self.resident.claims.len());
            let (hall, claimed) = (
                Arc::clone(&self.hall),
                Vec::from_iter(self.resident.claims[first..].iter().map(|(key, _)| key.clone())),
            );
            let early = hall.early_mail(&claimed, usize::MAX).map_err(|error| self.failure = Some(error));
            for mail in early.into_iter().flatten() {
                let keys = mail.letter.as_ref().map(|letter| letter.row.keys.clone()).unwrap_or_default();
                match keys.iter().find(|key| claimed.contains(key)) {
                    Some(key) if hall.wait_of(&mail).is_some() => {
                        self.judge(mail, Offer::ByKey { key: key.clone(), may_wait: true })
                    }
                    _ => self.declined.push((mail, Some(not_found(&keys)))),
                }
            }
        }
    }

    pub(super) fn withdraw_overdue(&mut self) {
        let (resident, now) = (&mut *self.resident, self.now);
        let conversation = &mut resident.conversation;
        let is_overdue = |request| conversation.envelopes.get(&request).is_some_and(|it| it.is_overdue(now));
        for label in
            Vec::from_iter(conversation.instance.buffered().filter(|it| is_overdue(it.request)).cloned())
        {
            conversation.instance.withdraw(label.request);
            conversation.journal.add(now, Happening::Withdrawn(label.address[0]));
            let envelope = conversation.envelopes.remove(&label.request);
            self.outputs
                .answers
                .extend(envelope.map(|envelope| (envelope, Err(resident.version.process.timeout_fault()))));
            if let Err(error) = self.hall.take_in_hand(label.request, &mut resident.in_hand) {
                self.failure = Some(error);
            }
            resident.is_dirty = true;
        }
    }
}
