//! Where an instruction stands, and evaluating its expressions there.

use std::borrow::Cow;
use std::iter;
use std::ops::ControlFlow;

use super::variables::Binding;
use super::{Failure, Ran, Run};
use crate::NodeRef;
use crate::xpath::{Context, Environment, NodeSet, Value};
use crate::xslt::instruction::{Expression, ValueTemplate};
use crate::xslt::rules::Rule;

pub(super) type Item<'s> = Value<'s, NodeRef<'s>>;

#[derive(Clone, Copy)]
pub(super) struct Frame<'s> {
    /// The current node.
    pub node: NodeRef<'s>,
    pub position: usize,
    pub size: usize,
    pub locals: Option<&'s Local<'s>>,
    /// What was passed to the template, by the numbers of the names.
    pub arguments: &'s [(usize, Binding<'s>)],
    pub rule: Option<&'s Rule>,
}

pub(super) struct Local<'s> {
    pub binding: Binding<'s>,
    pub outer: Option<&'s Local<'s>>,
}

impl<'s> Frame<'s> {
    #[inline]
    pub fn at(node: NodeRef<'s>) -> Self {
        Self { node, position: 1, size: 1, locals: None, arguments: &[], rule: None }
    }

    #[inline]
    pub fn local(&self, distance: usize) -> Option<Binding<'s>> {
        iter::successors(self.locals, |local| local.outer).nth(distance).map(|local| local.binding)
    }

    #[inline]
    fn context(&self) -> Context<NodeRef<'s>> {
        Context { node: Some(self.node), position: self.position, size: self.size }
    }
}

struct Scope<'r, 's, 't> {
    run: &'r Run<'t>,
    frame: &'r Frame<'s>,
}

impl<'s, 't: 's> Environment<'s> for Scope<'_, 's, 't> {
    type Node = NodeRef<'s>;
    type Error = Box<Failure>;

    #[inline]
    fn variable(&self, variable: u32) -> Ran<Item<'s>> {
        self.run.variable(variable, self.frame).map(Binding::to_value)
    }

    #[inline]
    fn lend(&self, variable: u32) -> Ran<Option<&[NodeRef<'s>]>> {
        Ok(match self.run.variable(variable, self.frame)? {
            Binding::Nodes(nodes) => Some(nodes),
            _ => None,
        })
    }

    fn call(&self, function: u32, arguments: Vec<Item<'s>>) -> Ran<Item<'s>> {
        self.run.call(function, arguments, self.frame.node)
    }

    fn select(
        &self,
        function: u32,
        arguments: Vec<Item<'s>>,
        sink: &mut dyn FnMut(NodeRef<'s>) -> ControlFlow<()>,
    ) -> Ran {
        self.run.key(self.run.program.calls[function as usize].1, arguments, sink)
    }

    #[inline]
    fn proceed(&self) -> Ran {
        self.run.tick()
    }
}

impl<'s, 't: 's> Run<'t> {
    pub(super) fn value(&self, expression: &'s Expression, frame: &Frame<'s>) -> Ran<Item<'s>> {
        let value = expression.xpath.value_at(&Scope { run: self, frame }, &frame.context());
        value.map_err(|failure| failure.at(expression.place))
    }

    pub(super) fn string(&self, expression: &'s Expression, frame: &Frame<'s>) -> Ran<Cow<'s, str>> {
        let string = expression.xpath.string_at(&Scope { run: self, frame }, &frame.context());
        string.map_err(|failure| failure.at(expression.place))
    }

    pub(super) fn holds(&self, test: &'s Expression, frame: &Frame<'s>) -> Ran<bool> {
        self.holds_in(test, &frame.context(), frame)
    }

    /// In a pattern, the context node need not be the current node.
    pub(super) fn holds_in(
        &self,
        test: &'s Expression,
        context: &Context<NodeRef<'s>>,
        frame: &Frame<'s>,
    ) -> Ran<bool> {
        test.xpath.boolean_at(&Scope { run: self, frame }, context).map_err(|failure| failure.at(test.place))
    }

    pub(super) fn nodes(&self, select: &'s Expression, frame: &Frame<'s>) -> Ran<NodeSet<NodeRef<'s>>> {
        self.nodes_in(select, &frame.context(), frame)
    }

    pub(super) fn nodes_in(
        &self,
        select: &'s Expression,
        context: &Context<NodeRef<'s>>,
        frame: &Frame<'s>,
    ) -> Ran<NodeSet<NodeRef<'s>>> {
        let value = select.xpath.value_at(&Scope { run: self, frame }, context).map_err(|failure| *failure);
        value.and_then(into_nodes).map_err(|failure| failure.at(select.place))
    }

    pub(super) fn expand(&self, template: &'s ValueTemplate, frame: &Frame<'s>) -> Ran<Cow<'s, str>> {
        match template {
            ValueTemplate::Text(text) => Ok(Cow::Borrowed(text)),
            ValueTemplate::Expression(expression) => self.string(expression, frame),
            ValueTemplate::Parts(parts) => {
                parts.iter().map(|part| self.expand(part, frame)).collect::<Ran<String>>().map(Cow::Owned)
            }
        }
    }

    pub(super) fn expand_optional(
        &self,
        template: &'s Option<ValueTemplate>,
        frame: &Frame<'s>,
    ) -> Ran<Option<Cow<'s, str>>> {
        template.as_ref().map(|template| self.expand(template, frame)).transpose()
    }
}

pub(super) fn into_nodes(value: Item<'_>) -> Ran<NodeSet<NodeRef<'_>>> {
    match value {
        Value::Nodes(nodes) => Ok(nodes),
        other => Ok(other.as_nodes()?.into()),
    }
}
