//! SMILA's XML form of records.
//!
//! ```xml
//! <Record xmlns="http://www.eclipse.org/smila/record" version="2.0">
//!   <Val key="_recordid">memo-7</Val>
//!   <Seq key="tags"><Val>red</Val><Map><Val key="weight" type="double">0.5</Val></Map></Seq>
//!   <Attachment>Content</Attachment>
//! </Record>
//! ```
//!
//! SMILA has no null. Millrace writes it as `<Null/>`, an element that SMILA's reader skips.

mod assembler;
mod read;
mod write;

pub use assembler::Assembler;
pub use read::RecordReader;
pub use write::to_string;

use crate::{TypeError, Value};

pub const NAMESPACE: &str = "http://www.eclipse.org/smila/record";

/// The local name of the element that holds `value`.
#[inline]
pub fn element_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "Null",
        Value::Seq(_) => "Seq",
        Value::Map(_) => "Map",
        _ => "Val",
    }
}

/// The `type` attribute of the element that holds `value`.
pub fn type_attribute(value: &Value) -> Option<&'static str> {
    match value {
        Value::Null | Value::String(_) | Value::Seq(_) | Value::Map(_) => None,
        scalar => Some(scalar.type_name()),
    }
}

/// XML that is not a record, or a record that XML cannot hold.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum XmlError {
    #[error("the XML is not well-formed: {0}")]
    Syntax(#[from] quick_xml::Error),
    #[error("the XML ends before its elements do")]
    End,
    #[error("the entity `&{0};` is not one of XML's own; write the character itself")]
    Entity(String),
    #[error("the root element is `{0}`; record XML starts with `Record` or `RecordList`")]
    Root(String),
    #[error("the XML nests deeper than the nesting limit of {0}")]
    Nesting(usize),
    #[error("a `{0}` in a record or map needs a `key` attribute")]
    MissingKey(String),
    #[error("a `Val` holds the element `{0}`; escape markup in text, or put it in a CDATA section")]
    MarkupInValue(String),
    #[error("a `RecordList` holds `{0}`, which is no `Record`")]
    NotARecord(String),
    #[error("`{key}`: {cause}")]
    Type { key: String, cause: TypeError },
    #[error("XML cannot hold the character U+{:04X}", u32::from(*.0))]
    Character(char),
}
