//! Declares variables, written and implicit, and gives them their slots.

use millrace_xml::{NodeRef, QName};

use super::declarations::{Redeclaration, Variable};
use super::{Compiler, consequence};
use crate::element::{Element, Read};
use crate::names::XSD;
use crate::program::{Copy, Slot, SlotId};
use crate::{Content, DataType, Shape, Violation};

impl<'a> Compiler<'a> {
    /// A slot in the scope at this place of `scopes`.
    pub(super) fn add_slot_in(
        &mut self,
        depth: usize,
        name: String,
        shape: Shape,
        content: Option<Content>,
    ) -> SlotId {
        let declarations = &mut self.scopes[depth];
        let slot = Slot { name, scope: declarations.scope, offset: declarations.slot_count, shape, content };
        declarations.slot_count += 1;
        self.program.slots.push(slot);
        SlotId(self.program.slots.len() as u32 - 1)
    }

    pub(super) fn add_slot(&mut self, name: String, shape: Shape, content: Option<Content>) -> SlotId {
        self.add_slot_in(self.scopes.len() - 1, name, shape, content)
    }

    /// Slots for a value of this type, which no name leads to yet.
    pub(super) fn allocate(
        &mut self,
        element: NodeRef<'_>,
        name: &str,
        declared: DataType,
    ) -> Read<Variable> {
        let definitions = &self.program.definitions;
        let parts = match &declared {
            DataType::Message(message) => definitions.message(message).map(|message| {
                message.parts.into_iter().map(|part| (part.name, part.shape, part.content)).collect()
            }),
            DataType::Value(content) => {
                definitions.shape(content).map(|shape| vec![(String::new(), shape, content.clone())])
            }
        };
        let parts = parts.map_err(|violation| self.not_found(element, violation))?;
        let parts = parts.into_iter().map(|(part, shape, content)| {
            let name = if part.is_empty() { name.into() } else { format!("{name}.{part}") };
            (part, self.add_slot(name, shape, Some(content)))
        });
        Ok(Variable { parts: parts.collect(), declared })
    }

    fn declare(&mut self, element: NodeRef<'_>, name: &'a str, variable: Read<Variable>) -> Read<Variable> {
        let variable = self.attempt(variable);
        self.program.variables.extend(variable.iter().flat_map(Variable::slots));
        if name.contains('.') {
            self.report(element, Violation::VariableName(name.into()));
        }
        let scope = self.innermost();
        if scope.variables.contains_key(name) {
            let violation = scope.implicit.get(name).copied().unwrap_or(Violation::DuplicateVariable);
            self.report(element, violation(name.into()));
        } else {
            scope.variables.insert(name, variable.clone());
        }
        variable.ok_or_else(consequence)
    }

    pub(super) fn declare_implicit(
        &mut self,
        element: NodeRef<'_>,
        name: &'a str,
        declared: Read<DataType>,
        redeclaration: Redeclaration,
    ) -> Read<Variable> {
        let variable = declared.and_then(|declared| self.allocate(element, name, declared));
        let variable = self.declare(element, name, variable);
        self.innermost().implicit.insert(name, redeclaration);
        variable
    }

    pub(super) fn declare_counter(&mut self, element: NodeRef<'_>, name: &'a str) -> SlotId {
        let unsigned = DataType::Value(Content::Type(QName::new(XSD, "unsignedInt")));
        let counter = self.declare_implicit(element, name, Ok(unsigned), Violation::CounterRedeclared);
        counter.map_or(SlotId(0), |counter| counter.parts[0].1)
    }

    /// Gives their initialisers.
    pub(super) fn declare_variables(&mut self, scope: NodeRef<'a>) -> Vec<Copy> {
        let initialisers = scope.items("variables", "variable").filter_map(|element| {
            let name = self.attempt(element.required("name"))?;
            let declared = data_type(element, ["messageType", "element", "type"], Violation::VariableType);
            let variable = declared.and_then(|declared| self.allocate(element, name, declared));
            let initialiser =
                element.child("from").map(|from| self.initialiser(from, variable.as_ref().ok()));
            self.declare(element, name, variable).ok()?;
            self.attempt(initialiser?)
        });
        initialisers.collect()
    }
}

/// The type that exactly one of the attributes for a message, an element and a type must name.
pub(super) fn data_type(
    element: NodeRef<'_>,
    attributes: [&'static str; 3],
    otherwise: Violation,
) -> Read<DataType> {
    let [message, declared, of_type] = attributes.map(|attribute| element.optional_qname(attribute));
    match (message?, declared?, of_type?) {
        (Some(message), None, None) => Ok(DataType::Message(message)),
        (None, Some(name), None) => Ok(DataType::Value(Content::Element(name))),
        (None, None, Some(name)) => Ok(DataType::Value(Content::Type(name))),
        _ => Err(element.mistake(otherwise)),
    }
}
