//! Holds an archive, with all that is nested in it, to its allowance of unpacked bytes.
//!
//! One counter would be simpler, but nested archives are opened in parallel, and whichever came
//! last would be refused. So each compound has a fixed share. Its members use that up in their
//! order, and what they leave is divided among them by size, for what they in turn may hold.
//!
//! A share can be too small for an honest member. Before any is refused, one thread therefore adds
//! up the whole outermost archive, and if that is within its allowance, all is let through.

use std::sync::{Arc, OnceLock};

use super::compound::Compound;
use super::limits::Refusal;
use super::listed::Listed;
use super::members::{FoundMember, MemberListing};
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
        let add_up =
            || self.found_members().filter(|found| found.is_within_share).map(|found| found.size).sum();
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

    fn check_outermost(self: &Arc<Self>) -> Result<(), Refusal> {
        let outermost = self.outermost();
        if *outermost.expansion.fits_as_a_whole.get_or_init(|| outermost.fits_its_share()) {
            return Ok(());
        }
        let (archive, allowance) = (outermost.id.to_string(), outermost.expansion.share);
        Err(Refusal::TooLarge { archive, allowance, ratio: self.crawler.limits.ratio })
    }

    /// Unpacks only the nested compounds, and stops at the first byte too many.
    fn fits_its_share(self: &Arc<Self>) -> bool {
        let mut left = self.expansion.share;
        let mut open = vec![(Arc::clone(self), self.found_members())];
        while let Some((compound, members)) = open.last_mut() {
            let Some(member) = members.next() else {
                open.pop();
                continue;
            };
            let Some(rest) = left.checked_sub(member.size) else {
                return false;
            };
            left = rest;
            if let Some(nested) = compound.nested(member) {
                open.push((Arc::clone(&nested), nested.found_members()));
            }
        }
        true
    }

    /// What cannot be read counts for nothing here. The crawl itself reports it.
    fn found_members(self: &Arc<Self>) -> impl Iterator<Item = FoundMember> + use<> {
        MemberListing::open(self).into_iter().flatten().filter_map(Listed::found)
    }

    fn nested(self: &Arc<Self>, member: FoundMember) -> Option<Arc<Self>> {
        let document = self.document(member);
        let examined = mime::examine(&document.name, &document.content).ok()?;
        Self::new(&document, examined, &self.crawler, Some(self))?.ok()
    }
}
