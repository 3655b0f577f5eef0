//! Cuts a feed anew, for pipeline calls of an exact size.

use std::iter;
use std::num::NonZeroUsize;

use pipelet_api::{Map, Record, Value};

use crate::{Feed, Item, PORTION_BYTES, Portion};

/// What an item or a value takes in memory, beside its text.
const OVERHEAD: u64 = 64;
const MOST_COUNTED: usize = 1024;

/// The same items with every compound opened, in portions that each hold a multiple of `size`
/// records, but for the last. Opening then happens on one thread at a time.
pub fn in_multiples_of(size: NonZeroUsize, feed: Feed) -> Feed {
    let mut items = flatten(feed);
    let (mut group, mut records, mut bytes) = (Vec::new(), 0, 0_u64);
    Box::new(iter::from_fn(move || {
        // What is only counted has no place in the order, and need not wait for a group to fill.
        let mut counted = Vec::new();
        while bytes < PORTION_BYTES as u64 || records % size != 0 {
            let Some(item) = items.next() else { break };
            if matches!(item, Item::Skipped | Item::Unchanged) {
                counted.push(item);
                if counted.len() == MOST_COUNTED {
                    return Some(Box::new(counted.into_iter()) as Portion);
                }
                continue;
            }
            bytes = bytes.saturating_add(OVERHEAD);
            if let Item::Record(record, _) = &item {
                records += 1;
                bytes = bytes.saturating_add(size_of_record(record));
            }
            group.push(item);
        }
        (records, bytes) = (0, 0);
        counted.append(&mut group);
        (!counted.is_empty()).then(|| Box::new(counted.into_iter()) as Portion)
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

fn size_of_record(record: &Record) -> u64 {
    record
        .attachments()
        .filter_map(|(_, content)| content.size())
        .fold(size_of_map(record), u64::saturating_add)
}

fn size_of_map(map: &Map) -> u64 {
    map.iter().map(|(key, value)| key.len() as u64 + size_of_value(value)).sum()
}

fn size_of_value(value: &Value) -> u64 {
    OVERHEAD
        + match value {
            Value::Seq(items) => items.iter().map(size_of_value).sum(),
            Value::Map(map) => size_of_map(map),
            Value::Decimal(number) => number.as_str().len() as u64,
            other => other.as_str().map_or(0, |text| text.len() as u64),
        }
}
