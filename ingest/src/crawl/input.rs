//! The inputs of a crawl, and the files to pass over, by their real paths.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::names::text_of;
use super::{CrawlError, FoundFile};

#[derive(Clone)]
pub enum Input {
    File(Box<FoundFile>),
    Folder(PathBuf),
    /// The operator says that it has gone.
    Missing(PathBuf),
}

impl Input {
    pub fn resolve_all(inputs: &[PathBuf], may_be_missing: bool) -> Result<Vec<Self>, CrawlError> {
        let resolve = |input: &PathBuf| {
            let resolved = Self::resolve(input).or_else(|cause| match cause.kind() {
                io::ErrorKind::NotFound if may_be_missing => in_real_folder(input).map(Self::Missing),
                _ => Err(cause),
            });
            resolved.map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => CrawlError::Missing(input.clone()),
                _ => CrawlError::Unreachable { input: input.clone(), cause },
            })
        };
        inputs.iter().map(resolve).collect()
    }

    fn resolve(input: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(input)?;
        if metadata.is_dir() {
            return dunce::canonicalize(input).map(Self::Folder);
        }
        let path = in_real_folder(input)?;
        let id = text_of(path.file_name().unwrap_or_default()).into_owned();
        Ok(Self::File(Box::new(FoundFile { path, id, metadata })))
    }

    /// The folder that its IDs start from.
    pub fn folder(&self) -> &Path {
        match self {
            Self::File(file) => file.input_folder(),
            Self::Folder(path) | Self::Missing(path) => path,
        }
    }
}

/// Paths as the walk spells them.
pub struct Ignored(Vec<PathBuf>);

impl Ignored {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self(
            paths
                .iter()
                .flat_map(|path| [in_real_folder(path), dunce::canonicalize(path)])
                .flatten()
                .collect(),
        )
    }

    pub fn holds(&self, real_path: &Path) -> bool {
        self.0.iter().any(|ignored| ignored.as_os_str() == real_path.as_os_str())
    }

    pub fn holds_target_of(&self, path: &Path) -> bool {
        !self.0.is_empty() && dunce::canonicalize(path).is_ok_and(|real_path| self.holds(&real_path))
    }
}

/// Where a path leads, as far as it exists.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path).or_else(|_| in_real_folder(path))
}

/// The absolute path with every link and `..` resolved as far as it exists, but for the file's own name.
fn in_real_folder(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    match file.parent().zip(file.file_name()) {
        Some((folder, name)) => Ok(real_path(folder)?.join(name)),
        None => Ok(file),
    }
}
