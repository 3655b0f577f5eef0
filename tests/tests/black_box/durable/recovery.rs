//! What a restart does with timers, invokes and pipelet calls.

use std::sync::{Mutex, mpsc};

use base64::prelude::*;
use serde_json::json;

use crate::support::Folder;
use crate::support::bpel::{self, deploy_xml, pipelet};
use crate::support::partner::Partner;
use crate::support::server::Server;
use crate::support::tally::*;

const INVOKE: &str = "<invoke partnerLink='Tally' operation='add' inputVariable='entry'/>";

#[test]
fn a_deadline_survives_a_crash_and_fires_once() {
    let server = Server::start(&folder(&[wait("PT1S"), append("'!'"), counting()].concat()));
    server.tally("open", 1, "a").status(202);
    let due = |server: &Server| {
        server.get("/api/instances/1").json()["activities"]
            .to_string()
            .split("\"due\"")
            .nth(1)
            .map(|it| it[..27].to_owned())
    };
    let (before, server) = (due(&server), server.restart());
    assert!(due(&server).is_none_or(|after| before.is_none_or(|before| before == after)));
    assert_eq!(server.total(1), "a!");
    assert_eq!(server.restart().total(1), "a!");
}

#[test]
fn an_invoke_that_a_crash_cut_short_is_made_again_with_the_same_key() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let partner = Partner::new(move || {
        released.lock().unwrap().recv().map_or((202, String::new()), |()| unreachable!())
    });
    let folder = Folder::new();
    folder.write("config/tally.wsdl", wsdl().replace("http://127.0.0.1:9", &partner.url));
    let server = Server::start(folder.write(
        "config/p.bpel",
        process("P", &[start("open", "yes"), INVOKE.repeat(2), counting()].concat()),
    ));
    server.post("/api/processes/P/open", r#"{"key": 1, "text": "a"}"#).status(202);
    let first = partner.next_request();
    let server = server.restart();
    assert_eq!((partner.next_request(), first.contains("\r\nidempotency-key: ")), (first.clone(), true));
    drop(release);
    assert_ne!(partner.next_request(), first);
    server.post("/api/processes/P/ask", r#"{"key": 1, "text": "b"}"#).says(r#""ab""#);
}

#[test]
fn a_request_to_another_process_takes_effect_once_though_its_caller_crashes() {
    let folder = folder(&[take("ask"), take("join"), REPLY.into(), counting()].concat());
    let ask = "<invoke partnerLink='Tally' operation='ask' inputVariable='entry' outputVariable='total'/>";
    folder.write(
        "config/p.bpel",
        process("P", &[start("open", "yes"), ask.into(), append("$total.total"), counting()].concat()),
    );
    let server = Server::start(&folder);
    server.tally("open", 1, "a").status(202);
    server.post("/api/processes/P/open", r#"{"key": 1, "text": "b"}"#).status(202);
    server.until("/api/instances/1", |callee| callee["variables"].to_string().contains("\"ab\""));
    let server = server.restart();
    server.tally("join", 1, "c").status(202);
    server.post("/api/processes/P/ask", r#"{"key": 1, "text": ""}"#).says(r#""babc""#);
    assert_eq!(server.total(1), "abc");
}

#[test]
fn only_the_pipelet_call_under_way_is_repeated_and_with_its_attachments() {
    let count = pipelet("test.Probe", &[("action", "number-instance")]);
    let body = [wait("PT0S"), count, pipelet("test.Probe", &[("action", "hang"), ("path", "go")])].concat();
    let server = Server::start(Folder::new().write("config/p.bpel", bpel::pipeline("P", &body)));
    let large = BASE64_STANDARD.encode(Vec::from_iter((0..5_000_000_u32).map(|place| (place % 251) as u8)));
    let attachments = json!({"Small": "AAE=", "Large": large});
    let record =
        format!(r#"{{"_recordid":"r","Long":123456789012345678901234567890,"_attachments":{attachments}}}"#);
    let path = "/api/processes/P/process?withAttachments=true";
    let head =
        format!("POST {path} HTTP/1.1\r\nIdempotency-Key: k\r\nContent-Length: {}\r\n\r\n", record.len());
    let _caller = server.connect(&(head + &record));
    server.logs("hanging");
    let server = server.restart();
    server.logs("hanging").folder.write("go", "");
    let answer = server.request("POST", path, &[("Idempotency-Key", "k")], &record);
    answer.status(200).says("123456789012345678901234567890");
    assert!(
        answer.json()["_attachments"] == attachments
            && answer.json()["instances"].as_array().unwrap().len() == 1
    );
}

#[test]
fn a_pipelet_that_cannot_make_its_work_durable_has_failed() {
    let body = wait("PT0S") + &bpel::probe("fail-to-flush", "");
    let server = Server::start(Folder::new().write("config/p.bpel", bpel::pipeline("P", &body)));
    server.process("P", &json!({"a": 1})).refuses(500, "pipeletError").says("the disk is full");
}

#[cfg(unix)]
#[test]
fn an_endless_loop_goes_on_after_a_stop_and_can_be_terminated() {
    let endless = "<while><condition>true()</condition><empty/></while>";
    let mut server = Server::start(&folder(&format!("<flow>{endless}{}</flow>", counting())));
    server.tally("open", 1, "a").status(202);
    server.ask_to_stop();
    assert_eq!(
        (server.exit_status(), server.folder.read("millrace-data/store.sqlite-wal").len()),
        (Some(0), 0)
    );
    let server = server.restart();
    assert_eq!(server.total(1), "a");
    assert_eq!(server.post("/api/instances/1/terminate", "").json()["state"], "terminated");
    server.tally("add", 1, "b").refuses(409, "eventUnknown").says("terminated");
}

#[test]
fn an_in_memory_process_stores_nothing() {
    let server = Server::start(
        folder(&counting()).write("config/deploy.xml", deploy_xml("Tally", "<in-memory>true</in-memory>")),
    );
    server.tally("open", 1, "a").status(202);
    assert_eq!((server.total(1), &server.instances("key=1")[0]["state"]), (json!("a"), &json!("running")));
    assert_eq!(server.folder.list(""), ["config"]);
    server.restart().tally("add", 1, "b").refuses(404, "instanceNotFound");
}

#[test]
fn a_partner_that_hangs_delays_no_timer_and_gets_no_call_from_an_instance_that_has_ended() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let partner = Partner::new(move || {
        released.lock().unwrap().recv().map_or((202, String::new()), |()| unreachable!())
    });
    let limit = "<eventHandlers><onAlarm><for>'PT1.2S'</for><scope><exit/></scope></onAlarm></eventHandlers>";
    let folder = Folder::new();
    folder.write("config/tally.wsdl", wsdl().replace("http://127.0.0.1:9", &partner.url));
    folder.write("config/millrace.toml", "[limits]\npartner_calls = 1\nwaiting_calls = 4");
    let call = format!(
        "<if><condition>$entry.key &lt; 9</condition><scope>{limit}{INVOKE}</scope><else>{INVOKE}</else></if>"
    );
    let server = Server::start(
        folder.write("config/p.bpel", process("P", &[start("open", "yes"), wait("PT0.2S"), call].concat())),
    );
    let open =
        |key: u32| server.post("/api/processes/P/open", json!({"key": key, "text": ""}).to_string()).status;
    assert!((0..9).all(|key| [202, 429].contains(&open(key))));
    server.until("/api/instances?state=running", |list| list["instances"] == json!([]));
    drop(release);
    partner.next_request();
    while open(9) != 202 {}
    assert!(partner.next_request().contains("<key>9</key>"));
}

#[cfg(unix)]
#[test]
fn a_stop_answers_those_who_wait_for_a_durable_instance() {
    let folder = folder(&(take("join") + &counting()));
    let mut server = Server::start(folder.write("config/millrace.toml", "limits.shutdown_timeout = 1.5"));
    server.tally("open", 1, "a").status(202);
    std::thread::scope(|scope| {
        let call = scope.spawn(|| server.tally_once("ask", 1, "c", "k"));
        server.until("/api/instances/1", |instance| instance["buffered"] != json!([]));
        server.ask_to_stop();
        call.join().unwrap().refuses(503, "stopping");
    });
    assert_eq!(server.exit_status(), Some(0));
    let server = server.restart();
    server.tally("join", 1, "b").status(202);
    assert_eq!(
        (&server.tally_once("ask", 1, "c", "k").json()["total"], server.total(1)),
        (&json!("abc"), json!("abc"))
    );
}

#[test]
fn instances_wait_for_a_bundle_that_a_restart_lacks() {
    let hang = pipelet("test.Probe", &[("action", "hang"), ("path", "go")]);
    let folder = Folder::new();
    let server = Server::start(folder.write(
        "config/p.bpel",
        bpel::pipeline("P", &(bpel::reply("request") + &wait("PT0S") + &hang + "<exit/>")),
    ));
    server.process("P", &json!({"a": 1})).status(200);
    drop(server);
    let server =
        Server::start_with(folder.write("go", ""), |command| _ = command.env_remove("MILLRACE_PLUGINS"));
    server.logs("its instances stand still").get("/api/instances/1").says(r#""state":"running""#);
    server.restart().until("/api/instances/1", |instance| instance["state"] == "exited");
}

#[cfg(unix)]
#[test]
fn a_partner_that_fails_during_a_stop_is_called_again_after_it() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let partner =
        Partner::new(move || (released.lock().unwrap().recv().map_or(202, |()| 502), String::new()));
    let folder = Folder::new();
    folder.write("config/tally.wsdl", wsdl().replace("http://127.0.0.1:9", &partner.url));
    let mut server =
        Server::start(folder.write("config/p.bpel", process("P", &(start("open", "yes") + INVOKE))));
    server.post("/api/processes/P/open", r#"{"key": 1, "text": ""}"#).status(202);
    partner.next_request();
    server.ask_to_stop();
    release.send(()).unwrap();
    assert_eq!(server.exit_status(), Some(0));
    drop(release);
    server.restart().until("/api/instances/1", |instance| instance["state"] == "completed");
}
