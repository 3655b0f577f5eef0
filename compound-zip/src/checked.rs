//! Holds unpacked bytes to what the directory declares.

use std::io::{self, Read};

use libdeflater::Crc;

use crate::error::Damage;

#[derive(Clone, Copy)]
pub struct Declared {
    pub size: u64,
    pub crc: Option<u32>,
}

impl Declared {
    pub fn check(self, size: u64, crc: u32) -> Result<(), Damage> {
        if size != self.size {
            Err(Damage::Size(self.size))
        } else if let Some(declared) = self.crc.filter(|declared| *declared != crc) {
            Err(Damage::Checksum { found: crc, declared })
        } else {
            Ok(())
        }
    }
}

/// A stream that never gives more than was declared, and gives its last bytes only if all were right.
pub struct Checked<R> {
    unpacked: R,
    declared: Declared,
    size: u64,
    crc: Crc,
}

impl<R: Read> Checked<R> {
    pub fn new(unpacked: R, declared: Declared) -> Self {
        Self { unpacked, declared, size: 0, crc: Crc::new() }
    }

    fn pull(&mut self, buffer: &mut [u8]) -> Result<usize, Damage> {
        let read = self.unpacked.read(buffer).map_err(Damage::Stream)?;
        self.size += read as u64;
        self.crc.update(&buffer[..read]);
        Ok(read)
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let wanted = self.declared.size.saturating_sub(self.size).min(buffer.len() as u64) as usize;
        let read = if wanted == 0 { 0 } else { self.pull(&mut buffer[..wanted])? };
        if read == 0 || self.size == self.declared.size {
            // One byte more shows whether the stream really ends here.
            self.pull(&mut [0])?;
            self.declared.check(self.size, self.crc.sum())?;
        }
        Ok(read)
    }
}
