//! Writing a tree as XML text.

use super::{Builder, Document, NodeRef};
use crate::lexical::is_xml_char;
use crate::walk::{Edge, walk};
use crate::{Name, Node, NodeKind};

const REPLACEMENT: &str = "\u{FFFD}";

/// The node as XML, with the namespaces in scope and without an XML declaration.
///
/// An attribute or a namespace gives its value as text. A character that XML cannot hold becomes
/// U+FFFD, and a space breaks up `--` in a comment and `?>` in a processing instruction.
pub fn to_xml<'a, N: Node<'a>>(node: N) -> String {
    // A copy declares exactly the namespaces it needs, whatever tree the node came from.
    let mut builder = Builder::new();
    if node.kind().is_in_start_tag() {
        builder.text(&node.string_value());
    } else {
        builder.copy(node);
    }
    builder.finish().to_xml()
}

impl Document {
    /// Like [`to_xml`] on its root, without a copy.
    pub fn to_xml(&self) -> String {
        let mut writer = Writer::default();
        for edge in walk(self.root()) {
            match edge {
                Edge::Enter(node) => writer.enter(node),
                Edge::Leave(node) => writer.leave(node),
            }
        }
        writer.xml
    }
}

#[derive(Default)]
struct Writer {
    xml: String,
}

impl Writer {
    fn enter(&mut self, node: NodeRef<'_>) {
        match node.kind() {
            NodeKind::Element => self.start_tag(node),
            NodeKind::Text => self.escaped(node.text(), escape_in_text),
            NodeKind::Comment => {
                self.xml.push_str("<!--");
                self.escaped(&comment_text(node), |_| None);
                self.xml.push_str("-->");
            }
            NodeKind::ProcessingInstruction => {
                let gap = if node.text().is_empty() { "" } else { " " };
                self.xml.extend(["<?", node.name().local, gap]);
                self.escaped(&instruction_text(node), |_| None);
                self.xml.push_str("?>");
            }
            NodeKind::Root | NodeKind::Attribute | NodeKind::Namespace => {}
        }
    }

    fn leave(&mut self, node: NodeRef<'_>) {
        if node.kind() == NodeKind::Element && !is_empty(node) {
            self.xml.push_str("</");
            self.name(node.name());
            self.xml.push('>');
        }
    }

    fn start_tag(&mut self, element: NodeRef<'_>) {
        self.xml.push('<');
        self.name(element.name());
        for item in element.start_tag() {
            self.xml.push(' ');
            self.name(name_in_tag(item));
            self.xml.push_str("=\"");
            self.escaped(item.text(), escape_in_attribute);
            self.xml.push('"');
        }
        self.xml.push_str(if is_empty(element) { "/>" } else { ">" });
    }

    fn name(&mut self, name: Name<'_>) {
        if !name.prefix.is_empty() {
            self.xml.extend([name.prefix, ":"]);
        }
        self.xml.push_str(name.local);
    }

    fn escaped(&mut self, text: &str, escape: impl Fn(char) -> Option<&'static str>) {
        let mut written = 0;
        for (at, character) in text.char_indices() {
            let illegal = (!is_xml_char(character)).then_some(REPLACEMENT);
            if let Some(replacement) = illegal.or_else(|| escape(character)) {
                self.xml.extend([&text[written..at], replacement]);
                written = at + character.len_utf8();
            }
        }
        self.xml.push_str(&text[written..]);
    }
}

fn is_empty(element: NodeRef<'_>) -> bool {
    element.children().next().is_none()
}

/// The name of an attribute, or that of the `xmlns` attribute for a declaration.
#[inline]
pub(crate) fn name_in_tag(item: NodeRef<'_>) -> Name<'_> {
    match (item.kind(), item.name()) {
        (NodeKind::Namespace, name @ Name { local: "", .. }) => Name { local: "xmlns", ..name },
        (NodeKind::Namespace, name) => Name { prefix: "xmlns", ..name },
        (_, name) => name,
    }
}

pub(crate) fn comment_text(comment: NodeRef<'_>) -> String {
    let text = comment.text().replace("--", "- -").replace("--", "- -");
    if text.ends_with('-') { text + " " } else { text }
}

pub(crate) fn instruction_text(instruction: NodeRef<'_>) -> String {
    instruction.text().replace("?>", "? >")
}

pub(crate) fn escape_in_text(character: char) -> Option<&'static str> {
    match character {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '\r' => Some("&#13;"),
        _ => None,
    }
}

pub(crate) fn escape_in_attribute(character: char) -> Option<&'static str> {
    match character {
        '"' => Some("&quot;"),
        '\t' => Some("&#9;"),
        '\n' => Some("&#10;"),
        _ => escape_in_text(character),
    }
}
