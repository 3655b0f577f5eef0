use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use either::Either::{Left, Right};
use millrace_xml::{Builder, Document, Name, Node, NodeKind, NodeRef, QName};

use super::{Datum, RecordNode};
use crate::names::PROC;

static CALL_ID: LazyLock<Document> = LazyLock::new(|| {
    let mut builder = Builder::new();
    builder.start_element(Name { namespace: PROC, prefix: "", local: "ReqId" });
    builder.text("1");
    builder.end_element();
    builder.finish()
});

/// A node in any variable, so that one expression can mix XML and records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View<'a> {
    Xml(NodeRef<'a>),
    Record(RecordNode<'a>),
}

impl<'a> View<'a> {
    /// The element that `datum` is, if it is one.
    #[inline]
    pub(crate) fn of(datum: &'a Datum) -> Option<Self> {
        match datum {
            Datum::Element(document) => document.root_element().map(Self::Xml),
            Datum::CallId => CALL_ID.root_element().map(Self::Xml),
            Datum::Records(list) => Some(Self::Record(RecordNode::root(list))),
            Datum::Unset | Datum::Counter(_) | Datum::Simple(_) => None,
        }
    }

    pub(crate) fn shares_tree_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Xml(left), Self::Xml(right)) => std::ptr::eq(left.document(), right.document()),
            (Self::Record(left), Self::Record(right)) => left.list_element() == right.list_element(),
            _ => false,
        }
    }

    pub(crate) fn as_record_node(self) -> Option<RecordNode<'a>> {
        match self {
            Self::Xml(_) => None,
            Self::Record(node) => Some(node),
        }
    }
}

/// Asks the node inside, and wraps the nodes that it answers with.
macro_rules! delegate {
    (value: $view:ident.$method:ident($($argument:ident),*)) => {
        match $view {
            View::Xml(node) => node.$method($($argument),*),
            View::Record(node) => node.$method($($argument),*),
        }
    };
    (node: $view:ident.$method:ident($($argument:ident),*)) => {
        match $view {
            View::Xml(node) => node.$method($($argument),*).map(View::Xml),
            View::Record(node) => node.$method($($argument),*).map(View::Record),
        }
    };
    (nodes: $view:ident.$method:ident($($argument:ident),*)) => {
        match $view {
            View::Xml(node) => Left(node.$method($($argument),*).map(View::Xml)),
            View::Record(node) => Right(node.$method($($argument),*).map(View::Record)),
        }
    };
}

impl<'a> Node<'a> for View<'a> {
    #[inline]
    fn kind(self) -> NodeKind {
        delegate!(value: self.kind())
    }

    #[inline]
    fn name(self) -> Name<'a> {
        delegate!(value: self.name())
    }

    fn parent(self) -> Option<Self> {
        delegate!(node: self.parent())
    }

    fn children(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.children())
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.attributes())
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.namespaces())
    }

    #[inline]
    fn string_value(self) -> Cow<'a, str> {
        delegate!(value: self.string_value())
    }

    fn document_order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Xml(left), Self::Xml(right)) => left.document_order(right),
            (Self::Record(left), Self::Record(right)) => left.document_order(right),
            (Self::Xml(_), Self::Record(_)) => Ordering::Less,
            (Self::Record(_), Self::Xml(_)) => Ordering::Greater,
        }
    }

    #[inline]
    fn number_value(self) -> f64 {
        delegate!(value: self.number_value())
    }

    #[inline]
    fn nth_child(self, name: &QName, index: usize) -> Option<Self> {
        delegate!(node: self.nth_child(name, index))
    }

    #[inline]
    fn count_children(self, name: &QName) -> usize {
        delegate!(value: self.count_children(name))
    }

    #[inline]
    fn children_where(self, name: &QName, attribute: &QName, value: &str) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.children_where(name, attribute, value))
    }

    fn children_named(self, name: &QName) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.children_named(name))
    }

    fn descendants(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.descendants())
    }

    fn following_siblings(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.following_siblings())
    }

    fn preceding_siblings(self) -> impl Iterator<Item = Self> {
        delegate!(nodes: self.preceding_siblings())
    }

    fn element_by_id(self, id: &str) -> Option<Self> {
        delegate!(node: self.element_by_id(id))
    }

    fn inherits_namespaces(self) -> bool {
        delegate!(value: self.inherits_namespaces())
    }
}
