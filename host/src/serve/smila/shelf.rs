//! The pipelines that were posted, each in a JSON file under the data folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{HostError, messages};

const FORMAT: u32 = 1;

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    format: u32,
    pub name: String,
    pub timestamp: String,
    /// Whether its sender had the token, which only the moment of posting can tell.
    had_token: bool,
    pub definition: String,
}

pub struct Shelf {
    folder: PathBuf,
    pipelines: Mutex<BTreeMap<String, Stored>>,
    /// Held for the whole of a change, which readers need not wait for.
    changing: Mutex<()>,
}

/// The shelf, for one change at a time.
pub struct Change<'a> {
    shelf: &'a Shelf,
    _turn: MutexGuard<'a, ()>,
}

#[derive(Debug, thiserror::Error)]
#[error("the stored pipelines in {} cannot be changed: {cause}", folder.display())]
pub struct ShelfError {
    folder: PathBuf,
    cause: io::Error,
}

impl Stored {
    pub fn new(name: String, definition: String, had_token: bool) -> Self {
        Self {
            format: FORMAT,
            name,
            timestamp: format!("{:.3}", jiff::Timestamp::now()),
            had_token,
            definition,
        }
    }

    fn read(path: &Path) -> io::Result<Self> {
        let content: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
        if content["format"] != FORMAT {
            return Err(io::Error::other(format!(
                "it has the format {}, and this release reads {FORMAT}",
                content["format"]
            )));
        }
        Ok(serde_json::from_value(content)?)
    }
}

impl Shelf {
    pub const FOLDER: &str = "pipelines";

    /// A file that cannot be read is reported, and left as it is.
    pub fn open(data_folder: &Path) -> Result<Self, HostError> {
        let folder = data_folder.join(Self::FOLDER);
        let entries = match folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|cause| HostError::Unreadable { path: folder.clone(), cause })?,
        };
        let files = entries
            .iter()
            .map(fs::DirEntry::path)
            .filter(|path| path.extension().is_some_and(|it| it == "json"));
        let pipelines = files.filter_map(|path| {
            let stored = Stored::read(&path)
                .map_err(|cause| messages::error(HostError::Unreadable { path, cause }))
                .ok()?;
            Some((stored.name.clone(), stored))
        });
        Ok(Self { pipelines: Mutex::new(pipelines.collect()), folder, changing: Mutex::new(()) })
    }

    fn pipelines(&self) -> MutexGuard<'_, BTreeMap<String, Stored>> {
        self.pipelines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn names(&self) -> Vec<String> {
        self.pipelines().keys().cloned().collect()
    }

    pub fn all(&self) -> Vec<Stored> {
        self.pipelines().values().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<Stored> {
        self.pipelines().get(name).cloned()
    }

    pub fn lock(&self) -> Change<'_> {
        Change { shelf: self, _turn: self.changing.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    /// A capital gets a mark, since names may differ in case where files cannot.
    fn file_of(&self, name: &str) -> PathBuf {
        let marked = name
            .chars()
            .flat_map(|letter| letter.is_ascii_uppercase().then_some('+').into_iter().chain([letter]));
        self.folder.join(format!("{}.json", String::from_iter(marked)))
    }

    /// Makes a change in the folder, and then makes it last.
    fn durably(&self, change: impl FnOnce() -> io::Result<()>) -> Result<(), ShelfError> {
        // Windows cannot open a folder, and needs no sync of one.
        let sync = |folder: &Path| File::open(folder).map_or(Ok(()), |folder| folder.sync_all());
        let outcome = fs::create_dir_all(&self.folder)
            .and_then(|()| change())
            .and_then(|()| self.folder.ancestors().take(3).try_for_each(sync));
        outcome.map_err(|cause| ShelfError { folder: self.folder.clone(), cause })
    }
}

impl Change<'_> {
    pub fn names(&self) -> Vec<String> {
        self.shelf.names()
    }

    /// The name must be that of a pipeline which deploys, and so has no separator in it.
    pub fn put(&mut self, stored: Stored) -> Result<(), ShelfError> {
        self.shelf.durably(|| {
            let mut draft = tempfile::NamedTempFile::new_in(&self.shelf.folder)?;
            draft.write_all(&serde_json::to_vec_pretty(&stored)?)?;
            draft.as_file().sync_all()?;
            // A file that could not be read must stay as it is.
            let (file, is_known) = (self.shelf.file_of(&stored.name), self.shelf.get(&stored.name).is_some());
            if is_known { draft.persist(file) } else { draft.persist_noclobber(file) }?;
            Ok(())
        })?;
        self.shelf.pipelines().insert(stored.name.clone(), stored);
        Ok(())
    }

    /// Tells whether there was one.
    pub fn remove(&mut self, name: &str) -> Result<bool, ShelfError> {
        if self.shelf.get(name).is_none() {
            return Ok(false);
        }
        self.shelf.durably(|| fs::remove_file(self.shelf.file_of(name)))?;
        Ok(self.shelf.pipelines().remove(name).is_some())
    }
}
