use crate::build::{Entry, UTF8_FLAG, field, stored, zip};
use crate::{assert_mentions, open_with, paths};

fn path_in(charset: &str, name: &[u8]) -> String {
    let mut members =
        open_with(&format!(r#"{{"nameCharset":"{charset}"}}"#), zip(&[stored(name, b"")])).unwrap();
    members.next().unwrap().unwrap().path().to_string()
}

fn unicode_path(of: &[u8], name: &str) -> Vec<u8> {
    field(0x7075, &[&[1][..], &rawzip::crc32(of).to_le_bytes(), name.as_bytes()].concat())
}

#[test]
fn a_name_is_utf8_if_flagged_or_valid_and_else_cp437() {
    let flagged = Entry { flags: UTF8_FLAG, ..stored("€.txt", b"") };
    let archive = zip(&[flagged, stored("世界.txt", b""), stored(b"\x99l.txt", b"")]);
    assert_eq!(paths(archive), ["€.txt", "世界.txt", "Öl.txt"]);
}

#[test]
fn the_unicode_path_field_gives_the_true_name() {
    let entry = Entry { extra: unicode_path(b"_.txt", "€.txt"), ..stored("_.txt", b"") };
    assert_eq!(paths(zip(&[entry])), ["€.txt"]);
}

#[test]
fn a_unicode_path_field_from_before_a_rename_is_ignored() {
    let entry = Entry { extra: unicode_path(b"_.txt", "€.txt"), ..stored("renamed.txt", b"") };
    assert_eq!(paths(zip(&[entry])), ["renamed.txt"]);
}

#[test]
fn another_charset_can_be_set() {
    assert_eq!(path_in("GBK", b"\xD6\xD0\xCE\xC4.txt"), "中文.txt");
    assert_eq!(path_in("cp850", b"\x9B.txt"), "ø.txt");
}

#[test]
fn a_name_is_decoded_before_its_backslashes_are_read() {
    assert_eq!(path_in("Shift_JIS", b"\x95\x5C\\a.txt"), "表/a.txt");
}

#[test]
fn an_unknown_charset_is_refused_by_name() {
    let error = open_with(r#"{"nameCharset":"klingon"}"#, zip(&[])).err().unwrap();
    assert_mentions(error.message(), "`klingon`");
}

#[test]
fn backslashes_separate_folders_only_in_archives_from_windows() {
    let from_unix = Entry { unix_mode: Some(0o100_644), ..stored(r"c\d.txt", b"") };
    assert_eq!(
        paths(zip(&[stored(r"a\", b""), stored(r"a\b.txt", b""), from_unix])),
        ["a/b.txt", r"c\d.txt"]
    );
}
