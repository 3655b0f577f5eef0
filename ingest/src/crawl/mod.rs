//! Turns files, folders and the archives in them into records.
//!
//! The thread that advances a feed only lists: [`walk`] for folders, [`members`] for compounds.
//! Workers do the rest, one [`document`] at a time.

mod changes;
mod collisions;
mod compound;
mod document;
mod expansion;
mod former_members;
mod input;
mod limits;
mod listed;
mod members;
mod names;
mod selection;
mod share;
mod splitter;
mod volume;
mod walk;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pipelet_api::Text;

pub use input::real_path;
pub use limits::CompoundLimits;
pub use listed::Listed;
pub(crate) use listed::{failure, place};
pub(crate) use names::text_of;
pub use selection::Selection;
pub use splitter::{SplitError, Splitter};
pub use walk::{FoundFile, files};

use crate::delta::{Delta, StateError, Tracker, stamp};
use crate::{Feed, Handlers, mime};
use changes::Changes;
use document::Document;
use input::Input;
use walk::{Step, Walk};

/// What to crawl, and how.
#[derive(Clone, Default)]
pub struct Crawl {
    /// Files and folders, in the order of the output.
    pub inputs: Vec<PathBuf>,
    /// The `_source` of every record. Without it, that is the input's folder.
    pub source: Option<String>,
    pub selection: Selection,
    /// An archive gives a record of its own, before those of its members.
    pub keep_compounds: bool,
    pub limits: CompoundLimits,
    /// With it, the crawl gives only what has changed.
    pub delta: Option<Delta>,
}

/// Why nothing was crawled.
#[derive(Debug, thiserror::Error)]
pub enum CrawlError {
    #[error("the input {} does not exist; check its spelling", .0.display())]
    Missing(PathBuf),
    #[error("the input {} cannot be reached: {cause}", input.display())]
    Unreachable { input: PathBuf, cause: io::Error },
    #[error(
        "{} and {} would have the same ID in one source; name each file once, or give their folders a --source each",
        first.display(),
        second.display()
    )]
    Collision { first: PathBuf, second: PathBuf },
    #[error(transparent)]
    State(#[from] StateError),
}

/// What all the threads of a crawl share.
#[derive(Default)]
struct Crawler {
    handlers: Arc<Handlers>,
    selection: Selection,
    source: Option<String>,
    keep_compounds: bool,
    /// The compounds in a compound stay whole.
    is_shallow: bool,
    limits: CompoundLimits,
    tracker: Option<Arc<Tracker>>,
}

impl Crawler {
    /// All there is to go by when the content cannot be read.
    fn is_named_as_compound(&self, name: &str) -> bool {
        mime::by_name(name).is_some_and(|mime_type| self.handlers.expanding(mime_type).is_some())
    }

    /// Whether to mind a document that cannot be examined.
    fn may_matter(&self, is_wanted: bool, name: &str) -> bool {
        is_wanted || self.is_named_as_compound(name)
    }

    fn source_of(&self, input_folder: &Path) -> Text {
        self.source.as_deref().map_or_else(|| text_of(input_folder.as_os_str()).into(), Text::from)
    }
}

impl Crawl {
    /// Checks the inputs. No content is read until the feed is advanced.
    pub fn start(self, handlers: Arc<Handlers>) -> Result<Feed, CrawlError> {
        let Self { inputs: given, source, selection, keep_compounds, limits, delta } = self;
        let inputs = Input::resolve_all(&given, delta.as_ref().is_some_and(|delta| delta.is_confirmed))?;
        let tracker = delta.map(|delta| {
            let rules =
                (&selection.filter, selection.keep_os_clutter, keep_compounds, handlers.description());
            Arc::new(Tracker::new(delta, rules))
        });
        let crawler =
            Crawler { handlers, selection, source, keep_compounds, is_shallow: false, limits, tracker };
        let crawler = Arc::new(crawler);
        let Some(tracker) = &crawler.tracker else {
            let listing =
                Walk::each(inputs, crawler.selection.clone()).flatten().filter_map(Step::into_listed);
            return Ok(listed::feed(listing, FoundFile::size, move |file| {
                Document::of_file(file, &crawler)?.open(&crawler, None)
            }));
        };
        collisions::check(&inputs, &crawler)?;
        let changes = Walk::each(inputs, crawler.selection.clone())
            .zip(&given)
            .map(|(walk, given)| Changes::new(walk, given, &crawler, tracker));
        let listing = changes.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        Ok(listed::feed(
            listing,
            |(file, _)| file.size(),
            move |(file, tracked)| {
                stamp::await_tick(&file.metadata);
                Document::of_file(file, &crawler)?.open(&crawler, Some(tracked))
            },
        ))
    }
}
