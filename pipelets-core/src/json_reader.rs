use encoding_rs::UTF_8;
use pipelet_api::io::Input;
use pipelet_api::{Call, DEFAULT_NESTING_LIMIT, Host, Pipelet, Record, Result, Text, Value, json};
use serde::Deserialize;

pipelet_api::register!(Pipelet: JsonReader, "JSONReaderPipelet.json");

/// A document must not change which record or file it is, delete itself, or steer later pipelets.
const PROTECTED: [&str; 10] = [
    Record::ID,
    Record::SOURCE,
    Record::DOCUMENT_ID,
    Record::ATTACHMENTS,
    Record::PARAMETERS,
    "_deleted",
    "_compoundRecordId",
    "_compoundPath",
    "_isExpanded",
    "Path",
];

struct JsonReader;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    output_attribute: Option<Text>,
}

#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error("`{0}` is neither UTF-8 nor UTF-16 with a byte-order mark; convert it with CopyPipelet")]
    Encoding(Text),
    #[error("`{0}` holds a {1}, and only an object can be merged into the record; set outputAttribute")]
    NoObject(Text, &'static str),
}

impl Pipelet for JsonReader {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(
        &self,
        Settings { input, output_attribute }: &Settings,
        record: &mut Record,
        _: &mut Call,
    ) -> Result<()> {
        let Some(content) = input.read(record)? else { return Ok(()) };
        let bytes = content.bytes()?;
        let (text, _, false) = UTF_8.decode(&bytes) else {
            return Err(ReadError::Encoding(input.name.clone()).into());
        };
        match (json::parse(&text.into(), DEFAULT_NESTING_LIMIT)?, output_attribute) {
            (value, Some(name)) => record.set(name, value),
            (Value::Map(map), None) => {
                record.extend(map.into_iter().filter(|(key, _)| !PROTECTED.contains(&key.as_str())))
            }
            (other, None) => return Err(ReadError::NoObject(input.name.clone(), other.type_name()).into()),
        }
        Ok(())
    }
}
