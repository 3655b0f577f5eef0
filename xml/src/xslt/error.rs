//! What can go wrong with a style sheet, when it is compiled and when it runs.

use thiserror::Error;

use crate::xpath::{EvaluationError, SyntaxError};
use crate::{LoadError, QName};

/// Its text leaves the position out, so that callers can show that in their own way.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{kind}")]
pub struct StylesheetError {
    pub kind: StylesheetErrorKind,
    /// Of the file at fault, which may be an imported or included one.
    pub location: String,
    /// The [offset](crate::NodeRef::offset) of the element at fault.
    pub offset: usize,
}

/// Names are given as they were written.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum StylesheetErrorKind {
    #[error("this is not a style sheet; its root element must be `xsl:stylesheet`, or have `xsl:version`")]
    NotAStylesheet,
    #[error("cannot load the style sheet `{reference}`: {cause}")]
    Load { reference: String, cause: LoadError },
    #[error("{what} `{name}` refers to itself; break the loop")]
    Circular { what: &'static str, name: String },
    #[error("the style sheet imports and includes more than the limit of {0} files")]
    TooManyFiles(usize),
    #[error("the elements nest deeper than the limit of {0}; split the template up")]
    TooDeep(usize),
    #[error("`{element}` is not allowed at this place in `{parent}`; check its spelling and its position")]
    Misplaced { element: String, parent: String },
    #[error("`{0}` cannot hold text")]
    StrayText(String),
    #[error("`xsl:choose` needs at least one `xsl:when`")]
    EmptyChoice,
    #[error("`{0}` has both `select` and content; remove one")]
    SelectAndContent(String),
    #[error("`{element}` needs the attribute `{attribute}`")]
    MissingAttribute { element: String, attribute: &'static str },
    #[error("`{element}` has no attribute `{attribute}` in XSLT 1.0")]
    UnknownAttribute { element: String, attribute: String },
    #[error("`{attribute}` must be {expected}, not `{value}`")]
    InvalidValue { attribute: &'static str, value: String, expected: &'static str },
    #[error("in `{expression}`: {cause}")]
    Expression { expression: String, cause: Box<SyntaxError> },
    #[error("`{0}` is not a pattern; use child and attribute steps, after `/`, `id()` or `key()` if need be")]
    NotAPattern(String),
    #[error("the braces in `{0}` do not pair up; write `{{{{` or `}}}}` for a brace itself")]
    UnpairedBrace(String),
    #[error("{what} `{name}` is declared twice; rename or remove one")]
    Duplicate { what: &'static str, name: String },
    #[error("there is no {what} `{name}`; declare it, or import the file that does")]
    Undefined { what: &'static str, name: String },
}

/// Its text leaves the position out, so that callers can show that in their own way.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{kind}")]
pub struct TransformError {
    pub kind: TransformErrorKind,
    /// Of the style sheet file that was running.
    pub location: String,
    /// The [offset](crate::NodeRef::offset) of the instruction, or 0 if none was running.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum TransformErrorKind {
    #[error("the transformation was stopped before it finished")]
    Stopped,
    /// By `xsl:message`, with its text.
    #[error("the style sheet ended the transformation: {0}")]
    Terminated(String),
    #[error("templates and instructions nest deeper than the limit of {0}; look for endless recursion")]
    TooDeep(usize),
    #[error("the result and the variables take more than the limit of {0} bytes; look for runaway output")]
    TooLarge(usize),
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
    /// Forwards-compatible mode reports this only if the expression is evaluated.
    #[error(transparent)]
    Syntax(Box<SyntaxError>),
    #[error("{what} `{name}` depends on itself; break the loop")]
    Circular { what: &'static str, name: QName },
    #[error("there is no {what} `{name}`; declare it, or import the file that does")]
    Undefined { what: &'static str, name: String },
    #[error(
        "the function `{0}` is not available with these arguments; test for it with `function-available`"
    )]
    UnavailableFunction(QName),
    #[error("the instruction `{0}` is not available; give it an `xsl:fallback`")]
    UnavailableInstruction(String),
    #[error("{what} must be {expected}, not `{value}`")]
    InvalidValue { what: &'static str, value: String, expected: &'static str },
    #[error("`xsl:apply-imports` needs a current template rule; move it out of `xsl:for-each`")]
    NoCurrentRule,
    #[error("cannot load the document `{reference}`: {cause}")]
    Load { reference: String, cause: LoadError },
    #[error("the encoding {encoding} lacks `{character}`, which cannot be escaped here; use UTF-8")]
    Unencodable { character: char, encoding: String },
}
