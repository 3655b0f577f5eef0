//! Where bundles are looked for. A bundle is native code, so the current folder is never one of them unasked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::{HostError, messages};

const VARIABLE: &str = "MILLRACE_PLUGINS";
const LIBRARY_EXTENSIONS: [&str; 3] = ["so", "dll", "dylib"];

/// The folders and the libraries in them, both in rising precedence.
pub(super) fn search(asked_for: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<PathBuf>), HostError> {
    let beside_executable = env::current_exe().ok().map(|executable| executable.with_file_name("plugins"));
    let of_user =
        dirs::data_dir().filter(|data| data.is_absolute()).map(|data| data.join("millrace").join("plugins"));
    let mut folders: Vec<_> = beside_executable.into_iter().chain(of_user).collect();
    let usual = folders.len();
    let listed = env::var_os(VARIABLE).unwrap_or_default();
    folders.extend(env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty()));
    folders.extend_from_slice(asked_for);

    let mut libraries = Vec::new();
    for (index, folder) in folders.iter().enumerate() {
        match libraries_in(folder) {
            Ok(found) => libraries.extend(found),
            Err(cause) if index >= usual => {
                return Err(HostError::PluginsFolder { folder: folder.clone(), cause });
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => messages::warning(HostError::PluginsFolder { folder: folder.clone(), cause }),
        }
    }
    // A library that is reached twice keeps its higher precedence, and does not clash with itself.
    let mut seen = HashSet::new();
    libraries.reverse();
    libraries.retain(|library| seen.insert(library.canonicalize().unwrap_or_else(|_| library.clone())));
    libraries.reverse();
    Ok((folders, libraries))
}

/// Those directly in the folder, and those in a subfolder that has manifests of its own.
fn libraries_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in entries(&std::path::absolute(folder)?)? {
        let is_bundle_folder = entry.join(super::bundle::MANIFEST_FOLDER).is_dir();
        found.extend(if is_bundle_folder { entries(&entry)? } else { vec![entry] });
    }
    found.retain(|file| has_extension(file, &LIBRARY_EXTENSIONS) && !file.is_dir());
    Ok(found)
}

/// By name.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}
