//! What variables and messages hold, and how XPath sees it.

mod blackboard;
mod demand;
pub(crate) mod from_xml;
mod parcel;
mod record_list;
mod record_node;
mod stored;
mod view;

use std::sync::Arc;

use millrace_xml::Document;
use pipelet_api::Text;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use blackboard::{Blackboard, Handle, Handles};
pub(crate) use demand::Demand;
pub(crate) use from_xml::assemble;
pub use parcel::{Item, Parcel};
pub(crate) use record_list::{Entry, RecordList};
pub(crate) use record_node::RecordNode;
pub(crate) use view::View;

/// The value in a slot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[repr(usize)]
pub(crate) enum Datum {
    #[default]
    Unset,
    /// A `forEach` counter, which is never text on the way to an index.
    Counter(u32),
    /// A simple type's value, as it was written.
    Simple(Text),
    Element(Arc<Document>),
    /// See [`Part::CallId`].
    CallId,
    Records(RecordList),
}

/// What goes into or out of an instance, in the order of its WSDL message's parts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message(pub SmallVec<[Part; 2]>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[repr(usize)]
pub enum Part {
    Simple(Text),
    Element(Arc<Document>),
    /// The `id` of a `proc:ProcessorMessage`. SMILA ties a message to its blackboard by it. Here a
    /// call has one blackboard, so it is always `<proc:ReqId>1</proc:ReqId>`.
    CallId,
    /// Records travel as handles to the blackboard.
    Records(Handles),
}

impl Message {
    pub(crate) fn handles_mut(&mut self) -> impl Iterator<Item = &mut Handle> {
        self.0
            .iter_mut()
            .flat_map(|part| if let Part::Records(records) = part { &mut records[..] } else { &mut [] })
    }

    /// The records of the first part that has any.
    #[inline]
    pub fn records(&self) -> &[Handle] {
        let records = self.0.iter().find_map(|part| match part {
            Part::Records(records) => Some(records.as_slice()),
            _ => None,
        });
        records.unwrap_or_default()
    }
}
