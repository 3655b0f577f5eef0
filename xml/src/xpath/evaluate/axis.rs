//! The thirteen axes and the node tests.

use std::iter;

use super::{Flow, feed};
use crate::name::same;
use crate::node::ancestors_or_self;
use crate::xpath::ast::{Axis, NodeTest};
use crate::{Node, NodeKind};

/// Visits the nodes on the axis that pass the test, in the axis's own direction.
pub(super) fn visit<'a, N: Node<'a>, Error>(
    axis: Axis,
    test: &NodeTest,
    node: N,
    sink: &mut dyn FnMut(N) -> Result<Flow, Error>,
) -> Result<Flow, Error> {
    let kind = match axis {
        Axis::Attribute => NodeKind::Attribute,
        Axis::Namespace => NodeKind::Namespace,
        _ => NodeKind::Element,
    };
    let mut visitor = Visitor { test, kind, sink };
    match axis {
        Axis::Ancestor => visitor.visit(|| ancestors_or_self(node).skip(1)),
        Axis::AncestorOrSelf => visitor.visit(|| ancestors_or_self(node)),
        Axis::Attribute => visitor.visit(|| node.attributes()),
        Axis::Child => visitor.visit(|| node.children()),
        Axis::Descendant => visitor.visit(|| node.descendants()),
        Axis::DescendantOrSelf => visitor.visit(|| subtree(node)),
        Axis::Following => visitor.visit(|| following(node)),
        Axis::FollowingSibling => visitor.visit(|| node.following_siblings()),
        Axis::Namespace => visitor.visit(|| node.namespaces()),
        Axis::Parent => visitor.visit(|| node.parent().into_iter()),
        Axis::Preceding => visitor.visit(|| preceding(node)),
        Axis::PrecedingSibling => visitor.visit(|| node.preceding_siblings()),
        Axis::Itself => visitor.visit(|| iter::once(node)),
    }
}

struct Visitor<'v, N, Error> {
    test: &'v NodeTest,
    /// The kind of node that a name selects on this axis.
    kind: NodeKind,
    sink: &'v mut dyn FnMut(N) -> Result<Flow, Error>,
}

impl<'a, N: Node<'a>, Error> Visitor<'_, N, Error> {
    /// The iterator is made in here, or one frame would hold those of all thirteen axes.
    #[inline(never)]
    fn visit<I: Iterator<Item = N>>(&mut self, nodes: impl FnOnce() -> I) -> Result<Flow, Error> {
        let (test, kind) = (self.test, self.kind);
        feed(nodes().filter(|&node| passes(test, kind, node)), &mut *self.sink)
    }
}

#[inline]
pub(crate) fn passes<'a, N: Node<'a>>(test: &NodeTest, kind: NodeKind, node: N) -> bool {
    match test {
        NodeTest::Name(name) => node.has_name(kind, name),
        NodeTest::AnyName => node.kind() == kind,
        NodeTest::AnyNameIn(namespace) => node.kind() == kind && same(node.name().namespace, namespace),
        NodeTest::Node => true,
        NodeTest::Text => node.kind() == NodeKind::Text,
        NodeTest::Comment => node.kind() == NodeKind::Comment,
        NodeTest::ProcessingInstruction(target) => {
            node.kind() == NodeKind::ProcessingInstruction
                && target.as_ref().is_none_or(|target| target == node.name().local)
        }
    }
}

fn subtree<'a, N: Node<'a>>(node: N) -> impl Iterator<Item = N> {
    iter::once(node).chain(node.descendants())
}

/// Boxed, as these iterators are large and a predicate may recurse with them on the stack.
fn following<'a, N: Node<'a>>(node: N) -> impl Iterator<Item = N> {
    // An element's content comes after its attributes and namespaces.
    let owner = node.parent().filter(|_| node.kind().is_in_start_tag());
    let content = owner.into_iter().flat_map(N::children);
    let later = ancestors_or_self(node).flat_map(N::following_siblings);
    Box::new(content.chain(later).flat_map(subtree))
}

fn preceding<'a, N: Node<'a>>(node: N) -> impl Iterator<Item = N> {
    let earlier = ancestors_or_self(node).flat_map(N::preceding_siblings);
    Box::new(earlier.flat_map(|sibling| Vec::from_iter(subtree(sibling)).into_iter().rev()))
}
