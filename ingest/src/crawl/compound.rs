//! An opened compound: what its members have in common.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::{Attachment, Map, Member, RandomAccess, Seq, Text, Value};

use super::Crawler;
use super::document::Document;
use super::expansion::Expansion;
use super::limits::Refusal;
use super::listed::{self, failure};
use super::members::{FoundMember, MemberListing};
use super::share::Share;
use crate::configuration::{Fact, Mismatch};
use crate::delta::stamp::{self, Stamp};
use crate::delta::{Mark, Tracked, Witness};
use crate::filter::{INTO_COMPOUND, file_name};
use crate::{Failure, Feed, Handler, Item};

/// Records get copies of its texts. Clones would have every thread count on the same cache line.
pub struct Compound {
    pub crawler: Arc<Crawler>,
    pub handler: Arc<Handler>,
    pub id: Text,
    /// What the filters see.
    pub trail: Text,
    pub name: Text,
    pub content: Attachment,
    pub expansion: Expansion,
    source: Option<Text>,
    path: Text,
    /// What its members inherit.
    estate: Map,
    /// The outermost compound's ID, and then the path of each further one inside the one before.
    chain: Vec<String>,
    /// `None` if this is the outermost.
    outermost: Option<Arc<Compound>>,
}

impl Compound {
    /// `seekable` is the content, if it has been made so already.
    pub fn new(
        document: &Document,
        attributes: &Map,
        handler: &Arc<Handler>,
        seekable: Option<RandomAccess>,
        crawler: &Arc<Crawler>,
    ) -> Result<Arc<Self>, Refusal> {
        document.check_depth(crawler)?;
        let (parent, trail) = (document.parent(), document.trail.as_ref().unwrap_or(&document.id));
        let mut chain = parent.map(|parent| parent.chain.clone()).unwrap_or_default();
        chain.push(trail[parent.map_or(0, |parent| parent.trail.len() + INTO_COMPOUND.len())..].to_owned());
        let share = match parent {
            Some(parent) => document.share.unwrap_or_else(|| parent.share_for(document.size)),
            None => crawler.limits.allowance(document.size),
        };
        Ok(Arc::new(Self {
            crawler: Arc::clone(crawler),
            handler: Arc::clone(handler),
            id: document.id.clone(),
            trail: trail.clone(),
            name: document.name.clone(),
            content: seekable.map_or_else(|| document.content.clone(), Attachment::from),
            expansion: Expansion::new(share),
            source: document.source.clone(),
            path: document.path.clone(),
            estate: crawler.handlers.inheritance.estate(attributes),
            chain,
            outermost: parent.map(|parent| Arc::clone(parent.outermost())),
        }))
    }

    pub fn outermost(self: &Arc<Self>) -> &Arc<Self> {
        self.outermost.as_ref().unwrap_or(self)
    }

    /// 1 for the outermost.
    pub fn depth(&self) -> usize {
        self.chain.len()
    }

    pub fn feed(self: Arc<Self>, tracked: Option<&Tracked>) -> Result<Feed, Failure> {
        self.admit().map_err(|refusal| failure(&self.id, refusal))?;
        let mut listing =
            MemberListing::open(&self, Share::of(&self, true)).map_err(|cause| failure(&self.id, cause))?;
        let mut witness = None;
        if let Some((tracker, tracked)) = self.crawler.tracker.as_ref().zip(tracked) {
            let roll = tracker.roll(tracked.row.inside()).map_err(|cause| failure(&self.id, cause))?;
            listing.roll = Some((roll, Arc::clone(&tracked.witness)));
            witness = Some(Arc::clone(&tracked.witness));
        }
        Ok(listed::feed(listing, |member| member.size, move |member| self.open(member, witness.as_ref())))
    }

    fn open(
        self: &Arc<Self>,
        mut found: FoundMember,
        witness: Option<&Arc<Witness>>,
    ) -> Result<Vec<Item>, Failure> {
        let (admitted, row) = (self.admit_member(&found), found.row.take());
        let mut document = self.document(found);
        if let Err(refusal) = admitted {
            return document.unreadable(&self.crawler, refusal);
        }
        let Some(((tracker, row), witness)) = self.crawler.tracker.as_ref().zip(row).zip(witness) else {
            return document.open(&self.crawler, None);
        };
        let stamp = match self.stamp_of(&mut document, row.entry.opened_as.is_some()) {
            Ok(stamp) => stamp,
            Err(cause) => return document.unreadable(&self.crawler, cause),
        };
        match tracker.pass_over(&row.entry, stamp) {
            Some(item) => {
                Ok([item].into_iter().chain(row.entry.owes_deletes.then_some(Mark::DEBT)).collect())
            }
            None => document.open(&self.crawler, Some(Tracked { row, stamp, witness: Arc::clone(witness) })),
        }
    }

    /// It goes by the hash attributes, or else by size and checksum, and by the content where one is missing.
    /// The attributes that are inherited count too, so that a change of rights reaches the index, and the names of those that are gathered.
    fn stamp_of(&self, document: &mut Document, was_opened: bool) -> io::Result<Stamp> {
        let configured = self.handler.rules.gathered.iter().filter(|it| it.is_hash).map(|it| &it.fact);
        let mut facts: Vec<_> = configured.collect();
        // Hash attributes say nothing of what is inside a nested compound.
        if facts.is_empty() || was_opened || self.crawler.is_named_as_compound(&document.name) {
            facts = vec![&Fact::Size, &Fact::Checksum];
        }
        let member = document.membership.as_ref().map(|(_, member)| member);
        let values: Option<Seq> = facts.iter().map(|fact| fact.of(member?, Some(document.size))).collect();
        let own = match values {
            Some(values) => Value::Seq(values),
            None => document.load().and_then(|()| stamp::of_content(&document.content))?.get().into(),
        };
        let inheritance = &self.crawler.handlers.inheritance;
        // A record that cannot be made fails when the member is opened.
        let record =
            (!inheritance.is_empty()).then(|| document.record("").ok()).flatten().unwrap_or_default();
        let names =
            self.handler.rules.gathered.iter().map(|it| &it.name).chain([self.handler.rules.content()]);
        let values = [own, document.path.clone().into(), Value::Map(inheritance.estate(&record))];
        Ok(stamp::of_values(values.into_iter().chain(names.map(Value::from))))
    }

    pub fn document(self: &Arc<Self>, found: FoundMember) -> Document {
        let FoundMember { id, trail, member, content, size, is_wanted, share, .. } = found;
        Document {
            source: self.source.as_deref().map(Text::from),
            path: [&self.path, &trail.as_ref().unwrap_or(&id)[self.trail.len()..]].concat().into(),
            id: id.into(),
            trail: trail.map(Text::from),
            name: file_name(member.path()).into(),
            size,
            modified: member.modified().and_then(|time| Timestamp::from_millisecond(time).ok()),
            content,
            membership: Some((Arc::clone(self), member)),
            is_wanted,
            share,
        }
    }

    /// Adds what a member has beyond a file.
    pub fn describe(
        self: &Arc<Self>,
        member: &Member,
        size: u64,
        mime_type: &str,
        record: &mut Map,
    ) -> Result<(), Mismatch> {
        for (name, value) in member.attributes().iter() {
            if !record.contains(name) {
                record.set(name, value.clone());
            }
        }
        record.set("_compoundRecordId", self.outermost().id.as_str());
        record.set("_compoundPath", self.chain.iter().map(String::as_str).collect::<Seq>());
        self.handler.rules.gather(member, size, mime_type, record)?;
        self.crawler.handlers.inheritance.hand_down(&self.estate, record)
    }
}
