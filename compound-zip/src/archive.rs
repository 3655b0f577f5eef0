//! Finds the parts of an archive: its directory, and each member's packed bytes.

use std::io;

use pipelet_api::{RandomAccess, ReadAt};
use rawzip::{ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipEntries, ZipLocator};

use crate::error::{ArchiveError, Damage};

pub struct Archive(ZipArchive<Source>);

pub type Entries<'a> = ZipEntries<'a, 'a, Source>;

pub struct Source(RandomAccess);

impl ReaderAt for Source {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }
}

impl Archive {
    pub fn locate(content: RandomAccess) -> Result<Self, ArchiveError> {
        let locate = |content: RandomAccess| {
            let size = content.size();
            let found = ZipLocator::new().locate_in_reader(Source(content), &mut [0; 4096], size);
            found.map_err(|(_, error)| error)
        };
        let found = locate(content.clone());
        let end_record =
            found.as_ref().map_or_else(rawzip::Error::eocd_offset, |zip| Some(zip.eocd_offset()));
        match end_record.and_then(|offset| zip64_stub_length(&Source(content.clone()), offset)) {
            Some(stub @ 1..) => Ok(Self(locate(content.part(stub, content.size() - stub)?)?)),
            _ => Ok(Self(found?)),
        }
    }

    /// Room for any one entry, and no more than the whole directory needs.
    pub fn entry_buffer(&self) -> Vec<u8> {
        let directory = self.0.eocd_offset().saturating_sub(self.0.directory_offset());
        vec![0; directory.min(rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE as u64) as usize]
    }

    pub fn entries<'a>(&'a self, buffer: &'a mut [u8]) -> Entries<'a> {
        self.0.entries(buffer)
    }

    pub fn declared_entries(&self) -> u64 {
        self.0.entries_hint()
    }

    pub fn directory_offset(&self) -> u64 {
        self.0.directory_offset()
    }

    pub fn starts_with_member(&self) -> bool {
        bytes_at(self.0.get_ref(), 0) == Some(*b"PK\x03\x04")
    }

    /// Its offsets count from a later place than the start of the file.
    pub fn is_shifted(&self) -> bool {
        const STATED_OFFSET: u64 = 16;
        let stated = bytes_at(self.0.get_ref(), self.0.eocd_offset() + STATED_OFFSET).map(u32::from_le_bytes);
        stated.is_some_and(|stated| stated != u32::MAX && u64::from(stated) != self.0.directory_offset())
    }

    pub fn has_trailing_bytes(&self) -> bool {
        self.0.end_offset() < self.0.get_ref().0.size()
    }

    pub fn packed_bytes(&self, member: ZipArchiveEntryWayfinder) -> io::Result<RandomAccess> {
        let (start, end) = self.0.get_entry(member).map_err(Damage::Header)?.compressed_data_range();
        self.0.get_ref().0.part(start, end - start)
    }
}

/// How far a stub has moved a zip64 archive. The library finds this out only for classic ones.
fn zip64_stub_length(source: &Source, end_record: u64) -> Option<u64> {
    let locator = end_record.checked_sub(20)?;
    let zip64_end_record = locator.checked_sub(56)?;
    if bytes_at(source, locator)? != *b"PK\x06\x07" || bytes_at(source, zip64_end_record)? != *b"PK\x06\x06" {
        return None;
    }
    zip64_end_record.checked_sub(u64::from_le_bytes(bytes_at(source, locator + 8)?))
}

fn bytes_at<const N: usize>(source: &Source, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}
