//! Copies whose target is in a list of records.

use millrace_xml::{Node, NodeKind};
use pipelet_api::xml::Assembler;
use pipelet_api::{Map, Record, Value};

use super::assign::{Change, mismatch};
use super::rewrite::{Replacement, rewrite};
use crate::Fault;
use crate::data::{Datum, Entry, RecordList, RecordNode, View, assemble};

pub(super) fn change<'a>(
    target: RecordNode<'a>,
    replacement: Replacement<'a>,
    stamp: u64,
) -> Result<Change, Fault> {
    let Some((index, old)) = target.enclosing_entry() else {
        return new_list(replacement, stamp).map(|list| Change::Whole(Datum::Records(list)));
    };
    if let Replacement::Text(text) = &replacement
        && let Some((scalar, places)) = target.as_scalar()
    {
        let value = Value::parse_leniently(scalar.type_name(), text);
        return Ok(Change::Scalar { record: index, places, value, stamp: Some(stamp) });
    }
    let entry = match (target.enclosing_attribute(), replacement) {
        (Some((key, attribute)), replacement) => {
            let rewritten = rewrite(View::Record(attribute), View::Record(target), replacement);
            let mut entry = old.clone();
            for (new_key, value) in attributes_from(rewritten.root().children().map(View::Xml))? {
                if new_key != *key {
                    entry.snapshot.remove(key);
                }
                entry.edit(new_key, value, stamp);
            }
            entry
        }
        (None, Replacement::Element { element, .. }) => new_entry(element, Some(old), stamp)?,
        (None, Replacement::Text(_)) => {
            return Err(mismatch("text cannot replace a record; copy it to a rec:Val"));
        }
    };
    Ok(Change::Entry(index, entry))
}

fn new_list(replacement: Replacement<'_>, stamp: u64) -> Result<RecordList, Fault> {
    let Replacement::Element { element, .. } = replacement else {
        return Err(mismatch("text cannot replace a list of records; copy a rec:RecordList to it"));
    };
    if let Some(list) = element.as_record_node().and_then(RecordNode::as_list) {
        return Ok(list.clone());
    }
    let entries = content(element).map(|child| match child.name().local {
        "Record" => new_entry(child, None, stamp),
        _ => Err(mismatch("a list of records can hold only rec:Record elements")),
    });
    entries.collect::<Result<_, _>>().map(RecordList)
}

/// A record from another list stays itself. One from XML is the record that it replaces, if their IDs agree.
fn new_entry(element: View<'_>, replaced: Option<&Entry>, stamp: u64) -> Result<Entry, Fault> {
    if let Some(entry) = element.as_record_node().and_then(RecordNode::as_entry) {
        return Ok(entry.clone());
    }
    let attributes = attributes_from(content(element).filter(|child| child.name().local != "Attachment"))?;
    let same = replaced.filter(|old| old.snapshot.get(Record::ID) == attributes.get(Record::ID));
    Ok(Entry::assigned(same.and_then(|old| old.handle), attributes, stamp))
}

fn attributes_from<'a>(elements: impl Iterator<Item = View<'a>>) -> Result<Map, Fault> {
    let elements: Vec<_> = elements.collect();
    let mut unchecked = elements.clone();
    // The assembler skips what it does not know, which here would lose what was copied.
    while let Some(node) = unchecked.pop() {
        match node.name().local {
            "Seq" | "Map" => unchecked.extend(content(node)),
            "Val" if node.children().all(|child| child.kind() != NodeKind::Element) => {}
            "Null" if content(node).next().is_none() => {}
            _ => {
                return Err(mismatch(
                    "a rec:Val holds only text, and a record, rec:Seq or rec:Map only those three",
                ));
            }
        }
    }
    assemble(elements.into_iter(), Assembler::lenient()).map_err(mismatch)
}

/// The child elements, and any text but white space.
fn content<'a>(element: View<'a>) -> impl Iterator<Item = View<'a>> {
    element.children().filter(|child| match child.kind() {
        NodeKind::Element => true,
        NodeKind::Text => !child.string_value().trim().is_empty(),
        _ => false,
    })
}
