//! XPath 1.0, over any [`Node`].
//!
//! An expression is compiled once: a [`Resolver`] turns its variables and extension functions into
//! numbers. An [`Environment`] answers for those numbers at each evaluation.
//!
//! ```
//! use millrace_xml::xpath::{Standalone, XPath};
//! use millrace_xml::Document;
//!
//! let order = Document::parse_str("<order><item price='4'/><item price='12'/></order>")?;
//! let total = XPath::compile("sum(//item/@price)", &mut order.root())?;
//! assert_eq!(total.number(&Standalone, Some(order.root()))?, 16.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod ast;
mod error;
mod evaluate;
mod focus;
mod function;
mod number;
mod parser;
mod plan;
mod value;

use std::borrow::Cow;
use std::ops::ControlFlow;

pub use error::{EvaluationError, SyntaxError, SyntaxErrorKind};
pub use number::{number_to_string, string_to_number};
pub use value::{NodeSet, Value};

use crate::{Node, NodeRef, QName};
use evaluate::Evaluator;
pub(crate) use evaluate::{Context, passes, sort};
pub(crate) use number::round;
use plan::Plan;
pub(crate) use plan::is_positional;

/// Tells the compiler what the names in an expression mean.
pub trait Resolver {
    /// Never asked for `xml` or for the empty prefix, whose meanings are fixed.
    fn namespace(&self, prefix: &str) -> Option<&str>;

    fn variable(&mut self, name: &QName) -> Option<u32>;

    /// Asked for every function that is not one of XPath's own.
    fn function(&mut self, _name: &QName, _arguments: usize) -> Option<u32> {
        None
    }

    /// A function sees only its arguments. One that depends on the context asks here for the context
    /// node or its root, which then follows the arguments that were written.
    fn implied_argument(&self, _function: u32) -> Option<ast::Start> {
        None
    }

    /// Whether the function always gives nodes, and is to be run by [`Environment::select`].
    fn is_selection(&self, _function: u32) -> bool {
        false
    }

    /// Offers the steps of a path that starts at `variable`. If the first of them select one node at
    /// most, which [`Environment::look_up`] can find without a walk, the answer is a number for that
    /// look-up and how many steps it covers.
    fn shortcut(&mut self, _variable: u32, _steps: &[ast::Step]) -> Option<(u32, usize)> {
        None
    }
}

/// The variables and extension functions of one evaluation, by the [`Resolver`]'s numbers.
///
/// The evaluator may skip a question whose answer cannot matter, and may reuse an answer.
pub trait Environment<'a> {
    type Node: Node<'a>;
    type Error: From<EvaluationError>;

    fn variable(&self, variable: u32) -> Result<Value<'a, Self::Node>, Self::Error>;

    fn call(
        &self,
        function: u32,
        _arguments: Vec<Value<'a, Self::Node>>,
    ) -> Result<Value<'a, Self::Node>, Self::Error> {
        Err(EvaluationError::UndefinedFunction(function).into())
    }

    /// Passes the nodes of a [selection](Resolver::is_selection) to `sink`, in document order, until
    /// it has had enough.
    fn select(
        &self,
        function: u32,
        _arguments: Vec<Value<'a, Self::Node>>,
        _sink: &mut dyn FnMut(Self::Node) -> ControlFlow<()>,
    ) -> Result<(), Self::Error> {
        Err(EvaluationError::UndefinedFunction(function).into())
    }

    /// The variable's nodes, if it holds a list that can be read in place. That spares a copy.
    #[inline(always)]
    fn lend(&self, _variable: u32) -> Result<Option<&[Self::Node]>, Self::Error> {
        Ok(None)
    }

    /// Called for each step and predicate, so that an error can end a long evaluation.
    #[inline(always)]
    fn proceed(&self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The node for a [`Resolver::shortcut`].
    fn look_up(&self, shortcut: u32) -> Result<Option<Self::Node>, Self::Error> {
        Err(EvaluationError::UndefinedVariable(shortcut).into())
    }
}

/// The prefixes in scope at a node, and no variables.
impl Resolver for NodeRef<'_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.lookup_namespace(prefix)
    }

    fn variable(&mut self, _name: &QName) -> Option<u32> {
        None
    }
}

/// The environment of expressions that need nothing but a [`Document`](crate::Document).
#[derive(Clone, Copy, Debug)]
pub struct Standalone;

impl<'a> Environment<'a> for Standalone {
    type Node = NodeRef<'a>;
    type Error = EvaluationError;

    fn variable(&self, variable: u32) -> Result<Value<'a, NodeRef<'a>>, EvaluationError> {
        Err(EvaluationError::UndefinedVariable(variable))
    }
}

/// A compiled expression.
#[derive(Clone, Debug)]
pub struct XPath {
    syntax: ast::Expr,
    plan: Plan,
}

impl XPath {
    pub fn compile(source: &str, resolver: &mut impl Resolver) -> Result<Self, SyntaxError> {
        Ok(Self::from_syntax(parser::parse(source, resolver)?, resolver))
    }

    pub(crate) fn from_syntax(syntax: ast::Expr, resolver: &mut impl Resolver) -> Self {
        let plan = Plan::of(&syntax, resolver);
        Self { syntax, plan }
    }

    /// The expression as it was written, for static analysis.
    pub fn syntax(&self) -> &ast::Expr {
        &self.syntax
    }

    /// Without a `context` node, an expression that needs one fails.
    pub fn evaluate<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: Option<E::Node>,
    ) -> Result<Value<'a, E::Node>, E::Error> {
        let result = Evaluator::new(environment).value(&self.plan, &Context::at(context));
        result.map_err(|error| *error)
    }

    /// The value as `boolean()` converts it. Stops at the first node.
    pub fn boolean<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: Option<E::Node>,
    ) -> Result<bool, E::Error> {
        let result = Evaluator::new(environment).as_boolean(&self.plan, &Context::at(context));
        result.map_err(|error| *error)
    }

    /// The value as `number()` converts it.
    pub fn number<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: Option<E::Node>,
    ) -> Result<f64, E::Error> {
        let result = Evaluator::new(environment).as_number(&self.plan, &Context::at(context));
        result.map_err(|error| *error)
    }

    /// The value as `string()` converts it.
    pub fn string<'a, E: Environment<'a>>(
        &'a self,
        environment: &E,
        context: Option<E::Node>,
    ) -> Result<Cow<'a, str>, E::Error> {
        let result = Evaluator::new(environment).as_string(&self.plan, &Context::at(context));
        result.map_err(|error| *error)
    }
}
