use millrace_xml::{Node, NodeKind};
use pipelet_api::xml::{Assembler, XmlError};
use pipelet_api::{DEFAULT_NESTING_LIMIT, Map};

/// The map that these `Val`, `Seq` and `Map` elements spell.
pub(crate) fn assemble<'a, N: Node<'a>>(
    nodes: impl Iterator<Item = N>,
    mut assembler: Assembler,
) -> Result<Map, XmlError> {
    for node in nodes {
        feed(node, &mut assembler, 1)?;
    }
    Ok(assembler.finish())
}

fn feed<'a, N: Node<'a>>(node: N, assembler: &mut Assembler, depth: usize) -> Result<(), XmlError> {
    match node.kind() {
        NodeKind::Text => assembler.text(&node.string_value()),
        NodeKind::Element if depth > DEFAULT_NESTING_LIMIT => {
            return Err(XmlError::Nesting(DEFAULT_NESTING_LIMIT));
        }
        NodeKind::Element => {
            let attribute =
                |name| node.attributes().find(|found| found.name().is("", name)).map(Node::string_value);
            assembler.start(node.name().local, attribute("key").as_deref(), attribute("type").as_deref())?;
            node.children().try_for_each(|child| feed(child, assembler, depth + 1))?;
            assembler.end()?;
        }
        _ => {}
    }
    Ok(())
}
