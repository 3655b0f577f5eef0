use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};

use pipelet_api::{Record, Text};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Fault;

/// A record's place on the blackboard. IDs cannot serve, since two records may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Handle(u32);

pub type Handles = SmallVec<[Handle; 4]>;

impl Handle {
    pub(crate) const FIRST: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The whole records of one pipeline call. Its sub-pipelines share it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blackboard {
    #[serde(with = "super::stored::records")]
    records: Vec<Record>,
    notes: Vec<Note>,
    failures: Vec<(Handle, Fault)>,
    /// For each attribute that an `assign` has written to, the stamp of its latest edit.
    written: HashMap<(Handle, Text), u64>,
    last_stamp: u64,
    /// Made when a record is first looked for by ID, which few pipelines do.
    #[serde(skip)]
    ids: Option<Box<IdIndex>>,
}

#[derive(Clone, Debug, Default)]
struct IdIndex {
    /// Every ID that a record has had.
    holders: HashMap<String, BTreeSet<Handle>>,
    /// Records that are new, or may have changed, since the last look.
    unseen: Vec<Handle>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Note {
    origin: Handle,
    failed: bool,
}

impl Blackboard {
    /// Adds a record of the call's input.
    #[inline]
    pub fn add_input(&mut self, record: Record) -> Handle {
        self.add(record, Handle(self.records.len() as u32))
    }

    /// Adds a record that was made from `parent`.
    pub fn add_derived(&mut self, record: Record, parent: Handle) -> Handle {
        self.add(record, self.notes.get(parent.index()).map_or(parent, |note| note.origin))
    }

    #[inline]
    fn add(&mut self, record: Record, origin: Handle) -> Handle {
        self.records.push(record);
        self.notes.push(Note { origin, failed: false });
        let handle = Handle(self.records.len() as u32 - 1);
        self.note_change(handle);
        handle
    }

    #[inline]
    fn note_change(&mut self, record: Handle) {
        if let Some(ids) = &mut self.ids {
            ids.unseen.push(record);
        }
    }

    /// The first record that has this ID, and `is_free`.
    pub(crate) fn find(&mut self, id: &str, is_free: impl Fn(Handle) -> bool) -> Option<Handle> {
        let all = self.handles();
        let ids =
            self.ids.get_or_insert_with(|| Box::new(IdIndex { unseen: all.collect(), ..IdIndex::default() }));
        for record in ids.unseen.drain(..) {
            if let Some(id) = self.records[record.index()].id() {
                ids.holders.entry(id.into_owned()).or_default().insert(record);
            }
        }
        ids.holders
            .get(id)?
            .iter()
            .copied()
            .find(|holder| is_free(*holder) && self.records[holder.index()].id().as_deref() == Some(id))
    }

    pub fn handles(&self) -> impl DoubleEndedIterator<Item = Handle> + ExactSizeIterator + use<> {
        (0..self.records.len() as u32).map(Handle)
    }

    /// The input record from which this one was made.
    #[inline]
    pub fn origin(&self, record: Handle) -> Handle {
        self.notes[record.index()].origin
    }

    /// A failed record keeps its place in variables, but reaches no pipelet and no output.
    #[inline]
    pub fn has_failed(&self, record: Handle) -> bool {
        self.notes[record.index()].failed
    }

    /// Only a record's first failure counts.
    pub(crate) fn fail(&mut self, record: Handle, fault: Fault) {
        if !std::mem::replace(&mut self.notes[record.index()].failed, true) {
            self.failures.push((record, fault));
        }
    }

    #[inline]
    pub fn failures(&self) -> &[(Handle, Fault)] {
        &self.failures
    }

    pub(crate) fn all_have_failed(&self) -> bool {
        self.failures.len() == self.records.len()
    }

    /// A number that is higher than that of every earlier edit.
    pub(crate) fn new_stamp(&mut self) -> u64 {
        self.last_stamp += 1;
        self.last_stamp
    }

    /// Whether an edit is still to be written. Copies of a variable carry the same edit, and writing
    /// it twice would undo what a pipelet did in between.
    pub(crate) fn claim_edit(&mut self, record: Handle, key: &Text, stamp: u64) -> bool {
        let latest = self.written.entry((record, key.clone())).or_default();
        let is_new = *latest < stamp;
        *latest = stamp.max(*latest);
        is_new
    }

    pub(crate) fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.records.iter_mut()
    }

    /// Keeps the records that `used` names and those that they were made from, in their order, and
    /// changes the handles to their new places.
    pub(crate) fn compact(&mut self, mut used: Vec<&mut Handle>) {
        let kept = BTreeSet::from_iter(used.iter().flat_map(|record| [**record, self.origin(**record)]));
        let places: HashMap<_, _> = kept.iter().copied().zip((0..).map(Handle)).collect();
        let moved = |record: Handle| places.get(&record).copied();
        self.records = kept.iter().map(|record| std::mem::take(&mut self.records[record.index()])).collect();
        let note =
            |record: &Handle| Note { origin: places[&self.origin(*record)], ..self.notes[record.index()] };
        self.notes = kept.iter().map(note).collect();
        self.failures.retain_mut(|(record, _)| moved(*record).map(|place| *record = place).is_some());
        let written =
            self.written.drain().filter_map(|((record, key), stamp)| Some(((moved(record)?, key), stamp)));
        (self.written, self.ids) = (written.collect(), None);
        used.iter_mut().for_each(|record| **record = places[record]);
    }

    /// Empties it for the next call, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.records.clear();
        self.notes.clear();
        self.failures.clear();
        self.written.clear();
        self.ids = None;
    }
}

impl Index<Handle> for Blackboard {
    type Output = Record;

    #[inline]
    fn index(&self, handle: Handle) -> &Record {
        &self.records[handle.index()]
    }
}

impl IndexMut<Handle> for Blackboard {
    #[inline]
    fn index_mut(&mut self, handle: Handle) -> &mut Record {
        self.note_change(handle);
        &mut self.records[handle.index()]
    }
}
