//! The folder of one run of a program. Its lock tells it from one that a crash has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

const PREFIX: &str = "millrace-unpack-";
const LOCK: &str = "lock";
/// What any entry takes on disk, so that a flood of empty files counts too.
const ENTRY_BYTES: u64 = 4096;

pub struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
        // It gets its name only once it is locked.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        let scratch = Self { _lock: lock.persist(folder.path().join(LOCK))?, folder };
        fs::create_dir(scratch.output())?;
        Ok(scratch)
    }

    /// What cannot be removed, such as another user's, stays.
    pub fn clear_leftovers(parent: &Path) {
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            let lock = entry.path().join(LOCK);
            if is_ours && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
                remove(&entry.path());
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Of the compound's name it has only the extension, which some programs go by.
    pub fn input(&self, name: &str) -> PathBuf {
        let is_plain = |extension: &&str| {
            extension.len() <= 16 && extension.bytes().all(|it| it.is_ascii_alphanumeric())
        };
        let extension = name.rsplit_once('.').map(|(_, extension)| extension).filter(is_plain);
        self.path().join("input").with_extension(extension.unwrap_or_default())
    }

    pub fn output(&self) -> PathBuf {
        self.path().join("output")
    }

    pub fn messages(&self) -> PathBuf {
        self.path().join("messages")
    }

    pub fn size(&self) -> u64 {
        let sizes = WalkDir::new(self.path()).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
        sizes.fold(0, |sum, metadata| sum.saturating_add(metadata.len().max(ENTRY_BYTES)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(self.path());
    }
}

/// A program may have given its folders the archive's permissions.
fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    #[cfg(unix)]
    for entry in WalkDir::new(folder)
        .follow_root_links(false)
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_dir())
    {
        let _ = fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    let _ = fs::remove_dir_all(folder);
}
