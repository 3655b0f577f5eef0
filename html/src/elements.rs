//! Turns tag names into numbers, so that nothing else has to compare names.

use std::collections::{HashMap, HashSet};

use super::markup::Tag;
use super::traits::{HIDDEN, KNOWN, Traits};
use super::window::bytes_at;

/// The number of a name: its place in [`KNOWN`], or a later one that holds for one page.
pub(super) type Name = usize;

/// The number of a name in [`KNOWN`]. For constants, where any other name fails the build.
pub(super) const fn known(name: &str) -> Name {
    let mut index = 0;
    while !KNOWN[index].0.eq_ignore_ascii_case(name) {
        index += 1;
    }
    index
}

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub name: Name,
    pub traits: Traits,
}

impl Element {
    pub fn is(self, any_of: Traits) -> bool {
        self.traits & any_of != 0
    }
}

/// The elements of HTML, with the removed ones marked [`HIDDEN`].
pub(super) struct Vocabulary {
    entries: Box<[(Key, Traits); 256]>,
    removed: HashSet<Vec<u8>>,
}

impl Vocabulary {
    pub fn new<'a>(removed: impl IntoIterator<Item = &'a str>) -> Self {
        let removed: HashSet<_> =
            removed.into_iter().map(|name| name.as_bytes().to_ascii_lowercase()).collect();
        let mut entries = Box::new([(Key::MAX, 0); 256]);
        for (entry, &(name, traits)) in entries.iter_mut().zip(KNOWN) {
            let is_removed = removed.contains(name.as_bytes());
            *entry = (key(name), if is_removed { traits | HIDDEN } else { traits });
        }
        Self { entries, removed }
    }

    /// The element for a name in [`KNOWN`].
    pub fn get(&self, name: Name) -> Element {
        let (_, traits) = self.entries[name];
        Element { name, traits }
    }

    /// The element of a tag, if its name is in [`KNOWN`].
    pub fn find(&self, html: &[u8], tag: Tag) -> Option<Element> {
        let name = tag.name(html);
        let start = bytes_at(html, tag.name_start).map(|byte: u8| byte.to_ascii_lowercase());
        let name_bits = Key::MAX >> (8 * KEY_LENGTH.saturating_sub(name.len()));
        let element = self.find_by_key(Key::from_le_bytes(start) & name_bits)?;
        let known = KNOWN.get(element.name)?.0.as_bytes();
        let fits_in_key = name.len() <= KEY_LENGTH && name.len() == known.len();
        (fits_in_key || name.eq_ignore_ascii_case(known)).then_some(element)
    }

    /// The known element whose name starts like this. Names shorter than a key need no more check.
    #[inline(always)]
    pub fn find_by_key(&self, key: Key) -> Option<Element> {
        let name = usize::from(SLOTS[slot(key, MULTIPLIER)]);
        let (found, traits) = self.entries[name];
        (found == key).then_some(Element { name, traits })
    }
}

/// The names on one page that are not in [`KNOWN`].
#[derive(Default)]
pub(super) struct OtherElements {
    by_name: HashMap<Vec<u8>, Element>,
    lower_case: Vec<u8>,
}

impl OtherElements {
    pub fn find_or_add(&mut self, name: &[u8], vocabulary: &Vocabulary) -> Element {
        name.clone_into(&mut self.lower_case);
        self.lower_case.make_ascii_lowercase();
        if let Some(&element) = self.by_name.get(&self.lower_case) {
            return element;
        }
        let is_removed = vocabulary.removed.contains(&self.lower_case);
        let element =
            Element { name: KNOWN.len() + self.by_name.len(), traits: if is_removed { HIDDEN } else { 0 } };
        self.by_name.insert(self.lower_case.clone(), element);
        element
    }
}

/// The first bytes of a name in lower case, the first one lowest.
pub(super) type Key = u64;
const KEY_LENGTH: usize = size_of::<Key>();

const fn key(name: &str) -> Key {
    let mut key = [0; KEY_LENGTH];
    let mut at = 0;
    while at < name.len() && at < KEY_LENGTH {
        key[at] = name.as_bytes()[at];
        at += 1;
    }
    Key::from_le_bytes(key)
}

const SLOT_BITS: u32 = 12;
type Slots = [u8; 1 << SLOT_BITS];

const MULTIPLIER: u64 = PERFECT_HASH.0;
static SLOTS: Slots = PERFECT_HASH.1;

/// The first multiplier that gives every known name a slot to itself, and those slots.
const PERFECT_HASH: (u64, Slots) = {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut multiplier = STEP;
    loop {
        if let Some(slots) = slots_without_collision(multiplier) {
            break (multiplier, slots);
        }
        multiplier = multiplier.wrapping_mul(STEP);
    }
};

const fn slots_without_collision(multiplier: u64) -> Option<Slots> {
    const EMPTY: u8 = u8::MAX;
    assert!(KNOWN.len() < EMPTY as usize);
    let mut slots = [EMPTY; 1 << SLOT_BITS];
    let mut name = 0;
    while name < KNOWN.len() {
        let slot = slot(key(KNOWN[name].0), multiplier);
        if slots[slot] != EMPTY {
            return None;
        }
        slots[slot] = name as u8;
        name += 1;
    }
    Some(slots)
}

#[inline(always)]
const fn slot(key: Key, multiplier: u64) -> usize {
    (key.wrapping_mul(multiplier) >> (u64::BITS - SLOT_BITS)) as usize
}
