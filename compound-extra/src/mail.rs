//! The attachments of a mail.

use std::io::Read;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::parsers::MessageStream;
use mail_parser::{Message, MessageParser, MessagePart, MimeHeaders};
use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result};

use crate::error::Flaw;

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
    pub fn max_message_size(&self) -> u64 {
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
        let message = MessageParser::new().parse(without_preamble(&raw)?);
        Ok(Members::new(message.as_ref().map(attachments).unwrap_or_default().into_iter().map(Ok)))
    }
}

/// A byte-order mark or a blank line would spoil the first header, or end the headers before it.
pub fn without_preamble(raw: &[u8]) -> Result<&[u8], Flaw> {
    let text = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw).trim_ascii_start();
    match text.iter().position(|byte| b"\r\n".contains(byte)).map(|line_end| &text[line_end..]) {
        Some([b'\r', next, ..]) if !b"\r\n".contains(next) => Err(Flaw::BareCarriageReturns),
        _ => Ok(text),
    }
}

pub fn date(message: &Message) -> Option<i64> {
    message.date().filter(|date| date.is_valid()).map(|date| date.to_timestamp() * 1000)
}

/// A name from a header, which must not read as a path.
pub fn file_name(name: &str) -> String {
    name.trim().replace(['/', '\\'], "_")
}

fn attachments(message: &Message) -> Vec<Member> {
    let member = |(part, number): (&MessagePart, usize)| {
        let name = part.attachment_name().map(file_name).filter(|name| !name.is_empty());
        let content = match decode(part, message.raw_message()) {
            Some(bytes) => MemberContent::Streamed(bytes.into()),
            None => MemberContent::Unreadable(
                Flaw::damaged("its encoding is broken, or its end is missing").into(),
            ),
        };
        Member::new(name.unwrap_or_else(|| made_up_name(part, number)), content).with_modified(date(message))
    };
    message.attachments().zip(1..).map(member).collect()
}

/// The parser's own result will not do, since it has turned text into UTF-8.
fn decode(part: &MessagePart, raw: &[u8]) -> Option<Vec<u8>> {
    let body =
        raw.get(part.offset_body as usize..part.offset_end as usize).filter(|_| !part.is_encoding_problem)?;
    let is = |name: &str| part.content_transfer_encoding().is_some_and(|it| it.eq_ignore_ascii_case(name));
    if is("base64") {
        base64_decode(body)
    } else if is("quoted-printable") {
        let (end, bytes) = MessageStream::new(body).decode_quoted_printable_mime(b"");
        (end != usize::MAX).then(|| bytes.into())
    } else {
        Some(body.into())
    }
}

/// The host tells most types by their content, but these are text.
fn made_up_name(part: &MessagePart, number: usize) -> String {
    let is = |subtype| part.is_content_type("text", subtype);
    let extension = match () {
        () if part.is_message() => ".eml",
        () if is("html") => ".html",
        () if is("calendar") => ".ics",
        () => "",
    };
    format!("attachment-{number}{extension}")
}
