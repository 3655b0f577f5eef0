//! Other people's files, unchanged: SMILA's test pipelines, and archives from real tools.
//! `MILLRACE_CONFORMANCE` names the folder that holds `smila/` and `archives/`.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::path::PathBuf;

use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use support::{Folder, Outcome, bpel};

fn suite(path: &str) -> String {
    let root =
        PathBuf::from(std::env::var_os("MILLRACE_CONFORMANCE").expect("MILLRACE_CONFORMANCE must be set"));
    root.join(path).to_str().unwrap().into()
}

fn call(tree: &str, pipeline: &str, record: &Value) -> Outcome {
    let configuration = suite(&format!("smila/{tree}/configuration"));
    let outcome = Folder::new().run_records(pipeline, record.to_string(), &["--config", &configuration]);
    assert_eq!(outcome.status(0).stderr.lines().count(), 1, "{}", outcome.stderr);
    outcome
}

fn engine_test(pipeline: &str, record: &Value) -> Vec<Value> {
    call("engine-tests", pipeline, record).records()
}

fn merged(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn input() -> Value {
    json!({"_recordid": "key", "_source": "test", "workflow-attribute": "SMILA", "outside": [1, {"a": null}]})
}

fn fragments(of: &Value) -> Vec<Value> {
    let fragment = |number| {
        merged(
            of.clone(),
            json!({"_recordid": format!("{}#fragment{number}", of["_recordid"].as_str().unwrap())}),
        )
    };
    (0..3).map(fragment).collect()
}

fn configured(record: Value) -> Value {
    let configuration = json!({
        "single-config-value": "value1", "multi-config-value": ["value-a", "value-b"], "sub-config": {"sub-config-value": "sub-value"},
    });
    merged(record, configuration)
}

#[test]
fn echo_pipeline() {
    assert_eq!(engine_test("EchoPipeline", &input()), [input()]);
}

#[test]
fn local_hello_world_pipeline() {
    assert_eq!(
        engine_test("LocalHelloWorldPipeline", &input()),
        [merged(input(), json!({"workflow-attribute": "Hello SMILA"}))]
    );
}

#[test]
fn simple_pipeline() {
    assert_eq!(engine_test("SimplePipeline", &input()), [configured(input())]);
}

#[test]
fn splitter_pipeline() {
    assert_eq!(engine_test("SplitterPipeline", &input()), fragments(&input()));
}

#[test]
fn conditional_pipeline() {
    for (attribute, annotation, count) in
        [("no", "no", 1), ("split", "no", 3), ("no", "split", 3), ("split", "split", 9)]
    {
        let record =
            merged(input(), json!({"workflow-attribute": attribute, "workflow-annotation": annotation}));
        assert_eq!(engine_test("ConditionalPipeline", &record).len(), count);
    }
}

#[test]
fn super_pipeline() {
    assert_eq!(engine_test("SuperPipeline", &input()), fragments(&configured(input())));
}

#[test]
fn add_values_pipeline() {
    assert_eq!(
        call("pipelet-tests", "AddValuesPipeline", &input()).column("out"),
        [json!(["value1", "value2", "value3", "value4"])]
    );
}

#[test]
fn mime_type_identify_pipeline() {
    let headers = json!(["Server: mill", "content-type: text/html; charset=utf-8"]);
    for (more, expected) in [
        (json!({"FileExtension": "PDF", "MetaData": headers}), "application/pdf"),
        (json!({"FileExtension": "xml"}), "text/xml"),
        (json!({"FileExtension": "unheard-of", "MetaData": headers}), "text/html"),
        (json!({"MetaData": headers}), "text/html"),
    ] {
        assert_eq!(
            call("pipelet-tests", "MimeTypeIdentifyPipeline", &merged(input(), more)).column("MimeType"),
            [expected]
        );
    }
}

/// The ID and hash of each document that `entry` holds, or of the entry itself.
fn expected_documents(id: &str, entry: &Value) -> Vec<(String, String)> {
    let is_zip = entry["format"] == "zip" || id.ends_with(".zip");
    match entry["members"].as_array().filter(|_| is_zip && entry["document"] != true) {
        None => vec![(id.into(), entry["sha256"].as_str().unwrap().into())],
        Some(members) => {
            let wanted = members.iter().filter(|member| member["os_metadata"] != true);
            wanted
                .flat_map(|member| {
                    expected_documents(&format!("{id}!/{}", member["path"].as_str().unwrap()), member)
                })
                .collect()
        }
    }
}

#[test]
fn zips_give_their_members_and_other_files_pass_whole() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(suite("archives/expected.json")).unwrap()).unwrap();
    let folder = Folder::new();
    folder.write("echo.bpel", bpel::pipeline("Echo", ""));
    for (name, entry) in expected.as_object().unwrap() {
        let outcome =
            folder.millrace(&["run", "echo.bpel", &suite(&format!("archives/{name}")), "--with-attachments"]);
        outcome.status(i32::from(entry["encrypted"].is_array()));
        let (ids, hashes): (Vec<_>, Vec<_>) = expected_documents(name, entry).into_iter().unzip();
        let hash = |attachments: &Value| {
            let content =
                base64::engine::general_purpose::STANDARD.decode(attachments["Content"].as_str().unwrap());
            format!("{:x}", Sha256::digest(content.unwrap()))
        };
        assert_eq!(outcome.column("_attachments").iter().map(hash).collect::<Vec<_>>(), hashes, "{name}");
        let has_repeats = ids.iter().enumerate().any(|(index, id)| ids[..index].contains(id));
        if entry["name_charset"].is_null() && !has_repeats {
            assert_eq!(outcome.column("_recordid"), ids, "{name}");
        }
    }
}
