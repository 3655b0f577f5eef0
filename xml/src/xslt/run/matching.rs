//! Whether a node matches a pattern.

use super::scope::Frame;
use super::{Ran, Run};
use crate::xpath::{Context, passes};
use crate::xslt::pattern::{Membership, PathPattern, Pattern, Predicates, Step};
use crate::{Node, NodeKind, NodeRef};

impl Run<'_> {
    pub(super) fn matches(&self, pattern: &Pattern, node: NodeRef<'_>, frame: &Frame<'_>) -> Ran<bool> {
        for alternative in &pattern.alternatives {
            if self.matches_path(alternative, node, frame)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the nearest place for each run, which leaves the most ancestors for the others.
    pub(super) fn matches_path(
        &self,
        pattern: &PathPattern,
        node: NodeRef<'_>,
        frame: &Frame<'_>,
    ) -> Ran<bool> {
        let mut start = Some(node);
        for (index, run) in pattern.runs.iter().enumerate() {
            loop {
                let Some(node) = start else {
                    return Ok(false);
                };
                match self.top_of_run(run, node, frame)? {
                    Some(top) => break start = top.parent(),
                    None => start = node.parent().filter(|_| index > 0),
                }
            }
        }
        Ok(true)
    }

    /// The node that passes the leftmost step, if the run matches upwards from `node`.
    #[inline]
    fn top_of_run<'n>(&self, run: &[Step], node: NodeRef<'n>, frame: &Frame<'_>) -> Ran<Option<NodeRef<'n>>> {
        let mut top = None::<NodeRef<'n>>;
        for step in run {
            top = top.map_or(Some(node), Node::parent);
            match top {
                Some(node) if self.passes_step(step, node, frame)? => {}
                _ => return Ok(None),
            }
        }
        Ok(top)
    }

    #[inline]
    fn passes_step(&self, step: &Step, node: NodeRef<'_>, frame: &Frame<'_>) -> Ran<bool> {
        let (kind, test, predicates) = match step {
            _ if node.kind() == NodeKind::Namespace => return Ok(false),
            Step::Root => return Ok(node.kind() == NodeKind::Root),
            Step::Anchor(anchor) => return self.is_member(anchor, node.document().root(), node, frame),
            Step::Named { kind, test, predicates } => (*kind, test, predicates),
        };
        let is_on_axis = (kind == NodeKind::Attribute) == (node.kind() == NodeKind::Attribute);
        let Some(parent) = node.parent().filter(|_| is_on_axis && passes(test, kind, node)) else {
            return Ok(false);
        };
        match predicates {
            Predicates::Positional(step) => self.is_member(step, parent, node, frame),
            Predicates::Conditions(conditions) => {
                for condition in conditions {
                    if !self.holds_in(condition, &Context::at(Some(node)), frame)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }

    /// Remembering the answer for all of `origin`'s nodes keeps `item[last()]` linear.
    #[inline(never)]
    fn is_member(
        &self,
        membership: &Membership,
        origin: NodeRef<'_>,
        node: NodeRef<'_>,
        frame: &Frame<'_>,
    ) -> Ran<bool> {
        let key = membership.memo.map(|memo| (memo, origin.ordinal()));
        if let Some(key) = key
            && let Some(members) = self.trees.of(node.document()).members.get(&key)
        {
            return Ok(members.binary_search(&node.ordinal()).is_ok());
        }
        let members = self.nodes_in(&membership.select, &Context::at(Some(origin)), frame)?;
        if let Some(key) = key {
            self.trees
                .of(node.document())
                .members
                .insert(key, members.iter().map(|member| member.ordinal()).collect());
        }
        Ok(members.contains(&node))
    }
}
