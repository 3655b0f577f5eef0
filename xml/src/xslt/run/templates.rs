//! Going through lists of nodes, and finding and calling templates.

use std::ops::Range;

use smallvec::SmallVec;

use super::scope::Frame;
use super::sink::Sink;
use super::variables::Binding;
use super::{Failure, Ran, Run};
use crate::xslt::TransformErrorKind as Kind;
use crate::xslt::instruction::{Argument, Escaping, Instruction, Select, Selection};
use crate::{Node, NodeKind, NodeRef};

impl Run<'_> {
    #[inline(never)]
    pub(super) fn for_each(
        &self,
        selection: &Selection,
        body: &[Instruction],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        self.visit(selection, frame, |node, position, size| {
            self.execute(body, &Frame { node, position, size, rule: None, ..*frame }, out)
        })
    }

    #[inline(never)]
    pub(super) fn apply_templates(
        &self,
        selection: &Selection,
        mode: usize,
        arguments: &[Argument],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        self.with_arguments(arguments, frame, |arguments| {
            self.visit(selection, frame, |node, position, size| {
                self.apply(&Frame { position, size, arguments, ..Frame::at(node) }, mode, None, out)
            })
        })
    }

    #[inline(never)]
    pub(super) fn apply_imports(&self, frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        let rule = frame.rule.ok_or_else(|| Failure::new(Kind::NoCurrentRule))?;
        self.apply(&Frame { locals: None, arguments: &[], ..*frame }, rule.mode, Some(&rule.imports), out)
    }

    #[inline(never)]
    pub(super) fn call_template(
        &self,
        template: usize,
        arguments: &[Argument],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        self.with_arguments(arguments, frame, |arguments| {
            self.execute(&self.program.templates[template], &Frame { locals: None, arguments, ..*frame }, out)
        })
    }

    /// Runs the best rule for the frame's node, among those of the given precedences.
    pub(super) fn apply(
        &self,
        frame: &Frame<'_>,
        mode: usize,
        precedences: Option<&Range<usize>>,
        out: &mut Sink<'_>,
    ) -> Ran {
        for rule in self.program.modes[mode].candidates(frame.node) {
            if precedences.is_none_or(|allowed| allowed.contains(&rule.imports.end))
                && (rule.pattern.is_plain || self.matches_path(&rule.pattern, frame.node, frame)?)
            {
                return self.execute(
                    &self.program.templates[rule.template],
                    &Frame { rule: Some(rule), ..*frame },
                    out,
                );
            }
        }
        self.built_in_rule(frame.node, mode, out)
    }

    fn built_in_rule(&self, node: NodeRef<'_>, mode: usize, out: &mut Sink<'_>) -> Ran {
        match node.kind() {
            NodeKind::Root | NodeKind::Element => self.nested(|| {
                each(
                    || node.children(),
                    |node, position, size| {
                        self.apply(&Frame { position, size, ..Frame::at(node) }, mode, None, out)
                    },
                )
            }),
            NodeKind::Text | NodeKind::Attribute => {
                out.text(node.text(), Escaping::Enabled);
                out.settle()
            }
            _ => Ok(()),
        }
    }

    /// Passes each selected node, its position and the number of nodes.
    #[inline]
    fn visit(
        &self,
        selection: &Selection,
        frame: &Frame<'_>,
        mut visit: impl FnMut(NodeRef<'_>, usize, usize) -> Ran,
    ) -> Ran {
        let (parent, is_sorted) = (frame.node, !selection.sorts.is_empty());
        let mut nodes = match &selection.select {
            Select::Expression(select) => self.nodes(select, frame)?,
            Select::Children if is_sorted => parent.children().collect(),
            Select::Children => return each(|| parent.children(), visit),
            Select::AttributesAndChildren if is_sorted => {
                parent.attributes().chain(parent.children()).collect()
            }
            Select::AttributesAndChildren => {
                return each(|| parent.attributes().chain(parent.children()), visit);
            }
        };
        let _account = self.memory.charge(size_of_val(nodes.as_slice()))?;
        if is_sorted {
            nodes = self.sorted(&nodes, &selection.sorts, frame)?;
        }
        (1..).zip(&nodes).try_for_each(|(position, &node)| visit(node, position, nodes.len()))
    }

    #[inline]
    fn with_arguments(
        &self,
        arguments: &[Argument],
        frame: &Frame<'_>,
        work: impl FnOnce(&[(usize, Binding<'_>)]) -> Ran,
    ) -> Ran {
        if arguments.is_empty() {
            return work(&[]);
        }
        let mut held = Vec::with_capacity(arguments.len());
        for (name, definition) in arguments {
            held.push((*name, self.define(definition, frame)?));
        }
        work(&SmallVec::<[_; 4]>::from_iter(held.iter().map(|(name, held)| (*name, held.binding()))))
    }
}

/// Goes through the nodes twice, as counting them costs less than listing them.
#[inline]
fn each<'n, I: Iterator<Item = NodeRef<'n>>>(
    nodes: impl Fn() -> I,
    mut visit: impl FnMut(NodeRef<'_>, usize, usize) -> Ran,
) -> Ran {
    let size = nodes().count();
    for (index, node) in nodes().enumerate() {
        visit(node, index + 1, size)?;
    }
    Ok(())
}
