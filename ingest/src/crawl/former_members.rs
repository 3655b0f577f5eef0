//! Keeps the members of a former compound that may only seem to have none.

use std::io::{self, BufReader, Read};

use super::Crawler;
use super::document::Document;
use crate::delta::{StateError, Tracked, stamp};

#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error(
        "it was opened before, and now no handler takes {0}; restore that bundle or --compounds, or give --confirm-deletes to delete its members"
    )]
    Handler(&'static str),
    #[error(
        "it had members and is now blank or not what its name says, like a copy that has only begun; if it is complete, give --confirm-deletes"
    )]
    Content,
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn check(
    document: &Document,
    mime_type: &'static str,
    tracked: &Tracked,
    crawler: &Crawler,
) -> Result<(), Loss> {
    let tracker = crawler.tracker.as_ref().filter(|tracker| tracker.is_wary());
    let Some((tracker, opened_as)) = tracker.zip(tracked.row.entry.opened_as) else { return Ok(()) };
    let is_stub = crawler.handlers.get(mime_type).is_none() && crawler.is_named_as_compound(&document.name);
    let loss =
        if opened_as == stamp::of_bytes(mime_type.as_bytes()) && crawler.handlers.get(mime_type).is_none() {
            Loss::Handler(mime_type)
        } else if document.membership.is_none() && (is_stub || is_blank(document)?) {
            Loss::Content
        } else {
            return Ok(());
        };
    if tracker.roll(tracked.row.inside())?.is_empty() { Ok(()) } else { Err(loss) }
}

/// It is empty, or all zeros.
fn is_blank(document: &Document) -> io::Result<bool> {
    let other = BufReader::new(document.content.reader()?).bytes().find(|byte| !matches!(byte, Ok(0)));
    Ok(other.transpose()?.is_none())
}
