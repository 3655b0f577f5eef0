use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: SetValue, "SetValuePipelet.json");

struct SetValue;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    output_attribute: Option<Text>,
    value: Option<Value>,
    #[serde(default)]
    overwrite: bool,
}

impl Pipelet for SetValue {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        if let (Some(attribute), Some(value)) = (&settings.output_attribute, &settings.value)
            && (settings.overwrite || matches!(record.get(attribute), None | Some(Value::Null)))
        {
            record.set(attribute, value.clone());
        }
        Ok(())
    }
}
