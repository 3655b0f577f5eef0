//! Turns the directory into members, one entry at a time.

use std::sync::Arc;

use jiff::tz::TimeZone;
use pipelet_api::charset::Charset;
use pipelet_api::{Attachment, Member, MemberContent};
use rawzip::ZipFileHeaderRecord;
use self_cell::{MutBorrow, self_cell};

use crate::archive::{Archive, Entries};
use crate::cipher::{self, Password};
use crate::error::ArchiveError;
use crate::layout::Layout;
use crate::member::PackedMember;
use crate::{name, time};

/// Tools without zip64 let the number of entries wrap around at this.
const CLASSIC_ENTRY_COUNTS: u64 = 1 << 16;

self_cell! {
    struct Directory {
        owner: (Arc<Archive>, MutBorrow<Vec<u8>>),
        #[not_covariant]
        dependent: Entries,
    }
}

#[derive(Clone)]
pub struct Options {
    /// That of names which are not UTF-8.
    pub charset: Charset,
    pub local_zone: TimeZone,
    pub password: Option<Password>,
}

pub struct Listing {
    directory: Directory,
    layout: Layout,
    options: Options,
    entries_read: u64,
}

impl Listing {
    pub fn new(archive: Archive, options: Options) -> Result<Self, ArchiveError> {
        let layout = Layout::survey(&archive)?;
        let buffer = MutBorrow::new(archive.entry_buffer());
        let directory = Directory::new((Arc::new(archive), buffer), |(archive, buffer)| {
            archive.entries(buffer.borrow_mut())
        });
        Ok(Self { directory, layout, options, entries_read: 0 })
    }

    fn next_member(&mut self) -> Result<Option<Member>, ArchiveError> {
        self.directory.with_dependent_mut(|(archive, _), entries| {
            loop {
                let (found, declared) = (self.entries_read, archive.declared_entries());
                let entry = match entries.next_entry() {
                    Ok(Some(entry)) => entry,
                    Ok(None) if found < declared => {
                        return Err(ArchiveError::MissingEntries { found, declared });
                    }
                    Ok(None) => return Ok(None),
                    // Padding may follow a directory that is complete.
                    Err(_) if found > 0 && declared == found % CLASSIC_ENTRY_COUNTS => return Ok(None),
                    Err(error) => return Err(error.into()),
                };
                self.entries_read += 1;
                let Options { charset, local_zone, password } = &self.options;
                let path = name::decode(&entry, *charset);
                if !is_folder(&entry, &path) {
                    let content = content(archive, &entry, &mut self.layout, password.as_ref());
                    let member = Member::new(path, content).with_modified(time::modified(&entry, local_zone));
                    return Ok(Some(
                        cipher::checksum(&entry).into_iter().fold(member, Member::with_checksum),
                    ));
                }
            }
        })
    }
}

impl Iterator for Listing {
    type Item = pipelet_api::Result<Member>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_member().map_err(Into::into).transpose()
    }
}

fn is_folder(entry: &ZipFileHeaderRecord, path: &str) -> bool {
    const FILE_TYPE: u32 = 0o170_000;
    const FOLDER: u32 = 0o040_000;
    path.ends_with('/') || (entry.mode().value() & FILE_TYPE == FOLDER && entry.uncompressed_size_hint() == 0)
}

fn content(
    archive: &Arc<Archive>,
    entry: &ZipFileHeaderRecord,
    layout: &mut Layout,
    password: Option<&Password>,
) -> MemberContent {
    if entry.mode().is_symlink() {
        return MemberContent::Skipped;
    }
    match layout.claim(entry).and_then(|()| PackedMember::new(archive, entry, password)) {
        Ok(member) => MemberContent::Readable(Attachment::lazy(member)),
        Err(error) => MemberContent::Unreadable(error.into()),
    }
}
