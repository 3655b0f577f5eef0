//! The XML output method.

use super::Method;
use super::writer::{Open, TextForm, Writer, has_text};
use crate::lexical::is_xml_char;
use crate::tree::escape_in_text;
use crate::xslt::names::Borrowed;
use crate::{Node, NodeRef};

/// Deeper levels get no more, or the text of a deep tree would grow with the square of its depth.
const MAX_INDENTED_LEVELS: usize = 30;

impl<'o> Writer<'o> {
    pub(super) fn declaration(&mut self) {
        let settings = &self.output.settings;
        if settings.omit_declaration == Some(true) {
            return;
        }
        self.text.push_str("<?xml version=\"1.0\"");
        if let Some(charset) = &settings.charset {
            self.text.extend([" encoding=\"", charset.name(), "\""]);
        }
        if let Some(standalone) = settings.standalone {
            self.text.extend([" standalone=\"", if standalone { "yes" } else { "no" }, "\""]);
        }
        self.text.push_str("?>\n");
    }

    #[inline]
    pub(super) fn start_xml(&mut self, element: NodeRef<'o>) {
        self.text.push('<');
        self.name(element.name());
        for item in element.start_tag() {
            self.attribute(item);
        }
        if element.children().next().is_none() {
            return self.text.push_str("/>");
        }
        self.text.push('>');
        let cdata = &self.output.settings.cdata_elements;
        let is_cdata = !cdata.is_empty()
            && self.output.method == Method::Xml
            && cdata.contains(&Borrowed::from(element.name()));
        let may_indent = self.open.last().is_some_and(|parent| parent.may_indent)
            && !has_text(element)
            && element.own_space() != Some("preserve");
        self.open.push(Open {
            node: element,
            may_indent,
            content: if is_cdata { TextForm::Cdata } else { TextForm::Escaped },
        });
    }

    #[inline]
    pub(super) fn end_xml(&mut self, open: Open<'o>) {
        if open.may_indent {
            self.new_line();
        }
        self.end_tag(open.node);
    }

    pub(super) fn indent_child(&mut self) {
        if let [_root, .., parent] = self.open[..]
            && parent.may_indent
        {
            self.new_line();
        }
    }

    /// What a section cannot hold goes between two sections.
    pub(super) fn cdata(&mut self, text: &str) {
        let charset = self.charset;
        let fits = |character| {
            character != '\r'
                && is_xml_char(character)
                && charset.is_none_or(|charset| charset.holds(character))
        };
        for piece in text.split_inclusive(|character| !fits(character)) {
            let (inside, outside) =
                piece.split_at(piece.trim_end_matches(|character| !fits(character)).len());
            if !inside.is_empty() {
                self.text.extend(["<![CDATA[", &inside.replace("]]>", "]]]]><![CDATA[>"), "]]>"]);
            }
            self.escaped(outside, escape_in_text);
        }
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("  ", MAX_INDENTED_LEVELS.min(self.open.len() - 1)));
    }
}
