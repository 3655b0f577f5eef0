use pipelet_api::{Call, Host, Pipelet, Record, Result, Seq, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: SubAttributeExtractor, "SubAttributeExtractorPipelet.json");

struct SubAttributeExtractor;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    input_path: Text,
    output_path: Text,
    mode: Mode,
    separator: Option<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Mode {
    First,
    Last,
    AllAsList,
    AllAsOne,
}

impl Pipelet for SubAttributeExtractor {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let mut keys = settings.input_path.split('/');
        let mut found =
            Vec::from_iter(keys.next().and_then(|key| record.get(key)).into_iter().flat_map(Value::items));
        for key in keys {
            found =
                found.iter().filter_map(|value| value.as_map()?.get(key)).flat_map(Value::items).collect();
        }
        found.retain(|value| value.to_str().is_some());
        let Some((first, last)) = found.first().zip(found.last()) else { return Ok(()) };
        let result = match settings.mode {
            Mode::First => (*first).clone(),
            Mode::Last => (*last).clone(),
            Mode::AllAsList => found.into_iter().cloned().collect::<Seq>().into(),
            Mode::AllAsOne => {
                let texts = Vec::from_iter(found.iter().filter_map(|value| value.to_str()));
                texts.join(settings.separator.as_deref().unwrap_or(" ")).into()
            }
        };
        record.set(&settings.output_path, result);
        Ok(())
    }
}
