//! Unpacks gzip, bzip2, xz and zstd.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};
use pipelet_api::Reader;

use crate::READ_BYTES;
use crate::error::Flaw;

/// A gibibyte, which is far more than the strongest presets choose.
const DICTIONARY_BITS: u32 = 30;
/// That dictionary, and the rest of a decoder.
pub const DECODER_BYTES: u64 = (1 << DICTIONARY_BITS) + (64 << 20);

type Packed = BufReader<io::Chain<io::Cursor<Vec<u8>>, Reader>>;

/// The unpacked stream, in the format that the first bytes tell.
pub fn decoder(mut packed: Reader) -> io::Result<Box<dyn Read + Send>> {
    let mut head = Vec::new();
    (&mut packed).take(6).read_to_end(&mut head)?;
    let packed = BufReader::with_capacity(READ_BYTES, io::Cursor::new(head.clone()).chain(packed));
    Ok(match head[..] {
        [0x1F, 0x8B, ..] => Box::new(Frames(Some(GzDecoder::start(packed)?))),
        [b'B', b'Z', b'h', ..] => Box::new(Frames(Some(BzDecoder::start(packed)?))),
        [0xFD, b'7', b'z', b'X', b'Z', 0] => {
            Box::new(XzDecoder::new_stream(packed, Stream::new_stream_decoder(DECODER_BYTES, CONCATENATED)?))
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Box::new(Frames(Some(zstd::Decoder::start(packed)?)))
        }
        _ => return Err(Flaw::NotA("a gzip, bzip2, xz or zstd file").into()),
    })
}

/// A decoder that stops at the end of one frame. Parallel packers and `cat` write several.
trait Frame: Read + Sized {
    fn start(packed: Packed) -> io::Result<Self>;
    fn rest(self) -> Packed;
}

/// Unlike the libraries' own readers of many frames, it passes over the zeros that bsdtar pads a pipe with.
struct Frames<F>(Option<F>);

impl<F: Frame> Read for Frames<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(frame) = &mut self.0 {
            match frame.read(buffer)? {
                0 if !buffer.is_empty() => self.0 = self.0.take().map_or(Ok(None), next_frame)?,
                read => return Ok(read),
            }
        }
        Ok(0)
    }
}

fn next_frame<F: Frame>(frame: F) -> io::Result<Option<F>> {
    let mut packed = frame.rest();
    loop {
        let ahead = packed.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0 || byte.is_ascii_whitespace()).count() {
            _ if ahead.is_empty() => return Ok(None),
            0 => return F::start(packed).map(Some),
            padding => packed.consume(padding),
        }
    }
}

impl Frame for GzDecoder<Packed> {
    fn start(packed: Packed) -> io::Result<Self> {
        Ok(Self::new(packed))
    }

    fn rest(self) -> Packed {
        self.into_inner()
    }
}

impl Frame for BzDecoder<Packed> {
    fn start(packed: Packed) -> io::Result<Self> {
        Ok(Self::new(packed))
    }

    fn rest(self) -> Packed {
        self.into_inner()
    }
}

impl Frame for zstd::Decoder<'static, Packed> {
    fn start(packed: Packed) -> io::Result<Self> {
        let mut decoder = Self::with_buffer(packed)?.single_frame();
        decoder.window_log_max(DICTIONARY_BITS)?;
        Ok(decoder)
    }

    fn rest(self) -> Packed {
        self.finish()
    }
}
