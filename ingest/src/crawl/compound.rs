//! An opened compound: what its members have in common.

use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::{Attachment, Seq, Text};

use super::Crawler;
use super::document::Document;
use super::expansion::Expansion;
use super::limits::Refusal;
use super::listed::{self, Opened, failure};
use super::members::{FoundMember, MemberListing};
use super::share::Share;
use crate::filter::{INTO_COMPOUND, file_name};
use crate::mime::Examined;
use crate::{Failure, Feed, Handler, Item};

/// Records get copies of its texts. Clones would have every thread count on the same cache line.
pub struct Compound {
    pub crawler: Arc<Crawler>,
    pub handler: Arc<Handler>,
    pub id: Text,
    pub name: Text,
    pub content: Attachment,
    pub expansion: Expansion,
    source: Text,
    path: Text,
    /// The outermost compound's ID, and then the path of each further one inside the one before.
    chain: Vec<String>,
    /// `None` if this is the outermost.
    outermost: Option<Arc<Compound>>,
}

impl Compound {
    /// `None` if no handler takes the document's type, or there is nothing to open in a mail at the depth limit.
    pub fn new(
        document: &Document,
        examined: Examined,
        crawler: &Arc<Crawler>,
        parent: Option<&Arc<Self>>,
    ) -> Option<Result<Arc<Self>, Refusal>> {
        let handler = crawler.handlers.shared(examined.mime_type?)?;
        let mut chain = parent.map(|parent| parent.chain.clone()).unwrap_or_default();
        if chain.len() >= crawler.limits.depth {
            let is_empty =
                || handler.instance.open(&document.name, &document.content).is_ok_and(|it| it.count() == 0);
            return (!(handler.is_document && is_empty()))
                .then_some(Err(Refusal::TooDeep(crawler.limits.depth)));
        }
        chain
            .push(document.id[parent.map_or(0, |parent| parent.id.len() + INTO_COMPOUND.len())..].to_owned());
        let share = match parent {
            Some(parent) => document.share.unwrap_or_else(|| parent.share_for(document.size)),
            None => crawler.limits.allowance(document.size),
        };
        Some(Ok(Arc::new(Self {
            crawler: Arc::clone(crawler),
            handler: Arc::clone(handler),
            id: document.id.clone(),
            name: document.name.clone(),
            content: examined.seekable.map_or_else(|| document.content.clone(), Attachment::from),
            expansion: Expansion::new(share),
            source: document.source.clone(),
            path: document.path.clone(),
            chain,
            outermost: parent.map(|parent| Arc::clone(parent.outermost())),
        })))
    }

    pub fn outermost(self: &Arc<Self>) -> &Arc<Self> {
        self.outermost.as_ref().unwrap_or(self)
    }

    /// 1 for the outermost.
    pub fn depth(&self) -> usize {
        self.chain.len()
    }

    pub fn feed(self: Arc<Self>) -> Result<Feed, Failure> {
        self.admit().map_err(|refusal| failure(&self.id, refusal))?;
        let listing =
            MemberListing::open(&self, Share::of(&self, true)).map_err(|cause| failure(&self.id, cause))?;
        Ok(listed::feed(listing, |member| member.size, move |member| self.open(member)))
    }

    fn open(self: &Arc<Self>, found: FoundMember) -> Result<Opened, Failure> {
        match self.admit_member(&found) {
            Ok(()) => self.document(found).open(&self.crawler, Some(self)),
            Err(_) if !found.is_wanted && !self.crawler.is_named_as_compound(found.member.path()) => {
                Ok(Item::Skipped.into())
            }
            Err(refusal) => Err(failure(found.id, refusal)),
        }
    }

    pub fn document(self: &Arc<Self>, found: FoundMember) -> Document {
        let FoundMember { id, member, content, size, is_wanted, share, .. } = found;
        let mut attributes = member.attributes().clone();
        attributes.set("_compoundRecordId", self.outermost().id.as_str());
        attributes.set("_compoundPath", self.chain.iter().map(String::as_str).collect::<Seq>());
        Document {
            source: self.source.as_str().into(),
            path: [&self.path, &id[self.id.len()..]].concat().into(),
            id: id.into(),
            name: file_name(member.path()).into(),
            size,
            modified: member.modified().and_then(|time| Timestamp::from_millisecond(time).ok()),
            content,
            attributes,
            is_wanted,
            share,
        }
    }
}
