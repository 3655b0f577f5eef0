//! What can go wrong with an expression, when it is compiled and when it is evaluated.

use thiserror::Error;

/// Its text leaves the position out, so that callers can show that in their own way.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{kind}")]
pub struct SyntaxError {
    pub kind: SyntaxErrorKind,
    /// In bytes of the expression's source.
    pub offset: usize,
}

impl SyntaxError {
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// Names are given as they were written.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SyntaxErrorKind {
    #[error("expected {expected}, but found `{found}`")]
    Unexpected { expected: &'static str, found: String },
    #[error("expected {expected}, but the expression ends")]
    UnexpectedEnd { expected: &'static str },
    #[error("this string never ends; add its closing quote")]
    UnclosedLiteral,
    #[error("the prefix `{0}` is not declared; add `xmlns:{0}=\"...\"`")]
    UnboundPrefix(String),
    #[error("there is no variable `${0}` here")]
    UnknownVariable(String),
    #[error("there is no function `{name}` that takes {arguments} argument(s)")]
    UnknownFunction { name: String, arguments: usize },
    #[error("`{0}` is not an axis of XPath 1.0")]
    UnknownAxis(String),
    #[error("`{function}` takes {expected} argument(s), not {found}")]
    WrongArity { function: String, expected: String, found: usize },
    #[error("the expression nests deeper than the limit of {0}; split it up")]
    TooDeep(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum EvaluationError {
    #[error("there is no context node here; start the path at a variable")]
    NoContext,
    #[error("expected a node-set, but the value is a {0}")]
    NotANodeSet(&'static str),
    #[error("variable {0} was known to the resolver, but the environment does not define it")]
    UndefinedVariable(u32),
    #[error("function {0} was known to the resolver, but the environment does not define it")]
    UndefinedFunction(u32),
}
