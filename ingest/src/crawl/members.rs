//! Lists a compound's members: gives each its ID, applies the selection, and adds up their sizes.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::Arc;

use pipelet_api::{Attachment, Member, MemberContent, Members};

use super::compound::Compound;
use super::listed::{Listed, failure};
use super::names::DistinctIds;
use super::share::Share;
use crate::Item;
use crate::delta::{Mark, Roll, Row, Witness};
use crate::filter::{INTO_COMPOUND, relative};

/// A member that is still packed.
pub struct FoundMember {
    pub id: String,
    /// What the filters see, where key attributes make that another than the ID.
    pub trail: Option<String>,
    pub member: Member,
    pub content: Attachment,
    pub size: u64,
    pub is_wanted: bool,
    /// It fits in what the members before it have left of their compound's share.
    pub is_within_share: bool,
    /// What a streamed member may unpack to.
    pub share: Option<u64>,
    /// What the delta state has of it.
    pub row: Option<Row>,
}

#[derive(Debug, thiserror::Error)]
#[error("its end is missing, so none of its members is deleted; if it is complete, give --confirm-deletes")]
struct LacksEnd;

pub struct MemberListing {
    pub compound: Arc<Compound>,
    pub share: Share,
    pub roll: Option<(Roll, Arc<Witness>)>,
    /// `None` once the listing has ended early.
    members: Option<Members>,
    ids: DistinctIds,
    lacks_end: bool,
}

impl MemberListing {
    pub fn open(compound: &Arc<Compound>, share: Share) -> pipelet_api::Result<Self> {
        let members = Some(compound.handler.instance.open(&compound.name, &compound.content)?);
        Ok(Self {
            compound: Arc::clone(compound),
            share,
            roll: None,
            members,
            ids: DistinctIds::default(),
            lacks_end: false,
        })
    }

    /// `None` for a folder, or on a refusal.
    fn list(&mut self, member: Member) -> Option<Listed<FoundMember>> {
        self.lacks_end |= member.is_missing_end();
        // Even to pass over a streamed member is to unpack it.
        let streamed =
            if let MemberContent::Streamed(content) = member.content() { content.size() } else { None };
        let is_folder = matches!(member.content(), MemberContent::Skipped) && member.path().ends_with('/');
        if !self.share.spend(member.overhead().saturating_add(streamed.unwrap_or(0))) || is_folder {
            return None;
        }
        let path = relative(member.path());
        let (compound, filter) = (&self.compound, &self.compound.handler.rules.filter);
        let trail = [&compound.trail, INTO_COMPOUND, path].concat();
        let is_rejected = self.rejects(&trail, trail.len() - path.len());
        let is_wanted = compound.crawler.selection.filter.includes(&trail) && filter.globs.includes(path);
        let (id, trail) = match compound.handler.rules.key(&member) {
            None if compound.trail == compound.id => (trail, None),
            key => ([&compound.id, INTO_COMPOUND, key.as_deref().unwrap_or(path)].concat(), Some(trail)),
        };
        // Even a rejected member takes its ID, so that no ID depends on the filter.
        let id = self.ids.claim(id, compound.id.len() + INTO_COMPOUND.len());
        let row = self.roll.as_mut().map(|(roll, _)| Row {
            entry: roll.strike(&id).unwrap_or_default(),
            holder: Arc::clone(&roll.holder),
            id: id.clone(),
        });
        let (content, is_streamed) = match member.content() {
            MemberContent::Readable(content) if !is_rejected => (Ok(content.clone()), false),
            MemberContent::Streamed(content) if !is_rejected => (self.share.keep(content), true),
            MemberContent::Unreadable(cause) if !is_rejected => (Err(cause.clone().into()), false),
            _ => return Some(Listed::Ready(Item::Skipped)),
        };
        let sized = content.and_then(|it| Ok((it.size().map_or_else(|| self.measure(&it), Ok)?, it)));
        let (size, content) = match sized {
            Ok(sized) => sized,
            Err(cause) => return Some(self.unreadable(id, path, is_wanted, cause)),
        };
        let is_within_share = is_streamed || self.share.take(size);
        let may_hold_more = is_streamed && self.compound.crawler.is_named_as_compound(path);
        let share = is_streamed.then(|| if may_hold_more { self.share.grant(size) } else { 0 });
        Some(Listed::Found(FoundMember {
            id,
            trail,
            member,
            content,
            size,
            is_wanted,
            is_within_share,
            share,
            row,
        }))
    }

    /// A compound has no folders to prune, so each member answers for those in its path.
    fn rejects(&self, trail: &str, path_start: usize) -> bool {
        let (selection, own) = (&self.compound.crawler.selection, &self.compound.handler.rules.filter);
        let folder_ends = trail[path_start..].match_indices('/').map(|(end, _)| path_start + end);
        folder_ends.chain([trail.len()]).any(|end| {
            (own.is_flat && end < trail.len())
                || selection.rejects(&trail[..end])
                || own.globs.excludes(&trail[path_start..end])
        })
    }

    fn unreadable(
        &self,
        id: String,
        path: &str,
        is_wanted: bool,
        cause: impl Display,
    ) -> Listed<FoundMember> {
        if self.compound.crawler.may_matter(is_wanted, path) {
            Listed::Ready(Item::Failed(failure(id, cause)))
        } else {
            Listed::Ready(Item::Skipped)
        }
    }

    fn give_up(&mut self, cause: impl Display) -> Listed<FoundMember> {
        self.members = None;
        Listed::Ready(Item::Failed(failure(&self.compound.id, cause)))
    }

    /// For a format that declares no sizes. It stops as soon as the limit is sure to be passed.
    fn measure(&self, content: &Attachment) -> io::Result<u64> {
        let enough = self.compound.outermost().expansion.share.saturating_add(1);
        io::copy(&mut content.reader()?.take(enough), &mut io::sink())
    }
}

impl Iterator for MemberListing {
    type Item = Listed<FoundMember>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let listed = match self.members.as_mut()?.next() {
                Some(Ok(member)) => self.list(member),
                Some(Err(cause)) => return Some(self.give_up(cause)),
                None => {
                    let (roll, witness) = self.roll.take()?;
                    let gone = roll.into_gone(|| witness)?;
                    let is_wary =
                        self.compound.crawler.tracker.as_ref().is_some_and(|tracker| tracker.is_wary());
                    return Some(if self.lacks_end && is_wary {
                        self.give_up(LacksEnd)
                    } else {
                        Listed::Ready(Mark::gone(gone))
                    });
                }
            };
            if let Some(refusal) = self.share.refusal.take() {
                return Some(self.give_up(format_args!("the rest of it is not read: {refusal}")));
            }
            if listed.is_some() {
                return listed;
            }
        }
    }
}
