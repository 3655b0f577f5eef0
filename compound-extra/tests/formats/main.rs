//! The handlers, through the same boundary as a host uses.
#![cfg(test)]

mod build;
mod compressed;
mod damage;
mod mail;
mod seven_zip;
mod tarball;

use pipelet_api::{Attachment, CompoundHandler, Member, MemberContent, Members, Result, testing};

fn open<H: CompoundHandler>(settings: &str, name: &str, content: impl Into<Attachment>) -> Result<Members> {
    testing::handler::<H>(settings)?.open(name, &content.into())
}

fn bytes(member: &Member) -> Result<Vec<u8>, String> {
    match member.content() {
        MemberContent::Readable(content) | MemberContent::Streamed(content) => {
            content.bytes().map(|bytes| bytes.to_vec()).map_err(|cause| cause.to_string())
        }
        MemberContent::Unreadable(cause) => Err(cause.to_string()),
        MemberContent::Skipped => Err("skipped".into()),
    }
}

/// Each member as `path=text` or `path!cause`, and any error of the listing as `!cause`.
fn outline(members: Result<Members>) -> Vec<String> {
    let line = |member: Result<Member>| match member.map(|member| (member.path().to_string(), bytes(&member)))
    {
        Ok((path, Ok(bytes))) if bytes.len() > 100 => format!("{path}={} bytes", bytes.len()),
        Ok((path, Ok(bytes))) => format!("{path}={}", bytes.escape_ascii()),
        Ok((path, Err(cause))) => format!("{path}!{cause}"),
        Err(cause) => format!("!{cause}"),
    };
    let is_file = |member: &Result<Member>| !member.as_ref().is_ok_and(Member::is_missing_end);
    members.map_or_else(|cause| vec![line(Err(cause))], |members| members.filter(is_file).map(line).collect())
}

#[track_caller]
fn assert_begin(lines: &[String], starts: &[&str]) {
    let agree =
        lines.len() == starts.len() && lines.iter().zip(starts).all(|(line, start)| line.starts_with(start));
    assert!(agree, "{lines:#?} do not begin with {starts:#?}");
}
