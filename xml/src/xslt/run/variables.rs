//! The values of variables and parameters.

use std::borrow::Cow;
use std::sync::Arc;

use super::memory::Account;
use super::scope::Frame;
use super::sink::Sink;
use super::trees::Trees;
use super::{Failure, Ran, Run};
use crate::xpath::ast::Expr;
use crate::xpath::{EvaluationError, NodeSet, Value};
use crate::xslt::TransformErrorKind as Kind;
use crate::xslt::instruction::{Definition, Instruction};
use crate::xslt::program::Slot;
use crate::{Document, NodeRef};

/// About what a variable takes of the stack.
const VARIABLE_SIZE: usize = 512;

/// A borrowed value.
#[derive(Clone, Copy)]
pub(super) enum Binding<'s> {
    Boolean(bool),
    Number(f64),
    String(&'s str),
    Nodes(&'s [NodeRef<'s>]),
    Fragment(&'s Document),
}

impl<'s> Binding<'s> {
    #[inline]
    pub fn of<'a>(value: &'s Value<'a, NodeRef<'a>>) -> Self {
        match value {
            Value::Boolean(boolean) => Self::Boolean(*boolean),
            Value::Number(number) => Self::Number(*number),
            Value::String(string) => Self::String(string),
            Value::Nodes(nodes) => Self::Nodes(nodes),
        }
    }

    #[inline]
    pub fn to_value(self) -> Value<'s, NodeRef<'s>> {
        match self {
            Self::Boolean(boolean) => Value::Boolean(boolean),
            Self::Number(number) => Value::Number(number),
            Self::String(string) => Value::String(Cow::Borrowed(string)),
            Self::Nodes(nodes) => Value::Nodes(NodeSet::from_slice(nodes)),
            Self::Fragment(document) => Value::node(document.root()),
        }
    }
}

/// What a [`Binding`] borrows from.
pub(super) struct Held<'r, 's> {
    content: Content<'r, 's>,
    account: Account<'r>,
}

enum Content<'r, 's> {
    Borrowed(Binding<'s>),
    Value(Value<'s, NodeRef<'s>>),
    Fragment(Fragment<'r>),
}

impl Held<'_, '_> {
    #[inline]
    pub fn binding(&self) -> Binding<'_> {
        match &self.content {
            Content::Borrowed(binding) => *binding,
            Content::Value(value) => Binding::of(value),
            Content::Fragment(fragment) => Binding::Fragment(&fragment.document),
        }
    }
}

pub(super) struct Fragment<'r> {
    pub document: Arc<Document>,
    trees: &'r Trees,
}

impl Drop for Fragment<'_> {
    fn drop(&mut self) {
        // That of a global variable lives on in the store.
        if Arc::strong_count(&self.document) == 1 {
            self.trees.forget(&self.document);
        }
    }
}

/// A global variable is evaluated when it is first read.
#[derive(Clone, Copy)]
pub(super) enum GlobalState<'t> {
    Unknown,
    Evaluating,
    Known(Binding<'t>),
}

impl<'t> Run<'t> {
    #[inline]
    pub(super) fn variable<'s>(&self, variable: u32, frame: &Frame<'s>) -> Ran<Binding<'s>>
    where
        't: 's,
    {
        match Slot::from_number(variable) {
            Slot::Local(distance) => {
                Ok(frame.local(distance).ok_or(EvaluationError::UndefinedVariable(variable))?)
            }
            Slot::Global(index) => match self.globals[index].get() {
                GlobalState::Known(binding) => Ok(binding),
                _ => self.evaluate_global(index),
            },
        }
    }

    pub(super) fn define<'s>(&self, definition: &'s Definition, frame: &Frame<'s>) -> Ran<Held<'_, 's>>
    where
        't: 's,
    {
        let (content, size) = match definition {
            Definition::EmptyString => (Content::Borrowed(Binding::String("")), 0),
            Definition::Select(select) if let Expr::Variable(variable) = select.xpath.syntax() => {
                let binding = self.variable(*variable, frame).map_err(|failure| failure.at(select.place))?;
                (Content::Borrowed(binding), 0)
            }
            Definition::Select(select) => {
                let value = self.value(select, frame)?;
                let size = match &value {
                    Value::String(Cow::Owned(string)) => string.len(),
                    Value::Nodes(nodes) => size_of_val(nodes.as_slice()),
                    _ => 0,
                };
                (Content::Value(value), size)
            }
            Definition::Content(body) => {
                let (fragment, account) = self.fragment(body, frame)?;
                return Ok(Held { content: Content::Fragment(fragment), account });
            }
        };
        Ok(Held { content, account: self.memory.charge(VARIABLE_SIZE + size)? })
    }

    #[inline(never)]
    pub(super) fn fragment(
        &self,
        body: &[Instruction],
        frame: &Frame<'_>,
    ) -> Ran<(Fragment<'_>, Account<'_>)> {
        let mut sink = Sink::new(self.memory.account());
        self.execute(body, frame, &mut sink)?;
        let (document, unescaped, account) = sink.finish()?;
        if !unescaped.is_empty() {
            self.trees.of(&document).unescaped = Some(unescaped.into());
        }
        Ok((Fragment { document: Arc::new(document), trees: &self.trees }, account))
    }

    #[inline(never)]
    fn evaluate_global(&self, index: usize) -> Ran<Binding<'t>> {
        let (global, store) = (&self.program.globals[index], self.store);
        if let GlobalState::Evaluating = self.globals[index].replace(GlobalState::Evaluating) {
            return Err(Failure::new(Kind::Circular { what: "the variable", name: global.name.clone() }));
        }
        let held = self.nested(|| self.define(&global.definition, &Frame::at(self.source.root())));
        // XPath passes over a failure that cannot matter, and may ask again.
        let Held { content, account } =
            held.inspect_err(|_| self.globals[index].set(GlobalState::Unknown))?;
        account.keep();
        let binding = match content {
            Content::Borrowed(binding) => binding,
            Content::Value(Value::Boolean(boolean)) => Binding::Boolean(boolean),
            Content::Value(Value::Number(number)) => Binding::Number(number),
            Content::Value(Value::String(string)) => Binding::String(store.text.alloc_str(&string)),
            Content::Value(Value::Nodes(nodes)) => Binding::Nodes(store.nodes.alloc_extend(nodes)),
            Content::Fragment(fragment) => {
                Binding::Fragment(store.documents.alloc(Arc::clone(&fragment.document)))
            }
        };
        self.globals[index].set(GlobalState::Known(binding));
        Ok(binding)
    }
}
