//! Scopes, and the variables and partner links that they declare.

use std::rc::Rc;

use millrace_xml::{NodeRef, QName};

use super::definitions::Content;
use super::{Compiled, Compiler, Element};
use crate::problem::Hint;
use crate::program::{Copy, Kind, Scope, Shape, Slot, SlotId};
use crate::{ActivityId, Problem};

pub(super) struct Declarations {
    scope: ActivityId,
    slot_count: usize,
    variables: Vec<(String, Variable)>,
    partner_links: Vec<PartnerLink>,
}

#[derive(Clone)]
pub(super) enum Variable {
    Message(QName, Rc<[(String, SlotId)]>),
    Single(SlotId),
}

#[derive(Clone)]
pub(super) struct PartnerLink {
    pub(super) name: String,
    pub(super) my_port_type: Option<QName>,
    pub(super) partner_port_type: Option<QName>,
}

impl Compiler<'_> {
    /// `counter` is the name of the `forEach` counter, which becomes the first slot.
    pub(super) fn scope(&mut self, element: NodeRef<'_>, counter: Option<&str>) -> Compiled<Kind> {
        let scope = self.current;
        self.scopes.push(Declarations {
            scope,
            slot_count: 0,
            variables: Vec::new(),
            partner_links: Vec::new(),
        });
        let known_mistakes = self.mistakes.len();
        if let Some(counter) = counter {
            let slot = self.add_slot(counter.into(), Shape::Number);
            let declared = self.declare(element, counter, Variable::Single(slot));
            self.attempt(declared);
        }
        for link in element.bpel_children("partnerLinks").flat_map(|list| list.bpel_children("partnerLink")) {
            let declared = self.declare_partner_link(link);
            self.attempt(declared);
        }
        let mut initialisers = Vec::new();
        for variable in element.bpel_children("variables").flat_map(|list| list.bpel_children("variable")) {
            let initialiser = self.declare_variable(variable);
            initialisers.extend(self.attempt(initialiser).flatten());
        }
        // After a broken declaration, each of its uses would be reported too.
        let is_sound = self.mistakes[known_mistakes..].iter().all(|mistake| !mistake.is_error());
        let body = is_sound.then(|| self.only_activity(element));
        let slot_count = self.scopes.pop().map_or(0, |scope| scope.slot_count);
        Ok(body
            .transpose()?
            .map_or(Kind::Empty, |body| Kind::Scope(Scope { slot_count, initialisers, body })))
    }

    pub(super) fn find_variable(&self, name: &str) -> Option<&Variable> {
        self.visible_variables().find(|(known, _)| known == name).map(|(_, variable)| variable)
    }

    pub(super) fn variable(&self, element: NodeRef<'_>, name: &str) -> Compiled<Variable> {
        self.find_variable(name).cloned().ok_or_else(|| {
            let hint = Hint::nearest(name, self.visible_variables().map(|(known, _)| known.as_str()));
            element.mistake(Problem::Undeclared("variable", name.into(), hint))
        })
    }

    pub(super) fn visible_variables(&self) -> impl Iterator<Item = &(String, Variable)> {
        self.scopes.iter().rev().flat_map(|scope| &scope.variables)
    }

    pub(super) fn partner_link(&self, element: NodeRef<'_>) -> Compiled<PartnerLink> {
        let name = element.required("partnerLink")?;
        let links = || self.scopes.iter().rev().flat_map(|scope| &scope.partner_links);
        links().find(|link| link.name == name).cloned().ok_or_else(|| {
            let hint = Hint::nearest(name, links().map(|link| link.name.as_str()));
            element.mistake(Problem::Undeclared("partner link", name.into(), hint))
        })
    }

    pub(super) fn shape(&self, slot: SlotId) -> &Shape {
        &self.slots[slot.0 as usize].shape
    }

    fn innermost(&mut self) -> &mut Declarations {
        self.scopes.last_mut().expect("declarations are read inside their scope")
    }

    fn add_slot(&mut self, name: String, shape: Shape) -> SlotId {
        let declarations = self.innermost();
        let slot = Slot { name, scope: declarations.scope, offset: declarations.slot_count, shape };
        declarations.slot_count += 1;
        self.slots.push(slot);
        SlotId(self.slots.len() as u32 - 1)
    }

    fn declare(&mut self, element: NodeRef<'_>, name: &str, variable: Variable) -> Compiled<()> {
        let variables = &mut self.innermost().variables;
        if name.contains('.') {
            return Err(element.mistake(Problem::VariableName));
        }
        if variables.iter().any(|(known, _)| known == name) {
            return Err(element.mistake(Problem::DuplicateVariable(name.into())));
        }
        variables.push((name.into(), variable));
        Ok(())
    }

    /// Gives the variable's initialiser, if it has one.
    fn declare_variable(&mut self, element: NodeRef<'_>) -> Compiled<Option<Copy>> {
        let name = element.required("name")?;
        let slot = |compiler: &mut Self, name: String, content: Content| {
            let shape = compiler.definitions.shape(&content).map_err(|problem| element.mistake(problem))?;
            Ok(compiler.add_slot(name, shape))
        };
        let types = (
            element.optional_qname("messageType")?,
            element.optional_qname("element")?,
            element.optional_qname("type")?,
        );
        let variable = match types {
            (Some(message), None, None) => {
                let parts = self.definitions.messages.get(&message).cloned();
                let parts =
                    parts.ok_or_else(|| element.mistake(Problem::Undefined("message", message.clone())))?;
                let parts = parts.into_iter().map(|(part, content)| {
                    Ok((part.clone(), slot(self, format!("{name}.{part}"), content)?))
                });
                Variable::Message(message, parts.collect::<Compiled<_>>()?)
            }
            (None, Some(declared), None) => {
                Variable::Single(slot(self, name.into(), Content::Element(declared))?)
            }
            (None, None, Some(declared)) => {
                Variable::Single(slot(self, name.into(), Content::Type(declared))?)
            }
            _ => return Err(element.mistake(Problem::VariableType)),
        };
        let initialiser =
            element.bpel_children("from").next().map(|from| self.initialiser(from, &variable)).transpose();
        self.declare(element, name, variable).and(initialiser)
    }

    fn declare_partner_link(&mut self, element: NodeRef<'_>) -> Compiled<()> {
        let (name, link_type) = (element.required("name")?, element.qname("partnerLinkType")?);
        let roles = self.definitions.partner_link_types.get(&link_type);
        let roles =
            roles.ok_or_else(|| element.mistake(Problem::Undefined("partner link type", link_type)))?;
        let port_type = |role: &str| {
            let found = roles.iter().find(|(known, _)| known == role).map(|(_, port_type)| port_type.clone());
            found.ok_or_else(|| {
                let hint = Hint::nearest(role, roles.iter().map(|(known, _)| known.as_str()));
                element.mistake(Problem::Undeclared("role", role.into(), hint))
            })
        };
        let my_port_type = element.optional("myRole").map(port_type).transpose()?;
        let partner_port_type = element.optional("partnerRole").map(port_type).transpose()?;
        let links = &mut self.innermost().partner_links;
        if links.iter().any(|link| link.name == name) {
            return Err(element.mistake(Problem::DuplicatePartnerLink(name.into())));
        }
        links.push(PartnerLink { name: name.into(), my_port_type, partner_port_type });
        Ok(())
    }
}
