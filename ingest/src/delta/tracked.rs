//! Compares a file or member with its row, and puts the marks around what it gives.

use std::sync::Arc;

use super::deletion::{Gone, Part, Witness};
use super::stamp::{self, Stamp};
use super::{Change, Delta, Entry, Holder, Mark, Role, Roll, Row, Stored};
use crate::Item;

/// One crawl's view of the state.
pub(crate) struct Tracker {
    pub delta: Delta,
    /// Of all that decides what a file gives. Under other rules, an unchanged one is looked at again.
    pub rules: Stamp,
}

/// A file or member that must be looked at.
pub(crate) struct Tracked {
    /// As the last run left it.
    pub row: Row,
    pub stamp: Stamp,
    /// The file that it is, or is in.
    pub witness: Arc<Witness>,
}

/// What it has turned out to be.
pub(crate) struct Finding {
    /// What its own record is, or would be if it were wanted.
    pub role: Role,
    pub record: Option<Item>,
    /// With its MIME type.
    pub members: Option<(Item, Stamp)>,
}

impl Finding {
    /// For a crawl that tracks nothing.
    pub fn into_items(self) -> Vec<Item> {
        self.record.into_iter().chain(self.members.map(|(members, _)| members)).collect()
    }
}

impl Tracker {
    /// The place of what is directly in `folder`. With `file`, the run is about that alone.
    pub fn root(&self, source: &str, folder: &str, file: Option<&str>) -> Stored<Arc<Holder>> {
        let state = &self.delta.state;
        let source = state.claim(source)?;
        let root = state.with(|database| database.root(source.number, folder))?;
        if self.delta.reprocesses {
            state.with(|database| database.unsettle(source.number, root, file))?;
        }
        Ok(Arc::new(Holder { source, root, id: String::new() }))
    }

    pub fn has_other_roots(&self, holder: &Holder) -> Stored<bool> {
        Ok(self.delta.state.with(|database| database.count_roots(holder.source.number))? > 1)
    }

    pub fn namesake(&self, holder: &Holder, id: &str) -> Stored<Option<(Entry, String)>> {
        self.delta.state.with(|database| database.namesake(holder.source.number, id))
    }

    pub fn child(&self, holder: &Holder, id: &str) -> Stored<Option<Entry>> {
        self.delta.state.with(|database| database.child(holder, id))
    }

    pub fn roll(&self, holder: Arc<Holder>) -> Stored<Roll> {
        Roll::of(holder, &self.delta.state)
    }

    /// What stands for it, if there is nothing to do.
    pub fn pass_over(&self, entry: &Entry, stamp: Stamp) -> Option<Item> {
        let is_settled = entry.settled == Some(stamp::of_both(stamp, self.rules));
        let gave_nothing = entry.opened_as.is_none() && entry.delivered != Some(stamp);
        (is_settled && !(entry.owes_deletes && self.delta.detects_deletes)).then_some(if gave_nothing {
            Item::Skipped
        } else {
            Item::Unchanged
        })
    }

    /// Whether to ask the operator before something is deleted that may only be out of reach.
    pub fn is_wary(&self) -> bool {
        self.delta.detects_deletes && !self.delta.is_confirmed
    }
}

impl Tracked {
    pub fn items(self, tracker: &Tracker, Finding { role, record, members }: Finding) -> Vec<Item> {
        let (old, mut entry, mut items) = (self.row.entry, self.row.entry, vec![Mark::BEGIN]);
        let (members, opened_as) = members.unzip();
        (entry.settled, entry.owes_deletes, entry.opened_as) = (None, false, opened_as.or(old.opened_as));
        let (has_record, is_delivered) =
            (record.is_some(), old.delivered == Some(self.stamp) && old.record == role);
        let record = record.filter(|_| !is_delivered);
        if record.is_some() {
            (entry.record, entry.delivered) = (role, None);
        }
        if record.is_some() || members.is_some() {
            tracker.delta.state.put_ahead(self.row.with(entry));
        } else {
            items.push(if has_record { Item::Unchanged } else { Item::Skipped });
        }
        if let Some(record) = record {
            entry.delivered = Some(self.stamp);
            // A member that keeps failing must not make its mail go out again and again.
            match members {
                Some(_) => items.extend([Mark::BEGIN, record, Mark::end(Change::Put(self.row.with(entry)))]),
                None => items.push(record),
            }
        }
        if members.is_none() && old.opened_as.is_some() {
            items.push(self.gone(Part::Members));
        }
        if role == Role::Archive && entry.record == Role::Document {
            items.push(self.gone(Part::Record));
        }
        items.extend(members);
        entry.settled = Some(stamp::of_both(self.stamp, tracker.rules));
        items.push(Mark::end(Change::Put(Row { entry, ..self.row })));
        items
    }

    fn gone(&self, part: Part) -> Item {
        let (holder, witness) = (Arc::clone(&self.row.holder), Arc::clone(&self.witness));
        Mark::gone(Gone { holder, ids: vec![self.row.id.as_str().into()], part, witness })
    }
}
