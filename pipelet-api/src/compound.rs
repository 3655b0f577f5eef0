//! What a compound handler implements.

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RBox, ROption, RResult};
use serde::de::DeserializeOwned;

use crate::abi::objects::{RawMembers, RawMembers_TO};
use crate::abi::{Guarded, guard};
use crate::{Attachment, Error, Host, Map, Result, Text, Value};

const MODIFIED: &str = "modified";
const CHECKSUM: &str = "checksum";
const MISSING_END: &str = "missingEnd";
const OVERHEAD: &str = "overhead";

/// Opens one kind of container. Its manifest lists the `mimeTypes` that it takes.
///
/// The host does the rest for every handler: IDs, filters, MIME types, nested compounds and limits.
pub trait CompoundHandler: Send + Sync + Sized + 'static {
    /// See [`Pipelet::Settings`](crate::Pipelet::Settings).
    type Settings: DeserializeOwned;

    /// Runs once, before the first compound.
    fn configure(settings: Self::Settings, host: &Host) -> Result<Self>;

    /// Lists the files in `content`, as they are stored. `name` is the compound's own file name.
    fn open(&self, name: &str, content: &Attachment) -> Result<Members>;

    /// Makes whatever the handler has stored durable.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Runs once, after the last compound and a `flush`.
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

/// One file in a compound.
#[repr(C)]
#[derive(Clone, Debug, StableAbi)]
pub struct Member {
    path: Text,
    content: MemberContent,
    /// What the host may use, by name, so that more can be added without a change of layout.
    facts: Map,
    attributes: Map,
}

/// What a member holds.
#[repr(u8)]
#[derive(Clone, Debug, StableAbi)]
pub enum MemberContent {
    /// It must stay readable after later members were listed, and on any thread. Make it
    /// [lazy](Attachment::lazy), so that members unpack in parallel and only when wanted.
    Readable(Attachment),
    /// For a format that cannot seek: it needs to be readable only [once](Attachment::read_once), and only
    /// until the next member is listed. The host keeps it if it is wanted and within the limits.
    Streamed(Attachment),
    /// It fails alone, for this reason.
    Unreadable(Error),
    /// It is no document, like a symbolic link, and is counted as skipped; but for a folder, whose path ends with `/`.
    Skipped,
}

impl Member {
    /// `path` has `/` between its folders.
    pub fn new(path: impl Into<Text>, content: MemberContent) -> Self {
        Self { path: path.into(), content, facts: Map::new(), attributes: Map::new() }
    }

    /// It is no file, and says that the compound may be cut short, where that is too common to be an error.
    /// The host then deletes no member for being absent.
    pub fn missing_end() -> Self {
        let mut member = Self::new("/", MemberContent::Skipped);
        member.facts.set(MISSING_END, true);
        member
    }

    pub fn is_missing_end(&self) -> bool {
        self.facts.contains(MISSING_END)
    }

    /// Sets the time of the last change, in milliseconds since 1970 UTC.
    #[must_use]
    pub fn with_modified(mut self, milliseconds: Option<i64>) -> Self {
        self.facts.set(MODIFIED, milliseconds.map_or(Value::Null, Value::Long));
        self
    }

    /// Sets a checksum that the compound stores, by which a change shows without unpacking.
    #[must_use]
    pub fn with_checksum(mut self, checksum: impl Into<Value>) -> Self {
        self.facts.set(CHECKSUM, checksum);
        self
    }

    /// Sets how many bytes beside its content are unpacked to get past it. They count against the limits.
    #[must_use]
    pub fn with_overhead(mut self, bytes: u64) -> Self {
        self.facts.set(OVERHEAD, i64::try_from(bytes).unwrap_or(i64::MAX));
        self
    }

    /// Sets further attributes for the member's record.
    #[must_use]
    pub fn with_attributes(self, attributes: Map) -> Self {
        Self { attributes, ..self }
    }

    pub fn path(&self) -> &Text {
        &self.path
    }

    pub fn content(&self) -> &MemberContent {
        &self.content
    }

    pub fn modified(&self) -> Option<i64> {
        self.facts.get(MODIFIED)?.as_i64()
    }

    pub fn checksum(&self) -> Option<&Value> {
        self.facts.get(CHECKSUM)
    }

    pub fn overhead(&self) -> u64 {
        self.facts.get(OVERHEAD).and_then(Value::as_i64).map_or(0, i64::unsigned_abs)
    }

    pub fn attributes(&self) -> &Map {
        &self.attributes
    }
}

/// The crawler over a compound's members. An error means that the rest cannot be listed, and ends it.
#[repr(C)]
#[derive(StableAbi)]
pub struct Members(ROption<RawMembers_TO<'static, RBox<()>>>);

impl Members {
    pub fn new(members: impl Iterator<Item = Result<Member>> + Send + 'static) -> Self {
        Self(ROption::RSome(RawMembers_TO::from_value(Guarded::new(members), TD_Opaque)))
    }
}

impl Iterator for Members {
    type Item = Result<Member>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.0.as_mut().into_option()?.advance().into_result();
        let next = next.map(ROption::into_option).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.0 = ROption::RNone;
        }
        next
    }
}

impl<I: Iterator<Item = Result<Member>> + Send> RawMembers for Guarded<I> {
    fn advance(&mut self) -> RResult<ROption<Member>, Error> {
        guard(|| Ok(self.get_mut().next().transpose()?.into())).into()
    }
}
