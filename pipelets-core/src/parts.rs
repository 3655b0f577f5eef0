//! The records that a document is split into.

use pipelet_api::{Map, Record, Text};

/// It has the attributes of `whole` but for `source`, with `own` on top. A part of a part still names the first document.
pub(crate) fn part(whole: &Record, source: &Text, number: usize, own: &Map) -> Record {
    let (mut part, inherited) = (Record::new(), whole.iter().filter(|(key, _)| *key != source));
    part.extend(inherited.chain(own.iter()).map(|(key, value)| (key, value.clone())));
    if let Some((id, document)) = whole.id().zip(whole.document_id()) {
        part.set(Record::ID, format!("{id}###{number}"));
        part.set(Record::DOCUMENT_ID, document);
    }
    part
}
