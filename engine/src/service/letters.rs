//! Stored messages that are in no stored instance: early ones, those between instances, and dead ones.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use pipelet_api::Record;
use serde::{Deserialize, Serialize};

use super::attachments::{Blobs, HoldsRecords};
use super::hall::Hall;
use super::mail::{Envelope, Heading, Mail};
use super::{Reply, later};
use crate::interpreter::{RequestId, not_found};
use crate::store::{Fate, InstanceId, KeyRow, LetterRow, Stored, Write};
use crate::{Fault, Parcel, lock};

/// While it exists, nothing else here picks its letter up.
pub(super) struct Letter {
    pub(super) row: LetterRow,
    content: Arc<[u8]>,
    blobs: Blobs,
    _hold: Hold,
}

pub(super) type InHand = Arc<Mutex<HashSet<RequestId>>>;

struct Hold(InHand, RequestId);

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&self.0).remove(&self.1);
    }
}

#[derive(Serialize, Deserialize)]
struct Content(Envelope, Arc<Heading>, Parcel);

impl HoldsRecords for Content {
    fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.2.records_mut()
    }
}

impl Mail {
    fn fate(&self) -> Option<&Fate> {
        self.letter.as_ref().map(|letter| &letter.row.fate)
    }

    pub(super) fn is_dead(&self) -> bool {
        matches!(self.fate(), Some(Fate::Dead(_)))
    }
}

/// What an early message without a key waits for: an instance that listens for its operation.
pub(super) fn listener_for(operation: &str) -> KeyRow {
    KeyRow { set: "".into(), values: operation.into() }
}

impl Hall {
    /// `None` if it is gone, or in hand.
    pub(super) fn pick_up(&self, id: RequestId) -> Stored<Option<Mail>> {
        if !lock(&self.letters).insert(id) {
            return Ok(None);
        }
        let hold = Hold(Arc::clone(&self.letters), id);
        let Some((row, content)) = self.service.store.letter(id)? else { return Ok(None) };
        let (Content(envelope, heading, parcel), blobs) =
            Blobs::unpack("message", &content, &self.service.store)?;
        let mut mail = Mail::new(envelope, heading, parcel, self.now());
        mail.letter = Some(Box::new(Letter { row, content: content.into(), blobs, _hold: hold }));
        Ok(Some(mail))
    }

