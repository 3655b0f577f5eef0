//! The instructions that make nodes.

use std::borrow::Cow;

use super::scope::Frame;
use super::sink::Sink;
use super::{Failure, Ran, Run};
use crate::xpath::Value;
use crate::xslt::instruction::{
    Action, Escaping, Expression, Instruction, LiteralElement, NodeName, ValueTemplate,
};
use crate::xslt::names::{A_NODE_NAME, node_name};
use crate::xslt::program::Place;
use crate::{Name, Node, NodeKind, NodeRef, is_ncname};

impl<'t> Run<'t> {
    pub(super) fn literal_element(
        &self,
        element: &LiteralElement,
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        out.start_literal(element.name.as_name(), &element.namespaces);
        self.attribute_sets(&element.attribute_sets, frame, out)?;
        for (name, value) in &element.attributes {
            out.attribute(name.as_name(), &self.expand(value, frame)?);
        }
        self.content(&element.body, frame, out)
    }

    #[inline(never)]
    pub(super) fn element(
        &self,
        name: &NodeName,
        body: &[Instruction],
        place: Place,
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        self.with_name(NodeKind::Element, name, place, frame, |name| out.start_element(name))?;
        self.content(body, frame, out)
    }

    #[inline(never)]
    pub(super) fn attribute(
        &self,
        name: &NodeName,
        body: &[Instruction],
        place: Place,
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        let value = self.text_of(body, frame)?;
        self.with_name(NodeKind::Attribute, name, place, frame, |name| out.attribute(name, &value))
    }

    #[inline]
    pub(super) fn attribute_sets(&self, sets: &[usize], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        sets.iter().try_for_each(|&set| self.execute(&self.program.attribute_sets[set], frame, out))
    }

    #[inline(never)]
    pub(super) fn comment(&self, body: &[Instruction], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        out.comment(&self.text_of(body, frame)?);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn processing_instruction(
        &self,
        target: &ValueTemplate,
        body: &[Instruction],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        let target = self.expand(target, frame)?;
        if !is_ncname(&target) || target.eq_ignore_ascii_case("xml") {
            return Err(Failure::invalid("`name`", &target, "an XML name without a colon, other than `xml`"));
        }
        out.processing_instruction(&target, self.text_of(body, frame)?.trim_ascii_start());
        Ok(())
    }

    pub(super) fn copy(
        &self,
        sets: &[usize],
        body: &[Instruction],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        match frame.node.kind() {
            NodeKind::Root => self.execute(body, frame, out),
            NodeKind::Element => {
                out.start_copy(frame.node);
                self.attribute_sets(sets, frame, out)?;
                self.content(body, frame, out)
            }
            _ => {
                let unescaped = self.trees.unescaped(frame.node.document());
                out.copy_shallow(frame.node, unescaped.as_deref().unwrap_or_default());
                Ok(())
            }
        }
    }

    #[inline(never)]
    pub(super) fn copy_of(&self, select: &Expression, frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        match self.value(select, frame)? {
            Value::Nodes(nodes) => {
                for node in nodes {
                    out.copy(node, self.trees.unescaped(node.document()).as_deref().unwrap_or_default());
                    out.settle()?;
                    self.tick()?;
                }
            }
            other => out.text(&other.into_string(), Escaping::Enabled),
        }
        Ok(())
    }

    /// Fills the open element, and ends it.
    #[inline]
    fn content(&self, body: &[Instruction], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        self.execute(body, frame, out)?;
        out.end_element();
        Ok(())
    }

    fn with_name(
        &self,
        kind: NodeKind,
        name: &NodeName,
        place: Place,
        frame: &Frame<'_>,
        add: impl FnOnce(Name<'_>),
    ) -> Ran {
        match name {
            NodeName::Fixed(name) => add(name.as_name()),
            NodeName::Computed { name, namespace } => {
                let (text, namespace) = (self.expand(name, frame)?, self.expand_optional(namespace, frame)?);
                let name = node_name(kind, &text, namespace.as_deref(), self.program.element(place));
                add(name.ok_or_else(|| Failure::invalid("`name`", &text, A_NODE_NAME))?);
            }
        }
        Ok(())
    }

    /// Nodes other than text are ignored, with their content.
    fn text_of<'s>(&self, body: &'s [Instruction], frame: &Frame<'s>) -> Ran<Cow<'s, str>>
    where
        't: 's,
    {
        match body {
            [Instruction { action: Action::Text(text, _), .. }] => Ok(Cow::Borrowed(text)),
            [Instruction { action: Action::ValueOf(select, _), .. }] => self.string(select, frame),
            _ => {
                let (fragment, _) = self.fragment(body, frame)?;
                let texts =
                    fragment.document.root().children().filter(|child| child.kind() == NodeKind::Text);
                Ok(Cow::Owned(texts.map(NodeRef::text).collect()))
            }
        }
    }
}
