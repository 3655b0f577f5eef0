//! Makes a crawler of a library that lends out one member after the other, by running it on a thread.
//!
//! The thread is never far ahead of the host, and ends when the host drops the crawler. So the host's
//! limits hold for it too.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};

use pipelet_api::{Attachment, Error, Member, MemberContent, Members, Result};

use crate::error::Flaw;

/// Smaller members cross whole and together, and larger ones in chunks of this size.
const DELIVERY_BYTES: u64 = 256 << 10;
const DELIVERY_MEMBERS: usize = 64;

enum Delivery {
    Members(Vec<Member>),
    /// Of the member that came last. An empty one ends it.
    Chunk(Result<Vec<u8>>),
}

struct Line {
    deliveries: Receiver<Delivery>,
    batches_received: u64,
}

pub fn relay(list: impl FnOnce(&mut Outlet) -> Result<()> + Send + 'static) -> Result<Members> {
    let (sender, deliveries) = sync_channel(2);
    let line = Arc::new(Mutex::new(Line { deliveries, batches_received: 0 }));
    let mut outlet =
        Outlet { sender, line: Arc::downgrade(&line), batch: Vec::new(), batch_bytes: 0, batches_sent: 0 };
    let thread = thread::Builder::new().name("unpack".into()).spawn(move || {
        let outcome = list(&mut outlet);
        outlet.flush().and(outcome)
    })?;
    Ok(Members::new(Inlet { line, batch: Vec::new().into_iter(), thread: Some(thread) }))
}

/// The library's end. Its methods fail once the host has lost interest.
pub struct Outlet {
    sender: SyncSender<Delivery>,
    line: Weak<Mutex<Line>>,
    batch: Vec<Member>,
    batch_bytes: u64,
    batches_sent: u64,
}

impl Outlet {
    pub fn give(&mut self, member: Member) -> Result<()> {
        self.batch.push(member);
        let is_full = self.batch.len() == DELIVERY_MEMBERS || self.batch_bytes >= DELIVERY_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Reads a member to its end, and tells whether it was whole. `explain` words the damage if not.
    pub fn unpack(
        &mut self,
        size: u64,
        stream: &mut dyn Read,
        explain: impl Fn(io::Error) -> Flaw,
        describe: impl FnOnce(MemberContent) -> Member,
    ) -> Result<bool> {
        let mut left = size;
        let mut next_chunk = || read_chunk(stream, &mut left).map_err(|cause| Error::from(explain(cause)));
        let describe = |content| {
            let member = describe(content);
            let unseen = if matches!(member.content(), MemberContent::Streamed(_)) { 0 } else { size };
            let overhead = member.overhead().saturating_add(unseen);
            member.with_overhead(overhead)
        };
        if size <= DELIVERY_BYTES {
            let bytes = next_chunk();
            let is_whole = bytes.is_ok();
            self.batch_bytes += size;
            let content =
                bytes.map_or_else(MemberContent::Unreadable, |it| MemberContent::Streamed(it.into()));
            return self.give(describe(content)).map(|()| is_whole);
        }
        let chunks = Chunks::after(self.batches_sent + 1, Weak::clone(&self.line));
        self.batch.push(describe(MemberContent::Streamed(Attachment::read_once(chunks, Some(size)))));
        self.flush()?;
        loop {
            let chunk = next_chunk();
            let (is_whole, is_last) = (chunk.is_ok(), !chunk.as_ref().is_ok_and(|it| !it.is_empty()));
            self.send(Delivery::Chunk(chunk))?;
            if is_last {
                return Ok(is_whole);
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        (self.batch_bytes, self.batches_sent) = (0, self.batches_sent + 1);
        self.send(Delivery::Members(batch))
    }

    fn send(&self, delivery: Delivery) -> Result<()> {
        self.sender.send(delivery).map_err(|_| Error::new("the listing was given up"))
    }
}

/// The last chunk comes only once the stream has ended, which is when a checksum is tested.
fn read_chunk(stream: &mut dyn Read, left: &mut u64) -> io::Result<Vec<u8>> {
    let mut chunk = vec![0; DELIVERY_BYTES.min(*left) as usize];
    stream.read_exact(&mut chunk)?;
    *left -= chunk.len() as u64;
    if *left == 0 && stream.read(&mut [0])? > 0 {
        return Err(io::Error::other("it is longer than it declares"));
    }
    Ok(chunk)
}

/// The host's end.
struct Inlet {
    line: Arc<Mutex<Line>>,
    batch: std::vec::IntoIter<Member>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Iterator for Inlet {
    type Item = Result<Member>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.batch.len() == 0 {
            let mut line = self.line.lock().unwrap_or_else(PoisonError::into_inner);
            match line.deliveries.recv() {
                Ok(Delivery::Chunk(_)) => {}
                Ok(Delivery::Members(batch)) => {
                    (self.batch, line.batches_received) = (batch.into_iter(), line.batches_received + 1);
                }
                Err(_) => {
                    let outcome = self.thread.take()?.join();
                    let panicked = |_| Err(Flaw::damaged("its reader has panicked").into());
                    return outcome.unwrap_or_else(panicked).err().map(Err);
                }
            }
        }
        self.batch.next().map(Ok)
    }
}

/// A large member's content, which follows the batch that it ends.
struct Chunks {
    line: Weak<Mutex<Line>>,
    batch: u64,
    chunk: io::Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Chunks {
    fn after(batch: u64, line: Weak<Mutex<Line>>) -> Self {
        Self { line, batch, chunk: io::Cursor::default(), has_ended: false }
    }

    fn receive(&self) -> Option<Result<Vec<u8>>> {
        let line = self.line.upgrade()?;
        let line = line.lock().ok().filter(|line| line.batches_received == self.batch)?;
        match line.deliveries.recv().ok()? {
            Delivery::Chunk(chunk) => Some(chunk),
            Delivery::Members(_) => None,
        }
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_ended && self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let gone = || Err(Error::new("a streamed member must be read before the next is listed"));
            // After an error, the next delivery is no longer this member's.
            let chunk = self.receive().unwrap_or_else(gone).inspect_err(|_| self.line = Weak::new())?;
            (self.has_ended, self.chunk) = (chunk.is_empty(), io::Cursor::new(chunk));
        }
        self.chunk.read(buffer)
    }
}
