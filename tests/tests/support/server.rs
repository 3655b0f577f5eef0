//! A running `millrace serve`, and requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::{Folder, build, terminate};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Server {
    child: Child,
    pub folder: Folder,
    /// As in `127.0.0.1:4711`.
    pub address: String,
    log: Arc<(Mutex<String>, Condvar)>,
}

impl Server {
    /// Serves the folder `config`, with the test bundle loaded.
    pub fn start(folder: &Folder) -> Self {
        Self::start_with(folder, |_| {})
    }

    pub fn start_with(folder: &Folder, adjust: impl FnOnce(&mut Command)) -> Self {
        let mut command = folder.command(&["serve", "--config", "config", "--listen", "127.0.0.1:0"]);
        adjust(command.env("MILLRACE_PLUGINS", build::test_plugins()).env_remove("MILLRACE_TOKEN"));
        let mut child = command.spawn().unwrap();
        let (log, stderr) = (Arc::<(Mutex<String>, Condvar)>::default(), child.stderr.take().unwrap());
        let written = Arc::clone(&log);
        thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map(Result::unwrap).chain(["(closed)".into()]) {
                *written.0.lock().unwrap() += &(line + "\n");
                written.1.notify_all();
            }
        });
        let mut server = Self { child, folder: folder.clone(), address: String::new(), log };
        server.address =
            server.logs("serving ").log().rsplit("http://").next().unwrap().lines().next().unwrap().into();
        server
    }

    /// Kills it without warning, and starts it again.
    pub fn restart(self) -> Self {
        let folder = self.folder.clone();
        drop(self);
        Self::start(&folder)
    }

    /// Asks again and again, until the answer is as wanted.
    #[track_caller]
    pub fn until(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) {
        let start = std::time::Instant::now();
        while !is_wanted(&self.get(path).json()) {
            assert!(start.elapsed() < PATIENCE, "{}", self.get(path).body);
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn log(&self) -> String {
        self.log.0.lock().unwrap().clone()
    }

    /// Waits until the log has this text.
    #[track_caller]
    pub fn logs(&self, text: &str) -> &Self {
        let is_open = |log: &mut String| !log.contains(text) && !log.contains("(closed)");
        let log =
            self.log.1.wait_timeout_while(self.log.0.lock().unwrap(), PATIENCE, is_open).unwrap().0.clone();
        assert!(log.contains(text), "expected `{text}` in:\n{log}");
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Answer {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(PATIENCE));
        let request = ureq::http::Request::builder().method(method).uri(self.url() + path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) =
            agent.build().new_agent().run(request.body(body.as_ref()).unwrap()).unwrap().into_parts();
        let content_type =
            head.headers.get("content-type").map_or("", |value| value.to_str().unwrap()).into();
        Answer {
            status: head.status.as_u16(),
            content_type,
            body: body.with_config().limit(u64::MAX).read_to_string().unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.request("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Answer {
        self.request("POST", path, &[], body)
    }

    pub fn process(&self, pipeline: &str, record: &Value) -> Answer {
        self.post(&format!("/smila/pipeline/{pipeline}/process"), record.to_string())
    }

    /// Opens a connection and sends just these bytes.
    pub fn connect(&self, sent: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    }

    /// The status of the answer to these bytes.
    pub fn status_for(&self, sent: &str) -> String {
        let mut line = [0; "HTTP/1.1 200".len()];
        self.connect(sent).read_exact(&mut line).unwrap();
        String::from_utf8_lossy(&line["HTTP/1.1 ".len()..]).into()
    }

    /// A figure that Linux keeps for the process.
    pub fn status_number(&self, name: &str) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)?.parse().ok())
            .unwrap()
    }

    #[cfg(unix)]
    pub fn ask_to_stop(&self) -> &Self {
        terminate(&self.child);
        self.logs("stopping")
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        self.logs("(closed)");
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn status(&self, expected: u16) -> &Self {
        assert_eq!(self.status, expected, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.body.contains(text), "expected `{text}` in:\n{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// It is a JSON error with this status and code.
    #[track_caller]
    pub fn refuses(&self, status: u16, code: &str) -> &Self {
        assert_eq!(self.status(status).json()["code"], code, "{}", self.body);
        self
    }
}
