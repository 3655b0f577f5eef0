//! Reads files of records: JSON Lines, JSON arrays and SMILA's record XML.

mod buffer;
mod files;
mod format;
mod lines;
mod values;
mod xml;

use std::io::{self, Read};
use std::iter;
use std::ops::Range;
use std::str::Utf8Error;

use encoding_rs_io::DecodeReaderBytesBuilder;
use pipelet_api::{Bytes, DEFAULT_NESTING_LIMIT, Text, json};

use crate::{Failure, Feed, Item, Place, Portion};
use buffer::Buffer;
pub use files::{STDIN, read_record_files};
use format::Format;

type Stream = Box<dyn Read + Send>;

/// What one record may be.
#[derive(Clone, Copy, Debug)]
pub struct RecordLimits {
    pub bytes: usize,
    pub nesting: usize,
}

impl Default for RecordLimits {
    fn default() -> Self {
        Self { bytes: 64 << 20, nesting: DEFAULT_NESTING_LIMIT }
    }
}

#[derive(Debug, thiserror::Error)]
enum RecordError {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("the text is not UTF-8, at byte {}; save the file as UTF-8", .0.valid_up_to() + 1)]
    Encoding(Utf8Error),
    #[error("the file is not text, or is UTF-16 without a byte-order mark; unpack it, or save it as UTF-8")]
    NotText,
    #[error("the record is larger than the limit of {0} bytes; raise --max-record-size")]
    Size(usize),
    #[error("the record nests deeper than the limit of {0}; raise --max-nesting")]
    Nesting(usize),
    #[error("the JSON array is not closed; the file may be cut short")]
    OpenArray,
    #[error(
        "the record never ends, so nothing after it was read; the file is cut short, or lacks a bracket or quote"
    )]
    OpenRecord,
    #[error("{0} of the record")]
    Json(json::JsonError),
    #[error(transparent)]
    Xml(pipelet_api::xml::XmlError),
}

/// The records in `stream`, whose first lines tell the format. `name` is for reports.
pub fn read_records(name: &str, stream: impl Read + Send + 'static, limits: RecordLimits) -> Feed {
    let input = Input { name: name.into(), limits };
    let stream = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let open = move || {
        let feed = input.clone().open(Box::new(stream));
        feed.unwrap_or_else(|cause| Box::new(iter::once(input.failed_portion(None, cause))))
    };
    Box::new(iter::once_with(open).flatten())
}

#[derive(Clone)]
struct Input {
    name: Text,
    limits: RecordLimits,
}

impl Input {
    fn open(self, stream: Stream) -> Result<Feed, RecordError> {
        let mut buffer = Buffer::new(stream);
        Ok(match Format::of(&mut buffer)? {
            Format::Lines => lines::feed(self, buffer),
            Format::Values => values::feed(self, buffer),
            Format::Xml => xml::feed(self, buffer),
        })
    }

    /// A copy that shares no counter, for a portion that goes to another thread.
    fn detached(&self) -> Self {
        Self { name: self.name.as_str().into(), limits: self.limits }
    }

    fn json_record(&self, line: u64, json: Bytes) -> Item {
        match Text::from_utf8(json) {
            Ok(json) => self.json_record_in(line, &json, 0..json.len()),
            Err(error) => self.failed(Some(line), RecordError::Encoding(error)),
        }
    }

    #[inline(always)]
    fn json_record_in(&self, line: u64, text: &Text, part: Range<usize>) -> Item {
        if part.len() > self.limits.bytes {
            return self.failed(Some(line), RecordError::Size(self.limits.bytes));
        }
        let cause = match json::parse_record_in(text, part, self.limits.nesting) {
            Ok(record) => return Item::Record(record, self.place(Some(line))),
            Err(error) if error.problem == json::Problem::Nesting => {
                RecordError::Nesting(self.limits.nesting)
            }
            Err(error) => RecordError::Json(error),
        };
        self.failed(Some(line), cause)
    }

    #[inline]
    fn place(&self, line: Option<u64>) -> Place {
        Place { input: self.name.clone(), line }
    }

    fn failed(&self, line: Option<u64>, cause: RecordError) -> Item {
        Item::Failed(Failure { place: self.place(line), cause: cause.to_string() })
    }

    fn failed_portion(&self, line: Option<u64>, cause: RecordError) -> Portion {
        Box::new(iter::once(self.failed(line, cause)))
    }

    /// A feed that asks `next` for portions until it has none, or until it fails.
    fn feed(
        self,
        mut next: impl FnMut(&Self) -> Result<Option<Portion>, RecordError> + Send + 'static,
    ) -> Feed {
        let mut ended = false;
        Box::new(iter::from_fn(move || {
            let portion = if ended { Ok(None) } else { next(&self) };
            ended = !matches!(portion, Ok(Some(_)));
            portion.unwrap_or_else(|cause| Some(self.failed_portion(None, cause)))
        }))
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
