//! The messages of an mbox file.

use std::io::{BufRead, BufReader};

use mail_parser::MessageParser;
use mail_parser::mailbox::mbox::MessageIterator;
use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result};

use crate::error::Flaw;
use crate::mail::{self, date, file_name, without_preamble};
use crate::meter::Meter;

const READ_BYTES: usize = 64 << 10;

/// The compound handler for mbox.
pub struct MailboxHandler {
    max_message_size: u64,
}

impl CompoundHandler for MailboxHandler {
    type Settings = mail::Settings;

    fn configure(settings: Self::Settings, _: &Host) -> Result<Self> {
        Ok(Self { max_message_size: settings.max_message_size() })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let (meter, most) = (Meter::default(), self.max_message_size);
        let with_read_ahead = most + READ_BYTES as u64;
        meter.allow(with_read_ahead);
        let mut lines = BufReader::with_capacity(READ_BYTES, meter.on(content.reader()?));
        let head = lines.fill_buf()?;
        let start = without_preamble(head)?;
        if !start.is_empty() && !start.starts_with(b"From ") {
            return Err(Flaw::NotA("an mbox file, which starts with `From `").into());
        }
        let preamble = head.len() - start.len();
        lines.consume(preamble);
        Ok(Members::new(MessageIterator::new(lines).zip(1..).map(move |(message, number)| {
            if meter.left() == 0 {
                return Err(Flaw::MessageTooLarge(most).into());
            }
            meter.allow(with_read_ahead);
            Ok(member(message?.unwrap_contents(), number))
        })))
    }
}

/// Unlike its number, a message's ID stays the same when an earlier one is deleted.
fn member(mut raw: Vec<u8>, number: u64) -> Member {
    let separator = [&b"\r\n\r\n"[..], b"\n\n"].into_iter().find(|ending| raw.ends_with(ending));
    raw.truncate(raw.len() - separator.map_or(0, |ending| ending.len() / 2));
    let headers = MessageParser::new().parse_headers(&raw);
    let name = headers.as_ref().and_then(|it| it.message_id()).map_or_else(|| number.to_string(), file_name);
    let modified = headers.as_ref().and_then(date);
    Member::new(format!("{name}.eml"), MemberContent::Streamed(raw.into())).with_modified(modified)
}
