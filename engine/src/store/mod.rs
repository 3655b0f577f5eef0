//! Where durable instances are kept. A store knows rows and their conflicts, and nothing of BPEL.
//!
//! Reads see only what has been committed. A change says what it expects to find, so one that was
//! worked out from stale reads fails whole, and any number of threads or hosts may write.

mod rows;
mod sqlite;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use pipelet_api::Text;
pub use rows::*;
pub use sqlite::Sqlite;

use crate::Fault;
use crate::interpreter::RequestId;

pub type Stored<T> = Result<T, StoreError>;
/// Writes that take effect together, in their order.
pub type Change = Arc<Vec<Write>>;
/// It must be brief, and must not wait for the store.
pub type Committed = Box<dyn FnOnce(Stored<()>) + Send>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("another change came first")]
    Conflict,
    #[error("{0} is in use by another Millrace; stop that, or give another --data folder")]
    InUse(String),
    #[error(
        "{place} has the format {found}, and this release reads {known}; use the release that wrote it, or a later one"
    )]
    UnknownFormat { place: String, found: i64, known: i64 },
    #[error("{0} is no Millrace store; move it away, or give another --data folder")]
    Foreign(String),
    #[error("{place} cannot be used: {cause}; check the disk's free space and the permissions")]
    Failed { place: String, cause: String },
    #[error("the stored {0} cannot be read: {1}; restore the store from a backup")]
    Damaged(&'static str, String),
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::engine("storeFailure", error)
    }
}

#[derive(Clone)]
pub enum Write {
    /// The first revision must be new, and a later one must follow the stored one.
    PutInstance(InstanceRow, Vec<u8>),
    /// It must be stored at this revision.
    DeleteInstance {
        id: InstanceId,
        revision: u64,
    },
    /// The key must be free, or held by `from`, which stays on record as a former holder.
    Claim {
        process: Text,
        key: KeyRow,
        instance: InstanceId,
        from: Option<InstanceId>,
    },
    /// Forgets that the instance holds or held the key.
    Release {
        process: Text,
        key: KeyRow,
        instance: InstanceId,
    },
    /// Whether the instance waits for an operation with no key that leads to it.
    Listen {
        process: Text,
        operation: Text,
        instance: InstanceId,
        listens: bool,
    },
    /// `end` counts the instance's entries, up to the last of these.
    AddHistory {
        instance: InstanceId,
        end: u64,
        entries: Vec<u8>,
    },
    /// Drops the pieces that end at or before `end`.
    TrimHistory {
        instance: InstanceId,
        end: u64,
    },
    /// Revisions are as for an instance. [`Store::letters_awaiting`] finds it by `awaits`.
    PutLetter {
        row: LetterRow,
        content: Arc<[u8]>,
        awaits: Vec<KeyRow>,
    },
    DeleteLetter {
        id: RequestId,
        revision: u64,
    },
    /// There must be none for its key.
    AddReceipt {
        process: Text,
        key: Text,
        row: ReceiptRow,
        expires: Timestamp,
    },
    AnswerReceipt {
        process: Text,
        key: Text,
        answer: Vec<u8>,
        expires: Timestamp,
    },
    DeleteReceipt {
        process: Text,
        key: Text,
    },
    AddChunk {
        blob: BlobId,
        number: u64,
        bytes: Vec<u8>,
    },
    /// Sets when a blob is deleted. `None` keeps it.
    ExpireBlob {
        blob: BlobId,
        at: Option<Timestamp>,
    },
    /// Puts the expiry of a blob off, if it has one.
    RenewBlob {
        blob: BlobId,
        until: Timestamp,
    },
    /// Its ID must be new.
    AddVersion(VersionRow, Vec<u8>),
    PutChoice(Choice),
    DeleteChoice {
        process: Text,
    },
    /// Deletes some of the receipts and blobs whose time has come.
    Purge(Timestamp),
}

/// The newest come first, and an empty list of versions or states admits any.
#[derive(Clone, Default)]
pub struct InstanceFilter {
    pub versions: Vec<VersionId>,
    pub states: Vec<InstanceState>,
    /// The [values](KeyRow::values) of a key that it holds, or that it gave way with.
    pub key: Option<Text>,
    pub before: Option<InstanceId>,
    pub limit: usize,
}

