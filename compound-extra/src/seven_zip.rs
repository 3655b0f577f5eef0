//! 7z archives. Members share solid blocks, so damage costs the rest of one block.

use std::io::{self, BufReader, Read};

use pipelet_api::{Attachment, CompoundHandler, Cursor, Host, Member, MemberContent, Members, Result};
use sevenz_rust2::{Archive, ArchiveEntry, BlockDecoder, EncoderMethod, Error as Cause, NtTime, Password};

use crate::READ_BYTES;
use crate::decoder::DECODER_BYTES;
use crate::error::Flaw;
use crate::relay::{Outlet, relay};

const MEMORY_KIB: usize = (DECODER_BYTES >> 10) as usize;

/// The compound handler for 7z.
pub struct SevenZipHandler {
    password: Password,
    host: Host,
}

#[derive(serde::Deserialize)]
pub struct Settings {
    password: Option<String>,
}

impl CompoundHandler for SevenZipHandler {
    type Settings = Settings;

    fn configure(settings: Settings, host: &Host) -> Result<Self> {
        let password = settings.password.as_deref().map_or_else(Password::empty, Password::new);
        Ok(Self { password, host: host.clone() })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let mut packed = BufReader::with_capacity(READ_BYTES, content.random_access(&self.host)?.cursor());
        let password = self.password.clone();
        let archive = Archive::read_with_memory_limit(&mut packed, &password, MEMORY_KIB)
            .map_err(|cause| explain(&cause, matches!(cause, Cause::MaybeBadPassword(_))))?;
        relay(move |outlet| list(&archive, &password, &mut packed, outlet))
    }
}

fn list(
    archive: &Archive,
    password: &Password,
    packed: &mut BufReader<Cursor>,
    outlet: &mut Outlet,
) -> Result<()> {
    let mut next = 0;
    while let Some(entry) = archive.files.get(next) {
        let Some(block) = archive.stream_map.file_block_index[next].filter(|_| entry.has_stream) else {
            outlet.give(describe(entry, MemberContent::Streamed(Vec::new().into())))?;
            next += 1;
            continue;
        };
        let is_encrypted = archive.blocks[block]
            .coders
            .iter()
            .any(|it| it.encoder_method_id() == EncoderMethod::ID_AES256_SHA256);
        let decoder = BlockDecoder::new_with_memory_limit(1, MEMORY_KIB, block, archive, password, packed);
        let (end, mut stop) = (next + decoder.entry_count().max(1), Ok(true));
        let outcome = decoder.for_each_entries(&mut |entry, stream: &mut dyn Read| {
            let explain = |cause: io::Error| explain(&cause.into(), is_encrypted);
            stop = outlet.unpack(entry.size, stream, explain, |content| describe(entry, content));
            next += 1;
            Ok(stop == Ok(true))
        });
        stop?;
        for entry in archive.files.get(next..end).unwrap_or_default() {
            let flaw = match &outcome {
                Ok(_) => Flaw::damaged("an earlier member of its solid block cannot be unpacked"),
                Err(cause) => explain(cause, is_encrypted),
            };
            outlet.give(describe(entry, MemberContent::Unreadable(flaw.into())))?;
        }
        next = end;
    }
    Ok(())
}

fn describe(entry: &ArchiveEntry, content: MemberContent) -> Member {
    const UNIX_TYPE: u32 = 0o170_000 << 16;
    const UNIX_LINK: u32 = 0o120_000 << 16;
    let mut path = entry.name.replace('\\', "/");
    if entry.is_directory {
        path.push('/');
    }
    let is_link = entry.has_windows_attributes && entry.windows_attributes & UNIX_TYPE == UNIX_LINK;
    let content =
        if entry.is_directory || entry.is_anti_item || is_link { MemberContent::Skipped } else { content };
    let milliseconds = |time: NtTime| (u64::from(time) / 10_000).cast_signed();
    let modified = milliseconds(entry.last_modified_date) - milliseconds(NtTime::UNIX_EPOCH);
    let member = Member::new(path, content).with_modified(entry.has_last_modified_date.then_some(modified));
    if entry.has_crc { member.with_checksum(entry.crc) } else { member }
}

fn explain(cause: &Cause, is_encrypted: bool) -> Flaw {
    match cause {
        Cause::PasswordRequired => Flaw::Encrypted,
        Cause::BadSignature(_) => Flaw::NotA("a 7z archive"),
        Cause::UnsupportedCompressionMethod(method) => Flaw::Unsupported(format!("the method {method}")),
        Cause::MaxMemLimited { actaul_kb, .. } => {
            Flaw::Unsupported(format!("a dictionary of {actaul_kb} KiB"))
        }
        _ if is_encrypted => Flaw::WrongPassword,
        Cause::Io(cause, _) | Cause::MaybeBadPassword(cause) => Flaw::damaged(cause),
        other => Flaw::damaged(other),
    }
}
