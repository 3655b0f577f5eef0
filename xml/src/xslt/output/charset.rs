//! Output encodings.

use std::ops::RangeInclusive;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

const BYTE_ORDER_MARK: u16 = 0xFEFF;

#[derive(Clone, Debug)]
pub(in crate::xslt) struct Charset {
    name: String,
    encoding: &'static Encoding,
    /// encoding_rs takes ASCII and some ISO encodings for the Windows ones that extend them.
    extension: Option<RangeInclusive<u8>>,
}

impl Charset {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim_ascii();
        let encoding = Encoding::for_label_no_replacement(name.as_bytes())?;
        let code_page = encoding.name().strip_prefix("windows-");
        let extension = match name.to_ascii_lowercase().as_str() {
            "ascii" | "us-ascii" | "ansi_x3.4-1968" => Some(0x80..=0xFF),
            label if code_page.is_some_and(|number| !label.ends_with(number)) => Some(0x80..=0x9F),
            _ => None,
        };
        Some(Self { name: name.to_owned(), encoding, extension })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_unicode(&self) -> bool {
        self.encoding.output_encoding() == UTF_8
    }

    pub fn holds(&self, character: char) -> bool {
        if character.is_ascii() {
            return true;
        }
        let (mut utf8, mut bytes) = ([0; 4], [0; 16]);
        let mut encoder = self.encoding.new_encoder();
        let (result, ..) =
            encoder.encode_from_utf8_without_replacement(character.encode_utf8(&mut utf8), &mut bytes, true);
        result == EncoderResult::InputEmpty
            && self.extension.as_ref().is_none_or(|added| !added.contains(&bytes[0]))
    }

    pub fn encode(&self, text: String) -> Vec<u8> {
        if self.encoding == UTF_8 {
            text.into_bytes()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else if self.encoding == UTF_16LE {
            let mark = (!self.name.eq_ignore_ascii_case(UTF_16LE.name())).then_some(BYTE_ORDER_MARK);
            mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
        } else {
            self.encoding.encode(&text).0.into_owned()
        }
    }
}
