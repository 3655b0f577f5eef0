//! Archives that are opened inside a pipeline, and over REST.

use super::*;
use crate::support::bpel::{pipelet_with, probe, set, val, values, when};
use crate::support::server::Server;

const RIGHTS: &str = r#"<inheritedAttributes><Attribute name="rights"/></inheritedAttributes>"#;

fn splitter(parameters: &[(&str, &str)]) -> String {
    pipelet_with("millrace.compound.SplitterPipelet", "input='request' output='request'", &values(parameters))
}

fn split(parameters: &[(&str, &str)], content: &[u8], options: &[&str]) -> Outcome {
    let folder = Folder::new();
    folder.write("config/p.bpel", pipeline("P", &splitter(parameters))).write("config/c.xml", RIGHTS);
    let record = holding(json!({"rights": "ann"}), "Content", content);
    folder.run_records("P", record.to_string(), &[&["--config", "config"], options].concat())
}

fn with_damaged_member() -> Vec<u8> {
    zip(&[("x.txt", b"x"), ("bad.zip", b"PK\x03\x04 and no more"), ("y.txt", b"y")])
}

#[test]
fn the_splitter_gives_what_a_crawl_would() {
    assert_eq!(split(&[], &nested(), &[]).status(0).wrote_ids(&NESTED).column("rights"), ["ann"; 4]);
    split(&[("recursive", "false"), ("keepCompounds", "true")], &nested(), &[]).wrote_ids(&[
        "a.zip",
        NESTED[0],
        NESTED[1],
        NESTED[2],
        "a.zip!/in.tar",
    ]);
    split(&[], &nested(), &["--max-archive-depth", "1"]).status(1).wrote_ids(&NESTED[..3]);
    split(&[], &nested(), &["--max-split-members", "3"]).status(1).wrote(&[]).says("more than 3 members");
}

#[test]
fn the_splitter_can_be_held_to_one_type() {
    split(&[("mimeType", "application/x-tar")], &nested(), &[]).status(0).wrote_ids(&["a.zip"]);
    split(&[("mimeType", "application/x-unheard-of")], &nested(), &[]).status(1).says("no handler opens");
    let folder = configured(&registry(r#"<CompoundHandler mimetype="application/zip" expand="false"/>"#));
    folder.write("p.bpel", pipeline("P", &splitter(&[("mimeType", "application/zip")])));
    crawl(folder.write("in/a.zip", nested()).write("in/b.txt", "b"), &[])
        .wrote_ids(&[&NESTED[..], &["b.txt"]].concat());
}

#[test]
fn the_splitter_passes_what_the_crawl_has_opened() {
    let folder = configured(&section(""));
    folder.write("p.bpel", pipeline("P", &splitter(&[]))).write("in/a.zip", zip(&[("x", b"")]));
    crawl(&folder, &["--keep-compounds"]).status(0).wrote_ids(&["a.zip", "a.zip!/x"]);
}

#[test]
fn a_damaged_member_fails_alone_in_the_splitter() {
    split(&[], &with_damaged_member(), &[])
        .status(1)
        .wrote_ids(&["a.zip!/x.txt", "a.zip!/y.txt"])
        .says("a.zip!/bad.zip");
    split(&[], b"PK\x03\x04", &[]).status(1).wrote(&[]).says("directory is missing");
}

#[test]
fn members_keep_their_content_where_they_have_to_wait_on_disk() {
    let contents: Vec<_> = (0..12).map(|byte| (byte.to_string(), vec![byte; 3 << 20])).collect();
    let archive =
        zip(&Vec::from_iter(contents.iter().map(|(name, content)| (name.as_str(), content.as_slice()))));
    let outcome = split(&[], &archive, &["--with-attachments"]);
    let decoded = |it: &Value| {
        base64::engine::general_purpose::STANDARD.decode(it["Content"].as_str().unwrap()).unwrap()
    };
    assert!(
        outcome
            .status(0)
            .column("_attachments")
            .iter()
            .map(decoded)
            .eq(contents.into_iter().map(|(_, content)| content))
    );
}

#[test]
fn a_posted_archive_is_expanded_into_one_call_for_each_member() {
    let (folder, body) = (
        Folder::new(),
        when(&format!("{} = 'x.txt'", val("Filename")), &set("is", "x")) + &probe("fail", "Y.TXT"),
    );
    let configuration = RIGHTS.replace(
        "<inheritedAttributes>",
        "<CompoundConfiguration><IndexJob>docs</IndexJob><inheritedAttributes>",
    );
    folder
        .write("config/p.bpel", pipeline("P", &body))
        .write("config/c.xml", configuration + "</CompoundConfiguration>");
    let server = Server::start(folder.write("config/millrace.toml", "[limits]\nsplit_members = 4"));
    let post = |source, content: &[u8]| {
        let record = holding(json!({"_source": source, "rights": "ann"}), "Content", content);
        server.post("/smila/pipeline/P/process?expand=true", record.to_string())
    };
    let rows = |answer: Value| {
        let row = |it: &Value| json!([it["_recordid"], it["is"], it["rights"], it["_error"]["code"]]);
        json!(Vec::from_iter(answer.as_array().unwrap().iter().map(row)))
    };
    assert_eq!(
        rows(post("docs", &nested()).status(200).json()),
        json!([
            [NESTED[0], "x", "ann", null],
            [NESTED[2], null, "ann", null],
            [NESTED[3], null, "ann", null],
            [NESTED[1], null, null, "pipeletError"]
        ])
    );
    assert_eq!(
        rows(post("other", &with_damaged_member()).json())[2],
        json!(["a.zip!/bad.zip", null, null, "unreadableMember"])
    );
    assert_eq!(post("other", &nested()).json()[0]["rights"], Value::Null);
    post("docs", b"PK\x03\x04").status(400).says("directory is missing");
    post("docs", &zip(&["1", "2", "3", "4", "5"].map(|name| (name, &b""[..]))))
        .status(400)
        .says("limits.split_members");
    assert_eq!(
        server.post("/smila/pipeline/P/process?expand=true", r#"{"_recordid":"r"}"#).json(),
        json!([{"_recordid": "r"}])
    );
}
