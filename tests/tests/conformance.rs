//! Other people's files, unchanged: SMILA's test pipelines, and archives from real tools.
//! `MILLRACE_CONFORMANCE` names the folder that holds `smila/` and `archives/`.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::path::PathBuf;

use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use support::partner::Partner;
use support::server::Server;
use support::{Folder, Outcome, bpel, echo};

const PACKAGE: &str = "org.eclipse.smila.processing.bpel.pipelet";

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
    let own = (id.into(), entry["sha256"].as_str().unwrap().into());
    let is_opened = entry["document"] != true;
    let Some(members) = entry["members"].as_array().filter(|_| is_opened) else { return vec![own] };
    let wanted = members.iter().filter(|member| member["os_metadata"] != true);
    let inside = wanted.flat_map(|member| {
        expected_documents(&format!("{id}!/{}", member["path"].as_str().unwrap()), member)
    });
    (entry["format"] == "eml").then_some(own).into_iter().chain(inside).collect()
}

#[test]
fn archives_and_mail_give_their_members_and_other_files_pass_whole() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(suite("archives/expected.json")).unwrap()).unwrap();
    let folder = Folder::new();
    folder.write("echo.bpel", bpel::pipeline("Echo", ""));
    for (name, entry) in expected.as_object().unwrap() {
        let charset = entry["name_charset"]
            .as_str()
            .map(|it| format!("<Parameter name='nameCharset'>{it}</Parameter>"));
        let configuration =
            format!("<CompoundConfiguration>{}</CompoundConfiguration>", charset.unwrap_or_default());
        let (file, help_files) =
            (suite(&format!("archives/{name}")), support::example("archives/help-files.xml"));
        let options = ["--config", ".", "--compounds", &help_files, "--with-attachments"];
        let outcome =
            folder.write("c.xml", configuration).millrace(&[&["run", "Echo", &file], &options[..]].concat());
        outcome.status(i32::from(entry["encrypted"].is_array()));
        let (ids, hashes): (Vec<_>, Vec<_>) = expected_documents(name, entry).into_iter().unzip();
        let hash = |attachments: &Value| {
            let content =
                base64::engine::general_purpose::STANDARD.decode(attachments["Content"].as_str().unwrap());
            format!("{:x}", Sha256::digest(content.unwrap()))
        };
        assert_eq!(outcome.column("_attachments").iter().map(hash).collect::<Vec<_>>(), hashes, "{name}");
        let unnumbered = |id: &Value| id.as_str().unwrap().trim_end_matches("#2").to_owned();
        assert_eq!(outcome.column("_recordid").iter().map(unnumbered).collect::<Vec<_>>(), ids, "{name}");
    }
}

fn serve(tree: &str) -> Server {
    Server::start(Folder::new().copy(suite(&format!("smila/{tree}")).as_ref(), "config"))
}

#[test]
fn all_29_pipelines_are_served() {
    let count = |tree| {
        let server = serve(tree);
        assert!(!server.log().contains("NOT SERVED"), "{}", server.log());
        server.get("/smila/pipeline").json()["pipelines"].as_array().unwrap().len()
    };
    assert_eq!(["application", "engine-tests", "pipelet-tests", "likelines"].map(count), [17, 9, 2, 1]);
}

#[test]
fn hello_world_pipeline_calls_its_web_service() {
    let greeting = "<h:sayHiResponse xmlns:h='http://helloworld.webservice.smila.eclipse.org/'><return>Hello SMILA</return></h:sayHiResponse>";
    let partner = Partner::answering(200, &echo::envelope(echo::SOAP_11, greeting));
    let folder = Folder::new();
    let wsdl = "config/org.eclipse.smila.processing.bpel/pipelines/HelloWorldService.wsdl";
    folder.copy(suite("smila/engine-tests/configuration").as_ref(), "config").replace_in(
        wsdl,
        "http://localhost:8081",
        &partner.url,
    );
    let expected = merged(input(), json!({"workflow-attribute": "Hello SMILA"}));
    assert_eq!(Server::start(&folder).process("HelloWorldPipeline", &input()).json(), expected);
    assert!(partner.next_request().contains(">SMILA</arg0>"));
    assert_eq!(
        folder.run_records("HelloWorldPipeline", input().to_string(), &["--config", "config"]).records(),
        [expected]
    );
}

#[test]
fn search_pipelet_pipeline() {
    let results = engine_test("SearchPipeletPipeline", &input());
    assert_eq!(results.len(), 3);
    for (number, result) in results.iter().enumerate() {
        assert_eq!(result["_recordid"], format!("key#resultResult #{number}"));
        assert_eq!(
            result[format!("{PACKAGE}.AddLiteralPipelet")],
            json!(["SMILA #0", format!("SMILA #{number}")])
        );
    }
}

#[test]
fn error_pipeline_deploys_and_fails_every_call() {
    let server = serve("engine-tests");
    server.process("ErrorPipeline", &input()).status(500).says("no bundle provides the pipelet class");
    for mode in ["PROCESSING", "RUNTIME", "NULL_RESULT", "NULL_ID", "INVALID_ID", "TIMEOUT"] {
        let record = merged(input(), json!({format!("{PACKAGE}.ErrorPipelet"): {"mode": mode}}));
        server.process("ErrorPipeline", &record).status(500).says(if mode == "TIMEOUT" {
            "pipeline.timeout"
        } else {
            mode
        });
    }
}
