use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use abi_stable::StableAbi;
use abi_stable::std_types::{RVec, Tuple2};

use super::{Text, Value};

/// Up to this size, comparing every key with every other beats hashing them.
const SMALL: usize = 64;

/// Values by name, in the order in which they were added.
///
/// A look-up scans the keys, which is fastest for ordinary records. To add very many keys, use
/// [`extend`](Extend::extend) or [`collect`](Iterator::collect), which take linear time.
#[repr(transparent)]
#[derive(Clone, Default, PartialEq, Eq, StableAbi)]
pub struct Map(RVec<Tuple2<Text, Value>>);

/// What a [`Map`] is searched by: any string. A [`Text`] is the quickest.
pub trait Key {
    fn is(&self, key: &Text) -> bool;
}

impl Key for Text {
    #[inline(always)]
    fn is(&self, key: &Text) -> bool {
        key == self
    }
}

impl Key for str {
    #[inline(always)]
    fn is(&self, key: &Text) -> bool {
        key == self
    }
}

impl Key for String {
    fn is(&self, key: &Text) -> bool {
        self.as_str().is(key)
    }
}

impl<K: Key + ?Sized> Key for &K {
    #[inline(always)]
    fn is(&self, key: &Text) -> bool {
        (**self).is(key)
    }
}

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
    fn position(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        self.0.iter().position(|entry| key.is(&entry.0))
    }

    #[inline]
    pub fn contains(&self, key: &(impl Key + ?Sized)) -> bool {
        self.position(key).is_some()
    }

    #[inline]
    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.iter().find(|(known, _)| key.is(known)).map(|(_, value)| value)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &(impl Key + ?Sized)) -> Option<&mut Value> {
        self.position(key).map(|index| &mut self.0[index].1)
    }

    /// Replaces the value of `key` where it stands, or adds it at the end.
    #[inline(always)]
    pub fn set(&mut self, key: impl Key + Into<Text>, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    /// The value of `key`, which is added as null if it is absent.
    #[inline(always)]
    pub fn entry(&mut self, key: impl Key + Into<Text>) -> &mut Value {
        let index = self.position(&key).unwrap_or_else(|| {
            let index = self.len();
            self.0.push(Tuple2(Text::default(), Value::Null));
            self.0[index].0 = key.into();
            index
        });
        &mut self.0[index].1
    }

    /// Appends to the value of `key`, which is a sequence afterwards.
    #[inline]
    pub fn add(&mut self, key: impl Key + Into<Text>, item: impl Into<Value>) {
        self.entry(key).push(item);
    }

    pub fn remove(&mut self, key: &(impl Key + ?Sized)) -> Option<Value> {
        self.position(key).map(|index| self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &Value) -> bool) {
        self.0.retain(|entry| keep(&entry.0, &entry.1));
    }

    /// The entries that have one of `keys`, in this map's order.
    #[inline]
    pub fn subset(&self, keys: &[Text]) -> Self {
        let mut entries = Vec::with_capacity(keys.len().min(self.len()));
        for (key, value) in self.iter() {
            if keys.iter().any(|wanted| wanted.is(key)) {
                let entry = entries.push_mut(Tuple2(Text::default(), Value::Null));
                entry.0 = key.clone();
                entry.1 = value.clone();
            }
        }
        Self(entries.into())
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
    #[inline(always)]
    pub(crate) fn from_entries(entries: Vec<Tuple2<Text, Value>>) -> Self {
        let mut seen = 0_u64;
        let repeats = |(index, Tuple2(key, _)): (usize, &Tuple2<Text, Value>)| {
            let bit = 1 << key.bytes().fingerprint();
            let may_repeat = seen & bit != 0;
            seen |= bit;
            may_repeat && entries[..index].iter().any(|earlier| earlier.0 == *key)
        };
        if entries.len() <= SMALL && !entries.iter().enumerate().any(repeats) {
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
