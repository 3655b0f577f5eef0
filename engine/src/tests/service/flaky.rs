//! A store whose commits take their turn among the world's jobs, and may fail.

use std::sync::{Arc, Weak};

use jiff::Timestamp;

use super::world::Life;
use crate::Scheduler;
use crate::interpreter::RequestId;
use crate::store::*;

pub struct Flaky {
    /// A service lives for good, and must not keep the files of each test open.
    pub inner: Weak<Sqlite>,
    pub life: Arc<Life>,
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Stored<$result> {
            self.inner.upgrade().ok_or(StoreError::Conflict)?.$name($($argument),*)
        }
    )*};
}

fn attempt(life: &Life, write: impl FnOnce() -> Stored<()>) -> Stored<()> {
    if life.write_fails() {
        Err(StoreError::Failed { place: "the store".into(), cause: "disk full".into() })
    } else {
        write()
    }
}

impl Store for Flaky {
    /// A crash may come before the write, or between that and its consequences.
    fn commit(&self, change: Change, then: Committed) {
        let (inner, life) = (self.inner.clone(), Arc::clone(&self.life));
        self.life.spawn(Box::new(move || {
            let outcome = attempt(&life, || {
                let (sender, outcome) = std::sync::mpsc::channel();
                inner
                    .upgrade()
                    .unwrap()
                    .commit(change, Box::new(move |outcome| sender.send(outcome).unwrap()));
                outcome.recv().unwrap()
            });
            life.spawn(Box::new(move || then(outcome)));
        }));
    }

    fn write(&self, writes: Vec<Write>) -> Stored<()> {
        attempt(&self.life, || self.inner.upgrade().unwrap().write(writes))
    }

    pass_on! {
        close() -> ();
        new_instance_id() -> InstanceId;
        instance(id: InstanceId) -> Option<(InstanceRow, Vec<u8>)>;
        instances(filter: &InstanceFilter) -> Vec<InstanceRow>;
        count(version: VersionId, state: InstanceState, most: u64) -> u64;
        due_instances(version: VersionId, after: (Timestamp, InstanceId), until: Timestamp, limit: usize)
            -> Vec<(Timestamp, InstanceId)>;
        busy_instances(version: VersionId, after: InstanceId, limit: usize) -> Vec<InstanceId>;
        history(id: InstanceId) -> Vec<Vec<u8>>;
        holder(process: &str, key: &KeyRow) -> Option<Holder>;
        listener(process: &str, operation: &str, after: InstanceId) -> Option<InstanceId>;
        letter(id: RequestId) -> Option<(LetterRow, Vec<u8>)>;
        dead_letters(process: Option<&str>, before: Option<RequestId>, limit: usize) -> Vec<LetterRow>;
        count_dead_letters(process: Option<&str>) -> u64;
        due_letters(process: &str, after: (Timestamp, RequestId), until: Timestamp, limit: usize)
            -> Vec<(Timestamp, RequestId)>;
        letters_awaiting(process: &str, key: &KeyRow, limit: usize) -> Vec<RequestId>;
        letters_in(process: &str, instance: InstanceId) -> Vec<RequestId>;
        processes_with_letters() -> Vec<pipelet_api::Text>;
        receipt(process: &str, key: &str) -> Option<ReceiptRow>;
        chunk(blob: BlobId, number: u64) -> Option<Vec<u8>>;
        has_expired(now: Timestamp) -> bool;
        versions() -> Vec<VersionRow>;
        definition(version: VersionId) -> Option<Vec<u8>>;
        choices() -> Vec<Choice>;
    }
}
