use std::io::{Cursor, Write};

use zip::unstable::write::FileOptionsExt;
use zip::write::SimpleFileOptions;
use zip::{AesMode, CompressionMethod, ZipWriter};

use crate::{assert_mentions, open_with, read};

const PASSWORD: &str = "sésame";

/// By another library, in each cipher and in two methods.
fn archives(content: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let ciphers = [None, Some(AesMode::Aes128), Some(AesMode::Aes192), Some(AesMode::Aes256)];
    let cases = ciphers
        .into_iter()
        .flat_map(|it| [(it, CompressionMethod::Stored), (it, CompressionMethod::Deflated)]);
    cases.map(|(cipher, method)| {
        let plain = SimpleFileOptions::default().compression_method(method);
        let options = match cipher {
            Some(mode) => plain.with_aes_encryption(mode, PASSWORD),
            None => plain.with_deprecated_encryption(PASSWORD.as_bytes()).unwrap(),
        };
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("x", options).unwrap();
        archive.write_all(content).unwrap();
        archive.finish().unwrap().into_inner()
    })
}

fn read_with(password: &str, archive: &[u8]) -> Result<Vec<u8>, String> {
    read(
        &open_with(&format!(r#"{{"password":"{password}"}}"#), archive.into())
            .unwrap()
            .next()
            .unwrap()
            .unwrap(),
    )
}

fn long_text() -> Vec<u8> {
    (0..30_000).flat_map(|number: u32| number.to_string().into_bytes()).collect()
}

#[test]
fn the_password_decrypts_every_cipher() {
    for content in [Vec::new(), b"short".into(), long_text()] {
        archives(&content).for_each(|archive| assert!(read_with(PASSWORD, &archive).unwrap() == content));
    }
}

#[test]
fn a_wrong_password_is_named_as_the_cause_even_where_it_passes_the_first_test() {
    let archives: Vec<_> = archives(b"some text").collect();
    for (archive, tries) in archives.iter().zip([1000, 1000, 1, 1, 1, 1, 1, 1]) {
        (0..tries).for_each(|it| {
            assert_mentions(&read_with(&it.to_string(), archive).unwrap_err(), "the password is wrong")
        });
    }
}

#[test]
fn an_altered_member_fails() {
    for (content, place) in [(b"some text".into(), 64), (long_text(), 5000)] {
        for mut archive in archives(&content).skip(2) {
            archive[place] ^= 1;
            assert!(read_with(PASSWORD, &archive).is_err());
        }
    }
}
