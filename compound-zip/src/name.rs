//! Decodes members' names.

use std::borrow::Cow;
use std::str::{self, FromStr};

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CreatorSystem, ZipFileHeaderRecord};

/// The charset of names that are not UTF-8.
#[derive(Clone, Copy)]
pub enum Charset {
    Dos(&'static TableType),
    Other(&'static Encoding),
}

#[derive(Debug, thiserror::Error)]
#[error("nameCharset: `{0}` is not a known charset; use a name such as Shift_JIS, GBK, EUC-KR or CP850")]
pub struct UnknownCharset(String);

impl FromStr for Charset {
    type Err = UnknownCharset;

    fn from_str(label: &str) -> Result<Self, UnknownCharset> {
        let dos = || {
            let label = label.to_ascii_lowercase();
            let number = label.strip_prefix("cp").or_else(|| label.strip_prefix("ibm"))?;
            DECODING_TABLE_CP_MAP.get(&number.parse().ok()?).map(Self::Dos)
        };
        let other = Encoding::for_label_no_replacement(label.as_bytes()).map(Self::Other);
        other.or_else(dos).ok_or_else(|| UnknownCharset(label.to_owned()))
    }
}

impl Charset {
    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Dos(table) => table.decode_string_lossy(bytes).into(),
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
    }
}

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
