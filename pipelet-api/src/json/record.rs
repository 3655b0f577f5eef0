//! A record as one JSON object, with its attachments under `_attachments`.

use std::io::{self, Write};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;

use super::read::{JsonError, Problem, parse_object};
use super::write::{close, write_entry, write_text};
use crate::{Map, Record, Text, Value};

/// Reads a record. An `_attachments` map of name to base64 becomes its attachments.
pub fn parse_record(json: &Text, nesting_limit: usize) -> Result<Record, JsonError> {
    parse_record_in(json, 0..json.len(), nesting_limit)
}

/// Like [`parse_record`], on one part of a larger text, such as a line.
///
/// # Panics
/// If the range is out of bounds or splits a character.
#[inline(always)]
pub fn parse_record_in(text: &Text, part: Range<usize>, nesting_limit: usize) -> Result<Record, JsonError> {
    let attributes = parse_object(text, part.clone(), nesting_limit)?;
    let Some(Value::Map(_)) = attributes.get(Record::ATTACHMENTS) else { return Ok(attributes.into()) };
    let offset = text[part].find(Record::ATTACHMENTS).unwrap_or_default();
    decode_attachments(attributes.into()).ok_or(JsonError { problem: Problem::Attachment, offset })
}

/// The record that a JSON object stands for. `None` if its `_attachments` map holds anything but base64.
pub fn into_record(attributes: Map) -> Option<Record> {
    match attributes.get(Record::ATTACHMENTS) {
        Some(Value::Map(_)) => decode_attachments(attributes.into()),
        _ => Some(attributes.into()),
    }
}

fn decode_attachments(mut record: Record) -> Option<Record> {
    let encoded = record.remove(Record::ATTACHMENTS)?;
    for (name, content) in encoded.as_map()?.iter() {
        record.push_attachment(name.clone(), STANDARD.decode(content.as_str()?).ok()?.into());
    }
    Some(record)
}

/// What `_attachments` shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attachments {
    /// A list of names.
    #[default]
    Names,
    /// A map of name to base64.
    Content,
}

/// Writes records as compact JSON.
#[derive(Clone, Debug, Default)]
pub struct RecordWriter {
    /// The attributes to write beside `_recordid`, or `None` for all.
    pub fields: Option<Vec<Text>>,
    pub attachments: Attachments,
}

impl RecordWriter {
    /// Appends `record` to `out`. It fails, leaving `out` as it was, if an attachment cannot be read.
    #[inline]
    pub fn write(&self, record: &Record, out: &mut Vec<u8>) -> io::Result<()> {
        let start = out.len();
        let spilled = self.write_in_parts(record, out, |_| Ok(()));
        spilled.inspect_err(|_| out.truncate(start))
    }

    /// Like [`write`](Self::write), but lets `drain` empty `out` while attachments are encoded, so
    /// that memory does not grow with their size.
    #[inline]
    pub fn write_in_parts(
        &self,
        record: &Record,
        out: &mut Vec<u8>,
        drain: impl FnMut(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let has_attachments = record.attachments().len() > 0;
        out.push(b'{');
        if self.fields.is_none() && !has_attachments {
            record.iter().for_each(|(key, value)| write_entry(key, value, out));
        } else {
            let is_wanted =
                |key: &Text| self.selects(key) && !(has_attachments && key == Record::ATTACHMENTS);
            record
                .iter()
                .filter(|(key, _)| is_wanted(key))
                .for_each(|(key, value)| write_entry(key, value, out));
        }
        match self.attachments {
            Attachments::Names if has_attachments && self.selects(Record::ATTACHMENTS) => {
                let names = record.attachments().map(|(name, _)| name).collect();
                write_entry(&Record::ATTACHMENTS.into(), &Value::Seq(names), out);
            }
            Attachments::Content if has_attachments => write_content(record, &mut Draining { out, drain })?,
            _ => {}
        }
        close(b'}', out);
        Ok(())
    }

    #[inline]
    fn selects(&self, key: &str) -> bool {
        self.fields.as_ref().is_none_or(|fields| key == Record::ID || fields.iter().any(|field| field == key))
    }
}

fn write_content<D>(record: &Record, sink: &mut Draining<'_, D>) -> io::Result<()>
where
    D: FnMut(&mut Vec<u8>) -> io::Result<()>,
{
    write_text(&Record::ATTACHMENTS.into(), b':', sink.out);
    sink.out.push(b'{');
    for (name, attachment) in record.attachments() {
        write_text(name, b':', sink.out);
        sink.out.push(b'"');
        let mut encoder = EncoderWriter::new(&mut *sink, &STANDARD);
        io::copy(&mut attachment.reader()?, &mut encoder)?;
        encoder.finish()?.out.extend_from_slice(b"\",");
    }
    close(b'}', sink.out);
    Ok(())
}

struct Draining<'a, D> {
    out: &'a mut Vec<u8>,
    drain: D,
}

impl<D: FnMut(&mut Vec<u8>) -> io::Result<()>> Write for Draining<'_, D> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.extend_from_slice(bytes);
        (self.drain)(self.out).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
