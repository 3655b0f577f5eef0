//! Start tags: attributes, namespace declarations and names.

use std::borrow::Cow;
use std::collections::HashSet;

use quick_xml::events::attributes::Attributes;
use smallvec::SmallVec;

use super::content::Parser;
use super::dtd::{AttributeList, AttributeType};
use super::{ParseErrorKind, Parsed};
use crate::lexical::{is_ncname, is_space, split_qname};
use crate::tree::{Binding, may_declare};
use crate::{Node, NodeKind, XML_NAMESPACE};

struct Attribute<'t> {
    name: &'t str,
    value: Cow<'t, str>,
    is_id: bool,
}

impl Attribute<'_> {
    fn declared_prefix(&self) -> Option<&str> {
        match self.name.strip_prefix("xmlns")? {
            "" => Some(""),
            rest => rest.strip_prefix(':'),
        }
    }
}

type TagAttributes<'t> = SmallVec<[Attribute<'t>; 8]>;

impl Parser<'_> {
    /// Opens the element whose tag has this text between its angle brackets.
    #[inline]
    pub(super) fn start_tag(&mut self, tag: &str, name_length: usize) -> Parsed {
        self.arena.open_element(self.offset as u32);
        if tag.len() == name_length && self.attribute_lists.is_none() {
            return self.name_element(tag);
        }
        self.tag_with_attributes(tag, name_length)
    }

    fn tag_with_attributes(&mut self, tag: &str, name_length: usize) -> Parsed {
        let name = &tag[..name_length];
        let lists = self.attribute_lists.clone();
        let mut attributes = TagAttributes::new();
        self.read_attributes(tag, name_length, &mut attributes)?;
        if let Some(list) = lists.as_ref().and_then(|lists| lists.get(name)) {
            self.apply_list(list, &mut attributes)?;
        }

        for attribute in &attributes {
            if let Some(prefix) = attribute.declared_prefix() {
                self.declare(prefix, attribute)?;
            }
        }
        self.name_element(name)?;
        for attribute in &attributes {
            if attribute.declared_prefix().is_none() {
                let label = self.label(NodeKind::Attribute, attribute.name)?;
                self.arena.attribute(label, &attribute.value, attribute.is_id);
            }
        }
        match attributes.len() {
            0 | 1 => Ok(()),
            _ => self.refuse_duplicates(),
        }
    }

    fn read_attributes<'t>(
        &mut self,
        tag: &'t str,
        name_length: usize,
        attributes: &mut TagAttributes<'t>,
    ) -> Parsed {
        for attribute in Attributes::new(tag, name_length).with_checks(false) {
            let Ok(attribute) = attribute else {
                return Err(ParseErrorKind::Expected("attributes as `name=\"value\"`"));
            };
            let name = attribute.key.into_inner();
            let before = &tag[..name.as_ptr().addr() - tag.as_ptr().addr()];
            if !before.ends_with(is_space) {
                let kind = ParseErrorKind::Expected("white space between attributes");
                return self.fail_at("<".len() + before.len(), kind);
            }
            let value = match self.entities.attribute_value(&attribute.value) {
                Ok(Cow::Borrowed(_)) => attribute.value,
                Ok(Cow::Owned(normalized)) => Cow::Owned(normalized),
                Err(kind) => return self.fail_at("<".len() + before.len(), kind),
            };
            attributes.push(Attribute { name, value, is_id: false });
        }
        Ok(())
    }

    fn apply_list<'t>(&mut self, list: &'t AttributeList, attributes: &mut TagAttributes<'t>) -> Parsed {
        let given: HashSet<&str> = attributes.iter().map(|given| given.name).collect();
        for (name, value) in &list.defaults {
            if !given.contains(name.as_str()) {
                self.entities.charge(name.len() + value.len())?;
                attributes.push(Attribute { name, value: Cow::Borrowed(value), is_id: false });
            }
        }
        for attribute in attributes {
            if let Some(&kind) = list.types.get(attribute.name) {
                attribute.value = kind.normalize(std::mem::take(&mut attribute.value));
                attribute.is_id = kind == AttributeType::Id;
            }
        }
        Ok(())
    }

    fn declare(&mut self, prefix: &str, attribute: &Attribute<'_>) -> Parsed {
        let namespace = &*attribute.value;
        if attribute.name != "xmlns" && !is_ncname(prefix) {
            return Err(ParseErrorKind::InvalidName(attribute.name.to_owned()));
        }
        if !may_declare(prefix, namespace) && (prefix, namespace) != ("xml", XML_NAMESPACE) {
            return Err(ParseErrorKind::ForbiddenDeclaration {
                attribute: attribute.name.to_owned(),
                namespace: namespace.to_owned(),
            });
        }
        // The binding of `xml` is one more than the document declared.
        if self.arena.bindings().len() > self.limits.namespaces {
            return Err(ParseErrorKind::TooManyNamespaces(self.limits.namespaces));
        }
        self.arena.declare(prefix, namespace);
        Ok(())
    }

    #[inline]
    fn name_element(&mut self, name: &str) -> Parsed {
        let label = self.label(NodeKind::Element, name)?;
        self.arena.label_element(label);
        Ok(())
    }

    /// A name is checked only the first time that it is seen.
    #[inline]
    fn label(&mut self, kind: NodeKind, name: &str) -> Parsed<u32> {
        let (prefix, local) = match name.bytes().position(|byte| byte == b':') {
            Some(colon @ 1..) => (&name[..colon], &name[colon + 1..]),
            _ => ("", name),
        };
        let binding = self.arena.binding(kind, prefix);
        match binding.and_then(|binding| self.arena.known_label(kind, binding, local)) {
            Some(label) => Ok(label),
            None => self.new_label(kind, binding, name),
        }
    }

    #[cold]
    fn new_label(&mut self, kind: NodeKind, binding: Option<Binding>, name: &str) -> Parsed<u32> {
        match (split_qname(name), binding) {
            (None, _) => Err(ParseErrorKind::InvalidName(name.to_owned())),
            (Some((prefix, _)), None) => Err(ParseErrorKind::UnboundPrefix(prefix.to_owned())),
            (Some((_, local)), Some(binding)) => Ok(self.arena.label(kind, binding, local)),
        }
    }

    /// Two prefixes may stand for one namespace, so names are compared after they are resolved.
    fn refuse_duplicates(&self) -> Parsed {
        let mut names = SmallVec::<[_; 8]>::new();
        names.extend(self.arena.open_node().start_tag().map(|node| {
            let (name, is_declaration) = (node.name(), node.kind() == NodeKind::Namespace);
            (name.local.len(), name.local, is_declaration, name.namespace)
        }));
        names.sort_unstable();
        let name = match names.windows(2).find(|pair| pair[0] == pair[1]) {
            None => return Ok(()),
            Some([(_, "", true, _), ..]) => "xmlns".to_owned(),
            Some([(_, prefix, true, _), ..]) => format!("xmlns:{prefix}"),
            Some(pair) => pair[0].1.to_owned(),
        };
        Err(ParseErrorKind::DuplicateAttribute(name))
    }
}
