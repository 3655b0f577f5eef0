use std::path::PathBuf;
use std::sync::Arc;

use millrace_xml::xslt::Stylesheet;
use millrace_xml::{NodeRef, QName, xpath};
use pipelet_api::io::{Input, Kind, Output};
use pipelet_api::{Call, Host, Level, Map, Pipelet, Record, Result, Value};
use serde::Deserialize;

use crate::document;
use crate::files::Files;

pipelet_api::register!(Pipelet: XslTransformation, "XslTransformationPipelet.json");

/// Beyond this, XPath's numbers skip integers.
const LARGEST_EXACT: u64 = 1 << 53;

struct XslTransformation {
    sheet: Stylesheet,
    host: Host,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    xsl_file: PathBuf,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
enum Parameters {
    #[default]
    None,
    Given(Map),
    Attributes,
}

impl TryFrom<Value> for Parameters {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.to_str().as_deref().map(str::trim), &value) {
            (_, Value::Map(given)) => Ok(Self::Given(given.clone())),
            (Some("true"), _) => Ok(Self::Attributes),
            (Some("false"), _) => Ok(Self::None),
            _ => Err("give a map, or true for all attributes"),
        }
    }
}

impl Pipelet for XslTransformation {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        let files = Arc::new(Files::new(host));
        let (location, document) = files.open(&settings.xsl_file)?;
        let sheet = Stylesheet::compile(&location, document, files.clone())?;
        // From here on, it may be the input that names a file.
        files.fence.get_or_init(|| PathBuf::from(location).with_file_name(""));
        Ok(Self { sheet, host: host.clone() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let Some(document) = document::read(&settings.input, record)? else { return Ok(()) };
        let parameters = match &settings.parameters {
            Parameters::None => Vec::new(),
            Parameters::Given(given) => plain_values(given),
            Parameters::Attributes => plain_values(record),
        };
        let result = self.sheet.transform(&document, &parameters, &|| !call.is_cancelled())?;
        drop(parameters);
        for message in result.messages() {
            self.host.log(Level::Info, format_args!("{}: {message}", record.id().unwrap_or_default()));
        }
        match settings.output.kind {
            Kind::Attribute => record.set(&settings.output.name, result.to_text()),
            Kind::Attachment => record.set_attachment(&settings.output.name, result.to_bytes()),
        }
        Ok(())
    }
}

/// A number stays text where XPath would round it.
fn plain_values(map: &Map) -> Vec<(QName, xpath::Value<'_, NodeRef<'_>>)> {
    let parameters = map.iter().filter_map(|(name, value)| {
        let value = match value {
            Value::Boolean(truth) => xpath::Value::Boolean(*truth),
            Value::Long(number) if number.unsigned_abs() <= LARGEST_EXACT => {
                xpath::Value::Number(*number as f64)
            }
            other => xpath::Value::String(other.to_str()?),
        };
        Some((QName::new("", name.as_str()), value))
    });
    parameters.collect()
}
