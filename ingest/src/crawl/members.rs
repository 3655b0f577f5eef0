//! Lists a compound's members: gives each its ID, applies the selection, and adds up their sizes.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::Arc;

use pipelet_api::{Attachment, Member, MemberContent, Members};

use super::compound::Compound;
use super::listed::{Listed, failure};
use super::names::DistinctIds;
use crate::filter::{INTO_COMPOUND, relative};

/// A member that is still packed.
pub struct FoundMember {
    pub id: String,
    pub member: Member,
    pub content: Attachment,
    pub size: u64,
    pub is_wanted: bool,
    /// It fits in what the members before it have left of their compound's share.
    pub is_within_share: bool,
}

pub struct MemberListing {
    compound: Arc<Compound>,
    members: Members,
    ids: DistinctIds,
    share_left: u64,
}

impl MemberListing {
    pub fn open(compound: &Arc<Compound>) -> pipelet_api::Result<Self> {
        let members = compound.handler.open(&compound.name, &compound.content)?;
        let share_left = compound.expansion.share;
        Ok(Self { compound: Arc::clone(compound), members, ids: DistinctIds::default(), share_left })
    }

    fn list(&mut self, member: Member) -> Listed<FoundMember> {
        let path = relative(member.path());
        let id = [&self.compound.id, INTO_COMPOUND, path].concat();
        let is_rejected = self.rejects(&id, id.len() - path.len());
        let is_wanted = self.compound.crawler.selection.filter.includes(&id);
        // Even a rejected member takes its ID, so that no ID depends on the filter.
        let id = self.ids.claim(id);
        let content = match member.content() {
            MemberContent::Readable(content) if !is_rejected => content.clone(),
            MemberContent::Unreadable(cause) if !is_rejected => {
                return self.unreadable(id, path, is_wanted, cause);
            }
            _ => return Listed::Skipped,
        };
        let size = match content.size().map_or_else(|| self.measure(&content), Ok) {
            Ok(size) => size,
            Err(cause) => return self.unreadable(id, path, is_wanted, cause),
        };
        let is_within_share = size <= self.share_left;
        if is_within_share {
            self.share_left -= size;
        }
        Listed::Found(FoundMember { id, member, content, size, is_wanted, is_within_share })
    }

    /// A compound has no folders to prune, so each member answers for those in its path.
    fn rejects(&self, id: &str, path_start: usize) -> bool {
        let folder_ends = id[path_start..].match_indices('/').map(|(end, _)| path_start + end);
        folder_ends.chain([id.len()]).any(|end| self.compound.crawler.selection.rejects(&id[..end]))
    }

    fn unreadable(
        &self,
        id: String,
        path: &str,
        is_wanted: bool,
        cause: impl Display,
    ) -> Listed<FoundMember> {
        if is_wanted || self.compound.crawler.is_named_as_compound(path) {
            Listed::Failed(failure(id, cause))
        } else {
            Listed::Skipped
        }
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
        Some(match self.members.next()? {
            Ok(member) => self.list(member),
            Err(cause) => Listed::Failed(failure(&self.compound.id, cause)),
        })
    }
}
