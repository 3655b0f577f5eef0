//! Idempotency keys: the answer to a message is stored with its effect, and given to any that repeats its key.

use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::{Record, Text};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::attachments::{Blobs, HoldsRecords};
use super::hall::Hall;
use super::mail::{Envelope, Mail, Sending};
use super::table::{Errand, Senders};
use super::version::Version;
use super::{Answer, Reply, Respond, later};
use crate::store::{Digest, ReceiptRow, Stored, VersionId, Write, encode};
use crate::{Fault, Item, Parcel, RecordFailure};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Receipt {
    /// The operation, and the sender's key.
    pub(super) key: Text,
    pub(super) digest: Digest,
    pub(super) is_stored: bool,
}

#[derive(Serialize, Deserialize)]
enum Author {
    /// It is an acknowledgement, a fault, or the reply of a plain pipeline.
    Nobody,
    Stored(VersionId),
    /// An in-memory process of the configuration.
    Configured,
}

#[derive(Serialize, Deserialize)]
struct StoredAnswer(Author, Result<(Parcel, Vec<RecordFailure>), Fault>);

impl HoldsRecords for StoredAnswer {
    fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.1.iter_mut().flat_map(|(parcel, _)| parcel.records_mut())
    }
}

impl Receipt {
    fn of(sending: &Sending) -> Option<Self> {
        let key = format!("{} {}", sending.heading.operation, sending.idempotency_key.as_ref()?).into();
        let mut digest = Sha256::new();
        for item in &sending.parcel.0 {
            digest.update(match item {
                // Its stored form has the places in the text that it came from.
                Item::Element(document) => encode(&document.to_xml()),
                other => encode(other),
            });
            let records = if let Item::Records(records) = item { &records[..] } else { &[] };
            let sizes = records.iter().flat_map(Record::attachments).map(|(_, content)| content.size());
            digest.update(encode(&Vec::from_iter(sizes)));
        }
        Some(Self { key, digest: digest.finalize().into(), is_stored: false })
    }
}

fn reused() -> Fault {
    let cause = "this Idempotency-Key came with another message before; give each message its own";
    Fault::engine("idempotencyKeyReused", cause)
}

/// What is known of a key.
enum Precedent {
    None,
    /// Its message is accepted, and the reply is still to come.
    Open,
    Answered(Answer),
}

impl Hall {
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

    fn precedent(&self, envelope: &Envelope) -> Result<Precedent, Fault> {
        let Some(receipt) = envelope.receipt.as_ref().filter(|it| !it.is_stored) else {
            return Ok(Precedent::None);
        };
        let answer = match self.service.store.receipt(&self.name, &receipt.key)? {
            None => return Ok(Precedent::None),
            Some(row) if row.digest != receipt.digest => return Err(reused()),
            Some(ReceiptRow { answer: None, .. }) => return Ok(Precedent::Open),
            Some(ReceiptRow { answer: Some(answer), .. }) => answer,
        };
        let (StoredAnswer(version, answer), _) = Blobs::unpack("answer", &answer, &self.service)?;
        let author = match version {
            Author::Nobody => None,
            Author::Stored(id) => Some(self.version(id)?),
            Author::Configured => self.roster().running.first().cloned(),
        };
        let author = author.map(|version| version.process.clone());
        Ok(Precedent::Answered(answer.map(|(parcel, failures)| Reply { parcel, failures, author })))
    }

    /// Notes that a request is accepted, and that its reply will come.
    pub(super) fn open_receipt(&self, envelope: &mut Envelope, writes: &mut Vec<Write>) {
        if let Some(receipt) = envelope.receipt.as_mut().filter(|receipt| !receipt.is_stored) {
            let (key, row) = (receipt.key.clone(), ReceiptRow { digest: receipt.digest, answer: None });
            writes.push(Write::AddReceipt { process: self.name.clone(), key, row, expires: Timestamp::MAX });
            receipt.is_stored = true;
        }
    }

    /// A message whose time ran out has had no lasting effect, so it may be sent again.
    pub(super) fn close_receipt(
        &self,
        envelope: &Envelope,
        answer: &Answer,
        author: Option<&Version>,
        writes: &mut Vec<Write>,
    ) -> Stored<()> {
        let Some(Receipt { key, digest, is_stored }) = envelope.receipt.clone() else { return Ok(()) };
        if answer.as_ref().is_err_and(|fault| fault.is_refusal("timeout")) {
            self.drop_receipt(&mut envelope.clone(), writes);
            return Ok(());
        }
        let author = author.filter(|_| answer.as_ref().is_ok_and(|reply| reply.author.is_some()));
        let version =
            author.map_or(Author::Nobody, |author| author.id().map_or(Author::Configured, Author::Stored));
        let mut stored = StoredAnswer(version, answer.clone().map(|reply| (reply.parcel, reply.failures)));
        let expires = later(self.now(), self.service.capacity.idempotency_window);
        let answer = Blobs::default().pack(&mut stored, Some(expires), &self.service, writes)?;
        let process = self.name.clone();
        writes.push(match is_stored {
            true => Write::AnswerReceipt { process, key, answer, expires },
            false => {
                Write::AddReceipt { process, key, row: ReceiptRow { digest, answer: Some(answer) }, expires }
            }
        });
        Ok(())
    }

    pub(super) fn drop_receipt(&self, envelope: &mut Envelope, writes: &mut Vec<Write>) {
        if let Some(receipt) = envelope.receipt.as_mut().filter(|receipt| receipt.is_stored) {
            writes.push(Write::DeleteReceipt { process: self.name.clone(), key: receipt.key.clone() });
            receipt.is_stored = false;
        }
    }
}
