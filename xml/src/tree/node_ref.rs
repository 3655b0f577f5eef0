//! Reading a document.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::{fmt, iter, ptr};

use smallvec::SmallVec;

use super::{Document, Entry, Label, ROOT};
use crate::lexical::{is_space, split_qname};
use crate::name::same;
use crate::node::ancestors_or_self;
use crate::{Name, Node, NodeKind, QName};

/// A node of a [`Document`].
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    document: &'a Document,
    index: u32,
    /// The same as `index`, but for a namespace node. One declaration gives such a node to each
    /// element in its scope, and this is the element.
    place: u32,
}

impl<'a> NodeRef<'a> {
    #[inline]
    pub(super) fn new(document: &'a Document, index: u32) -> Self {
        Self { document, index, place: index }
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    /// The value of the attribute that has this name and no namespace.
    pub fn attribute(self, local: &str) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.name().is("", local)).map(Self::text)
    }

    pub fn child_elements(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.kind() == NodeKind::Element)
    }

    /// The string value, which a document always holds in one piece.
    #[inline]
    pub fn text(self) -> &'a str {
        self.entry().value.of(match self.kind() {
            NodeKind::Root | NodeKind::Element | NodeKind::Text => &self.document.text,
            _ => &self.document.strings,
        })
    }

    /// The byte offset of an element's `<` in the [decoded](crate::decode) source, or 0 if it was built.
    pub fn offset(self) -> usize {
        self.entry().source_offset as usize
    }

    /// The namespace that `prefix` has here. The empty prefix asks for the default namespace.
    pub fn lookup_namespace(self, prefix: &str) -> Option<&'a str> {
        ancestors_or_self(self)
            .flat_map(Self::declarations)
            .find(|declaration| same(declaration.name().local, prefix))
            .map(Self::text)
            .filter(|namespace| !namespace.is_empty())
    }

    /// Reads a value of type `xsd:QName`, in which no prefix means the default namespace.
    /// Gives nothing if it is not a name, or if its prefix is not declared.
    pub fn resolve_qname(self, text: &str) -> Option<QName> {
        let (prefix, local) = split_qname(text.trim_matches(is_space))?;
        let namespace = self.lookup_namespace(prefix);
        let namespace = namespace.or(prefix.is_empty().then_some(""))?;
        Some(QName::new(namespace, local))
    }

    /// Its number in document order. A namespace node has that of its element.
    #[inline]
    pub(crate) fn ordinal(self) -> u32 {
        self.place
    }

    /// Where a text node starts in the string value of the root.
    pub(crate) fn text_offset(self) -> usize {
        self.entry().value.start
    }

    /// The namespaces declared on this very element, `xmlns=""` included.
    pub(super) fn declarations(self) -> impl Iterator<Item = Self> {
        self.start_tag().take_while(|node| node.kind() == NodeKind::Namespace)
    }

    /// The declarations and attributes, also of an element that is still open.
    #[inline]
    pub(crate) fn start_tag(self) -> impl Iterator<Item = Self> {
        let has_tag = matches!(self.kind(), NodeKind::Element | NodeKind::Root);
        let end = if has_tag { self.document.entries.len() } else { 0 };
        (self.index + 1..end as u32)
            .map(move |index| self.at(index))
            .take_while(|node| node.kind().is_in_start_tag())
    }

    pub(super) fn is_id(self) -> bool {
        let key = |&id: &u32| (self.document.attribute_value(id), id);
        let ids = &self.document.ids;
        ids.binary_search_by_key(&key(&self.index), key).is_ok()
    }

    #[inline]
    fn at(self, index: u32) -> Self {
        Self::new(self.document, index)
    }

    #[inline]
    fn entry(self) -> &'a Entry {
        self.document.entry(self.index)
    }

    #[inline]
    fn label(self) -> &'a Label {
        &self.document.labels[self.entry().label as usize]
    }

    /// The node at `start` and its following siblings, up to `end`.
    #[inline]
    fn siblings_between(self, mut start: u32, end: u32) -> impl Iterator<Item = Self> {
        iter::from_fn(move || {
            let node = (start < end).then(|| self.at(start))?;
            start = node.entry().end;
            Some(node)
        })
    }

    fn previous_sibling(self) -> Option<Self> {
        let parent = self.entry().parent;
        // The entry before this one is the last of the previous sibling's subtree.
        ancestors_or_self(self.at(self.index.checked_sub(1)?))
            .take_while(|node| node.index > parent)
            .last()
            .filter(|node| !node.kind().is_in_start_tag())
    }

    #[inline]
    pub(crate) fn order_key(self) -> (u64, u32, u32) {
        let declaration = if self.index == self.place { 0 } else { self.index };
        (self.document.serial(), self.place, declaration)
    }
}

