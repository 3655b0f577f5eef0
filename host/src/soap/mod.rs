//! SOAP, for `serve` and for `invoke`: how a WSDL binding lays a message out, and the call of a partner.

mod binding;
mod client;

use encoding_rs::{Encoding, UTF_8};
use millrace_xml::{Document, Limits, ParseError};

pub use binding::{Layout, elements_of};
pub use client::SoapClient;

/// XML from HTTP. As RFC 7303 has it, a byte-order mark beats the header's charset, and that the declaration.
pub fn parse(body: &[u8], content_type: Option<&str>, limits: &Limits) -> Result<Document, ParseError> {
    let named = parameter(content_type, mime::CHARSET.as_str())
        .and_then(|label| Encoding::for_label(label.as_bytes()));
    match named.filter(|encoding| *encoding != UTF_8) {
        Some(encoding) => Document::parse_str_with(&encoding.decode(body).0, limits),
        None => Document::parse_with(body, limits),
    }
}

/// A parameter of a `Content-Type`.
pub fn parameter(content_type: Option<&str>, name: &str) -> Option<String> {
    let media_type: mime::Mime = content_type.filter(|text| text.contains(';'))?.parse().ok()?;
    media_type.get_param(name).map(|value| value.as_str().into())
}
