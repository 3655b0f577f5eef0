//! What a listing gives, and how it is grouped into portions for the workers.

use std::fmt::Display;

use pipelet_api::Text;

use crate::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};

const PORTION_THINGS: usize = 64;
/// Those that are ready cost nothing, so it takes more of them to be worth a worker's while.
const PORTION_ENTRIES: usize = 1024;

/// One entry of a folder or a compound.
pub enum Listed<T> {
    /// It is not yet opened.
    Found(T),
    /// The listing has settled what it is.
    Ready(Item),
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
    open: impl Fn(T) -> Result<Vec<Item>, Failure> + Clone + Send + 'static,
) -> Feed {
    let mut listing = listing.fuse();
    Box::new(std::iter::from_fn(move || {
        let (mut entries, mut things, mut bytes) = (Vec::new(), 0, 0_u64);
        while things < PORTION_THINGS
            && entries.len() < PORTION_ENTRIES
            && bytes < PORTION_BYTES as u64
            && let Some(entry) = listing.next()
        {
            if let Listed::Found(found) = &entry {
                (things, bytes) = (things + 1, bytes.saturating_add(size(found)));
            }
            entries.push(entry);
        }
        (!entries.is_empty()).then(|| portion(entries, open.clone()))
    }))
}

fn portion<T: Send + 'static>(
    entries: Vec<Listed<T>>,
    open: impl Fn(T) -> Result<Vec<Item>, Failure> + Send + 'static,
) -> Portion {
    Box::new(entries.into_iter().flat_map(move |entry| match entry {
        Listed::Found(found) => open(found).unwrap_or_else(|failure| vec![Item::Failed(failure)]),
        Listed::Ready(item) => vec![item],
    }))
}
