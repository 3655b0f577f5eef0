//! Every table of functions that crosses the boundary. A method may be added only at the end of
//! a trait, with a default body.
#![allow(unsafe_code, non_local_definitions, reason = "`sabi_trait` writes both")]

use abi_stable::sabi_trait;
use abi_stable::sabi_types::RMut;
use abi_stable::std_types::{RDuration, ROption, RResult, RSliceMut, RStr, RString, RVec};

use crate::{
    Attachment, Bytes, Error, Level, Map, Member, Members, Parts, RandomAccess, Reader, Record, Split, Text,
};

/// The host's account of one pipelet call.
#[sabi_trait]
pub trait RawOutcomes {
    fn discard(&mut self, index: usize);
    fn emit(&mut self, index: usize, record: Record);
    fn emit_each(&mut self, index: usize, parts: Parts);
    fn fail(&mut self, index: usize, error: Error);
    #[sabi(last_prefix_field)]
    fn time_left(&self) -> RDuration;
}

/// A configured pipelet.
#[sabi_trait]
pub trait RawPipelet: Send + Sync {
    fn process(&self, records: RSliceMut<'_, Record>, outcomes: RawOutcomes_TO<'_, RMut<'_, ()>>);
    fn flush(&self) -> RResult<(), Error>;
    #[sabi(last_prefix_field)]
    fn close(&self) -> RResult<(), Error>;
}

/// A configured compound handler.
#[sabi_trait]
pub trait RawHandler: Send + Sync {
    fn open(&self, name: RStr<'_>, content: &Attachment) -> RResult<Members, Error>;
    fn flush(&self) -> RResult<(), Error>;
    #[sabi(last_prefix_field)]
    fn close(&self) -> RResult<(), Error>;
}

/// The members of one compound.
#[sabi_trait]
pub trait RawMembers: Send {
    #[sabi(last_prefix_field)]
    fn advance(&mut self) -> RResult<ROption<Member>, Error>;
}

/// The records that a pipelet makes on demand.
#[sabi_trait]
pub trait RawParts: Send {
    #[sabi(last_prefix_field)]
    fn advance(&mut self) -> RResult<ROption<Split>, Error>;
}

/// The host's services.
#[sabi_trait]
pub trait RawServices: Send + Sync {
    fn log(&self, level: Level, message: RStr<'_>);
    fn data_folder(&self) -> RResult<RString, Error>;
    fn check_program(&self, program: RStr<'_>) -> RResult<(), Error>;
    fn check_path(&self, path: RStr<'_>) -> RResult<(), Error>;
    fn mime_type(&self, name: RStr<'_>, content: ROption<&Attachment>) -> RResult<ROption<Text>, Error>;
    fn open_compound(
        &self,
        mime_type: RStr<'_>,
        name: RStr<'_>,
        content: &Attachment,
    ) -> RResult<ROption<Members>, Error>;
    fn split(&self, record: &Record, options: &Map) -> RResult<ROption<RVec<Split>>, Error>;
    #[sabi(last_prefix_field)]
    fn spool(&self, stream: Borrowed_TO<'_, RMut<'_, ()>>) -> RResult<RandomAccess, Error>;
}

/// A stream that a plugin lends to the host for one call.
#[sabi_trait]
pub trait Borrowed {
    #[sabi(last_prefix_field)]
    fn fill(&mut self, buffer: RSliceMut<'_, u8>) -> RResult<usize, Error>;
}

/// Content that is read on demand.
#[sabi_trait]
pub trait RawContent: Send + Sync {
    fn size(&self) -> ROption<u64>;
    fn open(&self) -> RResult<Reader, Error>;
    fn load(&self) -> RResult<Bytes, Error>;
    #[sabi(last_prefix_field)]
    fn random_access(&self) -> RResult<ROption<RandomAccess>, Error>;
}

/// A stream.
#[sabi_trait]
pub trait RawRead: Send {
    #[sabi(last_prefix_field)]
    fn fill(&mut self, buffer: RSliceMut<'_, u8>) -> RResult<usize, Error>;
}

/// Content that is read at any offset.
#[sabi_trait]
pub trait RawReadAt: Send + Sync {
    #[sabi(last_prefix_field)]
    fn fill_at(&self, buffer: RSliceMut<'_, u8>, offset: u64) -> RResult<usize, Error>;
}
