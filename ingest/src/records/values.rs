//! JSON that is not laid out in lines: arrays of records, and indented records one after another.
//!
//! Only brackets and strings are followed here, to find where each record ends. The workers parse.

use std::ops::Range;

use memchr::memchr2;

use super::{Buffer, Input, RecordError, count_lines};
use crate::{Feed, Portion};

pub(super) fn feed(input: Input, buffer: Buffer) -> Feed {
    let mut cutter = Cutter { buffer, scanner: Scanner::default(), next_line: 1, in_oversized_record: false };
    input.feed(move |input| cutter.next_portion(input))
}

struct Cutter {
    buffer: Buffer,
    scanner: Scanner,
    next_line: u64,
    in_oversized_record: bool,
}

impl Cutter {
    fn next_portion(&mut self, input: &Input) -> Result<Option<Portion>, RecordError> {
        loop {
            let mut spans = self.scanner.scan(self.buffer.pending());
            if !spans.is_empty() && std::mem::take(&mut self.in_oversized_record) {
                spans.remove(0);
            }
            if !spans.is_empty() {
                return Ok(Some(self.portion(input, spans)));
            }
            let scanned = self.scanner.at.min(self.buffer.pending().len());
            let start = self.scanner.start.filter(|_| !self.in_oversized_record).unwrap_or(scanned);
            self.next_line += count_lines(&self.buffer.pending()[..start]);
            self.buffer.discard(start);
            self.scanner.shift(start);
            if self.buffer.pending().len() > input.limits.bytes {
                self.in_oversized_record = true;
                return Ok(Some(
                    input.failed_portion(Some(self.next_line), RecordError::Size(input.limits.bytes)),
                ));
            }
            if !self.buffer.fill()? {
                return self.finish(input);
            }
        }
    }

    fn finish(&mut self, input: &Input) -> Result<Option<Portion>, RecordError> {
        self.buffer.discard(self.buffer.pending().len());
        match std::mem::take(&mut self.scanner) {
            Scanner { start: Some(_), .. } => {
                Ok(Some(input.failed_portion(Some(self.next_line), RecordError::OpenRecord)))
            }
            Scanner { in_array: true, .. } => Err(RecordError::OpenArray),
            _ => Ok(None),
        }
    }

    fn portion(&mut self, input: &Input, spans: Vec<Range<usize>>) -> Portion {
        let length = spans.last().map_or(0, |span| span.end);
        let (input, bytes) = (input.detached(), self.buffer.take(length));
        let (mut line, mut counted) = (self.next_line, 0);
        self.next_line += count_lines(&bytes);
        self.scanner.shift(length);
        Box::new(spans.into_iter().map(move |span| {
            line += count_lines(&bytes[counted..span.start]);
            counted = span.start;
            input.json_record(line, bytes.slice(span))
        }))
    }
}

#[derive(Default)]
struct Scanner {
    at: usize,
    /// Where the value that is being scanned starts.
    start: Option<usize>,
    depth: usize,
    in_string: bool,
    in_array: bool,
}

impl Scanner {
    /// The values that end in what is new in `bytes`.
    fn scan(&mut self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        while let Some(&byte) = bytes.get(self.at) {
            if self.in_string {
                self.scan_string(bytes);
                continue;
            }
            let between_values = self.depth == 0;
            let separates = byte.is_ascii_whitespace() || matches!(byte, b',' | b'{' | b'[' | b']');
            if between_values && separates {
                spans.extend(self.start.take().map(|start| start..self.at));
            }
            match byte {
                b'[' if between_values && !self.in_array => self.in_array = true,
                b']' if between_values && self.in_array => self.in_array = false,
                b'{' | b'[' => {
                    self.start.get_or_insert(self.at);
                    self.depth += 1;
                }
                b'}' | b']' if !between_values => {
                    self.depth -= 1;
                    spans.extend(self.start.take_if(|_| self.depth == 0).map(|start| start..self.at + 1));
                }
                _ if separates && byte != b']' => {}
                _ => {
                    self.start.get_or_insert(self.at);
                    self.in_string = byte == b'"';
                }
            }
            self.at += 1;
        }
        spans
    }

    fn scan_string(&mut self, bytes: &[u8]) {
        let Some(offset) = memchr2(b'"', b'\\', &bytes[self.at..]) else {
            self.at = bytes.len();
            return;
        };
        self.in_string = bytes[self.at + offset] == b'\\';
        self.at += offset + 1 + usize::from(self.in_string);
    }

    /// The first `length` bytes are gone.
    fn shift(&mut self, length: usize) {
        self.at = self.at.saturating_sub(length);
        self.start = self.start.map(|start| start.saturating_sub(length));
    }
}
