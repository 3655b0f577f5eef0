//! Lists the files of the inputs: the inputs in their order, and each folder by name.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::listed::{Listed, failure};
use super::names::text_of;
use super::{CrawlError, Selection};

/// A file in an input folder, or an input that is no folder. Only the latter can be a pipe or a device.
#[derive(Debug)]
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
    Ok(Walk::new(inputs, selection)?.map(move |listed| match listed {
        Listed::Found(file) if !filter.includes(&file.id) => Listed::Skipped,
        other => other,
    }))
}

/// It leaves the includes to its caller, since a file that misses them may yet be an archive.
pub struct Walk {
    inputs: std::vec::IntoIter<Input>,
    current: Option<Folder>,
    selection: Selection,
    ignored: Ignored,
}

enum Input {
    File(Box<FoundFile>),
    Folder(PathBuf),
}

struct Folder {
    root: PathBuf,
    entries: walkdir::IntoIter,
}

impl Walk {
    pub fn new(inputs: &[PathBuf], selection: Selection) -> Result<Self, CrawlError> {
        let resolve = |input: &PathBuf| {
            Input::resolve(input).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => CrawlError::Missing(input.clone()),
                _ => CrawlError::Unreachable { input: input.clone(), cause },
            })
        };
        let inputs = inputs.iter().map(resolve).collect::<Result<Vec<_>, _>>()?.into_iter();
        Ok(Self { inputs, current: None, ignored: Ignored::new(&selection.ignored), selection })
    }
}

impl Iterator for Walk {
    type Item = Listed<FoundFile>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(listed) =
                self.current.as_mut().and_then(|folder| folder.next(&self.selection, &self.ignored))
            {
                return Some(listed);
            }
            self.current = None;
            match self.inputs.next()? {
                Input::Folder(root) => self.current = Some(Folder::new(root, self.selection.follow_links)),
                Input::File(file) if self.ignored.holds_target_of(&file.path) => {}
                Input::File(file) if self.selection.rejects(&file.id) => return Some(Listed::Skipped),
                Input::File(file) => return Some(Listed::Found(*file)),
            }
        }
    }
}

impl Input {
    fn resolve(input: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(input)?;
        if metadata.is_dir() {
            return dunce::canonicalize(input).map(Self::Folder);
        }
        let path = in_real_folder(input)?;
        let id = text_of(path.file_name().unwrap_or_default()).into_owned();
        Ok(Self::File(Box::new(FoundFile { path, id, metadata })))
    }
}

impl Folder {
    fn new(root: PathBuf, follow_links: bool) -> Self {
        // Siblings differ only in their names, and whole paths compare faster.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let entries =
            WalkDir::new(&root).min_depth(1).follow_links(follow_links).sort_by(by_name).into_iter();
        Self { root, entries }
    }

    fn next(&mut self, selection: &Selection, ignored: &Ignored) -> Option<Listed<FoundFile>> {
        loop {
            let entry = match self.entries.next()? {
                Ok(entry) => entry,
                Err(error) => return Some(self.unreadable(&error, selection)),
            };
            let id = self.id_of(entry.path());
            let is_ignored = if selection.follow_links {
                ignored.holds_target_of(entry.path())
            } else {
                ignored.holds(entry.path())
            };
            if is_ignored || selection.rejects(&id) {
                if entry.file_type().is_dir() {
                    self.entries.skip_current_dir();
                }
                if !is_ignored {
                    return Some(Listed::Skipped);
                }
            } else if entry.file_type().is_file() {
                return Some(match fs::metadata(entry.path()) {
                    Ok(metadata) => Listed::Found(FoundFile { path: entry.into_path(), id, metadata }),
                    Err(cause) => Listed::Failed(failure(id, cause)),
                });
            } else if !entry.file_type().is_dir() {
                return Some(Listed::Skipped);
            }
        }
    }

    fn unreadable(&self, error: &walkdir::Error, selection: &Selection) -> Listed<FoundFile> {
        let id = self.id_of(error.path().unwrap_or(&self.root));
        match error.io_error() {
            Some(cause) if id.is_empty() => Listed::Failed(failure(text_of(self.root.as_os_str()), cause)),
            Some(cause) if !selection.rejects(&id) => Listed::Failed(failure(id, cause)),
            // With no cause it is a link back to a folder above it, whose files are listed anyway.
            _ => Listed::Skipped,
        }
    }

    fn id_of(&self, path: &Path) -> String {
        let below = text_of(path.strip_prefix(&self.root).unwrap_or(path).as_os_str());
        below.replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Paths as the walk spells them.
struct Ignored(Vec<PathBuf>);

impl Ignored {
    fn new(paths: &[PathBuf]) -> Self {
        Self(
            paths
                .iter()
                .flat_map(|path| [in_real_folder(path), dunce::canonicalize(path)])
                .flatten()
                .collect(),
        )
    }

    fn holds(&self, real_path: &Path) -> bool {
        self.0.iter().any(|ignored| ignored.as_os_str() == real_path.as_os_str())
    }

    fn holds_target_of(&self, path: &Path) -> bool {
        !self.0.is_empty() && dunce::canonicalize(path).is_ok_and(|real_path| self.holds(&real_path))
    }
}

/// The absolute path with every link and `..` resolved, but for the file's own name.
fn in_real_folder(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    match file.parent().zip(file.file_name()) {
        Some((folder, name)) => Ok(dunce::canonicalize(folder)?.join(name)),
        None => Ok(file),
    }
}
