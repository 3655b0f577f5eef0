//! Keeps a stream's bytes so that they can be read at any offset.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pipelet_api::{Bytes, RandomAccess};

use crate::file_content::random_access;

/// Content up to this size is held in memory. Anything larger streams.
pub const MEMORY_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("a temporary file cannot be written in {}: {cause}; make room there, or set TMPDIR or a WorkingDirectory", folder.display())]
struct SpoolError {
    folder: PathBuf,
    cause: io::Error,
}

/// Reads the stream to its end: into memory up to 4 MiB, else into a temporary file that goes with
/// the last clone. The file has no name, so the system removes it even after a crash.
pub fn keep(stream: &mut dyn Read) -> io::Result<RandomAccess> {
    keep_in(&tempfile::env::temp_dir(), stream)
}

/// Like [`keep`], with the folder for the file.
pub fn keep_in(folder: &Path, stream: &mut dyn Read) -> io::Result<RandomAccess> {
    let (mut spool, mut chunk) = (Spool::in_folder(folder), Vec::new());
    if stream.take(MEMORY_BYTES + 1).read_to_end(&mut chunk)? as u64 <= MEMORY_BYTES {
        chunk.shrink_to_fit();
        return Ok(Bytes::from(chunk).into());
    }
    // Not `io::copy`, which would leave open whether the stream or the disk has failed.
    while !chunk.is_empty() {
        spool.push(&chunk)?;
        chunk.clear();
        stream.take(MEMORY_BYTES).read_to_end(&mut chunk)?;
    }
    spool.finish()
}

/// Like [`keep`], for bytes that come piece by piece.
pub struct Spool {
    folder: PathBuf,
    memory: Vec<u8>,
    file: Option<File>,
    size: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self::in_folder(&tempfile::env::temp_dir())
    }
}

impl Spool {
    fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), memory: Vec::new(), file: None, size: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether to push these is to write to the disk.
    pub fn spills_with(&self, bytes: &[u8]) -> bool {
        self.size + bytes.len() as u64 > MEMORY_BYTES
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.size += bytes.len() as u64;
        if self.size <= MEMORY_BYTES {
            self.memory.extend_from_slice(bytes);
            return Ok(());
        }
        let written = self.spill(bytes);
        written
            .map_err(|cause| io::Error::new(cause.kind(), SpoolError { folder: self.folder.clone(), cause }))
    }

    fn spill(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(&std::mem::take(&mut self.memory))?;
        file.write_all(bytes)
    }

    pub fn finish(self) -> io::Result<RandomAccess> {
        self.file.map_or_else(|| Ok(Bytes::from(self.memory).into()), random_access)
    }
}
