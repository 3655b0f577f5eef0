use encoding_rs::UTF_8;
use pipelet_api::io::{Kind, text_of};
use pipelet_api::{Attachment, Call, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

use crate::charset::Charset;

pipelet_api::register!(Pipelet: CopyContent, "CopyPipelet.json");

struct CopyContent;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    input_type: Kind,
    input_name: Text,
    output_type: Kind,
    output_name: Text,
    #[serde(default)]
    mode: Mode,
    encoding: Option<Charset>,
    fallback_encoding: Option<Charset>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    #[default]
    Copy,
    Move,
}

#[derive(Debug, thiserror::Error)]
enum CopyError {
    #[error("the attachment `{0}` is not {1} text; name its encoding in the parameter `fallbackEncoding`")]
    Encoding(Text, &'static str),
}

impl Pipelet for CopyContent {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let (input, output) = (&settings.input_name, &settings.output_name);
        let moves =
            settings.mode == Mode::Move && (settings.input_type, input) != (settings.output_type, output);
        match settings.input_type {
            Kind::Attribute => {
                let Some(value) = record.get(input) else { return Ok(()) };
                match settings.output_type {
                    Kind::Attribute => {
                        let value = value.clone();
                        record.set(output, value);
                    }
                    Kind::Attachment => match text_of(record, input)? {
                        Some(text) => record.set_attachment(output, text),
                        None => return Ok(()),
                    },
                }
                if moves {
                    record.remove(input);
                }
            }
            Kind::Attachment => {
                let Some(content) = record.attachment(input).cloned() else { return Ok(()) };
                match settings.output_type {
                    Kind::Attribute => record.set(output, decode(&content, settings)?),
                    Kind::Attachment => record.set_attachment(output, content),
                }
                if moves {
                    record.remove_attachment(input);
                }
            }
        }
        Ok(())
    }
}

fn decode(content: &Attachment, settings: &Settings) -> Result<Text> {
    let bytes = content.bytes()?;
    let usual = settings.encoding.map_or(UTF_8, |charset| charset.0);
    let encodings = std::iter::once(usual).chain(settings.fallback_encoding.map(|charset| charset.0));
    let text = encodings.map(|encoding| encoding.decode(&bytes)).find(|(_, _, is_malformed)| !is_malformed);
    // The mark of UTF-32 begins like that of UTF-16, and would be read as it.
    let text = text.filter(|_| !bytes.starts_with(b"\xff\xfe\0\0"));
    Ok(text.ok_or_else(|| CopyError::Encoding(settings.input_name.clone(), usual.name()))?.0.into())
}
