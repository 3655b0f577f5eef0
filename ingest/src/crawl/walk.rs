//! Lists the files of one input, each folder by name.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::input::{Ignored, Input};
use super::listed::{Listed, failure};
use super::names::text_of;
use super::{CrawlError, Selection};
use crate::{Failure, Item};

/// A file in an input folder, or an input that is no folder. Only the latter can be a pipe or a device.
#[derive(Clone, Debug)]
pub struct FoundFile {
    /// The absolute path.
    pub path: PathBuf,
    /// The path below the input folder, with `/`; or the name, if the file itself is the input.
    pub id: String,
    pub metadata: Metadata,
}

impl FoundFile {
    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// The folder that the ID starts from.
    pub fn input_folder(&self) -> &Path {
        self.path.ancestors().nth(self.id.split('/').count()).unwrap_or(&self.path)
    }
}

/// The files that a crawl would find, in the same order, with no archive opened.
pub fn files(
    inputs: &[PathBuf],
    selection: Selection,
) -> Result<impl Iterator<Item = Listed<FoundFile>> + Send + use<>, CrawlError> {
    let filter = selection.filter.clone();
    let walks = Walk::each(Input::resolve_all(inputs, false)?, selection);
    Ok(walks.flatten().filter_map(Step::into_listed).map(move |listed| match listed {
        Listed::Found(file) if !filter.includes(&file.id) => Listed::Ready(Item::Skipped),
        other => other,
    }))
}

/// One entry of a folder, with its ID.
pub enum Step {
    /// What is in it follows, or else a failure with the same ID.
    Folder(String, PathBuf),
    File(FoundFile),
    /// A folder that is left out counts once.
    Skipped(String),
    Ignored(String),
    /// The ID is empty if there is no telling what was missed.
    Failed(String, Failure),
}

impl Step {
    pub fn into_listed(self) -> Option<Listed<FoundFile>> {
        match self {
            Self::File(file) => Some(Listed::Found(file)),
            Self::Skipped(_) => Some(Listed::Ready(Item::Skipped)),
            Self::Failed(_, failure) => Some(Listed::Ready(Item::Failed(failure))),
            Self::Folder(..) | Self::Ignored(_) => None,
        }
    }
}

/// It leaves the includes to its caller, since a file that misses them may yet be an archive.
pub struct Walk {
    pub input: Input,
    entries: Option<walkdir::IntoIter>,
    has_begun: bool,
    rules: Arc<(Selection, Ignored)>,
}

impl Walk {
    pub fn each(inputs: Vec<Input>, selection: Selection) -> impl Iterator<Item = Self> + Send {
        let ignored = Ignored::new(&selection.ignored);
        let rules = Arc::new((selection, ignored));
        inputs.into_iter().map(move |input| Self {
            input,
            entries: None,
            has_begun: false,
            rules: Arc::clone(&rules),
        })
    }

    /// Leaves out what is in the folder that came last.
    pub fn skip_folder(&mut self) {
        self.entries.iter_mut().for_each(walkdir::IntoIter::skip_current_dir);
    }

    fn begin(&mut self) -> Option<Step> {
        let (selection, ignored) = &*self.rules;
        match &self.input {
            Input::Folder(root) => {
                // Siblings differ only in their names, and whole paths compare faster.
                let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
                let walk = WalkDir::new(root).min_depth(1).follow_links(selection.follow_links);
                self.entries = Some(walk.sort_by(by_name).into_iter());
                self.next()
            }
            Input::File(file) if ignored.holds_target_of(&file.path) => Some(Step::Ignored(file.id.clone())),
            Input::File(file) if selection.rejects(&file.id) => Some(Step::Skipped(file.id.clone())),
            Input::File(file) => Some(Step::File((**file).clone())),
            Input::Missing(_) => None,
        }
    }

    fn step_to(&mut self, entry: DirEntry) -> Step {
        let ((selection, ignored), id) = (&*self.rules, self.id_of(entry.path()));
        let is_ignored = if selection.follow_links {
            ignored.holds_target_of(entry.path())
        } else {
            ignored.holds(entry.path())
        };
        if is_ignored || selection.rejects(&id) {
            if entry.file_type().is_dir() {
                self.skip_folder();
            }
            if is_ignored { Step::Ignored(id) } else { Step::Skipped(id) }
        } else if entry.file_type().is_file() {
            match fs::metadata(entry.path()) {
                Ok(metadata) => Step::File(FoundFile { path: entry.into_path(), id, metadata }),
                Err(cause) => self.failed(id, &cause),
            }
        } else if entry.file_type().is_dir() {
            Step::Folder(id, entry.into_path())
        } else {
            Step::Skipped(id)
        }
    }

    fn unreadable(&self, error: &walkdir::Error) -> Step {
        let id = error.path().map(|path| self.id_of(path)).unwrap_or_default();
        match error.io_error() {
            Some(cause) if id.is_empty() || !self.rules.0.rejects(&id) => self.failed(id, cause),
            // With no cause it is a link back to a folder above it, whose files are listed anyway.
            _ => Step::Skipped(id),
        }
    }

    fn failed(&self, id: String, cause: &io::Error) -> Step {
        let place = if id.is_empty() { text_of(self.input.folder().as_os_str()) } else { id.as_str().into() };
        let failure = failure(place, cause);
        Step::Failed(id, failure)
    }

    fn id_of(&self, path: &Path) -> String {
        let below = text_of(path.strip_prefix(self.input.folder()).unwrap_or(path).as_os_str());
        below.replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl Iterator for Walk {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        if !std::mem::replace(&mut self.has_begun, true) {
            return self.begin();
        }
        Some(match self.entries.as_mut()?.next()? {
            Ok(entry) => self.step_to(entry),
            Err(error) => self.unreadable(&error),
        })
    }
}
