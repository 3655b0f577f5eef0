use data_encoding::{BASE64, BASE64_NOPAD, BASE64URL_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use pipelet_api::io::{Input, Kind, Output};
use pipelet_api::{Call, Host, Pipelet, Record, Result};
use serde::Deserialize;

pipelet_api::register!(Pipelet: Codec, "CodecPipelet.json");

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

struct Codec;

#[derive(Deserialize)]
struct Settings {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    codec: Scheme,
    mode: Mode,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scheme {
    Base64,
    Base64Url,
    Hex,
    Url,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Encode,
    Decode,
}

#[derive(Debug, thiserror::Error)]
enum CodecError {
    #[error("the input is not in that codec: {0}")]
    Malformed(#[from] data_encoding::DecodeError),
    #[error("the decoded bytes are not UTF-8 text; write them to an attachment")]
    NotText,
}

impl Pipelet for Codec {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(
        &self,
        Settings { input, output, codec, mode }: &Settings,
        record: &mut Record,
        _: &mut Call,
    ) -> Result<()> {
        let Some(content) = input.read(record)? else { return Ok(()) };
        let bytes = content.bytes()?;
        match (mode, output.kind) {
            (Mode::Encode, _) => output.write(record, codec.encode(&bytes)),
            (Mode::Decode, Kind::Attachment) => record.set_attachment(&output.name, codec.decode(&bytes)?),
            (Mode::Decode, Kind::Attribute) => {
                output.write(
                    record,
                    String::from_utf8(codec.decode(&bytes)?).map_err(|_| CodecError::NotText)?,
                );
            }
        }
        Ok(())
    }
}

impl Scheme {
    fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Base64 => BASE64.encode(bytes),
            Self::Base64Url => BASE64URL_NOPAD.encode(bytes),
            Self::Hex => HEXLOWER.encode(bytes),
            Self::Url => percent_encode(bytes, RESERVED_IN_URLS).to_string(),
        }
    }

    /// Between digits, line breaks, a byte-order mark and padding make no difference.
    fn decode(self, encoded: &[u8]) -> Result<Vec<u8>, CodecError> {
        let text = encoding_rs::UTF_8.decode(encoded).0;
        let digits = || {
            text.trim_end().trim_end_matches('=').split_ascii_whitespace().collect::<String>().into_bytes()
        };
        Ok(match self {
            Self::Base64 => BASE64_NOPAD.decode(&digits())?,
            Self::Base64Url => BASE64URL_NOPAD.decode(&digits())?,
            Self::Hex => HEXLOWER_PERMISSIVE.decode(&digits())?,
            Self::Url => percent_decode(encoded).collect(),
        })
    }
}
