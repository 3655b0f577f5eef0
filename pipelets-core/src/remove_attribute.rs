use pipelet_api::{Call, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

pipelet_api::register!(Pipelet: RemoveAttribute, "RemoveAttributePipelet.json");

struct RemoveAttribute;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(default)]
    remove_attribute: Vec<Text>,
}

impl Pipelet for RemoveAttribute {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        for attribute in &settings.remove_attribute {
            record.remove(attribute);
        }
        Ok(())
    }
}
