use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;

use crate::parts::part;

pipelet_api::register!(Pipelet: DocumentSplitter, "DocumentSplitterPipelet.json");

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
        for (number, own) in parts.iter().enumerate() {
            let own = own.as_map().ok_or_else(|| NotAPart(attribute.clone(), own.type_name()))?;
            call.emit(part(record, attribute, number, own));
        }
        if !parts.is_empty() {
            call.discard();
        }
        Ok(())
    }
}
