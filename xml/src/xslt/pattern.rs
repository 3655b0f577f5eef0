//! Compiled patterns. They are matched from their last step upwards.

use super::instruction::Expression;
use crate::NodeKind;
use crate::xpath::ast::NodeTest;

pub(super) struct Pattern {
    pub alternatives: Vec<PathPattern>,
    /// Whether it reads a local variable or `current()`, so that a node may match only at times.
    pub is_variable: bool,
}

pub(super) struct PathPattern {
    /// The runs of steps between `//`s. Both the runs and their steps go from right to left.
    pub runs: Vec<Vec<Step>>,
    pub default_priority: f64,
    /// Whether it matches every node that the index of rules offers it for.
    pub is_plain: bool,
}

impl PathPattern {
    /// The step that the matched node itself must pass.
    pub fn last_step(&self) -> &Step {
        &self.runs[0][0]
    }

    pub fn may_match_attributes(&self) -> bool {
        matches!(self.last_step(), Step::Anchor(_) | Step::Named { kind: NodeKind::Attribute, .. })
    }
}

pub(super) enum Step {
    Root,
    /// `id()` or `key()`, evaluated at the root.
    Anchor(Membership),
    Named {
        /// Elements on the child axis, attributes on the attribute axis.
        kind: NodeKind,
        test: NodeTest,
        predicates: Predicates,
    },
}

pub(super) enum Predicates {
    /// None looks at a position, so a node is tested alone.
    Conditions(Vec<Expression>),
    /// The whole step, evaluated at the parent.
    Positional(Membership),
}

/// Passes the nodes that an expression selects.
pub(super) struct Membership {
    pub select: Box<Expression>,
    /// Where the selected nodes are remembered, unless the pattern is variable.
    pub memo: Option<usize>,
}
