use pipelet_api::{Call, Host, Pipelet, Record, Result, SplitOptions, Text};
use serde::Deserialize;

pipelet_api::register!(Pipelet: Splitter, "SplitterPipelet.json");

struct Splitter {
    host: Host,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    content: Option<Text>,
    mime_type: Option<Text>,
    recursive: Option<bool>,
    #[serde(default)]
    keep_compounds: bool,
}

impl Pipelet for Splitter {
    type Settings = Settings;

    fn configure(_: &Settings, host: &Host) -> Result<Self> {
        Ok(Self { host: host.clone() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let mut options = SplitOptions::default();
        (options.content, options.mime_type) = (settings.content.clone(), settings.mime_type.clone());
        (options.keep_compounds, options.is_shallow) =
            (settings.keep_compounds, settings.recursive == Some(false));
        let Some(parts) = self.host.split(record, &options)? else { return Ok(()) };
        call.discard();
        call.emit_each(parts.into_iter());
        Ok(())
    }
}
