//! Holds an archive, with all that is nested in it, to its allowance of unpacked bytes.
//!
//! One counter would be simpler, but nested archives are opened in parallel, and whichever came
//! last would be refused. So each compound has a fixed share. Its members use that up in their
//! order, and what they leave is divided among them by size, for what they in turn may hold.
//!
//! A streamed member cannot wait for that, and gets a share as it is listed.
//!
//! A share can be too small for an honest member. Before any is refused, one thread therefore adds
//! up the whole outermost archive, and if that is within its allowance, all is let through.

use std::sync::{Arc, OnceLock};

use pipelet_api::Map;

use super::compound::Compound;
use super::limits::Refusal;
use super::listed::Listed;
use super::members::{FoundMember, MemberListing};
use super::share::Share;
use crate::mime;

/// Few honest archives go this deep. Here a compound is added up before it is opened, so that a bomb
/// is refused by its branches and not by each of its millions of leaves.
const SUSPECT_DEPTH: usize = 4;

pub struct Expansion {
    /// The bytes that this compound may unpack to. The outermost has the whole allowance.
    pub share: u64,
    used_by_members: OnceLock<u64>,
    fits_as_a_whole: OnceLock<bool>,
}

impl Expansion {
    pub fn new(share: u64) -> Self {
        Self { share, used_by_members: OnceLock::new(), fits_as_a_whole: OnceLock::new() }
    }
}

impl Compound {
    /// The share of a member that has turned out to be a compound.
    pub fn share_for(self: &Arc<Self>, size: u64) -> u64 {
        let add_up = || {
            let Some(mut members) = self.survey() else { return 0 };
            members.by_ref().for_each(drop);
            self.expansion.share - members.share.left
        };
        let used = *self.expansion.used_by_members.get_or_init(add_up);
        let spare = self.expansion.share - used;
        (u128::from(spare) * u128::from(size.min(used)) / u128::from(used.max(1))) as u64
    }

    pub fn admit_member(self: &Arc<Self>, member: &FoundMember) -> Result<(), Refusal> {
        if member.is_within_share { Ok(()) } else { self.check_outermost() }
    }

    pub fn admit(self: &Arc<Self>) -> Result<(), Refusal> {
        if self.depth() != SUSPECT_DEPTH {
            return Ok(());
        }
        self.check_outermost().or_else(|refusal| if self.fits_its_share() { Ok(()) } else { Err(refusal) })
    }

    pub fn check_outermost(self: &Arc<Self>) -> Result<(), Refusal> {
        let outermost = self.outermost();
        let fits = *outermost.expansion.fits_as_a_whole.get_or_init(|| outermost.fits_its_share());
        if fits { Ok(()) } else { Err(self.too_large()) }
    }

    pub fn too_large(self: &Arc<Self>) -> Refusal {
        let outermost = self.outermost();
        let (archive, allowance) = (outermost.id.to_string(), outermost.expansion.share);
        Refusal::TooLarge { archive, allowance, ratio: self.crawler.limits.ratio }
    }

    /// Unpacks only nested compounds and streamed members, and stops at the first byte too many.
    fn fits_its_share(self: &Arc<Self>) -> bool {
        let mut left = self.expansion.share;
        let mut open = Vec::from_iter(self.survey());
        while let Some(members) = open.last_mut() {
            members.share.left = left;
            let listed = members.next();
            if members.share.is_passed {
                return false;
            }
            left = members.share.left;
            match listed {
                None => drop(open.pop()),
                Some(Listed::Found(member)) => {
                    left += member.share.unwrap_or(0);
                    let nested = members.compound.nested(member);
                    open.extend(nested.and_then(|nested| nested.survey()));
                }
                Some(Listed::Ready(_)) => {}
            }
        }
        true
    }

    /// What cannot be read counts for nothing here. The crawl itself reports it.
    fn survey(self: &Arc<Self>) -> Option<MemberListing> {
        MemberListing::open(self, Share::of(self, false)).ok()
    }

    fn nested(self: &Arc<Self>, member: FoundMember) -> Option<Arc<Self>> {
        let document = self.document(member);
        let examined = mime::examine(&document.name, &document.content).ok()?;
        let handler = document.handler_for(examined.mime_type?, &self.crawler)?;
        Self::new(&document, &Map::new(), handler, examined.seekable, &self.crawler).ok()
    }
}
