//! The inner loop, where nearly all of the time goes. It takes only plain text and the tags of
//! ordinary elements, and leaves everything else to the reader, which could also do without it.

use super::elements::{Key, Vocabulary};
use super::markup::tag_end;
use super::text::Text;
use super::traits::{BLOCK, NEEDS_NESTING};
use super::window::{WIDTH, Window, before_first, first};

/// A tag of a known element whose effect on nesting is still to be worked out.
pub(super) struct Postponed {
    pub name: u8,
    pub is_end: bool,
}

/// Reads visible, collapsed HTML text from `at` on, and returns the position where it gave up.
#[inline(never)]
pub(super) fn skim(
    html: &[u8],
    at: usize,
    vocabulary: &Vocabulary,
    text: &mut Text,
    postponed: &mut Vec<Postponed>,
) -> usize {
    let after_space = text.ends_in_space();
    let (buffer, length) = text.raw_parts();
    let mut cursor = Cursor { rest: &html[at..], buffer, length: *length, after_space };
    while cursor.advance(vocabulary, postponed).is_some() {}
    *length = cursor.length;
    html.len() - cursor.rest.len()
}

/// All that changes in the loop, held by value so that it stays in registers.
struct Cursor<'a> {
    rest: &'a [u8],
    buffer: &'a mut [u8],
    length: usize,
    after_space: bool,
}

impl Cursor<'_> {
    #[inline(always)]
    fn advance(&mut self, vocabulary: &Vocabulary, postponed: &mut Vec<Postponed>) -> Option<()> {
        let bytes = self.rest.first_chunk()?;
        if bytes[0] == b'<' {
            self.pass_tag(bytes, vocabulary, postponed)
        } else {
            self.copy_text(Window::new(bytes))
        }
    }

    #[inline(always)]
    fn pass_tag(
        &mut self,
        bytes: &[u8; WIDTH],
        vocabulary: &Vocabulary,
        postponed: &mut Vec<Postponed>,
    ) -> Option<()> {
        let is_end = bytes[1] == b'/';
        let (key, name_end) = short_name(bytes, is_end)?;
        let element = vocabulary.find_by_key(key).filter(|element| !element.is(NEEDS_NESTING))?;
        let end = match bytes[name_end] {
            b'>' => name_end + 1,
            b' ' | b'\n' | b'/' => tag_end(self.rest, name_end)?,
            _ => return None,
        };
        let mut rest = &self.rest[end..];
        if element.is(BLOCK) {
            let newline = self.length - usize::from(self.after_space);
            *self.buffer.get_mut(newline)? = b'\n';
            (self.length, self.after_space) = (newline + 1, true);
            rest = rest.strip_prefix(b"\n").unwrap_or(rest);
        }
        self.rest = rest;
        postponed.push(Postponed { name: element.name as u8, is_end });
        Some(())
    }

    #[inline(always)]
    fn copy_text(&mut self, window: Window) -> Option<()> {
        *self.buffer.get_mut(self.length..)?.first_chunk_mut()? = window.with_plain_spaces();
        let spaces = window.spaces();
        let follows_space = u64::from(spaces) << 1 | u64::from(self.after_space);
        let irregular = window.any_of(*b"&\0") | (spaces & follows_space as u32);
        let markup = window.any_of([b'<']);
        let mut keep = |copied: usize, skipped: usize| {
            self.length += copied;
            self.after_space = follows_space >> copied & 1 != 0;
            self.rest = &self.rest[copied + skipped..];
        };
        // The first two cases only spare the next step from waiting for every mask.
        if irregular | markup == 0 {
            keep(WIDTH, 0);
        } else if irregular & before_first(markup) == 0 {
            keep(first(markup), 0);
        } else {
            let copied = first(irregular);
            let surplus_spaces = first(!(spaces >> copied));
            keep(copied, surplus_spaces);
            return (surplus_spaces > 0).then_some(());
        }
        Some(())
    }
}

/// The key and the end of the letters that a tag starts with, unless they would fill the key.
#[inline(always)]
fn short_name(tag: &[u8; WIDTH], is_end: bool) -> Option<(Key, usize)> {
    // Set in letters, and in nothing that ends a name.
    const LETTER_BITS: Key = Key::from_le_bytes([0x40; 8]);
    const LOWER_CASE_BITS: Key = LETTER_BITS >> 1;
    let word_at = |start: usize| Key::from_le_bytes(std::array::from_fn(|at| tag[start + at]));
    // The search starts past the slash or first letter, so that it need not wait for `is_end`.
    let end = 2 + (!word_at(2) & LETTER_BITS).trailing_zeros() as usize / 8;
    let start = 1 + usize::from(is_end);
    let name_bits = Key::checked_shl(1, 8 * (end - start) as u32)? - 1;
    Some(((word_at(start) | LOWER_CASE_BITS) & name_bits, end))
}
