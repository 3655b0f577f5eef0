//! Messages that are stored on their own: buffered ones, early ones, those between instances, and dead ones.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use pipelet_api::Record;
use serde::{Deserialize, Serialize};

use super::attachments::{Blobs, HoldsRecords};
use super::hall::Hall;
use super::mail::{Envelope, Heading, Mail};
use crate::interpreter::RequestId;
use crate::store::{Fate, InstanceId, KeyRow, LetterRow, Stored, Write};
use crate::{Fault, Parcel, lock};

/// While it exists, nothing else here picks its letter up.
pub(super) struct Letter {
    pub(super) row: LetterRow,
    body: Arc<[u8]>,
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
struct Body(Envelope, Arc<Heading>, Parcel);

impl HoldsRecords for Body {
    fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.2.records_mut()
    }
}

impl Mail {
    /// `None` unless it is stored.
    pub(super) fn fate(&self) -> Option<&Fate> {
        self.letter.as_ref().map(|letter| &letter.row.fate)
    }

    pub(super) fn is_early(&self) -> bool {
        matches!(self.fate(), Some(Fate::Early(_)))
    }

    pub(super) fn is_dead(&self) -> bool {
        matches!(self.fate(), Some(Fate::Dead(_)))
    }

    pub(super) fn obituary(&self, fault: &Fault) -> String {
        let (operation, id) = (&self.heading.operation, self.envelope.request.0);
        format!(
            "nothing took a message for `{operation}`, which is now the dead letter {id}: {}",
            fault.cause()
        )
    }
}

/// What an early message waits for beside its keys: an instance that listens for its operation without one.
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
        let Some((row, body)) = self.service.store.letter(id)? else { return Ok(None) };
        let (Body(envelope, heading, parcel), blobs) = Blobs::unpack("message", &body, &self.service)?;
        let mut mail = Mail::new(envelope, heading, parcel, self.now());
        mail.letter = Some(Box::new(Letter { row, body: body.into(), blobs, _hold: hold }));
        Ok(Some(Mail { was_stored: true, ..mail }))
    }

    /// Up to `most` of the early messages that wait for each of these, the oldest first. They are read one by one.
    pub(super) fn early_mail(&self, awaited: &[KeyRow], most: usize) -> Stored<impl Iterator<Item = Mail>> {
        let mut ids = Vec::new();
        for key in awaited.iter().filter(|_| self.roster().takes_early_mail()) {
            ids.extend(self.service.store.letters_awaiting(&self.name, key, most)?);
        }
        ids.sort_unstable();
        Ok(ids.into_iter().filter_map(|id| self.pick_up_or_complain(id)).filter(Mail::is_early))
    }

    /// One that cannot be read must not hold up others. The sweep comes back to it.
    pub(super) fn pick_up_or_complain(&self, id: RequestId) -> Option<Mail> {
        self.pick_up(id).map_err(|error| self.complain(&error)).ok()?
    }

    /// Stores a message, or changes its fate. `instance` is the one that it waits or has waited in.
    pub(super) fn file(
        &self,
        mail: &mut Mail,
        fate: Fate,
        instance: Option<InstanceId>,
        writes: &mut Vec<Write>,
    ) -> Stored<()> {
        let mut letter = match mail.letter.take() {
            Some(letter) => letter,
            None => self.new_letter(mail, writes)?,
        };
        let row = &mut letter.row;
        (row.revision, row.changed, row.instance) = (row.revision + 1, self.now(), instance.or(row.instance));
        let awaits = row.keys.iter().cloned().chain([listener_for(&row.operation)]);
        let awaits = awaits.filter(|_| matches!(fate, Fate::Early(_))).collect();
        row.fate = fate;
        writes.push(Write::PutLetter { row: row.clone(), content: Arc::clone(&letter.body), awaits });
        mail.letter = Some(letter);
        Ok(())
    }

    fn new_letter(&self, mail: &mut Mail, writes: &mut Vec<Write>) -> Stored<Box<Letter>> {
        if mail.heading.expects_reply {
            self.open_receipt(&mut mail.envelope, writes);
        }
        let (Envelope { request: id, arrived, .. }, mut blobs) = (mail.envelope.clone(), Blobs::default());
        let mut body = Body(mail.accepted(), Arc::clone(&mail.heading), mail.parcel.clone());
        let body = blobs.pack(&mut body, None, &self.service, writes)?.into();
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
        Ok(Box::new(Letter { row, body, blobs, _hold: Hold(Arc::clone(&self.letters), id) }))
    }

    /// Deletes its letter, if it has one. That must stay in hand until the writes are committed.
    pub(super) fn shred(&self, mail: &Mail, writes: &mut Vec<Write>) {
        if let Some(Letter { row, blobs, .. }) = mail.letter.as_deref() {
            writes.push(Write::DeleteLetter { id: row.id, revision: row.revision });
            blobs.discard(&self.service, writes);
        }
    }

    /// A one-way message that was accepted becomes a dead letter. Any other is forgotten.
    pub(super) fn bury(&self, mail: &mut Mail, fault: &Fault, writes: &mut Vec<Write>) -> Stored<()> {
        if !mail.heading.expects_reply && mail.letter.is_some() {
            return self.file(mail, Fate::Dead(fault.cause().into()), None, writes);
        }
        self.shred(mail, writes);
        self.drop_receipt(&mut mail.envelope, writes);
        Ok(())
    }
}
