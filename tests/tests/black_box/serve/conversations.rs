//! Instances that live between messages, and that wait, while pipelets and partners work.

use std::thread;

use serde_json::json;

use super::{hang, serve};
use crate::support::bpel::*;
use crate::support::server::{Answer, Server};
use crate::support::{Folder, example};

fn tickets() -> Folder {
    Folder::new().copy(example("tickets").as_ref(), "config").clone()
}

fn reserve(server: &Server, name: &str, seats: usize) -> Answer {
    server.post("/api/processes/Tickets/reserve", json!({"name": name, "seats": seats}).to_string())
}

fn pay(server: &Server, name: &str) -> Answer {
    server.post("/api/processes/Tickets/pay", json!({"name": name}).to_string())
}

#[test]
fn each_message_finds_its_own_instance() {
    let server = &Server::start(&tickets());
    thread::scope(|scope| {
        for seats in 1..=8 {
            scope.spawn(move || {
                for name in (0..10).map(|round| format!("visitor {seats}.{round}")) {
                    reserve(server, &name, seats).status(200);
                    reserve(server, &name, 1).refuses(409, "eventUnknown").says(&name);
                    assert_eq!(pay(server, &name).json()["ticket"], format!("{seats} seats for {name}"));
                    pay(server, &name).refuses(409, "eventUnknown").says("completed");
                }
            });
        }
    });
}

#[test]
fn an_early_request_waits_and_is_given_back_if_its_turn_never_comes() {
    let folder = tickets();
    folder.replace_in(
        "config/tickets.bpel",
        "<pick>",
        "<wait><for>'PT0.3S'</for></wait><if><condition>$reservation.seats = 1</condition><exit/></if><pick>",
    );
    let server = Server::start(&folder);
    reserve(&server, "a", 2).status(200);
    pay(&server, "a").status(200);
    reserve(&server, "b", 1).status(200);
    pay(&server, "b").refuses(409, "eventUnknown").says("exited");
}

#[test]
fn a_request_that_times_out_is_withdrawn_and_the_instance_goes_on() {
    let folder = tickets();
    folder
        .replace_in("config/tickets.bpel", "<pick>", "<wait><for>'PT1H'</for></wait><pick>")
        .write("config/processor.properties", "pipeline.timeout=0.3");
    let server = Server::start(&folder);
    reserve(&server, "a", 2).status(200);
    pay(&server, "a").refuses(504, "timeout");
    reserve(&server, "a", 2).refuses(409, "eventUnknown");
}

#[test]
fn instances_in_memory_are_limited() {
    let folder = tickets();
    folder.write("config/deploy.xml", deploy_xml("Tickets", "<in-memory>true</in-memory>"));
    let server = Server::start(folder.write("config/millrace.toml", "limits.instances = 1"));
    reserve(&server, "a", 1).status(200);
    reserve(&server, "b", 1).refuses(429, "busy").says("limits.instances");
    pay(&server, "a").status(200);
    reserve(&server, "b", 1).status(200);
}

#[test]
fn a_pipeline_that_waits_keeps_its_records_and_its_callers() {
    let waits = set("before", "1")
        + "<wait><for>'PT0.01S'</for></wait>"
        + &pipelet("test.Splitter", &[])
        + &probe("fail", "bad#fragment1");
    let server = serve(&[("Sub", &waits), ("Caller", &(INVOKE_SUB.to_owned() + &set("after", "1")))]);
    assert_eq!(
        server.process("Caller", &json!({"_recordid": "r"})).json(),
        json!({"_recordid": "r#fragment0", "before": "1", "after": "1"})
    );
    server.process("Caller", &json!({"_recordid": "bad"})).refuses(500, "pipeletError");
    let all = server.post("/smila/pipeline/Sub/process?all=true", r#"{"_recordid":"bad"}"#).json();
    assert_eq!((all.as_array().unwrap().len(), &all[2]["_error"]["code"]), (3, &json!("pipeletError")));
}

#[test]
fn the_caller_has_its_answer_while_the_process_works_on() {
    let server = serve(&[("P", &(reply("request") + &hang() + &probe("fail", "") + "<exit/>"))]);
    server.process("P", &json!({"_recordid": "r"})).status(200);
    server.logs("hanging").folder.write("go", "");
    server.logs("P: the instance 1 ended in the fault pipeletError");
}

#[test]
fn a_process_that_invokes_itself_without_end_is_stopped() {
    let server = serve(&[("Sub", INVOKE_SUB)]);
    server.process("Sub", &json!({"a": 1})).refuses(500, "recursionLimit");
}

/// A pipeline that takes message after message. It replies to each, and then runs `afterwards`.
fn endless(afterwards: &str) -> Server {
    let next = RECEIVE.replace("yes", "no");
    serve(&[(
        "P",
        &format!(
            "<while><condition>true()</condition><sequence>{}{afterwards}{next}</sequence></while>",
            reply("request")
        ),
    )])
}

#[test]
fn a_record_that_fails_after_its_reply_is_logged_and_costs_no_other_sender() {
    let server = endless(&probe("fail", "bad"));
    for id in ["bad first", "good", "bad again", "good"] {
        server.process("P", &json!({"_recordid": id})).status(200);
    }
    server.logs("the record bad first failed").logs("the record bad again failed");
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_conversation_keeps_only_the_records_that_it_can_still_use() {
    let (server, record) = (endless(""), json!({"text": "x".repeat(1 << 20)}).to_string());
    (0..300).for_each(|_| _ = server.post("/smila/pipeline/P/process", &record).status(200));
    assert!(server.status_number("VmRSS") < 200 << 10, "{} KiB", server.status_number("VmRSS"));
}

#[cfg(target_os = "linux")]
#[test]
fn work_after_the_reply_takes_only_so_many_threads_and_then_holds_senders_back() {
    let folder = super::with_pipelines(&[("P", &(reply("request") + &set("a", "1") + &hang() + "<exit/>"))]);
    let server = Server::start(
        folder.write("config/millrace.toml", "[limits]\nrunning_calls = 2\nwaiting_calls = 30"),
    );
    let accepted = (0..1000).take_while(|_| server.process("P", &json!({"a": 1})).status == 200).count();
    assert!((31..40).contains(&accepted), "{accepted}");
    assert!(server.status_number("Threads") < 20 + thread::available_parallelism().unwrap().get());
}

#[test]
fn racing_starts_meet_in_one_instance() {
    let server = &Server::start(&tickets());
    for round in 0..20 {
        let start = move || reserve(server, &format!("visitor {round}"), 1).status;
        let mut statuses =
            thread::scope(|scope| [(); 4].map(|()| scope.spawn(start)).map(|call| call.join().unwrap()));
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 409, 409, 409]);
    }
}
