//! Records from their XML form.

use std::collections::{HashMap, VecDeque};

use millrace_xml::{Node, NodeKind};
use pipelet_api::xml::{Assembler, XmlError};
use pipelet_api::{DEFAULT_NESTING_LIMIT, Map, Record};

use super::{Entry, RecordList, RecordNode, View};
use crate::Fault;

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

/// Each record takes the place of the next one in `replaced` that has its ID, or that has none either.
pub(crate) fn list(element: View<'_>, replaced: &[Entry], stamp: u64) -> Result<RecordList, Fault> {
    if let Some(list) = element.as_record_node().and_then(RecordNode::as_list) {
        return Ok(list.clone());
    }
    if content(element).next().is_none() {
        return Ok(RecordList::default());
    }
    let mut places = HashMap::<_, VecDeque<_>>::new();
    replaced.iter().for_each(|old| places.entry(old.id()).or_default().extend(old.handle));
    let entries = content(element).map(|child| {
        if child.name().local != "Record" {
            return Err(Fault::mismatch("a list of records can hold only rec:Record elements"));
        }
        let mut entry = entry(child, None, stamp)?;
        entry.handle = entry.handle.or_else(|| places.get_mut(&entry.id())?.pop_front());
        Ok(entry)
    });
    entries.collect::<Result<_, _>>().map(RecordList)
}

/// A record from another list stays itself. One from XML is the record that it replaces, if their IDs agree.
pub(crate) fn entry(element: View<'_>, replaced: Option<&Entry>, stamp: u64) -> Result<Entry, Fault> {
    if let Some(entry) = element.as_record_node().and_then(RecordNode::as_entry) {
        return Ok(entry.clone());
    }
    let attributes = attributes(content(element).filter(|child| child.name().local != "Attachment"))?;
    let same = replaced.filter(|old| old.snapshot.get(Record::ID) == attributes.get(Record::ID));
    Ok(Entry::assigned(same.and_then(|old| old.handle), attributes, stamp))
}

pub(crate) fn attributes<'a>(elements: impl Iterator<Item = View<'a>>) -> Result<Map, Fault> {
    let elements: Vec<_> = elements.collect();
    let mut unchecked = elements.clone();
    // The assembler skips what it does not know, which here would lose what was copied.
    while let Some(node) = unchecked.pop() {
        match node.name().local {
            "Seq" | "Map" => unchecked.extend(content(node)),
            "Val" if node.children().all(|child| child.kind() != NodeKind::Element) => {}
            "Null" if content(node).next().is_none() => {}
            _ => {
                return Err(Fault::mismatch(
                    "a rec:Val holds only text, and a record, rec:Seq or rec:Map only those three",
                ));
            }
        }
    }
    assemble(elements.into_iter(), Assembler::lenient()).map_err(Fault::mismatch)
}

/// The child elements, and any text but white space.
fn content<'a>(element: View<'a>) -> impl Iterator<Item = View<'a>> {
    element.children().filter(|child| match child.kind() {
        NodeKind::Element => true,
        NodeKind::Text => !child.string_value().trim().is_empty(),
        _ => false,
    })
}
