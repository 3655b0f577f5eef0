//! Finds inputs that would give one ID twice in one source, which the delta state could not tell apart.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use super::input::Input;
use super::walk::{Step, Walk};
use super::{CrawlError, Crawler};

/// It walks only the inputs that share their source with another.
pub fn check(inputs: &[Input], crawler: &Crawler) -> Result<(), CrawlError> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    inputs.iter().for_each(|input| {
        by_source.entry(crawler.source_of(input.folder())).or_default().push(input.clone())
    });
    for sharing in by_source.into_values().filter(|sharing| sharing.len() > 1) {
        let (hasher, mut owners) = (RandomState::new(), HashMap::new());
        for (index, walk) in Walk::each(sharing.clone(), crawler.selection.clone()).enumerate() {
            for step in walk {
                let Step::File(file) = step else { continue };
                if crawler.may_matter(crawler.selection.filter.includes(&file.id), &file.id)
                    && let Some(other) = owners.insert(hasher.hash_one(&file.id), index)
                    && other != index
                {
                    let first = sharing[other].folder().join(&file.id);
                    return Err(CrawlError::Collision { first, second: file.path });
                }
            }
        }
    }
    Ok(())
}
