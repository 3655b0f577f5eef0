//! What every store must do.

use std::sync::Arc;

use jiff::Timestamp;
use tempfile::TempDir;

use super::*;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn key(values: &str) -> KeyRow {
    KeyRow { set: "order".into(), values: values.into() }
}

fn row(id: InstanceId, revision: u64) -> InstanceRow {
    let (state, started, changed) = (InstanceState::Running, at(1), at(2));
    InstanceRow {
        id,
        revision,
        version: 1,
        state,
        fault: None,
        keys: vec![key("k")],
        started,
        changed,
        due: None,
        cleaned: 0,
        has_work: id.is_multiple_of(2),
    }
}

fn put(row: InstanceRow) -> Write {
    Write::PutInstance(row, b"state".into())
}

fn claim(values: &str, instance: InstanceId, from: Option<InstanceId>) -> Write {
    Write::Claim { process: "P".into(), key: key(values), instance, from }
}

fn letter(id: u64, revision: u64, fate: Fate) -> Write {
    let awaits = Vec::from_iter(matches!(fate, Fate::Early(_)).then(|| key("k")));
    let (process, operation, keys) = ("P".into(), "tell".into(), vec![key("k")]);
    let row = LetterRow {
        id: RequestId(id),
        revision,
        process,
        operation,
        keys,
        instance: None,
        arrived: at(1),
        changed: at(1),
        fate,
    };
    Write::PutLetter { row, content: b"message"[..].into(), awaits }
}

/// Runs a test on each kind of store, with one version in it.
fn on_each(test: impl Fn(&dyn Store)) {
    let folder = TempDir::new().unwrap();
    let store = Sqlite::in_folder(folder.path()).unwrap();
    let version = VersionRow { id: 1, process: "P".into(), number: 1, digest: [1; 32], deployed: at(0) };
    store.write(vec![Write::AddVersion(version, Vec::new())]).unwrap();
    test(&store);
}

#[test]
fn a_stale_change_fails_whole_and_costs_no_other_in_its_group() {
    on_each(|store| {
        store.write(vec![put(row(1, 1))]).unwrap();
        let (sender, outcomes) = std::sync::mpsc::channel();
        for id in 2..50 {
            let (sender, change) = (sender.clone(), vec![put(row(id, 1)), put(row(1, 2 + id % 2))]);
            store.commit(Arc::new(change), Box::new(move |outcome| sender.send((id, outcome)).unwrap()));
        }
        for (id, outcome) in outcomes.iter().take(48) {
            assert_eq!(outcome, if id < 4 { Ok(()) } else { Err(StoreError::Conflict) });
            assert_eq!(store.instance(id).unwrap().is_some(), id < 4);
        }
        assert_eq!(store.instance(1), Ok(Some((row(1, 3), b"state".into()))));
        assert_eq!(
            store.write(vec![Write::DeleteInstance { id: 1, revision: 2 }]),
            Err(StoreError::Conflict)
        );
    });
}

#[test]
fn a_key_has_one_holder_and_is_compared_whole() {
    on_each(|store| {
        let holder = |values| store.holder("P", &key(values)).unwrap().map(|holder| holder.id);
        store
            .write(vec![put(row(1, 1)), put(row(2, 1)), claim("a\0b", 1, None), claim("a\0c", 2, None)])
            .unwrap();
        assert_eq!(
            [holder("a\0b"), holder("a\0c"), holder("a"), holder("A\0b")],
            [Some(1), Some(2), None, None]
        );
        assert_eq!(store.write(vec![claim("a\0b", 2, None)]), Err(StoreError::Conflict));
        assert_eq!(store.write(vec![claim("a\0b", 2, Some(7))]), Err(StoreError::Conflict));
        store.write(vec![claim("a\0b", 2, Some(1))]).unwrap();
        store.write(vec![Write::Release { process: "P".into(), key: key("a\0b"), instance: 1 }]).unwrap();
        assert_eq!(holder("a\0b"), Some(2));
    });
}

