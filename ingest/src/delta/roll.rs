//! The roll call of one folder or compound.

use std::sync::Arc;

use super::deletion::{Gone, Part, Witness};
use super::{Entry, Holder, State, Stored};

/// What was in it, less what the listing has found so far.
pub(crate) struct Roll {
    pub holder: Arc<Holder>,
    /// Sorted, which takes half the memory of a map.
    known: Vec<(Box<str>, Option<Entry>)>,
    /// Where the next one probably is.
    next: usize,
}

impl Roll {
    pub fn of(holder: Arc<Holder>, state: &State) -> Stored<Self> {
        Ok(Self { known: state.with(|database| database.children(&holder))?, holder, next: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Notes that it is still there.
    pub fn strike(&mut self, id: &str) -> Option<Entry> {
        let place = match self.known.get(self.next) {
            Some((known, _)) if **known == *id => self.next,
            _ => self.known.binary_search_by(|(known, _)| (**known).cmp(id)).ok()?,
        };
        self.next = place + 1;
        self.known[place].1.take()
    }

    /// Only for a listing that was complete.
    pub fn into_gone(self, witness: impl FnOnce() -> Arc<Witness>) -> Option<Gone> {
        let ids: Vec<_> = self.known.into_iter().filter_map(|(id, entry)| entry.map(|_| id)).collect();
        (!ids.is_empty()).then(|| Gone { holder: self.holder, ids, part: Part::Whole, witness: witness() })
    }
}
