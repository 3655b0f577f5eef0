//! From bytes to text.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{ParseError, ParseErrorKind, prolog};

const CHUNK_BYTES: usize = 64 << 10;

enum Charset {
    /// encoding_rs follows browsers, which read ISO-8859-1 as windows-1252. XML does not.
    Latin1,
    Other(&'static Encoding),
}

/// The text that [`Document::parse`](crate::Document::parse) reads: decoded, without a byte order
/// mark, and with its line ends as they are. Offsets of elements and errors point into it.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    match detect(bytes)? {
        (Charset::Latin1, _) => Ok(encoding_rs::mem::decode_latin1(bytes)),
        (Charset::Other(encoding), mark) => decode_as(encoding, &bytes[mark..]),
    }
}

/// The same as a stream of UTF-8. One that is in UTF-8 already is not checked.
pub fn decode_stream(mut stream: impl Read + Send + 'static) -> io::Result<Box<dyn BufRead + Send>> {
    let mut head = Vec::new();
    (&mut stream).take(1024).read_to_end(&mut head)?;
    let (charset, mark) = detect(&head).map_err(io::Error::other)?;
    let stream = BufReader::with_capacity(CHUNK_BYTES, Cursor::new(head.split_off(mark)).chain(stream));
    let decoder = match charset {
        Charset::Other(encoding) if encoding == UTF_8 => return Ok(Box::new(stream)),
        Charset::Other(encoding) => Some(encoding.new_decoder_without_bom_handling()),
        Charset::Latin1 => None,
    };
    Ok(Box::new(BufReader::new(Decoding {
        stream,
        decoder,
        text: Cursor::default(),
        has_ended: false,
        broken: None,
    })))
}

/// With the length of the byte order mark.
fn detect(head: &[u8]) -> Result<(Charset, usize), ParseError> {
    if let Some((encoding, length)) = Encoding::for_bom(head) {
        return Ok((Charset::Other(encoding), length));
    }
    let charset = match head {
        [b'<', 0, ..] => Charset::Other(UTF_16LE),
        [0, b'<', ..] => Charset::Other(UTF_16BE),
        _ => declared_encoding(head).map_or(Ok(Charset::Other(UTF_8)), labelled)?,
    };
    Ok((charset, 0))
}

fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let rest = bytes.strip_prefix(b"<?")?;
    let declaration = str::from_utf8(&rest[..memchr::memchr(b'?', rest)?]).ok()?;
    prolog::declared_encoding(declaration).ok()?
}

fn labelled(label: &str) -> Result<Charset, ParseError> {
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) if encoding == WINDOWS_1252 && !label.contains("1252") => Ok(Charset::Latin1),
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Some(encoding) => Ok(Charset::Other(encoding.output_encoding())),
        None => Err(ParseError::new(ParseErrorKind::UnknownEncoding(label.to_owned()), "", 0)),
    }
}

fn decode_as<'b>(encoding: &'static Encoding, bytes: &'b [u8]) -> Result<Cow<'b, str>, ParseError> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    text.ok_or_else(|| {
        let (valid, _) = decode_valid(&mut encoding.new_decoder_without_bom_handling(), bytes, true);
        ParseError::new(ParseErrorKind::WrongEncoding(encoding.name()), &valid, valid.len())
    })
}

/// The text up to the first bad byte, and whether there is none.
fn decode_valid(decoder: &mut Decoder, bytes: &[u8], is_last: bool) -> (String, bool) {
    let mut valid = String::with_capacity(
        decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or_default(),
    );
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut valid, is_last);
    (valid, result == DecoderResult::InputEmpty)
}

/// Unlike encoding_rs_io, it never replaces a bad byte.
struct Decoding<R> {
    stream: R,
    /// `None` for Latin-1.
    decoder: Option<Decoder>,
    text: Cursor<String>,
    has_ended: bool,
    /// A byte that is not in this encoding follows the text.
    broken: Option<&'static Encoding>,
}

impl<R: BufRead> Read for Decoding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 {
            if let Some(encoding) = self.broken {
                return Err(io::Error::other(ParseErrorKind::WrongEncoding(encoding.name())));
            } else if self.has_ended {
                break;
            }
            let bytes = self.stream.fill_buf()?;
            self.has_ended = bytes.is_empty();
            let text = match &mut self.decoder {
                None => encoding_rs::mem::decode_latin1(bytes).into(),
                Some(decoder) => {
                    let (text, is_whole) = decode_valid(decoder, bytes, self.has_ended);
                    self.broken = (!is_whole).then(|| decoder.encoding());
                    text
                }
            };
            let length = bytes.len();
            self.stream.consume(length);
            self.text = Cursor::new(text);
        }
        self.text.read(buffer)
    }
}
