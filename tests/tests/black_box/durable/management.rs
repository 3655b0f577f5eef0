//! The management API, and `millrace instances`.

use serde_json::{Value, json};

use crate::support::Outcome;
use crate::support::server::Server;
use crate::support::tally::*;

fn shell(server: &Server, arguments: &[&str]) -> Outcome {
    server.folder.millrace(&[&["instances"], arguments, &["--server", &server.address]].concat())
}

fn ids(instances: &[Value]) -> Value {
    instances.iter().map(|instance| instance["id"].clone()).collect()
}

/// Instances 1 to 7, of which the even ones have faulted.
fn with_instances() -> Server {
    let server = Server::start(&folder(&(take("add") + "<throw name='fail' faultName='t:oops'/>")));
    for key in 1..=7 {
        server.tally("open", key, "a\u{9b}2J").status(202);
        (key % 2 == 0).then(|| server.tally("add", key, "b").status);
    }
    server
}

#[test]
fn instances_are_filtered_and_paged() {
    let server = with_instances();
    assert_eq!(ids(&server.instances("process=Tally&state=faulted,suspended&version=1")), json!([6, 4, 2]));
    assert_eq!(ids(&server.instances("process=&state=&key=3")), json!([3]));
    let first = server.get("/api/instances?state=running&limit=2").json();
    let second = server.get(first["next"].as_str().unwrap().strip_prefix(&server.url()).unwrap()).json();
    assert_eq!(
        [&first, &second].map(|page| ids(page["instances"].as_array().unwrap())),
        [json!([7, 5]), json!([3, 1])]
    );
    assert_eq!(second["next"], Value::Null);
    for query in ["state=done", "stat=running", "limit=0", "limit=1001", "before=x"] {
        server.get(&format!("/api/instances?{query}")).refuses(400, "badRequest");
    }
    server.get("/api/instances?process=Taly").status(404).says("did you mean `Tally`");
    ["8", "x", "18446744073709551615"]
        .iter()
        .for_each(|id| _ = server.get(&format!("/api/instances/{id}")).refuses(404, "notFound"));
}

#[test]
fn an_instance_is_shown_with_its_activities_variables_and_history() {
    let server = with_instances();
    server.tally("add", 2, "").refuses(409, "eventUnknown").says("faulted with oops in Tally/fail@");
    let shown = server.restart().get("/api/instances/2").json();
    let column = |list: &str, key: &str| {
        Vec::from_iter(shown[list].as_array().unwrap().iter().map(|it| it[key].as_str().unwrap())).join(" ")
    };
    assert_eq!(
        column("activities", "state"),
        "faulted faulted finished finished finished finished finished finished faulted"
    );
    assert_eq!(column("variables", "name"), "entry.key entry.text total.total sum");
    assert_eq!(shown["variables"][3]["value"], "a\u{9b}2Jb");
    assert_eq!(
        column("history", "event").replace("started ", ""),
        "received received faulted faulted faulted"
    );
}

#[test]
fn the_shell_lists_shows_and_steers() {
    let server = with_instances();
    let listed = shell(&server, &["list", "--state", "running", "--limit", "2"]);
    let rows = Vec::from_iter(
        listed
            .says("go on with --before 5")
            .stdout
            .lines()
            .map(|row| row.split_whitespace().take(4).collect::<String>()),
    );
    assert_eq!(rows, ["IDPROCESSVERSIONSTATE", "7Tally1running", "5Tally1running"]);
    let shown = shell(&server, &["show", "1"]).stdout;
    assert!(shown.contains("tally = 1") && shown.contains("waiting") && !shown.contains('\u{9b}'), "{shown}");

    shell(&server, &["suspend", "1", "2", "3", "5"]).status(1).says("the instance 2 has ended");
    [1, 3, 5].into_iter().for_each(|key| _ = server.tally("add", key, "b").status(202));
    assert_eq!(
        shell(&server, &["list", "--json", "--state", "suspended", "--limit", "0"]).column("id"),
        [5, 3, 1]
    );
    assert_eq!(shell(&server, &["resume", "1", "--json"]).status(0).column("state"), ["faulted"]);
    shell(&server, &["terminate", "3"]).status(0);
    shell(&server, &["delete", "5"]).status(0).says("deleted the instance 5");
    server.until("/api/dead-letters", |list| list["count"] == 2);
    let letters = shell(&server, &["dead-letters", "--json"]);
    assert_eq!(letters.column("instance"), [5, 3]);
    let [deleted, terminated] = [0, 1].map(|place| letters.column("id")[place].to_string());
    assert!(shell(&server, &["dead-letters", &deleted]).stdout.contains(r#""text":"b""#));
    shell(&server, &["redeliver", &terminated]).status(1).says("Event unknown");
    shell(&server, &["discard", &terminated]).status(0);
    server.tally("open", 5, "").status(202);
    shell(&server, &["redeliver", &deleted]).status(0);
    shell(&server, &["dead-letters"]).gave(&[]).says("no dead letters");

    let (folder, address) = (server.folder.clone(), server.address.clone());
    drop(server);
    folder.millrace(&["instances", "list", "--server", &address]).status(2).says("start `millrace serve`");
}

#[test]
fn an_instance_that_is_past_a_lowered_limit_can_still_be_steered() {
    let server = Server::start(&folder(&counting()));
    server.tally("open", 1, &"x".repeat(5000)).status(202);
    server.folder.write("config/millrace.toml", "limits.instance_size = '1KiB'");
    let server = server.restart();
    server.tally("add", 1, &"x".repeat(5000)).refuses(413, "tooLarge");
    assert_eq!(
        ["suspend", "resume"]
            .map(|it| server.post(&format!("/api/instances/1/{it}"), "").json()["state"].clone()),
        ["suspended", "running"]
    );
}
