//! XPath expressions from parameters, and their evaluation within a call's time.

use std::cell::Cell;

use millrace_xml::xpath::{Environment, EvaluationError, Resolver, SyntaxError, Value, XPath};
use millrace_xml::{NodeRef, QName, is_ncname};
use pipelet_api::{Call, Text};
use serde::Deserialize;

/// Asking for the time costs about as much as ten steps.
const STEPS_PER_CHECK: u32 = 4096;

/// The parameter `namespace`: `p=uri q=uri`, or a list of such.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Namespaces(Vec<(String, String)>);

#[derive(Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error("`{0}` binds no prefix; write `prefix=uri`, with spaces between several")]
    Binding(String),
    #[error("`{0}` is not a valid XPath 1.0 expression: {1}")]
    Syntax(Text, SyntaxError),
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
    #[error("the evaluation was stopped")]
    Stopped,
}

impl TryFrom<Vec<String>> for Namespaces {
    type Error = ExpressionError;

    fn try_from(texts: Vec<String>) -> Result<Self, ExpressionError> {
        let binding = |text: &str| match text.split_once('=') {
            Some((prefix, uri)) if is_ncname(prefix) && !uri.is_empty() => Ok((prefix.into(), uri.into())),
            _ => Err(ExpressionError::Binding(text.into())),
        };
        texts.iter().flat_map(|text| text.split_whitespace()).map(binding).collect::<Result<_, _>>().map(Self)
    }
}

impl Resolver for Namespaces {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == prefix).map(|(_, uri)| uri.as_str())
    }

    fn variable(&mut self, _: &QName) -> Option<u32> {
        None
    }
}

impl Namespaces {
    pub fn compile(&mut self, source: &Text) -> Result<XPath, ExpressionError> {
        XPath::compile(source, self).map_err(|cause| ExpressionError::Syntax(source.clone(), cause))
    }
}

pub struct Timed<'c, 'o> {
    call: &'c Call<'o>,
    steps: Cell<u32>,
}

impl<'c, 'o> Timed<'c, 'o> {
    pub fn new(call: &'c Call<'o>) -> Self {
        Self { call, steps: Cell::new(0) }
    }
}

impl<'a> Environment<'a> for Timed<'_, '_> {
    type Node = NodeRef<'a>;
    type Error = ExpressionError;

    fn variable(&self, variable: u32) -> Result<Value<'a, NodeRef<'a>>, ExpressionError> {
        Err(EvaluationError::UndefinedVariable(variable).into())
    }

    #[inline(always)]
    fn proceed(&self) -> Result<(), ExpressionError> {
        self.steps.set((self.steps.get() + 1) % STEPS_PER_CHECK);
        if self.steps.get() == 0 && self.call.is_cancelled() { Err(ExpressionError::Stopped) } else { Ok(()) }
    }
}
