//! What the evaluator runs: the expression, sorted by type and with its short cuts chosen.
//!
//! Only variables and extension functions have a type that is unknown before they run. Everything
//! else is evaluated straight to a `bool`, an `f64`, a string or a stream of nodes.

mod analysis;
mod order;
mod path;
mod planner;

pub(crate) use analysis::is_positional;
pub(super) use order::Order;

use super::Resolver;
use super::ast::{Axis, Comparison, Expr, NodeTest, Operator};
use crate::QName;

#[derive(Clone, Debug)]
pub(super) enum Plan {
    Boolean(BooleanPlan),
    Number(NumberPlan),
    String(StringPlan),
    Nodes(NodesPlan),
    Variable(u32),
    Extension(u32, Vec<Plan>),
    /// A part of a predicate that is the same for every node, and its slot in the evaluator's cache.
    Invariant(usize, Box<Plan>),
}

impl Plan {
    pub fn of(expr: &Expr, resolver: &mut dyn Resolver) -> Self {
        planner::Planner::new(resolver).plan(expr)
    }
}

#[derive(Clone, Debug)]
pub(super) enum BooleanPlan {
    Constant(bool),
    Convert(Box<Plan>),
    Not(Box<Plan>),
    Or(Vec<Plan>),
    And(Vec<Plan>),
    /// Whether some node compares so with the other operand.
    CompareNodes(Box<(NodesPlan, Comparison, Plan)>),
    CompareNumbers(Box<(Plan, Comparison, Plan)>),
    CompareValues(Box<Plan>, Vec<(Comparison, Plan)>),
    StartsWith(Box<[Plan; 2]>),
    Contains(Box<[Plan; 2]>),
    Lang(Box<Plan>),
}

#[derive(Clone, Debug)]
pub(super) enum NumberPlan {
    Constant(f64),
    Convert(Box<Plan>),
    Arithmetic(Box<Plan>, Vec<(Operator, Plan)>),
    Apply(fn(f64) -> f64, Box<Plan>),
    Position,
    Last,
    Count(Box<NodesPlan>),
    /// How many children of this name the nodes have, together.
    CountChildren(Box<(NodesPlan, QName)>),
    Sum(Box<NodesPlan>),
    StringLength(Box<Plan>),
}

#[derive(Clone, Debug)]
pub(super) enum StringPlan {
    Constant(String),
    Convert(Box<Plan>),
    Name(NamePart, Box<NodesPlan>),
    Concat(Vec<Plan>),
    Before(Box<[Plan; 2]>),
    After(Box<[Plan; 2]>),
    /// The text and the start, then the length.
    Substring(Box<[Plan; 2]>, Option<Box<Plan>>),
    NormalizeSpace(Box<Plan>),
    Translate(Box<[Plan; 3]>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum NamePart {
    Local,
    Namespace,
    Qualified,
}

#[derive(Clone, Debug)]
pub(super) enum NodesPlan {
    Context,
    Root,
    /// A value that must turn out to be a node-set.
    Value(Box<Plan>),
    /// The node, if any, that the environment finds for a shortcut.
    LookUp(u32),
    Path(Box<Path>),
    Filter(Box<(NodesPlan, Filters)>),
    Union(Vec<NodesPlan>),
    Id(Box<Plan>),
    /// An extension function that streams nodes, and its arguments.
    Selection(Box<(u32, Vec<Plan>)>),
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    pub start: NodesPlan,
    pub steps: Vec<Step>,
    /// How a depth-first walk from one node yields the result.
    pub order_from_one: Order,
    /// The same from a node-set.
    pub order_from_many: Order,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub candidates: Candidates,
    pub filters: Filters,
}

/// An axis and a node test, in the form that a tree can answer best.
#[derive(Clone, Debug)]
pub(super) enum Candidates {
    Children(QName),
    ChildrenWhere { name: QName, attribute: QName, value: String },
    Attribute(QName),
    Axis(Axis, NodeTest),
}

/// A list of predicates, in three parts that apply in this order.
#[derive(Clone, Debug, Default)]
pub(super) struct Filters {
    /// Those that look at a node and not at its position, so that nodes can stream through them.
    pub conditions: Vec<Plan>,
    pub index: Option<Index>,
    /// These get the nodes as a list.
    pub rest: Vec<Plan>,
}

impl Filters {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty() && self.index.is_none() && self.rest.is_empty()
    }
}

/// A predicate that chooses by position without looking at any node.
#[derive(Clone, Debug)]
pub(super) enum Index {
    Last,
    /// `[E]`
    Bare(Plan),
    /// `[position() = E]`
    Equated(Plan),
}