pub trait Store: Send + Sync {
    /// Calls `then` once the change is on disk, or has failed.
    fn commit(&self, change: Change, then: Committed);

    /// Blocks until the writes are on disk.
    fn write(&self, writes: Vec<Write>) -> Stored<()> {
        let (sender, outcome) = std::sync::mpsc::channel();
        self.commit(Arc::new(writes), Box::new(move |outcome| drop(sender.send(outcome))));
        let lost = |_| StoreError::Failed { place: "the store".into(), cause: "it has stopped".into() };
        outcome.recv().map_err(lost)?
    }

    /// Leaves it tidy, for a program that is about to end. Nothing is lost without it.
    fn close(&self) -> Stored<()>;

    /// Higher than that of any instance that was ever stored.
    fn new_instance_id(&self) -> Stored<InstanceId>;

    fn instance(&self, id: InstanceId) -> Stored<Option<(InstanceRow, Vec<u8>)>>;
    fn instances(&self, filter: &InstanceFilter) -> Stored<Vec<InstanceRow>>;
    /// It stops counting at `most`.
    fn count(&self, version: VersionId, state: InstanceState, most: u64) -> Stored<u64>;
    /// Those that are due by `until`, in the order of time and ID, beginning behind `after`.
    fn due_instances(
        &self,
        version: VersionId,
        after: (Timestamp, InstanceId),
        until: Timestamp,
        limit: usize,
    ) -> Stored<Vec<(Timestamp, InstanceId)>>;
    /// Those that have work, in the order of their IDs.
    fn busy_instances(&self, version: VersionId, after: InstanceId, limit: usize) -> Stored<Vec<InstanceId>>;
    /// The oldest piece first.
    fn history(&self, id: InstanceId) -> Stored<Vec<Vec<u8>>>;

    fn holder(&self, process: &str, key: &KeyRow) -> Stored<Option<Holder>>;
    /// The oldest listener that is younger than `after`.
    fn listener(&self, process: &str, operation: &str, after: InstanceId) -> Stored<Option<InstanceId>>;

    fn letter(&self, id: RequestId) -> Stored<Option<(LetterRow, Vec<u8>)>>;
    /// The newest first.
    fn dead_letters(
        &self,
        process: Option<&str>,
        before: Option<RequestId>,
        limit: usize,
    ) -> Stored<Vec<LetterRow>>;
    fn count_dead_letters(&self, process: Option<&str>) -> Stored<u64>;
    /// As [`due_instances`](Self::due_instances).
    fn due_letters(
        &self,
        process: &str,
        after: (Timestamp, RequestId),
        until: Timestamp,
        limit: usize,
    ) -> Stored<Vec<(Timestamp, RequestId)>>;
    /// The oldest first.
    fn letters_awaiting(&self, process: &str, key: &KeyRow, limit: usize) -> Stored<Vec<RequestId>>;
    /// Those that are buffered in an instance. It may be slow.
    fn letters_in(&self, process: &str, instance: InstanceId) -> Stored<Vec<RequestId>>;
    fn processes_with_letters(&self) -> Stored<Vec<Text>>;

    fn receipt(&self, process: &str, key: &str) -> Stored<Option<ReceiptRow>>;
    fn chunk(&self, blob: BlobId, number: u64) -> Stored<Option<Vec<u8>>>;
    /// Whether [`Write::Purge`] would delete anything.
    fn has_expired(&self, now: Timestamp) -> Stored<bool>;

    /// The oldest first.
    fn versions(&self) -> Stored<Vec<VersionRow>>;
    fn definition(&self, version: VersionId) -> Stored<Option<Vec<u8>>>;
    fn choices(&self) -> Stored<Vec<Choice>>;
}

/// The bytes of a stored value. Its form is part of the store's format.
pub(crate) fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(512)).expect("stored types are plain data")
}

/// `kind` names the value in an error.
pub(crate) fn decode<T: serde::de::DeserializeOwned>(kind: &'static str, bytes: &[u8]) -> Stored<T> {
    postcard::from_bytes(bytes).map_err(|cause| StoreError::Damaged(kind, cause.to_string()))
}
