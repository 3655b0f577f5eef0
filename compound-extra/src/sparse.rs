//! Sparse files in version 1.0 of GNU's pax form, which bsdtar writes unasked. The library knows only the older one.

use std::io::{self, Read};

use crate::tarball::BLOCK_BYTES;

/// Far more than real files have, and 16 MB in memory.
const MOST_EXTENTS: u64 = 1_000_000;

/// The whole file, from an entry that holds a map in decimal lines and then the extents that are not holes.
pub struct Filled<R> {
    stored: R,
    size: u64,
    position: u64,
    /// The start and end of those that are still to come, last first. `None` until the map is read.
    extents: Option<Vec<(u64, u64)>>,
}

impl<R: Read> Filled<R> {
    pub fn new(stored: R, size: u64) -> Self {
        Self { stored, size, position: 0, extents: None }
    }
}

impl<R: Read> Read for Filled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let extents = match &mut self.extents {
            Some(extents) => extents,
            None => self.extents.insert(read_map(&mut self.stored, self.size)?),
        };
        while extents.pop_if(|(start, end)| *end <= self.position || start == end).is_some() {}
        let read = match extents.last().copied().unwrap_or((self.size, self.size)) {
            (start, _) if self.position < start => io::repeat(0).take(start - self.position).read(buffer)?,
            (_, end) => (&mut self.stored).take(end - self.position).read(buffer)?,
        };
        self.position += read as u64;
        Ok(read)
    }
}

fn read_map(stored: &mut impl Read, size: u64) -> io::Result<Vec<(u64, u64)>> {
    let broken = || io::Error::other("the map of a sparse file is broken");
    let mut map_bytes = 0_u64;
    let mut number = || {
        let (mut digits, mut byte) = (String::new(), [0]);
        while digits.len() <= 20 && stored.read_exact(&mut byte).map(|()| byte != *b"\n")? {
            digits.push(byte[0].into());
        }
        map_bytes += digits.len() as u64 + 1;
        digits.parse::<u64>().map_err(|_| broken())
    };
    let count = Some(number()?).filter(|count| *count <= MOST_EXTENTS).ok_or_else(broken)?;
    let (mut extents, mut reached) = (Vec::new(), 0);
    for _ in 0..count {
        let start = number()?;
        reached =
            start.checked_add(number()?).filter(|end| reached <= start && *end <= size).ok_or_else(broken)?;
        extents.push((start, reached));
    }
    extents.reverse();
    io::copy(&mut stored.take(map_bytes.next_multiple_of(BLOCK_BYTES) - map_bytes), &mut io::sink())?;
    Ok(extents)
}
