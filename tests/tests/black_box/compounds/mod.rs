//! The compound configuration, the splitter, external programs and the limits.

mod attributes;
mod limits;
mod programs;
mod registry;
mod splitting;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::bpel::pipeline;
use crate::support::{Folder, Outcome, tar, zip};

fn configured(configuration: &str) -> Folder {
    Folder::new().write("p.bpel", pipeline("P", "")).write("c.xml", configuration).clone()
}

fn section(content: &str) -> String {
    format!("<CompoundConfiguration>{content}</CompoundConfiguration>")
}

fn registry(pins: &str) -> String {
    format!("<CompoundHandlerRegistry>{pins}</CompoundHandlerRegistry>")
}

fn crawl(folder: &Folder, options: &[&str]) -> Outcome {
    folder.millrace(&[&["run", "p.bpel", "in", "--compounds", "c.xml"], options].concat())
}

fn nested() -> Vec<u8> {
    zip(&[("x.txt", b"x"), ("Y.TXT", b"y"), ("sub/z.log", b"z"), ("in.tar", &tar(&[("deep.txt", b"d")]))])
}

const NESTED: [&str; 4] = ["a.zip!/x.txt", "a.zip!/Y.TXT", "a.zip!/sub/z.log", "a.zip!/in.tar!/deep.txt"];

/// The record `a.zip`, with these attributes and this attachment.
fn holding(mut record: Value, attachment: &str, content: &[u8]) -> Value {
    record["_recordid"] = "a.zip".into();
    record["_attachments"] = json!({attachment: base64::engine::general_purpose::STANDARD.encode(content)});
    record
}
