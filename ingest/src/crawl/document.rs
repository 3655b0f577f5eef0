//! A worker's part: reads one file or member, and makes it a record or a feed of its members.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::{Attachment, Member, Record, Text};

use super::compound::Compound;
use super::limits::Refusal;
use super::listed::{failure, place};
use super::names::text_of;
use super::{Crawler, FoundFile, former_members};
use crate::configuration::CONTENT;
use crate::delta::{Finding, Role, Tracked, stamp};
use crate::file_content::FileContent;
use crate::filter::file_name;
use crate::mime::Examined;
use crate::spool::MEMORY_BYTES;
use crate::{Failure, Handler, Item, PORTION_BYTES, date_time, mime};

/// It marks the record of a compound whose members follow it, so that no splitter gives them again.
pub const IS_EXPANDED: &str = "_isExpanded";

pub struct Document {
    pub id: Text,
    /// What the filters see, where key attributes make that another than the ID.
    pub trail: Option<Text>,
    pub source: Option<Text>,
    pub path: Text,
    pub name: Text,
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub content: Attachment,
    pub membership: Option<(Arc<Compound>, Member)>,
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
            trail: None,
            source: Some(crawler.source_of(file.input_folder())),
            path: text_of(file.path.as_os_str()).into(),
            name: file_name(&file.id).into(),
            size,
            modified: file.metadata.modified().ok().and_then(|time| time.try_into().ok()),
            content: Attachment::lazy(FileContent { path: file.path, size }),
            membership: None,
            is_wanted: crawler.selection.filter.includes(&file.id),
            share: None,
            id: file.id.into(),
        })
    }

    pub fn parent(&self) -> Option<&Arc<Compound>> {
        self.membership.as_ref().map(|(parent, _)| parent)
    }

    pub fn open(mut self, crawler: &Arc<Crawler>, tracked: Option<Tracked>) -> Result<Vec<Item>, Failure> {
        let examined = match self.load().and_then(|()| mime::examine(&self.name, &self.content)) {
            Ok(examined) => examined,
            Err(cause) => return self.unreadable(crawler, cause),
        };
        let mime_type = examined.mime_type.unwrap_or(mime::UNKNOWN);
        if let Some(tracked) = &tracked {
            former_members::check(&self, mime_type, tracked, crawler)
                .map_err(|cause| failure(&self.id, cause))?;
        }
        let handler = self.handler_for(mime_type, crawler);
        if handler.is_none() && !self.is_wanted && tracked.is_none() {
            return Ok(vec![Item::Skipped]);
        }
        let record = self.record(mime_type)?;
        let finding = self.find(record, handler, examined, crawler, tracked.as_ref())?;
        Ok(match crawler.tracker.as_ref().zip(tracked) {
            Some((tracker, tracked)) => tracked.items(tracker, finding),
            None => finding.into_items(),
        })
    }

    /// It fails, unless nothing suggests that it matters.
    pub fn unreadable(&self, crawler: &Crawler, cause: impl std::fmt::Display) -> Result<Vec<Item>, Failure> {
        if crawler.may_matter(self.is_wanted, &self.name) {
            return Err(failure(&self.id, cause));
        }
        Ok(vec![Item::Skipped])
    }

    /// Loading first spares a member a second unpacking. A file's head costs little to read
    /// again, and an archive is better off waiting for its turn on disk than in memory.
    pub fn load(&mut self) -> io::Result<()> {
        let most = if self.membership.is_some() { MEMORY_BYTES } else { PORTION_BYTES as u64 };
        if self.is_wanted && self.size <= most {
            let bytes = self.content.bytes()?;
            (self.size, self.content) = (bytes.len() as u64, bytes.into());
        }
        Ok(())
    }

    /// `None` if it stays whole, as does a mail at the depth limit that has nothing in it.
    pub fn handler_for<'a>(&self, mime_type: &str, crawler: &'a Crawler) -> Option<&'a Arc<Handler>> {
        let handler = crawler.handlers.expanding(mime_type)?;
        let is_empty = || handler.instance.open(&self.name, &self.content).is_ok_and(|it| it.count() == 0);
        let stays_whole =
            self.parent().is_some_and(|parent| crawler.is_shallow || parent.handler.rules.filter.is_flat)
                || (handler.is_document && self.check_depth(crawler).is_err() && is_empty());
        (!stays_whole).then_some(handler)
    }

    pub fn check_depth(&self, crawler: &Crawler) -> Result<(), Refusal> {
        let depth = self.parent().map_or(0, |parent| parent.depth());
        if depth < crawler.limits.depth { Ok(()) } else { Err(Refusal::TooDeep(crawler.limits.depth)) }
    }

    /// Opens it with `handler`, if there is one, and decides whether `record` is given too.
    pub fn find(
        &self,
        mut record: Record,
        handler: Option<&Arc<Handler>>,
        examined: Examined,
        crawler: &Arc<Crawler>,
        tracked: Option<&Tracked>,
    ) -> Result<Finding, Failure> {
        let mime_type = stamp::of_bytes(examined.mime_type.unwrap_or(mime::UNKNOWN).as_bytes());
        let (mut role, mut members) = (Role::Document, None);
        if let Some(handler) = handler {
            let compound = Compound::new(self, &record, handler, examined.seekable, crawler);
            let item = match compound
                .map_err(|refusal| failure(&self.id, refusal))
                .and_then(|it| it.feed(tracked))
            {
                Ok(members) => Item::Nested(members),
                Err(failure) if handler.is_document => Item::Failed(failure),
                Err(failure) => return Err(failure),
            };
            members = Some(item);
            record.set(IS_EXPANDED, true);
            if !handler.is_document {
                role = Role::Archive;
                record.set("_isCompound", true);
            }
        }
        let is_given = self.is_wanted && (role == Role::Document || crawler.keep_compounds);
        Ok(Finding { mime_type, role, own: is_given.then(|| Item::Record(record, place(&self.id))), members })
    }

    pub fn record(&self, mime_type: &str) -> Result<Record, Failure> {
        let mut record = Record::new();
        record.set(Record::ID, &self.id);
        if let Some(source) = &self.source {
            record.set(Record::SOURCE, source);
        }
        record.set("Path", &self.path);
        record.set("Filename", &self.name);
        if let Some(extension) = mime::extension(&self.name) {
            record.set("Extension", extension);
        }
        record.set("Size", self.size);
        if let Some(modified) = self.modified {
            record.set("LastModifiedDate", date_time(modified));
        }
        record.set("MimeType", mime_type);
        let Some((parent, member)) = &self.membership else {
            record.set_attachment(CONTENT, self.content.clone());
            return Ok(record);
        };
        parent
            .describe(member, self.size, mime_type, &mut record)
            .map_err(|cause| failure(&self.id, cause))?;
        record.set_attachment(parent.handler.rules.content(), self.content.clone());
        Ok(record)
    }
}
