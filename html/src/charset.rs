//! From the bytes of a page to its characters.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use memchr::{memchr, memmem};

use super::markup::{Markup, Tag};

/// How far into a page a browser looks for a declared charset.
const PRESCAN_LENGTH: usize = 1024;

/// Decodes by the first of: a byte order mark, the charset that the page declares, `default`,
/// UTF-8 if the bytes are valid, windows-1252. Bytes that are invalid in it become U+FFFD.
pub fn decode<'a>(bytes: &'a [u8], default: Option<&'static Encoding>) -> Cow<'a, str> {
    let (encoding, bytes) = match Encoding::for_bom(bytes) {
        Some((encoding, bom_length)) => (Some(encoding), &bytes[bom_length..]),
        None => (declared(bytes).or(default), bytes),
    };
    if encoding.is_none_or(|encoding| encoding == UTF_8)
        && let Ok(text) = simdutf8::basic::from_utf8(bytes)
    {
        return Cow::Borrowed(text);
    }
    let (text, _) = encoding.unwrap_or(WINDOWS_1252).decode_without_bom_handling(bytes);
    text
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(PRESCAN_LENGTH)];
    let encoding = in_first_meta(head).or_else(|| in_xml_declaration(head))?;
    if encoding == X_USER_DEFINED {
        return Some(WINDOWS_1252);
    }
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(encoding.output_encoding())
}

fn in_first_meta(head: &[u8]) -> Option<&'static Encoding> {
    let mut at = 0;
    loop {
        at += memchr(b'<', &head[at..])?;
        at = match Markup::at(head, at) {
            Markup::Tag(tag) => match in_meta(head, tag) {
                Some(encoding) => return Some(encoding),
                None => tag.end,
            },
            Markup::Ignored { end } => end,
            Markup::Text => at + 1,
        };
    }
}

fn in_meta(head: &[u8], tag: Tag) -> Option<&'static Encoding> {
    if tag.is_end || !tag.name(head).eq_ignore_ascii_case(b"meta") {
        return None;
    }
    let attribute = |name| tag.attributes(head).get(name);
    if let Some(label) = attribute("charset") {
        return Encoding::for_label_no_replacement(label);
    }
    if !attribute("http-equiv")?.eq_ignore_ascii_case(b"content-type") {
        return None;
    }
    assigned_to(b"charset", &attribute("content")?.to_ascii_lowercase())
}

fn in_xml_declaration(head: &[u8]) -> Option<&'static Encoding> {
    let rest = head.trim_ascii_start().strip_prefix(b"<?xml")?;
    assigned_to(b"encoding", &rest[..memchr(b'>', rest)?])
}

/// The encoding in `key=label`, where the label may be quoted.
fn assigned_to(key: &[u8], source: &[u8]) -> Option<&'static Encoding> {
    let value = memmem::find_iter(source, key)
        .find_map(|at| source[at + key.len()..].trim_ascii_start().strip_prefix(b"="))?;
    let label = match value.trim_ascii_start() {
        [quote @ (b'"' | b'\''), quoted @ ..] => &quoted[..memchr(*quote, quoted)?],
        bare => bare.split(|&byte| byte == b';' || byte.is_ascii_whitespace()).next()?,
    };
    Encoding::for_label_no_replacement(label)
}
