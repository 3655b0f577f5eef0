//! Everything that is not a result. It goes to stderr, whole lines at a time.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use millrace_engine::Diagnostic;

const ERASE_LINE: &str = "\r\x1b[K";

static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

pub fn error(message: impl Display) {
    line(format_args!("error: {message}"));
}

pub fn warning(message: impl Display) {
    line(format_args!("warning: {message}"));
}

pub fn line(message: impl Display) {
    write(&printable(&message.to_string()), "\n");
}

/// One line, whatever is in it: a file's name must not forge a message, or steer the terminal.
pub fn printable(message: &str) -> String {
    let mut text = String::new();
    for character in message.chars() {
        match character {
            '\t' => text.push(' '),
            control if control.is_control() => text.extend(control.escape_default()),
            printable => text.push(printable),
        }
    }
    text
}

pub fn lines(message: impl Display) {
    message.to_string().lines().for_each(line);
}

/// With a blank line after it.
pub fn diagnostic(diagnostic: &Diagnostic) {
    lines(format_args!("{diagnostic}\n\n"));
}

pub fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// A line that the next message replaces. Only for a terminal.
pub fn progress(message: impl Display) {
    write(&message.to_string(), "");
    SHOWS_PROGRESS.store(true, Ordering::Relaxed);
}

fn write(text: &str, end: &str) {
    let start = if SHOWS_PROGRESS.swap(false, Ordering::Relaxed) { ERASE_LINE } else { "" };
    // With stderr closed there is nobody to tell.
    let _ = io::stderr().write_all([start, text, end].concat().as_bytes());
}

/// What to say after a class that no bundle provides.
pub fn class_advice<'a>(class: &str, known: impl Iterator<Item = &'a str>) -> String {
    match millrace_engine::nearest(class, known) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "`millrace plugins` lists the classes".into(),
    }
}
