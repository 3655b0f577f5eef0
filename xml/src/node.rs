//! What XPath needs to know of a tree, so that it can walk trees that are not XML in memory.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter;

use crate::name::same;
use crate::walk::{Edge, walk};
use crate::xpath::string_to_number;
use crate::{Name, QName};

/// The seven kinds of node in XPath's data model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Root,
    Element,
    Attribute,
    Namespace,
    Text,
    Comment,
    ProcessingInstruction,
}

impl NodeKind {
    /// Attributes and namespaces have a parent, but are not among its children.
    pub(crate) fn is_in_start_tag(self) -> bool {
        matches!(self, Self::Attribute | Self::Namespace)
    }
}

/// A place in a tree that lives for `'a`. Two nodes are equal when they are the same place.
pub trait Node<'a>: Copy + Eq {
    fn kind(self) -> NodeKind;
    /// Empty for the root, text and comments.
    fn name(self) -> Name<'a>;
    /// A tree may start at an element, which then has no parent.
    fn parent(self) -> Option<Self>;
    fn children(self) -> impl Iterator<Item = Self>;
    fn attributes(self) -> impl Iterator<Item = Self>;
    /// The namespaces in scope. Each has its prefix as local name and its URI as string value.
    fn namespaces(self) -> impl Iterator<Item = Self>;
    fn string_value(self) -> Cow<'a, str>;
    /// Nodes of different trees come in any fixed order. The iterators above follow this order.
    fn document_order(self, other: Self) -> Ordering;

    /// The element of this tree that has an attribute of type ID with this value.
    fn element_by_id(self, _id: &str) -> Option<Self> {
        None
    }

    // The rest are short cuts with default bodies, for trees that can answer without a scan.

    fn number_value(self) -> f64 {
        string_to_number(&self.string_value())
    }

    fn has_name(self, kind: NodeKind, name: &QName) -> bool {
        self.kind() == kind && self.name().is(&name.namespace, &name.local)
    }

    fn attribute_named(self, name: &QName) -> Option<Self> {
        self.attributes().find(|attribute| attribute.has_name(NodeKind::Attribute, name))
    }

    /// The child elements of this name.
    fn children_named(self, name: &QName) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.has_name(NodeKind::Element, name))
    }

    /// The child element of this name at `index`, counted from 0.
    fn nth_child(self, name: &QName, index: usize) -> Option<Self> {
        self.children_named(name).nth(index)
    }

    fn count_children(self, name: &QName) -> usize {
        self.children_named(name).count()
    }

    /// The child elements of this name whose `attribute` is `value`.
    fn children_where(self, name: &QName, attribute: &QName, value: &str) -> impl Iterator<Item = Self> {
        self.children_named(name).filter(move |child| {
            let found = child.attribute_named(attribute);
            found.is_some_and(|found| same(&found.string_value(), value))
        })
    }

    /// In document order, without this node.
    fn descendants(self) -> impl Iterator<Item = Self> {
        walk(self).skip(1).filter_map(|edge| match edge {
            Edge::Enter(node) => Some(node),
            Edge::Leave(_) => None,
        })
    }

    /// The nearest first.
    fn following_siblings(self) -> impl Iterator<Item = Self> {
        siblings_and_self(self).skip_while(move |sibling| *sibling != self).skip(1)
    }

    /// The nearest first.
    fn preceding_siblings(self) -> impl Iterator<Item = Self> {
        let before = siblings_and_self(self).take_while(|sibling| *sibling != self);
        Vec::from_iter(before).into_iter().rev()
    }

    /// True if this element is known to have just the namespaces of its parent, which spares a
    /// copy from listing them again.
    fn inherits_namespaces(self) -> bool {
        false
    }
}

fn siblings_and_self<'a, N: Node<'a>>(node: N) -> impl Iterator<Item = N> {
    let parent = node.parent().filter(|_| !node.kind().is_in_start_tag());
    parent.into_iter().flat_map(N::children)
}

pub(crate) fn ancestors_or_self<'a, N: Node<'a>>(node: N) -> impl Iterator<Item = N> {
    iter::successors(Some(node), |node| node.parent())
}
