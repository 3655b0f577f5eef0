//! One pass over one page.
//!
//! In most of a page it does not matter which elements are open. There the reader only notes the
//! tags it passes, and works out their nesting if it comes to an element that changes how text is
//! read: a removed one, a `pre`, an `svg`.

use memchr::{memchr, memmem};

use super::elements::{Element, Name, OtherElements, Vocabulary, known};
use super::markup::{Markup, Tag};
use super::open_elements::{Namespace, OpenElements};
use super::references::attribute_value;
use super::skim::{Postponed, skim};
use super::text::{Style, Text};
use super::traits::{BLOCK, CLOSES_P, HIDDEN, IN_HEAD, KEEPS_SPACES, NEEDS_NESTING, RAW};
use super::{Page, foreign, nesting, raw_text};

const BODY: Name = known("body");
const BR: Name = known("br");
const HTML: Name = known("html");
const MATH: Name = known("math");
const META: Name = known("meta");
const PLAINTEXT: Name = known("plaintext");
const SCRIPT: Name = known("script");
const SVG: Name = known("svg");
const TEMPLATE: Name = known("template");
const TEXTAREA: Name = known("textarea");
const TITLE: Name = known("title");

pub(super) struct Reader<'a> {
    html: &'a [u8],
    vocabulary: &'a Vocabulary,
    other_elements: OtherElements,
    open: OpenElements,
    /// The tags that `open` has not been told of yet.
    postponed: Vec<Postponed>,
    /// A tag has come that starts the body.
    has_body_tag: bool,
    /// Found out when it first matters.
    is_xhtml: Option<bool>,
    text: Text,
    title: Option<String>,
    metas: Vec<(String, String)>,
}

impl<'a> Reader<'a> {
    pub fn new(vocabulary: &'a Vocabulary, html: &'a [u8]) -> Self {
        Self {
            html,
            vocabulary,
            other_elements: OtherElements::default(),
            open: OpenElements::default(),
            postponed: Vec::with_capacity(html.len() / 16),
            has_body_tag: false,
            is_xhtml: None,
            text: Text::with_capacity(html.len()),
            title: None,
            metas: Vec::new(),
        }
    }

    pub fn read(mut self) -> Page {
        let mut at = 0;
        while at < self.html.len() {
            if self.is_in_prose() {
                at = self.read_prose(at);
            }
            at = self.read_step(at);
        }
        let is_removed = |name| self.vocabulary.get(name).is(HIDDEN);
        let has_text = !is_removed(HTML) && !is_removed(BODY);
        Page {
            text: if has_text { self.text.finish() } else { String::new() },
            title: self.title.filter(|title| !title.is_empty()),
            metas: self.metas,
        }
    }

    /// Whether ordinary tags can be postponed, since none could change how text is read.
    fn is_in_prose(&self) -> bool {
        let open = &self.open;
        !open.hides_text()
            && !open.keeps_spaces()
            && open.find_foreign(SVG) == 0
            && open.find_foreign(MATH) == 0
    }

    /// Skims, and decodes the references at which that stops.
    fn read_prose(&mut self, mut at: usize) -> usize {
        loop {
            at = skim(self.html, at, self.vocabulary, &mut self.text, &mut self.postponed);
            match &self.html[at..] {
                reference @ [b'&', ..] => at += self.text.push_special(reference, Style::PROSE),
                _ => return at,
            }
        }
    }

    /// Reads one run of text and the markup after it.
    fn read_step(&mut self, at: usize) -> usize {
        let html = self.html;
        let current = self.open.current();
        let style = Style {
            keeps_spaces: self.open.keeps_spaces(),
            decodes_references: true,
            replaces_nul: foreign::is_foreign(current),
        };
        let at = if self.open.hides_text() {
            memchr(b'<', &html[at..]).map_or(html.len(), |length| at + length)
        } else {
            self.text.push_until_markup(html, at, style)
        };
        if at == html.len() {
            return at;
        }
        if current.namespace != Namespace::Html
            && let Some(rest) = html[at..].strip_prefix(b"<![CDATA[")
        {
            let length = memmem::find(rest, b"]]>").unwrap_or(rest.len());
            self.push_if_shown(&rest[..length], Style { decodes_references: false, ..style });
            return html.len() - rest.len() + length + b"]]>".len();
        }
        match Markup::at(html, at) {
            Markup::Tag(tag) => self.read_tag(tag),
            Markup::Ignored { end } => end,
            Markup::Text => {
                self.push_if_shown(b"<", style);
                at + 1
            }
        }
    }

