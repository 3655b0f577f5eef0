//! What is left of a compound's share while its members are listed, and the unpacking of streamed ones.

use std::io::{self, Read};
use std::sync::Arc;

use pipelet_api::Attachment;

use super::compound::Compound;
use super::limits::Refusal;
use crate::spool;

/// What a streamed member that is named as a compound gets for each of its bytes. It only has to be enough
/// for most, since too little costs no more than a second pass.
const NESTED_RATIO: u64 = 64;

pub struct Share {
    pub left: u64,
    /// Something has not fitted.
    pub is_passed: bool,
    /// Why nothing more may be unpacked.
    pub refusal: Option<Refusal>,
    compound: Arc<Compound>,
    /// It may have the outermost compound added up, so it is not itself part of that.
    may_appeal: bool,
}

impl Share {
    pub fn of(compound: &Arc<Compound>, may_appeal: bool) -> Self {
        let (left, compound) = (compound.expansion.share, Arc::clone(compound));
        Self { left, is_passed: false, refusal: None, compound, may_appeal }
    }

    /// Takes the bytes if they fit.
    pub fn take(&mut self, bytes: u64) -> bool {
        let rest = self.left.checked_sub(bytes);
        self.left = rest.unwrap_or(self.left);
        self.is_passed |= rest.is_none();
        rest.is_some()
    }

    /// For bytes that the listing cannot go on without.
    pub fn spend(&mut self, bytes: u64) -> bool {
        if !self.take(bytes) {
            let appeal = self.may_appeal.then(|| self.compound.check_outermost().err());
            self.refusal = appeal.unwrap_or_else(|| Some(self.compound.too_large()));
        }
        self.refusal.is_none()
    }

    /// Sets a share aside for a streamed member, as there is no telling how many will follow it.
    pub fn grant(&mut self, size: u64) -> u64 {
        let granted = size.saturating_mul(NESTED_RATIO).min(self.left / 2);
        self.left -= granted;
        granted
    }

    /// A streamed member's content, in a form that lasts. A declared size has been spent already.
    pub fn keep(&mut self, content: &Attachment) -> io::Result<Attachment> {
        let kept = match (content.random_access_in_place()?, content.size()) {
            (Some(_), _) => return Ok(content.clone()),
            (None, Some(size)) => spool::keep(&mut content.reader()?.take(size))?,
            (None, None) => spool::keep(&mut Spending { stream: content.reader()?, share: self })?,
        };
        Ok(kept.into())
    }
}

struct Spending<'a, R> {
    stream: R,
    share: &'a mut Share,
}

impl<R: Read> Read for Spending<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stream.read(buffer)?;
        if self.share.spend(read as u64) { Ok(read) } else { Err(io::ErrorKind::FileTooLarge.into()) }
    }
}
