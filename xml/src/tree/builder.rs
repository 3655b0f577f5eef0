//! Making a document node by node.

use super::start_tag::StartTag;
use super::{Arena, Document};
use crate::walk::{Edge, walk};
use crate::{Name, Node, NodeKind};

/// Makes a [`Document`] in document order.
///
/// Every name ends up bound to its namespace: the builder adds the declarations that are missing,
/// and gives a name another prefix where its own is taken. Text may hold any characters.
///
/// An element's namespaces and attributes come in any order, but before its content. Later ones are
/// ignored, as XSLT has it.
pub struct Builder {
    arena: Arena,
    tag: StartTag,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    pub fn new() -> Self {
        Self { arena: Arena::with_capacity(0), tag: StartTag::default() }
    }

    #[inline]
    pub fn start_element(&mut self, name: Name<'_>) {
        self.content();
        self.tag.start(name);
    }

    /// Declares a namespace on the open element, in place of an earlier one with this prefix.
    pub fn namespace(&mut self, prefix: &str, uri: &str) {
        self.tag.declare(prefix, uri);
    }

    /// Sets an attribute of the open element, in place of an earlier one with this name.
    #[inline]
    pub fn attribute(&mut self, name: Name<'_>, value: &str) {
        self.tag.set_attribute(name, value);
    }

    /// Adjacent text becomes one node, and empty text none.
    #[inline]
    pub fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.content().text(text);
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.content().comment(text);
    }

    pub fn processing_instruction(&mut self, target: &str, data: &str) {
        self.content().processing_instruction(target, data);
    }

    /// Does nothing if no element is open.
    #[inline]
    pub fn end_element(&mut self) {
        let arena = self.content();
        if arena.is_in_element() {
            arena.close_element();
        }
    }

    /// Ends the elements that are still open.
    pub fn finish(mut self) -> Document {
        self.content();
        self.arena.finish()
    }

    /// Adds a deep copy of `node`, with the namespaces in scope. A root stands for its children.
    pub fn copy<'a, N: Node<'a>>(&mut self, node: N) {
        for edge in walk(node) {
            match edge {
                Edge::Enter(entered) => self.copy_shallow(entered, entered == node),
                Edge::Leave(left) if left.kind() == NodeKind::Element => self.end_element(),
                Edge::Leave(_) => {}
            }
        }
    }

    /// Declares the namespaces in scope at `node` on the open element.
    pub fn copy_namespaces<'a, N: Node<'a>>(&mut self, node: N) {
        for namespace in node.namespaces() {
            self.namespace(namespace.name().local, &namespace.string_value());
        }
    }

    /// About how many bytes it holds.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.arena.size() + self.tag.size()
    }

    fn copy_shallow<'a, N: Node<'a>>(&mut self, node: N, is_top: bool) {
        match node.kind() {
            NodeKind::Root => {}
            NodeKind::Element => {
                self.start_element(node.name());
                if is_top || !node.inherits_namespaces() {
                    // A default namespace of the new parent would change what QName values mean.
                    self.namespace("", "");
                    self.copy_namespaces(node);
                }
                for attribute in node.attributes() {
                    self.attribute(attribute.name(), &attribute.string_value());
                }
            }
            NodeKind::Attribute => self.attribute(node.name(), &node.string_value()),
            NodeKind::Namespace => self.namespace(node.name().local, &node.string_value()),
            NodeKind::Text => self.text(&node.string_value()),
            NodeKind::Comment => self.comment(&node.string_value()),
            NodeKind::ProcessingInstruction => {
                self.processing_instruction(node.name().local, &node.string_value());
            }
        }
    }

    /// Completes the start tag, if one is waiting, so that content can follow.
    #[inline]
    fn content(&mut self) -> &mut Arena {
        self.tag.write(&mut self.arena);
        &mut self.arena
    }
}