    fn read_tag(&mut self, tag: Tag) -> usize {
        let known = self.vocabulary.find(self.html, tag);
        let element =
            known.unwrap_or_else(|| self.other_elements.find_or_add(tag.name(self.html), self.vocabulary));
        if known.is_some() && !element.is(NEEDS_NESTING) && self.is_in_prose() {
            self.postponed.push(Postponed { name: element.name as u8, is_end: tag.is_end });
            self.end_line_at(element);
            return tag.end;
        }
        let opens_nothing = element.name == META || (element.is(RAW) && !element.is(CLOSES_P));
        if !opens_nothing {
            self.catch_up();
        }
        if !tag.is_end {
            return self.start(element, tag);
        }
        if !foreign::end(&mut self.open, element.name) {
            self.end(element);
        }
        // A raw element's own end tag is read with its content, so this one is stray.
        if !element.is(RAW) {
            self.end_line_at(element);
        }
        tag.end
    }

    fn start(&mut self, element: Element, tag: Tag) -> usize {
        let namespace = foreign::enter(&mut self.open, element, tag, self.html);
        self.note_start(element);
        if namespace != Namespace::Html {
            self.end_line_at(element);
            foreign::start(&mut self.open, element, namespace, tag, self.html);
            return tag.end;
        }
        if tag.closes_itself(self.html) && *self.is_xhtml.get_or_insert_with(|| is_xhtml(self.html)) {
            self.end_line_at(element);
            if element.name == META {
                self.read_meta(tag);
            }
            return tag.end;
        }
        let has_content = nesting::make_room(&mut self.open, element, self.vocabulary);
        self.end_line_at(element);
        if has_content {
            self.open.push(element, namespace);
        } else if element.is(RAW) {
            return self.read_raw_text(element, tag);
        } else if element.name == META {
            self.read_meta(tag);
        }
        tag.end
    }

    fn end(&mut self, element: Element) {
        self.has_body_tag |= matches!(element.name, BODY | BR | HTML) && !self.is_in_template();
        nesting::end(&mut self.open, element);
    }

    fn catch_up(&mut self) {
        let mut postponed = std::mem::take(&mut self.postponed);
        for Postponed { name, is_end } in postponed.drain(..) {
            let element = self.vocabulary.get(name.into());
            if is_end {
                self.end(element);
                continue;
            }
            self.note_start(element);
            if nesting::make_room(&mut self.open, element, self.vocabulary) {
                self.open.push(element, Namespace::Html);
            }
        }
        self.postponed = postponed;
    }

    /// Reads the content and the end tag of the element that `tag` starts.
    fn read_raw_text(&mut self, element: Element, tag: Tag) -> usize {
        let html = self.html;
        let end = match element.name {
            SCRIPT => raw_text::script_end(html, tag.end),
            PLAINTEXT => html.len(),
            _ => raw_text::element_end(html, tag.end, tag.name(html)),
        };
        let content = &html[tag.end..end];
        if element.name == TITLE {
            self.read_title(content);
        } else if !element.is(HIDDEN) && self.has_reached_body() {
            let style = Style {
                keeps_spaces: element.is(KEEPS_SPACES) || self.open.keeps_spaces(),
                decodes_references: element.name == TEXTAREA,
                replaces_nul: true,
            };
            self.push_if_shown(content, style);
            self.end_line_at(element);
        }
        match Markup::at(html, end) {
            Markup::Tag(end_tag) => end_tag.end,
            _ => html.len(),
        }
    }

    fn read_title(&mut self, content: &[u8]) {
        if self.title.is_none() && !self.is_in_template() {
            let mut title = Text::with_capacity(content.len());
            title.push_all(content, Style { replaces_nul: true, ..Style::PROSE });
            self.title = Some(title.finish());
        }
    }

    fn read_meta(&mut self, tag: Tag) {
        let attribute = |name| tag.attributes(self.html).get(name).map(attribute_value);
        if !self.is_in_template()
            && let Some(name) = attribute("name")
            && let Some(content) = attribute("content")
        {
            self.metas.push((name.trim().to_lowercase(), content));
        }
    }

    fn push_if_shown(&mut self, source: &[u8], style: Style) {
        if !self.open.hides_text() {
            self.text.push_all(source, style);
        }
    }

    fn end_line_at(&mut self, element: Element) {
        if element.is(BLOCK) && !self.open.hides_text() {
            self.text.end_line();
        }
    }

    fn note_start(&mut self, element: Element) {
        self.has_body_tag = self.has_body_tag || !(element.is(IN_HEAD) || self.is_in_template());
    }

    fn has_reached_body(&mut self) -> bool {
        self.catch_up();
        self.has_body_tag || !self.text.is_empty()
    }

    fn is_in_template(&self) -> bool {
        self.open.find([TEMPLATE]) > 0
    }
}

/// In XHTML, `<script/>` is an empty element. In HTML it would swallow the rest of the page.
fn is_xhtml(html: &[u8]) -> bool {
    let head = &html[..html.len().min(1024)];
    head.starts_with(b"<?xml") || memmem::find(head, b"http://www.w3.org/1999/xhtml").is_some()
}
