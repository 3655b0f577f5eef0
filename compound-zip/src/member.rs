//! A member's content, unpacked on demand.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use libdeflater::{DecompressionError, Decompressor};
use pipelet_api::{Bytes, Content, RandomAccess, Reader};
use rawzip::{ZipArchiveEntryWayfinder, ZipFileHeaderRecord};

use crate::archive::Archive;
use crate::checked::{Checked, Declared};
use crate::cipher::{self, Encryption, Password};
use crate::error::{Damage, MemberError};
use crate::method::Method;

/// A declared size may be a lie, so no more than this is allocated on its word.
const TRUSTED_BYTES: u64 = 64 << 20;

pub struct PackedMember {
    archive: Arc<Archive>,
    location: ZipArchiveEntryWayfinder,
    method: Method,
    encryption: Option<Encryption>,
    declared: Declared,
    checked_in_place: OnceLock<()>,
}

impl PackedMember {
    pub fn new(
        archive: &Arc<Archive>,
        entry: &ZipFileHeaderRecord,
        password: Option<&Password>,
    ) -> Result<Self, MemberError> {
        let encryption = Encryption::of(entry, password)?;
        let declared = Declared { size: entry.uncompressed_size_hint(), crc: cipher::checksum(entry) };
        // Some tools name a method for an empty file, and then write no stream at all.
        let method = if entry.compressed_size_hint() == 0 {
            Method::Stored
        } else {
            encryption.as_ref().map_or(entry.compression_method(), |it| it.method).try_into()?
        };
        let (archive, location) = (Arc::clone(archive), entry.wayfinder());
        Ok(Self { archive, location, method, encryption, declared, checked_in_place: OnceLock::new() })
    }

    fn packed(&self) -> io::Result<RandomAccess> {
        self.archive.packed_bytes(self.location)
    }

    fn stream(&self) -> io::Result<Reader> {
        let packed = self.packed()?;
        let Some(encryption) = &self.encryption else { return self.unpack(packed.cursor()).map(Reader::new) };
        let decrypted = encryption.decrypt(packed)?;
        if self.declared.size == 0 {
            return Ok(Reader::new(io::empty()));
        }
        self.unpack(decrypted).map(|stream| Reader::new(Doubtful(stream))).map_err(doubt)
    }

    fn unpack<R: Read + Send + 'static>(&self, packed: R) -> io::Result<impl Read + Send + use<R>> {
        let unpacked = self.method.decoder(packed, self.location.compressed_size_hint(), self.declared.size);
        Ok(Checked::new(unpacked.map_err(Damage::Stream)?, self.declared))
    }

    fn inflate_at_once(&self) -> io::Result<Bytes> {
        let mut bytes = vec![0; self.declared.size as usize];
        match Decompressor::new().deflate_decompress(&self.packed()?.bytes()?, &mut bytes) {
            Ok(length) => bytes.truncate(length),
            Err(DecompressionError::InsufficientSpace) => return Err(Damage::Size(self.declared.size).into()),
            Err(DecompressionError::BadData) => {
                return Err(Damage::Stream(io::Error::other("corrupt deflate stream")).into());
            }
        }
        Ok(bytes.into())
    }

    fn load_stream(&self) -> io::Result<Bytes> {
        let mut bytes = Vec::with_capacity(self.declared.size.min(TRUSTED_BYTES) as usize);
        self.stream()?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl Content for PackedMember {
    fn size(&self) -> Option<u64> {
        Some(self.declared.size)
    }

    fn open(&self) -> io::Result<Reader> {
        self.stream()
    }

    fn load(&self) -> io::Result<Bytes> {
        let is_ordinary = self.encryption.is_none()
            && self.declared.size.max(self.location.compressed_size_hint()) <= TRUSTED_BYTES;
        let bytes = match self.method {
            Method::Stored if is_ordinary => self.packed()?.bytes()?,
            Method::Deflate if is_ordinary => self.inflate_at_once()?,
            _ => return self.load_stream(),
        };
        self.declared.check(bytes.len() as u64, libdeflater::crc32(&bytes))?;
        Ok(bytes)
    }

    fn random_access(&self) -> io::Result<Option<RandomAccess>> {
        if self.method != Method::Stored || self.encryption.is_some() {
            return Ok(None);
        }
        if self.checked_in_place.get().is_none() {
            io::copy(&mut self.stream()?, &mut io::sink())?;
            self.checked_in_place.get_or_init(|| ());
        }
        self.packed().map(Some)
    }
}

/// One wrong password in 256 passes the traditional cipher's test, and then looks like damage.
struct Doubtful<R>(R);

impl<R: Read> Read for Doubtful<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(doubt)
    }
}

fn doubt(_: io::Error) -> io::Error {
    MemberError::WrongPasswordOrDamaged.into()
}
