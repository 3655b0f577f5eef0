use millrace_xml::xpath::{self, XPath};
use millrace_xml::{Node, NodeRef};
use pipelet_api::io::{Input, Kind, Output};
use pipelet_api::{Call, Host, Map, Pipelet, Record, Result, Seq, Text, Value};
use serde::Deserialize;

use crate::document;
use crate::expression::{ExpressionError, Namespaces, Timed};

pipelet_api::register!(Pipelet: XPathExtractor, "XPathExtractorPipelet.json");

struct XPathExtractor;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    #[serde(flatten)]
    input: Input,
    output_type: Option<Kind>,
    output_name: Option<Text>,
    xpath: Option<Text>,
    #[serde(default)]
    values: Map,
    #[serde(default)]
    lists: Map,
    #[serde(default)]
    separator: Text,
    #[serde(default)]
    namespace: Namespaces,
}

#[derive(Deserialize)]
#[serde(try_from = "Parameters")]
struct Settings {
    input: Input,
    extractions: Vec<Extraction>,
    separator: Text,
}

struct Extraction {
    xpath: XPath,
    output: Output,
    is_list: bool,
}

#[derive(Debug, thiserror::Error)]
enum SettingsError {
    #[error("give `xpath` with `outputType` and `outputName`, or `values`, or `lists`")]
    Incomplete,
    #[error("the expression for `{0}` must be one string")]
    NotText(Text),
    #[error(transparent)]
    Expression(#[from] ExpressionError),
}

impl TryFrom<Parameters> for Settings {
    type Error = SettingsError;

    fn try_from(parameters: Parameters) -> Result<Self, SettingsError> {
        let Parameters { input, values, lists, separator, mut namespace, .. } = parameters;
        let mut extractions = match (parameters.xpath, parameters.output_type, parameters.output_name) {
            (Some(source), Some(kind), Some(name)) => {
                vec![Extraction {
                    xpath: namespace.compile(&source)?,
                    output: Output { kind, name },
                    is_list: false,
                }]
            }
            (None, _, None) if !values.is_empty() || !lists.is_empty() => Vec::new(),
            _ => return Err(SettingsError::Incomplete),
        };
        for (map, is_list) in [(values, false), (lists, true)] {
            for (name, source) in map {
                let xpath = namespace
                    .compile(source.as_text().ok_or_else(|| SettingsError::NotText(name.clone()))?)?;
                extractions.push(Extraction {
                    xpath,
                    output: Output { kind: Kind::Attribute, name },
                    is_list,
                });
            }
        }
        Ok(Self { input, extractions, separator })
    }
}

impl Pipelet for XPathExtractor {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let Some(document) = document::read(&settings.input, record)? else { return Ok(()) };
        let environment = Timed::new(call);
        for Extraction { xpath, output, is_list } in &settings.extractions {
            match xpath.evaluate(&environment, Some(document.root()))? {
                xpath::Value::Nodes(nodes) if *is_list => {
                    record.set(&output.name, nodes.iter().map(|node| node.string_value()).collect::<Seq>());
                }
                xpath::Value::Nodes(nodes) => {
                    output.write(
                        record,
                        Vec::from_iter(nodes.iter().map(|node| node.string_value()))
                            .join(&settings.separator),
                    );
                }
                scalar if output.kind == Kind::Attachment => output.write(record, scalar.into_string()),
                scalar if *is_list => record.set(&output.name, Seq::from(vec![typed(scalar)])),
                scalar => record.set(&output.name, typed(scalar)),
            }
        }
        Ok(())
    }
}

fn typed<'a>(scalar: xpath::Value<'a, NodeRef<'a>>) -> Value {
    match scalar {
        xpath::Value::Boolean(truth) => truth.into(),
        xpath::Value::Number(number) => number.into(),
        other => other.into_string().into(),
    }
}
