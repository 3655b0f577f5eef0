use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// Values that refer to each other by number, so that a tree of them is plain data.
/// A released value stays in place, and its memory serves the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Arena<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(super) struct Id<T>(u32, #[serde(skip)] PhantomData<fn() -> T>);

impl<T: Default> Arena<T> {
    /// A place that holds a default or a released value, for the caller to fill in.
    #[inline]
    pub(super) fn acquire(&mut self) -> Id<T> {
        let index = self.free.pop().unwrap_or_else(|| {
            self.values.push(T::default());
            self.values.len() as u32 - 1
        });
        Id(index, PhantomData)
    }

    #[inline]
    pub(super) fn release(&mut self, id: Id<T>) {
        self.free.push(id.0);
    }

    /// Releases everything. Those still in use are few, unless a large instance ended early.
    #[inline]
    pub(super) fn release_all(&mut self) {
        if self.free.len() != self.values.len() {
            self.values.truncate(8);
            self.free.clear();
            self.free.extend((0..self.values.len() as u32).rev());
        }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.free.clear();
    }

    #[inline]
    pub(super) fn in_use(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// Every place, released or not.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.values.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut()
    }

    pub(super) fn for_each_released(&mut self, mut act: impl FnMut(&mut T)) {
        self.free.iter().for_each(|index| act(&mut self.values[*index as usize]));
    }

    #[inline]
    pub(super) fn get(&self, id: Id<T>) -> Option<&T> {
        self.values.get(id.0 as usize)
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.values[id.0 as usize]
    }
}

impl<T> IndexMut<Id<T>> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.values[id.0 as usize]
    }
}

// By hand, since deriving would ask the same of `T`.
impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> PartialOrd for Id<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Id<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
