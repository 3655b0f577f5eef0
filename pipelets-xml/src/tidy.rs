use ego_tree::iter::Edge;
use html5ever::tendril::TendrilSink;
use millrace_xml::{Builder, Document, Limits, Name, XML_NAMESPACE, is_ncname};
use pipelet_api::io::{Input, Kind, Output};
use pipelet_api::{Call, Host, Pipelet, Record, Result};
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink, Node};
use serde::Deserialize;

use crate::document;

pipelet_api::register!(Pipelet: Tidy, "TidyPipelet.json");

/// The parser's time for each tag grows with the depth. Browsers stop nesting at an eighth of this.
const DEEPEST: usize = 4096;
/// Unclosed formatting is repeated in each block, so a few bytes can make many nodes. A page may have one for each byte, and these.
const FREE_NODES: usize = 100_000;
const CHUNK_BYTES: usize = 256;

struct Tidy;

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the page's elements are nested more than {DEEPEST} deep; HtmlToTextPipelet can still read it")]
    TooDeep,
    #[error("to repair the page takes more elements than it has bytes; HtmlToTextPipelet can still read it")]
    TooMany,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    namespaces: Option<bool>,
}

impl Pipelet for Tidy {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let Some(content) = settings.input.read(record)? else { return Ok(()) };
        let bytes = content.bytes()?;
        let text = match settings.input.kind {
            Kind::Attribute => String::from_utf8_lossy(&bytes),
            Kind::Attachment => millrace_html::decode(&bytes, None),
        };
        if !text.is_empty() {
            let xhtml = to_xml(&parse(&text, call)?, settings.namespaces.unwrap_or(true));
            document::write(&xhtml, &settings.output, record);
        }
        Ok(())
    }
}

fn parse(mut text: &str, call: &Call) -> Result<Html, Refusal> {
    let most_nodes = text.len() + FREE_NODES;
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    while !text.is_empty() && !call.is_cancelled() {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        if page.tree.nodes().next_back().is_some_and(|latest| latest.ancestors().nth(DEEPEST).is_some()) {
            return Err(Refusal::TooDeep);
        } else if page.tree.nodes().len() > most_nodes {
            return Err(Refusal::TooMany);
        }
        text = rest;
    }
    Ok(parser.finish())
}

/// An element gives way to its content if XML has no such name, or if it is too deep to be read again.
fn to_xml(page: &Html, has_namespaces: bool) -> Document {
    let (mut builder, mut is_written, mut depth) = (Builder::new(), Vec::new(), 0);
    for edge in page.tree.root().traverse() {
        match edge {
            Edge::Open(node) => match node.value() {
                Node::Element(element) => {
                    let fits = is_ncname(element.name()) && depth < Limits::default().depth;
                    is_written.push(fits);
                    if fits {
                        depth += 1;
                        start(element, has_namespaces, &mut builder);
                    }
                }
                Node::Text(text) => builder.text(text),
                Node::Comment(comment) => builder.comment(comment),
                _ => {}
            },
            Edge::Close(node) if node.value().is_element() && is_written.pop() == Some(true) => {
                depth -= 1;
                builder.end_element();
            }
            Edge::Close(_) => {}
        }
    }
    builder.finish()
}

fn start(element: &Element, has_namespaces: bool, builder: &mut Builder) {
    let namespace = if has_namespaces { &*element.name.ns } else { "" };
    builder.start_element(Name { namespace, prefix: "", local: element.name() });
    for (name, value) in &element.attrs {
        let prefix = name.prefix.as_deref().unwrap_or_default();
        let name = match name.local.strip_prefix("xml:") {
            Some(local) => Name { namespace: XML_NAMESPACE, prefix: "xml", local },
            None => Name { namespace: &name.ns, prefix, local: &name.local },
        };
        if is_ncname(name.local) && name.local != "xmlns" && name.prefix != "xmlns" {
            builder.attribute(name, value);
        }
    }
}
