//! What the XML and HTML methods share: the walk over the tree, names and escaping.

use std::fmt::Write;

use super::{Charset, Method, Output, html, parts_by_escaping};
use crate::lexical::is_xml_char;
use crate::tree::{comment_text, escape_in_attribute, escape_in_text, instruction_text, name_in_tag};
use crate::xslt::instruction::Escaping;
use crate::{Name, Node, NodeKind, NodeRef};

pub(super) struct Writer<'o> {
    pub output: &'o Output,
    pub text: String,
    /// Present if it lacks some characters.
    pub charset: Option<&'o Charset>,
    pub indents: bool,
    /// The root, and the elements whose end tags are still to come.
    pub open: Vec<Open<'o>>,
}

#[derive(Clone, Copy)]
pub(super) struct Open<'o> {
    pub node: NodeRef<'o>,
    /// Whether white space may be added among its children.
    pub may_indent: bool,
    pub content: TextForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextForm {
    Escaped,
    Cdata,
    Verbatim,
}

/// The bytes that may start a character which needs an escape in a Unicode encoding.
const IS_SPECIAL: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, ..b' ' | b'&' | b'<' | b'>' | b'"' | 0xEF);
        byte += 1;
    }
    table
};

impl<'o> Writer<'o> {
    pub fn new(output: &'o Output) -> Self {
        Self {
            output,
            text: String::with_capacity(128 + output.document.size() / 2),
            charset: output.settings.charset.as_ref().filter(|charset| !charset.is_unicode()),
            indents: output.settings.indent.unwrap_or(output.method == Method::Html),
            open: Vec::new(),
        }
    }

    pub fn write(mut self) -> String {
        let root = self.output.document.root();
        let has_text = has_text(root);
        if self.output.method == Method::Xml {
            self.declaration();
        }
        self.open.push(Open { node: root, may_indent: self.indents, content: TextForm::Escaped });
        let first_element = self.output.document.root_element();
        for node in root.descendants() {
            self.close_up_to(node.parent());
            if Some(node) == first_element {
                self.doctype(node);
            }
            self.node(node);
            if self.open.len() == 1
                && node.kind() == NodeKind::Comment
                && !has_text
                && self.output.method == Method::Xml
            {
                self.text.extend(node.following_siblings().next().map(|_| '\n'));
            }
        }
        self.close_up_to(Some(root));
        if !has_text && root.children().next().is_some() {
            self.text.push('\n');
        }
        self.text
    }

    #[inline]
    fn node(&mut self, node: NodeRef<'o>) {
        let is_html = self.output.method == Method::Html;
        if self.indents && !is_html {
            self.indent_child();
        }
        match node.kind() {
            NodeKind::Element if is_html && html::is_html(node) => self.start_html(node),
            NodeKind::Element => self.start_xml(node),
            NodeKind::Text => self.text_node(node),
            NodeKind::Comment => {
                self.text.push_str("<!--");
                self.escaped(&comment_text(node), |_| None);
                self.text.push_str("-->");
            }
            _ => {
                self.text.extend(["<?", node.name().local, if node.text().is_empty() { "" } else { " " }]);
                self.escaped(&instruction_text(node), |_| None);
                self.text.push_str(if is_html { ">" } else { "?>" });
            }
        }
    }

    #[inline]
    fn close_up_to(&mut self, parent: Option<NodeRef<'o>>) {
        while let Some(open) = self.open.pop_if(|open| Some(open.node) != parent) {
            match self.output.method {
                Method::Html => self.end_html(open),
                _ => self.end_xml(open),
            }
        }
    }

    #[inline]
    fn text_node(&mut self, node: NodeRef<'o>) {
        let form = self.open.last().map_or(TextForm::Escaped, |open| open.content);
        if form == TextForm::Escaped && self.output.unescaped.is_empty() {
            return self.escaped(node.text(), escape_in_text);
        }
        parts_by_escaping(node, &self.output.unescaped, |part, escaping| match (escaping, form) {
            (Escaping::Disabled, _) | (_, TextForm::Verbatim) => self.escaped(part, |_| None),
            (_, TextForm::Cdata) => self.cdata(part),
            (_, TextForm::Escaped) => self.escaped(part, escape_in_text),
        });
    }

    fn doctype(&mut self, element: NodeRef<'_>) {
        let (settings, is_html) = (&self.output.settings, self.output.method == Method::Html);
        let (public, system) = (settings.doctype_public.as_deref(), settings.doctype_system.as_deref());
        if system.is_none() && !(is_html && public.is_some()) {
            return;
        }
        self.text.push_str("<!DOCTYPE ");
        self.name(if is_html { Name { local: "html", ..Name::default() } } else { element.name() });
        self.text.push_str(if public.is_some() { " PUBLIC" } else { " SYSTEM" });
        for identifier in public.into_iter().chain(system) {
            let quote = if identifier.contains('"') { "'" } else { "\"" };
            self.text.extend([" ", quote, identifier, quote]);
        }
        self.text.push_str(">\n");
    }

    #[inline]
    pub fn name(&mut self, name: Name<'_>) {
        if !name.prefix.is_empty() {
            self.text.extend([name.prefix, ":"]);
        }
        self.text.push_str(name.local);
    }

    #[inline]
    pub fn end_tag(&mut self, element: NodeRef<'_>) {
        self.text.push_str("</");
        self.name(element.name());
        self.text.push('>');
    }

    /// Writes an attribute or a namespace declaration, with a space before it.
    #[inline]
    pub fn attribute(&mut self, item: NodeRef<'_>) {
        self.text.push(' ');
        self.name(name_in_tag(item));
        self.text.push_str("=\"");
        self.escaped(item.text(), escape_in_attribute);
        self.text.push('"');
    }

    /// `escape` is asked about control characters, `&`, `<`, `>` and `"`.
    #[inline]
    pub fn escaped(&mut self, mut text: &str, escape: impl Fn(char) -> Option<&'static str>) {
        let is_limited = self.charset.is_some();
        while let Some(at) =
            text.bytes().position(|byte| IS_SPECIAL[usize::from(byte)] || (is_limited && !byte.is_ascii()))
        {
            self.text.push_str(&text[..at]);
            let mut rest = text[at..].chars();
            if let Some(character) = rest.next() {
                match escape(character) {
                    Some(replacement) => self.text.push_str(replacement),
                    None => self.character(character),
                }
            }
            text = rest.as_str();
        }
        self.text.push_str(text);
    }

    fn character(&mut self, character: char) {
        let character = if is_xml_char(character) { character } else { char::REPLACEMENT_CHARACTER };
        if self.charset.is_none_or(|charset| charset.holds(character)) {
            self.text.push(character);
        } else {
            let _ = write!(self.text, "&#{};", u32::from(character));
        }
    }
}

pub(super) fn has_text(parent: NodeRef<'_>) -> bool {
    parent.children().any(|child| child.kind() == NodeKind::Text)
}
