//! A worker's part: reads one file or member, and makes it a record or a feed of its members.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use pipelet_api::{Attachment, Map, Record, Text, Value};

use super::compound::Compound;
use super::listed::{Opened, failure, place};
use super::names::text_of;
use super::{Crawler, FoundFile};
use crate::file_content::FileContent;
use crate::filter::file_name;
use crate::spool::MEMORY_BYTES;
use crate::{Failure, Item, PORTION_BYTES, Place, mime};

pub struct Document {
    pub id: Text,
    pub source: Text,
    pub path: Text,
    pub name: Text,
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub content: Attachment,
    /// What its compound and that one's handler add to the record.
    pub attributes: Map,
    /// It matches the includes. If not, it matters only as a compound.
    pub is_wanted: bool,
    /// What it may unpack to, if its listing has settled that.
    pub share: Option<u64>,
}

impl Document {
    pub fn of_file(file: FoundFile, crawler: &Crawler) -> Result<Self, Failure> {
        if !file.metadata.is_file() {
            return Err(failure(file.id, "it is a pipe or a device; save its content to a file first"));
        }
        let size = file.size();
        Ok(Self {
            source: crawler
                .source
                .as_deref()
                .map_or_else(|| text_of(file.input_folder().as_os_str()).into(), Text::from),
            path: text_of(file.path.as_os_str()).into(),
            name: file_name(&file.id).into(),
            size,
            modified: file.metadata.modified().ok().and_then(|time| time.try_into().ok()),
            content: Attachment::lazy(FileContent { path: file.path, size }),
            attributes: Map::new(),
            is_wanted: crawler.selection.filter.includes(&file.id),
            share: None,
            id: file.id.into(),
        })
    }

    pub fn open(mut self, crawler: &Arc<Crawler>, parent: Option<&Arc<Compound>>) -> Result<Opened, Failure> {
        // Loading first spares a member a second unpacking. A file's head costs little to read
        // again, and an archive is better off waiting for its turn on disk than in memory.
        let load_first = if parent.is_some() { MEMORY_BYTES } else { PORTION_BYTES as u64 };
        if self.is_wanted && self.size <= load_first {
            self.load().map_err(|cause| failure(&self.id, cause))?;
        }
        let examined = match mime::examine(&self.name, &self.content) {
            Ok(examined) => examined,
            Err(_) if !self.is_wanted && !crawler.is_named_as_compound(&self.name) => {
                return Ok(Item::Skipped.into());
            }
            Err(cause) => return Err(failure(self.id, cause)),
        };
        let mime_type = examined.mime_type.unwrap_or(mime::UNKNOWN);
        if let Some(compound) = Compound::new(&self, examined, crawler, parent) {
            let is_document = crawler.handlers.shared(mime_type).is_some_and(|handler| handler.is_document);
            let item = match compound.map_err(|refusal| failure(&self.id, refusal)).and_then(Compound::feed) {
                Ok(members) => Item::Nested(members),
                Err(failure) if is_document => Item::Failed(failure),
                Err(failure) => return Err(failure),
            };
            if !is_document {
                self.attributes.set("_isCompound", true);
            }
            let is_kept = self.is_wanted && (is_document || crawler.keep_compounds);
            let kept = is_kept.then(|| self.into_record(mime_type));
            return Ok(Opened { kept, item });
        }
        if !self.is_wanted {
            return Ok(Item::Skipped.into());
        }
        let (record, place) = self.into_record(mime_type);
        Ok(Item::Record(record, place).into())
    }

    fn load(&mut self) -> io::Result<()> {
        let bytes = self.content.bytes()?;
        self.size = bytes.len() as u64;
        self.content = bytes.into();
        Ok(())
    }

    fn into_record(self, mime_type: &str) -> (Record, Place) {
        const MILLISECONDS: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
        let mut record = Record::new();
        record.set(Record::ID, &self.id);
        record.set(Record::SOURCE, self.source);
        record.set("Path", self.path);
        record.set("Filename", &self.name);
        if let Some(extension) = mime::extension(&self.name) {
            record.set("Extension", extension);
        }
        record.set("Size", self.size);
        if let Some(modified) = self.modified {
            record
                .set("LastModifiedDate", Value::DateTime(MILLISECONDS.timestamp_to_string(&modified).into()));
        }
        record.set("MimeType", mime_type);
        for (name, value) in self.attributes {
            if !record.contains(&name) {
                record.set(name, value);
            }
        }
        record.set_attachment("Content", self.content);
        (record, place(self.id))
    }
}
