//! SVG and MathML, where tags nest as in XML, no element is raw text, and HTML can resume.

use super::elements::{Element, Name, known};
use super::markup::Tag;
use super::open_elements::{Namespace, Open, OpenElements};
use super::traits::{HIDDEN, HOLDS_HTML, LEAVES_FOREIGN, SCOPE, SPECIAL};

const ANNOTATION_XML: Name = known("annotation-xml");
const BR: Name = known("br");
const DESC: Name = known("desc");
const FONT: Name = known("font");
const FOREIGN_OBJECT: Name = known("foreignobject");
const MALIGNMARK: Name = known("malignmark");
const MATH: Name = known("math");
const MGLYPH: Name = known("mglyph");
const MI: Name = known("mi");
const MN: Name = known("mn");
const MO: Name = known("mo");
const MS: Name = known("ms");
const MTEXT: Name = known("mtext");
const P: Name = known("p");
const SVG: Name = known("svg");
const TITLE: Name = known("title");

/// Whether text and start tags in this element are read by the rules of SVG and MathML.
pub(super) fn is_foreign(open: Open) -> bool {
    open.namespace != Namespace::Html && open.traits & HOLDS_HTML == 0
}

/// The namespace of the element that a start tag opens. An HTML element that cannot be part of a
/// drawing or formula closes it.
pub(super) fn enter(open: &mut OpenElements, element: Element, tag: Tag, html: &[u8]) -> Namespace {
    let parent = open.current();
    let inherits = match (parent.namespace, parent.name, element.name) {
        (Namespace::MathMl, Some(ANNOTATION_XML), SVG) => false,
        (Namespace::MathMl, Some(MI | MN | MO | MS | MTEXT), MGLYPH | MALIGNMARK) => true,
        _ => is_foreign(parent),
    };
    if inherits {
        let has = |name| tag.attributes(html).get(name).is_some();
        let is_html_font = element.name == FONT && (has("color") || has("face") || has("size"));
        if !element.is(LEAVES_FOREIGN) && !is_html_font {
            return parent.namespace;
        }
        leave(open);
    }
    match element.name {
        SVG => Namespace::Svg,
        MATH => Namespace::MathMl,
        _ => Namespace::Html,
    }
}

pub(super) fn start(open: &mut OpenElements, element: Element, namespace: Namespace, tag: Tag, html: &[u8]) {
    if tag.closes_itself(html) {
        return;
    }
    let role = match (namespace, element.name) {
        (Namespace::Svg, FOREIGN_OBJECT | DESC | TITLE) | (Namespace::MathMl, MI | MN | MO | MS | MTEXT) => {
            SPECIAL | SCOPE | HOLDS_HTML
        }
        (Namespace::MathMl, ANNOTATION_XML) => match tag.attributes(html).get("encoding") {
            Some(encoding) if is_html_type(encoding) => SPECIAL | SCOPE | HOLDS_HTML,
            _ => SPECIAL | SCOPE,
        },
        _ => 0,
    };
    let traits = element.traits & HIDDEN | role;
    open.push(Element { traits, ..element }, namespace);
}

/// Handles an end tag that closes a foreign element. Returns false if it is left to HTML's rules.
pub(super) fn end(open: &mut OpenElements, name: Name) -> bool {
    if matches!(name, BR | P) {
        leave(open);
    }
    let depth = open.find_foreign(name);
    let is_reachable = depth > open.current().innermost.html;
    if is_reachable {
        open.close_inside(depth - 1);
    }
    is_reachable
}

fn leave(open: &mut OpenElements) {
    while is_foreign(open.current()) {
        open.close_inside(open.depth() - 1);
    }
}

fn is_html_type(media_type: &[u8]) -> bool {
    media_type.eq_ignore_ascii_case(b"text/html") || media_type.eq_ignore_ascii_case(b"application/xhtml+xml")
}
