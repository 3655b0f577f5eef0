//! The handler, through the same boundary as a host uses.
#![cfg(test)]

mod build;
mod damage;
mod listing;
mod methods;
mod names;
mod passwords;

use std::io::Read;

use compound_zip::ZipHandler;
use pipelet_api::{Attachment, Member, MemberContent, Members, Result, testing};

fn open_with(settings: &str, archive: Vec<u8>) -> Result<Members> {
    testing::handler::<ZipHandler>(settings)?.open("test.zip", &archive.into())
}

fn open(archive: Vec<u8>) -> Result<Members> {
    open_with("{}", archive)
}

fn members(archive: Vec<u8>) -> Vec<Member> {
    open(archive).unwrap().map(Result::unwrap).collect()
}

fn paths(archive: Vec<u8>) -> Vec<String> {
    members(archive).iter().map(|member| member.path().to_string()).collect()
}

fn attachment(member: &Member) -> Result<&Attachment, String> {
    match member.content() {
        MemberContent::Readable(content) | MemberContent::Streamed(content) => Ok(content),
        MemberContent::Unreadable(error) => Err(error.to_string()),
        MemberContent::Skipped => Err("skipped".into()),
    }
}

/// The member's bytes, on which loading, streaming and random access must agree.
fn read(member: &Member) -> Result<Vec<u8>, String> {
    let content = attachment(member)?;
    let loaded = content.bytes().map(|bytes| bytes.to_vec());
    let mut streamed = Vec::new();
    let outcome = content.reader().and_then(|mut reader| reader.read_to_end(&mut streamed));
    assert!(Some(streamed.len() as u64) <= content.size());
    assert_eq!(loaded.as_ref().ok(), outcome.ok().map(|_| &streamed));
    let accessed = content.random_access(&testing::host()).and_then(|access| access.bytes());
    assert_eq!(loaded.as_deref().ok(), accessed.as_deref().ok());
    loaded.map_err(|error| error.to_string())
}

/// Each member's text, or why it has none.
fn texts(archive: Vec<u8>) -> Vec<String> {
    let text = |member| read(member).map_or_else(|cause| cause, |bytes| String::from_utf8(bytes).unwrap());
    members(archive).iter().map(text).collect()
}

#[track_caller]
fn assert_mentions(message: &str, expected: &str) {
    assert!(message.contains(expected), "`{message}` does not mention `{expected}`");
}
