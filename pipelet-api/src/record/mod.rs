//! The data model: records, and the values in them.

mod bytes;
mod decimal;
mod map;
mod text;
mod typed;
mod value;

use std::ops::{Deref, DerefMut};

use abi_stable::StableAbi;
use abi_stable::std_types::{RVec, Tuple2};

pub use bytes::{Bytes, Text};
pub use decimal::Decimal;
pub use map::{Key, Map};
pub use typed::TypeError;
pub use value::{Seq, Value};

use crate::Attachment;

/// Ordered attributes and named binary attachments. It dereferences to the [`Map`] of attributes.
#[repr(C)]
#[derive(Clone, Debug, Default, StableAbi)]
pub struct Record {
    attributes: Map,
    attachments: RVec<Tuple2<Text, Attachment>>,
}

impl Record {
    /// The attribute that holds a record's ID.
    pub const ID: &str = "_recordid";
    /// The attribute that names where a record came from.
    pub const SOURCE: &str = "_source";
    /// On a page, chunk or other part: the ID of the document that it was first cut from.
    pub const DOCUMENT_ID: &str = "_documentId";
    /// The map in which a record overrides pipelets' parameters.
    pub const PARAMETERS: &str = "_parameters";
    /// The key under which JSON shows attachments.
    pub const ATTACHMENTS: &str = "_attachments";

    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// The ID as text, if there is one.
    pub fn id(&self) -> Option<std::borrow::Cow<'_, str>> {
        self.get(Self::ID).and_then(Value::to_str)
    }

    /// The [`DOCUMENT_ID`](Self::DOCUMENT_ID) for the parts of this record.
    pub fn document_id(&self) -> Option<std::borrow::Cow<'_, str>> {
        self.get(Self::DOCUMENT_ID).and_then(Value::to_str).or_else(|| self.id())
    }

    pub fn attachment(&self, name: &str) -> Option<&Attachment> {
        self.attachments().find(|(key, _)| *key == name).map(|(_, attachment)| attachment)
    }

    pub fn set_attachment(&mut self, name: impl Into<Text>, content: impl Into<Attachment>) {
        let entry = Tuple2(name.into(), content.into());
        match self.attachments.iter_mut().find(|old| old.0 == entry.0) {
            Some(old) => *old = entry,
            None => self.attachments.push(entry),
        }
    }

    /// For a name that is known to be new.
    pub(crate) fn push_attachment(&mut self, name: Text, content: Attachment) {
        self.attachments.push(Tuple2(name, content));
    }

    pub fn remove_attachment(&mut self, name: &str) -> Option<Attachment> {
        let index = self.attachments().position(|(key, _)| key == name)?;
        Some(self.attachments.remove(index).1)
    }

    #[inline]
    pub fn attachments(&self) -> impl ExactSizeIterator<Item = (&Text, &Attachment)> {
        self.attachments.iter().map(|entry| (&entry.0, &entry.1))
    }

    pub fn into_attributes(self) -> Map {
        self.attributes
    }
}

impl From<Map> for Record {
    #[inline]
    fn from(attributes: Map) -> Self {
        Self { attributes, attachments: RVec::new() }
    }
}

impl Deref for Record {
    type Target = Map;

    #[inline]
    fn deref(&self) -> &Map {
        &self.attributes
    }
}

impl DerefMut for Record {
    #[inline]
    fn deref_mut(&mut self) -> &mut Map {
        &mut self.attributes
    }
}
