//! What the environment supplies: its functions, and the node lists that it lends.

use super::{Context, Evaluated, Evaluator, Flow, GO_ON, STOP, Sink};
use crate::xpath::plan::{NodesPlan, Plan};
use crate::xpath::{Environment, Value};

impl<'e, 'a, E: Environment<'a>> Evaluator<'e, 'a, E> {
    pub(super) fn call(
        &self,
        function: u32,
        arguments: &'a [Plan],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Value<'a, E::Node>> {
        self.environment.call(function, self.values(arguments, context)?).map_err(Box::new)
    }

    #[inline(never)]
    pub(super) fn selection(
        &self,
        (function, arguments): &'a (u32, Vec<Plan>),
        context: &Context<E::Node>,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let mut outcome = Ok(GO_ON);
        self.environment.select(*function, self.values(arguments, context)?, &mut |node| {
            outcome = sink(node);
            *outcome.as_ref().unwrap_or(&STOP)
        })?;
        outcome
    }

    #[inline(always)]
    pub(super) fn lent(&self, plan: &Plan) -> Evaluated<'a, E, Option<&'e [E::Node]>> {
        match plan {
            Plan::Variable(variable) => Ok(self.environment.lend(*variable)?),
            _ => Ok(None),
        }
    }

    #[inline(always)]
    pub(super) fn lent_nodes(&self, plan: &NodesPlan) -> Evaluated<'a, E, Option<&'e [E::Node]>> {
        match plan {
            NodesPlan::Value(value) => self.lent(value),
            _ => Ok(None),
        }
    }

    fn values(
        &self,
        arguments: &'a [Plan],
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Vec<Value<'a, E::Node>>> {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.value(argument, context)?);
        }
        Ok(values)
    }
}
