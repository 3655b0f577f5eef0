//! Builds archives.

use std::io::{Cursor, Write};

use sevenz_rust2::{ArchiveEntry, ArchiveWriter, EncoderConfiguration, SourceReader};
use tar::{Builder, EntryType, Header};

pub type Files<'a> = &'a [(&'a str, &'a [u8])];
pub type Packer = fn(&[u8]) -> Vec<u8>;

pub const PACKERS: [Packer; 4] = [gzip, bzip2, xz, zstd];

pub fn header(kind: EntryType, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mtime(1_700_000_000);
    header
}

pub fn tar_with(fill: impl FnOnce(&mut Builder<Vec<u8>>)) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    fill(&mut builder);
    builder.into_inner().unwrap()
}

pub fn add(builder: &mut Builder<Vec<u8>>, kind: EntryType, name: &str, content: &[u8]) {
    builder.append_data(&mut header(kind, content.len()), name, content).unwrap();
}

pub fn tar(files: Files) -> Vec<u8> {
    tar_with(|builder| {
        files.iter().for_each(|(name, content)| add(builder, EntryType::Regular, name, content))
    })
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(content: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn xz(content: &[u8]) -> Vec<u8> {
    liblzma::encode_all(content, 0).unwrap()
}

fn zstd(content: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// One solid block for each group of files, and then an empty file and a folder.
pub fn seven_zip(methods: Vec<EncoderConfiguration>, hides_names: bool, blocks: &[Files]) -> Vec<u8> {
    let mut writer = ArchiveWriter::new(Cursor::new(Vec::new())).unwrap();
    writer.set_content_methods(methods).set_encrypt_header(hides_names);
    for files in blocks {
        let entries = files.iter().map(|(name, _)| ArchiveEntry::new_file(name)).collect();
        writer
            .push_archive_entries(entries, files.iter().map(|(_, it)| SourceReader::new(*it)).collect())
            .unwrap();
    }
    writer.push_archive_entry::<&[u8]>(ArchiveEntry::new_file("empty"), None).unwrap();
    writer.push_archive_entry::<&[u8]>(ArchiveEntry::new_directory("folder"), None).unwrap();
    writer.finish().unwrap().into_inner()
}

/// Bytes that do not compress.
pub fn noise(size: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(|state| (state >> 56) as u8).take(size).collect()
}
