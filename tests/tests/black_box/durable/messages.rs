//! Messages that come early, twice, in another spelling, or for nothing.

use serde_json::json;

use crate::support::Folder;
use crate::support::bpel::{self, deploy_xml};
use crate::support::server::Server;
use crate::support::tally::*;

#[test]
fn a_message_before_its_receive_is_kept_and_delivered_once_in_order() {
    let server = Server::start(&folder(&(take("join") + &counting())));
    ["open", "add", "add", "add"]
        .iter()
        .zip(["a", "c", "d", "e"])
        .for_each(|(it, text)| _ = server.tally(it, 1, text).status(202));
    let server = server.restart();
    assert_eq!(server.get("/api/instances/1").json()["buffered"].as_array().unwrap().len(), 3);
    server.tally("join", 1, "b").status(202);
    assert_eq!(server.restart().total(1), "abcde");
}

#[test]
fn an_early_message_that_expires_is_a_dead_letter_until_an_operator_acts() {
    let folder = folder(&counting());
    let server = Server::start(folder.write(
        "config/deploy.xml",
        deploy_xml("Tally", "<property name='mr:earlyMessageWait'>PT0.2S</property>"),
    ));
    ["kept", "dropped"].iter().for_each(|text| _ = server.tally("add", 1, text).status(202));
    server.until("/api/dead-letters", |list| list["count"] == 2);
    server.logs("is now the dead letter");
    let server = server.restart();
    let letters = server.get("/api/dead-letters?process=Tally").json()["deadLetters"].clone();
    let [dropped, kept] = [0, 1].map(|place| format!("/api/dead-letters/{}", letters[place]["id"]));
    let shown = server.get(&kept).says("has expired").json();
    assert_eq!(
        (&shown["payload"], &shown["keys"]),
        (&json!({"key": "1", "text": "kept"}), &json!([{"set": "tally", "values": ["1"]}]))
    );

    server.post(&format!("{kept}/redeliver"), "").refuses(404, "instanceNotFound");
    server.tally("open", 1, "").status(202);
    assert_eq!(server.total(1), "");
    server.post(&format!("{kept}/redeliver"), "").status(202);
    server.post(&format!("{kept}/redeliver"), "").refuses(404, "notFound");
    server.request("DELETE", &dropped, &[], "").status(200);
    assert_eq!(
        (server.total(1), &server.get("/api/dead-letters").json()["count"]),
        (json!("kept"), &json!(0))
    );
}

#[test]
fn a_key_is_the_same_as_a_number_a_string_and_xml_text() {
    let server = Server::start(&folder(&counting()));
    server.tally("open", 123, "a").status(202);
    server.tally("add", "123", "b").status(202);
    server.tally("add", "+0123", "c").status(202);
    server.post("/tally", envelope("urn:tally", "add", &[("key", "\n 123 "), ("text", "d")])).status(202);
    assert_eq!(server.total(123), "abcd");
}

#[test]
fn a_resent_message_starts_and_delivers_nothing_twice_even_after_the_end() {
    let server = Server::start(&folder(&[take("add"), take("ask"), REPLY.into()].concat()));
    let converse = |server: &Server| {
        for (operation, text) in [("open", "a"), ("add", "b")].repeat(2) {
            server.tally_once(operation, 1, text, "one key").status(202);
        }
        assert_eq!(server.tally_once("ask", 1, "c", "\"asked\"").json()["total"], "abc");
    };
    converse(&server);
    let server = server.restart();
    converse(&server);
    let soap = envelope("urn:tally", "ask", &[("key", "1"), ("text", "c")]);
    server
        .request("POST", "/tally", &[("Idempotency-Key", "asked")], soap)
        .status(200)
        .says("<total>abc</total>");
    server.tally_once("open", 2, "a", "one key").refuses(422, "idempotencyKeyReused");
    server.tally_once("open", 2, "a", &"k".repeat(256)).refuses(400, "badRequest");
    assert_eq!(server.instances("").len(), 1);
}

#[test]
fn a_rejected_message_leaves_its_idempotency_key_free() {
    let server = Server::start(&folder(&counting()));
    server.tally_once("add", 1, "b", "k").status(404);
    server.tally("open", 1, "a").status(202);
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| _ = server.tally_once("add", 1, "b", "k").status(202)))
    });
    assert_eq!(server.total(1), "ab");
}

#[test]
fn a_resent_pipeline_call_gets_the_first_answer_and_runs_nothing() {
    let folder = Folder::new();
    let server = Server::start(folder.write(
        "config/p.bpel",
        bpel::pipeline("P", &bpel::pipelet("test.Probe", &[("action", "hang"), ("path", "config")])),
    ));
    let record = json!({"_attachments": {"Content": "QUJD".repeat(50_000)}}).to_string();
    let call = |server: &Server| {
        server
            .request(
                "POST",
                "/smila/pipeline/P/process?withAttachments=true",
                &[("Idempotency-Key", "k")],
                &record,
            )
            .status(200)
            .json()
    };
    let first = call(&server);
    server.logs("hanging");
    let server = server.restart();
    assert_eq!(call(&server), first);
    assert!(!server.log().contains("hanging"));
}

#[test]
fn an_early_message_that_races_its_start_is_never_left_behind() {
    let settings = deploy_xml("Tally", "<property name='mr:earlyMessageWait'>1h</property>");
    let server = &Server::start(folder(&take("add")).write("config/deploy.xml", settings));
    for key in 0..300 {
        std::thread::scope(|scope| {
            ["add", "open"].map(|it| _ = scope.spawn(move || _ = server.tally(it, key, "").status(202)))
        });
    }
    server.until("/api/instances?state=running", |list| list["instances"] == json!([]));
}
