//! A batch of equal records as a tree that is not in memory, with short cuts that need no scan.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter;

use millrace_xml::{Name, Node, NodeKind, QName};

pub const NAMESPACE: &str = "http://www.eclipse.org/smila/record";
pub const VALUES: [(&str, &str); 3] = [("Path", "/a/b.html"), ("MimeType", "text/html"), ("Size", "512")];
const RECORDS: usize = 1000;

/// The list, a record in it, or a value of that record. Keys are seen only by `children_where`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch {
    record: Option<u32>,
    value: Option<u32>,
}

impl Batch {
    pub fn new() -> Self {
        Self { record: None, value: None }
    }

    fn child(self, index: usize) -> Option<Self> {
        let child = Some(index as u32);
        match (self.record, self.value) {
            (None, _) if index < RECORDS => Some(Self { record: child, ..self }),
            (Some(_), None) if index < VALUES.len() => Some(Self { value: child, ..self }),
            _ => None,
        }
    }
}

impl<'a> Node<'a> for Batch {
    fn kind(self) -> NodeKind {
        NodeKind::Element
    }

    fn name(self) -> Name<'a> {
        let local = match (self.record, self.value) {
            (None, _) => "RecordList",
            (_, None) => "Record",
            _ => "Val",
        };
        Name { namespace: NAMESPACE, prefix: "", local }
    }

    fn parent(self) -> Option<Self> {
        match self.value {
            Some(_) => Some(Self { value: None, ..self }),
            None => self.record.map(|_| Self::new()),
        }
    }

    fn children(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| self.child(index))
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        iter::empty()
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        iter::empty()
    }

    fn string_value(self) -> Cow<'a, str> {
        match self.value {
            Some(value) => VALUES[value as usize].1.into(),
            None => String::from_iter(self.children().map(Self::string_value)).into(),
        }
    }

    fn document_order(self, other: Self) -> Ordering {
        self.cmp(&other)
    }

    fn nth_child(self, name: &QName, index: usize) -> Option<Self> {
        self.child(index).filter(|child| child.has_name(NodeKind::Element, name))
    }

    fn children_where(self, name: &QName, attribute: &QName, value: &str) -> impl Iterator<Item = Self> {
        let is_keyed = self.record.is_some() && attribute.as_name().is("", "key");
        let index = VALUES.iter().position(|(key, _)| is_keyed && *key == value);
        index.and_then(|index| self.nth_child(name, index)).into_iter()
    }
}
