//! Copies whose target is in a list of records.

use millrace_xml::Node;
use pipelet_api::Value;

use super::assign::Change;
use super::rewrite::{Replacement, rewrite};
use crate::Fault;
use crate::data::{Datum, RecordNode, View, from_xml};

pub(super) fn change<'a>(
    target: RecordNode<'a>,
    replacement: Replacement<'a>,
    stamp: u64,
) -> Result<Change, Fault> {
    let Some((index, old)) = target.enclosing_entry() else {
        let Replacement::Element { element, .. } = replacement else {
            return Err(Fault::mismatch(
                "text cannot replace a list of records; copy a rec:RecordList to it",
            ));
        };
        return from_xml::list(element, target.as_list().map_or(&[], |old| &old.0), stamp)
            .map(|list| Change::Whole(Datum::Records(list)));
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
            for (new_key, value) in from_xml::attributes(rewritten.root().children().map(View::Xml))? {
                if new_key != *key {
                    entry.snapshot.remove(key);
                }
                entry.edit(new_key, value, stamp);
            }
            entry
        }
        (None, Replacement::Element { element, .. }) => from_xml::entry(element, Some(old), stamp)?,
        (None, Replacement::Text(_)) => {
            return Err(Fault::mismatch("text cannot replace a record; copy it to a rec:Val"));
        }
    };
    Ok(Change::Entry(index, entry))
}
