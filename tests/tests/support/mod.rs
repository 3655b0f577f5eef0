//! Gives each test a fresh folder and the real binary.
#![allow(dead_code, reason = "each test binary uses its own share")]

pub mod bpel;
pub mod build;
pub mod echo;
pub mod partner;
pub mod server;
pub mod tally;

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn example(name: &str) -> String {
    repository().join("examples").join(name).to_str().unwrap().into()
}

#[derive(Clone)]
pub struct Folder {
    root: Arc<TempDir>,
    binary: PathBuf,
}

impl Folder {
    pub fn new() -> Self {
        Self::with_binary(build::host())
    }

    pub fn with_binary(binary: PathBuf) -> Self {
        Self { root: Arc::new(TempDir::new().unwrap()), binary }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).or_else(|_| fs::remove_dir_all(self.path(name))).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Copies a folder with all in it to `name`.
    pub fn copy(&self, folder: &Path, name: &str) -> &Self {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let target = format!("{name}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.copy(&entry.path(), &target)
            } else {
                self.write(&target, fs::read(entry.path()).unwrap())
            };
        }
        self
    }

    pub fn replace_in(&self, name: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(name).contains(old), "{name} has no `{old}`");
        self.write(name, self.read(name).replace(old, new))
    }

    /// Copies a built library to `name`.
    pub fn drop_library(&self, library: &str, name: &str) -> &Self {
        self.write(name, fs::read(build::library(library)).unwrap())
    }

    /// A command that sees none of the user's own bundles.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root.path()).env_remove("MILLRACE_PLUGINS");
        command.env("HOME", self.path("home")).env("XDG_DATA_HOME", self.path("home/data"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn millrace(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments), b"")
    }

    /// Runs a pipeline on records from stdin, with the test bundle loaded.
    pub fn run_records(&self, pipeline: &str, records: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
        let mut command = self.command(&["run", pipeline, "--records"]);
        Outcome::of(command.args(options).env("MILLRACE_PLUGINS", build::test_plugins()), records.as_ref())
    }
}

/// Runs the activities of `body`, between a receive and a reply of `$request`.
pub fn run(body: &str, records: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    Folder::new().write("p.bpel", bpel::pipeline("P", body)).run_records("p.bpel", records, options)
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // A command that cannot start reads nothing.
            scope.spawn(move || pipe.write_all(stdin).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().unwrap_or_else(|| panic!("{}", output.status));
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn status(&self, expected: i32) -> &Self {
        assert_eq!(self.status, expected, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, message: &str) -> &Self {
        assert!(self.stderr.contains(message), "expected `{message}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn wrote(&self, lines: &[&str]) -> &Self {
        assert_eq!(self.stdout.lines().collect::<Vec<_>>(), lines, "{}", self.stderr);
        self
    }

    /// It succeeded with exactly these lines.
    #[track_caller]
    pub fn gave(&self, lines: &[&str]) -> &Self {
        self.status(0).wrote(lines)
    }

    #[track_caller]
    pub fn wrote_ids(&self, ids: &[&str]) -> &Self {
        assert_eq!(self.column("_recordid"), ids, "{}", self.stderr);
        self
    }

    pub fn records(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }

    pub fn column(&self, attribute: &str) -> Vec<Value> {
        self.records().iter().map(|record| record[attribute].clone()).collect()
    }

    pub fn lines_starting(&self, start: &str) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with(start)).collect()
    }
}

pub fn terminate(child: &Child) {
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Records that have only these IDs.
pub fn with_ids(ids: &[&str]) -> String {
    ids.iter().map(|id| format!("{{\"_recordid\":\"{id}\"}}\n")).collect()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
