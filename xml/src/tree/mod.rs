//! The tree: one array of nodes in document order, and two buffers of text.

mod arena;
mod builder;
mod node_ref;
mod prune;
mod space;
mod start_tag;
mod stored;
mod write;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use arena::{Arena, Binding};
pub use builder::Builder;
pub use node_ref::NodeRef;
pub(crate) use start_tag::may_declare;
pub use write::to_xml;
pub(crate) use write::{comment_text, escape_in_attribute, escape_in_text, instruction_text, name_in_tag};

use crate::NodeKind;

/// An XML tree that never changes.
#[derive(Clone)]
pub struct Document {
    /// An element is followed by its namespace declarations, its attributes and its descendants.
    entries: Vec<Entry>,
    labels: Vec<Label>,
    /// The text nodes and nothing else, so that an element's string value is one slice of it.
    text: String,
    /// Names, and the values of all other nodes.
    strings: String,
    /// The attributes of type ID, by value and then in document order.
    ids: Vec<u32>,
    /// The names and system identifiers of the DTD's `NDATA` entities.
    unparsed_entities: Vec<(String, String)>,
    serial: Serial,
}

/// Tells documents apart, and orders them by age, which unlike an address is the same in every run.
struct Serial(u64);

impl Serial {
    fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A copy is another document.
impl Clone for Serial {
    fn clone(&self) -> Self {
        Self::next()
    }
}

#[derive(Clone, Copy)]
struct Entry {
    label: u32,
    parent: u32,
    /// The first entry after this one's subtree.
    end: u32,
    source_offset: u32,
    value: Span,
}

/// A kind and a name, shared by all the nodes that have them.
#[derive(Clone, Copy)]
struct Label {
    kind: NodeKind,
    binding: Binding,
    local: Span,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Span {
    start: usize,
    end: usize,
}

impl Span {
    #[inline]
    fn append(buffer: &mut String, text: &str) -> Self {
        let start = buffer.len();
        // Most prefixes and namespaces are empty, and need no call of `memcpy`.
        if !text.is_empty() {
            buffer.push_str(text);
        }
        Self { start, end: buffer.len() }
    }

    #[inline]
    fn of(self, buffer: &str) -> &str {
        &buffer[self.start..self.end]
    }

    /// Most comparisons fail on the length, and then never touch the buffer.
    #[inline]
    fn holds(self, buffer: &str, text: &str) -> bool {
        self.end - self.start == text.len()
            && (text.is_empty() || &buffer.as_bytes()[self.start..self.end] == text.as_bytes())
    }
}

const ROOT: u32 = 0;

impl Document {
    /// The root node, which is the parent of the root element.
    pub fn root(&self) -> NodeRef<'_> {
        NodeRef::new(self, ROOT)
    }

    pub fn root_element(&self) -> Option<NodeRef<'_>> {
        self.root().child_elements().next()
    }

    /// The system identifier of an `NDATA` entity, as the DTD has it.
    pub fn unparsed_entity(&self, name: &str) -> Option<&str> {
        let entity = self.unparsed_entities.iter().find(|(declared, _)| declared == name);
        entity.map(|(_, identifier)| identifier.as_str())
    }

    /// No other document of this process has the same.
    #[inline]
    pub(crate) fn serial(&self) -> u64 {
        self.serial.0
    }

    /// The node of this [`NodeRef::ordinal`].
    #[inline]
    pub(crate) fn node(&self, index: u32) -> NodeRef<'_> {
        NodeRef::new(self, index)
    }

    /// About how many bytes it takes.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        size_of_val(&*self.entries) + size_of_val(&*self.labels) + self.text.len() + self.strings.len()
    }

    #[inline]
    fn entry(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    fn attribute_value(&self, index: u32) -> &str {
        self.entry(index).value.of(&self.strings)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let xml = to_xml(self.root());
        formatter.debug_tuple("Document").field(&xml).finish()
    }
}
