//! Reading an element of a style sheet: its attributes, its content and what it inherits.

use std::borrow::Cow;

use super::Compiled;
use crate::lexical::{is_space, words};
use crate::node::ancestors_or_self;
use crate::xpath::string_to_number;
use crate::xslt::names::{A_QUALIFIED_NAME, resolve};
use crate::xslt::program::Place;
use crate::xslt::{NAMESPACE, StylesheetError, StylesheetErrorKind as Kind};
use crate::{Node, NodeKind, NodeRef, QName};

#[derive(Clone, Copy)]
pub(super) struct Element<'d> {
    pub node: NodeRef<'d>,
    pub module: usize,
    pub location: &'d str,
}

pub(super) enum Content<'d> {
    Element(Element<'d>),
    Text(Cow<'d, str>),
}

impl<'d> Element<'d> {
    pub fn place(self) -> Place {
        Place { module: self.module, node: self.node.ordinal() }
    }

    /// The local name, if the element is in XSLT's namespace.
    pub fn xslt_name(self) -> Option<&'d str> {
        let name = self.node.name();
        (name.namespace == NAMESPACE).then_some(name.local)
    }

    pub fn is_stylesheet(self) -> bool {
        matches!(self.xslt_name(), Some("stylesheet" | "transform"))
    }

    pub fn written_name(self) -> String {
        self.node.name().to_string()
    }

    pub fn error(self, kind: Kind) -> StylesheetError {
        StylesheetError { kind, location: self.location.to_owned(), offset: self.node.offset() }
    }

    pub fn misplaced(self) -> StylesheetError {
        let parent = self.node.parent().map(|parent| parent.name().to_string()).unwrap_or_default();
        self.error(Kind::Misplaced { element: self.written_name(), parent })
    }

    pub fn invalid(self, attribute: &'static str, value: &str, expected: &'static str) -> StylesheetError {
        self.error(Kind::InvalidValue { attribute, value: value.to_owned(), expected })
    }

    pub fn missing(self, attribute: &'static str) -> StylesheetError {
        self.error(Kind::MissingAttribute { element: self.written_name(), attribute })
    }

    /// The error for a second declaration of this element's `name`.
    pub fn duplicate(self, what: &'static str) -> StylesheetError {
        self.error(Kind::Duplicate { what, name: self.optional("name").unwrap_or("#default").to_owned() })
    }

    /// On a literal result element, XSLT's attributes are in XSLT's namespace.
    pub fn optional(self, local: &str) -> Option<&'d str> {
        let namespace = if self.xslt_name().is_some() { "" } else { NAMESPACE };
        self.node.attributes().find(|attribute| attribute.name().is(namespace, local)).map(NodeRef::text)
    }

    pub fn required(self, attribute: &'static str) -> Compiled<&'d str> {
        self.optional(attribute).ok_or_else(|| self.missing(attribute))
    }

    /// Forwards-compatible mode takes a value that `read` refuses for an absent one.
    pub fn read<T>(
        self,
        attribute: &'static str,
        expected: &'static str,
        read: impl FnOnce(&'d str) -> Option<T>,
    ) -> Compiled<Option<T>> {
        let Some(value) = self.optional(attribute) else {
            return Ok(None);
        };
        match read(value) {
            None if !self.is_forwards_compatible() => Err(self.invalid(attribute, value, expected)),
            read => Ok(read),
        }
    }

    pub fn flag(self, attribute: &'static str) -> Compiled<Option<bool>> {
        self.read(attribute, "`yes` or `no`", |value| matches!(value, "yes" | "no").then_some(value == "yes"))
    }

    pub fn optional_name(self, attribute: &'static str) -> Compiled<Option<QName>> {
        self.read(attribute, A_QUALIFIED_NAME, |value| resolve(value, self.node).map(|name| name.to_qname()))
    }

    pub fn name(self) -> Compiled<QName> {
        self.resolve("name", self.required("name")?)
    }

    pub fn resolve(self, attribute: &'static str, text: &str) -> Compiled<QName> {
        let name = resolve(text, self.node).ok_or_else(|| self.invalid(attribute, text, A_QUALIFIED_NAME))?;
        Ok(name.to_qname())
    }

    /// The namespace of a prefix, or of `#default`.
    pub fn namespace(self, attribute: &'static str, prefix: &str) -> Compiled<&'d str> {
        let namespace = match prefix {
            "#default" => self.node.lookup_namespace("").or(Some("")),
            _ => self.node.lookup_namespace(prefix),
        };
        namespace.ok_or_else(|| self.invalid(attribute, prefix, "a declared prefix or `#default`"))
    }

    /// The namespaces that this attribute lists, here and on the ancestors.
    pub fn listed_namespaces(self, attribute: &'static str) -> Compiled<Vec<&'d str>> {
        let mut namespaces = Vec::new();
        for (element, prefixes) in self.inherited(attribute) {
            for prefix in words(prefixes) {
                match element.namespace(attribute, prefix) {
                    Err(_) if self.is_forwards_compatible() => {}
                    namespace => namespaces.push(namespace?),
                }
            }
        }
        Ok(namespaces)
    }

    pub fn is_forwards_compatible(self) -> bool {
        self.inherited("version").next().is_some_and(|(_, version)| string_to_number(version) != 1.0)
    }

    /// The values of an attribute of `xsl:stylesheet` and of literal result elements, the nearest first.
    fn inherited(self, attribute: &str) -> impl Iterator<Item = (Self, &'d str)> {
        ancestors_or_self(self.node)
            .map(move |node| Self { node, ..self })
            .filter(|element| element.is_stylesheet() || element.xslt_name().is_none())
            .filter_map(move |element| Some((element, element.optional(attribute)?)))
    }

    /// Without comments, processing instructions and white space that is not preserved.
    pub fn content(self) -> Vec<Content<'d>> {
        let mut content = Vec::new();
        for node in self.node.children() {
            match (node.kind(), content.last_mut()) {
                (NodeKind::Element, _) => content.push(Content::Element(Self { node, ..self })),
                (NodeKind::Text, Some(Content::Text(text))) => text.to_mut().push_str(node.text()),
                (NodeKind::Text, _) => content.push(Content::Text(node.text().into())),
                _ => {}
            }
        }
        if !self.node.preserves_space() {
            content.retain(|item| !item.is_blank());
        }
        content
    }

    /// The children of an element that holds no text.
    pub fn children(self) -> Compiled<Vec<Self>> {
        let content = self.content().into_iter().filter(|item| !item.is_blank());
        content
            .map(|item| match item {
                Content::Element(child) => Ok(child),
                Content::Text(_) => Err(self.error(Kind::StrayText(self.written_name()))),
            })
            .collect()
    }

    /// The content, split after the elements of this name that come first.
    pub fn split_leading(self, local: &str) -> (Vec<Self>, Vec<Content<'d>>) {
        let mut content = self.content();
        let leader = |item: &Content<'d>| match item {
            Content::Element(child) if child.xslt_name() == Some(local) => Some(*child),
            _ => None,
        };
        let head = content.iter().take_while(|item| item.is_blank() || leader(item).is_some()).count();
        let end = content[..head].iter().rposition(|item| !item.is_blank()).map_or(0, |last| last + 1);
        (content.drain(..end).filter_map(|item| leader(&item)).collect(), content)
    }
}

impl Content<'_> {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.chars().all(is_space))
    }
}
