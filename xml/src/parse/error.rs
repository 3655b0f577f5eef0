//! Why a document was refused, and where.

use thiserror::Error;

/// Its text leaves the position out, so that callers can show that in their own way.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{kind}")]
pub struct ParseError {
    kind: ParseErrorKind,
    offset: usize,
    line: usize,
    column: usize,
}

impl ParseError {
    pub(super) fn new(kind: ParseErrorKind, source: &str, offset: usize) -> Self {
        let offset = source.floor_char_boundary(offset);
        let before = &source[..offset];
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let on_line = before.chars().rev().take_while(|c| !"\n\r".contains(*c));
        Self { kind, offset, line: breaks + 1, column: on_line.count() + 1 }
    }

    pub fn kind(&self) -> &ParseErrorKind {
        &self.kind
    }

    /// In bytes of the [decoded](crate::decode) source.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> usize {
        self.column
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    #[error("the encoding `{0}` is not known; convert the document to UTF-8")]
    UnknownEncoding(String),
    #[error("these bytes are not {0}; name the real encoding in the XML declaration")]
    WrongEncoding(&'static str),
    #[error("XML cannot hold the character U+{0:04X}; remove it")]
    IllegalCharacter(u32),
    /// Broken markup, in quick-xml's words.
    #[error("{0}")]
    Markup(String),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("`{0}` is not a valid XML name")]
    InvalidName(String),
    #[error("the document has no root element")]
    NoRootElement,
    #[error("only comments and processing instructions may stand beside the one root element")]
    OutsideRootElement,
    #[error("`<{0}>` is never closed; add `</{0}>`")]
    UnclosedElement(String),
    #[error("expected `</{expected}>`, but `</{found}>` was found")]
    WrongEndTag { expected: String, found: String },
    #[error("`</{0}>` does not match any open tag; remove it")]
    StrayEndTag(String),
    #[error("the XML declaration must come first; remove what is before it")]
    MisplacedDeclaration,
    #[error("a document may have one DOCTYPE, before its root element")]
    MisplacedDoctype,
    #[error("`]]>` is not allowed in text; write `]]&gt;`")]
    CdataEndInText,
    #[error("`<` is not allowed in an attribute value; write `&lt;`")]
    LessThanInAttribute,
    #[error("`&` does not start a valid reference; write `&amp;` for the character itself")]
    InvalidReference,
    #[error("the attribute `{0}` is given twice; remove one")]
    DuplicateAttribute(String),
    #[error("the prefix `{0}` is not declared; add `xmlns:{0}=\"...\"`")]
    UnboundPrefix(String),
    #[error("`{attribute}` may not be \"{namespace}\"; choose another prefix or namespace")]
    ForbiddenDeclaration { attribute: String, namespace: String },
    #[error("the entity `{0}` is not declared in the document; declare it or write its characters")]
    UnknownEntity(String),
    #[error("the entity `{0}` is external, and those are never loaded; write its text in place")]
    ExternalEntity(String),
    #[error("the entity `{name}` refers to itself, or entities nest more than {limit} deep")]
    EntityTooDeep { name: String, limit: usize },
    #[error("entities and attribute defaults add more than the expansion limit of {0} bytes")]
    TooMuchExpansion(usize),
    #[error("elements nest deeper than the nesting limit of {0}")]
    TooDeep(usize),
    #[error("more namespaces are declared at once than the limit of {0}")]
    TooManyNamespaces(usize),
    #[error("the document is larger than 4 GiB; split it")]
    TooLarge,
}

impl From<quick_xml::Error> for ParseErrorKind {
    fn from(error: quick_xml::Error) -> Self {
        use quick_xml::errors::{Error, IllFormedError};
        match error {
            Error::IllFormed(IllFormedError::UnclosedReference) => Self::InvalidReference,
            Error::IllFormed(cause) => Self::Markup(cause.to_string()),
            Error::Syntax(cause) => Self::Markup(cause.to_string()),
            other => Self::Markup(other.to_string()),
        }
    }
}
