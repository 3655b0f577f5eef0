//! The result of a transformation, and writing it as `xsl:output` asks.

mod charset;
mod html;
mod writer;
mod xml;

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;

pub(super) use charset::Charset;

use super::TransformErrorKind;
use super::instruction::Escaping;
use crate::lexical::is_space;
use crate::{Document, Node, NodeKind, NodeRef, QName};
use writer::Writer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Xml,
    Html,
    Text,
}

/// The attributes of all `xsl:output`s, merged.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub method: Option<Method>,
    pub charset: Option<Charset>,
    pub indent: Option<bool>,
    pub omit_declaration: Option<bool>,
    pub standalone: Option<bool>,
    pub doctype_public: Option<String>,
    pub doctype_system: Option<String>,
    pub media_type: Option<String>,
    pub cdata_elements: HashSet<QName>,
}

/// The result tree, with what is needed to write it.
#[derive(Clone, Debug)]
pub struct Output {
    document: Document,
    /// The parts of the root's string value that were written with output escaping disabled.
    unescaped: Vec<Range<usize>>,
    method: Method,
    settings: Arc<Settings>,
    messages: Vec<String>,
}

impl Output {
    pub(super) fn new(
        document: Document,
        unescaped: Vec<Range<usize>>,
        settings: Arc<Settings>,
        messages: Vec<String>,
    ) -> Result<Self, TransformErrorKind> {
        let method = settings.method.unwrap_or_else(|| default_method(&document));
        let output = Self { document, unescaped, method, settings, messages };
        match output.unencodable() {
            Some(character) => {
                Err(TransformErrorKind::Unencodable { character, encoding: output.encoding().to_owned() })
            }
            None => Ok(output),
        }
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// The name of the encoding of [`Self::to_bytes`], as `xsl:output` spells it.
    pub fn encoding(&self) -> &str {
        self.settings.charset.as_ref().map_or("UTF-8", Charset::name)
    }

    /// That of `xsl:output`, or else that of the method.
    pub fn media_type(&self) -> &str {
        self.settings.media_type.as_deref().unwrap_or(match self.method {
            Method::Xml => "text/xml",
            Method::Html => "text/html",
            Method::Text => "text/plain",
        })
    }

    /// The texts of the `xsl:message`s that ran.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }

    /// The tree as it was built, whatever `xsl:output` says. Its root may have text and any number of
    /// elements. Text for which output escaping was disabled is text like any other.
    pub fn into_document(self) -> Document {
        self.document
    }

    /// The characters that [`Self::to_bytes`] encodes.
    pub fn to_text(&self) -> String {
        match self.method {
            Method::Text => self.document.root().text().to_owned(),
            Method::Xml | Method::Html => Writer::new(self).write(),
        }
    }

    /// In the [encoding](Self::encoding) of `xsl:output`.
    pub fn to_bytes(&self) -> Vec<u8> {
        match &self.settings.charset {
            Some(charset) => charset.encode(self.to_text()),
            None => self.to_text().into_bytes(),
        }
    }

    /// A character that the encoding lacks, in a place where no reference can stand for it.
    fn unencodable(&self) -> Option<char> {
        let charset = self.settings.charset.as_ref().filter(|charset| !charset.is_unicode())?;
        let lacking = |text: &str| text.chars().find(|&character| !charset.holds(character));
        let root = self.document.root();
        if self.method == Method::Text {
            return lacking(root.text());
        }
        let mut nodes = root.descendants().flat_map(|node| node.start_tag().chain([node]));
        nodes.find_map(|node| {
            let is_verbatim = matches!(node.kind(), NodeKind::Comment | NodeKind::ProcessingInstruction);
            [node.name().prefix, node.name().local, if is_verbatim { node.text() } else { "" }]
                .into_iter()
                .find_map(lacking)
        })
    }
}

fn default_method(document: &Document) -> Method {
    let first = document.root().children().find(|node| match node.kind() {
        NodeKind::Text => !node.text().chars().all(is_space),
        kind => kind == NodeKind::Element,
    });
    if first.is_some_and(|first| html::is_named(first, "html")) { Method::Html } else { Method::Xml }
}

/// Splits a text node where its document's `unescaped` ranges start and end.
#[inline]
pub(super) fn parts_by_escaping(
    node: NodeRef<'_>,
    unescaped: &[Range<usize>],
    mut part: impl FnMut(&str, Escaping),
) {
    let (text, offset, mut done) = (node.text(), node.text_offset(), 0);
    let from_here = &unescaped[unescaped.partition_point(|range| range.end <= offset)..];
    for range in from_here.iter().take_while(|range| range.start < offset + text.len()) {
        let (start, end) = (range.start.saturating_sub(offset), text.len().min(range.end - offset));
        part(&text[done..start], Escaping::Enabled);
        part(&text[start..end], Escaping::Disabled);
        done = end;
    }
    part(&text[done..], Escaping::Enabled);
}
