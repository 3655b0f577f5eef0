//! Keeps a stream's bytes so that they can be read at any offset.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pipelet_api::{Bytes, RandomAccess};

use crate::file_content::random_access;

/// Content up to this size is held in memory. Anything larger streams.
pub(crate) const MEMORY_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("a temporary file cannot be written in {}: {cause}; make room there, or set TMPDIR", folder.display())]
struct SpoolError {
    folder: PathBuf,
    cause: io::Error,
}

/// Reads the stream to its end: into memory up to 4 MiB, else into a temporary file that goes with
/// the last clone. The file has no name, so the system removes it even after a crash.
pub fn keep(stream: &mut dyn Read) -> io::Result<RandomAccess> {
    keep_in(&std::env::temp_dir(), stream)
}

/// Like [`keep`], with the folder for the file.
pub fn keep_in(folder: &Path, stream: &mut dyn Read) -> io::Result<RandomAccess> {
    let cannot_write =
        |cause: io::Error| io::Error::new(cause.kind(), SpoolError { folder: folder.into(), cause });
    let mut chunk = Vec::new();
    if stream.take(MEMORY_BYTES + 1).read_to_end(&mut chunk)? as u64 <= MEMORY_BYTES {
        chunk.shrink_to_fit();
        return Ok(Bytes::from(chunk).into());
    }
    let mut file = tempfile::tempfile_in(folder).map_err(cannot_write)?;
    // Not `io::copy`, which would leave open whether the stream or the disk has failed.
    while !chunk.is_empty() {
        file.write_all(&chunk).map_err(cannot_write)?;
        chunk.clear();
        stream.take(MEMORY_BYTES).read_to_end(&mut chunk)?;
    }
    random_access(file)
}
