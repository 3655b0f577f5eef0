use millrace_ingest::mime;
use proptest::prelude::*;

use crate::zip;

const DOCX: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
const ZIP: &str = "application/zip";

fn detect(name: &str, content: impl AsRef<[u8]>) -> String {
    mime::detect(name, Some(&content.as_ref().into())).unwrap().as_deref().unwrap_or("unknown").into()
}

fn office(part: &str) -> Vec<u8> {
    zip(&[("docProps/app.xml", b""), (part, b""), ("[Content_Types].xml", b"")])
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn without_content_the_extension_decides_in_any_case() {
    assert_eq!(mime::detect("a.b/Report.PDF", None).unwrap().unwrap(), "application/pdf");
    assert_eq!(mime::detect("a.pdf/report", None).unwrap(), None);
}

#[test]
fn content_beats_the_extension() {
    assert_eq!(detect("a.jpg", b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"), "image/png");
    assert_eq!(detect("a.txt", "%PDF-1.4\n1 0 obj"), "application/pdf");
    assert_eq!(detect("export.xls", "<table><tr>"), "text/html");
    assert_eq!(detect("main.ts", "let a = 1;"), "text/plain");
}

#[test]
fn unknown_content_has_the_type_of_its_extension_or_none() {
    assert_eq!(detect("a.mp3", [1, 2, 3]), "audio/mpeg");
    assert_eq!(detect("a", [1, 2, 3]), "unknown");
}

#[test]
fn text_keeps_its_extension_however_it_starts() {
    let types = [
        ("a.csv", "text/csv"),
        ("a.md", "text/markdown"),
        ("a.json", "application/json"),
        ("a.js", "text/javascript"),
        ("a.txt", "text/plain"),
    ];
    for start in
        ["BMW,Audi", "MZ,Mozambique", "PK,Pakistan", "ID3 tags", "GIF89a", "<html>", "<!-- note --><p>"]
    {
        for (name, expected) in types {
            assert_eq!(detect(name, start), expected, "{name} starting with {start}");
        }
    }
}

#[test]
fn a_stray_control_character_does_not_make_text_binary() {
    assert_eq!(detect("a.csv", "BMW,Audi\n".repeat(20) + "\0"), "text/csv");
}

#[test]
fn markup_is_recognised_without_an_extension() {
    assert_eq!(detect("", "\u{feff}\n<!-- saved --><!DOCTYPE HTML>"), "text/html");
    assert_eq!(detect("", "<?xml version='1.0'?><html xmlns='x'>"), "text/html");
    assert_eq!(detect("", "<?xml version='1.0'?><table>"), "text/xml");
    assert_eq!(detect("", "<price> is a placeholder"), "text/plain");
}

#[test]
fn xml_is_text_xml() {
    assert_eq!(detect("a.XML", "<html/>"), "text/xml");
}

#[test]
fn text_in_utf16_or_a_legacy_encoding_is_text() {
    assert_eq!(detect("", utf16("\u{feff}水車")), "text/plain");
    assert_eq!(detect("", utf16("<html>Mühle")), "text/html");
    assert_eq!(detect("a.csv", utf16("\u{feff}a;b")), "text/csv");
    assert_eq!(detect("", b"M\xFChle"), "text/plain");
}

#[test]
fn office_documents_are_known_whatever_their_order_or_extension() {
    for name in ["a.docx", "a.zip", "a.xlsx", "a"] {
        assert_eq!(detect(name, office("word/document.xml")), DOCX);
    }
    assert!(detect("a", office("xl/workbook.xml")).ends_with("spreadsheetml.sheet"));
    assert!(detect("a", office("ppt/presentation.xml")).ends_with("presentationml.presentation"));
    assert!(detect("a.dotx", office("word/document.xml")).ends_with("wordprocessingml.template"));
}

#[test]
fn odt_and_epub_are_known_even_when_packed_again() {
    for stated in ["application/vnd.oasis.opendocument.text", "application/epub+zip"] {
        assert_eq!(detect("a.zip", zip(&[("content.xml", b""), ("mimetype", stated.as_bytes())])), stated);
    }
}

#[test]
fn older_office_documents_are_told_apart_by_extension() {
    let container = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0\0";
    assert_eq!(detect("a.xls", container), "application/vnd.ms-excel");
    assert_eq!(detect("a", container), "application/x-ole-storage");
}

#[test]
fn a_zip_is_a_zip_under_any_name() {
    for name in ["a", "a.txt", "a.docx", "a.ZIP"] {
        assert_eq!(detect(name, zip(&[("word/list.txt", b""), ("mimetype", b"text/html")])), ZIP);
    }
}

#[test]
fn a_zip_behind_a_stub_is_a_zip() {
    let stubs: [(&str, &[u8]); 4] =
        [("a.exe", b"MZ\x90\0"), ("a.sh", b"#!/bin/sh\n"), ("a.zip", b"hi"), ("a", b"hi")];
    for (name, stub) in stubs {
        assert_eq!(detect(name, [stub, &[b' '; 5000], &zip(&[("x", b"")])].concat()), ZIP, "{name}");
    }
}

#[test]
fn a_program_without_a_zip_stays_a_program() {
    let program = [b"MZ\x90\0PK\x05\x06".as_slice(), &[0; 100]].concat();
    assert_eq!(detect("a.exe", program), "application/vnd.microsoft.portable-executable");
}

#[test]
fn a_damaged_zip_keeps_the_type_of_its_name() {
    let archive = office("word/document.xml");
    for content in [&archive[..50], &archive[9..50], b"", b"<html>Not found"] {
        assert_eq!(detect("a.zip", content), ZIP);
    }
    assert_eq!(detect("a.docx", &archive[..50]), DOCX);
}

proptest! {
    #[test]
    fn any_name_and_content_can_be_examined(name: String, content: Vec<u8>) {
        prop_assert!(mime::detect(&name, Some(&content.into())).is_ok());
    }
}
