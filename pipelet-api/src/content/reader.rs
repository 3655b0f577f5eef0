use std::io::{self, Read};

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RBox, RResult, RSliceMut};

use crate::Error;
use crate::abi::objects::{RawRead, RawRead_TO};
use crate::abi::{Guarded, guard};

/// A stream of bytes that can cross the plugin boundary.
#[repr(C)]
#[derive(StableAbi)]
pub struct Reader(RawRead_TO<'static, RBox<()>>);

impl Reader {
    pub fn new(stream: impl Read + Send + 'static) -> Self {
        Self(RawRead_TO::from_value(Guarded::new(stream), TD_Opaque))
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.fill(buffer.into()).into_result()?)
    }
}

impl<R: Read + Send> RawRead for Guarded<R> {
    fn fill(&mut self, mut buffer: RSliceMut<'_, u8>) -> RResult<usize, Error> {
        guarded_read(self.get_mut(), &mut buffer)
    }
}

/// The kind of an error does not cross the boundary, so an interruption is retried here.
pub(crate) fn guarded_read(stream: &mut dyn Read, buffer: &mut [u8]) -> RResult<usize, Error> {
    let read = || loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return Ok(outcome?),
        }
    };
    guard(read).into()
}
