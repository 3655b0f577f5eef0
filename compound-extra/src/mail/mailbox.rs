//! The messages of an mbox file. The library's reader would split one at any line that starts with `From `.

use std::io::{self, BufRead, BufReader, Read};

use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Reader, Result};

use super::parts::Part;
use super::{Settings, date, file_name, without_preamble};
use crate::READ_BYTES;
use crate::error::Flaw;

/// The compound handler for mbox.
pub struct MailboxHandler {
    max_message_size: u64,
}

impl CompoundHandler for MailboxHandler {
    type Settings = Settings;

    fn configure(settings: Settings, _: &Host) -> Result<Self> {
        Ok(Self { max_message_size: settings.max_message_size() })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let (mut lines, most) =
            (BufReader::with_capacity(READ_BYTES, content.reader()?), self.max_message_size);
        let head = lines.fill_buf()?;
        let start = without_preamble(head)?;
        if !start.is_empty() && !start.starts_with(b"From ") {
            return Err(Flaw::NotA("an mbox file, which starts with `From `").into());
        }
        let preamble = head.len() - start.len();
        lines.consume(preamble);
        lines.skip_until(b'\n')?;
        let messages = std::iter::from_fn(move || next_message(&mut lines, most).transpose());
        Ok(Members::new(messages.zip(1..).map(move |(raw, number)| Ok(member(raw?, number, most)))))
    }
}

/// Of one that is too large, it keeps only a little more than `most` bytes.
fn next_message(lines: &mut BufReader<Reader>, most: u64) -> io::Result<Option<Vec<u8>>> {
    if lines.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut raw, mut piece, mut starts_line) = (Vec::new(), Vec::new(), true);
    while lines.take(READ_BYTES as u64).read_until(b'\n', &mut piece)? > 0
        && !(starts_line && is_separator(&piece))
    {
        let quotes = piece.iter().take_while(|&&byte| byte == b'>').count();
        let is_escaped = starts_line && quotes > 0 && piece[quotes..].starts_with(b"From ");
        if raw.len() as u64 <= most + 2 {
            raw.extend(&piece[usize::from(is_escaped)..]);
        }
        starts_line = piece.ends_with(b"\n");
        piece.clear();
    }
    let blank_line = [&b"\r\n\r\n"[..], b"\n\n"].into_iter().find(|ending| raw.ends_with(ending));
    raw.truncate(raw.len() - blank_line.map_or(0, |ending| ending.len() / 2));
    Ok(Some(raw))
}

/// `From `, a sender, and a date as `asctime` writes it. Not every program escapes other lines that start so.
fn is_separator(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"From ") else { return false };
    let words = || rest.split(u8::is_ascii_whitespace);
    let is_time =
        |word: &[u8]| word.contains(&b':') && word.iter().all(|it| it.is_ascii_digit() || *it == b':');
    let is_year = |word: &[u8]| word.len() == 4 && word.iter().all(u8::is_ascii_digit);
    words().any(is_time) && words().any(is_year)
}

/// Unlike its number, a message's ID stays the same when an earlier one is deleted.
fn member(raw: Vec<u8>, number: u64, most: u64) -> Member {
    let headers = Part::root(&raw).headers;
    let (name, modified) =
        (headers.message_id().map_or_else(|| number.to_string(), file_name), date(&headers));
    let content = match raw.len() as u64 > most {
        true => MemberContent::Unreadable(Flaw::MessageTooLarge(most).into()),
        false => MemberContent::Streamed(raw.into()),
    };
    Member::new(format!("{name}.eml"), content).with_modified(modified)
}
