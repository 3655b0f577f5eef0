//! What the built-in pipelets need of the host: time, permissions, and room for many parts.

use serde_json::json;

use crate::support::bpel::{self, INVOKE_SUB, pipelet, pipelet_with, pipeline, probe, set, values, when};
use crate::support::server::Server;
use crate::support::{Folder, Outcome};

const XML: &str = "org.eclipse.smila.processing.pipelets.xmlprocessing";

fn split(class: &str) -> String {
    let io = [
        ("inputType", "ATTACHMENT"),
        ("inputName", "Content"),
        ("outputType", "ATTRIBUTE"),
        ("outputName", "Xml"),
    ];
    let parameters = values(&io) + &values(&[("beginTagName", "p"), ("keyTagName", "k")]);
    pipelet_with(&format!("{XML}.{class}Pipelet"), "input='request' output='request'", &parameters)
}

/// It has 200 parts, of which one has no key, and is then cut short.
fn run_on_parts(body: &str) -> Outcome {
    let parts: String =
        (0..200).map(|key| if key == 70 { "<p/>".into() } else { format!("<p><k>{key}</k></p>") }).collect();
    let folder = Folder::new();
    folder.write("in/a.xml", format!("<r>{parts}")).write("in/b.xml", "<p><k>b</k></p>");
    folder.write("p.bpel", pipeline("P", body)).write("sub.bpel", pipeline("Sub", &set("sub", "yes")));
    let plugins = crate::support::build::test_plugins();
    folder.millrace(&[
        "run",
        "p.bpel",
        "in",
        "--source",
        "s",
        "--fields",
        "sub,Xml,_documentId",
        "--plugins",
        plugins.to_str().unwrap(),
    ])
}

#[test]
fn parts_give_the_same_in_slices_as_all_at_once() {
    for class in ["XmlSplitter", "XmlDocumentSplitter"] {
        for failing in ["#15", "a.xml"] {
            let body = when("true()", &split(class)) + &probe("fail", failing) + INVOKE_SUB;
            // A condition could look across the records, and so makes the engine collect them.
            let (sliced, collected) =
                (run_on_parts(&body), run_on_parts(&(body + &when("true()", "<empty/>"))));
            assert_eq!(sliced.status(1).stdout, collected.stdout);
            let errors = |outcome: &Outcome| {
                std::collections::BTreeSet::from_iter(
                    outcome.lines_starting("error").into_iter().map(String::from),
                )
            };
            assert_eq!(errors(sliced.says("ends early").says("a.xml#71")), errors(&collected));
            assert_eq!(
                sliced.records().pop().unwrap(),
                json!({"_recordid": "b.xml#b", "_documentId": "b.xml", "Xml": "<p><k>b</k></p>", "sub": "yes"})
            );
        }
    }
}

#[test]
fn a_reply_of_another_variable_is_not_repeated_for_each_slice() {
    let body = split("XmlDocumentSplitter").replace("output='request'", "output='other'");
    run_on_parts(&body).wrote_ids(&["a.xml", "b.xml"]);
    assert_eq!(run_on_parts(&(body + &bpel::reply_instead("other"))).records().len(), 200);
}

#[cfg(target_os = "linux")]
#[test]
fn a_document_is_split_in_less_memory_than_its_size() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &split("XmlDocumentSplitter")));
    folder
        .write("a.xml", format!("<r>{}</r>", format!("<p><k>1</k>{}</p>", "x".repeat(100_000)).repeat(2000)));
    let mut command = folder.program("sh");
    command.args(["-c", r#"ulimit -d 150000; exec "$0" run p.bpel a.xml --jobs 1 -o /dev/null"#]);
    Outcome::of(command.arg(crate::support::build::host()), b"").status(0).says("2000 written");
}

#[cfg(unix)]
#[test]
fn a_script_a_program_and_an_expression_end_at_the_timeout() {
    let xpath = [
        ("inputType", "ATTRIBUTE"),
        ("inputName", "x"),
        ("outputType", "ATTRIBUTE"),
        ("outputName", "y"),
        ("xpath", "count(//a[count(../a[count(../a[count(../a) > count(../a[@n])]) > 0]) > 0])"),
    ];
    for body in [
        pipelet("Script", &[("script", "for (;;) try { /(a*)*b/.test('a'.repeat(99)) } catch {}")]),
        pipelet("Exec", &[("command", "sleep"), ("parameters", "600")]),
        pipelet(&format!("{XML}.XPathExtractorPipelet"), &xpath),
    ] {
        let folder = Folder::new();
        folder.write("p.bpel", pipeline("P", &body)).write("processor.properties", "pipeline.timeout=1");
        let record = json!({"x": format!("<r>{}</r>", "<a/>".repeat(3000))});
        folder.run_records("p.bpel", record.to_string(), &[]).status(1).says("pipeline.timeout");
    }
}

#[cfg(unix)]
#[test]
fn under_serve_programs_and_files_must_be_allowed() {
    let folder = Folder::new();
    folder
        .write("config/p.bpel", pipeline("P", ""))
        .write("config/millrace.toml", "allow.folders = ['../open']");
    let server = Server::start(folder.write("open/a.txt", "a").write("closed.xml", "<p/>"));
    let post = |class: &str, record: serde_json::Value| {
        server.post(
            &format!("/smila/pipelets/org.eclipse.smila.processing.pipelets.{class}Pipelet/process"),
            record.to_string(),
        )
    };
    let file = |path| json!({"p": path, "_attachments": {"c": ""}, "_configuration": {"pathAttribute": "p", "contentAttachment": "c"}});
    post("FileReader", file("open/a.txt")).status(200);
    post("FileReader", file("closed.xml")).says("allow.folders");
    post("FileWriter", file("closed.xml")).says("allow.folders");
    post("Exec", json!({"_configuration": {"command": "true"}})).says("allow.programs");
    post("Script", json!({"_configuration": {"scriptFile": "closed.xml"}})).says("allow.folders");
    let xml = json!({"inputType": "ATTRIBUTE", "inputName": "p", "outputType": "ATTRIBUTE", "outputName": "o", "beginTagName": "p", "xslFile": "closed.xml"});
    for class in ["xmlprocessing.XmlSplitter", "xmlprocessing.XslTransformation"] {
        post(class, json!({"p": "closed.xml", "_configuration": xml})).says("allow.folders");
    }
}
