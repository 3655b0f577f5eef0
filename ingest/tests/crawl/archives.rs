use millrace_ingest::Crawl;
use pipelet_api::Value;

use crate::{Folder, causes, content, outline, records, spoiled, text, zip};

fn nested() -> Folder {
    let inner = zip(&[("x.txt", b"deep")]);
    Folder::with(&[
        ("in/a.zip", &zip(&[("z.txt", b""), ("old/b.zip", &inner), ("a.txt", b"")])),
        ("last", b""),
    ])
}

#[test]
fn an_archive_is_replaced_by_its_members_as_they_are_stored() {
    assert_eq!(
        outline(nested().crawl()),
        ["in/a.zip!/z.txt", "in/a.zip!/old/b.zip!/x.txt", "in/a.zip!/a.txt", "last"]
    );
}

#[test]
fn a_member_knows_the_archives_that_lead_to_it() {
    let folder = nested();
    let record = records(folder.crawl()).remove(1);
    let archive = folder.path("in").join("a.zip");
    assert_eq!(text(&record, "Path"), format!("{}!/old/b.zip!/x.txt", archive.display()));
    assert_eq!(text(&record, "_source"), folder.root().to_str().unwrap());
    assert_eq!(text(&record, "_compoundRecordId"), "in/a.zip");
    assert_eq!(record.get("_compoundPath").unwrap().items(), ["in/a.zip", "old/b.zip"].map(Value::from));
    assert_eq!(
        ["Filename", "Size", "MimeType"].map(|name| text(&record, name)),
        ["x.txt", "4", "text/plain"]
    );
    assert_eq!(content(&record).unwrap(), b"deep");
}

#[test]
fn a_kept_compound_is_marked_and_precedes_its_members() {
    let folder = nested();
    let records = records(Crawl { keep_compounds: true, ..folder.crawl() });
    let marked: Vec<_> =
        records.iter().map(|record| record.get("_isCompound") == Some(&true.into())).collect();
    assert_eq!(marked, [true, false, true, false, false, false]);
    assert_eq!(text(&records[2], "_recordid"), "in/a.zip!/old/b.zip");
    assert_eq!(content(&records[0]).unwrap(), std::fs::read(folder.path("in/a.zip")).unwrap());
}

#[test]
fn repeated_names_get_distinct_ids_and_keep_their_type() {
    let folder = Folder::with(&[(
        "a.zip",
        &zip(&[("x.md", b"1"), ("x.md#2", b"2"), ("x.md", b"3"), ("./x.md", b"4")]),
    )]);
    assert_eq!(outline(folder.crawl()), ["a.zip!/x.md", "a.zip!/x.md#2", "a.zip!/x.md#3", "a.zip!/x.md#4"]);
    assert_eq!(text(&records(folder.crawl())[2], "MimeType"), "text/markdown");
}

#[test]
fn a_document_that_is_a_zip_stays_whole_and_a_jar_does_not() {
    let docx = zip(&[("word/document.xml", b""), ("[Content_Types].xml", b"")]);
    let folder = Folder::with(&[("a.zip", &zip(&[("report", &docx), ("b.jar", &zip(&[("A.class", b"")]))]))]);
    assert_eq!(outline(folder.crawl()), ["a.zip!/report", "a.zip!/b.jar!/A.class"]);
}

#[test]
fn a_damaged_archive_is_one_failure_and_the_rest_goes_on() {
    let archive = zip(&[("x", b"")]);
    let folder = Folder::with(&[("cut.zip", &archive[..40]), ("empty.zip", b""), ("good.zip", &archive)]);
    let found = outline(Crawl { keep_compounds: true, ..folder.crawl() });
    assert_eq!(found, ["failed cut.zip", "failed empty.zip", "good.zip", "good.zip!/x"]);
}

#[test]
fn a_damaged_member_fails_alone() {
    let folder = Folder::with(&[("a.zip", &spoiled(zip(&[("bad.txt", &[b'x'; 9000]), ("good", b"")])))]);
    assert_eq!(outline(folder.crawl()), ["failed a.zip!/bad.txt", "a.zip!/good"]);
    assert!(causes(folder.crawl()).contains("CRC"));
}

#[test]
fn a_large_member_is_unpacked_and_checked_only_when_asked_for() {
    let folder = Folder::with(&[("a.zip", &spoiled(zip(&[("large", &vec![b'x'; 5 << 20])])))]);
    let record = records(folder.crawl()).remove(0);
    assert_eq!(text(&record, "MimeType"), "text/plain");
    assert!(content(&record).unwrap_err().to_string().contains("CRC"));
}

#[test]
fn an_archive_too_large_for_memory_is_opened_inside_another() {
    let inner = [b"#!/bin/sh\n".as_slice(), &vec![b'\n'; 5 << 20], &zip(&[("x", b"deep")])].concat();
    let folder = Folder::with(&[("a.zip", &zip(&[("setup.run", &inner)]))]);
    assert_eq!(outline(folder.crawl()), ["a.zip!/setup.run!/x"]);
}
