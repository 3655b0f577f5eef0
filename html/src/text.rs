//! The text being written, with its rules for white space.

use std::borrow::Cow;

use super::references;
use super::window::{WIDTH, Window, first};

/// How the characters of some part of a page are read.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub keeps_spaces: bool,
    pub decodes_references: bool,
    /// NUL becomes U+FFFD instead of being dropped.
    pub replaces_nul: bool,
}

impl Style {
    pub const PROSE: Self = Self { keeps_spaces: false, decodes_references: true, replaces_nul: false };
}

pub(super) struct Text {
    /// Longer than the text, so that a whole window can be written and only part of it counted.
    buffer: Vec<u8>,
    length: usize,
    /// Where the line starts that [`Self::end_line`] began last.
    line_start: usize,
}

impl Text {
    pub fn with_capacity(capacity: usize) -> Self {
        // An opening newline, trimmed at the end, means that there is always a last byte.
        let mut buffer = vec![0; 1 + capacity + WIDTH];
        buffer[0] = b'\n';
        Self { buffer, length: 1, line_start: 1 }
    }

    pub fn is_empty(&self) -> bool {
        self.length <= 1
    }

    /// Adds the characters from `at` up to the next `<` or the end, and returns that position.
    #[inline(always)]
    pub fn push_until_markup(&mut self, html: &[u8], mut at: usize, style: Style) -> usize {
        loop {
            at += match html.get(at) {
                Some(b'<') | None => return at,
                Some(b'&' | b'\0') => self.push_special(&html[at..], style),
                Some(b'\r') if style.keeps_spaces => self.push_special(&html[at..], style),
                Some(_) if style.keeps_spaces => self.push_verbatim(Window::at(html, at)),
                Some(_) => self.push_collapsed(Window::at(html, at)),
            };
        }
    }

    /// Adds all of `source`, in which `<` is a character like any other.
    pub fn push_all(&mut self, source: &[u8], style: Style) {
        let mut at = self.push_until_markup(source, 0, style);
        while at < source.len() {
            self.push(b'<');
            at = self.push_until_markup(source, at + 1, style);
        }
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.spare()[0] = byte;
        self.length += 1;
    }

    /// The buffer and the length of the text in it, for a loop that writes on its own.
    pub fn raw_parts(&mut self) -> (&mut [u8], &mut usize) {
        (&mut self.buffer, &mut self.length)
    }

    /// Puts a newline in place of any white space at the end.
    pub fn end_line(&mut self) {
        self.length = self.buffer[..self.length].trim_ascii_end().len();
        self.push(b'\n');
        self.line_start = self.length;
    }

    pub fn finish(self) -> String {
        as_str(self.buffer[..self.length].trim_ascii()).into_owned()
    }

    /// Copies up to the first special or surplus byte, and returns how many bytes that used up.
    #[inline(always)]
    fn push_collapsed(&mut self, window: Window) -> usize {
        let spaces = window.spaces();
        let surplus = spaces & (spaces << 1 | u32::from(self.ends_in_space()));
        let copied = first(window.any_of(*b"<&\0") | surplus);
        *self.spare() = window.with_plain_spaces();
        self.length += copied;
        copied + (u64::from(spaces) >> copied).trailing_ones() as usize
    }

    #[inline(always)]
    fn push_verbatim(&mut self, window: Window) -> usize {
        if self.length == self.line_start && window.bytes()[0] == b'\n' {
            return 1;
        }
        let copied = first(window.any_of(*b"<&\0\r"));
        *self.spare() = window.bytes();
        self.length += copied;
        copied
    }

    /// Adds the reference, NUL or carriage return that `source` starts with; returns its length.
    #[inline(always)]
    pub fn push_special(&mut self, source: &[u8], style: Style) -> usize {
        let mut buffer = [0; 4];
        let (characters, length): (&[u8], _) = match source {
            [b'&', ..] if style.decodes_references => references::decode(source, &mut buffer),
            [b'&', ..] => (b"&", 1),
            [b'\r', b'\n', ..] => (b"\n", 2),
            [b'\r', ..] => (b"\n", 1),
            _ if style.replaces_nul => ("\u{fffd}".as_bytes(), 1),
            _ => (b"", 1),
        };
        match characters {
            b"\n" if style.keeps_spaces && self.length == self.line_start => {}
            [space] if space.is_ascii_whitespace() && !style.keeps_spaces => {
                self.push_collapsed(Window::at(b" ", 0));
            }
            _ => characters.iter().for_each(|&byte| self.push(byte)),
        }
        length
    }

    #[inline(always)]
    pub fn ends_in_space(&self) -> bool {
        let last = self.buffer[self.length - 1];
        (last == b' ') | (last == b'\n')
    }

    #[inline(always)]
    fn spare(&mut self) -> &mut [u8; WIDTH] {
        let end = self.length + WIDTH;
        if end > self.buffer.len() {
            self.buffer.resize(end * 2, 0);
        }
        &mut self.buffer[self.length..end].as_chunks_mut().0[0]
    }
}

/// Parts of a page are always UTF-8, as it is cut only at ASCII characters. Checking again costs
/// about 4% and keeps the scanner free of `unsafe`.
pub(super) fn as_str(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
