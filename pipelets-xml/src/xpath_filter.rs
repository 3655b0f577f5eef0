use millrace_xml::xpath::XPath;
use millrace_xml::{Builder, Document, Node, NodeKind, NodeRef, QName, is_ncname};
use pipelet_api::io::{Input, Output};
use pipelet_api::{Call, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

use crate::document;
use crate::expression::{ExpressionError, Namespaces, Timed};

pipelet_api::register!(Pipelet: XPathFilter, "XPathFilterPipelet.json");

struct XPathFilter;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    xpath: Vec<Text>,
    #[serde(default)]
    filter_mode: Mode,
    root_element: Option<String>,
    #[serde(default)]
    namespace: Namespaces,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    #[default]
    Include,
    Exclude,
}

#[derive(Deserialize)]
#[serde(try_from = "Parameters")]
struct Settings {
    input: Input,
    output: Output,
    expressions: Vec<XPath>,
    /// The element that takes the matches. Without it, they are removed.
    root: Option<QName>,
}

#[derive(Debug, thiserror::Error)]
enum FilterError {
    #[error("INCLUDE needs a `rootElement`, which is an XML name without a prefix")]
    NoRoot,
    #[error(
        "an attribute or namespace cannot be included without its element; select that, or use XPathExtractorPipelet"
    )]
    NoContent,
    #[error(transparent)]
    Expression(#[from] ExpressionError),
}

impl TryFrom<Parameters> for Settings {
    type Error = FilterError;

    fn try_from(parameters: Parameters) -> Result<Self, FilterError> {
        let Parameters { input, output, xpath, filter_mode, root_element, mut namespace } = parameters;
        let root = match filter_mode {
            Mode::Include => {
                Some(QName::new("", root_element.filter(|name| is_ncname(name)).ok_or(FilterError::NoRoot)?))
            }
            Mode::Exclude => None,
        };
        let expressions = xpath.iter().map(|source| namespace.compile(source)).collect::<Result<_, _>>()?;
        Ok(Self { input, output, expressions, root })
    }
}

impl Pipelet for XPathFilter {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let Some(document) = document::read(&settings.input, record)? else { return Ok(()) };
        let (environment, mut matches) = (Timed::new(call), Vec::new());
        for expression in &settings.expressions {
            matches.extend(expression.evaluate(&environment, Some(document.root()))?.as_nodes()?);
        }
        let result = match &settings.root {
            Some(root) => gathered(root, matches)?,
            None => document::without(&document, matches)?,
        };
        document::write(&result, &settings.output, record);
        Ok(())
    }
}

fn gathered(root: &QName, nodes: Vec<NodeRef<'_>>) -> Result<Document, FilterError> {
    let mut builder = Builder::new();
    builder.start_element(root.as_name());
    for node in nodes {
        if matches!(node.kind(), NodeKind::Attribute | NodeKind::Namespace) {
            return Err(FilterError::NoContent);
        }
        builder.copy(node);
    }
    Ok(builder.finish())
}
