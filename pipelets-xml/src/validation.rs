use std::path::PathBuf;

use millrace_xml::xsd::{Invalid, Schemas};
use pipelet_api::io::Input;
use pipelet_api::{Call, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

use crate::document;
use crate::files::Files;

pipelet_api::register!(Pipelet: Validation, "SchemaValidationPipelet.json");

struct Validation(Schemas);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    xsd_file: Vec<PathBuf>,
    error_attribute: Option<Text>,
}

impl Pipelet for Validation {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        let files = Files::new(host);
        let documents = settings.xsd_file.iter().map(|path| files.open(path)).collect::<Result<Vec<_>>>()?;
        let roots = documents
            .iter()
            .filter_map(|(location, document)| Some((location.as_str(), document.root_element()?)));
        Ok(Self(Schemas::compile(&Vec::from_iter(roots), &files)?))
    }

    fn process(
        &self,
        Settings { input, error_attribute, .. }: &Settings,
        record: &mut Record,
        _: &mut Call,
    ) -> Result<()> {
        // What is not there is not valid either.
        input.require(record)?;
        let document = document::read(input, record)?;
        let root =
            document.as_ref().and_then(|document| document.root_element()).ok_or(Invalid::NotAnElement)?;
        match (self.0.validate_element(root), error_attribute) {
            (outcome, None) => outcome?,
            (Ok(()), Some(name)) => drop(record.remove(name)),
            (Err(invalid), Some(name)) => record.set(name, invalid.to_string()),
        }
        Ok(())
    }
}
