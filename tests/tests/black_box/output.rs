//! Where results go, and in what form.

use std::io::{BufRead, BufReader, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::documents::extract;
use crate::support::bpel::*;
use crate::support::{Folder, run};

#[test]
fn fields_choose_attributes_beside_the_id() {
    run("", r#"{"a":1,"_recordid":"r","b":2,"c":3}"#, &["--fields", "c, a,absent"])
        .gave(&[r#"{"a":1,"_recordid":"r","c":3}"#]);
}

#[test]
fn attachments_are_listed_or_written_in_full_and_read_back() {
    let record = r#"{"a":1,"_attachments":{"Content":"/wBoaQ==","Empty":""}}"#;
    run("", record, &["--with-attachments"]).gave(&[record]);
    run("", record, &[]).gave(&[r#"{"a":1,"_attachments":["Content","Empty"]}"#]);
    run("", r#"{"_attachments":{"Content":"?"}}"#, &[]).status(1).says("base64");
}

#[test]
fn an_attachment_too_large_for_memory_is_written_whole() {
    let content: Vec<u8> = (0..7_000_000_u32).map(|number| (number % 251) as u8).collect();
    let folder = Folder::new();
    folder.write("in/a.txt", "before").write("in/b.bin", &content).write("in/c.txt", "after");
    let attachments = extract(&folder, &["--with-attachments"]).status(0).column("_attachments");
    let decoded: Vec<_> =
        attachments.iter().map(|map| STANDARD.decode(map["Content"].as_str().unwrap()).unwrap()).collect();
    assert!(decoded == [b"before".to_vec(), content, b"after".to_vec()]);
}

#[test]
fn the_output_is_no_input_even_inside_the_input_folder() {
    let folder = Folder::new();
    folder.write("in/a.txt", "a");
    for _ in 0..2 {
        extract(&folder, &["-o", "in/out.jsonl", "--fields", "Text"]).gave(&[]);
        assert_eq!(folder.read("in/out.jsonl"), "{\"_recordid\":\"a.txt\",\"Text\":\"a\"}\n");
    }
    assert_eq!(folder.list("in"), ["a.txt", "out.jsonl"]);
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", "")).write("a.jsonl", "{}");
    folder.run_records("p.bpel", "", &["a.jsonl", "-o", "./a.jsonl"]).status(2).says("is an input too");
    folder.run_records("p.bpel", "", &["a.jsonl", "-o", "p.bpel"]).status(2).says("is an input too");
    assert_eq!(folder.read("a.jsonl"), "{}");
}

#[test]
fn a_run_that_cannot_start_or_is_killed_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", "")).write("out/result.jsonl", "old");
    folder.run_records("p.bpel", "", &["absent.jsonl", "-o", "out/result.jsonl"]).status(2);
    assert_eq!(folder.list("out"), ["result.jsonl"]);

    let mut child =
        folder.command(&["run", "p.bpel", "--records", "-o", "out/result.jsonl"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"{}\n{bad}\n").unwrap();
    let report = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(report.contains("stdin:2"), "{report}");
    folder
        .run_records("p.bpel", "", &["-o", "out/result.jsonl"])
        .status(2)
        .says("is being written by another run");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.read("out/result.jsonl"), "old");

    folder.run_records("p.bpel", "{}", &["-o", "out/result.jsonl"]).status(0);
    assert_eq!(
        (folder.list("out"), folder.read("out/result.jsonl")),
        (vec!["result.jsonl".into()], "{}\n".into())
    );
}

#[test]
fn records_flow_before_the_input_ends() {
    let folder = Folder::new();
    let mut child =
        folder.write("p.bpel", pipeline("P", "")).command(&["run", "p.bpel", "--records"]).spawn().unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    for record in [r#"{"n":1}"#, r#"{"n":2}"#] {
        writeln!(child.stdin.as_mut().unwrap(), "{record}").unwrap();
        assert_eq!(results.next().unwrap().unwrap(), record);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", "")).write("in.jsonl", "{\"a\":1}\n".repeat(200_000));
    let mut child = folder.command(&["run", "p.bpel", "--records", "in.jsonl"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    run("", "{}", &["-o", "/dev/full"]).status(1).says("/dev/full cannot be written");
}

#[test]
fn the_profile_counts_each_activity() {
    let outcome = run(&when(&val("a"), &set("b", "1")), "{\"a\":1}\n{}", &["--profile"]);
    let runs = |activity| {
        outcome
            .stderr
            .lines()
            .find(|line| line.ends_with(activity))
            .and_then(|line| line.split_whitespace().next())
    };
    assert_eq!([runs("P/if@14"), runs("P/step@14")], [Some("2"), Some("1")]);
}
