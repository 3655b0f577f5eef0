//! The attributes of a tag, byte by byte as the HTML5 tokeniser reads them.

use memchr::memchr;

/// Yields names and values as they are written.
pub(super) struct Attributes<'a> {
    rest: &'a [u8],
    after_slash: bool,
}

impl<'a> Attributes<'a> {
    /// `source` starts right after the tag's name, and may go on past the tag.
    pub fn new(source: &'a [u8]) -> Self {
        Self { rest: source, after_slash: false }
    }

    /// The value of the first attribute with this name.
    pub fn get(mut self, name: &str) -> Option<&'a [u8]> {
        self.find(|(found, _)| found.eq_ignore_ascii_case(name.as_bytes())).map(|(_, value)| value)
    }

    /// What follows the tag's `>`, or `None` if the source ends first.
    pub fn after_tag(mut self) -> Option<&'a [u8]> {
        self.by_ref().for_each(drop);
        self.rest.strip_prefix(b">")
    }

    /// Whether the tag ends in `/>`, with a slash that is no part of an unquoted value.
    pub fn closes_itself(mut self) -> bool {
        self.by_ref().for_each(drop);
        self.after_slash
    }

    fn take_until(&mut self, skipped: usize, stop: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest;
        let length = (skipped..rest.len()).find(|&at| stop(rest[at]));
        let taken;
        (taken, self.rest) = rest.split_at(length.unwrap_or(rest.len()));
        taken
    }

    fn value(&mut self) -> &'a [u8] {
        let Some(after_equals) = self.rest.trim_ascii_start().strip_prefix(b"=") else {
            return b"";
        };
        self.rest = after_equals.trim_ascii_start();
        let [quote @ (b'"' | b'\''), quoted @ ..] = self.rest else {
            return self.take_until(0, |byte| byte == b'>' || byte.is_ascii_whitespace());
        };
        let length = memchr(*quote, quoted).unwrap_or(quoted.len());
        self.rest = quoted.get(length + 1..).unwrap_or_default();
        &quoted[..length]
    }
}

impl<'a> Iterator for Attributes<'a> {
    type Item = (&'a [u8], &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let gap = self.take_until(0, |byte| byte != b'/' && !byte.is_ascii_whitespace());
        self.after_slash = gap.ends_with(b"/");
        if matches!(self.rest, [] | [b'>', ..]) {
            return None;
        }
        // The first byte belongs to the name even if it is `=`.
        let name = self.take_until(1, |byte| byte == b'=' || ends_name(byte));
        Some((name, self.value()))
    }
}

pub(super) fn ends_name(byte: u8) -> bool {
    byte == b'>' || byte == b'/' || byte.is_ascii_whitespace()
}
