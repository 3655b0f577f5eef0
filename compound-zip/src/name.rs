//! Decodes members' names.

use std::borrow::Cow;

use pipelet_api::charset::Charset;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CreatorSystem, ZipFileHeaderRecord};

/// The entry's path, with `/` between its folders.
pub fn decode<'a>(entry: &'a ZipFileHeaderRecord, charset: Charset) -> Cow<'a, str> {
    let raw = entry.file_path().as_bytes();
    let name = match (str::from_utf8(raw), unicode_path_field(entry)) {
        (Ok(name), _) if entry.flags().is_utf8() => name.into(),
        (_, Some(name)) | (Ok(name), None) => name.into(),
        (Err(_), None) => charset.decode(raw),
    };
    // Only now, since in Shift_JIS the byte of a backslash can be half of a character.
    if is_from_windows(entry) && name.contains('\\') { name.replace('\\', "/").into() } else { name }
}

/// The field counts only if its checksum shows that no older tool has renamed the entry since.
fn unicode_path_field<'a>(entry: &'a ZipFileHeaderRecord) -> Option<&'a str> {
    let (_, field) = entry.extra_fields().find(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH)?;
    let (&[version, crc @ ..], name) = field.split_first_chunk::<5>()?;
    let is_current = version == 1 && u32::from_le_bytes(crc) == rawzip::crc32(entry.file_path().as_bytes());
    str::from_utf8(name).ok().filter(|name| is_current && !name.is_empty())
}

fn is_from_windows(entry: &ZipFileHeaderRecord) -> bool {
    // Info-ZIP numbers NTFS as the specification numbers MVS.
    matches!(
        entry.version_made_by().creator_system(),
        CreatorSystem::FAT | CreatorSystem::VFAT | CreatorSystem::NTFS | CreatorSystem::MVS
    )
}
