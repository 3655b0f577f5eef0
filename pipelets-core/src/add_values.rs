use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: AddValues, "AddValuesPipelet.json");

struct AddValues;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    output_attribute: Option<Text>,
    #[serde(default)]
    values_to_add: Value,
}

impl Pipelet for AddValues {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let Some(attribute) = &settings.output_attribute else {
            return Ok(());
        };
        let add = |value: &Value| record.add(attribute, value.clone());
        match &settings.values_to_add {
            Value::Map(map) => map.iter().map(|(_, value)| value).for_each(add),
            values => values.items().iter().for_each(add),
        }
        Ok(())
    }
}
