//! An expression as it was written, with its names resolved and its abbreviations spelled out.
//!
//! A run of operators of one precedence is a list, so a tree is only as deep as its source nests,
//! and recursion over it is safe. Parentheses leave no trace.

pub use super::function::Function;
use crate::QName;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Or(Vec<Expr>),
    And(Vec<Expr>),
    /// The first operand and the rest, applied from left to right.
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    /// The first operand and the rest, applied from left to right.
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Negate(Box<Expr>),
    Union(Vec<Expr>),
    Path(Start, Vec<Step>),
    /// An expression and its predicates, as in `$items[1]`.
    Filter(Box<Expr>, Vec<Expr>),
    Literal(String),
    Number(f64),
    Variable(u32),
    /// One of XPath's own functions.
    Function(Function, Vec<Expr>),
    /// A function that the resolver knew.
    Extension(u32, Vec<Expr>),
}

impl Expr {
    /// The expressions directly inside this one that have the same context: all but predicates.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Or(operands)
            | Self::And(operands)
            | Self::Union(operands)
            | Self::Function(_, operands)
            | Self::Extension(_, operands) => operands.iter().collect(),
            Self::Compare(first, rest) => chain(first, rest),
            Self::Arithmetic(first, rest) => chain(first, rest),
            Self::Negate(operand) | Self::Filter(operand, _) | Self::Path(Start::Expr(operand), _) => {
                vec![operand]
            }
            Self::Path(..) | Self::Literal(_) | Self::Number(_) | Self::Variable(_) => Vec::new(),
        }
    }
}

fn chain<'e, O>(first: &'e Expr, rest: &'e [(O, Expr)]) -> Vec<&'e Expr> {
    let rest = rest.iter().map(|(_, operand)| operand);
    std::iter::once(first).chain(rest).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// Where a path starts.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Context,
    /// The top of the context node's tree, which may be an element.
    Root,
    Expr(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    /// `self`
    Itself,
}

impl Axis {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "ancestor" => Self::Ancestor,
            "ancestor-or-self" => Self::AncestorOrSelf,
            "attribute" => Self::Attribute,
            "child" => Self::Child,
            "descendant" => Self::Descendant,
            "descendant-or-self" => Self::DescendantOrSelf,
            "following" => Self::Following,
            "following-sibling" => Self::FollowingSibling,
            "namespace" => Self::Namespace,
            "parent" => Self::Parent,
            "preceding" => Self::Preceding,
            "preceding-sibling" => Self::PrecedingSibling,
            "self" => Self::Itself,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeTest {
    Name(QName),
    /// `*`
    AnyName,
    /// `prefix:*`, with the prefix's namespace.
    AnyNameIn(String),
    Node,
    Text,
    Comment,
    /// With the target, if one is asked for.
    ProcessingInstruction(Option<String>),
}