impl<'a> Node<'a> for NodeRef<'a> {
    #[inline]
    fn kind(self) -> NodeKind {
        self.label().kind
    }

    #[inline]
    fn name(self) -> Name<'a> {
        let (label, strings) = (self.label(), &self.document.strings);
        Name {
            namespace: label.binding.namespace.of(strings),
            prefix: label.binding.prefix.of(strings),
            local: label.local.of(strings),
        }
    }

    #[inline]
    fn parent(self) -> Option<Self> {
        if self.index != self.place {
            return Some(self.at(self.place));
        }
        (self.index != ROOT).then(|| self.at(self.entry().parent))
    }

    #[inline]
    fn children(self) -> impl Iterator<Item = Self> {
        let first = self.index + 1 + self.start_tag().count() as u32;
        self.siblings_between(first, self.entry().end)
    }

    #[inline]
    fn attributes(self) -> impl Iterator<Item = Self> {
        self.start_tag().filter(|node| node.kind() == NodeKind::Attribute)
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        let mut visible = SmallVec::<[Self; 8]>::new();
        if self.kind() == NodeKind::Element {
            visible.extend(ancestors_or_self(self).flat_map(Self::declarations));
        }
        // Declarations of one prefix share a label, and the stable sort keeps the nearest first.
        visible.sort_by_key(|declaration| declaration.entry().label);
        visible.dedup_by_key(|declaration| declaration.entry().label);
        visible.sort_unstable_by_key(|declaration| declaration.index);
        visible
            .into_iter()
            .filter(|declaration| !declaration.text().is_empty())
            .map(move |declaration| Self { place: self.index, ..declaration })
    }

    #[inline]
    fn string_value(self) -> Cow<'a, str> {
        Cow::Borrowed(self.text())
    }

    #[inline]
    fn document_order(self, other: Self) -> Ordering {
        self.order_key().cmp(&other.order_key())
    }

    fn element_by_id(self, id: &str) -> Option<Self> {
        let ids = &self.document.ids;
        let first = ids.partition_point(|&index| self.document.attribute_value(index) < id);
        let attribute = self.at(*ids.get(first)?);
        attribute.parent().filter(|_| attribute.text() == id)
    }

    #[inline]
    fn has_name(self, kind: NodeKind, name: &QName) -> bool {
        let (label, strings) = (self.label(), &self.document.strings);
        label.kind == kind
            && label.local.holds(strings, &name.local)
            && label.binding.namespace.holds(strings, &name.namespace)
    }

    #[inline]
    fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.entry().end)
            .map(move |index| self.at(index))
            .filter(|node| !node.kind().is_in_start_tag())
    }

    fn following_siblings(self) -> impl Iterator<Item = Self> {
        let parent = self.parent().filter(|_| !self.kind().is_in_start_tag());
        let end = parent.map_or(0, |parent| parent.entry().end);
        self.siblings_between(self.entry().end, end)
    }

    fn preceding_siblings(self) -> impl Iterator<Item = Self> {
        iter::successors(self.previous_sibling(), |node| node.previous_sibling())
    }

    fn inherits_namespaces(self) -> bool {
        self.declarations().next().is_none()
    }
}

impl PartialEq for NodeRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.place == other.place && ptr::eq(self.document, other.document)
    }
}

impl Eq for NodeRef<'_> {}

impl fmt::Debug for NodeRef<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name, place) = (self.kind(), self.name(), self.place);
        write!(formatter, "{kind:?}({name}) at {place}")
    }
}
