//! Character references: `&amp;`, `&#38;` and `&#x26;`.

use encoding_rs::WINDOWS_1252;
use htmlize::{BARE_ENTITY_MAX_LENGTH, ENTITIES, ENTITY_MAX_LENGTH, ENTITY_MIN_LENGTH};

use super::text::as_str;

/// Decodes the reference that `source` starts with, giving its UTF-8 and its length in `source`.
/// An `&` that starts none stands for itself.
pub(super) fn decode<'a>(source: &[u8], buffer: &'a mut [u8; 4]) -> (&'a [u8], usize) {
    let decoded = match source {
        [_, b'a', b'm', b'p', b';', ..] => Some((&b"&"[..], 5)),
        [_, b'l', b't', b';', ..] => Some((&b"<"[..], 4)),
        [_, b'g', b't', b';', ..] => Some((&b">"[..], 4)),
        [_, b'q', b'u', b'o', b't', b';', ..] => Some((&b"\""[..], 6)),
        [_, b'n', b'b', b's', b'p', b';', ..] => Some(("\u{a0}".as_bytes(), 6)),
        [_, b'#', b'x' | b'X', ..] => numeric(source, 3, 16, buffer),
        [_, b'#', ..] => numeric(source, 2, 10, buffer),
        _ => named(source),
    };
    decoded.unwrap_or((b"&", 1))
}

/// The value of an attribute, where `&copy=1` is more likely part of a URL than a reference.
pub(super) fn attribute_value(source: &[u8]) -> String {
    let mut value = as_str(source);
    if value.contains(['\r', '\0']) {
        let unix = value.replace("\r\n", "\n").replace('\r', "\n");
        value = unix.replace('\0', "\u{fffd}").into();
    }
    htmlize::unescape_attribute(value).into_owned()
}

fn named(source: &[u8]) -> Option<(&'static [u8], usize)> {
    let name = source.iter().take(ENTITY_MAX_LENGTH).skip(1);
    let name_end = 1 + name.take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let with_semicolon = (source.get(name_end) == Some(&b';')).then_some(name_end + 1);
    // The oldest names need no semicolon, even in front of more letters.
    let without = (ENTITY_MIN_LENGTH..=name_end.min(BARE_ENTITY_MAX_LENGTH)).rev();
    let mut lengths = with_semicolon.into_iter().chain(without);
    lengths.find_map(|length| Some((*ENTITIES.get(&source[..length])?, length)))
}

fn numeric<'a>(
    source: &[u8],
    digits_start: usize,
    radix: u32,
    buffer: &'a mut [u8; 4],
) -> Option<(&'a [u8], usize)> {
    let (code, end) = source[digits_start..]
        .iter()
        .map_while(|&byte| char::from(byte).to_digit(radix))
        .fold((0_u32, digits_start), |(code, end), digit| {
            (code.saturating_mul(radix).saturating_add(digit), end + 1)
        });
    if end == digits_start {
        return None;
    }
    let character = character(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    let length = end + usize::from(source.get(end) == Some(&b';'));
    Some((character.encode_utf8(buffer).as_bytes(), length))
}

fn character(code: u32) -> Option<char> {
    match u8::try_from(code) {
        Ok(0) => None,
        Ok(byte @ 0x80..=0x9f) => {
            let byte = [byte];
            let (text, _) = WINDOWS_1252.decode_without_bom_handling(&byte);
            text.chars().next()
        }
        _ => char::from_u32(code),
    }
}
