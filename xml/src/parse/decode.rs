//! From bytes to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{ParseError, ParseErrorKind, prolog};

/// The text that [`Document::parse`](crate::Document::parse) reads: decoded, without a byte order
/// mark, and with its line ends as they are. Offsets of elements and errors point into it.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    if let Some((encoding, length)) = Encoding::for_bom(bytes) {
        return decode_as(encoding, &bytes[length..]);
    }
    match bytes {
        [b'<', 0, ..] => decode_as(UTF_16LE, bytes),
        [0, b'<', ..] => decode_as(UTF_16BE, bytes),
        _ => match declared_encoding(bytes) {
            Some(label) => decode_declared(label, bytes),
            None => decode_as(UTF_8, bytes),
        },
    }
}

fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let rest = bytes.strip_prefix(b"<?")?;
    let declaration = str::from_utf8(&rest[..memchr::memchr(b'?', rest)?]).ok()?;
    prolog::declared_encoding(declaration).ok()?
}

fn decode_declared<'b>(label: &str, bytes: &'b [u8]) -> Result<Cow<'b, str>, ParseError> {
    let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
        let kind = ParseErrorKind::UnknownEncoding(label.to_owned());
        return Err(ParseError::new(kind, "", 0));
    };
    // encoding_rs follows browsers, which read ISO-8859-1 as windows-1252. XML does not.
    if encoding == WINDOWS_1252 && !label.contains("1252") {
        return Ok(encoding_rs::mem::decode_latin1(bytes));
    }
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    decode_as(encoding.output_encoding(), bytes)
}

fn decode_as<'b>(encoding: &'static Encoding, bytes: &'b [u8]) -> Result<Cow<'b, str>, ParseError> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    text.ok_or_else(|| {
        let mut decoder = encoding.new_decoder_without_bom_handling();
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut valid = String::with_capacity(room.unwrap_or_default());
        let _stopped_at_error = decoder.decode_to_string_without_replacement(bytes, &mut valid, true);
        let kind = ParseErrorKind::WrongEncoding(encoding.name());
        ParseError::new(kind, &valid, valid.len())
    })
}
