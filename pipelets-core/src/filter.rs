use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::{Deserialize, Deserializer, de};

use crate::pattern::Pattern;

pipelet_api::register!(Pipelet: Filter, "FilterPipelet.json");

struct Filter;

#[derive(Deserialize)]
struct Settings {
    attribute: Text,
    #[serde(deserialize_with = "whole_match")]
    expression: Pattern,
}

fn whole_match<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Pattern, D::Error> {
    Pattern::whole(&String::deserialize(deserializer)?, false).map_err(de::Error::custom)
}

impl Pipelet for Filter {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let text = match record.get(&settings.attribute).map(Value::items) {
            Some([only]) => only.to_str(),
            _ => None,
        };
        if !text.map_or(Ok(false), |text| settings.expression.is_match(&text))? {
            call.discard();
        }
        Ok(())
    }
}
