//! Stores a value that holds records. A large attachment is written once, as a blob beside it, and read on demand.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use pipelet_api::{Attachment, Content, RandomAccess, ReadAt, Reader, Record};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Service, later};
use crate::lock;
use crate::store::{BlobId, Store, StoreError, Stored, Write, decode, encode};

/// One of up to this size is part of the value.
const INLINE_BYTES: u64 = 4 << 10;
const CHUNK_BYTES: u64 = 256 << 10;
/// So a large attachment holds up no other commit for long.
const CHUNKS_AT_ONCE: usize = 16;
/// How long a blob stays that nothing stored refers to. It may be on its way to an owner, or about to be opened.
const GRACE: Duration = Duration::from_secs(3600);

pub(super) trait HoldsRecords: Serialize + DeserializeOwned {
    /// In the same order after it has been stored.
    fn records_mut(&mut self) -> impl Iterator<Item = &mut Record>;
}

#[derive(Clone, Serialize, Deserialize)]
enum Stowed {
    Inline(Vec<u8>),
    Blob {
        id: BlobId,
        size: u64,
    },
    /// Its source failed to give it, so it is an error to whoever reads it.
    Unreadable(String),
}

/// The blobs of one stored value, by the identity of their attachments.
#[derive(Default)]
pub(super) struct Blobs(HashMap<(usize, usize), (Attachment, Stowed)>);

impl Blobs {
    /// New blobs are written now. `writes` keeps them until `expiry`, and lets go of those that are no longer used.
    pub(super) fn pack(
        &mut self,
        value: &mut impl HoldsRecords,
        expiry: Option<Timestamp>,
        service: &Service,
        writes: &mut Vec<Write>,
    ) -> Stored<Vec<u8>> {
        let (mut earlier, mut all) = (std::mem::take(self), Vec::new());
        for (_, attachment) in value.records_mut().flat_map(|record| record.attachments()) {
            let identity = attachment.identity();
            let stowed = match earlier.0.remove(&identity).or_else(|| self.0.remove(&identity)) {
                Some((_, stowed)) => stowed,
                None => stow(attachment, expiry, service, writes)?,
            };
            if let Stowed::Blob { .. } = stowed {
                self.0.insert(identity, (attachment.clone(), stowed.clone()));
            }
            all.push(stowed);
        }
        earlier.discard(service, writes);
        Ok(encode(&(value, all)))
    }

    pub(super) fn unpack<T: HoldsRecords>(
        kind: &'static str,
        bytes: &[u8],
        service: &Service,
    ) -> Stored<(T, Self)> {
        let (mut value, all): (T, Vec<Stowed>) = decode(kind, bytes)?;
        let (mut all, mut opened) = (all.into_iter(), HashMap::new());
        for record in value.records_mut() {
            for name in Vec::from_iter(record.attachments().map(|(name, _)| name.clone())) {
                let missing = || StoreError::Damaged(kind, "an attachment is missing".into());
                let attachment = match all.next().ok_or_else(missing)? {
                    Stowed::Inline(bytes) => bytes.into(),
                    Stowed::Unreadable(cause) => Attachment::lazy(Unreadable(cause)),
                    Stowed::Blob { id, size } => {
                        let open = || {
                            (
                                RandomAccess::new(Blob::open(id, service), size).into(),
                                Stowed::Blob { id, size },
                            )
                        };
                        let (attachment, _): &(Attachment, _) = opened.entry(id).or_insert_with(open);
                        attachment.clone()
                    }
                };
                record.set_attachment(name, attachment);
            }
        }
        Ok((value, Self(opened.into_values().map(|known| (known.0.identity(), known)).collect())))
    }

    pub(super) fn discard(&self, service: &Service, writes: &mut Vec<Write>) {
        for (_, stowed) in self.0.values() {
            if let Stowed::Blob { id, .. } = stowed {
                writes.push(Write::ExpireBlob { blob: *id, at: Some(later(service.scheduler.now(), GRACE)) });
            }
        }
    }
}

