//! Evaluation at a position in a list of nodes, as XSLT needs it.

use std::borrow::Cow;

use super::evaluate::{Context, Evaluator};
use super::{Environment, Value, XPath};

impl XPath {
    #[inline]
    pub(crate) fn value_at<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: &Context<E::Node>,
    ) -> Result<Value<'a, E::Node>, Box<E::Error>> {
        Evaluator::new(environment).value(&self.plan, context)
    }

    #[inline]
    pub(crate) fn boolean_at<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: &Context<E::Node>,
    ) -> Result<bool, Box<E::Error>> {
        Evaluator::new(environment).as_boolean(&self.plan, context)
    }

    #[inline]
    pub(crate) fn string_at<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: &Context<E::Node>,
    ) -> Result<Cow<'a, str>, Box<E::Error>> {
        Evaluator::new(environment).as_string(&self.plan, context)
    }
}
