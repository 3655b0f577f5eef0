//! Documents, from a record and back to it.

use millrace_xml::{Builder, Document, Node, NodeKind, NodeRef, ParseError};
use pipelet_api::io::{Input, Kind, Output, text_of};
use pipelet_api::{Record, Result, Text};

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not well-formed XML, at line {} and column {}: {cause}", cause.line(), cause.column())]
struct Malformed {
    name: Text,
    cause: ParseError,
}

/// As in SMILA, an absent attribute is `None` and an absent attachment is an error.
pub fn read(input: &Input, record: &Record) -> Result<Option<Document>> {
    let parsed = match input.kind {
        Kind::Attribute => text_of(record, &input.name)?.map(|text| Document::parse_str(&text)),
        Kind::Attachment => Some(Document::parse(&input.require(record)?.bytes()?)),
    };
    Ok(parsed.transpose().map_err(|cause| Malformed { name: input.name.clone(), cause })?)
}

pub fn write(document: &Document, output: &Output, record: &mut Record) {
    output.write(record, [DECLARATION, &document.to_xml()].concat());
}

#[derive(Debug, thiserror::Error)]
#[error("it would remove the root element, which leaves no document")]
pub struct NoRoot;

/// A copy that lacks these nodes, with all that is in them.
pub fn without<'a>(document: &'a Document, mut nodes: Vec<NodeRef<'a>>) -> Result<Document, NoRoot> {
    nodes.sort_by(|left, right| left.document_order(*right));
    let mut builder = Builder::new();
    copy(
        document.root(),
        &|node| nodes.binary_search_by(|other| other.document_order(node)).is_err(),
        &mut builder,
    );
    Some(builder.finish()).filter(|copy| copy.root_element().is_some()).ok_or(NoRoot)
}

/// The parser has bounded the depth.
fn copy<'a>(node: NodeRef<'a>, is_kept: &impl Fn(NodeRef<'a>) -> bool, builder: &mut Builder) {
    match node.kind() {
        _ if !is_kept(node) => {}
        NodeKind::Root => node.children().for_each(|child| copy(child, is_kept, builder)),
        NodeKind::Element => {
            builder.start_element(node.name());
            builder.copy_namespaces(node);
            node.attributes().chain(node.children()).for_each(|inner| copy(inner, is_kept, builder));
            builder.end_element();
        }
        _ => builder.copy(node),
    }
}
