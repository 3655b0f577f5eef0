//! XML 1.0 with namespaces. quick-xml finds the markup; the rules that it leaves open are here.

mod content;
mod decode;
mod dtd;
mod entities;
mod error;
mod prolog;
mod scan;
mod tag;

pub use decode::{decode, decode_stream};
pub use error::{ParseError, ParseErrorKind};

use crate::Document;
use crate::lexical::is_xml_char;
use content::Parser;

type Parsed<T = ()> = Result<T, ParseErrorKind>;

/// Bounds on what a document may ask of the parser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How deep elements may nest.
    pub depth: usize,
    /// How many bytes entities and attribute defaults may add, in all.
    pub expansion: usize,
    /// How many namespace declarations an element and its ancestors may have, in all.
    pub namespaces: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 256, expansion: 8 << 20, namespaces: 1024 }
    }
}

impl Document {
    /// Parses bytes in the encoding that they declare. External entities are never loaded.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        Self::parse_with(bytes, &Limits::default())
    }

    pub fn parse_with(bytes: &[u8], limits: &Limits) -> Result<Self, ParseError> {
        parse_decoded(&decode(bytes)?, limits)
    }

    /// Parses text, whatever encoding it declares.
    pub fn parse_str(text: &str) -> Result<Self, ParseError> {
        Self::parse_str_with(text, &Limits::default())
    }

    pub fn parse_str_with(text: &str, limits: &Limits) -> Result<Self, ParseError> {
        parse_decoded(text.strip_prefix('\u{FEFF}').unwrap_or(text), limits)
    }
}

fn parse_decoded(source: &str, limits: &Limits) -> Result<Document, ParseError> {
    if u32::try_from(source.len()).is_err() {
        return Err(ParseError::new(ParseErrorKind::TooLarge, source, 0));
    }
    if let Some((offset, character)) = first_illegal_character(source) {
        let kind = ParseErrorKind::IllegalCharacter(character.into());
        return Err(ParseError::new(kind, source, offset));
    }
    Parser::new(source, limits).document()
}

fn first_illegal_character(source: &str) -> Option<(usize, char)> {
    // Without an early exit the compiler vectorises this. U+FFFE and U+FFFF start with 0xEF.
    let is_suspect = source.bytes().fold(false, |found, byte| {
        let is_control = (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r');
        found | is_control | (byte == 0xEF)
    });
    let mut characters = is_suspect.then(|| source.char_indices())?;
    characters.find(|&(_, character)| !is_xml_char(character))
}
