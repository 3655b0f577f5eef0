//! Builds the result tree, or a fragment, within the limit on memory.

use std::ops::Range;
use std::sync::Arc;

use super::Ran;
use super::memory::Account;
use crate::xslt::instruction::{Escaping, Namespaces};
use crate::xslt::output::parts_by_escaping;
use crate::{Builder, Document, Name, Node, NodeKind, NodeRef};

pub(super) struct Sink<'r> {
    builder: Builder,
    /// For each open element.
    scopes: Vec<InScope>,
    text_length: usize,
    /// The parts of all the text that were written with output escaping disabled.
    unescaped: Vec<Range<usize>>,
    /// A tree holds each name once, but its text repeats them.
    name_bytes: usize,
    account: Account<'r>,
}

/// Namespaces that an open element is known to have, so that its children need not declare them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InScope {
    Unknown,
    /// Those of a node, by its document's serial and its index.
    Copied(u64, u32),
    /// Those of a list, by its address.
    Listed(usize),
}

impl InScope {
    #[inline]
    fn copied(node: NodeRef<'_>) -> Self {
        Self::Copied(node.document().serial(), node.ordinal())
    }
}

impl<'r> Sink<'r> {
    pub fn new(account: Account<'r>) -> Self {
        Self {
            builder: Builder::new(),
            scopes: Vec::new(),
            text_length: 0,
            unescaped: Vec::new(),
            name_bytes: 0,
            account,
        }
    }

    pub fn finish(mut self) -> Ran<(Document, Vec<Range<usize>>, Account<'r>)> {
        self.settle()?;
        Ok((self.builder.finish(), self.unescaped, self.account))
    }

    /// Counts what has been added against the limit.
    #[inline]
    pub fn settle(&mut self) -> Ran {
        self.account.set(self.builder.size() + self.name_bytes)
    }

    #[inline]
    pub fn text(&mut self, text: &str, escaping: Escaping) {
        let start = self.text_length;
        self.text_length += text.len();
        self.builder.text(text);
        if escaping == Escaping::Disabled && !text.is_empty() {
            match self.unescaped.last_mut() {
                Some(last) if last.end == start => last.end = self.text_length,
                _ => self.unescaped.push(start..self.text_length),
            }
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.builder.comment(text);
    }

    pub fn processing_instruction(&mut self, target: &str, data: &str) {
        self.name_bytes += target.len();
        self.builder.processing_instruction(target, data);
    }

    #[inline]
    pub fn attribute(&mut self, name: Name<'_>, value: &str) {
        self.name_bytes += name.prefix.len() + name.local.len();
        self.builder.attribute(name, value);
    }

    pub fn start_element(&mut self, name: Name<'_>) {
        self.start(name, InScope::Unknown);
    }

    #[inline]
    pub fn start_literal(&mut self, name: Name<'_>, namespaces: &Namespaces) {
        let scope = InScope::Listed(Arc::as_ptr(namespaces).addr());
        if self.start(name, scope) != scope {
            namespaces.iter().for_each(|(prefix, namespace)| self.builder.namespace(prefix, namespace));
        }
    }

    /// With the element's namespaces, but not its attributes.
    #[inline]
    pub fn start_copy(&mut self, element: NodeRef<'_>) {
        let outer = self.start(element.name(), InScope::copied(element));
        if !element.inherits_namespaces() || element.parent().map(InScope::copied) != Some(outer) {
            self.builder.copy_namespaces(element);
        }
    }

    #[inline]
    pub fn end_element(&mut self) {
        self.scopes.pop();
        self.builder.end_element();
    }

    /// Adds a deep copy. `unescaped` is that of the node's document.
    pub fn copy(&mut self, top: NodeRef<'_>, unescaped: &[Range<usize>]) {
        let depth = self.scopes.len();
        self.copy_shallow(top, unescaped);
        let mut open = Some(top);
        for node in top.descendants() {
            while open != node.parent() {
                self.end_element();
                open = open.and_then(Node::parent);
            }
            self.copy_shallow(node, unescaped);
            if node.kind() == NodeKind::Element {
                open = Some(node);
            }
        }
        while self.scopes.len() > depth {
            self.end_element();
        }
    }

    /// Leaves an element open.
    #[inline]
    pub fn copy_shallow(&mut self, node: NodeRef<'_>, unescaped: &[Range<usize>]) {
        match node.kind() {
            NodeKind::Root => {}
            NodeKind::Element => {
                self.start_copy(node);
                node.attributes().for_each(|attribute| self.attribute(attribute.name(), attribute.text()));
            }
            NodeKind::Attribute => self.attribute(node.name(), node.text()),
            NodeKind::Namespace => {
                self.builder.namespace(node.name().local, node.text());
                if let Some(scope) = self.scopes.last_mut() {
                    *scope = InScope::Unknown;
                }
            }
            NodeKind::Text => parts_by_escaping(node, unescaped, |part, escaping| self.text(part, escaping)),
            NodeKind::Comment => self.comment(node.text()),
            NodeKind::ProcessingInstruction => self.processing_instruction(node.name().local, node.text()),
        }
    }

    /// Gives what is in scope at the parent.
    #[inline]
    fn start(&mut self, name: Name<'_>, scope: InScope) -> InScope {
        let outer = self.scopes.last().copied().unwrap_or(InScope::Unknown);
        self.scopes.push(scope);
        self.name_bytes += 2 * (name.prefix.len() + name.local.len());
        self.builder.start_element(name);
        outer
    }
}
