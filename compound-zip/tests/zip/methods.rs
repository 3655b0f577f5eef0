use std::io::{Read, Write};

use lzma_rust2::{LzmaOptions, LzmaWriter, XzOptions, XzWriter};

use crate::build::{Entry, deflated, packed, stored, zip};
use crate::{assert_mentions, members, read, texts};

fn text() -> Vec<u8> {
    b"The miller's wheel turns. ".repeat(4000)
}

/// One entry for each method, all holding `content`.
pub fn in_every_method(content: &[u8]) -> Vec<Entry> {
    let mut bzip2 = Vec::new();
    bzip2::read::BzEncoder::new(content, bzip2::Compression::fast()).read_to_end(&mut bzip2).unwrap();
    let mut xz = XzWriter::new(Vec::new(), XzOptions::with_preset(0)).unwrap();
    xz.write_all(content).unwrap();
    let options = LzmaOptions::with_preset(0);
    let header = [&[9, 20, 5, 0, options.get_props()][..], &options.dict_size.to_le_bytes()].concat();
    let mut lzma = LzmaWriter::new_no_header(header, &options, true).unwrap();
    lzma.write_all(content).unwrap();
    vec![
        stored("stored", content),
        deflated("deflate", content),
        packed("bzip2", content, 12, bzip2),
        packed("lzma", content, 14, lzma.finish().unwrap()),
        packed("zstd", content, 93, zstd::encode_all(content, 1).unwrap()),
        packed("xz", content, 95, xz.finish().unwrap()),
    ]
}

#[test]
fn deflate_bzip2_lzma_zstd_and_xz_are_read() {
    for content in [text(), Vec::new()] {
        let unpacked: Vec<_> = members(zip(&in_every_method(&content))).iter().map(read).collect();
        assert_eq!(unpacked, vec![Ok(content); 6]);
    }
}

#[test]
fn deflate64_is_read() {
    // One `a`, and then a match of 999 bytes, which plain deflate cannot express.
    let stream = vec![0x4B, 0x1C, 0x25, 0x1F, 0x00, 0x00];
    assert_eq!(texts(zip(&[packed("a", &[b'a'; 1000], 9, stream)])), ["a".repeat(1000)]);
}

#[test]
fn an_empty_member_needs_no_stream() {
    assert_eq!(texts(zip(&[packed("a", b"", 8, Vec::new())])), [""]);
}

#[test]
fn another_method_fails_its_member_by_name() {
    let texts = texts(zip(&[Entry { method: 98, ..stored("a", b"?") }, stored("b", b"fine")]));
    assert_mentions(&texts[0], "98 (PPMD)");
    assert_eq!(texts[1], "fine");
}

#[test]
fn an_encrypted_member_is_reported_as_such_and_its_sibling_is_read() {
    let texts = texts(zip(&[Entry { flags: 1, method: 99, ..stored("a", b"?") }, stored("b", b"fine")]));
    assert_mentions(&texts[0], "encrypted");
    assert_eq!(texts[1], "fine");
}
