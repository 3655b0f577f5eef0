//! What a listing gives, and how it is grouped into portions for the workers.

use std::fmt::Display;

use pipelet_api::{Record, Text};

use crate::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};

const PORTION_THINGS: usize = 64;

/// One entry of a folder or a compound, not yet opened.
#[derive(Debug)]
pub enum Listed<T> {
    Found(T),
    /// Left out on purpose. A folder that is left out counts once.
    Skipped,
    Failed(Failure),
}

/// What an entry turns out to be.
pub struct Opened {
    /// A compound's own record, which comes before its members.
    pub kept: Option<(Record, Place)>,
    pub item: Item,
}

impl From<Item> for Opened {
    fn from(item: Item) -> Self {
        Self { kept: None, item }
    }
}

pub fn place(id: impl Into<Text>) -> Place {
    Place { input: id.into(), line: None }
}

pub fn failure(id: impl Into<Text>, cause: impl Display) -> Failure {
    Failure { place: place(id), cause: cause.to_string() }
}

/// Groups a listing by the `size` of its entries. `open` runs when a portion is iterated.
pub fn feed<T: Send + 'static>(
    listing: impl Iterator<Item = Listed<T>> + Send + 'static,
    size: fn(&T) -> u64,
    open: impl Fn(T) -> Result<Opened, Failure> + Clone + Send + 'static,
) -> Feed {
    let mut listing = listing.fuse();
    Box::new(std::iter::from_fn(move || {
        let (mut entries, mut bytes) = (Vec::new(), 0_u64);
        while entries.len() < PORTION_THINGS
            && bytes < PORTION_BYTES as u64
            && let Some(entry) = listing.next()
        {
            if let Listed::Found(found) = &entry {
                bytes = bytes.saturating_add(size(found));
            }
            entries.push(entry);
        }
        (!entries.is_empty()).then(|| portion(entries, open.clone()))
    }))
}

fn portion<T: Send + 'static>(
    entries: Vec<Listed<T>>,
    open: impl Fn(T) -> Result<Opened, Failure> + Send + 'static,
) -> Portion {
    Box::new(entries.into_iter().flat_map(move |entry| {
        let Opened { kept, item } = match entry {
            Listed::Found(found) => open(found).unwrap_or_else(|failure| Item::Failed(failure).into()),
            Listed::Skipped => Item::Skipped.into(),
            Listed::Failed(failure) => Item::Failed(failure).into(),
        };
        kept.map(|(record, place)| Item::Record(record, place)).into_iter().chain([item])
    }))
}
