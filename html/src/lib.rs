//! HTML to plain text, in one pass and in linear time.
//!
//! The scanner follows the HTML5 tokeniser but builds no tokens and no tree: it copies text and
//! steps over tags 32 bytes at a time, which is several times faster than a general tokeniser.
//!
//! # The text
//!
//! - It is the body's, read with scripting off, so `noscript` counts. Left out are the removed
//!   elements and what no browser shows: `title` (in SVG too), `template`, and the fallback inside
//!   `iframe`, `noembed` and `noframes`. CSS and the `hidden` attribute are not looked at.
//! - The tags of blocks, table cells, `br`, `button`, `select`, `textarea` and SVG `text` end a
//!   line. Several in a row give one newline, which takes the place of the white space before it
//!   and of empty lines after it.
//! - Other runs of ASCII white space become one space, except in `pre`, `listing`, `xmp`,
//!   `plaintext` and `textarea`. The text neither starts nor ends with any. A no-break space stays.
//! - On a page that declares itself XHTML, a tag that ends in `/>` is an empty element.
//! - The title and the metas are reported even from removed elements, but not from templates.
//!
//! # Where a browser differs
//!
//! All of these come from tree construction on invalid pages.
//!
//! - Text stays in source order. A browser moves text that is in a table but in no cell to before
//!   the table, and so out of it if `table` is removed.
//! - Lines end at tags, not at elements. A stray `</div>` or `<td>`, which a browser ignores, ends
//!   a line; a block that is closed by an inline tag, as in `<object><p>a</object>b`, does not.
//! - Formatting elements (`a`, `b`, `font` and the like) are not reopened after another tag has
//!   closed them. A removed one ends there, and later tags nest as if it had had its own end tag.
//! - When `</b>` comes inside a block that started inside the `b`, a browser moves the block out of
//!   any inline elements in between. Here it stays in them.
//! - `form` nests and closes like `div`. A browser ignores a form in a form, and its `</form>`
//!   leaves the elements inside open.
//! - `<table>` always closes an open `p`, as it does outside quirks mode.
//! - Text in or after a `frameset`, which a browser discards, is kept.
//! - `noscript` is an ordinary element in the head too, where a browser ends it at the first thing
//!   that belongs in the body.

mod attributes;
mod charset;
mod elements;
mod foreign;
mod markup;
mod nesting;
mod open_elements;
mod raw_text;
mod reader;
mod references;
mod skim;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod window;

pub use charset::decode;

use elements::Vocabulary;
use reader::Reader;

/// What a page says.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// The text of the body.
    pub text: String,
    /// The first HTML `title` with its white space collapsed, unless that leaves nothing.
    pub title: Option<String>,
    /// The trimmed, lower-case name and the content of each `meta` that has both, in page order.
    pub metas: Vec<(String, String)>,
}

/// Turns pages into text. Build it once and share it between threads.
pub struct Extractor {
    vocabulary: Vocabulary,
}

impl Extractor {
    /// Elements named in `removed_tags`, in any letter case, are dropped with their content.
    pub fn new<'a>(removed_tags: impl IntoIterator<Item = &'a str>) -> Self {
        Self { vocabulary: Vocabulary::new(removed_tags) }
    }

    /// Reads a page, however malformed.
    pub fn extract(&self, html: &str) -> Page {
        let html = html.strip_prefix('\u{feff}').unwrap_or(html);
        Reader::new(&self.vocabulary, html.as_bytes()).read()
    }
}
