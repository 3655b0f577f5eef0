use std::borrow::Cow;
use std::io::BufRead;

use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Assembler, XmlError};
use crate::Record;

/// Reads records from UTF-8 XML, one at a time: a `RecordList`, or `Record` elements on their own.
///
/// A record with a bad value is an error, and the next record follows it. XML that is not
/// well-formed ends the reading. `Attachment` elements hold only a name, and are skipped.
pub struct RecordReader<R> {
    reader: Reader<R>,
    buffer: Vec<u8>,
    nesting_limit: usize,
    depth: usize,
    ended: bool,
}

/// The record being read, which started at `depth`.
struct Pending {
    depth: usize,
    content: Assembler,
    first_error: Option<XmlError>,
}

impl Pending {
    fn note(&mut self, outcome: Result<(), XmlError>) {
        self.first_error = self.first_error.take().or(outcome.err());
    }

    fn finish(self) -> Result<Record, XmlError> {
        self.first_error.map_or_else(|| Ok(self.content.finish().into()), Err)
    }
}

impl<R: BufRead> RecordReader<R> {
    pub fn new(input: R, nesting_limit: usize) -> Self {
        let mut reader = Reader::from_reader(input);
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), nesting_limit, depth: 0, ended: false }
    }

    /// The input, as far as it has been read.
    pub fn input_mut(&mut self) -> &mut R {
        self.reader.get_mut()
    }

    /// The outer error ends the reading; the inner one costs one record.
    fn read(&mut self) -> Result<Option<Result<Record, XmlError>>, XmlError> {
        let mut pending: Option<Pending> = None;
        loop {
            self.buffer.clear();
            match (self.reader.read_event_into(&mut self.buffer)?, &mut pending) {
                (Event::Start(_), _) if self.depth >= self.nesting_limit => {
                    return Err(XmlError::Nesting(self.nesting_limit));
                }
                (Event::Start(element), Some(record)) => {
                    self.depth += 1;
                    let (key, type_name) = (attribute(&element, "key")?, attribute(&element, "type")?);
                    let name = element.local_name();
                    let started = record.content.start(name.as_ref(), key.as_deref(), type_name.as_deref());
                    record.note(started);
                }
                (Event::Start(element), None) => {
                    self.depth += 1;
                    let first_error = match element.local_name().as_ref() {
                        "RecordList" => continue,
                        "Record" => None,
                        name if self.depth == 1 => return Err(XmlError::Root(name.into())),
                        name => Some(XmlError::NotARecord(name.into())),
                    };
                    pending = Some(Pending { depth: self.depth, content: Assembler::strict(), first_error });
                }
                (Event::End(_), record) => {
                    self.depth = self.depth.saturating_sub(1);
                    if let Some(record) = record.take_if(|record| record.depth > self.depth) {
                        return Ok(Some(record.finish()));
                    } else if let Some(record) = record {
                        let ended = record.content.end();
                        record.note(ended);
                    }
                }
                (Event::Text(text), Some(record)) => record.content.text(&text.xml10_content()),
                (Event::CData(text), Some(record)) => record.content.text(&text.xml10_content()),
                (Event::GeneralRef(reference), Some(record)) => {
                    let resolved = resolve(&reference).map(|text| record.content.text(&text));
                    record.note(resolved);
                }
                (Event::Eof, _) if self.depth > 0 => return Err(XmlError::End),
                (Event::Eof, _) => return Ok(None),
                _ => {}
            }
        }
    }
}

impl<R: BufRead> Iterator for RecordReader<R> {
    type Item = Result<Record, XmlError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        self.read().unwrap_or_else(|fatal| {
            self.ended = true;
            Some(Err(fatal))
        })
    }
}

fn attribute<'a>(element: &'a BytesStart<'_>, name: &str) -> Result<Option<Cow<'a, str>>, quick_xml::Error> {
    let attribute = element.try_get_attribute(name)?;
    attribute.map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0)).transpose()
}

fn resolve(reference: &BytesRef<'_>) -> Result<Cow<'static, str>, XmlError> {
    if let Some(character) = reference.resolve_char_ref()? {
        return Ok(character.to_string().into());
    }
    let text = quick_xml::escape::resolve_xml_entity(reference);
    text.map(Cow::Borrowed).ok_or_else(|| XmlError::Entity(reference.to_string()))
}
