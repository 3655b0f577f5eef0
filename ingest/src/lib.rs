//! Gets records from files, folders and archives. It knows no BPEL.

mod crawl;
mod feed;
mod file_content;
mod filter;
mod handlers;
pub mod mime;
mod records;
mod regroup;
mod schedule;
pub mod spool;

pub use crawl::{CompoundLimits, Crawl, CrawlError, FoundFile, Listed, Selection, files};
pub use feed::{Failure, Feed, Item, PORTION_BYTES, Place, Portion};
pub use filter::{Filter, FilterError};
pub use handlers::{Handler, Handlers};
pub use records::{RecordLimits, STDIN, read_record_files, read_records};
pub use regroup::{flatten, in_multiples_of};
pub use schedule::{Worker, in_order};
