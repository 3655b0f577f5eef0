//! Keeps a stream's bytes so that they can be read at any offset.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use pipelet_api::{Bytes, RandomAccess};

use crate::file_content::random_access;

/// Content up to this size is held in memory. Anything larger streams.
pub(crate) const MEMORY_BYTES: u64 = 4 << 20;

/// Scratch space. Its files have no name, so the system removes them even after a crash.
#[derive(Clone, Debug)]
pub struct Spool {
    folder: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("a temporary file cannot be written in {}: {cause}; make room there, or set TMPDIR", folder.display())]
struct SpoolError {
    folder: PathBuf,
    cause: io::Error,
}

impl Spool {
    /// Without a folder, the system's folder for temporary files is used.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder: folder.unwrap_or_else(std::env::temp_dir) }
    }

    /// Reads the stream to its end: into memory up to 4 MiB, else into a file that goes with the last clone.
    pub fn keep(&self, stream: &mut dyn Read) -> io::Result<RandomAccess> {
        let mut chunk = Vec::new();
        if stream.take(MEMORY_BYTES + 1).read_to_end(&mut chunk)? as u64 <= MEMORY_BYTES {
            chunk.shrink_to_fit();
            return Ok(Bytes::from(chunk).into());
        }
        let mut file = tempfile::tempfile_in(&self.folder).map_err(|cause| self.cannot_write(cause))?;
        // Not `io::copy`, which would leave open whether the stream or the disk has failed.
        while !chunk.is_empty() {
            file.write_all(&chunk).map_err(|cause| self.cannot_write(cause))?;
            chunk.clear();
            stream.take(MEMORY_BYTES).read_to_end(&mut chunk)?;
        }
        random_access(file)
    }

    fn cannot_write(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), SpoolError { folder: self.folder.clone(), cause })
    }
}
