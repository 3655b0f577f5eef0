use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: DocumentSplitter, "DocumentSplitterPipelet.json");

const DOCUMENT_ID: &str = "_documentId";

struct DocumentSplitter;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    parts_attribute: Text,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` holds a {1}, but each part must be a map")]
struct NotAPart(Text, &'static str);

impl Pipelet for DocumentSplitter {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let attribute = &settings.parts_attribute;
        let parts = record.get(attribute).map(Value::items).unwrap_or_default();
        let inherited = || record.iter().filter(|(key, _)| *key != attribute);
        for (number, part) in parts.iter().enumerate() {
            let own = part.as_map().ok_or_else(|| NotAPart(attribute.clone(), part.type_name()))?;
            let mut split = Record::new();
            split.extend(inherited().chain(own.iter()).map(|(key, value)| (key, value.clone())));
            if let Some(id) = record.id() {
                split.set(Record::ID, format!("{id}###{number}"));
                split.set(DOCUMENT_ID, id);
            }
            call.emit(split);
        }
        if !parts.is_empty() {
            call.discard();
        }
        Ok(())
    }
}
