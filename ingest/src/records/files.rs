//! The records of files and folders.

use std::fs::File;
use std::iter;
use std::path::{Path, PathBuf};

use super::{RecordError, RecordLimits, read_records};
use crate::{CrawlError, Failure, Feed, Item, Listed, Place, Portion, Selection, files};

/// The input that stands for standard input.
pub const STDIN: &str = "-";

/// The records in `inputs`, one after another. Every selected file of a folder is read.
pub fn read_record_files(
    inputs: &[PathBuf],
    selection: &Selection,
    limits: RecordLimits,
) -> Result<Feed, CrawlError> {
    let feeds = inputs.iter().map(|input| -> Result<Feed, CrawlError> {
        if input == Path::new(STDIN) {
            return Ok(read_records("stdin", std::io::stdin(), limits));
        }
        let listing = files(std::slice::from_ref(input), selection.clone())?;
        Ok(Box::new(listing.flat_map(move |listed| match listed {
            Listed::Found(file) => match File::open(&file.path) {
                Ok(stream) => read_records(&file.id, stream, limits),
                Err(cause) => {
                    let place = Place { input: file.id.into(), line: None };
                    only(Item::Failed(Failure { place, cause: RecordError::Io(cause).to_string() }))
                }
            },
            Listed::Ready(item) => only(item),
        })))
    });
    Ok(Box::new(feeds.collect::<Result<Vec<_>, _>>()?.into_iter().flatten()))
}

fn only(item: Item) -> Feed {
    Box::new(iter::once(Box::new(iter::once(item)) as Portion))
}
