//! Output that a run with a delta state adds to, and that must have arrived before the state says so.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::destination::lock;

pub(super) struct Log {
    pub(super) file: File,
    path: PathBuf,
    /// This run has made it, and has not yet vouched for it.
    is_provisional: bool,
}

impl Log {
    pub(super) fn open(path: PathBuf) -> io::Result<Self> {
        let is_provisional = !path.exists();
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        lock(&file)?;
        mend_last_line(&mut file, &path)?;
        Ok(Self { file, path, is_provisional })
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        // Windows cannot open a folder, and needs no sync of it.
        if std::mem::take(&mut self.is_provisional)
            && let Some(Ok(folder)) = std::path::absolute(&self.path)?.parent().map(File::open)
        {
            let _ = folder.sync_all();
        }
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.is_provisional && self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Does for `>> target` what opening a log does.
pub(super) fn mend_stdout(target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if target.is_file()
        && rustix::fs::fcntl_getfl(io::stdout())?.contains(rustix::fs::OFlags::APPEND)
        && let Ok(mut file) = File::options().read(true).append(true).open(target)
    {
        return mend_last_line(&mut file, target);
    }
    Ok(())
}

/// A record that a crash has cut short was not committed, and comes again. Any other text stays.
fn mend_last_line(file: &mut File, path: &Path) -> io::Result<()> {
    let end = file.metadata()?.len();
    let start = last_line_start(file, end)?;
    if start == end {
        return Ok(());
    }
    file.seek(SeekFrom::Start(start))?;
    match serde_json::from_reader::<_, IgnoredAny>(BufReader::new(&*file)) {
        // On Windows, a file that is open for appending cannot be cut.
        Err(cause) if cause.is_eof() => File::options().write(true).open(path)?.set_len(start),
        _ => file.write_all(b"\n"),
    }
}

fn last_line_start(file: &mut File, mut end: u64) -> io::Result<u64> {
    let mut block = Vec::new();
    while end > 0 {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(64 << 10)))?;
        block.clear();
        Read::take(&*file, end - start).read_to_end(&mut block)?;
        if let Some(line_end) = block.iter().rposition(|byte| *byte == b'\n') {
            return Ok(start + line_end as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

/// Returns once a file has synced what was written to it, or the reader of a pipe has taken it.
#[cfg(unix)]
pub(super) fn await_arrival(out: impl std::os::fd::AsFd) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::FileType;

    /// A reader such as `head` takes more than it wants, and shows that only by leaving soon after.
    const GRACE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    match FileType::from_raw_mode(rustix::fs::fstat(&out)?.st_mode) {
        FileType::RegularFile => Ok(rustix::fs::fsync(&out)?),
        FileType::Fifo => loop {
            let is_drained = rustix::io::ioctl_fionread(&out)? == 0;
            match poll(&mut [PollFd::new(&out, PollFlags::empty())], Some(&GRACE)) {
                Ok(0) if is_drained => return Ok(()),
                Ok(0) | Err(rustix::io::Errno::INTR) => {}
                Ok(_) => return Err(io::ErrorKind::BrokenPipe.into()),
                Err(cause) => return Err(cause.into()),
            }
        },
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
pub(super) fn await_arrival<T>(_: T) -> io::Result<()> {
    Ok(())
}
