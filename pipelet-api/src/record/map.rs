use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use abi_stable::StableAbi;
use abi_stable::std_types::{RVec, Tuple2};

use super::{Text, Value};

/// Up to this size, comparing every key with every other beats hashing them.
const SMALL: usize = 24;

/// Values by name, in the order in which they were added.
///
/// A look-up scans the keys, which is fastest for ordinary records. To add very many keys, use
/// [`extend`](Extend::extend) or [`collect`](Iterator::collect), which take linear time.
#[repr(transparent)]
#[derive(Clone, Default, PartialEq, Eq, StableAbi)]
pub struct Map(RVec<Tuple2<Text, Value>>);

impl Map {
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|entry| entry.0 == key)
    }

    #[inline]
    pub fn contains(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.get_entry(key).map(|(_, value)| value)
    }

    #[inline]
    pub fn get_entry(&self, key: &str) -> Option<(&Text, &Value)> {
        self.iter().find(|(name, _)| *name == key)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|index| &mut self.0[index].1)
    }

    /// Replaces the value of `key` where it stands, or adds it at the end.
    #[inline]
    pub fn set(&mut self, key: impl Into<Text>, value: impl Into<Value>) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(old) => *old = value.into(),
            None => self.0.push(Tuple2(key, value.into())),
        }
    }

    /// Appends to the value of `key`, which is a sequence afterwards.
    pub fn add(&mut self, key: impl Into<Text>, item: impl Into<Value>) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(value) => value.push(item),
            None => self.0.push(Tuple2(key, vec![item.into()].into())),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|index| self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &Value) -> bool) {
        self.0.retain(|entry| keep(&entry.0, &entry.1));
    }

    /// Removes everything, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> + Clone {
        self.0.iter().map(|entry| (&entry.0, &entry.1))
    }

    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&Text, &mut Value)> {
        self.0.iter_mut().map(|entry| (&entry.0, &mut entry.1))
    }

    /// The entry at `index`, in order.
    #[inline]
    pub fn at(&self, index: usize) -> Option<(&Text, &Value)> {
        self.0.get(index).map(|entry| (&entry.0, &entry.1))
    }

    /// A key that is given twice keeps its first place and its last value.
    #[inline]
    pub(crate) fn from_entries(entries: Vec<Tuple2<Text, Value>>) -> Self {
        let repeats = |index: usize| entries[..index].iter().any(|seen| seen.0 == entries[index].0);
        if entries.len() <= SMALL && !(1..entries.len()).any(repeats) {
            return Self(entries.into());
        }
        Self::from_entries_by_hash(entries)
    }

    fn from_entries_by_hash(entries: Vec<Tuple2<Text, Value>>) -> Self {
        let mut places = HashMap::with_capacity(entries.len());
        let mut unique = Vec::with_capacity(entries.len());
        for entry in entries {
            match places.entry(entry.0.clone()) {
                Entry::Occupied(place) => unique[*place.get()] = entry,
                Entry::Vacant(place) => {
                    place.insert(unique.len());
                    unique.push(entry);
                }
            }
        }
        Self(unique.into())
    }
}

impl<K: Into<Text>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let mut all = std::mem::take(&mut self.0).into_vec();
        all.extend(entries.into_iter().map(|(key, value)| Tuple2(key.into(), value.into())));
        *self = Self::from_entries(all);
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(Tuple2::into_tuple).collect::<Vec<_>>().into_iter()
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
