//! The compression methods, and a decoder for each.

use std::io::{self, BufReader, Read};

use lzma_rust2::{LzmaReader, XzReader};
use rawzip::CompressionMethod;

use crate::error::MemberError;

const READ_BYTES: u64 = 32 << 10;
/// Four times what the strongest presets of 7-Zip and xz choose.
const DICTIONARY_BYTES: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Stored,
    Deflate,
    Deflate64,
    Bzip2,
    Lzma,
    Xz,
    Zstd,
}

impl TryFrom<CompressionMethod> for Method {
    type Error = MemberError;

    fn try_from(method: CompressionMethod) -> Result<Self, MemberError> {
        match method {
            CompressionMethod::STORE => Ok(Self::Stored),
            CompressionMethod::DEFLATE => Ok(Self::Deflate),
            CompressionMethod::DEFLATE64 => Ok(Self::Deflate64),
            CompressionMethod::BZIP2 => Ok(Self::Bzip2),
            CompressionMethod::LZMA => Ok(Self::Lzma),
            CompressionMethod::XZ => Ok(Self::Xz),
            CompressionMethod::ZSTD | CompressionMethod::ZSTD_DEPRECATED => Ok(Self::Zstd),
            other => Err(MemberError::UnsupportedMethod(other)),
        }
    }
}

impl Method {
    /// The unpacked stream, still unchecked.
    pub fn decoder(
        self,
        packed: impl Read + Send + 'static,
        packed_size: u64,
        size: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        let packed = BufReader::with_capacity(packed_size.clamp(1, READ_BYTES) as usize, packed);
        Ok(match self {
            Self::Stored => Box::new(packed),
            Self::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(packed)),
            Self::Deflate64 => Box::new(deflate64::Deflate64Decoder::with_buffer(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Lzma => Box::new(lzma_decoder(packed, size)?),
            Self::Xz => Box::new(XzReader::new_mem_limit(packed, true, DICTIONARY_BYTES >> 10)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        })
    }
}

/// Zip puts its own header before LZMA: the encoder's version, a length, and the properties.
fn lzma_decoder<R: Read>(mut packed: R, size: u64) -> io::Result<LzmaReader<R>> {
    let mut header = [0; 9];
    packed.read_exact(&mut header)?;
    let [_, _, _, _, properties, dictionary @ ..] = header;
    let dictionary = u32::from_le_bytes(dictionary).min(DICTIONARY_BYTES);
    LzmaReader::new_with_props(packed, size, properties, dictionary, None)
}