fn stow(
    attachment: &Attachment,
    expiry: Option<Timestamp>,
    service: &Service,
    writes: &mut Vec<Write>,
) -> Stored<Stowed> {
    // An error loses its type on the way through an attachment. One from the store may pass, and must not be kept.
    let failed_reads = || service.open_blobs.failed_reads.load(Ordering::Relaxed);
    let earlier = failed_reads();
    let unreadable = |cause: io::Error| match failed_reads() == earlier {
        true => Ok(Stowed::Unreadable(cause.to_string())),
        false => Err(StoreError::Failed { place: "an attachment".into(), cause: cause.to_string() }),
    };
    if attachment.size().is_some_and(|size| size <= INLINE_BYTES) {
        return attachment.bytes().map_or_else(unreadable, |bytes| Ok(Stowed::Inline(bytes.to_vec())));
    }
    let mut reader = match attachment.reader() {
        Ok(reader) => reader,
        Err(cause) => return unreadable(cause),
    };
    let (blob, mut size, mut chunks) = (uuid::Uuid::new_v4().into_bytes(), 0, Vec::new());
    loop {
        let mut bytes = Vec::new();
        let length = match reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes) {
            Ok(length) => length as u64,
            Err(cause) => return unreadable(cause),
        };
        chunks.push(Write::AddChunk { blob, number: size / CHUNK_BYTES, bytes });
        size += length;
        if length < CHUNK_BYTES {
            writes.extend(chunks.into_iter().chain([Write::ExpireBlob { blob, at: expiry }]));
            return Ok(Stowed::Blob { id: blob, size });
        }
        if chunks.len() == CHUNKS_AT_ONCE || writes.len() >= CHUNKS_AT_ONCE {
            chunks.push(Write::ExpireBlob { blob, at: Some(later(service.scheduler.now(), GRACE)) });
            service.store.write(std::mem::take(&mut chunks))?;
        }
    }
}

/// The blobs that something in memory can still read, whether or not anything stored refers to them.
#[derive(Default)]
pub(super) struct OpenBlobs {
    readers: Mutex<HashMap<BlobId, usize>>,
    failed_reads: AtomicU64,
}

impl OpenBlobs {
    /// The writes that keep them from a purge.
    pub(super) fn renewals(&self, now: Timestamp) -> Vec<Write> {
        lock(&self.readers)
            .keys()
            .map(|blob| Write::RenewBlob { blob: *blob, until: later(now, GRACE) })
            .collect()
    }
}

struct Blob {
    store: Arc<dyn Store>,
    open: Arc<OpenBlobs>,
    id: BlobId,
    last_chunk: Mutex<Option<(u64, Vec<u8>)>>,
}

impl Blob {
    fn open(id: BlobId, service: &Service) -> Self {
        *lock(&service.open_blobs.readers).entry(id).or_default() += 1;
        Self {
            store: Arc::clone(&service.store),
            open: Arc::clone(&service.open_blobs),
            id,
            last_chunk: Mutex::default(),
        }
    }

    fn chunk(&self, number: u64) -> io::Result<Vec<u8>> {
        let chunk = self
            .store
            .chunk(self.id, number)
            .inspect_err(|_| _ = self.open.failed_reads.fetch_add(1, Ordering::Relaxed));
        chunk.map(Option::unwrap_or_default).map_err(io::Error::other)
    }
}

impl Drop for Blob {
    fn drop(&mut self) {
        if let Entry::Occupied(mut readers) = lock(&self.open.readers).entry(self.id) {
            *readers.get_mut() -= 1;
            if *readers.get() == 0 {
                readers.remove();
            }
        }
    }
}

impl ReadAt for Blob {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let (number, mut last_chunk) = (offset / CHUNK_BYTES, lock(&self.last_chunk));
        let bytes = match last_chunk.take().filter(|(known, _)| *known == number) {
            Some((_, bytes)) => bytes,
            None => self.chunk(number)?,
        };
        let read = bytes.get((offset % CHUNK_BYTES) as usize..).unwrap_or_default().read(buffer)?;
        // An instance may have many attachments, and must not keep the end of each.
        *last_chunk =
            Some((number, bytes)).filter(|(_, bytes)| (offset % CHUNK_BYTES) as usize + read < bytes.len());
        Ok(read)
    }
}

struct Unreadable(String);

impl Content for Unreadable {
    fn size(&self) -> Option<u64> {
        None
    }

    fn open(&self) -> io::Result<Reader> {
        Err(io::Error::other(self.0.clone()))
    }
}
