//! Literal result elements, and the instructions that make nodes.

use super::element::Element;
use super::{Compiled, Compiler};
use crate::xslt::NAMESPACE;
use crate::xslt::instruction::{
    Action, Escaping, Instruction, Level, LiteralElement, Namespaces, NodeName, Number, ValueTemplate,
};
use crate::xslt::names::{A_NODE_NAME, OwnedName, node_name};
use crate::xslt::pattern::Pattern;
use crate::{Name, Node, NodeKind, XML_NAMESPACE};

impl Compiler {
    pub(super) fn constructor(&mut self, element: Element<'_>, name: &str) -> Compiled<Action> {
        Ok(match name {
            "attribute" => {
                Action::Attribute(self.node_name(element, NodeKind::Attribute)?, self.body(element)?)
            }
            "comment" => Action::Comment(self.body(element)?),
            "copy" => Action::Copy {
                attribute_sets: self.symbols.used_attribute_sets(element)?,
                body: self.body(element)?,
            },
            "copy-of" => Action::CopyOf(self.required_expression(element, "select")?),
            "element" => self.computed_element(element)?,
            "number" => Action::Number(Box::new(self.number(element)?)),
            "processing-instruction" => Action::ProcessingInstruction(
                self.value_template(element, element.required("name")?)?,
                self.body(element)?,
            ),
            "text" => match element.node.child_elements().next() {
                Some(node) => return Err(Element { node, ..element }.misplaced()),
                None => Action::Text(element.node.text().to_owned(), escaping(element)?),
            },
            "value-of" => Action::ValueOf(self.required_expression(element, "select")?, escaping(element)?),
            _ => return Err(element.misplaced()),
        })
    }

    pub(super) fn literal_element(&mut self, element: Element<'_>) -> Compiled<Action> {
        let mut attributes = Vec::new();
        for attribute in element.node.attributes() {
            let name = match attribute.name() {
                Name { namespace: NAMESPACE, .. } => continue,
                name @ Name { namespace: "", .. } => OwnedName::new(name),
                name => self.aliased_name(name),
            };
            attributes.push((name, self.value_template(element, attribute.text())?));
        }
        Ok(Action::Literal(LiteralElement {
            name: self.aliased_name(element.node.name()),
            namespaces: self.result_namespaces(element)?,
            attribute_sets: self.symbols.used_attribute_sets(element)?,
            attributes,
            body: self.body(element)?,
        }))
    }

    fn result_namespaces(&mut self, element: Element<'_>) -> Compiled<Namespaces> {
        let mut excluded = vec![NAMESPACE, XML_NAMESPACE];
        excluded.extend(element.listed_namespaces("exclude-result-prefixes")?);
        excluded.extend(element.listed_namespaces("extension-element-prefixes")?);
        let kept = element.node.namespaces().filter(|namespace| !excluded.contains(&namespace.text()));
        let list =
            kept.map(|node| (node.name().local.to_owned(), self.aliased(node.text()).to_owned())).collect();
        Ok(self.namespace_lists.get_or_insert(list).clone())
    }

    fn aliased<'n>(&'n self, namespace: &'n str) -> &'n str {
        self.symbols.aliases.get(namespace).map_or(namespace, String::as_str)
    }

    fn aliased_name(&self, name: Name<'_>) -> OwnedName {
        OwnedName::new(Name { namespace: self.aliased(name.namespace), ..name })
    }

    fn computed_element(&mut self, element: Element<'_>) -> Compiled<Action> {
        let (sets, mut body) = (self.symbols.used_attribute_sets(element)?, self.body(element)?);
        if !sets.is_empty() {
            body.insert(0, Instruction { place: element.place(), action: Action::AttributeSets(sets) });
        }
        Ok(Action::Element(self.node_name(element, NodeKind::Element)?, body))
    }

    fn node_name(&mut self, element: Element<'_>, kind: NodeKind) -> Compiled<NodeName> {
        let name = self.value_template(element, element.required("name")?)?;
        let namespace = self.optional_template(element, "namespace")?;
        let (text, namespace) = match (&name, &namespace) {
            (ValueTemplate::Text(text), None) => (text, None),
            (ValueTemplate::Text(text), Some(ValueTemplate::Text(namespace))) => {
                (text, Some(namespace.as_str()))
            }
            _ => return Ok(NodeName::Computed { name, namespace }),
        };
        let name = node_name(kind, text, namespace, element.node)
            .ok_or_else(|| element.invalid("name", text, A_NODE_NAME))?;
        Ok(NodeName::Fixed(OwnedName::new(name)))
    }

    fn number(&mut self, element: Element<'_>) -> Compiled<Number> {
        let level = element.read("level", "`single`, `multiple` or `any`", |level| match level {
            "single" => Some(Level::Single),
            "multiple" => Some(Level::Multiple),
            "any" => Some(Level::Any),
            _ => None,
        })?;
        let mut pattern =
            |attribute| element.optional(attribute).map(|source| self.pattern(element, source)).transpose();
        let (count, from) = (pattern("count")?, pattern("from")?);
        let is_variable = count.iter().chain(&from).any(|pattern: &Pattern| pattern.is_variable);
        Ok(Number {
            value: self.optional_expression(element, "value")?,
            level: level.unwrap_or(Level::Single),
            count,
            from,
            memo: (!is_variable).then(|| self.new_memo()),
            format: self.optional_template(element, "format")?,
            grouping_separator: self.optional_template(element, "grouping-separator")?,
            grouping_size: self.optional_template(element, "grouping-size")?,
        })
    }
}

fn escaping(element: Element<'_>) -> Compiled<Escaping> {
    Ok(match element.flag("disable-output-escaping")? {
        Some(true) => Escaping::Disabled,
        _ => Escaping::Enabled,
    })
}
