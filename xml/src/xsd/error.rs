//! What can be wrong with a schema, and with a value.

use thiserror::Error;

use crate::{LoadError, QName};

/// Why schemas do not compile.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SchemaError {
    #[error("{location}: cannot load the schema `{reference}`: {cause}")]
    Load { location: String, reference: String, cause: LoadError },
    #[error("{location}: expected an `xsd:schema` element, but found `{found}`")]
    NotASchema { location: String, found: String },
    #[error("{location}: the schemas refer to more than {limit} files; check for a loop of locations")]
    TooManyFiles { location: String, limit: usize },
    /// It breaks a rule of XML Schema. The location is absent if no one file is to blame.
    #[error("{}{cause}", location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default())]
    Malformed { location: Option<String>, cause: String },
}

/// Why a value is not valid.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Invalid {
    #[error("no schema declares the element `{0}`; import its schema")]
    UnknownElement(QName),
    #[error("no schema defines the type `{0}`; import its schema")]
    UnknownType(QName),
    #[error("only an element can be validated, and this node is not one")]
    NotAnElement,
    /// The first rule that the value breaks, by its name in the specification.
    #[error("{}{cause} ({rule})", path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default())]
    Violation { path: Option<String>, rule: &'static str, cause: String },
    #[error(transparent)]
    Schema(#[from] SchemaError),
}
