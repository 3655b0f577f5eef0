//! How a message activity holds its message: in a variable, or part by part.

use millrace_xml::NodeRef;

use super::declarations::Variable;
use super::variables::data_type;
use super::{Compiler, consequence};
use crate::element::{Element, Read};
use crate::program::{Origin, Payload, SlotId};
use crate::{Content, DataType, MessageType, Problem, Violation};

/// The place of a message in its activity.
#[derive(Clone, Copy)]
pub(super) struct Use {
    attribute: &'static str,
    is_sent: bool,
}

impl Use {
    pub(super) const RECEIVED: Self = Self { attribute: "variable", is_sent: false };
    pub(super) const REPLIED: Self = Self { attribute: "variable", is_sent: true };
    pub(super) const REQUESTED: Self = Self { attribute: "inputVariable", is_sent: true };
    pub(super) const ANSWERED: Self = Self { attribute: "outputVariable", is_sent: false };

    /// The names of the list of parts, of its items, and of their attribute for a variable.
    fn list(self) -> [&'static str; 3] {
        if self.is_sent {
            ["toParts", "toPart", "fromVariable"]
        } else {
            ["fromParts", "fromPart", "toVariable"]
        }
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn payload(
        &mut self,
        element: NodeRef<'a>,
        used: Use,
        message: &MessageType,
    ) -> Read<Payload> {
        if self.program.definitions.is_broken(message) {
            return Err(consequence());
        }
        let by_parts = element.child(used.list()[0]).map(|list| self.part_by_part(list, used, message));
        let Some(name) = element.optional(used.attribute) else {
            let missing = || element.mistake(Violation::NoVariable(message.name.clone(), used.attribute));
            return by_parts
                .unwrap_or_else(|| message.parts.is_empty().then(Payload::default).ok_or_else(missing));
        };
        by_parts.map(|payload| self.attempt(payload));
        let variable = self.variable(element, name)?;
        if !fits(&variable.declared, message) {
            let is_invoke = element.local() == "invoke";
            let violation = if is_invoke { Violation::InvokeVariable } else { Violation::MessageVariable };
            return Err(element.mistake(violation(name.into(), message.name.clone())));
        }
        Ok(Payload { parts: variable.slots(), ..Payload::default() })
    }

    /// The message lies in slots of its own, which copies fill or read.
    fn part_by_part(&mut self, list: NodeRef<'a>, used: Use, message: &MessageType) -> Read<Payload> {
        let hidden = self.allocate(list, &message.name.local, DataType::Message(message.name.clone()))?;
        let mut copies = Vec::new();
        for (item, name, place) in self.listed_parts(list, used, message) {
            let (part, variable) = (hidden.parts[place].1, self.variable(item, name));
            let whole = |variable: Variable| {
                variable.single().ok_or_else(|| item.mistake(Problem::WholeMessage(name.into())))
            };
            let Some(slot) = self.attempt(variable.and_then(whole)) else { continue };
            let (from, to) = if used.is_sent { (slot, part) } else { (part, slot) };
            copies.push(self.value_copy(item, Origin::Variable(from.into()), to.into(), false));
        }
        let is_listed = |part: &str| list.child_elements().any(|item| item.optional("part") == Some(part));
        for part in message.parts.iter().filter(|part| used.is_sent && !is_listed(&part.name)) {
            self.report(list, Violation::UncoveredPart(part.name.clone()));
        }
        Ok(Payload { parts: hidden.slots(), copies, correlations: Vec::new() })
    }

    /// Each item with the name of its variable and the place of its part.
    fn listed_parts(
        &mut self,
        list: NodeRef<'a>,
        used: Use,
        message: &MessageType,
    ) -> Vec<(NodeRef<'a>, &'a str, usize)> {
        if message.parts.is_empty() {
            self.report(list, Violation::PartsOfEmptyMessage(message.name.clone()));
        }
        let [_, item, attribute] = used.list();
        let names = || message.parts.iter().map(|part| part.name.as_str());
        let read = |item: NodeRef<'a>| {
            let part = item.required("part")?;
            let unknown = if used.is_sent { Violation::UnknownToPart } else { Violation::UnknownFromPart };
            let place = names().position(|known| known == part);
            let place = place.ok_or_else(|| item.mistake(unknown(part.into())).suggesting(part, names()))?;
            Ok((item, item.required(attribute)?, place))
        };
        list.bpel_children(item).filter_map(|item| self.attempt(read(item))).collect()
    }

    /// Declares the variables of an `onEvent`, and gives the slots for its message, if that is known.
    pub(super) fn event_variables(
        &mut self,
        event: NodeRef<'a>,
        message: Option<&MessageType>,
    ) -> Read<Vec<SlotId>> {
        let message = message.filter(|message| !self.program.definitions.is_broken(message));
        let redeclared = Violation::EventVariableRedeclared;
        let whole = event.optional("variable").map(|name| {
            let declared = data_type(event, ["messageType", "element", ""], Violation::EventVariableType);
            if let (Ok(declared), Some(message)) = (&declared, message)
                && !fits(declared, message)
            {
                self.report(event, Violation::EventType(message.name.clone()));
            }
            self.declare_implicit(event, name, declared, redeclared)
        });
        let listed = match (event.child("fromParts"), message) {
            (Some(list), Some(message)) => self.listed_parts(list, Use::RECEIVED, message),
            _ => Vec::new(),
        };
        let mut slots = Vec::new();
        for item in event.items("fromParts", "fromPart") {
            let place = listed.iter().find(|(listed, ..)| *listed == item).map(|(.., place)| *place);
            let content = message
                .zip(place)
                .map(|(message, place)| DataType::Value(message.parts[place].content.clone()));
            let Some(name) = item.optional("toVariable") else { continue };
            let variable = self.declare_implicit(item, name, content.ok_or_else(consequence), redeclared);
            slots.extend(place.zip(variable.ok().and_then(|variable| variable.single())));
        }
        let message = message.ok_or_else(consequence)?;
        match whole {
            Some(variable) => Ok(variable?.slots()),
            None if event.child("fromParts").is_none() && !message.parts.is_empty() => {
                Err(event.mistake(Violation::NoVariable(message.name.clone(), "variable")))
            }
            None => {
                let mut parts = self
                    .allocate(event, &message.name.local, DataType::Message(message.name.clone()))?
                    .slots();
                slots.into_iter().for_each(|(place, slot)| parts[place] = slot);
                Ok(parts)
            }
        }
    }
}

fn fits(declared: &DataType, message: &MessageType) -> bool {
    match declared {
        DataType::Message(name) => *name == message.name,
        DataType::Value(Content::Element(name)) => message.single_element() == Some(name),
        DataType::Value(Content::Type(_)) => false,
    }
}
