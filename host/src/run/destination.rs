//! A place to write to. A file is written under another name, and takes its own only when complete.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, PoisonError};

use crate::HostError;

/// Where the system has it, this tells which file stdout was redirected to.
const STDOUT: &str = "/dev/stdout";
const INTERRUPTED: i32 = 130;

/// The drafts to remove if the run is interrupted.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) struct Destination {
    name: String,
    sink: Sink,
}

enum Sink {
    Stdout,
    /// A pipe or a device, which cannot be replaced.
    Special(File),
    Draft(Draft),
}

struct Draft {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Destination {
    /// `None` and `-` are stdout. A file that is one of `inputs` is refused.
    pub(super) fn open(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, HostError> {
        let path = path.filter(|path| path.as_os_str() != "-").unwrap_or(Path::new(STDOUT));
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        if target.is_file()
            && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target))
        {
            return Err(HostError::OutputIsInput(target));
        }
        if path == Path::new(STDOUT) {
            return Ok(Self { name: "stdout".into(), sink: Sink::Stdout });
        }
        let name = path.display().to_string();
        let sink = if path.starts_with("/dev/fd")
            || path.starts_with("/dev/stderr")
            || path.metadata().is_ok_and(|metadata| !metadata.is_file())
        {
            File::options().append(true).open(path).map(Sink::Special)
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

    pub(super) fn files(&self) -> Vec<PathBuf> {
        match &self.sink {
            Sink::Draft(draft) => vec![draft.path.clone(), draft.target.clone()],
            Sink::Stdout => {
                Path::new(STDOUT).canonicalize().into_iter().filter(|file| file.is_file()).collect()
            }
            Sink::Special(_) => Vec::new(),
        }
    }

    pub(super) fn write(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), HostError> {
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Stdout => &mut io::stdout().lock(),
            Sink::Special(file) | Sink::Draft(Draft { file, .. }) => file,
        };
        write(out)
            .and_then(|()| out.flush())
            .map_err(|cause| HostError::Output { name: self.name.clone(), cause })
    }

    pub(super) fn commit(self) -> Result<(), HostError> {
        let Sink::Draft(draft) = self.sink else { return Ok(()) };
        draft.commit().map_err(|cause| HostError::Output { name: self.name, cause })
    }
}

impl Draft {
    /// Its name follows from the target's, so that the next run clears away what a crash left.
    fn create(target: PathBuf) -> io::Result<Self> {
        let mut name = OsString::from(".");
        name.extend([target.file_name().unwrap_or_default(), ".partial".as_ref()]);
        let path = target.with_file_name(name);
        if let Ok(leftover) = File::open(&path) {
            lock(&leftover)?;
            fs::remove_file(&path)?;
        }
        let file = File::create_new(&path)?;
        lock(&file)?;
        remove_on_interrupt(&path);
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
fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

fn drafts() -> std::sync::MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove_on_interrupt(draft: &Path) {
    static HANDLER: Once = Once::new();
    drafts().push(draft.into());
    HANDLER.call_once(|| {
        // Without the handler, the draft stays until the next run.
        let _ = ctrlc::try_set_handler(|| {
            drafts().iter().for_each(|draft| drop(fs::remove_file(draft)));
            std::process::exit(INTERRUPTED);
        });
    });
}
