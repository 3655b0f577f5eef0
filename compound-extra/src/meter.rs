//! Bounds what a library reads in one go, where it would hold all of that in memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The bytes that a [`Metered`] stream may still give.
#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn on<R>(&self, stream: R) -> Metered<R> {
        Metered { stream, meter: self.clone() }
    }

    pub fn allow(&self, bytes: u64) {
        self.0.store(bytes, Relaxed);
    }

    pub fn left(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

pub struct Metered<R> {
    stream: R,
    meter: Meter,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.meter.left();
        if left == 0 {
            return Err(io::Error::other("a header or its padding is too long"));
        }
        let read = (&mut self.stream).take(left).read(buffer)?;
        self.meter.allow(left - read as u64);
        Ok(read)
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.stream.seek(target)
    }
}
