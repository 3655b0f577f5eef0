//! Cuts a feed anew, for pipeline calls of an exact size.

use std::iter;
use std::num::NonZeroUsize;

use pipelet_api::Record;

use crate::{Feed, Item, PORTION_BYTES, Portion};

/// A guess at the size of a record's attributes.
const ATTRIBUTE_BYTES: u64 = 512;

/// The same items with every compound opened, in portions that each hold a multiple of `size`
/// records, but for the last. Opening then happens on one thread at a time.
pub fn in_multiples_of(size: NonZeroUsize, feed: Feed) -> Feed {
    let mut items = flatten(feed);
    Box::new(iter::from_fn(move || {
        let (mut group, mut records, mut bytes) = (Vec::new(), 0, 0_u64);
        while bytes < PORTION_BYTES as u64 || records % size != 0 {
            let Some(item) = items.next() else { break };
            bytes = bytes.saturating_add(ATTRIBUTE_BYTES);
            if let Item::Record(record, _) = &item {
                records += 1;
                bytes = bytes.saturating_add(attachment_bytes(record));
            }
            group.push(item);
        }
        (!group.is_empty()).then(|| Box::new(group.into_iter()) as Portion)
    }))
}

/// Every item of `feed` in order, with each compound replaced by its members.
pub fn flatten(feed: Feed) -> impl Iterator<Item = Item> + Send {
    let mut open = vec![feed.flatten()];
    iter::from_fn(move || {
        loop {
            match open.last_mut()?.next() {
                Some(Item::Nested(members)) => open.push(members.flatten()),
                Some(item) => return Some(item),
                None => drop(open.pop()),
            }
        }
    })
}

fn attachment_bytes(record: &Record) -> u64 {
    record.attachments().filter_map(|(_, content)| content.size()).fold(0, u64::saturating_add)
}
