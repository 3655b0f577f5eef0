//! Keeps members from sharing bytes, which would let a small archive unpack without end.

use std::collections::BTreeMap;
use std::ops::Range;

use rawzip::ZipFileHeaderRecord;

use crate::archive::Archive;
use crate::error::{ArchiveError, MemberError};

const LOCAL_HEADER_BYTES: u64 = 30;
/// No method needs more than this to pack nothing.
const EMPTY_STREAM_BYTES: u64 = 32;

pub struct Layout {
    directory_offset: u64,
    /// The end of each member so far, by its start. Members that lie one after another, as nearly
    /// every tool writes them, need no such account.
    claimed: Option<BTreeMap<u64, u64>>,
}

impl Layout {
    pub fn survey(archive: &Archive) -> Result<Self, ArchiveError> {
        let mut buffer = archive.entry_buffer();
        let mut entries = archive.entries(&mut buffer);
        let (mut first, mut reached, mut in_order) = (u64::MAX, 0, true);
        // The listing reports damage, once it has given the members that come before it.
        while let Ok(Some(entry)) = entries.next_entry() {
            let extent = extent(&entry);
            in_order &= extent.start >= reached;
            (first, reached) = (first.min(extent.start), extent.end);
        }
        // The last directory in an archive that was cut short may be that of a zip inside it.
        if first > 0 && (archive.has_trailing_bytes() || archive.is_shifted()) && archive.starts_with_member()
        {
            return Err(ArchiveError::NoDirectory);
        }
        Ok(Self { directory_offset: archive.directory_offset(), claimed: (!in_order).then(BTreeMap::new) })
    }

    /// Gives the entry its bytes, unless an earlier one has some of them.
    pub fn claim(&mut self, entry: &ZipFileHeaderRecord) -> Result<(), MemberError> {
        let Range { start, end } = extent(entry);
        if end > self.directory_offset {
            return Err(MemberError::OutOfBounds);
        }
        // Empty members do no harm, and some tools let those of one name share a header.
        let is_empty =
            entry.uncompressed_size_hint() == 0 && entry.compressed_size_hint() <= EMPTY_STREAM_BYTES;
        if !is_empty && let Some(claimed) = &mut self.claimed {
            if claimed.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start) {
                return Err(MemberError::Overlap);
            }
            claimed.insert(start, end);
        }
        Ok(())
    }
}

/// The least that an entry takes up. Only its own header knows the length of its name and fields.
fn extent(entry: &ZipFileHeaderRecord) -> Range<u64> {
    let start = entry.local_header_offset();
    start..start.saturating_add(LOCAL_HEADER_BYTES).saturating_add(entry.compressed_size_hint())
}
