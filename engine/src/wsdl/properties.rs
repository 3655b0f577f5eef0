//! Variable properties, and the aliases that find them in a message or value.

use std::sync::Arc;

use millrace_xml::xpath::{SyntaxErrorKind, XPath};
use millrace_xml::{NodeRef, QName};

use super::imports::Importer;
use super::{Content, DataType, Definitions};
use crate::element::{Element, Read, lists};
use crate::names::{BPEL, check_language};
use crate::source::Source;
use crate::{Problem, Violation};

const DECIMAL_TYPES: &str = "decimal integer long int short byte nonNegativeInteger positiveInteger \
    nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte";

pub(super) fn is_numeric(built_in: &str) -> bool {
    matches!(built_in, "float" | "double") || lists(DECIMAL_TYPES, built_in)
}

pub(crate) struct Alias {
    /// Present just if the alias is for a message.
    pub(crate) part: Option<String>,
    pub(crate) query: Option<XPath>,
}

/// When two values of a property are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Exact,
    /// Apart from white space.
    Token,
    Boolean,
    Decimal,
    Float,
}

impl Comparison {
    /// Whether an empty text is no value of its type.
    pub(crate) fn needs_value(self) -> bool {
        !matches!(self, Self::Exact | Self::Token)
    }

    /// The one spelling of all the texts that mean this value.
    pub(crate) fn canonical(self, text: &str) -> String {
        let token = || text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        match (self, text.trim()) {
            (Self::Exact, _) => text.into(),
            (Self::Boolean, "1") => "true".into(),
            (Self::Boolean, "0") => "false".into(),
            (Self::Float, number) if let Ok(number) = number.parse::<f64>() => (number + 0.0).to_string(),
            (Self::Decimal, number) => canonical_decimal(number).unwrap_or_else(token),
            _ => token(),
        }
    }
}

/// By its digits, since an order number may have more than a float keeps.
fn canonical_decimal(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    Some(match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
        ("", "") => "0".into(),
        (whole, "") => format!("{sign}{whole}"),
        ("", fraction) => format!("{sign}0.{fraction}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    })
}

impl Definitions {
    pub(crate) fn alias(&self, property: &QName, holder: &DataType) -> Result<Arc<Alias>, Violation> {
        if !self.properties.contains_key(property) {
            return Err(Violation::Undefined("property", property.clone()));
        }
        let alias = self.aliases.get(&(property.clone(), holder.clone()));
        alias.cloned().ok_or_else(|| Violation::NoAlias(property.clone(), holder.name().clone()))
    }

    /// For a property that a correlation set uses, which must be of a simple type.
    pub(crate) fn comparison(&self, property: &QName) -> Result<Comparison, Violation> {
        let content = self.properties.get(property);
        let content = content.ok_or_else(|| Violation::Undefined("property", property.clone()))?;
        content.as_ref().map(|content| self.shape(content)).transpose()?;
        match content.as_ref().and_then(|content| self.built_in_base(content)) {
            Some("string" | "anySimpleType") => Ok(Comparison::Exact),
            Some("boolean") => Ok(Comparison::Boolean),
            Some("float" | "double") => Ok(Comparison::Float),
            Some(base) if lists(DECIMAL_TYPES, base) => Ok(Comparison::Decimal),
            Some(_) => Ok(Comparison::Token),
            None => Err(Violation::ComplexProperty(property.clone())),
        }
    }
}

impl Importer<'_> {
    pub(super) fn read_property(&mut self, source: &Source, property: NodeRef<'_>, name: QName) {
        if property.has("type") == property.has("element") {
            self.report(source, property.mistake(Violation::PropertyType));
        }
        let content =
            property.qname("type").map(Content::Type).or(property.qname("element").map(Content::Element));
        self.definitions.properties.insert(name, content.ok());
    }

    pub(super) fn read_alias(&mut self, source: &Source, element: NodeRef<'_>) {
        let defined = alias_in(element).and_then(|(property, holder, alias)| {
            let duplicate = Violation::DuplicateAlias(property.clone(), holder.name().clone());
            let earlier = self.definitions.aliases.insert((property, holder), Arc::new(alias));
            earlier.map_or(Ok(()), |_| Err(element.mistake(duplicate)))
        });
        defined.unwrap_or_else(|mistake| self.report(source, mistake));
    }
}

fn alias_in(alias: NodeRef<'_>) -> Read<(QName, DataType, Alias)> {
    let named = |attribute| alias.optional_qname(attribute);
    let part = alias.optional("part");
    let holder = match (named("messageType")?, part, named("type")?, named("element")?) {
        (Some(message), Some(_), None, None) => DataType::Message(message),
        (None, None, Some(name), None) => DataType::Value(Content::Type(name)),
        (None, None, None, Some(name)) => DataType::Value(Content::Element(name)),
        _ => return Err(alias.mistake(Violation::AliasForm)),
    };
    Ok((alias.qname("propertyName")?, holder, Alias { part: part.map(Into::into), query: query_in(alias)? }))
}

/// BPEL4WS 1.1 has the query as an attribute.
fn query_in(alias: NodeRef<'_>) -> Read<Option<XPath>> {
    let child = alias.child_elements().find(|child| child.local() == "query");
    let mut holder = child.unwrap_or(alias);
    if let Some(Err(refusal @ Problem::Rule(_))) = holder.optional("queryLanguage").map(check_language) {
        return Err(holder.mistake(refusal));
    }
    let text = child.map_or_else(|| alias.optional("query").unwrap_or_default().into(), Element::own_text);
    if text.trim().is_empty() {
        return Ok(None);
    }
    XPath::compile(&text, &mut holder).map(Some).map_err(|error| match &error.kind {
        SyntaxErrorKind::UnknownVariable(_) => holder.mistake(Violation::AliasQuery),
        SyntaxErrorKind::UnknownFunction { name, .. }
            if holder.resolve_qname(name).is_some_and(|name| name.namespace == BPEL) =>
        {
            holder.mistake(Violation::AliasQuery)
        }
        _ => holder.mistake(Problem::XPath(error)),
    })
}
