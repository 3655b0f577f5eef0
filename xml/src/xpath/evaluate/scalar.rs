//! Booleans, numbers and strings.

use std::borrow::Cow;

use super::{Context, Evaluated, Evaluator, strings};
use crate::node::ancestors_or_self;
use crate::xpath::Environment;
use crate::xpath::ast::Operator;
use crate::xpath::plan::{BooleanPlan, NamePart, NumberPlan, Order, Plan, StringPlan};
use crate::{Name, Node, XML_NAMESPACE};

impl<'a, E: Environment<'a>> Evaluator<'_, 'a, E> {
    pub(super) fn boolean(
        &self,
        plan: &'a BooleanPlan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        match plan {
            BooleanPlan::Constant(boolean) => Ok(*boolean),
            BooleanPlan::Convert(operand) => self.as_boolean(operand, context),
            BooleanPlan::Not(operand) => self.as_boolean(operand, context).map(|holds| !holds),
            BooleanPlan::Or(operands) => self.some_is(true, operands, context),
            BooleanPlan::And(operands) => self.all_hold(operands, context),
            BooleanPlan::CompareNodes(parts) => self.compare_nodes(parts, context),
            BooleanPlan::CompareNumbers(parts) => self.compare_numbers(parts, context),
            BooleanPlan::CompareValues(first, rest) => self.compare_values(first, rest, context),
            BooleanPlan::StartsWith(arguments) => {
                self.with_strings(arguments, context, |[text, start]| text.starts_with(&*start))
            }
            BooleanPlan::Contains(arguments) => {
                self.with_strings(arguments, context, |[text, part]| text.contains(&*part))
            }
            BooleanPlan::Lang(language) => self.lang(language, context),
        }
    }

    pub(super) fn number(&self, plan: &'a NumberPlan, context: &Context<E::Node>) -> Evaluated<'a, E, f64> {
        match plan {
            NumberPlan::Constant(number) => Ok(*number),
            NumberPlan::Convert(operand) => self.as_number(operand, context),
            NumberPlan::Arithmetic(first, rest) => self.arithmetic(first, rest, context),
            NumberPlan::Apply(function, operand) => self.as_number(operand, context).map(function),
            NumberPlan::Position => Self::context_node(context).map(|_| context.position as f64),
            NumberPlan::Last => Self::context_node(context).map(|_| context.size as f64),
            NumberPlan::Count(nodes) if let Some(list) = self.lent_nodes(nodes)? => Ok(list.len() as f64),
            NumberPlan::Count(nodes) => self.total(nodes, context, Order::Distinct, |_| 1.0),
            NumberPlan::CountChildren(parts) => {
                let (parents, name) = &**parts;
                let count = |parent: E::Node| parent.count_children(name) as f64;
                self.total(parents, context, Order::Distinct, count)
            }
            // Rounding depends on the order of the terms.
            NumberPlan::Sum(nodes) => self.total(nodes, context, Order::Document, Node::number_value),
            NumberPlan::StringLength(text) => {
                self.as_string(text, context).map(|text| text.chars().count() as f64)
            }
        }
    }

    pub(super) fn string(
        &self,
        plan: &'a StringPlan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Cow<'a, str>> {
        match plan {
            StringPlan::Constant(text) => Ok(Cow::Borrowed(text)),
            StringPlan::Convert(operand) => self.as_string(operand, context),
            StringPlan::Name(part, nodes) => {
                self.first(nodes, context).map(|node| part.of(node.map(Node::name).unwrap_or_default()))
            }
            StringPlan::Concat(parts) => self.concat(parts, context),
            StringPlan::Before(arguments) => self.with_strings(arguments, context, strings::before),
            StringPlan::After(arguments) => self.with_strings(arguments, context, strings::after),
            StringPlan::Substring(arguments, length) => self.substring(arguments, length.as_deref(), context),
            StringPlan::NormalizeSpace(text) => self.as_string(text, context).map(strings::normalize_space),
            StringPlan::Translate(arguments) => self.with_strings(arguments, context, strings::translate),
        }
    }

    #[inline]
    pub(super) fn all_hold(
        &self,
        operands: &'a [Plan],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        Ok(!self.some_is(false, operands, context)?)
    }

    fn some_is(
        &self,
        wanted: bool,
        operands: &'a [Plan],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, bool> {
        for operand in operands {
            if self.as_boolean(operand, context)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn lang(&self, wanted: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, bool> {
        let wanted = self.as_string(wanted, context)?;
        let declared = ancestors_or_self(Self::context_node(context)?)
            .flat_map(Node::attributes)
            .find(|attribute| attribute.name().is(XML_NAMESPACE, "lang"));
        Ok(declared.is_some_and(|declared| strings::is_language(&declared.string_value(), &wanted)))
    }

    fn arithmetic(
        &self,
        first: &'a Plan,
        rest: &'a [(Operator, Plan)],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, f64> {
        let mut result = self.as_number(first, context)?;
        for (operator, operand) in rest {
            let operand = self.as_number(operand, context)?;
            match operator {
                Operator::Add => result += operand,
                Operator::Subtract => result -= operand,
                Operator::Multiply => result *= operand,
                Operator::Divide => result /= operand,
                Operator::Modulo => result %= operand,
            }
        }
        Ok(result)
    }

    fn concat(&self, parts: &'a [Plan], context: &Context<E::Node>) -> Evaluated<'a, E, Cow<'a, str>> {
        let mut text = String::new();
        for part in parts {
            text.push_str(&self.as_string(part, context)?);
        }
        Ok(Cow::Owned(text))
    }

    fn substring(
        &self,
        [text, start]: &'a [Plan; 2],
        length: Option<&'a Plan>,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Cow<'a, str>> {
        let text = self.as_string(text, context)?;
        let start = self.as_number(start, context)?;
        let length = length.map(|length| self.as_number(length, context));
        Ok(strings::substring(text, start, length.transpose()?))
    }

    fn with_strings<const COUNT: usize, T>(
        &self,
        arguments: &'a [Plan; COUNT],
        context: &Context<E::Node>,
        function: impl FnOnce([Cow<'a, str>; COUNT]) -> T,
    ) -> Evaluated<'a, E, T> {
        let mut strings = [const { Cow::Borrowed("") }; COUNT];
        for (string, argument) in strings.iter_mut().zip(arguments) {
            *string = self.as_string(argument, context)?;
        }
        Ok(function(strings))
    }
}

impl NamePart {
    fn of(self, name: Name<'_>) -> Cow<'_, str> {
        match self {
            Self::Namespace => name.namespace.into(),
            Self::Qualified if !name.prefix.is_empty() => name.to_string().into(),
            Self::Qualified | Self::Local => name.local.into(),
        }
    }
}