#[test]
fn lists_go_on_behind_their_last_item() {
    on_each(|store| {
        let rows = (1..=9).map(|id| InstanceRow {
            state: InstanceState::ALL[id as usize % 3],
            due: Some(at(id as i64 / 4)),
            ..row(id, 1)
        });
        store.write(rows.map(put).collect()).unwrap();
        let ids = |filter| Vec::from_iter(store.instances(&filter).unwrap().iter().map(|row| row.id));
        assert_eq!(ids(InstanceFilter { before: Some(8), limit: 3, ..InstanceFilter::default() }), [7, 6, 5]);
        let states = vec![InstanceState::Running, InstanceState::Completed];
        assert_eq!(ids(InstanceFilter { states, limit: 4, ..InstanceFilter::default() }), [9, 8, 6, 5]);
        assert_eq!(
            store.due_instances(1, (at(0), 2), at(1), 3),
            Ok(vec![(at(0), 3), (at(1), 4), (at(1), 5)])
        );
        assert_eq!(store.due_instances(1, (at(1), 6), at(1), 3), Ok(vec![(at(1), 7)]));
        assert_eq!(store.busy_instances(1, 2, 2), Ok(vec![4, 6]));
        assert_eq!([2, 9].map(|most| store.count(1, InstanceState::Running, most)), [Ok(2), Ok(3)]);
    });
}

#[test]
fn a_letter_is_found_by_its_fate() {
    on_each(|store| {
        store
            .write(vec![
                letter(1, 1, Fate::Early(at(5))),
                letter(2, 1, Fate::Loose),
                letter(3, 1, Fate::Early(at(9))),
            ])
            .unwrap();
        assert_eq!(
            store.due_letters("P", (at(0), RequestId(0)), at(5), 9),
            Ok(vec![(at(0), RequestId(2)), (at(5), RequestId(1))])
        );
        store.write(vec![letter(1, 2, Fate::Dead("late".into()))]).unwrap();
        assert_eq!(store.write(vec![letter(1, 2, Fate::Loose)]), Err(StoreError::Conflict));
        assert_eq!(store.letters_awaiting("P", &key("k"), 9), Ok(vec![RequestId(3)]));
        assert_eq!(
            [None, Some("P"), Some("Q")].map(|process| store.count_dead_letters(process)),
            [Ok(1), Ok(1), Ok(0)]
        );
        assert_eq!(store.dead_letters(None, None, 9).unwrap()[0].fate, Fate::Dead("late".into()));
    });
}

#[test]
fn a_purge_deletes_only_what_has_expired() {
    on_each(|store| {
        for (name, expiry) in [(1, Some(at(5))), (2, Some(at(9))), (3, None)] {
            let (row, expires) =
                (ReceiptRow { digest: [0; 32], answer: None }, expiry.unwrap_or(Timestamp::MAX));
            let receipt =
                Write::AddReceipt { process: "P".into(), key: name.to_string().into(), row, expires };
            let chunk = Write::AddChunk { blob: [name; 16], number: 0, bytes: vec![name] };
            store.write(vec![receipt, chunk, Write::ExpireBlob { blob: [name; 16], at: expiry }]).unwrap();
        }
        assert_eq!([4, 5].map(|now| store.has_expired(at(now))), [Ok(false), Ok(true)]);
        store.write(vec![Write::Purge(at(6))]).unwrap();
        let is_kept = |name: u8| {
            (
                store.receipt("P", &name.to_string()).unwrap().is_some(),
                store.chunk([name; 16], 0).unwrap().is_some(),
            )
        };
        assert_eq!([1, 2, 3].map(is_kept), [(false, false), (true, true), (true, true)]);
        assert_eq!(store.has_expired(at(6)), Ok(false));
    });
}

#[test]
fn the_id_of_a_deleted_instance_is_not_used_again() {
    let folder = TempDir::new().unwrap();
    let change = vec![put(row(7, 1)), Write::DeleteInstance { id: 7, revision: 1 }];
    Sqlite::in_folder(folder.path()).unwrap().write(change).unwrap();
    assert_eq!(Sqlite::in_folder(folder.path()).unwrap().new_instance_id(), Ok(8));
}

#[test]
fn a_folder_belongs_to_the_first_that_writes_in_it() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let [first, second] = [(); 2].map(|()| Sqlite::in_folder(&data).unwrap());
    assert_eq!((first.instance(1), data.exists()), (Ok(None), false));
    first.write(vec![put(row(1, 1))]).unwrap();
    assert!(matches!(Sqlite::in_folder(&data), Err(StoreError::InUse(_))));
    drop(first);
    assert!(matches!(second.write(vec![put(row(1, 1))]), Err(StoreError::InUse(_))));
}
