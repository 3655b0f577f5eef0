//! SMILA's REST API.

use serde_json::{Value, json};

use super::{serve, with_pipelines};
use crate::support::bpel::*;
use crate::support::server::{Answer, Server};

const SET_VALUE: &str = "/smila/pipelets/org.eclipse.smila.processing.pipelets.SetValuePipelet";

fn store(server: &Server, name: &str, body: &str) -> Answer {
    server.post("/smila/pipeline", json!({"name": name, "definition": pipeline(name, body)}).to_string())
}

fn record() -> Value {
    json!({"_recordid": "r"})
}

#[test]
fn a_record_comes_back_with_its_values_and_gets_an_id_if_it_has_none() {
    let server = serve(&[("P", &set("done", "yes"))]);
    let answer = server.post(
        "/smila/pipeline/P/process/",
        "\u{feff}{\"_recordid\":\"r\",\"n\":123456789012345678901234.50,\"x\":null}\r\n",
    );
    assert_eq!(answer.body, r#"{"_recordid":"r","n":123456789012345678901234.50,"x":null,"done":"yes"}"#);
    assert_eq!(answer.content_type, "application/json; charset=utf-8");
    assert!(server.process("P", &json!({"a": 1})).json()["_recordid"].as_str().unwrap().starts_with("P-"));
}

#[test]
fn without_a_body_the_query_is_the_record() {
    let answer = serve(&[("P", "")])
        .get("/smila/pipeline/P/process?_recordid=7&n=1&x=2.5&b=true&zip=007&t=a+b&t=%C3%A9");
    assert_eq!(
        answer.json(),
        json!({"_recordid": "7", "n": 1, "x": 2.5, "b": true, "zip": "007", "t": ["a b", "é"]})
    );
}

#[test]
fn the_answer_is_the_first_record_or_all_of_them_with_their_failures() {
    let split = pipelet("test.Splitter", &[]);
    let drop_all = copy("<literal><rec:RecordList/></literal>", "$request.records");
    let server = serve(&[
        ("Split", &split),
        ("Partly", &(split.clone() + &probe("fail", "fragment1"))),
        ("Drop", &drop_all),
    ]);
    let all =
        |name| server.post(&format!("/smila/pipeline/{name}/process?all=true"), record().to_string()).json();
    assert_eq!(server.process("Split", &record()).json()["_recordid"], "r#fragment0");
    assert_eq!(all("Split").as_array().unwrap().len(), 3);
    server.process("Partly", &record()).refuses(500, "pipeletError").says("asked to fail");
    assert_eq!(
        (&all("Partly")[2]["_recordid"], &all("Partly")[2]["_error"]["code"]),
        (&json!("r#fragment1"), &json!("pipeletError"))
    );
    assert_eq!((server.process("Drop", &record()).status(200).body.as_str(), all("Drop")), ("", json!([])));
}

#[test]
fn bad_requests_are_refused_with_a_message() {
    let server = serve(&[("Pipeline", "")]);
    let path = "/smila/pipeline/Pipeline/process";
    server.post(path, "{}").refuses(400, "badRequest").says("Cannot process an empty record.");
    server.post(path, "{oops").refuses(400, "badRequest").says("invalid JSON");
    server.post(path, b"{\"a\":\"\xff\"}").status(400).says("UTF-8");
    server.post(path, "[".repeat(300)).status(400);
    server
        .request("POST", path, &[("Content-Type", "application/json; charset=ISO-8859-1")], "{\"a\":1}")
        .status(400)
        .says("UTF-8");
    server.request("PUT", path, &[], "{}").refuses(405, "methodNotAllowed");
    server.process("Pipelin", &record()).refuses(404, "notFound").says("did you mean `Pipeline`?");
    server.get("/nowhere").refuses(404, "notFound");
    server.process("Pipeline", &record()).status(200);
}

#[test]
fn further_parts_are_attachments_of_any_size() {
    let folder = with_pipelines(&[("P", "")]);
    let server = Server::start(folder.write("config/millrace.toml", "limits.message_size = '1MiB'"));
    let large = "a".repeat(6 << 20);
    let part = |name, content: &str| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{content}\r\n")
    };
    for (media_type, content, encoded) in
        [("multipart/form-data", "aaa", "YWFh".into()), ("multipart/mixed", &large, "YWFh".repeat(2 << 20))]
    {
        let body = [
            part("record", r#"{"_recordid":"r"}"#),
            part("Content", content),
            part("More", "é"),
            "--b--\r\n".into(),
        ]
        .concat();
        let headers = [("Content-Type", &*format!("{media_type}; boundary=b"))];
        let send = |query, body: &str| {
            server.request("POST", &format!("/smila/pipeline/P/process{query}"), &headers, body)
        };
        assert_eq!(send("", &body).status(200).json()["_attachments"], json!(["Content", "More"]));
        assert!(
            send("?withAttachments=true", &body).json()["_attachments"]
                == json!({"Content": encoded, "More": "w6k="})
        );
        send("", &body.replace("More", "Content")).status(400).says("two attachments are named");
        send("", &body[..body.len() - 9]).refuses(400, "badRequest");
    }
}

#[test]
fn predefined_pipelines_are_listed_and_read_only() {
    let server = serve(&[("P", "")]);
    assert_eq!(
        server.get("/smila/pipeline/").json(),
        json!({"pipelines": [{"name": "P", "url": server.url() + "/smila/pipeline/P/"}]})
    );
    assert_eq!(
        server.get("/smila/pipeline/P").json(),
        json!({"name": "P", "definition": pipeline("P", ""), "readOnly": true})
    );
    store(&server, "P", "").refuses(400, "readOnly");
    server.request("DELETE", "/smila/pipeline/P", &[], "").refuses(400, "readOnly");
    assert_eq!(server.folder.list("."), ["config"], "nothing was stored");
}

#[test]
fn a_stored_pipeline_is_replaced_survives_a_crash_and_is_deleted() {
    let folder = with_pipelines(&[("P", "")]);
    let server = Server::start(&folder);
    store(&server, "Sub", &set("version", "1")).status(201);
    store(&server, "sub", &set("version", "other")).status(201);
    store(&server, "Caller", INVOKE_SUB).status(201);
    let timestamp = store(&server, "Sub", &set("version", "2")).status(201).json()["timestamp"].clone();
    assert_eq!(server.process("Caller", &record()).json()["version"], "2");
    drop(server);

    let server = Server::start(&folder);
    assert_eq!(server.process("Caller", &record()).json()["version"], "2");
    assert_eq!(server.get("/smila/pipeline/Sub").json()["timestamp"], timestamp);
    for _ in 0..2 {
        server.request("DELETE", "/smila/pipeline/Sub", &[], "").status(200);
    }
    server.process("Caller", &record()).refuses(500, "activityFailure").says("`Sub` is not deployed");
    drop(server);
    let server = Server::start(&folder);
    server.get("/smila/pipeline/Sub").status(404);
    store(&server, "Sub", &set("version", "3")).status(201);
    assert_eq!(server.process("Caller", &record()).json()["version"], "3");
    store(&server, "Early", &pipelet("example.Later", &[])).status(201).says("so calls fail");
}

#[test]
fn a_bad_definition_changes_nothing() {
    let server = serve(&[("P", "")]);
    store(&server, "Q", &set("version", "1")).status(201);
    assert_eq!(
        store(&server, "Q", "<rethrow/>").refuses(400, "invalidPipeline").json()["diagnostics"][0]["rule"],
        "SA00006"
    );
    store(&server, "../Q", "").status(400).says("no pipeline name");
    server
        .post("/smila/pipeline", json!({"name": "R", "definition": pipeline("Q", "")}).to_string())
        .status(400)
        .says("posted as `R`");
    server.post("/smila/pipeline", "{}").status(400).says("`definition`");
    server.folder.write("secret.xsd", "<schema xmlns='http://www.w3.org/2001/XMLSchema'/>");
    let outside = pipeline("Q", "").replacen(
        "<partnerLinks>",
        "<import location='../secret.xsd' importType='http://www.w3.org/2001/XMLSchema'/><partnerLinks>",
        1,
    );
    server
        .post("/smila/pipeline", json!({"name": "Q", "definition": outside}).to_string())
        .status(400)
        .says("outside the deployment");
    assert_eq!(server.process("Q", &record()).json()["version"], "1");
}

#[test]
fn a_pipelet_is_described_and_tried() {
    let server = serve(&[("P", "")]);
    server.get("/smila/pipelets").says(&format!("{}{SET_VALUE}/", server.url()));
    assert_eq!(server.get(SET_VALUE).json()["parameters"][0]["name"], "outputAttribute");
    let configured = json!({"_recordid": "r", "_configuration": {"outputAttribute": "a", "value": 1}});
    assert_eq!(server.post(&format!("{SET_VALUE}/process"), configured.to_string()).json()["a"], 1);
    server.post("/smila/pipelets/test.Probe/process", record().to_string()).status(400).says("`action`");
    server
        .post("/smila/pipelets/test.Probe/process", r#"{"_configuration":{"action":"panic"}}"#)
        .refuses(500, "pipeletError");
    server.get("/smila/pipelets/test.Prob").status(404).says("did you mean `test.Probe`?");
}

#[test]
fn the_json_endpoint_takes_one_record_or_a_list() {
    let server = serve(&[("P", &probe("fail", "bad"))]);
    let call = |body: Value| server.post("/api/processes/P/process", body.to_string());
    assert_eq!((call(record()).json(), call(json!([record()])).json()), (record(), json!([record()])));
    let mixed = call(json!([{"_recordid": "bad"}, record()])).json();
    assert_eq!((&mixed[0], &mixed[1]["_error"]["code"]), (&record(), &json!("pipeletError")));
    call(json!([1])).refuses(400, "badRequest");
}

#[test]
fn a_pipeline_that_tests_its_first_record_gets_a_list_one_by_one() {
    let drop_drafts = when(&val("draft"), &copy("<literal><rec:RecordList/></literal>", "$request.records"));
    let list = json!([{"draft": 1}, {"n": 1}, {"draft": 2}]).to_string();
    assert_eq!(
        serve(&[("P", &drop_drafts)]).post("/api/processes/P/process", list).json(),
        json!([{"n": 1}])
    );
}
