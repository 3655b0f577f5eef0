//! Kills the real host again and again under load. It has a binary to itself, so that no other test's
//! server can get a port that its clients still call.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::collections::HashMap;
use std::io::{Write, stderr};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, RwLock};
use std::thread;
use std::time::Duration;

use serde_json::json;
use support::server::Server;
use support::{Folder, tally};

const KILLS: usize = 200;
const CLIENTS: usize = 64;

/// The two clients of a pair race to start each of their instances, and then add to it.
struct Client<'a> {
    number: usize,
    url: &'a RwLock<String>,
    answers: &'a AtomicUsize,
    agent: ureq::Agent,
    /// Each message's key and text, and whether it was acknowledged.
    sent: Vec<(usize, String, bool)>,
}

impl Client<'_> {
    /// With an idempotency key it is sent until it is answered, and without one just once.
    fn send(&mut self, operation: &str, key: usize, is_resent: bool) {
        let text = format!("{}.{};", self.number, self.sent.len());
        let is_acknowledged = loop {
            let url = self.url.read().unwrap().clone();
            let request = self.agent.post(format!("{url}/api/processes/Tally/{operation}"));
            let request = if is_resent { request.header("Idempotency-Key", &text) } else { request };
            match request.send(json!({"key": key, "text": text}).to_string()) {
                Ok(mut answer) if answer.status().is_success() => {
                    break answer.body_mut().read_to_string().is_ok();
                }
                Ok(mut answer) => {
                    // The harness would hold back what a panic prints.
                    writeln!(stderr().lock(), "{operation} {key}: {:?}", answer.body_mut().read_to_string())
                        .unwrap();
                    panic!("a message was refused");
                }
                Err(_) if is_resent => thread::sleep(Duration::from_millis(1)),
                Err(_) => break false,
            }
        };
        self.answers.fetch_add(usize::from(is_acknowledged), Ordering::Relaxed);
        self.sent.push((key, text, is_acknowledged));
    }
}

#[test]
fn every_acknowledged_message_takes_effect_exactly_once() {
    let starts = format!("<flow>{}{}</flow>", tally::start("open", "join"), tally::start("join", "join"));
    let folder = Folder::new();
    folder.write("config/tally.wsdl", tally::wsdl());
    let mut server = Some(Server::start(
        folder.write("config/tally.bpel", tally::process("Tally", &(starts + &tally::counting()))),
    ));
    let (url, answers, is_over) =
        (RwLock::new(server.as_ref().unwrap().url()), AtomicUsize::new(0), AtomicBool::new(false));
    let pairs = Vec::from_iter((0..CLIENTS / 2).map(|_| (Barrier::new(2), AtomicBool::new(false))));
    let converse = |number: usize| {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let (mut client, (barrier, has_stopped)) =
            (Client { number, url: &url, answers: &answers, agent, sent: Vec::new() }, &pairs[number / 2]);
        for key in (number / 2..).step_by(pairs.len()) {
            if barrier.wait().is_leader() {
                has_stopped.store(is_over.load(Ordering::Relaxed), Ordering::Relaxed);
            }
            barrier.wait();
            if has_stopped.load(Ordering::Relaxed) {
                break;
            }
            client.send(["open", "join"][number % 2], key, true);
            [("add", true), ("add", false), ("ask", true)]
                .into_iter()
                .for_each(|(operation, is_resent)| client.send(operation, key, is_resent));
        }
        client.sent
    };
    let sent = thread::scope(|scope| {
        let clients = Vec::from_iter((0..CLIENTS).map(|number| scope.spawn(move || converse(number))));
        for kill in 0..KILLS {
            let enough = answers.load(Ordering::Relaxed) + 1 + kill * 37 % 150;
            while answers.load(Ordering::Relaxed) < enough {
                // One has failed, and said why. Its partner would wait for it for ever.
                if clients.iter().any(|client| client.is_finished()) {
                    drop(server.take());
                    std::process::exit(1);
                }
                thread::sleep(Duration::from_micros(200));
            }
            let mut url = url.write().unwrap();
            server = server.take().map(Server::restart);
            *url = server.as_ref().unwrap().url();
        }
        is_over.store(true, Ordering::Relaxed);
        Vec::from_iter(clients.into_iter().flat_map(|client| client.join().unwrap()))
    });

    let (server, mut totals, mut places) = (server.unwrap(), HashMap::new(), HashMap::new());
    for (key, text, is_acknowledged) in &sent {
        let total: &String =
            totals.entry(*key).or_insert_with(|| format!(";{}", server.total(*key as u32).as_str().unwrap()));
        let found = Vec::from_iter(total.match_indices(&format!(";{text}")).map(|(place, _)| place));
        assert!(
            total.split(';').filter(|it| Some(*it) == text.strip_suffix(';')).count() <= 1,
            "{text} twice in {total}"
        );
        assert!(!is_acknowledged || !found.is_empty(), "{text} is not in {total}");
        for place in found {
            let earlier = places.insert((key, text.split('.').next()), place);
            assert!(earlier < Some(place), "{text} has overtaken another in {total}");
        }
    }
    let listed =
        folder.millrace(&["instances", "list", "--json", "--limit", "0", "--server", &server.address]);
    assert_eq!(listed.records().len(), totals.len(), "racing starts made two instances");
    assert_eq!(server.get("/api/dead-letters").json()["count"], 0);
    assert!(
        sent.iter().filter(|(.., is_acknowledged)| !is_acknowledged).count() > KILLS,
        "the kills hit nothing"
    );
    println!("{} messages for {} instances", sent.len(), totals.len());
}
