//! JSON Lines: a record on each line, so that a broken one costs only that line.

use memchr::{memchr, memrchr};
use pipelet_api::{Bytes, Text};

use super::{Buffer, Input, RecordError, count_lines};
use crate::{Feed, Item, Portion};

/// Files that were joined with `cat` have these in the middle.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn feed(input: Input, buffer: Buffer) -> Feed {
    let mut cutter = Cutter { buffer, next_line: 1, in_oversized_line: false };
    input.feed(move |input| cutter.next_portion(input))
}

struct Cutter {
    buffer: Buffer,
    next_line: u64,
    in_oversized_line: bool,
}

impl Cutter {
    fn next_portion(&mut self, input: &Input) -> Result<Option<Portion>, RecordError> {
        if std::mem::take(&mut self.in_oversized_line) {
            self.skip_line()?;
        }
        let mut searched = 0;
        let length = loop {
            let pending = self.buffer.pending();
            if let Some(newline) = memrchr(b'\n', &pending[searched..]) {
                break searched + newline + 1;
            }
            searched = pending.len();
            if searched > input.limits.bytes.saturating_add("\r".len()) {
                self.in_oversized_line = true;
                return Ok(Some(
                    input.failed_portion(Some(self.next_line), RecordError::Size(input.limits.bytes)),
                ));
            }
            if !self.buffer.fill()? {
                break searched;
            }
        };
        if length == 0 {
            return Ok(None);
        }
        let (input, bytes, next_line) = (input.detached(), self.buffer.take(length), self.next_line);
        self.next_line += count_lines(&bytes);
        Ok(Some(Box::new(Lines { input, bytes, text: None, at: 0, next_line })))
    }

    fn skip_line(&mut self) -> Result<(), RecordError> {
        loop {
            let pending = self.buffer.pending();
            let newline = memchr(b'\n', pending);
            self.buffer.discard(newline.unwrap_or(pending.len()));
            if newline.is_some() || !self.buffer.fill()? {
                return Ok(());
            }
        }
    }
}

struct Lines {
    input: Input,
    bytes: Bytes,
    /// The same, if all of it is UTF-8. One check is quicker than one for each line.
    text: Option<Text>,
    at: usize,
    next_line: u64,
}

impl Iterator for Lines {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        if self.at == 0 {
            self.text = Text::from_utf8(self.bytes.clone()).ok();
        }
        loop {
            let rest = self.bytes.get(self.at..).filter(|rest| !rest.is_empty())?;
            let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
            let start = self.at + if line.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            let end = self.at + line.trim_ascii_end().len();
            self.at += line.len() + 1;
            self.next_line += 1;
            if start < end {
                return Some(match &self.text {
                    Some(text) => self.input.json_record_in(self.next_line - 1, text, start..end),
                    None => self.input.json_record(self.next_line - 1, self.bytes.slice(start..end)),
                });
            }
        }
    }
}
