//! Depth-first traversal without recursion, since a built tree may be of any depth.

use std::iter;

use crate::Node;

pub(crate) enum Edge<N> {
    Enter(N),
    Leave(N),
}

/// Enters and leaves `top` and each of its descendants.
pub(crate) fn walk<'a, N: Node<'a>>(top: N) -> impl Iterator<Item = Edge<N>> {
    let mut open = vec![(top, top.children())];
    let below = iter::from_fn(move || {
        let (node, children) = open.last_mut()?;
        let node = *node;
        Some(match children.next() {
            Some(child) => {
                open.push((child, child.children()));
                Edge::Enter(child)
            }
            None => {
                open.pop();
                Edge::Leave(node)
            }
        })
    });
    iter::once(Edge::Enter(top)).chain(below)
}
