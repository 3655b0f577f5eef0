//! A state that an earlier build wrote must open, whole.
//!
//! If this fails, the format has changed: raise its number and migrate. Only before a release may the
//! sample be written anew instead, with `REWRITE_DELTA_SAMPLE=1`.

use std::fs;

use super::*;
use crate::support::repository;

const STATE: &str = "millrace-data/delta/state.sqlite";

fn state(folder: &Folder) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path(STATE)).unwrap()
}

#[test]
fn a_state_of_format_1_knows_all_that_was_delivered() {
    let sample = repository().join("tests/files/delta-1.sqlite");
    if std::env::var_os("REWRITE_DELTA_SAMPLE").is_some() {
        let folder = known_tree();
        state(&folder)
            .execute_batch("UPDATE sources SET name = 's'; UPDATE roots SET path = 'in'; VACUUM")
            .unwrap();
        fs::copy(folder.path(STATE), &sample).unwrap();
    }
    let folder = folder_with("");
    folder.write(STATE, fs::read(sample).unwrap()).write("in/new", "");
    let root = folder.path("in").canonicalize().unwrap();
    state(&folder).execute("UPDATE roots SET path = ?1", [root.to_str()]).unwrap();
    let mut deleted = changes(&folder, &["--source", "s"]).split_off(1);
    deleted.sort_by_key(|entry| EVERYTHING.iter().position(|id| *id == &entry[1..]));
    assert_eq!(deleted, EVERYTHING.map(|id| format!("-{id}")));
}

#[test]
fn a_state_of_another_format_is_refused_and_left_alone() {
    let folder = known_tree();
    state(&folder).pragma_update(None, "user_version", 2).unwrap();
    run(&folder, &[]).status(2).says("is of a newer Millrace");
    state(&folder).pragma_update(None, "user_version", 1).unwrap();
    assert_eq!(changes(&folder, &[]), NOTHING);
}
