//! Tar archives, in place or as a stream.

use std::io::{BufReader, Read};

use pipelet_api::charset::Charset;
use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, RandomAccess, Result};
use tar::{Archive, Entries, Entry, EntryType};

use crate::READ_BYTES;
use crate::error::Flaw;
use crate::meter::Meter;
use crate::relay::{Outlet, relay};
use crate::sparse::Filled;

pub const BLOCK_BYTES: u64 = 512;
/// For the long names and attributes of one entry, or the padding at the end.
const HEADER_BYTES: u64 = 16 << 20;
/// The closing blocks, and the largest records in use.
const MOST_PADDING: u64 = 2 * BLOCK_BYTES + (1 << 20);

/// The compound handler for tar.
#[derive(Clone, Copy)]
pub struct TarHandler {
    charset: Charset,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    name_charset: Option<String>,
}

impl CompoundHandler for TarHandler {
    type Settings = Settings;

    fn configure(settings: Settings, _: &Host) -> Result<Self> {
        Ok(Self { charset: settings.name_charset.as_deref().unwrap_or("windows-1252").parse()? })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let Some(whole) = content.random_access_in_place()? else {
            return self.open_stream(content.reader()?);
        };
        let handler = *self;
        relay(move |outlet| {
            let meter = Meter::default();
            let mut archive = archive(meter.on(whole.cursor()));
            handler.list(archive.entries_with_seek()?, &meter, Some(&whole), outlet)
        })
    }
}

impl TarHandler {
    pub(crate) fn open_stream(self, stream: impl Read + Send + 'static) -> Result<Members> {
        relay(move |outlet| {
            let meter = Meter::default();
            let mut archive = archive(meter.on(BufReader::with_capacity(READ_BYTES, stream)));
            self.list(archive.entries()?, &meter, None, outlet)
        })
    }

    fn list(
        self,
        mut entries: Entries<impl Read>,
        meter: &Meter,
        whole: Option<&RandomAccess>,
        outlet: &mut Outlet,
    ) -> Result<()> {
        loop {
            meter.allow(HEADER_BYTES);
            let entry = entries.next().transpose().map_err(Flaw::damaged)?;
            let header_bytes = HEADER_BYTES - meter.left();
            let Some(mut entry) = entry else {
                // Only its closing block tells a whole archive from one that was cut between two members.
                // More zeros than padding needs are room that a copy has reserved, and not yet filled.
                let is_closed = (BLOCK_BYTES..=MOST_PADDING).contains(&header_bytes);
                return if is_closed { Ok(()) } else { Err(Flaw::damaged("its end is missing").into()) };
            };
            meter.allow(u64::MAX);
            let Facts { path, modified, filled_size, in_place_of_content } = self.facts(&mut entry);
            let describe =
                |content| Member::new(path, in_place_of_content.unwrap_or(content)).with_modified(modified);
            let is_sparse = filled_size.is_some() || entry.header().entry_type().is_gnu_sparse();
            if let Some(whole) = whole.filter(|_| !is_sparse) {
                let part = whole.part(entry.raw_file_position(), entry.size());
                let unreadable = |cause| MemberContent::Unreadable(Flaw::damaged(cause).into());
                outlet
                    .give(describe(part.map_or_else(unreadable, |it| MemberContent::Readable(it.into()))))?;
                continue;
            }
            let describe = |content| describe(content).with_overhead(header_bytes);
            let is_whole = match filled_size {
                Some(size) => outlet.unpack(size, &mut Filled::new(entry, size), Flaw::damaged, describe)?,
                None => outlet.unpack(entry.size(), &mut entry, Flaw::damaged, describe)?,
            };
            if !is_whole {
                return Err(Flaw::RestLost.into());
            }
        }
    }

    fn facts(self, entry: &mut Entry<impl Read>) -> Facts {
        let kind = entry.header().entry_type();
        let mut path = self.decode(&entry.path_bytes());
        let mut modified = entry.header().mtime().ok().map(|seconds| seconds.cast_signed() as f64);
        let (mut is_pax_sparse, mut filled_size) = (false, None);
        // For a global header, the library would read these from the entry's content.
        let fields = (kind != EntryType::XGlobalHeader).then(|| entry.pax_extensions().ok().flatten());
        for field in fields.flatten().into_iter().flatten().flatten() {
            is_pax_sparse |= field.key_bytes().starts_with(b"GNU.sparse.");
            match field.key_bytes() {
                b"mtime" => modified = field.value().ok().and_then(|it| it.parse().ok()).or(modified),
                b"GNU.sparse.name" => path = self.decode(field.value_bytes()),
                b"GNU.sparse.realsize" => filled_size = field.value().ok().and_then(|it| it.parse().ok()),
                _ => {}
            }
        }
        // `D` is a folder in an incremental backup.
        if matches!(kind.as_byte(), b'5' | b'g' | b'D') && !path.ends_with('/') {
            path.push('/');
        }
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse);
        let in_place_of_content = if !is_file || path.ends_with('/') {
            Some(MemberContent::Skipped)
        } else {
            let unsupported = || Flaw::Unsupported("a sparse file of version 0.0 or 0.1".into());
            (is_pax_sparse && filled_size.is_none()).then(|| MemberContent::Unreadable(unsupported().into()))
        };
        Facts {
            path,
            modified: modified.map(|seconds| (seconds * 1000.0) as i64),
            filled_size,
            in_place_of_content,
        }
    }

    fn decode(self, name: &[u8]) -> String {
        str::from_utf8(name).map_or_else(|_| self.charset.decode(name).into(), Into::into)
    }
}

/// It reads joined archives whole, and on to the checksum of a compressed one.
fn archive<R: Read>(stream: R) -> Archive<R> {
    let mut archive = Archive::new(stream);
    archive.set_ignore_zeros(true);
    archive
}

struct Facts {
    path: String,
    modified: Option<i64>,
    /// That of a sparse file in the pax form, with its holes.
    filled_size: Option<u64>,
    in_place_of_content: Option<MemberContent>,
}

pub fn is_header(block: &[u8]) -> bool {
    matches!(block.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}
