//! Gets records from files, folders and archives. It knows no BPEL.

mod configuration;
mod crawl;
pub mod delta;
mod feed;
mod file_content;
mod filter;
mod handlers;
pub mod mime;
mod records;
mod regroup;
mod schedule;
pub mod spool;

use jiff::fmt::temporal::DateTimePrinter;

pub use configuration::{
    CompoundConfiguration, ConfigurationError, Inheritance, JobConfiguration, MemberRules, Mistake, Origin,
    Pin, Usage,
};
pub use crawl::{
    CompoundLimits, Crawl, CrawlError, FoundFile, Listed, Selection, SplitError, Splitter, files, real_path,
};
pub use feed::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};
pub use filter::{Filter, FilterError};
pub use handlers::{Handler, Handlers, Jobs};
pub use records::{RecordLimits, STDIN, read_record_files, read_records};
pub use regroup::{flatten, in_multiples_of};
pub use schedule::{Worker, in_order};

/// In UTC, to the millisecond.
fn date_time(time: jiff::Timestamp) -> pipelet_api::Value {
    const MILLISECONDS: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    pipelet_api::Value::DateTime(MILLISECONDS.timestamp_to_string(&time).into())
}
