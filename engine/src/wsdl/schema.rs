//! As much of XML Schema as it takes to know what a variable holds. Validation is a library's work.

use millrace_xml::xsd::Schemas;
use millrace_xml::{Node, NodeRef, QName};
use serde::{Deserialize, Serialize};

use super::Definitions;
use crate::element::{Element, lists};
use crate::files::Files;
use crate::names::{REC, WSDL, XSD};
use crate::{Problem, Violation};

/// The types that WS-BPEL binds to an XPath number.
const NUMBER_TYPES: &str = "float int short byte unsignedInt unsignedShort unsignedByte";
const STRING_TYPES: &str = "anySimpleType anyURI base64Binary date dateTime decimal double duration ENTITIES ENTITY \
    gDay gMonth gMonthDay gYear gYearMonth hexBinary ID IDREF IDREFS integer language long Name NCName \
    negativeInteger NMTOKEN NMTOKENS nonNegativeInteger nonPositiveInteger normalizedString NOTATION \
    positiveInteger QName string time token unsignedLong";

/// How a part, or a variable that is no message, is declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Content {
    Element(QName),
    Type(QName),
}

/// What a part or variable holds, and so how XPath sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Boolean,
    Number,
    String,
    /// An element of this name; or, for a complex type, of any.
    Element(Option<QName>),
    /// A `rec:RecordList`.
    Records,
}

#[derive(Default)]
pub(super) struct ElementDeclaration {
    substitutes_for: Option<QName>,
    /// Its named type, or the base of its own simple type.
    value_type: Option<QName>,
}

pub(super) enum Type {
    Complex,
    /// With the type that it restricts.
    Simple(QName),
}

impl Content {
    pub fn name(&self) -> &QName {
        let (Self::Element(name) | Self::Type(name)) = self;
        name
    }
}

impl Shape {
    pub fn is_simple(&self) -> bool {
        matches!(self, Self::Boolean | Self::Number | Self::String)
    }
}

impl Definitions {
    pub(super) fn add_component(&mut self, component: NodeRef<'_>, name: QName) {
        match component.local() {
            "element" => {
                let own_type = component.elements(XSD, "simpleType").next().map(base_of);
                let substitutes_for = component.qname("substitutionGroup").ok();
                let value_type = component.qname("type").ok().or(own_type);
                self.elements.insert(name, ElementDeclaration { substitutes_for, value_type });
            }
            "complexType" => drop(self.types.insert(name, Type::Complex)),
            "simpleType" => drop(self.types.insert(name, Type::Simple(base_of(component)))),
            _ => {}
        }
    }

    pub(crate) fn shape(&self, content: &Content) -> Result<Shape, Violation> {
        match content {
            Content::Element(name) if name.as_name().is(REC, "RecordList") => Ok(Shape::Records),
            Content::Element(name) if self.elements.contains_key(name) => {
                Ok(Shape::Element(Some(name.clone())))
            }
            Content::Element(name) => Err(Violation::Undefined("element", name.clone())),
            Content::Type(name) => match self.built_in_base(content) {
                Some("boolean") => Ok(Shape::Boolean),
                Some(base) if lists(NUMBER_TYPES, base) => Ok(Shape::Number),
                Some(_) => Ok(Shape::String),
                None if name.as_name().is(XSD, "anyType") => Ok(Shape::Element(None)),
                None if let Some(Type::Complex) = self.types.get(name) => Ok(Shape::Element(None)),
                None => Err(Violation::Undefined("type", name.clone())),
            },
        }
    }

    /// The simple type of XML Schema itself that the content's type is, or restricts.
    pub(crate) fn built_in_base<'a>(&'a self, content: &'a Content) -> Option<&'a str> {
        let named = match content {
            Content::Element(name) => self.elements.get(name)?.value_type.as_ref(),
            Content::Type(name) => Some(name),
        };
        let bases = std::iter::successors(named, |name| match self.types.get(name)? {
            Type::Simple(base) => Some(base),
            Type::Complex => None,
        });
        // A chain of restrictions that is longer than the list of types is a circle.
        let base = &bases.take(self.types.len() + 1).find(|name| name.namespace == XSD)?.local;
        (base == "boolean" || lists(NUMBER_TYPES, base) || lists(STRING_TYPES, base)).then_some(base)
    }

    /// How many steps lead from `element` up its substitution groups to `head`.
    pub(crate) fn substitution_distance(&self, element: &QName, head: &QName) -> Option<usize> {
        let heads =
            std::iter::successors(Some(element), |name| self.elements.get(name)?.substitutes_for.as_ref());
        heads.take(self.elements.len() + 1).position(|name| name == head)
    }

    pub(super) fn substitutes(&self, content: &Content) -> Vec<QName> {
        let Content::Element(head) = content else { return Vec::new() };
        let members = self
            .elements
            .iter()
            .filter(|(_, element)| element.substitutes_for.is_some())
            .map(|(name, _)| name);
        let mut substitutes: Vec<_> =
            members.filter(|name| self.substitution_distance(name, head) > Some(0)).cloned().collect();
        substitutes.sort();
        substitutes
    }

    /// Whether a schema file describes the content, which the built-in elements lack.
    pub(crate) fn has_schema_for(&self, content: &Content) -> bool {
        match content {
            Content::Element(name) => self.origins.contains_key(&("element", name.clone())),
            Content::Type(_) => true,
        }
    }

    pub(crate) fn compile_schemas(&self, files: &Files) -> Result<Schemas, Problem> {
        let locations: Vec<_> = self.files.iter().map(|file| file.path.to_string_lossy()).collect();
        let mut roots = Vec::new();
        for (file, location) in self.files.iter().zip(&locations) {
            let inline = file.root().elements(WSDL, "types").flat_map(|types| types.elements(XSD, "schema"));
            let whole = Some(file.root()).filter(|root| root.name().is(XSD, "schema"));
            roots.extend(inline.chain(whole).map(|schema| (location.as_ref(), schema)));
        }
        Schemas::compile(&roots, files).map_err(|error| Problem::Schema(error.to_string()))
    }
}

/// A list or a union is text like any other.
fn base_of(simple_type: NodeRef<'_>) -> QName {
    let restriction = simple_type.elements(XSD, "restriction").next();
    let inner = || Some(base_of(restriction?.elements(XSD, "simpleType").next()?));
    let base = restriction.and_then(|restriction| restriction.qname("base").ok()).or_else(inner);
    base.unwrap_or_else(|| QName::new(XSD, "anySimpleType"))
}
