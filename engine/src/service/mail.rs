//! A message on its way to an instance, in terms that every version of its process understands.

use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::Text;
use serde::{Deserialize, Serialize};

use super::letters::Letter;
use super::receipts::Receipt;
use crate::interpreter::{Address, Label, Prospect, RequestId};
use crate::store::InstanceId;
use crate::{Content, Fault, Operation, Parcel, Process, Role};

/// What a message is for, and what its parts are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub(super) operation: Text,
    port_type: millrace_xml::QName,
    partner_links: Vec<String>,
    pub(super) parts: Vec<(String, Content)>,
    pub(super) expects_reply: bool,
}

/// What a sender hands over.
pub struct Sending {
    pub heading: Arc<Heading>,
    pub parcel: Parcel,
    /// How long it waits for the answer. A message that nothing has taken by then is withdrawn.
    pub patience: std::time::Duration,
    /// A message that repeats an earlier one's key only gets that one's answer.
    pub idempotency_key: Option<Text>,
}

/// What is kept of a message for as long as it waits, or its sender does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Envelope {
    pub(super) request: RequestId,
    pub(super) arrived: Timestamp,
    /// A one-way message has none once it is accepted.
    pub(super) deadline: Option<Timestamp>,
    pub(super) receipt: Option<Receipt>,
}

/// Who is given an answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Addressee {
    Request(RequestId),
    /// All who have sent this key.
    Receipt(Text),
}

pub(super) struct Mail {
    pub(super) envelope: Envelope,
    pub(super) heading: Arc<Heading>,
    pub(super) parcel: Parcel,
    /// When it set out. Timers that were due by then come before it.
    pub(super) posted: Timestamp,
    /// Present if the store has it.
    pub(super) letter: Option<Box<Letter>>,
    /// Its letter has been committed.
    pub(super) was_stored: bool,
    /// What the holders of its keys have said of it.
    pub(super) verdicts: Vec<(InstanceId, Prospect)>,
    /// The youngest of the instances that were thought to listen without a key, and did not.
    pub(super) last_listener: InstanceId,
    pub(super) conflicts: u8,
}

impl Heading {
    pub fn of(process: &Process, address: &Address) -> Arc<Self> {
        let Operation { signature, port_type, .. } = process.program.operation(address[0]);
        Arc::new(Self {
            operation: signature.name.as_str().into(),
            port_type: port_type.clone(),
            partner_links: address
                .iter()
                .map(|at| process.program.operation(*at).partner_link.clone())
                .collect(),
            parts: signature
                .input
                .parts
                .iter()
                .map(|part| (part.name.clone(), part.content.clone()))
                .collect(),
            expects_reply: signature.output.is_some(),
        })
    }

    /// Where a version takes it. That may lack some of its parts, or have other names for its partner links.
    fn address_in(&self, process: &Process) -> Option<Address> {
        let fits = |(_, Operation { role, signature, .. }): &(_, &Operation)| {
            *role == Role::Mine
                && signature.name == *self.operation
                && signature.output.is_some() == self.expects_reply
                && signature.input.parts.iter().all(|part| self.place_of(&part.name, &part.content).is_some())
        };
        let among = |is_meant: &dyn Fn(&Operation) -> bool| {
            let fitting = process.program.operations().filter(fits).filter(|(_, it)| is_meant(it));
            Some(Address::from_iter(fitting.map(|(endpoint, _)| endpoint))).filter(|found| !found.is_empty())
        };
        among(&|it| self.partner_links.contains(&it.partner_link))
            .or_else(|| among(&|it| it.port_type == self.port_type))
    }

    fn place_of(&self, name: &str, content: &Content) -> Option<usize> {
        self.parts.iter().position(|part| part.0 == name && part.1 == *content)
    }

    /// For each part that a version has at an address, its place in the message.
    fn places(&self, process: &Process, address: &Address) -> smallvec::SmallVec<[usize; 4]> {
        let parts = process.program.operation(address[0]).signature.input.parts.iter();
        parts.filter_map(|part| self.place_of(&part.name, &part.content)).collect()
    }
}

impl Envelope {
    pub(super) fn addressee(&self) -> Addressee {
        self.receipt
            .as_ref()
            .map_or(Addressee::Request(self.request), |it| Addressee::Receipt(it.key.clone()))
    }

    pub(super) fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

impl Mail {
    pub(super) fn new(envelope: Envelope, heading: Arc<Heading>, parcel: Parcel, posted: Timestamp) -> Self {
        let (letter, was_stored, verdicts, last_listener, conflicts) = Default::default();
        Self { envelope, heading, parcel, posted, letter, was_stored, verdicts, last_listener, conflicts }
    }

    /// The envelope to keep once the message is accepted. Nobody waits for a one-way message then.
    pub(super) fn accepted(&self) -> Envelope {
        let Envelope { request, arrived, .. } = self.envelope;
        let bare = Envelope { request, arrived, deadline: None, receipt: None };
        if self.heading.expects_reply { self.envelope.clone() } else { bare }
    }

    /// How a version reads it, if that has its operation.
    pub(super) fn label_in(&self, process: &Process) -> Option<Result<Label, Fault>> {
        let address = self.heading.address_in(process)?;
        let places = self.heading.places(process, &address);
        let keys = process.program.keys_of(&address, |place| self.parcel.0[places[place]].to_datum());
        let keys = keys.map_err(|fault| Fault::engine("badRequest", fault.cause()));
        Some(keys.map(|keys| Label { request: self.envelope.request, address, keys }))
    }

    /// Its parts, as a version has them.
    pub(super) fn parcel_in(&self, process: &Process, address: &Address) -> Parcel {
        Parcel(
            self.heading.places(process, address).iter().map(|place| self.parcel.0[*place].clone()).collect(),
        )
    }

    pub(super) fn note(&mut self, instance: InstanceId, prospect: Prospect) {
        self.verdicts.retain(|(other, _)| *other != instance);
        self.verdicts.push((instance, prospect));
    }
}
