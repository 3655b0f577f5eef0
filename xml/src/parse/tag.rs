//! Start tags: attributes, namespace declarations and names.

use std::borrow::Cow;
use std::collections::HashSet;

use smallvec::SmallVec;

use super::content::Parser;
use super::dtd::{AttributeList, AttributeType};
use super::scan::{name_end, past_space, until};
use super::{ParseErrorKind, Parsed};
use crate::lexical::{is_ncname, split_qname};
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
    /// Opens the element whose tag starts `rest`. Gives its name, and the length of the tag.
    #[inline(always)]
    pub(super) fn start_tag<'t>(&mut self, rest: &'t str) -> Parsed<(&'t str, usize)> {
        let name = &rest[1..name_end(rest.as_bytes(), 1)];
        self.arena.open_element(self.offset as u32);
        if rest.as_bytes().get(1 + name.len()) == Some(&b'>') && self.attribute_lists.is_none() {
            return self.name_element(name).map(|()| (name, name.len() + "<>".len()));
        }
        self.tag_with_attributes(rest, name).map(|length| (name, length))
    }

    fn tag_with_attributes(&mut self, rest: &str, name: &str) -> Parsed<usize> {
        let lists = self.attribute_lists.clone();
        let mut attributes = TagAttributes::new();
        let length = self.read_attributes(rest, 1 + name.len(), &mut attributes)?;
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
        let may_repeat = match &attributes[..] {
            [] | [_] => false,
            [one, other] => one.name == other.name || (one.name.contains(':') && other.name.contains(':')),
            _ => true,
        };
        if may_repeat { self.refuse_duplicates().map(|()| length) } else { Ok(length) }
    }

    /// Gives the end of the tag.
    #[inline(always)]
    fn read_attributes<'t>(
        &mut self,
        tag: &'t str,
        mut end: usize,
        attributes: &mut TagAttributes<'t>,
    ) -> Parsed<usize> {
        const MALFORMED: ParseErrorKind = ParseErrorKind::Expected("attributes as `name=\"value\"`");
        let bytes = tag.as_bytes();
        loop {
            let start = past_space(bytes, end);
            match bytes[start..] {
                [b'>', ..] => return Ok(start + 1),
                [b'/', b'>', ..] => return Ok(start + 2),
                [] | [b'/' | b'<', ..] => return Err(ParseErrorKind::Expected("`>` at the end of the tag")),
                _ if start == end => {
                    return self.fail_at(start, ParseErrorKind::Expected("white space between attributes"));
                }
                _ => {}
            }
            let name = &tag[start..name_end(bytes, start)];
            let equals = past_space(bytes, start + name.len());
            if bytes.get(equals) != Some(&b'=') {
                return Err(MALFORMED);
            }
            let opening = past_space(bytes, equals + 1);
            let Some(&quote @ (b'"' | b'\'')) = bytes.get(opening) else { return Err(MALFORMED) };
            let special = until(bytes, opening + 1, [quote, b'&', b'<', b'\t', b'\n', b'\r']);
            let closing =
                if bytes.get(special) == Some(&quote) { special } else { until(bytes, special, [quote]) };
            let raw = &tag[opening + 1..closing];
            let value = match closing {
                _ if closing == bytes.len() => return Err(MALFORMED),
                _ if closing == special => Cow::Borrowed(raw),
                _ => self.entities.attribute_value(raw).or_else(|kind| self.fail_at(start, kind))?,
            };
            attributes.push(Attribute { name, value, is_id: false });
            end = closing + 1;
        }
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
