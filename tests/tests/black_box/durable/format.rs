//! A store that an earlier build wrote must open, whole. The sample has something of each kind that is stored.
//!
//! If this fails, the format has changed: raise its number and migrate. Only before a release may the
//! sample be written anew instead, with `REWRITE_STORE_SAMPLE=1`.

use std::fs;

use serde_json::json;

use crate::support::bpel::{self, deploy_xml, pipelet};
use crate::support::server::Server;
use crate::support::tally::*;
use crate::support::{Folder, repository};

const PIPELINE: &str = "/api/processes/P/process?withAttachments=true";
const FOR_EVER: &str = "pipeline.timeout=9000000000";

fn record() -> String {
    json!({"_recordid": "r", "Map": {"list": [1, 2.50, null, true]}, "_attachments": {"Small": "AAE=", "Large": "QUJD".repeat(2000)}})
        .to_string()
}

/// Its instances wait in a compensation, within a fault handler and beside links, loops and event handlers.
fn write_sample() -> Vec<u8> {
    let undo = format!("<scope><compensationHandler>{}</compensationHandler><empty/></scope>", take("join"));
    let each = format!(
        "<forEach counterName='i' parallel='no'><startCounterValue>1</startCounterValue><finalCounterValue>1</finalCounterValue>{undo}</forEach>"
    );
    let alarm = "<eventHandlers><onAlarm><repeatEvery>'P900Y'</repeatEvery><scope><exit/></scope></onAlarm></eventHandlers>";
    let body = format!(
        "<flow><links><link name='l'/></links>\
         <scope><sources><source linkName='l'/></sources><faultHandlers><catchAll><compensate/></catchAll></faultHandlers>\
           <sequence>{each}<throw faultName='t:oops' faultVariable='entry'/></sequence></scope>\
         <scope><targets><target linkName='l'/></targets>{alarm}{}</scope></flow>",
        counting()
    );
    let folder = folder(&body);
    let settings = "<property name='mr:earlyMessageWait'>P900Y</property><schedule when='0 0 0 1 1 ?'><cleanup><filter>name=X</filter></cleanup></schedule>";
    folder
        .write("config/deploy.xml", deploy_xml("Tally", settings))
        .write("config/processor.properties", FOR_EVER);
    folder.write("config/millrace.toml", "[limits]\nidempotency_window = 999999999\nshutdown_timeout = 0.5");
    let hang = pipelet("test.Probe", &[("action", "hang"), ("path", "go")]);
    let mut server =
        Server::start(folder.write("config/p.bpel", bpel::pipeline("P", &(wait("PT0S") + &hang))));
    for (operation, key, text) in
        [("open", 1, "a"), ("add", 1, "c"), ("add", 2, "early"), ("open", 3, ""), ("add", 3, "dead")]
    {
        server.tally_once(operation, key, text, &format!("{operation}{key}")).status(202);
    }
    server.post("/api/instances/1/suspend", "").status(200);
    server.request("DELETE", "/api/instances/2", &[], "").status(200);
    let _caller = server.connect(&format!(
        "POST {PIPELINE} HTTP/1.1\r\nIdempotency-Key: k\r\nContent-Length: {}\r\n\r\n{}",
        record().len(),
        record()
    ));
    server.logs("hanging").ask_to_stop();
    server.exit_status();
    fs::read(folder.path("millrace-data/store.sqlite")).unwrap()
}

#[cfg(unix)]
#[test]
fn a_store_of_format_1_opens_and_its_instances_go_on() {
    let sample = repository().join("tests/files/store-1.sqlite");
    if std::env::var_os("REWRITE_STORE_SAMPLE").is_some() {
        fs::write(&sample, write_sample()).unwrap();
    }
    let folder = Folder::new();
    folder.write("millrace-data/store.sqlite", fs::read(sample).unwrap()).write("go", "");
    let server = Server::start(
        folder.write("config/tally.wsdl", wsdl()).write("config/tally.bpel", opened(&counting())),
    );
    server.get("/api/instances/1").says(r#""state":"suspended""#).says(r#""event":"buffered""#).says("oops");
    server.post("/api/instances/1/resume", "").status(200);
    server.tally_once("add", 1, "c", "add1").status(202);
    server.tally("join", 1, "b").status(202);
    server.tally("open", 2, "").status(202);
    assert_eq!((server.total(1), server.total(2)), (json!("abc"), json!("early")));
    let letter = server.get("/api/dead-letters").json()["deadLetters"][0]["id"].clone();
    server.get(&format!("/api/dead-letters/{letter}")).says(r#""text":"dead""#);
    let answer = server.request("POST", PIPELINE, &[("Idempotency-Key", "k")], record());
    assert_eq!(answer.status(200).body, record());
}
