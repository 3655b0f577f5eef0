//! Shows a list of records to XPath as SMILA's record XML, without building any.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ptr;

use either::Either;
use millrace_xml::{Name, Node, NodeKind, QName, XML_NAMESPACE, xpath};
use pipelet_api::xml::{element_name, type_attribute};
use pipelet_api::{Key, Map, Text, Value};

use super::{Entry, RecordList};
use crate::names::REC;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordNode<'a> {
    list: &'a RecordList,
    /// `None` on the `RecordList` and `Record` elements.
    value: Option<&'a Value>,
    key: Option<&'a Text>,
    /// The place in the list, or `NO_RECORD` on the `RecordList` element.
    record: u32,
    /// The way from the record to this element, as far as it fits: each step's place among its siblings.
    places: [u32; REMEMBERED_LEVELS],
    level: u8,
    facet: Facet,
}

const NO_RECORD: u32 = u32::MAX;
const REMEMBERED_LEVELS: usize = 4;

/// An element, or one of the nodes that hang on it, in document order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Facet {
    Element,
    XmlNamespace,
    DefaultNamespace,
    Version,
    Key,
    Type,
    Text,
}

impl<'a> RecordNode<'a> {
    #[inline]
    pub(crate) fn root(list: &'a RecordList) -> Self {
        Self {
            list,
            value: None,
            key: None,
            record: NO_RECORD,
            places: [0; REMEMBERED_LEVELS],
            level: 0,
            facet: Facet::Element,
        }
    }

    /// The element of one attribute of the record at `index`.
    #[inline]
    pub(crate) fn attribute(list: &'a RecordList, index: usize, key: &Text) -> Option<(Self, &'a Value)> {
        let found = Self { record: index as u32, ..Self::root(list) }
            .keyed_child(&list.0.get(index)?.snapshot, key)?;
        Some((found, found.value?))
    }

    pub(crate) fn list_element(self) -> Self {
        Self::root(self.list)
    }

    /// The list, if this is its element.
    #[inline]
    pub(crate) fn as_list(self) -> Option<&'a RecordList> {
        (self.record == NO_RECORD && self.facet == Facet::Element).then_some(self.list)
    }

    /// The record, if this is its element.
    #[inline]
    pub(crate) fn as_entry(self) -> Option<&'a Entry> {
        self.list.0.get(self.record as usize).filter(|_| self.value.is_none() && self.facet == Facet::Element)
    }

    /// The record that this is, or is in, with its place.
    pub(crate) fn enclosing_entry(self) -> Option<(usize, &'a Entry)> {
        self.list.0.get(self.record as usize).map(|entry| (self.record as usize, entry))
    }

    /// The plain value that this is, or is the text of, with the places that lead to it from its record.
    pub(crate) fn as_scalar(self) -> Option<(&'a Value, Vec<usize>)> {
        let value = self.value.filter(|value| element_name(value) == "Val")?;
        let places = self.lineage().into_iter().skip(2).map(|(place, _)| place);
        matches!(self.facet, Facet::Element | Facet::Text).then(|| (value, places.collect()))
    }

    /// The element of the record's attribute that this is, or is in, with its key.
    pub(crate) fn enclosing_attribute(self) -> Option<(&'a Text, Self)> {
        let element = *self.lineage().get(2).map(|(_, element)| element)?;
        Some((element.key?, element))
    }

    #[inline]
    fn with(self, facet: Facet) -> Self {
        Self { facet, ..self }
    }

    #[inline]
    fn holding(mut self, place: usize, key: Option<&'a Text>, value: &'a Value) -> Self {
        if let Some(step) = self.places.get_mut(usize::from(self.level)) {
            *step = place as u32;
            self.level += 1;
        }
        Self { key, value: Some(value), ..self }
    }

    #[inline]
    fn keyed_child(self, map: &'a Map, key: &(impl Key + ?Sized)) -> Option<Self> {
        let (place, (key, value)) = map.iter().enumerate().find(|(_, (known, _))| key.is(known))?;
        Some(self.holding(place, Some(key), value))
    }

    /// The keyed values in this element.
    #[inline]
    fn map(self) -> Option<&'a Map> {
        match self.value {
            Some(value) => value.as_map().filter(|_| self.facet == Facet::Element),
            None => self.as_entry().map(|entry| &entry.snapshot),
        }
    }

    #[inline]
    fn child(self, index: usize) -> Option<Self> {
        if let Some(list) = self.as_list() {
            return (index < list.0.len()).then_some(Self { record: index as u32, ..self });
        }
        if let Some(map) = self.map() {
            return map.at(index).map(|(key, value)| self.holding(index, Some(key), value));
        }
        match self.value.filter(|_| self.facet == Facet::Element)? {
            Value::Seq(items) => items.get(index).map(|item| self.holding(index, None, item)),
            Value::Null => None,
            scalar => (index == 0 && scalar.as_str() != Some("")).then(|| self.with(Facet::Text)),
        }
    }

    /// The elements from the list down to this node's own, each with its place among its siblings.
    /// Values do not know their parents, so below the remembered levels this is a search.
    fn lineage(self) -> Vec<(usize, Self)> {
        fn descend<'a>(
            from: RecordNode<'a>,
            to: RecordNode<'a>,
            path: &mut Vec<(usize, RecordNode<'a>)>,
        ) -> bool {
            from == to
                || from.children().enumerate().any(|(place, child)| {
                    path.push((place, child));
                    descend(child, to, path) || path.pop().is_none()
                })
        }
        let remembered = [self.record].into_iter().chain(self.places.into_iter().take(self.level.into()));
        let (mut known, mut path) = (self.list_element(), vec![(0, self.list_element())]);
        for place in remembered.map(|place| place as usize) {
            let Some(child) = known.child(place) else { break };
            path.push((place, child));
            known = child;
        }
        descend(known, self.with(Facet::Element), &mut path);
        path
    }

    fn append_text(self, out: &mut String) {
        match self.value.and_then(Value::to_str) {
            Some(text) => out.push_str(&text),
            None => self.children().for_each(|child| child.append_text(out)),
        }
    }
}

