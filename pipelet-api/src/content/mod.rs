//! Binary content, in memory or read on demand.

mod once;
mod random;
mod reader;

use std::fmt;
use std::io::{self, Read};

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RArc, RBox, ROption, RResult};

pub use random::{Cursor, RandomAccess, ReadAt};
pub use reader::Reader;
pub(crate) use reader::guarded_read;

use crate::abi::objects::{RawContent, RawContent_TO};
use crate::abi::{Guarded, guard};
use crate::{Bytes, Error, Host, Text};

/// A source of bytes that is read only when someone asks, and as often as they ask.
pub trait Content: Send + Sync + 'static {
    /// The length in bytes, if it is known without reading.
    fn size(&self) -> Option<u64>;

    /// A stream from the start. Damage, such as a wrong checksum, is an error before its end.
    fn open(&self) -> io::Result<Reader>;

    /// All the bytes. Override it where that is faster than a stream.
    fn load(&self) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        // A declared size may be a lie, so it must not decide on a huge allocation.
        bytes.reserve_exact(self.size().unwrap_or(0).min(64 << 20) as usize);
        self.open()?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// Reading at any offset, if that needs no copy.
    fn random_access(&self) -> io::Result<Option<RandomAccess>> {
        Ok(None)
    }
}

/// Binary content of any size. A clone shares it.
#[repr(C)]
#[derive(Clone, StableAbi)]
pub struct Attachment(Storage);

#[repr(u8)]
#[derive(Clone, StableAbi)]
enum Storage {
    Memory(Bytes),
    Lazy(RArc<RawContent_TO<'static, RBox<()>>>),
}

impl Attachment {
    pub fn lazy(content: impl Content) -> Self {
        Self(Storage::Lazy(RArc::new(RawContent_TO::from_value(Guarded::new(content), TD_Opaque))))
    }

    /// The length in bytes, if it is known without reading.
    pub fn size(&self) -> Option<u64> {
        match &self.0 {
            Storage::Memory(bytes) => Some(bytes.len() as u64),
            Storage::Lazy(content) => content.size().into_option(),
        }
    }

    /// Where its content is. Two that exist together and agree in it have the same content.
    pub fn identity(&self) -> (usize, usize) {
        match &self.0 {
            Storage::Memory(bytes) => (bytes.as_ptr().addr(), bytes.len()),
            Storage::Lazy(content) => (std::ptr::from_ref(&**content).addr(), usize::MAX),
        }
    }

    /// Its bytes, if they are in memory already.
    pub fn in_memory(&self) -> Option<&Bytes> {
        match &self.0 {
            Storage::Memory(bytes) => Some(bytes),
            Storage::Lazy(_) => None,
        }
    }

    /// All the bytes, in memory. Prefer [`reader`](Self::reader) where a stream will do.
    pub fn bytes(&self) -> io::Result<Bytes> {
        match &self.0 {
            Storage::Memory(bytes) => Ok(bytes.clone()),
            Storage::Lazy(content) => Ok(content.load().into_result()?),
        }
    }

    /// A stream from the start.
    pub fn reader(&self) -> io::Result<Reader> {
        match &self.0 {
            Storage::Memory(bytes) => Ok(Reader::new(io::Cursor::new(bytes.clone()))),
            Storage::Lazy(content) => Ok(content.open().into_result()?),
        }
    }

    /// Reading at any offset. Content that is only a stream goes through [`Host::spool`].
    pub fn random_access(&self, host: &Host) -> io::Result<RandomAccess> {
        self.random_access_in_place()?.map_or_else(|| Ok(host.spool(&mut self.reader()?)?), Ok)
    }

    /// Reading at any offset, if that needs no copy.
    pub fn random_access_in_place(&self) -> io::Result<Option<RandomAccess>> {
        match &self.0 {
            Storage::Memory(bytes) => Ok(Some(bytes.clone().into())),
            Storage::Lazy(content) => Ok(content.random_access().into_result()?.into_option()),
        }
    }
}

macro_rules! attachment_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Attachment {
            fn from(bytes: $source) -> Self {
                Self(Storage::Memory(bytes.into()))
            }
        }
    )*};
}

attachment_from!(Bytes, Vec<u8>, &[u8], Text);

impl From<&str> for Attachment {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Attachment {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("size", &self.size()).finish()
    }
}

impl<C: Content> RawContent for Guarded<C> {
    fn size(&self) -> ROption<u64> {
        guard(|| Ok(self.get().size())).ok().flatten().into()
    }

    fn open(&self) -> RResult<Reader, Error> {
        guard(|| Ok(self.get().open()?)).into()
    }

    fn load(&self) -> RResult<Bytes, Error> {
        guard(|| Ok(self.get().load()?)).into()
    }

    fn random_access(&self) -> RResult<ROption<RandomAccess>, Error> {
        guard(|| Ok(self.get().random_access()?.into())).into()
    }
}
