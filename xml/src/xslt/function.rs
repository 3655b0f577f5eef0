//! The functions that XSLT adds to XPath: names and numbers of arguments.

use std::ops::RangeInclusive;

use super::TransformErrorKind;
use crate::Name;

const EXSLT_COMMON: &str = "http://exslt.org/common";

#[derive(Clone, Debug)]
pub(super) enum Function {
    Current,
    Document,
    IsElementAvailable,
    FormatNumber,
    IsFunctionAvailable,
    GenerateId,
    Key,
    NodeSet,
    SystemProperty,
    UnparsedEntityUri,
    /// Stands for what is an error only if it is evaluated.
    Failing(Box<TransformErrorKind>),
}

impl Function {
    /// The function, and how many arguments it takes.
    pub fn named(name: Name<'_>) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match (name.namespace, name.local) {
            ("", "current") => (Self::Current, 0..=0),
            ("", "document") => (Self::Document, 1..=2),
            ("", "element-available") => (Self::IsElementAvailable, 1..=1),
            ("", "format-number") => (Self::FormatNumber, 2..=3),
            ("", "function-available") => (Self::IsFunctionAvailable, 1..=1),
            ("", "generate-id") => (Self::GenerateId, 0..=1),
            ("", "key") => (Self::Key, 2..=2),
            ("", "system-property") => (Self::SystemProperty, 1..=1),
            ("", "unparsed-entity-uri") => (Self::UnparsedEntityUri, 1..=1),
            (EXSLT_COMMON, "node-set") => (Self::NodeSet, 1..=1),
            _ => return None,
        })
    }
}
