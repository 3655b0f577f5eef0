//! Bounds what a library reads in one go, where it would hold all of that in memory.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

/// The bytes that a [`Metered`] stream may still give.
#[derive(Default)]
pub struct Meter(Cell<u64>);

impl Meter {
    pub fn on<R>(&self, stream: R) -> Metered<'_, R> {
        Metered { stream, meter: self }
    }

    pub fn allow(&self, bytes: u64) {
        self.0.set(bytes);
    }

    pub fn left(&self) -> u64 {
        self.0.get()
    }
}

pub struct Metered<'a, R> {
    stream: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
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

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.stream.seek(target)
    }
}
