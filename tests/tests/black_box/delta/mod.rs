//! `--delta` and `--watch`.

mod changes;
mod crashes;
mod deletes;
mod format;
mod model;
mod reach;
mod watch;

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::bpel::pipeline;
use crate::support::{Folder, Outcome, build, json_lines, terminate, zip};

/// It has `p.bpel`, with this body.
fn folder_with(body: &str) -> Folder {
    Folder::new().write("p.bpel", pipeline("P", body)).clone()
}

fn outer_zip(inner: &[(&str, &[u8])]) -> Vec<u8> {
    zip(&[("x.txt", b"x"), ("old/b.zip", &zip(inner))])
}

/// A tree that one run has delivered.
fn known_tree() -> Folder {
    let folder = folder_with("");
    folder.write("in/a.zip", outer_zip(&[("y.txt", b"y"), ("z.txt", b"z")]));
    folder.write("in/c.txt", "c").write("in/sub/d.txt", "d").write("in/sub/deep/e.txt", "e");
    assert_eq!(changes(&folder, &[]), EVERYTHING);
    folder
}

const EVERYTHING: [&str; 6] = [
    "a.zip!/x.txt",
    "a.zip!/old/b.zip!/y.txt",
    "a.zip!/old/b.zip!/z.txt",
    "c.txt",
    "sub/d.txt",
    "sub/deep/e.txt",
];
const NOTHING: [&str; 0] = [];

/// Without an option that chooses a strategy, it has `--delta`.
fn command(folder: &Folder, arguments: &[&str]) -> Command {
    let has_strategy = arguments.iter().any(|argument| argument.starts_with("--delta"));
    let mut command = folder.command(&["run", "p.bpel"]);
    command
        .args(arguments)
        .args((!has_strategy).then_some("--delta"))
        .env("MILLRACE_PLUGINS", build::test_plugins());
    command
}

fn run_on(folder: &Folder, arguments: &[&str]) -> Outcome {
    Outcome::of(&mut command(folder, arguments), b"")
}

fn run(folder: &Folder, options: &[&str]) -> Outcome {
    run_on(folder, &[&["in"], options].concat())
}

/// The IDs in the output, with `-` before each that is deleted.
fn log(lines: &str) -> Vec<String> {
    let entry = |record: Value| {
        format!(
            "{}{}",
            if record["_deleted"] == true { "-" } else { "" },
            record["_recordid"].as_str().unwrap()
        )
    };
    json_lines(lines).into_iter().map(entry).collect()
}

#[track_caller]
fn changes(folder: &Folder, options: &[&str]) -> Vec<String> {
    log(&run(folder, options).status(0).stdout)
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never came to pass that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The complete lines of `out.jsonl`.
fn written(folder: &Folder) -> Vec<String> {
    let text = std::fs::read_to_string(folder.path("out.jsonl")).unwrap_or_default();
    log(&text[..text.rfind('\n').unwrap_or(0)])
}

/// A run in the background, which ends with the test.
struct Running(std::process::Child);

impl Running {
    fn start(folder: &Folder, options: &[&str]) -> Self {
        let mut command = command(folder, &[&["in", "-o", "out.jsonl"], options].concat());
        Self(command.stderr(std::fs::File::create(folder.path("messages")).unwrap()).spawn().unwrap())
    }

    fn ask_to_stop(&self) {
        terminate(&self.0);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
