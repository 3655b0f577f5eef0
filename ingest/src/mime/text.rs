//! Recognises text in any encoding, and the kinds of it that need no extension.

use std::borrow::Cow;

use memchr::memmem;

use super::{is_office, starts_with_any_case, zip};

pub const PLAIN: &str = "text/plain";

/// The type of content that starts with `head`, if that is text.
pub fn kind(head: &[u8], named: Option<&'static str>) -> Option<&'static str> {
    let named_text = named.filter(|named| !is_binary_format(named));
    let text = readable(head, named_text.is_some())?;
    Some(named_text.unwrap_or_else(|| by_opening(&text)))
}

/// The head in a form in which ASCII reads as ASCII, if it is text.
fn readable(head: &[u8], is_named_as_text: bool) -> Option<Cow<'_, [u8]>> {
    let without_zeros = |wide: &[u8]| wide.iter().copied().filter(|&byte| byte != 0).collect();
    match head {
        [] => None,
        [0xEF, 0xBB, 0xBF, text @ ..] => Some(text.into()),
        [0xFF, 0xFE, wide @ ..] | [0xFE, 0xFF, wide @ ..] | [0, 0, 0xFE, 0xFF, wide @ ..] => {
            Some(without_zeros(wide))
        }
        [first, ..] => {
            // Logs and exports do hold the odd control character.
            let tolerated = if is_named_as_text && first.is_ascii() { head.len() / 32 } else { 0 };
            let controls: u16 = head.iter().map(|&byte| u16::from(is_control(byte))).sum();
            if usize::from(controls) <= tolerated {
                Some(head.into())
            } else {
                is_unmarked_utf16(head).then(|| without_zeros(head))
            }
        }
    }
}

/// Anything below the space but for tab, line breaks, form feed, escape and DOS's end of file.
fn is_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, b'\t'..=b'\r' | 0x1A | 0x1B)
}

fn is_unmarked_utf16(head: &[u8]) -> bool {
    let (pairs, _) = head.as_chunks();
    [u16::from_le_bytes, u16::from_be_bytes].into_iter().any(|unit| {
        let latin = || pairs.iter().filter_map(|&pair| u8::try_from(unit(pair)).ok());
        latin().count() * 2 > pairs.len() && !latin().any(is_control)
    })
}

/// Whether text under such a name is misnamed, like the HTML that web applications export as `.xls`.
fn is_binary_format(mime_type: &str) -> bool {
    const FAMILIES: [&str; 12] = [
        "image/",
        "audio/",
        "video/",
        "font/",
        "application/pdf",
        "application/gzip",
        "application/x-7z-compressed",
        "application/x-bzip2",
        "application/x-tar",
        "application/x-xz",
        "application/zstd",
        "application/x-msdownload",
    ];
    !mime_type.starts_with("text/")
        && !mime_type.ends_with("+xml")
        && (FAMILIES.iter().any(|family| mime_type.starts_with(family))
            || is_office(mime_type)
            || zip::is_kin(mime_type))
}

fn by_opening(text: &[u8]) -> &'static str {
    const HTML_ONLY: [&str; 2] = ["<!doctype html", "<html"];
    const HTML_PARTS: [&str; 12] = [
        "<head", "<body", "<title", "<meta", "<script", "<style", "<div", "<table", "<h1", "<p", "<a", "<br",
    ];
    const MAIL_HEADERS: [&str; 4] = ["return-path: ", "received: from ", "delivered-to: ", "mime-version: "];
    let markup = after_prolog(text);
    let opens_with = |tags: &[&str]| tags.iter().any(|tag| opens_tag(markup, tag));
    if opens_with(&HTML_ONLY) {
        "text/html"
    } else if opens_with(&["<!doctype svg", "<svg"]) {
        "image/svg+xml"
    } else if text.trim_ascii_start().starts_with(b"<?xml") {
        "text/xml"
    } else if opens_with(&HTML_PARTS) {
        "text/html"
    } else if MAIL_HEADERS.iter().any(|header| starts_with_any_case(text, header)) {
        "message/rfc822"
    } else if opens_mailbox(text) {
        "application/mbox"
    } else {
        PLAIN
    }
}

/// Thunderbird's folders have no extension. They start with a sender and a time, and then a header.
/// So do git's patches, but always with the same time.
fn opens_mailbox(text: &[u8]) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n');
    let has_time =
        |line: &[u8]| line.windows(4).any(|it| matches!(it, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']));
    let is_header = |line: &[u8]| {
        let name = line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
        name > 0 && line.get(name) == Some(&b':')
    };
    lines.next().is_some_and(|line| {
        line.starts_with(b"From ")
            && has_time(line)
            && memmem::find(line, b"Mon Sep 17 00:00:00 2001").is_none()
    }) && lines.next().is_some_and(is_header)
}

/// What follows the leading space, comments and processing instructions.
fn after_prolog(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let closing: &[u8] = match text {
            [b'<', b'?', ..] => b"?>",
            [b'<', b'!', b'-', b'-', ..] => b"-->",
            _ => return text,
        };
        text = memmem::find(text, closing).map_or(&[], |end| &text[end + closing.len()..]);
    }
}

fn opens_tag(markup: &[u8], tag: &str) -> bool {
    starts_with_any_case(markup, tag)
        && markup.get(tag.len()).is_some_and(|next| next.is_ascii_whitespace() || b"/>".contains(next))
}
