//! The main job: folders and archives of documents.

use serde_json::json;

use crate::support::{Folder, Outcome, example, utf16, zip};

pub fn site(folder: &Folder) -> &Folder {
    let inner = zip(&[("x.txt", b"deep"), ("trace.log", b"noise")]);
    let outer = zip(&[
        ("z.html", b"<title>Z</title><p>Te<b>st</b></p><p>two</p>"),
        ("old/b.zip", &inner),
        ("a.txt", b"last"),
    ]);
    folder
        .write("in/a.zip", outer)
        .write("in/b/page.HTM", b"<p>caf\xe9".as_slice())
        .write("in/c.txt", utf16("wide"))
}

pub const SITE_TEXT: [&str; 5] = [
    r#"{"_recordid":"a.zip!/z.html","Title":"Z","Text":"Test\ntwo"}"#,
    r#"{"_recordid":"a.zip!/old/b.zip!/x.txt","Text":"deep"}"#,
    r#"{"_recordid":"a.zip!/a.txt","Text":"last"}"#,
    r#"{"_recordid":"b/page.HTM","Text":"café"}"#,
    r#"{"_recordid":"c.txt","Text":"wide"}"#,
];

pub fn extract(folder: &Folder, options: &[&str]) -> Outcome {
    folder.millrace(&[&["run", &example("extract.bpel"), "in"], options].concat())
}

#[test]
fn text_is_extracted_through_nested_archives_in_input_order() {
    extract(site(&Folder::new()), &["--exclude", "*.log", "--fields", "Title,Text"])
        .gave(&SITE_TEXT)
        .says("5 read, 5 written, 1 skipped, 0 failed");
}

#[test]
fn a_member_knows_where_it_came_from() {
    let folder = Folder::new();
    let mut record = extract(site(&folder), &["--include", "x.txt"]).status(0).records().remove(0);
    let source = folder.path("in").canonicalize().unwrap().display().to_string();
    assert!(record.as_object_mut().unwrap().remove("LastModifiedDate").is_some());
    assert_eq!(
        record,
        json!({
            "_recordid": "a.zip!/old/b.zip!/x.txt", "_source": source, "Path": format!("{source}/a.zip!/old/b.zip!/x.txt"),
            "Filename": "x.txt", "Extension": "txt", "Size": 4, "MimeType": "text/plain", "_compoundRecordId": "a.zip",
            "_compoundPath": ["a.zip", "old/b.zip"], "Text": "deep", "_attachments": ["Content"],
        })
    );
}

#[test]
fn archives_get_a_record_of_their_own_on_request() {
    let outcome = extract(
        Folder::new().write("in/a.zip", zip(&[("x.txt", b"x")])),
        &["--keep-compounds", "--source", "docs"],
    );
    assert_eq!(outcome.wrote_ids(&["a.zip", "a.zip!/x.txt"]).column("_source"), ["docs", "docs"]);
}

#[test]
fn a_bad_file_or_member_is_reported_and_the_rest_is_delivered() {
    let mut damaged = zip(&[("bad.txt", b"some text to compress"), ("good.txt", b"fine")]);
    damaged[40] ^= 0x55;
    let folder = Folder::new();
    folder
        .write("in/a.zip", &damaged)
        .write("in/b.zip", &damaged[..50])
        .write("in/c.txt", b"caf\xe9")
        .write("in/d.txt", "fine");
    extract(&folder, &[])
        .status(1)
        .wrote_ids(&["a.zip!/good.txt", "d.txt"])
        .says("error: a.zip!/bad.txt: ")
        .says("error: b.zip: ")
        .says("error: c.txt: pipeletError in Extract/read text")
        .says("3 failed");
}

#[test]
fn order_holds_with_many_archives_on_many_threads() {
    let folder = Folder::new();
    let content = "word ".repeat(20_000);
    let inner = zip(&[("1.txt", content.as_bytes()), ("2.txt", b"2")]);
    let archive = zip(&[("a.txt", content.as_bytes()), ("b.zip", &inner), ("c.txt", content.as_bytes())]);
    let mut ids = Vec::new();
    for number in 10..40 {
        folder.write(&format!("in/{number}.zip"), &archive);
        ids.extend(
            ["a.txt", "b.zip!/1.txt", "b.zip!/2.txt", "c.txt"]
                .map(|member| format!("{number}.zip!/{member}")),
        );
    }
    for jobs in ["1", "2", "16"] {
        assert_eq!(
            extract(&folder, &["--jobs", jobs, "--fields", "Size"]).status(0).column("_recordid"),
            ids
        );
    }
}

#[test]
fn archive_depth_is_a_setting() {
    extract(site(&Folder::new()), &["--max-archive-depth", "1"])
        .status(1)
        .says("a.zip!/old/b.zip: ")
        .says("--max-archive-depth");
}

#[test]
fn a_run_without_usable_input_does_not_start() {
    let (folder, pipeline) = (Folder::new(), example("extract.bpel"));
    folder.millrace(&["run", &pipeline, "absent"]).status(2).says("the input absent does not exist");
    folder.millrace(&["run", &pipeline]).status(2).says("--records");
    folder.millrace(&["run", &pipeline, ".", "--include", "[a"]).status(2).says("[a");
    folder.millrace(&["run", "Absent", "."]).status(2).says("give --config");
}
