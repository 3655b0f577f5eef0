//! A place to write to. A file that is not added to is written under another name, and takes its own only when complete.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::interrupt::drafts;
use super::log::{Log, await_arrival, mend_stdout};
use crate::HostError;
use crate::cli::OutputOptions;

/// Where the system has it, these tell which files the streams were redirected to.
const STDOUT: &str = "/dev/stdout";
const STDERR: &str = "/dev/stderr";

pub(super) struct Destination {
    name: String,
    sink: Sink,
}

enum Sink {
    Stdout,
    /// A pipe or a device, which cannot be replaced.
    Special(File),
    Draft(Draft),
    Log(Log),
}

struct Draft {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Destination {
    /// `None` and `-` are stdout. A file that is one of `inputs` is refused.
    pub(super) fn open(path: Option<&Path>, inputs: &[PathBuf], appends: bool) -> Result<Self, HostError> {
        let (path, target) = resolve(path);
        if target.is_file()
            && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target))
        {
            return Err(HostError::OutputIsInput(target));
        }
        if path == Path::new(STDOUT) {
            let name = "stdout".to_owned();
            return match if appends { mend_stdout(&target) } else { Ok(()) } {
                Ok(()) => Ok(Self { name, sink: Sink::Stdout }),
                Err(cause) => Err(HostError::Output { name, cause }),
            };
        }
        let name = path.display().to_string();
        let sink = if path.starts_with("/dev/fd")
            || path.starts_with(STDERR)
            || path.metadata().is_ok_and(|metadata| !metadata.is_file())
        {
            File::options().append(true).open(path).map(Sink::Special)
        } else if appends {
            Log::open(target).map(Sink::Log)
        } else {
            Draft::create(target).map(Sink::Draft)
        };
        match sink {
            Ok(sink) => Ok(Self { name, sink }),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                Err(HostError::OutputInUse(path.into()))
            }
            Err(cause) => Err(HostError::Output { name, cause }),
        }
    }

    pub(super) fn is_terminal(&self) -> bool {
        matches!(self.sink, Sink::Stdout) && io::stdout().is_terminal()
    }

    pub(super) fn write(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), HostError> {
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Stdout => &mut io::stdout().lock(),
            Sink::Special(file) | Sink::Draft(Draft { file, .. }) | Sink::Log(Log { file, .. }) => file,
        };
        write(out)
            .and_then(|()| out.flush())
            .map_err(|cause| HostError::Output { name: self.name.clone(), cause })
    }

    /// Returns once all that was written has arrived for good.
    pub(super) fn sync(&mut self) -> Result<(), HostError> {
        let synced = match &mut self.sink {
            Sink::Stdout => await_arrival(io::stdout()),
            Sink::Special(file) | Sink::Draft(Draft { file, .. }) => await_arrival(&*file),
            Sink::Log(log) => log.sync(),
        };
        synced.map_err(|cause| HostError::Output { name: self.name.clone(), cause })
    }

    pub(super) fn commit(self) -> Result<(), HostError> {
        let committed = match self.sink {
            Sink::Draft(draft) => draft.commit(),
            Sink::Log(mut log) => log.sync(),
            Sink::Stdout | Sink::Special(_) => Ok(()),
        };
        committed.map_err(|cause| HostError::Output { name: self.name, cause })
    }
}

/// The files that a run writes, its messages included.
pub(super) fn files_of(options: &OutputOptions) -> Vec<PathBuf> {
    let paths = [options.file.as_deref(), Some(Path::new(STDERR))]
        .into_iter()
        .chain(options.failed.as_deref().map(Some));
    paths.map(|path| resolve(path).1).flat_map(|target| [draft_path(&target), target]).collect()
}

/// The path as it is given, and where it leads.
fn resolve(path: Option<&Path>) -> (&Path, PathBuf) {
    let path = path.filter(|path| path.as_os_str() != "-").unwrap_or(Path::new(STDOUT));
    (path, path.canonicalize().unwrap_or_else(|_| path.into()))
}

/// It follows from the target's, so that the next run clears away what a crash left.
fn draft_path(target: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([target.file_name().unwrap_or_default(), ".partial".as_ref()]);
    target.with_file_name(name)
}

impl Draft {
    fn create(target: PathBuf) -> io::Result<Self> {
        let path = draft_path(&target);
        if let Ok(leftover) = File::open(&path) {
            lock(&leftover)?;
            fs::remove_file(&path)?;
        }
        let file = File::create_new(&path)?;
        lock(&file)?;
        drafts().push(path.clone());
        let draft = Self { file, path, target };
        if let Ok(old) = draft.target.metadata() {
            draft.file.set_permissions(old.permissions())?;
        }
        Ok(draft)
    }

    fn commit(self) -> io::Result<()> {
        // A power cut must not cost both the old content and the new.
        if self.target.metadata().is_ok_and(|old| old.len() > 0) {
            self.file.sync_data()?;
        }
        fs::rename(&self.path, &self.target)?;
        drafts().retain(|draft| *draft != self.path);
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        for uncommitted in drafts().extract_if(.., |draft| *draft == self.path) {
            let _ = fs::remove_file(uncommitted);
        }
    }
}

/// Fails only if another run holds the file. Some file systems have no locks.
pub(super) fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}
