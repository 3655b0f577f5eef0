//! Unpacks a zipped deployment into a temporary folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};

use pipelet_api::MemberContent;
use tempfile::TempDir;

use crate::serve::Server;
use crate::serve::body::too_large;
use crate::serve::refusal::Refusal;

const ZIP: &str = "application/zip";
/// The files lie in this folder of the temporary one, since settings are also looked for above a folder.
pub const FOLDER: &str = "upload";
const MOST_FILES: usize = 10_000;

pub fn is_zip(body: &[u8]) -> bool {
    body.starts_with(b"PK")
}

/// Unpacked, it may be as large as a request.
pub fn unpack(server: &Server, body: Vec<u8>) -> Result<TempDir, Refusal> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Refusal::bad_request(format_args!(
            "the zip cannot be unpacked: {cause} (curl must send it with --data-binary)"
        ))
    };
    let handler =
        server.environment.splitter.jobs.other.get(ZIP).ok_or_else(|| unreadable(&"no bundle opens zips"))?;
    let (folder, mut room) = (TempDir::new().map_err(Refusal::internal)?, server.limits.message_size as u64);
    for (count, member) in
        handler.instance.open("deployment.zip", &body.into()).map_err(|it| unreadable(&it))?.enumerate()
    {
        let member = member.map_err(|cause| unreadable(&cause))?;
        let name = member.path().replace('\\', "/");
        let path = Path::new(&name);
        let content = match member.content() {
            _ if count == MOST_FILES => {
                return Err(unreadable(&format_args!("it has more than {MOST_FILES} files")));
            }
            _ if !path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir)) => {
                return Err(unreadable(&format_args!("`{name}` lies outside it")));
            }
            _ if name.ends_with('/') => continue,
            MemberContent::Readable(content) | MemberContent::Streamed(content) => content,
            MemberContent::Unreadable(cause) => return Err(unreadable(&format_args!("`{name}`: {cause}"))),
            MemberContent::Skipped => continue,
        };
        let path = folder.path().join(FOLDER).join(path);
        let copied = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| {
            io::copy(&mut content.reader()?.take(room.saturating_add(1)), &mut File::create_new(&path)?)
        });
        let size = copied.map_err(|cause| unreadable(&format_args!("`{name}`: {cause}")))?;
        room = room.checked_sub(size).ok_or_else(|| too_large(server))?;
    }
    Ok(folder)
}
