//! Messages, port types and partner link types.

use std::collections::HashSet;

use millrace_xml::{Name, Node, NodeRef, QName};

use super::imports::Importer;
use super::properties::is_numeric;
use super::{Content, DataType, Definitions, Shape, processor_message};
use crate::Violation;
use crate::element::{Element, Read};
use crate::names::WSDL;
use crate::source::Source;

/// An operation, with its messages looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub input: MessageType,
    /// `None` if it is one-way.
    pub output: Option<MessageType>,
    /// Each is named by the port type's namespace and its name in the WSDL.
    pub faults: Vec<(QName, MessageType)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageType {
    pub name: QName,
    pub parts: Vec<PartType>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartType {
    pub name: String,
    pub content: Content,
    pub shape: Shape,
    /// Whether it is of a numeric type, even one that XPath sees as a string.
    pub is_number: bool,
    /// The elements that may stand in for its own.
    substitutes: Vec<QName>,
}

/// An operation as it is written.
pub(super) struct Declared {
    pub(super) name: String,
    pub(super) input: QName,
    pub(super) output: Option<QName>,
    pub(super) faults: Vec<(String, QName)>,
}

impl Signature {
    /// The message of a fault that it declares, if data of this type is that.
    pub fn fault_message(&self, declared: &DataType) -> Option<&MessageType> {
        let mut messages = self.faults.iter().map(|(_, message)| message);
        messages.find(|message| matches!(declared, DataType::Message(name) if *name == message.name))
    }
}

impl PartType {
    /// Whether it is declared as this element, or as the head of its substitution group.
    pub fn admits(&self, element: Name<'_>) -> bool {
        let Content::Element(own) = &self.content else { return false };
        std::iter::once(own).chain(&self.substitutes).any(|name| element.is(&name.namespace, &name.local))
    }
}

impl MessageType {
    /// Whether it is a `proc:ProcessorMessage`.
    pub fn carries_records(&self) -> bool {
        self.name == processor_message()
    }

    /// The element of its only part, if that is all it has.
    pub fn single_element(&self) -> Option<&QName> {
        match &self.parts[..] {
            [PartType { content: Content::Element(element), .. }] => Some(element),
            _ => None,
        }
    }
}

impl Definitions {
    pub(crate) fn message(&self, name: &QName) -> Result<MessageType, Violation> {
        let parts = self.messages.get(name).ok_or_else(|| Violation::Undefined("message", name.clone()))?;
        let message = name;
        let parts = parts.iter().map(|(name, content)| {
            let (shape, substitutes) = (
                self.shape(content)
                    .map_err(|_| Violation::UndefinedPart(content.name().clone(), message.local.clone()))?,
                self.substitutes(content),
            );
            let is_number = shape.is_simple() && self.built_in_base(content).is_some_and(is_numeric);
            Ok(PartType { name: name.clone(), content: content.clone(), shape, is_number, substitutes })
        });
        Ok(MessageType { name: name.clone(), parts: parts.collect::<Result<_, _>>()? })
    }

    pub(crate) fn operation_names(&self, port_type: &QName) -> impl Iterator<Item = &str> {
        self.port_types.get(port_type).into_iter().flatten().map(|operation| operation.name.as_str())
    }

    /// It comes with what is wrong with its input and output, which then have no parts. A fault whose
    /// message is broken is left out, and so harms only a process that names it.
    pub(crate) fn signature(
        &self,
        port_type: &QName,
        name: &str,
    ) -> Result<(Signature, Vec<Violation>), Violation> {
        let operations = self.port_types.get(port_type);
        let operations = operations.ok_or_else(|| Violation::Undefined("port type", port_type.clone()))?;
        let declared = operations.iter().find(|operation| operation.name == name);
        let declared =
            declared.ok_or_else(|| Violation::UnknownOperation(port_type.local.clone(), name.into()))?;
        let faults = declared.faults.iter().filter_map(|(fault, message)| {
            Some((QName::new(&port_type.namespace, fault), self.message(message).ok()?))
        });
        let mut violations = Vec::new();
        let mut message = |name: &QName| {
            self.message(name).unwrap_or_else(|violation| {
                violations.push(violation);
                MessageType { name: name.clone(), parts: Vec::new() }
            })
        };
        let (input, output) = (message(&declared.input), declared.output.as_ref().map(message));
        Ok((Signature { name: name.into(), input, output, faults: faults.collect() }, violations))
    }

    pub(crate) fn has_port_type(&self, name: &QName) -> bool {
        self.port_types.contains_key(name)
    }

    /// Whether a message of a [signature](Self::signature) only stands in for one that is broken.
    pub(crate) fn is_broken(&self, message: &MessageType) -> bool {
        message.parts.is_empty() && self.messages.get(&message.name).is_none_or(|parts| !parts.is_empty())
    }
}

impl Importer<'_> {
    /// A broken definition that nothing uses is harmless, and one that is used is then missed.
    pub(super) fn read_interface(&mut self, source: &Source, definition: NodeRef<'_>, name: QName) {
        let children = |local| definition.elements(definition.name().namespace, local);
        match definition.local() {
            "message" if let Ok(parts) = children("part").map(read_part).collect() => {
                self.definitions.messages.insert(name, parts);
            }
            "partnerLinkType" if let Ok(roles) = children("role").map(read_role).collect() => {
                self.definitions.partner_link_types.insert(name, roles);
            }
            "portType" => {
                self.check_operations(source, definition);
                let operations = children("operation").filter_map(|operation| read_operation(operation).ok());
                self.definitions.port_types.insert(name, operations.collect());
            }
            _ => {}
        }
    }

    fn check_operations(&mut self, source: &Source, port_type: NodeRef<'_>) {
        let mut names = HashSet::new();
        for operation in port_type.elements(WSDL, "operation") {
            let name = operation.optional("name").unwrap_or_default();
            let first = operation.child_elements().map(Element::local).find(|local| local.ends_with("put"));
            if first == Some("output") {
                self.report(source, operation.mistake(Violation::OutputFirst(name.into())));
            }
            if !names.insert(name) {
                self.report(source, operation.mistake(Violation::OverloadedOperation(name.into())));
            }
        }
    }
}

fn read_part(part: NodeRef<'_>) -> Read<(String, Content)> {
    let content = match part.optional_qname("element")? {
        Some(element) => Content::Element(element),
        None => Content::Type(part.qname("type")?),
    };
    Ok((part.required("name")?.into(), content))
}

fn read_operation(operation: NodeRef<'_>) -> Read<Declared> {
    let input = operation.only("input", operation.elements(WSDL, "input"))?.qname("message")?;
    let output = operation.elements(WSDL, "output").next().map(|output| output.qname("message"));
    let fault = |fault: NodeRef| Some((fault.optional("name")?.into(), fault.qname("message").ok()?));
    let faults = operation.elements(WSDL, "fault").filter_map(fault).collect();
    Ok(Declared { name: operation.required("name")?.into(), input, output: output.transpose()?, faults })
}

/// BPEL4WS 1.1 has the port type as a child.
fn read_role(role: NodeRef<'_>) -> Read<(String, QName)> {
    let port_type = match role.child_elements().find(|child| child.local() == "portType") {
        Some(child) => child.qname("name")?,
        None => role.qname("portType")?,
    };
    Ok((role.required("name")?.into(), port_type))
}
