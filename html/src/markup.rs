//! Finds where tags, comments and declarations end.

use memchr::{memchr, memchr_iter};

use super::attributes::{Attributes, ends_name};
use super::window::{WIDTH, Window, before_first, first};

/// A start or end tag, as positions in the page.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub is_end: bool,
    pub name_start: usize,
    pub name_end: usize,
    /// Just past the `>`.
    pub end: usize,
}

impl Tag {
    pub fn name(self, html: &[u8]) -> &[u8] {
        &html[self.name_start..self.name_end]
    }

    pub fn attributes(self, html: &[u8]) -> Attributes<'_> {
        Attributes::new(&html[self.name_end..self.end])
    }

    #[inline]
    pub fn closes_itself(self, html: &[u8]) -> bool {
        html[..self.end].ends_with(b"/>") && self.attributes(html).closes_itself()
    }
}

/// What a `<` turns out to start.
pub(super) enum Markup {
    Tag(Tag),
    /// A comment, a doctype, or a tag cut off by the end of the page.
    Ignored {
        end: usize,
    },
    /// Nothing: it is a less-than sign.
    Text,
}

impl Markup {
    /// Reads what the `<` at `start` starts.
    #[inline(always)]
    pub fn at(html: &[u8], start: usize) -> Self {
        let is_end = html.get(start + 1) == Some(&b'/');
        let name_start = start + 1 + usize::from(is_end);
        let rest = html.get(name_start..).unwrap_or_default();
        if !rest.first().is_some_and(u8::is_ascii_alphabetic) {
            return Self::other_than_tag(html, start);
        }
        let name_end = name_start + rest.iter().take_while(|&&byte| !ends_name(byte)).count();
        let end = match html.get(name_end) {
            Some(b'>') => Some(name_end + 1),
            _ => tag_end(html, name_end),
        };
        match end {
            Some(end) => Self::Tag(Tag { is_end, name_start, name_end, end }),
            None => Self::Ignored { end: html.len() },
        }
    }

    fn other_than_tag(html: &[u8], start: usize) -> Self {
        let rest = &html[start..];
        let last = match rest {
            [_, b'!', b'-', b'-', ..] => comment_close(rest),
            [_, b'!' | b'?', ..] | [_, b'/', _, ..] => memchr(b'>', rest),
            _ => return Self::Text,
        };
        Self::Ignored { end: last.map_or(html.len(), |last| start + last + 1) }
    }
}

fn comment_close(comment: &[u8]) -> Option<usize> {
    // The dashes of `<!--` can be those of `-->`, but not those of `--!>`.
    memchr_iter(b'>', comment).find(|&at| comment[..at].ends_with(b"--") || comment[4..at].ends_with(b"--!"))
}

/// The position after a tag that has more than a name.
///
/// A tag ends at its first `>` unless that is in a quoted value. It can only be in one if the last
/// quote of either kind before it follows `=` or white space, and only then are attributes parsed.
#[inline(always)]
pub(super) fn tag_end(html: &[u8], name_end: usize) -> Option<usize> {
    let (mut in_double, mut in_single) = (false, false);
    // Each chunk is a window and the byte before it.
    let mut at = name_end;
    while let Some(bytes) = html.get(at..)?.first_chunk::<{ WIDTH + 1 }>() {
        let ([before @ .., _], [_, current @ ..]) = (bytes, bytes);
        let window = Window::new(current);
        let closes = window.any_of([b'>']);
        let inside = before_first(closes);
        let may_open = Window::new(before).spaces_controls_or([b'=']);
        in_double = last_may_open(window.any_of([b'"']) & inside, may_open, in_double);
        in_single = last_may_open(window.any_of([b'\'']) & inside, may_open, in_single);
        if closes != 0 {
            if in_double | in_single {
                break;
            }
            return Some(at + first(closes) + 2);
        }
        at += WIDTH;
    }
    tag_end_by_attributes(html, name_end)
}

/// Whether the last of `quotes` is in `may_open`; `earlier` if there are none.
#[inline(always)]
fn last_may_open(quotes: u32, may_open: u32, earlier: bool) -> bool {
    // Of two masks with no bit in common, the greater holds the last byte.
    u64::from(quotes & may_open) + u64::from(earlier) > u64::from(quotes & !may_open)
}

#[cold]
fn tag_end_by_attributes(html: &[u8], name_end: usize) -> Option<usize> {
    let rest = Attributes::new(&html[name_end..]).after_tag()?;
    Some(html.len() - rest.len())
}