#[inline]
fn is_record(name: &QName) -> bool {
    name.local == "Record" && name.namespace == REC
}

impl PartialEq for RecordNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        let place =
            |node: &Self| (ptr::from_ref(node.list), node.record, node.value.map(ptr::from_ref), node.facet);
        place(self) == place(other)
    }
}

impl Eq for RecordNode<'_> {}

impl<'a> Node<'a> for RecordNode<'a> {
    #[inline]
    fn kind(self) -> NodeKind {
        match self.facet {
            Facet::Element => NodeKind::Element,
            Facet::XmlNamespace | Facet::DefaultNamespace => NodeKind::Namespace,
            Facet::Version | Facet::Key | Facet::Type => NodeKind::Attribute,
            Facet::Text => NodeKind::Text,
        }
    }

    #[inline]
    fn name(self) -> Name<'a> {
        let (namespace, local) = match (self.facet, self.value) {
            (Facet::Element, Some(value)) => (REC, element_name(value)),
            (Facet::Element, None) => (REC, if self.record == NO_RECORD { "RecordList" } else { "Record" }),
            (Facet::XmlNamespace, _) => ("", "xml"),
            (Facet::Version, _) => ("", "version"),
            (Facet::Key, _) => ("", "key"),
            (Facet::Type, _) => ("", "type"),
            (Facet::DefaultNamespace | Facet::Text, _) => ("", ""),
        };
        Name { namespace, prefix: "", local }
    }

    fn parent(self) -> Option<Self> {
        match self.facet {
            Facet::Element => self.lineage().iter().rev().nth(1).map(|(_, parent)| *parent),
            _ => Some(self.with(Facet::Element)),
        }
    }

    #[inline]
    fn children(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| self.child(index))
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        let present = [
            (Facet::Version, self.as_entry().is_some()),
            (Facet::Key, self.key.is_some()),
            (Facet::Type, self.value.and_then(type_attribute).is_some()),
        ];
        let is_element = self.facet == Facet::Element;
        present
            .into_iter()
            .filter(move |(_, present)| is_element && *present)
            .map(move |(facet, _)| self.with(facet))
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        let facets = [Facet::XmlNamespace, Facet::DefaultNamespace].into_iter();
        facets.filter(move |_| self.facet == Facet::Element).map(move |facet| self.with(facet))
    }

    #[inline]
    fn string_value(self) -> Cow<'a, str> {
        match self.facet {
            Facet::Element | Facet::Text if let Some(Value::String(text)) = self.value => {
                text.as_str().into()
            }
            Facet::Element | Facet::Text => self.value.and_then(Value::to_str).unwrap_or_else(|| {
                let mut text = String::new();
                self.append_text(&mut text);
                text.into()
            }),
            Facet::XmlNamespace => XML_NAMESPACE.into(),
            Facet::DefaultNamespace => REC.into(),
            Facet::Version => "2.0".into(),
            Facet::Key => self.key.map_or("", Text::as_str).into(),
            Facet::Type => self.value.and_then(type_attribute).unwrap_or_default().into(),
        }
    }

    fn document_order(self, other: Self) -> Ordering {
        let record = |node: Self| (ptr::from_ref(node.list), node.record.wrapping_add(1));
        let within =
            |node: Self| (node.lineage().into_iter().map(|(place, _)| place).collect::<Vec<_>>(), node.facet);
        record(self).cmp(&record(other)).then_with(|| within(self).cmp(&within(other)))
    }

    /// A number is its value, also where XPath could not read its text, as in `1e3`.
    #[inline]
    fn number_value(self) -> f64 {
        let number =
            self.value.filter(|_| matches!(self.facet, Facet::Element | Facet::Text)).and_then(Value::as_f64);
        number.unwrap_or_else(|| xpath::string_to_number(&self.string_value()))
    }

    #[inline]
    fn nth_child(self, name: &QName, index: usize) -> Option<Self> {
        match self.as_list() {
            Some(_) => self.child(index).filter(|_| is_record(name)),
            None => self.children_named(name).nth(index),
        }
    }

    #[inline]
    fn count_children(self, name: &QName) -> usize {
        match self.as_list() {
            Some(list) if is_record(name) => list.0.len(),
            _ => self.children_named(name).count(),
        }
    }

    #[inline]
    fn children_where(self, name: &QName, attribute: &QName, value: &str) -> impl Iterator<Item = Self> {
        match self.map() {
            Some(map) if attribute.local == "key" && attribute.namespace.is_empty() => {
                let child = self.keyed_child(map, value);
                Either::Left(child.filter(|child| child.has_name(NodeKind::Element, name)).into_iter())
            }
            _ => Either::Right(self.children_named(name).filter(move |child| {
                child.attribute_named(attribute).is_some_and(|found| found.string_value() == value)
            })),
        }
    }

    fn inherits_namespaces(self) -> bool {
        self.record != NO_RECORD
    }
}
