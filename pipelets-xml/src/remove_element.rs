use millrace_xml::Node;
use pipelet_api::io::{Input, Output};
use pipelet_api::{Call, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

use crate::document;

pipelet_api::register!(Pipelet: RemoveElement, "RemoveElementFromXMLPipelet.json");

struct RemoveElement;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    element_id: Text,
}

impl Pipelet for RemoveElement {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let Some(document) = document::read(&settings.input, record)? else { return Ok(()) };
        let (root, id) = (document.root(), settings.element_id.as_str());
        let element = root
            .element_by_id(id)
            .or_else(|| root.descendants().find(|node| node.attribute("id") == Some(id)));
        document::write(&document::without(&document, Vec::from_iter(element))?, &settings.output, record);
        Ok(())
    }
}
