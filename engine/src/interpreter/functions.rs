//! `bpel:getVariableProperty` and `bpel:doXslTransform`.

use std::sync::Arc;

use millrace_xml::xpath::{Environment, Value};
use millrace_xml::xslt::{Method, Stylesheet};
use millrace_xml::{Document, Node, NodeKind, NodeRef, QName};

use super::variables::Variables;
use crate::Fault;
use crate::data::View;
use crate::program::{Function, Selection};

type Outcome<'a> = Result<Value<'a, View<'a>>, Fault>;

impl<'a> Variables<'a> {
    pub(super) fn apply(self, function: &'a Function, arguments: Vec<Value<'a, View<'a>>>) -> Outcome<'a> {
        match function {
            Function::Property(selection) => self.property(selection),
            Function::Transform { stylesheet, parameters } => {
                let source = match arguments[1].as_nodes() {
                    Ok([element]) if element.kind() == NodeKind::Element => self.keep(element.to_document()),
                    _ => {
                        return Err(Fault::standard(
                            "xsltInvalidSource",
                            "the source must be exactly one element",
                        ));
                    }
                };
                let values = arguments.into_iter().skip(3).step_by(2).map(|value| self.as_xml(value));
                let parameters: Vec<_> = parameters.iter().cloned().zip(values).collect();
                self.transform(stylesheet.as_ref().map_err(Fault::clone)?, source, &parameters)
            }
        }
    }

    fn property(self, Selection { slot, path }: &'a Selection) -> Outcome<'a> {
        let Some(path) = path else { return self.variable(slot.0) };
        match path.evaluate(&self, View::of(self.read(*slot)?))? {
            Value::Nodes(nodes) if nodes.len() != 1 => {
                let cause =
                    format!("the property's alias selects {} nodes, and must select one", nodes.len());
                Err(Fault::standard("selectionFailure", cause))
            }
            value => Ok(value),
        }
    }

    fn transform(
        self,
        stylesheet: &'a Stylesheet,
        source: &'a Document,
        parameters: &[(QName, Value<'a, NodeRef<'a>>)],
    ) -> Outcome<'a> {
        let output =
            stylesheet.transform(source, parameters, &|| self.has_time()).map_err(Fault::in_sublanguage)?;
        if output.method() != Method::Xml {
            return Ok(Value::String(output.to_text().into()));
        }
        let result = self.keep(Arc::new(output.into_document())).root();
        match Vec::from_iter(result.child_elements())[..] {
            [element] => Ok(Value::node(View::Xml(element))),
            [] => Ok(Value::String(result.string_value())),
            _ => Err(Fault::in_sublanguage("the style sheet made several elements, and must make one")),
        }
    }

    /// A style sheet cannot walk records, so it gets copies of them.
    fn as_xml(self, value: Value<'a, View<'a>>) -> Value<'a, NodeRef<'a>> {
        let copy = |node: View<'a>| match node {
            View::Xml(node) => Some(node),
            _ if node.kind() == NodeKind::Element => self.keep(node.to_document()).root_element(),
            _ => self.keep(View::text_document(&node.string_value())).root().children().next(),
        };
        match value {
            Value::Boolean(truth) => Value::Boolean(truth),
            Value::Number(number) => Value::Number(number),
            Value::String(text) => Value::String(text),
            Value::Nodes(nodes) => Value::Nodes(nodes.into_iter().filter_map(copy).collect()),
        }
    }
}
