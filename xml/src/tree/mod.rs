//! The tree: one array of nodes in document order, and two buffers of text.

mod arena;
mod builder;
mod node_ref;
mod start_tag;
mod stored;
mod write;

use std::fmt;

pub(crate) use arena::{Arena, Binding};
pub use builder::Builder;
pub use node_ref::NodeRef;
pub(crate) use start_tag::may_declare;
pub use write::to_xml;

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
        buffer.push_str(text);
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
