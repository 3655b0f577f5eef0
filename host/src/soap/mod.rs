//! SOAP, for `serve` and for `invoke`: how a WSDL binding lays a message out, and the call of a partner.

mod binding;
mod client;

use encoding_rs::Encoding;
use millrace_xml::{Document, Limits, ParseError};

pub use binding::{Layout, elements_of};
pub use client::SoapClient;

/// XML from HTTP. As RFC 7303 has it, a byte-order mark beats the header's charset, and that the declaration.
pub fn parse(body: &[u8], content_type: Option<&str>, limits: &Limits) -> Result<Document, BodyError> {
    let Some(label) = parameter(content_type, mime::CHARSET.as_str()) else {
        return Ok(Document::parse_with(body, limits)?);
    };
    match Encoding::for_label(label.as_bytes()).map(|encoding| encoding.decode(body)) {
        Some((text, _, false)) => Ok(Document::parse_str_with(&text, limits)?),
        _ => Err(BodyError::Charset(label)),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is not well-formed XML: {0}")]
    Xml(#[from] ParseError),
    #[error("the body cannot be read as {0}, which its Content-Type names")]
    Charset(String),
}

/// A parameter of a `Content-Type`.
pub fn parameter(content_type: Option<&str>, name: &str) -> Option<String> {
    let media_type: mime::Mime = content_type.filter(|text| text.contains(';'))?.parse().ok()?;
    media_type.get_param(name).map(|value| value.as_str().into())
}
