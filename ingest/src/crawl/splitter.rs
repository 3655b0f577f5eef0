//! Opens the compound in a record that no crawl has made: one in a pipeline, a request or a file of records.

use std::sync::Arc;

use pipelet_api::{Attachment, Error, Record, Split, SplitOptions, Text, Value};

use super::document::{Document, IS_EXPANDED};
use super::listed::failure;
use super::{CompoundLimits, Crawler, Selection};
use crate::filter::file_name;
use crate::spool::Spool;
use crate::{Failure, Feed, Item, Jobs, Place, Portion, flatten, mime};

/// Past this, the members of one record wait on disk.
const HELD_BYTES: u64 = 32 << 20;

#[derive(Clone, Default)]
pub struct Splitter {
    pub jobs: Arc<Jobs>,
    pub limits: CompoundLimits,
    pub keep_os_clutter: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum SplitError {
    #[error("no handler opens {0}; `millrace plugins` lists the types")]
    NoHandler(Text),
    #[error("{}", .0.cause)]
    Unreadable(Failure),
    #[error(
        "it has more than {0} members; if that is as it should be, raise --max-split-members, or limits.split_members under serve"
    )]
    TooManyMembers(usize),
    #[error(transparent)]
    Spool(#[from] std::io::Error),
}

impl Splitter {
    /// The feed, with each compound replaced by its members.
    pub fn expand(self, feed: Feed, options: SplitOptions) -> Feed {
        let shared = Arc::new((self, options));
        Box::new(feed.map(move |portion| {
            let shared = Arc::clone(&shared);
            Box::new(portion.flat_map(move |item| {
                let Item::Record(record, place) = item else { return vec![item] };
                match shared.0.open(&record, Some(&place), &shared.1) {
                    Ok(items) => items.unwrap_or_else(|| vec![Item::Record(record, place)]),
                    Err(SplitError::Unreadable(failure)) => vec![Item::Failed(failure)],
                    Err(cause) => vec![Item::Failed(Failure { place, cause: cause.to_string() })],
                }
            })) as Portion
        }))
    }

    /// All that takes the record's place, at once. `None` if it is no compound.
    pub fn split(&self, record: &Record, options: &SplitOptions) -> Result<Option<Vec<Split>>, SplitError> {
        let Some(items) = self.open(record, None, options)? else { return Ok(None) };
        let (mut parts, mut held, mut spool, mut spooled) = (Vec::new(), 0, Spool::default(), Vec::new());
        for item in flatten(Box::new(std::iter::once(Box::new(items.into_iter()) as Portion))) {
            let (mut record, error) = match item {
                Item::Record(record, _) => (record, None),
                Item::Failed(Failure { place, cause }) => (bare(record, place), Some(Error::new(cause))),
                _ => continue,
            };
            if parts.len() == self.limits.split_members {
                return Err(SplitError::TooManyMembers(parts.len()));
            }
            let in_memory =
                record.attachments().find_map(|(name, it)| Some((name.clone(), it.in_memory()?.clone())));
            if let Some((name, bytes)) = in_memory {
                held += bytes.len() as u64;
                if held > HELD_BYTES {
                    record.remove_attachment(&name);
                    spooled.push((parts.len(), name, spool.size(), bytes.len() as u64));
                    spool.push(&bytes)?;
                }
            }
            parts.push(Split { record, error: error.into() });
        }
        let spool = spool.finish()?;
        for (index, name, offset, size) in spooled {
            parts[index].record.set_attachment(name, spool.part(offset, size)?);
        }
        Ok(Some(parts))
    }

    fn open(
        &self,
        record: &Record,
        place: Option<&Place>,
        options: &SplitOptions,
    ) -> Result<Option<Vec<Item>>, SplitError> {
        if record.get(IS_EXPANDED).and_then(Value::as_bool) == Some(true) {
            return Ok(None);
        }
        let text = |name: &str| record.get(name).and_then(Value::as_text).cloned();
        let handlers = self.jobs.of_source(text(Record::SOURCE).as_deref());
        let name = options.content.as_ref().unwrap_or(&handlers.content);
        let Some(content) = record.attachment(name).cloned().or_else(|| text(name).map(Attachment::from))
        else {
            return Ok(None);
        };
        let id: Text = record
            .id()
            .map(Into::into)
            .or_else(|| Some(place?.to_string().into()))
            .or_else(|| text("Filename"))
            .unwrap_or_default();
        let document = Document {
            trail: None,
            source: text(Record::SOURCE),
            path: text("Path").unwrap_or_else(|| id.clone()),
            name: text("Filename").unwrap_or_else(|| file_name(&id).into()),
            size: content.size().unwrap_or(0),
            modified: None,
            content,
            membership: None,
            is_wanted: true,
            share: None,
            id,
        };
        let crawler = Arc::new(Crawler {
            handlers: Arc::clone(handlers),
            selection: Selection { keep_os_clutter: self.keep_os_clutter, ..Selection::default() },
            keep_compounds: options.keep_compounds,
            is_shallow: options.is_shallow,
            limits: self.limits,
            ..Crawler::default()
        });
        let examined = mime::examine(&document.name, &document.content)
            .map_err(|cause| SplitError::Unreadable(failure(&document.id, cause)))?;
        let stated = text("MimeType");
        let stated = stated.as_deref().and_then(|it| it.split(';').next()).map(str::trim);
        let mut types = examined.mime_type.into_iter().chain(stated.filter(|_| examined.is_vague()));
        let handler = match &options.mime_type {
            Some(wanted) => {
                let handler = handlers.get(wanted).ok_or_else(|| SplitError::NoHandler(wanted.clone()))?;
                types.any(|found| found.eq_ignore_ascii_case(wanted)).then_some(handler)
            }
            None => types.find_map(|found| document.handler_for(found, &crawler)),
        };
        if handler.is_none() {
            return Ok(None);
        }
        let finding = document.find(record.clone(), handler, examined, &crawler, None);
        Ok(Some(finding.map_err(SplitError::Unreadable)?.into_items()))
    }
}

/// What stands for a member that cannot be read.
fn bare(compound: &Record, place: Place) -> Record {
    let mut record = Record::new();
    record.set(Record::ID, place.input);
    record.extend(compound.subset(&[Record::SOURCE.into()]));
    record
}
