//! `receive`, `reply` and `invoke`.

use millrace_xml::{Node, NodeRef, QName};

use super::definitions::Content;
use super::scope::Variable;
use super::{Compiled, Compiler, Element};
use crate::problem::Hint;
use crate::program::{Kind, Operation, SlotId};
use crate::{Endpoint, Problem};

#[derive(Clone, Copy)]
enum Role {
    Mine,
    Partner,
}

impl Compiler<'_> {
    pub(super) fn receive(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        if !element.flag("createInstance")? {
            return Err(element.unsupported("a `receive` without createInstance=\"yes\""));
        }
        if !self.runs_first(element) {
            return Err(element.mistake(Problem::NoStart));
        }
        let endpoint = self.endpoint(element, Role::Mine)?;
        self.start = Some(endpoint);
        let input = self.operations[endpoint.0 as usize].input.clone();
        Ok(Kind::Receive { endpoint, parts: self.message_slots(element, "variable", &input)? })
    }

    pub(super) fn reply(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        let endpoint = self.endpoint(element, Role::Mine)?;
        let operation = &self.operations[endpoint.0 as usize];
        let output = operation
            .output
            .as_ref()
            .ok_or_else(|| element.mistake(Problem::OneWay(operation.name.clone())))?;
        Ok(Kind::Reply { endpoint, parts: self.message_slots(element, "variable", output)? })
    }

    pub(super) fn invoke(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        let endpoint = self.endpoint(element, Role::Partner)?;
        let operation = &self.operations[endpoint.0 as usize];
        if operation.output.is_none() && element.optional("outputVariable").is_some() {
            return Err(element.mistake(Problem::OneWay(operation.name.clone())));
        }
        let input = self.message_slots(element, "inputVariable", &operation.input)?;
        let output =
            operation.output.as_ref().map(|output| self.message_slots(element, "outputVariable", output));
        Ok(Kind::Invoke { endpoint, input, output: output.transpose()? })
    }

    /// Whether every activity before this one is a scope or sequence around it.
    fn runs_first(&self, element: NodeRef<'_>) -> bool {
        let around = std::iter::successors(element.parent(), |ancestor| ancestor.parent());
        let is_plain = |ancestor: &NodeRef| matches!(ancestor.name().local, "process" | "scope" | "sequence");
        around.take_while(is_plain).count() == self.current.index()
    }

    fn endpoint(&mut self, element: NodeRef<'_>, role: Role) -> Compiled<Endpoint> {
        let link = self.partner_link(element)?;
        let (port_type, role) = match role {
            Role::Mine => (link.my_port_type, "myRole"),
            Role::Partner => (link.partner_port_type, "partnerRole"),
        };
        let port_type =
            port_type.ok_or_else(|| element.mistake(Problem::MissingRole(link.name.clone(), role)))?;
        if element.optional_qname("portType")?.is_some_and(|named| named != port_type) {
            return Err(element.mistake(Problem::PortType(port_type)));
        }
        let signatures = self.definitions.port_types.get(&port_type);
        let signatures =
            signatures.ok_or_else(|| element.mistake(Problem::Undefined("port type", port_type)))?;
        let name = element.required("operation")?;
        let signature = signatures.iter().find(|signature| signature.name == name).ok_or_else(|| {
            let hint = Hint::nearest(name, signatures.iter().map(|signature| signature.name.as_str()));
            element.mistake(Problem::Undeclared("operation", name.into(), hint))
        })?;
        let (input, output) = (signature.input.clone(), signature.output.clone());
        let operation = Operation { partner_link: link.name, name: name.into(), input, output };
        let index = self.operations.iter().position(|known| *known == operation).unwrap_or_else(|| {
            self.operations.push(operation);
            self.operations.len() - 1
        });
        Ok(Endpoint(index as u32))
    }

    /// The slots that hold `message` in the variable that `attribute` names.
    fn message_slots(
        &self,
        element: NodeRef<'_>,
        attribute: &'static str,
        message: &QName,
    ) -> Compiled<Vec<SlotId>> {
        let parts = self.definitions.messages.get(message);
        let parts = parts.ok_or_else(|| element.mistake(Problem::Undefined("message", message.clone())))?;
        if parts.is_empty() && element.optional(attribute).is_none() {
            return Ok(Vec::new());
        }
        let name = element.required(attribute)?;
        match (self.variable(element, name)?, &parts[..]) {
            (Variable::Message(declared, slots), _) if declared == *message => {
                Ok(slots.iter().map(|(_, slot)| *slot).collect())
            }
            (Variable::Single(slot), [(_, part @ Content::Element(_))])
                if self.definitions.shape(part).is_ok_and(|shape| shape == *self.shape(slot)) =>
            {
                Ok(vec![slot])
            }
            _ => Err(element.mistake(Problem::MessageType(name.into(), message.clone()))),
        }
    }
}
