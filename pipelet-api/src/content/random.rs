use std::io::{self, Read, Seek, SeekFrom};

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RArc, RBox, RResult, RSliceMut};

use super::{Attachment, Content, Reader};
use crate::abi::objects::{RawReadAt, RawReadAt_TO};
use crate::abi::{Guarded, guard};
use crate::{Bytes, Error};

/// Something that many threads can read at any offset, such as an open file.
pub trait ReadAt: Send + Sync + 'static {
    /// Reads up to `buffer.len()` bytes, and none only at the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

/// Content of known size that can be read at any offset. A clone shares it.
#[repr(C)]
#[derive(Clone, StableAbi)]
pub struct RandomAccess {
    backing: Backing,
    start: u64,
    size: u64,
}

#[repr(u8)]
#[derive(Clone, StableAbi)]
enum Backing {
    Memory(Bytes),
    External(RArc<RawReadAt_TO<'static, RBox<()>>>),
}

impl RandomAccess {
    pub fn new(source: impl ReadAt, size: u64) -> Self {
        let source = RArc::new(RawReadAt_TO::from_value(Guarded::new(source), TD_Opaque));
        Self { backing: Backing::External(source), start: 0, size }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The `size` bytes at `offset`, without a copy.
    pub fn part(&self, offset: u64, size: u64) -> io::Result<Self> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            return Err(cut_short());
        }
        Ok(Self { backing: self.backing.clone(), start: self.start + offset, size })
    }

    /// All the bytes, in memory. Those that are there already are shared.
    pub fn bytes(&self) -> io::Result<Bytes> {
        if let Backing::Memory(bytes) = &self.backing {
            return Ok(bytes.slice(self.start as usize..(self.start + self.size) as usize));
        }
        let mut bytes = vec![0; usize::try_from(self.size).map_err(io::Error::other)?];
        self.cursor().read_exact(&mut bytes)?;
        Ok(bytes.into())
    }

    /// An unbuffered stream that can seek.
    pub fn cursor(&self) -> Cursor {
        Cursor { content: self.clone(), position: 0 }
    }
}

impl ReadAt for RandomAccess {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let (buffer, offset) = (&mut buffer[..wanted], self.start + offset);
        let read = match &self.backing {
            Backing::Memory(bytes) => (&bytes[offset as usize..]).read(buffer)?,
            Backing::External(source) => source.fill_at(buffer.into(), offset).into_result()?,
        };
        if read == 0 { Err(cut_short()) } else { Ok(read) }
    }
}

fn cut_short() -> io::Error {
    io::Error::other("the content ends before its declared size")
}

impl From<Bytes> for RandomAccess {
    fn from(bytes: Bytes) -> Self {
        Self { start: 0, size: bytes.len() as u64, backing: Backing::Memory(bytes) }
    }
}

impl From<RandomAccess> for Attachment {
    fn from(content: RandomAccess) -> Self {
        Self::lazy(content)
    }
}

impl Content for RandomAccess {
    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn open(&self) -> io::Result<Reader> {
        Ok(Reader::new(self.cursor()))
    }

    fn load(&self) -> io::Result<Bytes> {
        self.bytes()
    }

    fn random_access(&self) -> io::Result<Option<RandomAccess>> {
        Ok(Some(self.clone()))
    }
}

/// A position in a [`RandomAccess`].
#[derive(Clone)]
pub struct Cursor {
    content: RandomAccess,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.content.read_at(buffer, self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(delta) => self.position.checked_add_signed(delta),
            SeekFrom::End(delta) => self.content.size.checked_add_signed(delta),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl<R: ReadAt> RawReadAt for Guarded<R> {
    fn fill_at(&self, mut buffer: RSliceMut<'_, u8>, offset: u64) -> RResult<usize, Error> {
        guard(|| Ok(self.get().read_at(&mut buffer, offset)?)).into()
    }
}