    /// The early messages that wait for any of these, the oldest first.
    pub(super) fn early_mail<'k>(&self, awaited: impl Iterator<Item = &'k KeyRow>) -> Stored<Vec<Mail>> {
        let mut ids = Vec::new();
        for key in awaited.filter(|_| self.roster().takes_early_mail()) {
            ids.extend(self.service.store.letters_awaiting(&self.name, key)?);
        }
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| self.pick_up(id).transpose()).collect()
    }

    /// Stores a message, or changes its fate. `instance` is the one that it has waited in.
    pub(super) fn file(
        &self,
        mail: &mut Mail,
        fate: Fate,
        instance: Option<InstanceId>,
        writes: &mut Vec<Write>,
    ) -> Stored<()> {
        let mut letter = match mail.letter.take() {
            Some(letter) => letter,
            None => Box::new(self.new_letter(mail, writes)?),
        };
        let row = &mut letter.row;
        (row.revision, row.changed, row.instance) = (row.revision + 1, self.now(), instance.or(row.instance));
        let awaits = row.keys.iter().cloned().chain([listener_for(&row.operation)]);
        let awaits = awaits.filter(|_| matches!(fate, Fate::Early(_))).collect();
        row.fate = fate;
        writes.push(Write::PutLetter { row: row.clone(), content: Arc::clone(&letter.content), awaits });
        mail.letter = Some(letter);
        Ok(())
    }

    fn new_letter(&self, mail: &mut Mail, writes: &mut Vec<Write>) -> Stored<Letter> {
        if mail.heading.expects_reply {
            self.open_receipt(&mut mail.envelope, writes);
        }
        let (Envelope { request: id, arrived, .. }, mut blobs) = (mail.envelope.clone(), Blobs::default());
        let mut content = Content(mail.accepted(), Arc::clone(&mail.heading), mail.parcel.clone());
        let content = blobs.pack(&mut content, None, &self.service, writes)?.into();
        let row = LetterRow {
            id,
            revision: 0,
            process: self.name.clone(),
            operation: mail.heading.operation.clone(),
            keys: self.roster().read(mail).map(|reading| reading.keys).unwrap_or_default(),
            instance: None,
            arrived,
            changed: arrived,
            fate: Fate::Loose,
        };
        lock(&self.letters).insert(id);
        Ok(Letter { row, content, blobs, _hold: Hold(Arc::clone(&self.letters), id) })
    }

    pub(super) fn shred(&self, mail: &Mail, writes: &mut Vec<Write>) {
        if let Some(Letter { row, blobs, .. }) = mail.letter.as_deref() {
            writes.push(Write::DeleteLetter { id: row.id, revision: row.revision });
            blobs.discard(&self.service, writes);
        }
    }

    /// Why a message must no longer be delivered.
    pub(super) fn expiry_of(&self, mail: &Mail) -> Option<Fault> {
        let now = self.now();
        match mail.letter.as_deref() {
            _ if mail.envelope.is_overdue(now) => Some(self.roster().timeout_fault()),
            Some(Letter { row: LetterRow { fate: Fate::Early(until), keys, .. }, .. }) if *until <= now => {
                let cause = format!("{}, and mr:earlyMessageWait has expired", not_found(keys).cause());
                Some(Fault::engine("instanceNotFound", cause))
            }
            _ => None,
        }
    }

    /// Nothing takes the message now. It blocks if the store must know.
    pub(super) fn reject(self: &Arc<Self>, mut mail: Mail, fault: Fault) {
        let wait = self.roster().early_message_wait();
        let until = later(mail.envelope.arrived, wait);
        let until = mail.accepted().deadline.map_or(until, |deadline| deadline.min(until));
        let is_early = fault.is_refusal("instanceNotFound") && !wait.is_zero() && until > self.now();
        let (addressee, mut writes) = (mail.envelope.addressee(), Vec::new());
        let outcome = match mail.fate() {
            // The sweep comes back to it.
            Some(Fate::Loose | Fate::Early(_)) if is_passing(&fault) => return,
            Some(Fate::Early(_)) if is_early => return,
            None | Some(Fate::Loose) if is_early => return self.park(mail, Fate::Early(until)),
            _ if is_passing(&fault) => Ok(()),
            _ => self.bury(&mut mail, &fault, None, &mut writes),
        };
        let is_dead = mail.is_dead() && !writes.is_empty();
        match outcome.and_then(|()| if writes.is_empty() { Ok(()) } else { self.service.store.write(writes) })
        {
            Ok(()) if is_dead => self.report(&obituary(&mail, &fault)),
            Ok(()) => {}
            Err(error) => self.complain(&error),
        }
        drop(mail);
        self.answer(&addressee, Err(fault));
    }

    /// A message that was accepted for good becomes a dead letter. Any other is forgotten.
    pub(super) fn bury(
        &self,
        mail: &mut Mail,
        fault: &Fault,
        instance: Option<InstanceId>,
        writes: &mut Vec<Write>,
    ) -> Stored<()> {
        if !mail.heading.expects_reply && (mail.letter.is_some() || instance.is_some()) {
            return self.file(mail, Fate::Dead(fault.to_string()), instance, writes);
        }
        self.shred(mail, writes);
        self.drop_receipt(&mail.envelope, writes);
        Ok(())
    }

    fn park(self: &Arc<Self>, mut mail: Mail, fate: Fate) {
        let (envelope, is_fresh, mut writes) = (mail.envelope.clone(), mail.letter.is_none(), Vec::new());
        let is_accepted = is_fresh && !mail.heading.expects_reply;
        let stored = self.file(&mut mail, fate, None, &mut writes).and_then(|()| {
            if is_accepted {
                self.close_receipt(&envelope, &Ok(Reply::default()), None, &mut writes)?;
            }
            self.service.store.write(writes)
        });
        drop(mail);
        if let Err(error) = stored {
            return if is_fresh {
                self.answer(&envelope.addressee(), Err(error.into()))
            } else {
                self.complain(&error)
            };
        }
        // Its instance may have begun meanwhile, and not have seen it.
        match self.pick_up(envelope.request) {
            Ok(again) => again.into_iter().for_each(|mail| self.forward(mail)),
            Err(error) => self.complain(&error),
        }
        if is_accepted {
            self.answer(&envelope.addressee(), Ok(Reply::default()));
        }
    }
}

pub(super) fn obituary(mail: &Mail, fault: &Fault) -> String {
    let (operation, id) = (&mail.heading.operation, mail.envelope.request.0);
    format!("nothing took a message for `{operation}`, which is now the dead letter {id}: {fault}")
}

/// Whether it says that nothing was run, and that a later try may succeed.
pub(super) fn is_passing(fault: &Fault) -> bool {
    fault.is_refusal("busy") || fault.is_refusal("storeFailure")
}
