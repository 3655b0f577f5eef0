//! Counts the bytes that a transformation holds, against its limit.

use std::cell::Cell;

use super::{Failure, Ran};
use crate::xslt::TransformErrorKind as Kind;

pub(super) struct Memory {
    used: Cell<usize>,
    limit: usize,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        Self { used: Cell::new(0), limit }
    }

    #[inline]
    pub fn account(&self) -> Account<'_> {
        Account { memory: self, bytes: 0 }
    }

    #[inline]
    pub fn charge(&self, bytes: usize) -> Ran<Account<'_>> {
        let mut account = self.account();
        account.set(bytes)?;
        Ok(account)
    }
}

/// Bytes that count until it is dropped.
pub(super) struct Account<'r> {
    memory: &'r Memory,
    bytes: usize,
}

impl Account<'_> {
    #[inline]
    pub fn set(&mut self, bytes: usize) -> Ran {
        let Memory { used, limit } = self.memory;
        used.set(used.get() - self.bytes + bytes);
        self.bytes = bytes;
        if used.get() > *limit { Err(Failure::new(Kind::TooLarge(*limit))) } else { Ok(()) }
    }

    /// They count until the transformation ends.
    pub fn keep(mut self) {
        self.bytes = 0;
    }
}

impl Drop for Account<'_> {
    #[inline]
    fn drop(&mut self) {
        self.memory.used.update(|used| used - self.bytes);
    }
}
