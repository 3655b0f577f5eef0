//! The functions that XSLT adds to XPath.

use std::borrow::Cow;
use std::sync::Arc;

use super::scope::{Item, into_nodes};
use super::{Failure, Ran, Run};
use crate::xpath::ast::Function as CoreFunction;
use crate::xpath::{EvaluationError, Value};
use crate::xslt::format::DecimalFormat;
use crate::xslt::function::Function;
use crate::xslt::instruction::INSTRUCTIONS;
use crate::xslt::names::{A_QUALIFIED_NAME, Borrowed, NameMap, resolve, resolve_element};
use crate::xslt::program::Place;
use crate::xslt::{NAMESPACE, TransformErrorKind as Kind};
use crate::{Builder, Name, Node, NodeRef, QName};

/// The compiler has checked how many there are.
pub(super) struct Arguments<'s>(std::vec::IntoIter<Item<'s>>);

impl<'s> From<Vec<Item<'s>>> for Arguments<'s> {
    fn from(values: Vec<Item<'s>>) -> Self {
        Self(values.into_iter())
    }
}

impl<'s> Arguments<'s> {
    pub fn value(&mut self) -> Item<'s> {
        self.0.next().unwrap_or(Value::Boolean(false))
    }

    pub fn string(&mut self) -> Cow<'s, str> {
        self.value().into_string()
    }

    pub fn first_node(&mut self) -> Ran<Option<NodeRef<'s>>> {
        Ok(self.value().as_nodes()?.first().copied())
    }
}

impl<'s, 't: 's> Run<'t> {
    pub(super) fn call(&self, call: u32, arguments: Vec<Item<'s>>, current: NodeRef<'s>) -> Ran<Item<'s>> {
        let (function, place) = &self.program.calls[call as usize];
        let (scope, mut given) = (self.program.element(*place), Arguments::from(arguments));
        Ok(match function {
            Function::Current => Value::node(current),
            Function::Document => {
                let (references, base) = (given.value(), given.0.next().map(into_nodes).transpose()?);
                Value::Nodes(self.documents(references, base.as_deref(), *place)?)
            }
            Function::IsElementAvailable => {
                let text = given.string();
                let name = resolve_element(&text, scope).ok_or_else(|| not_a_name(&text))?;
                Value::Boolean(name.namespace == NAMESPACE && INSTRUCTIONS.contains(&name.local))
            }
            Function::FormatNumber => Value::String(self.format_number(given, *place)?.into()),
            Function::IsFunctionAvailable => Value::Boolean(is_function(name(&given.string(), scope)?)),
            Function::GenerateId => Value::String(
                given.first_node()?.map(|node| self.identifier(node)).unwrap_or_default().into(),
            ),
            Function::Key => return Err(EvaluationError::UndefinedFunction(call).into()),
            Function::NodeSet => self.node_set(given.value())?,
            Function::SystemProperty => system_property(name(&given.string(), scope)?),
            Function::UnparsedEntityUri => {
                let (entity, root) = (given.string(), given.first_node()?);
                Value::String(
                    root.and_then(|root| root.document().unparsed_entity(&entity)).unwrap_or_default().into(),
                )
            }
            Function::Failing(kind) => return Err(Failure::new(Kind::clone(kind))),
        })
    }

    /// Finds what a string names, with the prefixes in scope at `place`.
    pub(super) fn declared<T>(
        &self,
        map: &'t NameMap<T>,
        what: &'static str,
        text: &str,
        place: Place,
    ) -> Ran<(&'t QName, &'t T)> {
        let found = map.get_key_value(&Borrowed::from(name(text, self.program.element(place))?));
        found.ok_or_else(|| Failure::new(Kind::Undefined { what, name: text.to_owned() }))
    }

    fn format_number(&self, mut given: Arguments<'_>, place: Place) -> Ran<String> {
        let (number, picture) = (given.value().to_number(), given.string());
        let (formats, standard) = (&self.program.decimal_formats, DecimalFormat::default());
        let format = match given.0.next() {
            Some(name) => self.declared(formats, "decimal format", &name.into_string(), place)?.1,
            None => formats.get(&Borrowed::from(Name::default())).unwrap_or(&standard),
        };
        let formatted = format.format(number, &picture);
        formatted.ok_or_else(|| {
            Failure::invalid("the picture of `format-number`", &picture, "of the form `#,##0.0#`")
        })
    }

    fn identifier(&self, node: NodeRef<'_>) -> String {
        let ((_, index, declaration), tree) = (node.order_key(), self.trees.of(node.document()).number);
        let (mut identifier, mut digits) = (String::with_capacity(24), itoa::Buffer::new());
        identifier.extend(["d", digits.format(tree), "n"]);
        identifier.push_str(digits.format(index));
        if declaration != 0 {
            identifier.extend(["s", digits.format(declaration)]);
        }
        identifier
    }

    /// A fragment is a node-set already. Any other value becomes a text node.
    fn node_set(&self, value: Item<'s>) -> Ran<Item<'s>> {
        if let Value::Nodes(_) = value {
            return Ok(value);
        }
        let mut builder = Builder::new();
        builder.text(&value.into_string());
        self.memory.charge(builder.size())?.keep();
        let document: &'t _ = self.store.documents.alloc(Arc::new(builder.finish()));
        Ok(Value::Nodes(document.root().children().collect()))
    }
}

fn name<'n>(text: &'n str, scope: NodeRef<'n>) -> Ran<Name<'n>> {
    resolve(text, scope).ok_or_else(|| not_a_name(text))
}

fn not_a_name(text: &str) -> Box<Failure> {
    Failure::invalid("the function's argument", text, A_QUALIFIED_NAME)
}

fn is_function(name: Name<'_>) -> bool {
    Function::named(name).is_some()
        || (name.namespace.is_empty() && CoreFunction::named(name.local).is_some())
}

fn system_property<'s>(name: Name<'_>) -> Item<'s> {
    match (name.namespace, name.local) {
        (NAMESPACE, "version") => Value::Number(1.0),
        (NAMESPACE, "vendor") => Value::String("Millrace".into()),
        _ => Value::String("".into()),
    }
}
