//! Gets records from files, folders and archives. It knows no BPEL.

mod feed;

pub use feed::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};
