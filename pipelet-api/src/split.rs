//! Opening a record's compound from inside a pipeline.

use abi_stable::StableAbi;
use abi_stable::std_types::ROption;

use crate::{Error, Map, Record, Text, Value};

/// How [`Host::split`](crate::Host::split) opens a record. The default is what a crawl does.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SplitOptions {
    /// The attachment with the compound, or else the attribute.
    pub content: Option<Text>,
    /// The only type to open.
    pub mime_type: Option<Text>,
    /// An archive is a record too, before its members.
    pub keep_compounds: bool,
    /// The compounds among its members stay whole.
    pub is_shallow: bool,
}

impl SplitOptions {
    /// They cross the boundary by name, so that more can be added.
    pub(crate) fn to_map(&self) -> Map {
        let text = |text: &Option<Text>| text.as_ref().map_or(Value::Null, Value::from);
        Map::from_iter([
            ("content", text(&self.content)),
            ("mime_type", text(&self.mime_type)),
            ("keep_compounds", self.keep_compounds.into()),
            ("is_shallow", self.is_shallow.into()),
        ])
    }
}

/// One of the records that take a compound's place.
#[repr(C)]
#[derive(Clone, Debug, StableAbi)]
pub struct Split {
    pub record: Record,
    /// Why the member cannot be read. Its record then has only its ID and source.
    pub error: ROption<Error>,
}
