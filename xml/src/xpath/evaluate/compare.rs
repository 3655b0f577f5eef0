//! Comparisons. One with a node-set holds if it holds for some node of the set.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Context, Evaluated, Evaluator};
use crate::Node;
use crate::name::same;
use crate::xpath::ast::Comparison;
use crate::xpath::plan::{NodesPlan, NumberPlan, Plan, StringPlan};
use crate::xpath::{Environment, Value};

impl<'a, E: Environment<'a>> Evaluator<'_, 'a, E> {
    pub(super) fn compare_nodes(
        &self,
        (nodes, operator, other): &'a (NodesPlan, Comparison, Plan),
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        match other {
            Plan::Number(NumberPlan::Constant(number)) => {
                self.any(nodes, context, |node| operator.of_numbers(node.number_value(), *number))
            }
            Plan::String(StringPlan::Constant(text)) if operator.is_equality() => {
                self.any(nodes, context, |node| operator.of_strings(&node.string_value(), text))
            }
            _ => match Comparand::new(*operator, self.value(other, context)?) {
                Ok(other) => self.any(nodes, context, |node| other.matches(*operator, node)),
                Err(boolean) => Ok(operator.of_booleans(self.any(nodes, context, |_| true)?, boolean)),
            },
        }
    }

    pub(super) fn compare_numbers(
        &self,
        (left, operator, right): &'a (Plan, Comparison, Plan),
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        let left = self.as_number(left, context)?;
        Ok(operator.of_numbers(left, self.as_number(right, context)?))
    }

    pub(super) fn compare_values(
        &self,
        first: &'a Plan,
        rest: &'a [(Comparison, Plan)],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        let mut left = self.value(first, context)?;
        for (operator, right) in rest {
            left = Value::Boolean(operator.of_values(left, self.value(right, context)?));
        }
        Ok(left.to_boolean())
    }
}

/// What nodes are compared with, prepared so that each of them costs one comparison.
enum Comparand<'a> {
    Number(f64),
    String(Cow<'a, str>),
    Strings(HashSet<Cow<'a, str>>),
}

impl<'a> Comparand<'a> {
    /// Hands back a Boolean, which is compared with the node-set as a whole.
    fn new<N: Node<'a>>(operator: Comparison, value: Value<'a, N>) -> Result<Self, bool> {
        Ok(match value {
            Value::Boolean(boolean) => return Err(boolean),
            Value::String(text) if operator.is_equality() => Self::String(text),
            Value::Nodes(nodes) if operator.is_equality() => match *nodes {
                [node] => Self::String(node.string_value()),
                _ => Self::Strings(nodes.into_iter().map(N::string_value).collect()),
            },
            // To be less than some number is to be less than the greatest. Both folds skip NaN.
            Value::Nodes(nodes) => {
                let extreme = match operator {
                    Comparison::Less | Comparison::LessOrEqual => f64::max,
                    _ => f64::min,
                };
                Self::Number(nodes.into_iter().map(N::number_value).fold(f64::NAN, extreme))
            }
            Value::Number(_) | Value::String(_) => Self::Number(value.to_number()),
        })
    }

    fn matches<N: Node<'a>>(&self, operator: Comparison, node: N) -> bool {
        match self {
            Self::Number(number) => operator.of_numbers(node.number_value(), *number),
            Self::String(text) => operator.of_strings(&node.string_value(), text),
            Self::Strings(texts) => {
                let equal = usize::from(texts.contains(&node.string_value()));
                match operator {
                    Comparison::Equal => equal > 0,
                    _ => texts.len() > equal,
                }
            }
        }
    }
}

impl Comparison {
    /// The same comparison with its operands swapped.
    pub(in crate::xpath) fn mirrored(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    #[inline]
    fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    fn of_values<'a, N: Node<'a>>(self, left: Value<'a, N>, right: Value<'a, N>) -> bool {
        match (left, right) {
            (Value::Nodes(nodes), other) => self.of_nodes(&nodes, other),
            (other, Value::Nodes(nodes)) => self.mirrored().of_nodes(&nodes, other),
            (Value::String(left), Value::String(right)) if self.is_equality() => {
                self.of_strings(&left, &right)
            }
            (Value::Boolean(boolean), other) | (other, Value::Boolean(boolean)) if self.is_equality() => {
                self.of_booleans(boolean, other.to_boolean())
            }
            (left, right) => self.of_numbers(left.to_number(), right.to_number()),
        }
    }

    fn of_nodes<'a, N: Node<'a>>(self, nodes: &[N], other: Value<'a, N>) -> bool {
        match Comparand::new(self, other) {
            Ok(other) => nodes.iter().any(|&node| other.matches(self, node)),
            Err(boolean) => self.of_booleans(!nodes.is_empty(), boolean),
        }
    }

    /// Only for `=` and `!=`: the others compare numbers.
    #[inline]
    fn of_strings(self, left: &str, right: &str) -> bool {
        same(left, right) == (self == Self::Equal)
    }

    fn of_booleans(self, left: bool, right: bool) -> bool {
        self.of_numbers(left.into(), right.into())
    }

    #[inline]
    fn of_numbers(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }
}
