//! The records that one is split into inside a pipeline.

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RBox, ROption, RResult};

use crate::abi::objects::{RawParts, RawParts_TO};
use crate::abi::{Guarded, guard};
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

/// One of the records that another is split into.
#[repr(C)]
#[derive(Clone, Debug, StableAbi)]
pub struct Split {
    pub record: Record,
    /// Why it could not be made. Its record then serves only to name it.
    pub error: ROption<Error>,
}

/// Records that are made as the host asks for them. A panic is a last one that has failed.
#[repr(C)]
#[derive(StableAbi)]
pub struct Parts(ROption<RawParts_TO<'static, RBox<()>>>);

impl Parts {
    pub(crate) fn new(parts: impl Iterator<Item = Split> + Send + 'static) -> Self {
        Self(ROption::RSome(RawParts_TO::from_value(Guarded::new(parts), TD_Opaque)))
    }
}

impl Iterator for Parts {
    type Item = Split;

    fn next(&mut self) -> Option<Split> {
        let next = self.0.as_mut().into_option()?.advance().into_result();
        if !matches!(next, Ok(ROption::RSome(_))) {
            self.0 = ROption::RNone;
        }
        next.map_or_else(
            |error| Some(Split { record: Record::new(), error: Some(error).into() }),
            ROption::into_option,
        )
    }
}

impl<I: Iterator<Item = Split> + Send> RawParts for Guarded<I> {
    fn advance(&mut self) -> RResult<ROption<Split>, Error> {
        guard(|| Ok(self.get_mut().next().into())).into()
    }
}
