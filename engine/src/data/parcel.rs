//! A message on its way between a blackboard and the outside, with its records in it.

use std::sync::Arc;

use millrace_xml::{Builder, Document, NodeRef};
use pipelet_api::{Record, Text};
use serde::{Deserialize, Serialize};

use super::{Blackboard, Datum, Demand, Entry, Message, Part, RecordList, View, from_xml};
use crate::Fault;

/// In the order of its WSDL message's parts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parcel(pub Vec<Item>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Item {
    Simple(Text),
    Element(Arc<Document>),
    /// See [`Part::CallId`].
    CallId,
    Records(#[serde(with = "super::stored::records")] Vec<Record>),
}

impl Parcel {
    /// A `proc:ProcessorMessage`.
    pub fn of_records(records: Vec<Record>) -> Self {
        Self(vec![Item::CallId, Item::Records(records)])
    }

    /// The records of all its parts.
    pub fn into_records(self) -> Vec<Record> {
        let lists = self
            .0
            .into_iter()
            .map(|item| if let Item::Records(records) = item { records } else { Vec::new() });
        lists.reduce(|all, more| if all.is_empty() { more } else { [all, more].concat() }).unwrap_or_default()
    }

    pub(crate) fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.0
            .iter_mut()
            .flat_map(|item| if let Item::Records(records) = item { &mut records[..] } else { &mut [] })
    }

    /// A copy of a message, without the records that have failed.
    pub(crate) fn of(message: &Message, board: &Blackboard) -> Self {
        let items = message.0.iter().map(|part| match part {
            Part::Simple(text) => Item::Simple(text.clone()),
            Part::Element(document) => Item::Element(Arc::clone(document)),
            Part::CallId => Item::CallId,
            Part::Records(records) => {
                let live = records.iter().filter(|record| !board.has_failed(**record));
                Item::Records(live.map(|record| board[*record].clone()).collect())
            }
        });
        Self(items.collect())
    }

    /// `add` puts a record on the blackboard.
    pub(crate) fn unload(self, mut add: impl FnMut(Record) -> super::Handle) -> Message {
        let parts = self.0.into_iter().map(|item| match item {
            Item::Simple(text) => Part::Simple(text),
            Item::Element(document) => Part::Element(document),
            Item::CallId => Part::CallId,
            Item::Records(records) => Part::Records(records.into_iter().map(&mut add).collect()),
        });
        Message(parts.collect())
    }

    /// As the data of a fault, which has no blackboard.
    pub fn into_fault_data(self) -> Message {
        let mut board = Blackboard::default();
        let mut message = self.unload(|record| board.add_input(record));
        message.0.iter_mut().for_each(|part| part.detach(&board));
        message
    }

    /// The data of a fault that has left its instance.
    pub fn of_fault_data(data: &Message) -> Self {
        Self::of(data, &Blackboard::default())
    }
}

impl Item {
    /// A copy of an element.
    pub fn element(element: NodeRef<'_>) -> Self {
        Self::Element(View::Xml(element).to_document())
    }

    /// The records in a `rec:RecordList`.
    pub fn records(list: NodeRef<'_>) -> Result<Self, Fault> {
        let entries = from_xml::list(View::Xml(list), &[], 0)?.0.into_iter();
        Ok(Self::Records(entries.map(|entry| entry.snapshot.into()).collect()))
    }

    /// Its XML form, unless it is a simple value.
    pub fn to_element(&self) -> Option<Arc<Document>> {
        match self {
            Self::Element(document) => Some(Arc::clone(document)),
            other => View::of(&other.to_datum()).map(View::to_document),
        }
    }

    pub(crate) fn to_datum(&self) -> Datum {
        match self {
            Self::Simple(text) => Datum::Simple(text.clone()),
            Self::Element(document) => Datum::Element(Arc::clone(document)),
            Self::CallId => Datum::CallId,
            Self::Records(records) => {
                let entry = |record: &Record| Entry::assigned(None, Demand::All.project(record), 0);
                Datum::Records(RecordList(records.iter().map(entry).collect()))
            }
        }
    }
}

impl Part {
    /// Turns records into their XML form.
    pub(crate) fn detach(&mut self, board: &Blackboard) {
        if let Self::Records(_) = self
            && let Some(list) = View::of(&self.to_datum(board))
        {
            *self = Self::Element(list.to_document());
        }
    }

    pub(crate) fn to_datum(&self, board: &Blackboard) -> Datum {
        match self {
            Self::Simple(text) => Datum::Simple(text.clone()),
            Self::Element(document) => Datum::Element(Arc::clone(document)),
            Self::CallId => Datum::CallId,
            Self::Records(records) => Datum::Records(RecordList::render(records, board, &Demand::All)),
        }
    }
}

impl View<'_> {
    /// A copy, as a document of its own.
    pub(crate) fn to_document(self) -> Arc<Document> {
        let mut builder = Builder::new();
        builder.copy(self);
        Arc::new(builder.finish())
    }

    pub(crate) fn text_document(text: &str) -> Arc<Document> {
        let mut builder = Builder::new();
        builder.text(text);
        Arc::new(builder.finish())
    }
}
