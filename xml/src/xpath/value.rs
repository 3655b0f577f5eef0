//! The four types of XPath, and the conversions between them.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::number::is_true;
use super::{EvaluationError, number_to_string, string_to_number};
use crate::Node;

/// Nodes in document order, without duplicates.
pub type NodeSet<N> = SmallVec<[N; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a, N> {
    Boolean(bool),
    Number(f64),
    String(Cow<'a, str>),
    Nodes(NodeSet<N>),
}

impl<'a, N: Node<'a>> Value<'a, N> {
    /// The node-set of one node.
    #[inline]
    pub fn node(node: N) -> Self {
        Self::Nodes(NodeSet::from_buf_and_len([node; 2], 1))
    }

    #[inline]
    pub fn to_boolean(&self) -> bool {
        match self {
            Self::Boolean(boolean) => *boolean,
            Self::Number(number) => is_true(*number),
            Self::String(string) => !string.is_empty(),
            Self::Nodes(nodes) => !nodes.is_empty(),
        }
    }

    #[inline]
    pub fn to_number(&self) -> f64 {
        match self {
            Self::Boolean(boolean) => f64::from(*boolean),
            Self::Number(number) => *number,
            Self::String(string) => string_to_number(string),
            Self::Nodes(nodes) => nodes.first().map_or(f64::NAN, |node| node.number_value()),
        }
    }

    pub fn into_string(self) -> Cow<'a, str> {
        match self {
            Self::Boolean(true) => "true".into(),
            Self::Boolean(false) => "false".into(),
            Self::Number(number) => number_to_string(number).into(),
            Self::String(string) => string,
            Self::Nodes(nodes) => nodes.first().map_or("".into(), |node| node.string_value()),
        }
    }

    /// No other type converts to a node-set.
    #[inline]
    pub fn as_nodes(&self) -> Result<&[N], EvaluationError> {
        Err(EvaluationError::NotANodeSet(match self {
            Self::Nodes(nodes) => return Ok(nodes),
            Self::Boolean(_) => "Boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
        }))
    }
}
