//! Starting and stopping.

use serde_json::json;

use super::{hang, serve, with_pipelines};
use crate::support::bpel::*;
use crate::support::server::Server;

#[test]
fn what_is_broken_is_reported_and_the_rest_is_served() {
    let folder = with_pipelines(&[
        ("Good", ""),
        ("Broken", "<rethrow/>"),
        ("Waiting", &pipelet("example.Later", &[])),
    ]);
    folder
        .write("config/torn.bpel", "<process")
        .write("config/other/deploy.xml", "<deploy/>")
        .write("config/other/p.bpel", pipeline("Other", ""));
    let server = Server::start(&folder);
    server
        .logs("error[SA00006]")
        .logs("torn.bpel")
        .logs("deploy.xml")
        .logs("NOT SERVED, for 3 errors above: Broken")
        .logs("so calls fail");
    server.get("/health").status(200);
    server.process("Good", &json!({"a": 1})).status(200);
    server.process("Broken", &json!({"a": 1})).status(404);
    server.process("Waiting", &json!({"a": 1})).refuses(500, "pipeletError").says("`example.Later`");
}

#[test]
fn a_port_in_use_or_a_missing_folder_stops_the_start() {
    let server = serve(&[("P", "")]);
    server
        .folder
        .millrace(&["serve", "--config", "config", "--listen", &server.address])
        .status(2)
        .says("cannot listen on");
    server
        .folder
        .millrace(&["serve", "--config", "absent", "--listen", "127.0.0.1:0"])
        .status(2)
        .says("absent");
}

#[cfg(unix)]
#[test]
fn it_finishes_its_calls_and_closes_its_pipelets_before_it_stops() {
    let mut server = serve(&[("P", &(hang() + &probe("log-life-cycle", "")))]);
    let _idle = server.connect("");
    std::thread::scope(|scope| {
        let call = scope.spawn(|| server.process("P", &json!({"a": 1})));
        server.logs("hanging").ask_to_stop().folder.write("go", "");
        call.join().unwrap().status(200);
    });
    assert_eq!(server.exit_status(), Some(0));
    server.logs("info: flush\ninfo: close");
}

#[cfg(unix)]
#[test]
fn it_stops_in_the_end_though_a_pipelet_hangs() {
    let mut server = Server::start(
        with_pipelines(&[("P", &hang())]).write("config/millrace.toml", "limits.shutdown_timeout = 0.2"),
    );
    let _call = server.connect("GET /smila/pipeline/P/process?a=1 HTTP/1.1\r\n\r\n");
    server.logs("hanging").ask_to_stop().logs("before all work has finished");
    assert_eq!(server.exit_status(), Some(1));
}

#[test]
fn a_replaced_pipeline_is_closed() {
    let server = serve(&[("P", "")]);
    for body in [probe("log-life-cycle", ""), String::new()] {
        server
            .post("/smila/pipeline", json!({"name": "Q", "definition": pipeline("Q", &body)}).to_string())
            .status(201);
    }
    server.logs("info: flush\ninfo: close");
}
