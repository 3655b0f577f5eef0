//! The shape of all input: quick to list in order, and then opened on any thread.

use std::fmt;

use pipelet_api::{Record, Text};

use crate::delta::Mark;

/// Input in its order. Only one thread advances it, so it should do no more than list.
pub type Feed = Box<dyn Iterator<Item = Portion> + Send>;

/// About [`PORTION_BYTES`] of input, or one larger thing. Its iterator does the costly work.
pub type Portion = Box<dyn Iterator<Item = Item> + Send>;

/// Large enough to hide the cost of handing work out, and small enough to stay in a core's cache.
pub const PORTION_BYTES: usize = 256 << 10;

/// One thing that was found.
pub enum Item {
    Record(Record, Place),
    /// Left out on purpose, by a filter for one.
    Skipped,
    Failed(Failure),
    /// The members of a compound, which take its place in the order.
    Nested(Feed),
    /// The delta state has it as it is. A compound counts once.
    Unchanged,
    /// For the [`Tally`](crate::delta::Tally), which must get marks and failures in their order.
    Mark(Mark),
}

/// Where a record came from, to name it in a report even if it has no ID.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// A document's ID, or the name of a file of records.
    pub input: Text,
    /// The line on which a record starts, from 1.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.input)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Input that gave no record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub place: Place,
    pub cause: String,
}
