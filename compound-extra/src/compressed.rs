//! A compressed file: a tar, or one member.

use std::io::{self, Read};

use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result};

use crate::decoder::decoder;
use crate::error::Flaw;
use crate::tarball::{self, BLOCK_BYTES, TarHandler};

/// The compound handler for gzip, bzip2, xz and zstd.
pub struct CompressedHandler {
    tar: TarHandler,
}

impl CompoundHandler for CompressedHandler {
    type Settings = tarball::Settings;

    fn configure(settings: Self::Settings, host: &Host) -> Result<Self> {
        TarHandler::configure(settings, host).map(|tar| Self { tar })
    }

    fn open(&self, name: &str, content: &Attachment) -> Result<Members> {
        let (mut rest, mut head) = (decoder(content.reader()?)?, Vec::new());
        (&mut rest).take(BLOCK_BYTES).read_to_end(&mut head).map_err(Flaw::damaged)?;
        let is_tar = tarball::is_header(&head);
        let unpacked = io::Cursor::new(head).chain(rest);
        if is_tar {
            return self.tar.open_stream(unpacked);
        }
        let content = MemberContent::Streamed(Attachment::read_once(Explained(unpacked), None));
        Ok(Members::new(std::iter::once(Ok(Member::new(unpacked_name(name), content)))))
    }
}

struct Explained<R>(R);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).map_err(Flaw::damaged)?)
    }
}

/// The name that gzip may store is not used, as `gunzip` does not use it.
fn unpacked_name(name: &str) -> String {
    let Some((stem, extension)) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()) else {
        return name.into();
    };
    match extension.to_ascii_lowercase().as_str() {
        "gz" | "gzip" | "bz2" | "xz" | "zst" | "zstd" => stem.into(),
        "tgz" | "tbz" | "tbz2" | "txz" | "tzst" => format!("{stem}.tar"),
        "svgz" => format!("{stem}.svg"),
        _ => name.into(),
    }
}
