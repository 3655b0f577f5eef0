//! Undoes a part's transfer encoding, and changes no other byte.

use mail_parser::MimeHeaders;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode_char;

use super::parts::{Part, lines, without_line_end};
use crate::error::Flaw;

pub fn decode(part: &Part) -> Result<Vec<u8>, Flaw> {
    if part.is_open {
        return Err(Flaw::damaged("its end is missing"));
    }
    let header = part.headers.content_transfer_encoding().unwrap_or_default().to_ascii_lowercase();
    match header.split(['(', ';']).next().unwrap_or_default().trim_matches([' ', '\t', '"']) {
        "" | "7bit" | "7-bit" | "8bit" | "8-bit" | "binary" => Ok(part.body.into()),
        "base64" => {
            without_footer(part.body).and_then(base64_decode).ok_or(Flaw::damaged("its base64 is broken"))
        }
        "quoted-printable" => Ok(unquote(part.body)),
        other => Err(Flaw::Unsupported(format!("the transfer encoding {other}"))),
    }
}

/// Mailing lists append text to a body, whatever its encoding. `None` if other text is in the midst of it.
fn without_footer(body: &[u8]) -> Option<&[u8]> {
    let (mut is_padded, mut follows_gap) = (false, false);
    for (offset, line) in lines(body).map(|(offset, line)| (offset, line.trim_ascii())) {
        let is_base64 =
            line.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'='));
        if !is_base64 || (is_padded && follows_gap) {
            return (is_padded || follows_gap).then(|| &body[..offset]);
        }
        follows_gap = line.is_empty();
        is_padded = line.last().map_or(is_padded, |last| *last == b'=');
    }
    Some(body)
}

/// A `=` that starts no escape stays, as RFC 2045 advises.
fn unquote(body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(body.len());
    for (_, line) in lines(body) {
        let text = without_line_end(line);
        let (mut rest, line_end) = match text.trim_ascii_end().strip_suffix(b"=") {
            Some(continued) => (continued, &[][..]),
            None => line.split_at(text.len()),
        };
        while let [first, tail @ ..] = rest {
            let escaped = if let [b'=', high, low, ..] = *rest {
                quoted_printable_decode_char(high, low)
            } else {
                None
            };
            bytes.push(escaped.unwrap_or(*first));
            rest = if escaped.is_some() { &tail[2..] } else { tail };
        }
        bytes.extend(line_end);
    }
    bytes
}
