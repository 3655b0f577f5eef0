//! Appends nodes to a document. It trusts its callers: the parser, the builder and the loader.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Document, Entry, Label, NodeRef, ROOT, Serial, Span};
use crate::{NodeKind, XML_NAMESPACE};

/// A prefix with its namespace. The default is no prefix and no namespace.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Binding {
    pub(super) prefix: Span,
    pub(super) namespace: Span,
}

/// The kinds that have no name. They are the first labels of every document.
const NAMELESS: [NodeKind; 3] = [NodeKind::Root, NodeKind::Text, NodeKind::Comment];
const ROOT_LABEL: u32 = 0;
const TEXT_LABEL: u32 = 1;
const COMMENT_LABEL: u32 = 2;

pub(crate) struct Arena {
    document: Document,
    /// The innermost open element, or the root.
    open: u32,
    /// The declarations of the open elements, each with its element, the innermost last.
    scope: Vec<(u32, Binding)>,
    /// Labels with their hashes.
    interned: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
}

impl Arena {
    /// Makes room for a document of about `size` bytes of XML.
    pub fn with_capacity(size: usize) -> Self {
        let names = if size < 1024 { 14 } else { 56 };
        let mut labels = Vec::with_capacity(names);
        labels.extend(NAMELESS.map(|kind| Label {
            kind,
            binding: Binding::default(),
            local: Span::default(),
        }));
        let mut arena = Self {
            document: Document {
                entries: Vec::with_capacity(8 + size / 16),
                labels,
                text: String::with_capacity(size / 2),
                strings: String::with_capacity(128 + size / 8),
                ids: Vec::new(),
                unparsed_entities: Vec::new(),
                serial: Serial::next(),
            },
            open: ROOT,
            scope: Vec::new(),
            interned: HashTable::with_capacity(names),
            hasher: DefaultHashBuilder::default(),
        };
        arena.push(ROOT_LABEL, Span::default());
        arena.declare("xml", XML_NAMESPACE);
        arena
    }

    pub fn finish(mut self) -> Document {
        while self.is_in_element() {
            self.close_element();
        }
        self.close_element();
        let mut document = self.document;
        let mut ids = std::mem::take(&mut document.ids);
        ids.sort_by_key(|&id| document.attribute_value(id));
        document.ids = ids;
        document
    }

    pub fn is_in_element(&self) -> bool {
        self.open != ROOT
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.document.size()
    }

    pub fn unparsed_entity(&mut self, name: String, identifier: String) {
        self.document.unparsed_entities.push((name, identifier));
    }

    pub fn open_node(&self) -> NodeRef<'_> {
        NodeRef::new(&self.document, self.open)
    }

    /// The name comes later, by [`Self::label_element`], as it depends on the declarations.
    #[inline]
    pub fn open_element(&mut self, source_offset: u32) {
        let start = self.document.text.len();
        self.open = self.push(ROOT_LABEL, Span { start, end: start });
        self.open_entry().source_offset = source_offset;
    }

    #[inline]
    pub fn label_element(&mut self, label: u32) {
        self.open_entry().label = label;
    }

    #[inline]
    pub fn close_element(&mut self) {
        let (closed, end, text_end) = (self.open, self.next_index(), self.document.text.len());
        let entry = self.open_entry();
        entry.end = end;
        entry.value.end = text_end;
        self.open = entry.parent;
        while self.scope.pop_if(|(owner, _)| *owner == closed).is_some() {}
    }

    pub fn declare(&mut self, prefix: &str, namespace: &str) -> Binding {
        let label = self.label(NodeKind::Namespace, Binding::default(), prefix);
        let binding = Binding {
            prefix: self.document.labels[label as usize].local,
            namespace: self.push_with_value(label, namespace),
        };
        self.scope.push((self.open, binding));
        binding
    }

    pub fn attribute(&mut self, label: u32, value: &str, is_id: bool) {
        if is_id {
            self.document.ids.push(self.next_index());
        }
        self.push_with_value(label, value);
    }

    /// Joins the text node before it, if there is one.
    #[inline]
    pub fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let span = Span::append(&mut self.document.text, text);
        match self.document.entries.last_mut() {
            Some(last) if last.label == TEXT_LABEL && last.parent == self.open => {
                last.value.end = span.end;
            }
            _ => {
                self.push(TEXT_LABEL, span);
            }
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.push_with_value(COMMENT_LABEL, text);
    }

    pub fn processing_instruction(&mut self, target: &str, data: &str) {
        let label = self.label(NodeKind::ProcessingInstruction, Binding::default(), target);
        self.push_with_value(label, data);
    }

    /// What `prefix` means in a name of this kind: an attribute ignores the default namespace.
    #[inline]
    pub fn binding(&self, kind: NodeKind, prefix: &str) -> Option<Binding> {
        if prefix.is_empty() && kind == NodeKind::Attribute {
            return Some(Binding::default());
        }
        self.bindings()
            .find(|binding| binding.prefix.holds(&self.document.strings, prefix))
            .or(prefix.is_empty().then(Binding::default))
    }

    /// A prefix in scope that gives a name of this kind the namespace.
    pub fn binding_for(&self, kind: NodeKind, namespace: &str) -> Option<Binding> {
        self.bindings().find(|&binding| {
            self.binds(binding, namespace)
                && self.binding(kind, binding.prefix.of(&self.document.strings)) == Some(binding)
        })
    }

    pub fn binds(&self, binding: Binding, namespace: &str) -> bool {
        binding.namespace.holds(&self.document.strings, namespace)
    }

    /// The nearest first, hidden ones included.
    pub fn bindings(&self) -> impl ExactSizeIterator<Item = Binding> {
        self.scope.iter().rev().map(|&(_, binding)| binding)
    }

    pub fn label(&mut self, kind: NodeKind, binding: Binding, local: &str) -> u32 {
        self.known_label(kind, binding, local).unwrap_or_else(|| self.new_label(kind, binding, local))
    }

    #[inline]
    pub fn known_label(&self, kind: NodeKind, binding: Binding, local: &str) -> Option<u32> {
        let found = self.interned.find(self.hash(binding, local), |&(_, id)| {
            let label = &self.document.labels[id as usize];
            label.kind == kind && label.binding == binding && label.local.holds(&self.document.strings, local)
        });
        found.map(|&(_, id)| id)
    }

    fn new_label(&mut self, kind: NodeKind, binding: Binding, local: &str) -> u32 {
        let (hash, id) = (self.hash(binding, local), self.document.labels.len() as u32);
        let local = Span::append(&mut self.document.strings, local);
        self.document.labels.push(Label { kind, binding, local });
        self.interned.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }

    #[inline]
    fn hash(&self, binding: Binding, local: &str) -> u64 {
        self.hasher.hash_one((binding.namespace.start, local))
    }

    #[inline]
    fn push_with_value(&mut self, label: u32, value: &str) -> Span {
        let span = Span::append(&mut self.document.strings, value);
        self.push(label, span);
        span
    }

    #[inline]
    fn push(&mut self, label: u32, value: Span) -> u32 {
        let index = self.next_index();
        self.document.entries.push(Entry {
            label,
            parent: self.open,
            end: index + 1,
            source_offset: 0,
            value,
        });
        index
    }

    #[inline]
    fn next_index(&self) -> u32 {
        self.document.entries.len() as u32
    }

    #[inline]
    fn open_entry(&mut self) -> &mut Entry {
        &mut self.document.entries[self.open as usize]
    }
}
