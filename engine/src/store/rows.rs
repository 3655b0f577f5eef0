//! What a store can search by. All else is bytes to it.

use jiff::Timestamp;
use pipelet_api::Text;
use serde::{Deserialize, Serialize};

use crate::interpreter::RequestId;

pub type InstanceId = u64;
pub type VersionId = u32;
pub type BlobId = [u8; 16];
/// A SHA-256 hash.
pub type Digest = [u8; 32];

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstanceState {
    Running = 0,
    Suspended = 1,
    Completed = 2,
    Faulted = 3,
    Exited = 4,
    Terminated = 5,
}

impl InstanceState {
    pub const ALL: [Self; 6] =
        [Self::Running, Self::Suspended, Self::Completed, Self::Faulted, Self::Exited, Self::Terminated];

    pub fn name(self) -> &'static str {
        ["running", "suspended", "completed", "faulted", "exited", "terminated"][self as usize]
    }

    /// It knows Apache ODE's names too.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "active" => Some(Self::Running),
            "failed" => Some(Self::Faulted),
            name => Self::ALL.into_iter().find(|state| state.name() == name),
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Suspended)
    }
}

/// A key, as every version of its process names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyRow {
    pub set: Text,
    /// With [`SEPARATOR`](Self::SEPARATOR) between them.
    pub values: Text,
}

impl KeyRow {
    /// XML cannot hold it, so it is in no value.
    pub const SEPARATOR: &str = "\0";
}

impl std::fmt::Display for KeyRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} = {}", self.set, self.values.replace(Self::SEPARATOR, ", "))
    }
}

/// Times are kept to the millisecond.
#[derive(Clone, Debug, PartialEq)]
pub struct InstanceRow {
    pub id: InstanceId,
    /// How often it has been stored.
    pub revision: u64,
    pub version: VersionId,
    pub state: InstanceState,
    /// The fault that ended it.
    pub fault: Option<String>,
    pub keys: Vec<KeyRow>,
    pub started: Timestamp,
    pub changed: Timestamp,
    /// When it must next look at the clock.
    pub due: Option<Timestamp>,
    /// It has calls or steps to make, which need neither a message nor a time.
    pub has_work: bool,
    /// The categories that clean-ups have dropped, as bits.
    pub cleaned: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub id: InstanceId,
    pub state: InstanceState,
    pub fault: Option<String>,
    /// Its stored bytes.
    pub size: Option<usize>,
}

/// A message that no activity has taken yet.
#[derive(Clone, Debug, PartialEq)]
pub struct LetterRow {
    pub id: RequestId,
    pub revision: u64,
    pub process: Text,
    pub operation: Text,
    pub keys: Vec<KeyRow>,
    /// The instance that it last waited in.
    pub instance: Option<InstanceId>,
    pub arrived: Timestamp,
    pub changed: Timestamp,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It is to be routed, unless an instance in memory still has it.
    Loose,
    /// It waits in the buffer of its durable instance.
    Buffered,
    /// It waits for its instance to begin, until then.
    Early(Timestamp),
    /// Nothing took it, for this reason.
    Dead(String),
}

/// What became of the message that came with an idempotency key.
#[derive(Clone, Debug, PartialEq)]
pub struct ReceiptRow {
    /// That of the message.
    pub digest: Digest,
    /// `None` while its reply is still to come.
    pub answer: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VersionRow {
    pub id: VersionId,
    pub process: Text,
    /// Counts the versions of its process, from 1.
    pub number: u32,
    /// That of its definition.
    pub digest: Digest,
    pub deployed: Timestamp,
}

/// What was last deployed or retired over the API, for one process.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub process: Text,
    /// The one that was deployed or retired, unless that is not stored.
    pub version: Option<VersionId>,
    pub is_retired: bool,
    /// The definition that the configuration had then. The choice lapses when it has another.
    pub overrides: Option<Digest>,
    pub made: Timestamp,
    /// Whether its sender had the token, which only that moment can tell.
    pub had_token: bool,
}
