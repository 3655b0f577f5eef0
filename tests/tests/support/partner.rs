//! A stand-in for a web service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;

pub struct Partner {
    pub url: String,
    requests: mpsc::Receiver<String>,
}

impl Partner {
    pub fn answering(status: u16, body: &str) -> Self {
        let body = body.to_owned();
        Self::new(move || (status, body.clone()))
    }

    /// `answer` gives a status and a body. Each request has a thread of its own for that.
    pub fn new(answer: impl Fn() -> (u16, String) + Send + Sync + 'static) -> Self {
        let (listener, (sender, requests), answer) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel(), Arc::new(answer));
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let (sender, answer) = (sender.clone(), Arc::clone(&answer));
                thread::spawn(move || {
                    sender.send(read_request(&stream)).ok();
                    let (status, body) = answer();
                    write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                        body.len()
                    )
                    .ok();
                });
            }
        });
        Self { url, requests }
    }

    /// With its head in lower case.
    pub fn next_request(&self) -> String {
        self.requests.recv().unwrap()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap() > 0 {}
    request.make_ascii_lowercase();
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    reader.take(length).read_to_string(&mut request).unwrap();
    request
}
