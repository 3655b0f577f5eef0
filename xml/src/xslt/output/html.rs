//! The HTML output method.

use std::fmt::Write;

use super::writer::{Open, TextForm, Writer};
use crate::tree::escape_in_attribute;
use crate::{Node, NodeKind, NodeRef};

const BOOLEAN_ATTRIBUTES: [&str; 13] = [
    "checked", "compact", "declare", "defer", "disabled", "ismap", "multiple", "nohref", "noresize",
    "noshade", "nowrap", "readonly", "selected",
];
const URI_ATTRIBUTES: [&str; 9] =
    ["action", "background", "cite", "codebase", "href", "longdesc", "profile", "src", "usemap"];

/// What HTML 4 says of an element. One that it lacks is inline and has an end tag.
#[derive(Clone, Copy, Default)]
struct Traits {
    /// Line breaks around it do not show.
    is_block: bool,
    /// Nor do line breaks inside it.
    holds_blocks: bool,
    is_void: bool,
    is_verbatim: bool,
    keeps_space: bool,
}

impl Traits {
    fn of(element: NodeRef<'_>) -> Self {
        let (local, mut buffer, inline) = (element.name().local, [0; 10], Self::default());
        let Some(name) = buffer.get_mut(..local.len()).filter(|_| is_html(element)) else {
            return inline;
        };
        name.copy_from_slice(local.as_bytes());
        name.make_ascii_lowercase();
        let block = Self { is_block: true, holds_blocks: true, ..inline };
        match str::from_utf8(name).unwrap_or_default() {
            "basefont" | "br" | "img" | "input" => Self { is_void: true, ..inline },
            "area" | "base" | "col" | "frame" | "hr" | "isindex" | "link" | "meta" | "param" => {
                Self { is_void: true, ..block }
            }
            "script" => Self { is_verbatim: true, ..inline },
            "style" => Self { is_verbatim: true, ..block },
            "textarea" => Self { keeps_space: true, ..inline },
            "pre" => Self { keeps_space: true, holds_blocks: false, ..block },
            "p" => Self { holds_blocks: false, ..block },
            "address" | "blockquote" | "body" | "caption" | "center" | "colgroup" | "dd" | "dir" | "div"
            | "dl" | "dt" | "fieldset" | "form" | "frameset" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6"
            | "head" | "html" | "legend" | "li" | "menu" | "noframes" | "noscript" | "ol" | "optgroup"
            | "option" | "table" | "tbody" | "td" | "tfoot" | "th" | "thead" | "title" | "tr" | "ul" => block,
            _ => inline,
        }
    }
}

/// Elements in a namespace are written as XML.
pub(super) fn is_html(element: NodeRef<'_>) -> bool {
    element.kind() == NodeKind::Element && element.name().namespace.is_empty()
}

pub(super) fn is_named(element: NodeRef<'_>, name: &str) -> bool {
    is_html(element) && element.name().local.eq_ignore_ascii_case(name)
}

impl<'o> Writer<'o> {
    pub(super) fn start_html(&mut self, element: NodeRef<'o>) {
        if is_content_type(element) && element.parent().is_some_and(|parent| is_named(parent, "head")) {
            // The one that `head` was given stands for it.
            return self.open.push(Open { node: element, may_indent: false, content: TextForm::Escaped });
        }
        self.text.extend(["<", element.name().local]);
        element.start_tag().for_each(|item| self.html_attribute(item));
        self.text.push('>');

        let traits = Traits::of(element);
        let may_indent = self.open.last().is_some_and(|parent| parent.may_indent) && !traits.keeps_space;
        let content = if traits.is_verbatim { TextForm::Verbatim } else { TextForm::Escaped };
        self.open.push(Open { node: element, may_indent, content });
        let is_head = is_named(element, "head");
        if may_indent
            && traits.holds_blocks
            && is_spread(element)
            && (is_head || starts_with_markup(element.children()))
        {
            self.text.push('\n');
        }
        if is_head {
            self.text.push_str("<meta http-equiv=\"Content-Type\" content=\"");
            self.escaped(self.output.media_type(), escape_in_attribute);
            self.text.extend(["; charset=", self.output.encoding(), "\">"]);
            if may_indent && starts_with_markup(element.children()) {
                self.text.push('\n');
            }
        }
    }

    pub(super) fn end_html(&mut self, Open { node: element, may_indent, .. }: Open<'o>) {
        let traits = Traits::of(element);
        if may_indent
            && traits.holds_blocks
            && is_spread(element)
            && starts_with_markup(element.children().last())
        {
            self.break_line();
        }
        if !traits.is_void {
            self.end_tag(element);
        }
        let is_among_blocks = self.open.last().is_some_and(|parent| {
            parent.may_indent && parent.node.kind() == NodeKind::Element && !is_named(parent.node, "p")
        });
        if traits.is_block && is_among_blocks && starts_with_markup(element.following_siblings()) {
            self.break_line();
        }
    }

    fn break_line(&mut self) {
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn html_attribute(&mut self, item: NodeRef<'_>) {
        let (name, value) = (item.name(), item.text());
        if item.kind() == NodeKind::Namespace || !name.namespace.is_empty() {
            return self.attribute(item);
        }
        let is_among = |names: &[&str]| names.iter().any(|listed| listed.eq_ignore_ascii_case(name.local));
        self.text.extend([" ", name.local]);
        if value.eq_ignore_ascii_case(name.local) && is_among(&BOOLEAN_ATTRIBUTES) {
            return;
        }
        let encoded = (!value.bytes().all(|byte| byte.is_ascii_graphic()) && is_among(&URI_ATTRIBUTES))
            .then(|| percent_encoded(value));
        self.text.push_str("=\"");
        // HTML 4 reserves `&{` for script macros.
        for (index, piece) in encoded.as_deref().unwrap_or(value).split("&{").enumerate() {
            self.text.push_str(if index > 0 { "&{" } else { "" });
            self.escaped(piece, |character| {
                escape_in_attribute(character).filter(|_| !matches!(character, '\n' | '\t'))
            });
        }
        self.text.push('"');
    }
}

fn is_content_type(element: NodeRef<'_>) -> bool {
    is_named(element, "meta")
        && element.attributes().any(|attribute| {
            attribute.name().local.eq_ignore_ascii_case("http-equiv")
                && attribute.text().eq_ignore_ascii_case("content-type")
        })
}

/// Whether it has several children, counting the `meta` that `head` is given.
fn is_spread(element: NodeRef<'_>) -> bool {
    element.children().nth(usize::from(!is_named(element, "head"))).is_some()
}

fn starts_with_markup<'a>(nodes: impl IntoIterator<Item = NodeRef<'a>>) -> bool {
    nodes.into_iter().next().is_some_and(|node| node.kind() != NodeKind::Text)
}

fn percent_encoded(uri: &str) -> String {
    uri.trim_ascii().bytes().fold(String::new(), |mut encoded, byte| {
        if byte.is_ascii_graphic() {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}
