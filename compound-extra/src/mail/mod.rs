//! The attachments of a mail.

mod mailbox;
mod parts;
mod transfer;

use std::io::Read;

use mail_parser::{Message, MimeHeaders};
use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result};

use crate::error::Flaw;
pub use mailbox::MailboxHandler;
use parts::Part;

/// The compound handler for a mail.
pub struct MailHandler {
    max_message_size: u64,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    max_message_size: Option<u64>,
}

impl Settings {
    /// The parser's offsets have 32 bits.
    fn max_message_size(&self) -> u64 {
        self.max_message_size.unwrap_or(256 << 20).min(u32::MAX.into())
    }
}

impl CompoundHandler for MailHandler {
    type Settings = Settings;

    fn configure(settings: Settings, _: &Host) -> Result<Self> {
        Ok(Self { max_message_size: settings.max_message_size() })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let mut raw = Vec::new();
        content.reader()?.take(self.max_message_size + 1).read_to_end(&mut raw)?;
        if raw.len() as u64 > self.max_message_size {
            return Err(Flaw::MessageTooLarge(self.max_message_size).into());
        }
        Ok(Members::new(attachments(Part::root(without_preamble(&raw)?)).into_iter().map(Ok)))
    }
}

/// A byte-order mark or a blank line would spoil the first header, or end the headers before it.
fn without_preamble(raw: &[u8]) -> Result<&[u8], Flaw> {
    let text = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw).trim_ascii_start();
    match text.iter().position(|byte| b"\r\n".contains(byte)).map(|line_end| &text[line_end..]) {
        Some([b'\r', next, ..]) if !b"\r\n".contains(next) => Err(Flaw::BareCarriageReturns),
        _ => Ok(text),
    }
}

fn date(message: &Message) -> Option<i64> {
    message.date().filter(|date| date.is_valid()).map(|date| date.to_timestamp() * 1000)
}

/// A name from a header, which must not read as a path.
fn file_name(name: &str) -> String {
    name.trim().replace(['/', '\\'], "_")
}

fn attachments(mail: Part) -> Vec<Member> {
    let modified = date(&mail.headers);
    let member = |(part, number): (Part, usize)| {
        let content = match transfer::decode(&part) {
            Ok(bytes) => MemberContent::Streamed(bytes.into()),
            Err(flaw) => MemberContent::Unreadable(flaw.into()),
        };
        Member::new(name(&part).unwrap_or_else(|| made_up_name(&part, number)), content)
            .with_modified(modified)
    };
    let leaves = mail.leaves();
    let end = leaves.iter().any(|part| part.is_open).then(Member::missing_end);
    leaves.into_iter().filter(|part| !is_body(part)).zip(1..).map(member).chain(end).collect()
}

fn name(part: &Part) -> Option<String> {
    part.headers.attachment_name().map(file_name).filter(|name| !name.is_empty())
}

fn is_body(part: &Part) -> bool {
    let is_attached = part.headers.content_disposition().is_some_and(|it| it.is_attachment());
    (part.has_type("text", "plain") || part.has_type("text", "html")) && !is_attached && name(part).is_none()
}

/// The host tells most types by their content, but these are text.
fn made_up_name(part: &Part, number: usize) -> String {
    const EXTENSIONS: [(&str, &str, &str); 4] = [
        ("message", "rfc822", ".eml"),
        ("message", "global", ".eml"),
        ("text", "html", ".html"),
        ("text", "calendar", ".ics"),
    ];
    let known = EXTENSIONS.iter().find(|(kind, subtype, _)| part.has_type(kind, subtype));
    format!("attachment-{number}{}", known.map_or("", |(.., extension)| extension))
}
