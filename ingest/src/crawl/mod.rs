//! Turns files, folders and the archives in them into records.
//!
//! The thread that advances a feed only lists: [`walk`] for folders, [`members`] for compounds.
//! Workers do the rest, one [`document`] at a time.

mod compound;
mod document;
mod expansion;
mod limits;
mod listed;
mod members;
mod names;
mod selection;
mod share;
mod walk;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use limits::CompoundLimits;
pub use listed::Listed;
pub use selection::Selection;
pub use walk::{FoundFile, files};

use crate::{Feed, Handlers, mime};
use document::Document;
use walk::Walk;

/// What to crawl, and how.
#[derive(Clone, Debug, Default)]
pub struct Crawl {
    /// Files and folders, in the order of the output.
    pub inputs: Vec<PathBuf>,
    /// The `_source` of every record. Without it, that is the input's folder.
    pub source: Option<String>,
    pub selection: Selection,
    /// An archive gives a record of its own, before those of its members.
    pub keep_compounds: bool,
    pub limits: CompoundLimits,
}

/// An input that cannot be reached, so that nothing was crawled.
#[derive(Debug, thiserror::Error)]
pub enum CrawlError {
    #[error("the input {} does not exist; check its spelling", .0.display())]
    Missing(PathBuf),
    #[error("the input {} cannot be reached: {cause}", input.display())]
    Unreachable { input: PathBuf, cause: io::Error },
}

/// What all the threads of a crawl share.
struct Crawler {
    handlers: Arc<Handlers>,
    selection: Selection,
    source: Option<String>,
    keep_compounds: bool,
    limits: CompoundLimits,
}

impl Crawler {
    /// All there is to go by when the content cannot be read.
    fn is_named_as_compound(&self, name: &str) -> bool {
        mime::by_name(name).is_some_and(|mime_type| self.handlers.get(mime_type).is_some())
    }
}

impl Crawl {
    /// Checks that the inputs exist. Nothing is read until the feed is advanced.
    pub fn start(self, handlers: Arc<Handlers>) -> Result<Feed, CrawlError> {
        let Self { inputs, source, selection, keep_compounds, limits } = self;
        let walk = Walk::new(&inputs, selection.clone())?;
        let crawler = Arc::new(Crawler { handlers, selection, source, keep_compounds, limits });
        Ok(listed::feed(walk, FoundFile::size, move |file| {
            Document::of_file(file, &crawler)?.open(&crawler, None)
        }))
    }
}
