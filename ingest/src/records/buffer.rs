use std::io::{self, Read};

use pipelet_api::Bytes;

use super::Stream;
use crate::PORTION_BYTES;

/// What has been read from a stream and not yet handed on.
pub(super) struct Buffer {
    stream: Stream,
    bytes: Vec<u8>,
    filled: usize,
    ended: bool,
}

impl Buffer {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, bytes: Vec::new(), filled: 0, ended: false }
    }

    pub(super) fn pending(&self) -> &[u8] {
        &self.bytes[..self.filled]
    }

    /// Reads once, so that records from a slow pipe do not wait for more. `false` at the end.
    pub(super) fn fill(&mut self) -> io::Result<bool> {
        if self.filled == self.bytes.len() {
            self.bytes.resize(self.filled + PORTION_BYTES, 0);
        }
        while !self.ended {
            match self.stream.read(&mut self.bytes[self.filled..]) {
                Ok(0) => self.ended = true,
                Ok(read) => {
                    self.filled += read;
                    break;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(!self.ended)
    }

    /// Hands on the first `length` bytes.
    pub(super) fn take(&mut self, length: usize) -> Bytes {
        // Records keep their buffer alive, so a mostly empty one is not given away.
        if length < self.bytes.len() / 2 {
            let taken = Bytes::from(&self.bytes[..length]);
            self.discard(length);
            return taken;
        }
        let rest = self.bytes[length..self.filled].to_vec();
        self.filled = rest.len();
        let mut taken = std::mem::replace(&mut self.bytes, rest);
        taken.truncate(length);
        taken.into()
    }

    pub(super) fn discard(&mut self, length: usize) {
        self.bytes.copy_within(length..self.filled, 0);
        self.filled -= length;
    }

    pub(super) fn into_stream(mut self) -> impl Read {
        self.bytes.truncate(self.filled);
        io::Cursor::new(self.bytes).chain(self.stream)
    }
}
