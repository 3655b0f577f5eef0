//! Nothing is committed that has not arrived, and a run that is cut off loses nothing.

use std::io::{BufRead, BufReader};

use super::*;
use crate::support::bpel::{pipelet, probe};

fn hang_on(id: &str) -> String {
    pipelet("test.Probe", &[("action", "hang"), ("on", id), ("path", "go")])
}

/// Each file is large enough to be a portion of its own.
fn hanging_at_c() -> (Folder, Running) {
    let folder = folder_with("");
    changes(folder.write("in/gone", ""), &[]);
    folder.remove("in/gone").write("p.bpel", pipeline("P", &hang_on("c")));
    ["in/a", "in/b", "in/c", "in/d"].iter().for_each(|name| _ = folder.write(name, vec![b'x'; 300_000]));
    let running = Running::start(&folder, &["--jobs", "1"]);
    let state = rusqlite::Connection::open(folder.path("millrace-data/delta/state.sqlite")).unwrap();
    let query = "SELECT count(*) = 1 FROM items WHERE id = 'b' AND settled NOT NULL";
    eventually("`b` is committed", || state.query_one(query, [], |row| row.get(0)).unwrap_or(false));
    eventually("it hangs", || folder.read("messages").contains("hanging"));
    (folder, running)
}

#[test]
fn a_killed_run_deletes_nothing_and_the_next_goes_on_from_there() {
    let (folder, running) = hanging_at_c();
    run(&folder, &[]).status(2).says("another run of P is at work");
    drop(running);
    assert_eq!(written(&folder), ["a", "b"]);
    assert_eq!(changes(folder.write("go", ""), &[]), ["c", "d", "-gone"]);
}

#[test]
fn what_may_have_reached_an_index_before_a_kill_is_deleted_once_it_has_gone() {
    let (folder, running) = hanging_at_c();
    drop(running);
    assert_eq!(changes(folder.remove("in/c").remove("in/d"), &[]), ["-c", "-gone"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_commits_what_it_has_done_and_deletes_nothing() {
    let (folder, mut running) = hanging_at_c();
    running.ask_to_stop();
    std::thread::sleep(Duration::from_millis(200));
    folder.write("go", "");
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    assert_eq!([written(&folder), changes(&folder, &[])].concat(), ["a", "b", "c", "d", "-gone"]);
}

#[test]
fn a_line_that_a_crash_has_cut_short_is_removed_and_a_whole_one_stays() {
    for (tail, kept) in
        [(r#"{"_recordid":"to"#, &["old"][..]), (r#"{"_recordid":"whole"}"#, &["old", "whole"])]
    {
        let folder = folder_with("");
        folder.write("in/a", "").write("out.jsonl", format!("{{\"_recordid\":\"old\"}}\n{tail}"));
        run(&folder, &["-o", "out.jsonl"]).status(0);
        assert_eq!(written(&folder), [kept, &["a"]].concat());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_line_that_was_cut_short_is_removed_from_a_redirected_stdout_too() {
    let folder = folder_with("");
    folder.write("in/a", "").write("out.jsonl", r#"{"_recordid":"to"#);
    let out = std::fs::File::options().append(true).open(folder.path("out.jsonl")).unwrap();
    assert!(command(&folder, &["in"]).stdout(out).output().unwrap().status.success());
    assert_eq!(written(&folder), ["a"]);
}

#[test]
fn nothing_is_committed_that_a_pipelet_could_not_flush() {
    let folder = folder_with(&probe("fail-to-flush", ""));
    run(folder.write("in/a", ""), &[]).status(1).says("the disk is full");
    assert_eq!(changes(folder.write("p.bpel", pipeline("P", "")), &[]), ["a"]);
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_is_committed_that_could_not_be_written() {
    let folder = known_tree();
    run(folder.write("in/new", "").remove("in/c.txt"), &["-o", "/dev/full"]).status(1);
    assert_eq!(changes(&folder, &[]), ["new", "-c.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_is_committed_that_a_closed_pipe_did_not_take() {
    let folder = known_tree();
    folder.write("in/m", "").write("in/n", "").remove("in/c.txt");
    let mut running = Running(command(&folder, &["in"]).spawn().unwrap());
    let mut line = String::new();
    BufReader::with_capacity(1, running.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!((log(&line), running.0.wait().unwrap().code()), (vec!["m".into()], Some(0)));
    assert_eq!(changes(&folder, &[]), ["m", "n", "-c.txt"]);
}
