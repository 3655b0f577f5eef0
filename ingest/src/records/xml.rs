//! SMILA's record XML.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use pipelet_api::xml::{RecordReader, XmlError};
use quick_xml::events::Event;

use super::{Buffer, Input, RecordError, count_lines};
use crate::{Feed, Item, PORTION_BYTES, Portion};

pub(super) fn feed(input: Input, buffer: Buffer) -> Feed {
    let encoding = declared_encoding(buffer.pending());
    let stream = DecodeReaderBytesBuilder::new().encoding(encoding).build(buffer.into_stream());
    let meter = Meter { stream: BufReader::new(stream), line: 1, record_bytes: 0, limit: input.limits.bytes };
    let mut records = RecordReader::new(meter, input.limits.nesting);
    input.feed(move |input| {
        let (input, mut items, mut bytes) = (input.detached(), Vec::new(), 0);
        while bytes < PORTION_BYTES
            && let Some(record) = records.next()
        {
            let meter = records.input_mut();
            let (line, size) = (Some(meter.line), std::mem::take(&mut meter.record_bytes));
            bytes += size;
            items.push(match record {
                _ if size > input.limits.bytes => input.failed(line, RecordError::Size(input.limits.bytes)),
                Ok(record) => Item::Record(record, input.place(line)),
                Err(XmlError::Nesting(limit)) => input.failed(line, RecordError::Nesting(limit)),
                Err(cause) => input.failed(line, RecordError::Xml(cause)),
            });
        }
        Ok((!items.is_empty()).then(|| Box::new(items.into_iter()) as Portion))
    })
}

/// An encoding other than Unicode, which a byte-order mark has settled already.
fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(head).read_event() else { return None };
    let encoding = Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?;
    (encoding.output_encoding() != encoding_rs::UTF_8).then_some(encoding)
}

/// Counts lines, and ends a record that grows past the limit.
struct Meter<R> {
    stream: BufReader<R>,
    line: u64,
    record_bytes: usize,
    limit: usize,
}

impl<R: Read> Read for Meter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}

impl<R: Read> BufRead for Meter<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.record_bytes > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.stream.fill_buf()
    }

    fn consume(&mut self, length: usize) {
        self.line += count_lines(&self.stream.buffer()[..length]);
        self.record_bytes += length;
        self.stream.consume(length);
    }
}
