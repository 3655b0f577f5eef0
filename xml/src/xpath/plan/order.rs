//! What is known, without sorting, of the order in which steps yield their nodes.

use super::{Candidates, Step};
use crate::xpath::ast::Axis;

/// Each promises all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::xpath) enum Order {
    /// A node may come more than once.
    Any,
    Distinct,
    Document,
    /// No node is inside another, so their subtrees are in document order too.
    Disjoint,
    Single,
}

impl Order {
    pub(super) fn after_steps(self, steps: &[Step]) -> Self {
        steps.iter().fold(self, |order, step| {
            order.after(match step.candidates {
                Candidates::Children(_) | Candidates::ChildrenWhere { .. } => Axis::Child,
                Candidates::Attribute(_) => Axis::Attribute,
                Candidates::Axis(axis, _) => axis,
            })
        })
    }

    fn after(self, axis: Axis) -> Self {
        use Axis::*;
        match (self, axis) {
            (Self::Any, _) | (_, Itself) | (Self::Single, Parent) => self,
            (Self::Distinct, Child | Attribute | Namespace) | (Self::Document, Child) => Self::Distinct,
            (_, Child | Attribute | Namespace) | (Self::Single, FollowingSibling) => Self::Disjoint,
            (Self::Single | Self::Disjoint, Descendant | DescendantOrSelf) | (Self::Single, Following) => {
                Self::Document
            }
            (Self::Single, Ancestor | AncestorOrSelf | Preceding | PrecedingSibling) => Self::Distinct,
            _ => Self::Any,
        }
    }
}
