//! Files as attachments.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use pipelet_api::{Bytes, Content, RandomAccess, ReadAt, Reader};

/// A file that is open only while someone reads it.
pub struct FileContent {
    pub path: PathBuf,
    pub size: u64,
}

impl Content for FileContent {
    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn open(&self) -> io::Result<Reader> {
        File::open(&self.path).map(Reader::new)
    }

    fn load(&self) -> io::Result<Bytes> {
        fs::read(&self.path).map(Bytes::from)
    }

    fn random_access(&self) -> io::Result<Option<RandomAccess>> {
        random_access(File::open(&self.path)?).map(Some)
    }
}

pub fn random_access(file: File) -> io::Result<RandomAccess> {
    let size = file.metadata()?.len();
    Ok(RandomAccess::new(OpenFile(file), size))
}

struct OpenFile(File);

impl ReadAt for OpenFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        positioned_io::ReadAt::read_at(&self.0, offset, buffer)
    }
}
