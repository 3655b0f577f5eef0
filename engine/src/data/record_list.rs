//! The `records` part of a variable, and how it is kept in step with the blackboard.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pipelet_api::{Map, Record, Text, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Blackboard, Demand, Handle, Handles};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RecordList(pub(crate) SmallVec<[Entry; 1]>);

/// One record, as a variable sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// `None` for a record that `assign` made from XML, until it is first written back.
    pub(crate) handle: Option<Handle>,
    #[serde(with = "super::stored")]
    pub(crate) snapshot: Map,
    /// The attributes that `assign` changed, each with its stamp.
    edits: Vec<(Text, u64)>,
}

impl Entry {
    /// A record whose every attribute was assigned.
    pub(crate) fn assigned(handle: Option<Handle>, snapshot: Map, stamp: u64) -> Self {
        let edits = snapshot.iter().map(|(key, _)| (key.clone(), stamp)).collect();
        Self { handle, snapshot, edits }
    }

    pub(crate) fn id(&self) -> Option<String> {
        self.snapshot.get(Record::ID).and_then(Value::to_str).map(Into::into)
    }

    pub(crate) fn edit(&mut self, key: Text, value: Value, stamp: u64) {
        self.edits.retain(|(edited, _)| *edited != key);
        self.snapshot.set(&key, value);
        self.edits.push((key, stamp));
    }

    /// Exchanges the value at `places` in the snapshot, and the stamp of its attribute's edit, for these.
    pub(crate) fn swap(
        &mut self,
        places: &[usize],
        value: &mut Value,
        stamp: &mut Option<u64>,
    ) -> Option<()> {
        let (key, attribute) = self.snapshot.iter_mut().nth(*places.first()?)?;
        let place = places[1..].iter().try_fold(attribute, |container, &place| match container {
            Value::Seq(items) => items.get_mut(place),
            Value::Map(map) => map.iter_mut().nth(place).map(|(_, value)| value),
            _ => None,
        })?;
        std::mem::swap(place, value);
        let earlier = self
            .edits
            .iter()
            .position(|(edited, _)| edited == key)
            .map(|edit| self.edits.swap_remove(edit).1);
        self.edits.extend(std::mem::replace(stamp, earlier).map(|stamp| (key.clone(), stamp)));
        Some(())
    }

    fn write_edits(&self, handle: Handle, board: &mut Blackboard) {
        if self.edits.is_empty() {
            return;
        }
        let edits: HashMap<&Text, u64> = self.edits.iter().map(|(key, stamp)| (key, *stamp)).collect();
        let mut is_due =
            |key: &Text| edits.get(key).is_some_and(|stamp| board.claim_edit(handle, key, *stamp));
        let due: Vec<_> = self.snapshot.iter().filter(|(key, _)| is_due(key)).collect();
        board[handle].extend(due.into_iter().map(|(key, value)| (key, value.clone())));
    }
}

impl RecordList {
    /// The index of the record at an XPath position, if there is one.
    #[inline]
    pub(crate) fn index_at(&self, position: f64) -> Option<usize> {
        let whole = position as u32;
        (f64::from(whole) == position && (1..=self.0.len()).contains(&(whole as usize)))
            .then(|| whole as usize - 1)
    }

    /// A fresh snapshot of `records`.
    #[inline(always)]
    pub(crate) fn render(records: &[Handle], board: &Blackboard, demand: &Demand) -> Self {
        let entry = |&handle| Entry {
            handle: Some(handle),
            snapshot: demand.project(&board[handle]),
            edits: Vec::new(),
        };
        Self(match records {
            [only] => SmallVec::from_buf([entry(only)]),
            _ => SmallVec::from_vec(records.iter().map(entry).collect()),
        })
    }

    /// Whether it lists just these records, with no edits.
    #[inline(always)]
    pub(crate) fn lists(&self, records: &[Handle]) -> bool {
        self.0.len() == records.len()
            && self
                .0
                .iter()
                .zip(records)
                .all(|(entry, record)| entry.handle == Some(*record) && entry.edits.is_empty())
    }

    /// Writes what `assign` changed in the entries of `range` to the blackboard, and gives their records.
    #[inline(always)]
    pub(crate) fn merge(&mut self, range: Range<usize>, board: &mut Blackboard) -> Handles {
        if let [Entry { handle: Some(handle), edits, .. }] = &self.0[range.clone()]
            && edits.is_empty()
        {
            return Handles::from_buf_and_len([*handle; 4], 1);
        }
        self.merge_each(range, board)
    }

    fn merge_each(&mut self, range: Range<usize>, board: &mut Blackboard) -> Handles {
        if self.0[range.clone()].iter().any(|entry| entry.handle.is_none()) {
            self.place_new_records(board);
        }
        let placed = self.0[range].iter().filter_map(|entry| Some((entry, entry.handle?)));
        placed
            .inspect(|(entry, handle)| entry.write_edits(*handle, board))
            .map(|(_, handle)| handle)
            .collect()
    }

    /// A record from XML is, as in SMILA, one with its ID, or else a new one. Two in a list are never the same.
    #[cold]
    fn place_new_records(&mut self, board: &mut Blackboard) {
        let mut taken: HashSet<_> = self.0.iter().filter_map(|entry| entry.handle).collect();
        for entry in self.0.iter_mut().filter(|entry| entry.handle.is_none()) {
            let known = entry.id().and_then(|id| board.find(&id, |record| !taken.contains(&record)));
            taken.insert(
                *entry
                    .handle
                    .insert(known.unwrap_or_else(|| board.add_derived(Record::new(), Handle::FIRST))),
            );
        }
    }
}
