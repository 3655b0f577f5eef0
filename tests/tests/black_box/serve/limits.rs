//! Timeouts, sizes and back pressure. Each costs only the request that it is about.

use std::io::Read;
use std::thread;

use serde_json::json;

use super::{hang, with_pipelines};
use crate::support::echo::{self, SOAP_11, envelope};
use crate::support::server::Server;

const POST: &str = "POST /smila/pipeline/Quick/process HTTP/1.1\r\nHost: localhost\r\n";

fn limited(limits: &str) -> Server {
    Server::start(
        with_pipelines(&[("Quick", ""), ("Stuck", &hang())])
            .write("config/millrace.toml", format!("[limits]\n{limits}")),
    )
}

#[test]
fn the_caller_is_answered_though_a_pipelet_hangs_or_a_loop_never_ends() {
    let (spin, wait) =
        ("<while><condition>true()</condition><empty/></while>", "<wait><for>'PT0S'</for></wait>");
    let bodies = [hang(), spin.into(), wait.to_owned() + &hang(), "<wait><for>'P1Y'</for></wait>".into()];
    let folder = with_pipelines(&[
        ("A", &bodies[0]),
        ("B", &bodies[1]),
        ("C", &bodies[2]),
        ("D", &bodies[3]),
        ("Quick", ""),
    ]);
    let server = Server::start(folder.write("config/processor.properties", "pipeline.timeout=0.3"));
    for name in ["A", "B", "C", "D"] {
        server.process(name, &json!({"a": 1})).refuses(500, "timeout").says("pipeline.timeout");
    }
    server.process("Quick", &json!({"a": 1})).status(200);
}

#[test]
fn an_in_memory_instance_ends_with_its_callers_time() {
    let folder = echo::folder();
    let descriptor = "<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03'><process name='Echo'><in-memory>true</in-memory></process></deploy>";
    folder
        .write("config/deploy.xml", descriptor)
        .write("config/processor.properties", "pipeline.timeout=0.3");
    let server = Server::start(folder.write("config/millrace.toml", "limits.instances = 1"));
    let say = |text| server.post("/echo", envelope(SOAP_11, &format!("<e:say>{text}</e:say>")));
    say("spin").status(500).says("fault:timeout");
    assert!((0..1000).any(|_| say("hello").status == 200), "the instance is still there");
}

#[test]
fn a_flooded_process_refuses_more_and_the_others_go_on() {
    let server = &limited("running_calls = 1\nwaiting_calls = 0");
    thread::scope(|scope| {
        let first = scope.spawn(|| server.process("Stuck", &json!({"a": 1})));
        server
            .logs("hanging")
            .process("Stuck", &json!({"a": 2}))
            .refuses(503, "busy")
            .says("limits.waiting_calls");
        server.process("Quick", &json!({"a": 1})).status(200);
        server.folder.write("go", "");
        first.join().unwrap().status(200);
    });
}

#[test]
fn a_body_over_the_limit_is_refused_before_it_is_read() {
    let server = limited("message_size = 100");
    let record = |size: usize| format!("{{\"a\":\"{}\"}}", "x".repeat(size - 8));
    server.post("/smila/pipeline/Quick/process", record(100)).status(200);
    server
        .post("/smila/pipeline/Quick/process", record(101))
        .refuses(413, "tooLarge")
        .says("limits.message_size");
    server.post("/smila/pipeline/Quick/process", record(8 << 20)).status(413);
    assert_eq!(server.status_for(&format!("{POST}Content-Length: 99999999999\r\n\r\n")), "413");
    assert_eq!(
        server.status_for(&format!("{POST}Transfer-Encoding: chunked\r\n\r\n65\r\n{}\r\n", record(101))),
        "413"
    );
    let endless_header = format!("--b\r\nX: {}", "x".repeat(8 << 20));
    server
        .request(
            "POST",
            "/smila/pipeline/Quick/process",
            &[("Content-Type", "multipart/mixed; boundary=b")],
            endless_header,
        )
        .status(413);
}

#[test]
fn all_requests_share_one_limit_on_memory() {
    let server = &limited("memory_for_requests = 1000");
    let record = &json!({"a": "x".repeat(600)});
    thread::scope(|scope| {
        let first = scope.spawn(|| server.process("Stuck", record));
        server
            .logs("hanging")
            .process("Quick", record)
            .refuses(503, "busy")
            .says("limits.memory_for_requests");
        server.folder.write("go", "");
        first.join().unwrap().status(200);
    });
    server.process("Quick", record).status(200);
}

#[test]
fn a_slow_client_is_told_so_and_an_idle_one_is_dropped() {
    let server = limited("client_timeout = 0.3");
    assert_eq!(server.status_for(POST), "408");
    assert_eq!(server.status_for(&format!("{POST}Content-Length: 9\r\n\r\n{{")), "408");
    let mut dripping = server.connect(&format!("{POST}Content-Length: 999999\r\n\r\n{}", " ".repeat(99_999)));
    dripping.set_read_timeout(Some(std::time::Duration::from_millis(100))).unwrap();
    let is_answered =
        |_| std::io::Write::write_all(&mut dripping, b" ").is_err() || dripping.read(&mut [0]).is_ok();
    assert!((0..50).any(is_answered), "a quick start buys no time");
    assert_eq!(server.connect("").read(&mut [0]).unwrap(), 0);
    assert_eq!(server.status_for("not HTTP\r\n\r\n"), "400");
}

#[test]
fn connections_are_limited() {
    let server = limited("connections = 1");
    let _open = server.connect("");
    server.get("/health").refuses(503, "busy").says("limits.connections");
}
