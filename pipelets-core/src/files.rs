//! The pipelets that read and write the file which a record names.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use pipelet_api::io::text_of;
use pipelet_api::{Call, Error, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

pipelet_api::register!(Pipelet: FileReader, "FileReaderPipelet.json");
pipelet_api::register!(Pipelet: FileWriter, "FileWriterPipelet.json");

/// Without a flush, this many files are synced together.
const MOST_UNSYNCED: usize = 100_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    path_attribute: Text,
    content_attachment: Text,
    directory: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error("the record has no attribute `{0}` to name the file")]
    NoPath(Text),
    #[error("the record has no attachment `{0}` to write")]
    NoContent(Text),
    #[error("the path `{0}` has `..` in it, or leaves the pipelet's `directory`")]
    Escape(Text),
    #[error("{} is a folder, a pipe or a device, and no file", .0.display())]
    NotAFile(PathBuf),
}

impl Settings {
    /// The record's text may be a name from an archive, and so must not climb.
    fn path(&self, record: &Record, host: &Host) -> Result<PathBuf> {
        let text = text_of(record, &self.path_attribute)?
            .ok_or_else(|| FileError::NoPath(self.path_attribute.clone()))?;
        let escapes = |step| match step {
            Component::Normal(_) | Component::CurDir => false,
            Component::Prefix(_) | Component::RootDir => self.directory.is_some(),
            Component::ParentDir => true,
        };
        if Path::new(text.as_str()).components().any(escapes) {
            return Err(FileError::Escape(text).into());
        }
        let folder = resolved(self.directory.as_deref().unwrap_or(Path::new(".")))?;
        let path = resolved(&folder.join(text.as_str()))?;
        if self.directory.is_some() && !path.starts_with(folder) {
            return Err(FileError::Escape(text).into());
        }
        host.check_path(&path)?;
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(FileError::NotAFile(path).into());
        }
        Ok(path)
    }
}

/// Where a path leads through any links, as far as it exists.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let through = |start: &Path| {
        Some(PathBuf::from_iter(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?)))
    };
    Ok(path.ancestors().find_map(through).unwrap_or_else(|| path.clone()))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::from(cause).context(path.display())
}

struct FileReader {
    host: Host,
}

impl Pipelet for FileReader {
    type Settings = Settings;

    fn configure(_: &Settings, host: &Host) -> Result<Self> {
        Ok(Self { host: host.clone() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let path = settings.path(record, &self.host)?;
        let content = self.host.spool(&mut File::open(&path).map_err(at(&path))?)?;
        record.set_attachment(&settings.content_attachment, content);
        Ok(())
    }
}

struct FileWriter {
    host: Host,
    unsynced: Mutex<Vec<PathBuf>>,
}

impl Pipelet for FileWriter {
    type Settings = Settings;

    fn configure(_: &Settings, host: &Host) -> Result<Self> {
        Ok(Self { host: host.clone(), unsynced: Mutex::default() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let (path, name) = (settings.path(record, &self.host)?, &settings.content_attachment);
        let content = record.attachment(name).ok_or_else(|| FileError::NoContent(name.clone()))?;
        replace(&path, &mut content.reader()?).map_err(at(&path))?;
        let mut unsynced = self.unsynced.lock().unwrap_or_else(PoisonError::into_inner);
        unsynced.push(path);
        if unsynced.len() >= MOST_UNSYNCED { sync(&mut unsynced) } else { Ok(()) }
    }

    fn flush(&self) -> Result<()> {
        sync(&mut self.unsynced.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The old file stays until the new one is complete, since it may be what is being read.
fn replace(path: &Path, content: &mut impl io::Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft =
        tempfile::Builder::new().prefix(".partial-").make_in(folder, |draft| File::create_new(draft))?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    io::copy(content, &mut draft)?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// A file that someone has taken away meanwhile needs none, and Windows can open no folder.
fn sync(paths: &mut Vec<PathBuf>) -> Result<()> {
    let folders = std::collections::BTreeSet::from_iter(paths.iter().filter_map(|path| path.parent()));
    for path in paths.iter().map(PathBuf::as_path).chain(folders) {
        if let Ok(file) = File::options().read(true).write(cfg!(windows)).open(path) {
            file.sync_all().map_err(at(path))?;
        }
    }
    paths.clear();
    Ok(())
}
