//! Writes archives byte by byte, so that a test can get any field wrong.

use std::io::Write;

pub const UTF8_FLAG: u16 = 1 << 11;
pub const SIZES_FOLLOW_FLAG: u16 = 1 << 3;

#[derive(Clone, Default)]
pub struct Entry {
    pub name: Vec<u8>,
    pub packed: Vec<u8>,
    pub method: u16,
    pub flags: u16,
    pub crc: u32,
    pub size: u64,
    pub extra: Vec<u8>,
    /// Without it, the entry was made on Windows.
    pub unix_mode: Option<u32>,
    pub dos_date_and_time: u32,
    /// Where the directory says that the entry is, if not where it was written.
    pub offset: Option<u64>,
}

pub fn packed(name: impl AsRef<[u8]>, content: &[u8], method: u16, packed: Vec<u8>) -> Entry {
    let (crc, size) = (rawzip::crc32(content), content.len() as u64);
    Entry { name: name.as_ref().into(), packed, method, crc, size, ..Entry::default() }
}

pub fn stored(name: impl AsRef<[u8]>, content: &[u8]) -> Entry {
    packed(name, content, 0, content.into())
}

pub fn deflated(name: &str, content: &[u8]) -> Entry {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    packed(name, content, 8, encoder.finish().unwrap())
}

macro_rules! little_endian {
    ($($number:expr),*) => { [$(&$number.to_le_bytes()[..]),*].concat() };
}

pub fn field(id: u16, data: &[u8]) -> Vec<u8> {
    [&little_endian!(id, data.len() as u16), data].concat()
}

pub fn zip(entries: &[Entry]) -> Vec<u8> {
    write(entries, false)
}

pub fn zip64(entries: &[Entry]) -> Vec<u8> {
    write(entries, true)
}

fn write(entries: &[Entry], is_zip64: bool) -> Vec<u8> {
    let (mut archive, mut directory) = (Vec::new(), Vec::new());
    for entry in entries {
        directory.extend(entry.in_directory(entry.offset.unwrap_or(archive.len() as u64), is_zip64));
        archive.extend(entry.in_body());
    }
    let (count, size, offset) = (entries.len() as u64, directory.len() as u64, archive.len() as u64);
    archive.extend(directory);
    if is_zip64 {
        archive.extend(little_endian!(
            0x0606_4b50_u32,
            44_u64,
            45_u16,
            45_u16,
            0_u64,
            count,
            count,
            size,
            offset
        ));
        archive.extend(little_endian!(0x0706_4b50_u32, 0_u32, offset + size, 1_u32));
        archive.extend(little_endian!(0x0605_4b50_u32, 0_u32, u32::MAX, u64::MAX, 0_u16));
    } else {
        let count = count as u16;
        archive.extend(little_endian!(
            0x0605_4b50_u32,
            0_u32,
            count,
            count,
            size as u32,
            offset as u32,
            0_u16
        ));
    }
    archive
}

impl Entry {
    fn in_body(&self) -> Vec<u8> {
        let start = little_endian!(0x0403_4b50_u32, 20_u16, self.flags, self.method, self.dos_date_and_time);
        let sizes = little_endian!(self.crc, self.packed.len() as u32, self.size as u32);
        let (before, after) =
            if self.flags & SIZES_FOLLOW_FLAG == 0 { (sizes, vec![]) } else { (vec![0; 12], sizes) };
        let lengths = little_endian!(self.name.len() as u16, 0_u16);
        [start, before, lengths, self.name.clone(), self.packed.clone(), after].concat()
    }

    fn in_directory(&self, offset: u64, is_zip64: bool) -> Vec<u8> {
        let narrow = |number: u64| if is_zip64 { u32::MAX } else { number as u32 };
        let mut extra = self.extra.clone();
        if is_zip64 {
            extra.extend(field(1, &little_endian!(self.size, self.packed.len() as u64, offset)));
        }
        let made_by: u16 = if self.unix_mode.is_some() { 3 << 8 } else { 0 };
        [
            little_endian!(0x0201_4b50_u32, made_by, 20_u16, self.flags, self.method, self.dos_date_and_time),
            little_endian!(self.crc, narrow(self.packed.len() as u64), narrow(self.size)),
            little_endian!(self.name.len() as u16, extra.len() as u16, 0_u16, 0_u32),
            little_endian!(self.unix_mode.unwrap_or(0) << 16, narrow(offset)),
            self.name.clone(),
            extra,
        ]
        .concat()
    }
}
