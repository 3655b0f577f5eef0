//! Compares a file or member with its row, and puts the marks around what it gives.

use std::collections::{HashMap, hash_map};
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::deletion::{Gone, Part, Witness};
use super::stamp::{self, Stamp};
use super::{Change, Delta, Entry, Holder, Mark, Role, Roll, Row, Stored, lock};
use crate::crawl::text_of;
use crate::{Item, real_path};

/// One crawl's view of the state.
pub(crate) struct Tracker {
    pub delta: Delta,
    /// Of all that decides what a file gives. Under other rules, an unchanged one is looked at again.
    /// Its recipe may change, as that costs only such a look.
    rules: Stamp,
    /// For each source in use, the number of each root, by where its path leads now.
    roots: Mutex<HashMap<i64, HashMap<PathBuf, i64>>>,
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
    pub mime_type: Stamp,
    /// What its own record is, or would be if it were wanted.
    pub role: Role,
    pub own: Option<Item>,
    pub members: Option<Item>,
}

impl Finding {
    /// For a crawl that tracks nothing.
    pub fn into_items(self) -> Vec<Item> {
        self.own.into_iter().chain(self.members).collect()
    }
}

impl Tracker {
    pub fn new(delta: Delta, rules: impl Debug) -> Self {
        Self { delta, rules: stamp::of_bytes(format!("{rules:?}").as_bytes()), roots: Mutex::default() }
    }

    /// The place of what is directly in `folder`. With `file`, the run is about that alone.
    ///
    /// A new root is stored as it is `spelled`, so that it stays the same when a link in that is repointed.
    pub fn root(
        &self,
        source: &str,
        folder: &Path,
        spelled: &Path,
        file: Option<&str>,
    ) -> Stored<Arc<Holder>> {
        let (state, mut sources) = (&self.delta.state, lock(&self.roots));
        let source = state.claim(source)?;
        let roots = match sources.entry(source.number) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => {
                let stored = state.with(|database| database.roots(source.number))?.into_iter();
                place.insert(
                    stored.filter_map(|(root, path)| Some((real_path(path.as_ref()).ok()?, root))).collect(),
                )
            }
        };
        let root = match roots.get(folder) {
            Some(root) => *root,
            None => state.with(|database| database.root(source.number, &text_of(spelled.as_os_str())))?,
        };
        roots.insert(folder.into(), root);
        if self.delta.reprocesses {
            state.with(|database| database.unsettle(source.number, root, file))?;
        }
        Ok(Arc::new(Holder { source, root, id: String::new() }))
    }

    pub fn has_other_roots(&self, holder: &Holder) -> bool {
        lock(&self.roots).get(&holder.source.number).is_some_and(|roots| roots.len() > 1)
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
    pub fn items(self, tracker: &Tracker, finding: Finding) -> Vec<Item> {
        let Finding { mime_type, role, own, members } = finding;
        let (old, is_wanted) = (self.row.entry, own.is_some());
        let own = own.filter(|_| old.delivered != Some(self.stamp) || old.record != role);
        let opened_as = if members.is_some() { Some(mime_type) } else { old.opened_as };
        let unsettled = Entry { settled: None, owes_deletes: false, opened_as, ..old };
        let (under_way, delivered) = match own {
            Some(_) => (
                Entry { record: role, delivered: None, ..unsettled },
                Entry { record: role, delivered: Some(self.stamp), ..unsettled },
            ),
            None => (unsettled, unsettled),
        };
        let settled = Entry { settled: Some(stamp::of_both(self.stamp, tracker.rules)), ..delivered };

        // Members stay where a filter has left their compound closed, and nothing takes their place.
        let has_lost_members =
            members.is_none() && old.opened_as.is_some_and(|was| was != mime_type || is_wanted);
        let has_lost_record = role == Role::Archive && delivered.record == Role::Document;
        let mut items = vec![Mark::BEGIN];
        items.extend(has_lost_members.then(|| self.gone(Part::Members)));
        items.extend(has_lost_record.then(|| self.gone(Part::Record)));
        if own.is_some() || members.is_some() {
            tracker.delta.state.put_ahead(self.row.with(under_way));
        }
        match (own, members) {
            (None, None) => items.push(if is_wanted { Item::Unchanged } else { Item::Skipped }),
            (Some(only), None) | (None, Some(only)) => items.push(only),
            // A member that keeps failing must not make its mail go out again and again.
            (Some(own), Some(members)) => {
                items.extend([Mark::BEGIN, own, Mark::end(Change::Put(self.row.with(delivered))), members]);
            }
        }
        items.push(Mark::end(Change::Put(Row { entry: settled, ..self.row })));
        items
    }

    fn gone(&self, part: Part) -> Item {
        let (holder, witness) = (Arc::clone(&self.row.holder), Arc::clone(&self.witness));
        Mark::gone(Gone { holder, ids: vec![self.row.id.as_str().into()], part, witness })
    }
}
