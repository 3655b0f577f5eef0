//! Lists the files of a deployment.

use std::path::{Path, PathBuf};

use crate::{Diagnostic, Problem};

/// Whether a path is named like the file of a process.
pub fn is_process_file(path: &Path) -> bool {
    has_extension(path, "bpel")
}

/// In any letter case.
pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The files with this extension, down to `depth` folders below.
pub(super) fn files_named(folder: &Path, extension: &str, depth: usize) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    for entry in entries(folder)? {
        if has_extension(&entry, extension) && entry.is_file() {
            files.push(entry);
        } else if depth > 0 && entry.is_dir() {
            files.extend(files_named(&entry, extension, depth - 1)?);
        }
    }
    Ok(files)
}

/// By name, without hidden ones.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let listed = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listed = listed.map_err(|cause| Diagnostic::in_file(folder, Problem::Unreadable(cause)))?;
    let visible = listed.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(std::fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}
