//! Makes names into text that tells them apart.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::filter::INTO_COMPOUND;

/// A byte that is not UTF-8 becomes U+FFFD and its two hex digits, so that such names stay distinct.
pub fn text_of(name: &OsStr) -> Cow<'_, str> {
    let escaped = || {
        let mut text = String::new();
        for chunk in name.as_encoded_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("\u{FFFD}{byte:02X}")));
        }
        text.into()
    };
    name.to_str().map_or_else(escaped, Cow::Borrowed)
}

/// The IDs given out in one compound. It holds their hashes, as there may be millions.
#[derive(Default)]
pub struct DistinctIds {
    taken: HashSet<u64>,
    repeats: HashMap<u64, u64>,
    /// What precedes a `!/` in a member's own path. No member may have such an ID, as its members could clash.
    reserved: HashSet<u64>,
}

impl DistinctIds {
    /// The ID as it is the first time, and then with `#2`, `#3` and so on. Its own part is from `start`.
    pub fn claim(&mut self, mut id: String, start: usize) -> String {
        let mut searched = start;
        while let Some(end) = id[searched..].find(INTO_COMPOUND).map(|offset| searched + offset) {
            let prefix = hash(&id[..end]);
            if self.taken.insert(prefix) {
                self.reserved.insert(prefix);
            } else if !self.reserved.contains(&prefix) {
                id.insert(end + 1, '#');
            }
            searched = end + INTO_COMPOUND.len();
        }
        let original = hash(&id);
        if self.taken.insert(original) {
            return id;
        }
        let count = self.repeats.entry(original).or_insert(1);
        loop {
            *count += 1;
            let numbered = format!("{id}#{count}");
            if self.taken.insert(hash(&numbered)) {
                return numbered;
            }
        }
    }
}

/// The same in every run, so that even a collision gives the same IDs each time.
fn hash(id: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}
