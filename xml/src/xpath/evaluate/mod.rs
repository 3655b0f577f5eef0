//! Runs a plan.

mod axis;
mod compare;
mod extension;
mod filter;
mod nodes;
mod scalar;
mod strings;

use std::borrow::Cow;
use std::cell::RefCell;

use smallvec::SmallVec;

pub(crate) use axis::passes;
pub(crate) use nodes::sort;

use super::number::is_true;
use super::plan::Plan;
use super::{Environment, EvaluationError, Value};
use crate::Node;
use crate::node::ancestors_or_self;

/// The error is boxed so that results fit in registers, however large the environment's error is.
type Evaluated<'a, E, T> = Result<T, Box<<E as Environment<'a>>::Error>>;

/// Whether a visit of nodes was stopped early, or ran to its end.
type Flow = std::ops::ControlFlow<()>;

/// Takes nodes one at a time, for as long as it wants more.
type Sink<'s, 'a, E> = &'s mut dyn FnMut(<E as Environment<'a>>::Node) -> Evaluated<'a, E, Flow>;

pub(crate) struct Context<N> {
    pub node: Option<N>,
    pub position: usize,
    pub size: usize,
}

impl<N> Context<N> {
    #[inline]
    pub fn at(node: Option<N>) -> Self {
        Self { node, position: 1, size: 1 }
    }
}

/// The value of an invariant, which holds only within one tree.
struct Remembered<'a, N> {
    root: Option<N>,
    value: Value<'a, N>,
}

/// By slot.
type Invariants<'a, N> = SmallVec<[Option<Remembered<'a, N>>; 2]>;

pub(super) struct Evaluator<'e, 'a, E: Environment<'a>> {
    environment: &'e E,
    invariants: RefCell<Invariants<'a, E::Node>>,
}

impl<'e, 'a, E: Environment<'a>> Evaluator<'e, 'a, E> {
    #[inline]
    pub fn new(environment: &'e E) -> Self {
        Self { environment, invariants: RefCell::default() }
    }

    #[inline]
    pub fn value(&self, plan: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, Value<'a, E::Node>> {
        match plan {
            Plan::Variable(variable) => self.environment.variable(*variable).map_err(Box::new),
            _ => self.computed_value(plan, context),
        }
    }

    fn computed_value(
        &self,
        plan: &'a Plan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Value<'a, E::Node>> {
        match plan {
            Plan::Boolean(plan) => self.boolean(plan, context).map(Value::Boolean),
            Plan::Number(plan) => self.number(plan, context).map(Value::Number),
            Plan::String(plan) => self.string(plan, context).map(Value::String),
            Plan::Nodes(plan) => self.node_set(plan, context).map(Value::Nodes),
            Plan::Variable(variable) => self.environment.variable(*variable).map_err(Box::new),
            Plan::Extension(function, arguments) => self.call(*function, arguments, context),
            Plan::Invariant(slot, plan) => self.invariant(*slot, plan, context),
        }
    }

    #[inline]
    pub fn as_boolean(&self, plan: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, bool> {
        match plan {
            Plan::Boolean(plan) => self.boolean(plan, context),
            Plan::Number(plan) => self.number(plan, context).map(is_true),
            Plan::Nodes(plan) => self.any(plan, context, |_| true),
            _ if let Some(nodes) = self.lent(plan)? => Ok(!nodes.is_empty()),
            _ => self.value(plan, context).map(|value| value.to_boolean()),
        }
    }

    pub fn as_number(&self, plan: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, f64> {
        match plan {
            Plan::Number(plan) => self.number(plan, context),
            Plan::Nodes(plan) => Ok(self.first(plan, context)?.map_or(f64::NAN, Node::number_value)),
            _ => self.value(plan, context).map(|value| value.to_number()),
        }
    }

    pub fn as_string(&self, plan: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, Cow<'a, str>> {
        match plan {
            Plan::String(plan) => self.string(plan, context),
            Plan::Nodes(plan) => Ok(self.first(plan, context)?.map_or("".into(), Node::string_value)),
            _ if let Some([first, ..]) = self.lent(plan)? => Ok(first.string_value()),
            _ => self.value(plan, context).map(Value::into_string),
        }
    }

    fn invariant(
        &self,
        slot: usize,
        plan: &'a Plan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Value<'a, E::Node>> {
        let root = context.node.map(root_of);
        if let Some(Some(known)) = self.invariants.borrow().get(slot)
            && known.root == root
        {
            return Ok(known.value.clone());
        }
        let value = self.value(plan, context)?;
        let mut invariants = self.invariants.borrow_mut();
        if invariants.len() <= slot {
            invariants.resize_with(slot + 1, || None);
        }
        Ok(invariants[slot].insert(Remembered { root, value }).value.clone())
    }

    #[inline]
    fn context_node(context: &Context<E::Node>) -> Evaluated<'a, E, E::Node> {
        context.node.ok_or_else(|| Self::fail(EvaluationError::NoContext))
    }

    #[cold]
    fn fail(error: EvaluationError) -> Box<E::Error> {
        Box::new(error.into())
    }
}

fn root_of<'a, N: Node<'a>>(node: N) -> N {
    ancestors_or_self(node).last().unwrap_or(node)
}

/// Passes nodes on until `sink` has had enough.
#[inline]
fn feed<N, Error>(
    nodes: impl IntoIterator<Item = N>,
    mut sink: impl FnMut(N) -> Result<Flow, Error>,
) -> Result<Flow, Error> {
    for node in nodes {
        if sink(node)?.is_break() {
            return Ok(STOP);
        }
    }
    Ok(GO_ON)
}

const STOP: Flow = Flow::Break(());
const GO_ON: Flow = Flow::Continue(());
