//! What a scope declares, and how a name is found from inside it.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use millrace_xml::{Node, NodeRef, QName};

use super::{Compiler, consequence};
use crate::element::{Element, Mistake, Read};
use crate::names::{BPEL, XSD};
use crate::program::{Copy, CorrelationSet, Exchange, PartnerLink, PartnerLinkId, SetId, Side, Slot, SlotId};
use crate::wsdl::Comparison;
use crate::{ActivityId, Content, DataType, Problem, Role, Shape, Violation};

/// In each list, `None` is a declaration that is broken, and whose uses are therefore not reported.
pub(super) struct Declarations<'a> {
    pub(super) scope: ActivityId,
    pub(super) slot_count: usize,
    pub(super) link_count: usize,
    variables: BTreeMap<&'a str, Option<Variable>>,
    /// For each implicit variable, what it means to declare its name again.
    implicit: BTreeMap<&'a str, Redeclaration>,
    partner_links: Vec<(&'a str, Option<PartnerLinkId>)>,
    pub(super) sets: Vec<DeclaredSet<'a>>,
    exchanges: Vec<&'a str>,
    has_default_exchange: bool,
    /// The named activities with no scope in between. One that `compensateScope` may name has its ID.
    pub(super) named: Vec<(&'a str, Option<ActivityId>)>,
    pub(super) scope_names: HashSet<&'a str>,
    pub(super) holds_compensable: bool,
}

type Redeclaration = fn(String) -> Violation;

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) declared: DataType,
    /// One for each part of a message, or one without a name.
    pub(super) parts: Rc<[(String, SlotId)]>,
}

#[derive(Clone)]
pub(super) struct DeclaredSet<'a> {
    name: &'a str,
    pub(super) id: SetId,
    pub(super) properties: Option<Vec<(QName, Comparison)>>,
}

impl Declarations<'_> {
    pub(super) fn new(scope: ActivityId, has_default_exchange: bool) -> Self {
        Self {
            scope,
            slot_count: 0,
            link_count: 0,
            variables: BTreeMap::new(),
            implicit: BTreeMap::new(),
            partner_links: Vec::new(),
            sets: Vec::new(),
            exchanges: Vec::new(),
            has_default_exchange,
            named: Vec::new(),
            scope_names: HashSet::new(),
            holds_compensable: false,
        }
    }
}

impl Variable {
    /// The slot of a variable that is no message.
    pub(super) fn single(&self) -> Option<SlotId> {
        matches!(self.declared, DataType::Value(_)).then(|| self.parts[0].1)
    }

    pub(super) fn part(&self, name: &str) -> Option<SlotId> {
        self.parts.iter().find(|(known, _)| known == name && !name.is_empty()).map(|(_, slot)| *slot)
    }

    pub(super) fn slots(&self) -> Vec<SlotId> {
        self.parts.iter().map(|(_, slot)| *slot).collect()
    }
}

/// Looking names up.
impl<'a> Compiler<'a> {
    pub(super) fn innermost(&mut self) -> &mut Declarations<'a> {
        self.scopes.last_mut().expect("the process is a scope around everything")
    }

    pub(super) fn visible_variables(&self) -> impl Iterator<Item = (&&'a str, &Option<Variable>)> {
        self.scopes.iter().rev().flat_map(|scope| &scope.variables)
    }

    /// With its name as it was declared.
    pub(super) fn find_variable(&self, name: &str) -> Option<(&&'a str, &Option<Variable>)> {
        self.scopes.iter().rev().find_map(|scope| scope.variables.get_key_value(name))
    }

    pub(super) fn variable(&self, element: NodeRef<'_>, name: &str) -> Read<Variable> {
        if let Some((_, variable)) = self.find_variable(name) {
            return variable.clone().ok_or_else(consequence);
        }
        let mut events =
            self.program.source.root().descendants().filter(|node| node.name().is(BPEL, "onEvent"));
        let declares = |event: NodeRef| {
            let mut parts = event.items("fromParts", "fromPart");
            event.optional("variable") == Some(name)
                || parts.any(|part| part.optional("toVariable") == Some(name))
        };
        if events.any(declares) {
            return Err(element.mistake(Violation::EventVariableOutside(name.into())));
        }
        let undeclared = element.mistake(Problem::Undeclared("variable", name.into()));
        Err(undeclared.suggesting(name, self.visible_variables().map(|(known, _)| *known)))
    }

    pub(super) fn partner_link(&self, element: NodeRef<'_>) -> Read<PartnerLinkId> {
        let name = element.required("partnerLink")?;
        let links = || self.scopes.iter().rev().flat_map(|scope| &scope.partner_links);
        let unknown = || element.mistake(Violation::Unknown("partner link", name.into()));
        let found = links().find(|(known, _)| *known == name);
        let found = found.ok_or_else(|| unknown().suggesting(name, links().map(|(known, _)| *known)))?;
        found.1.ok_or_else(consequence)
    }

    pub(super) fn correlation_set(&self, element: NodeRef<'_>) -> Read<DeclaredSet<'a>> {
        let name = element.required("set")?;
        let sets = || self.scopes.iter().rev().flat_map(|scope| &scope.sets);
        let undeclared = || element.mistake(Problem::Undeclared("correlation set", name.into()));
        let found = sets().find(|set| set.name == name).cloned();
        found.ok_or_else(|| undeclared().suggesting(name, sets().map(|set| set.name)))
    }

    /// The one that `element` names, or else the nearest default one.
    pub(super) fn exchange(&self, element: NodeRef<'_>) -> Read<Exchange> {
        let name = element.optional("messageExchange");
        let found = self.scopes.iter().rev().find_map(|scope| {
            let number = match name {
                Some(name) => scope.exchanges.iter().position(|known| *known == name)? + 1,
                None => scope.has_default_exchange.then_some(0)?,
            };
            Some(Exchange { scope: scope.scope, number: number as u32 })
        });
        let (name, known) = (name.unwrap_or_default(), self.scopes.iter().flat_map(|scope| &scope.exchanges));
        found.ok_or_else(|| {
            element.mistake(Violation::UnknownExchange(name.into())).suggesting(name, known.copied())
        })
    }
}

/// Declaring variables.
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

/// Declaring partner links, correlation sets and message exchanges.
impl<'a> Compiler<'a> {
    pub(super) fn declare_for_messages(&mut self, scope: NodeRef<'a>) {
        let lists = [("partnerLinks", "partnerLink"), ("correlationSets", "correlationSet")];
        for element in lists.into_iter().flat_map(|(list, item)| scope.items(list, item)) {
            let declared = element.required("name").and_then(|name| match element.local() {
                "partnerLink" => self.declare_partner_link(element, name),
                _ => self.declare_set(element, name),
            });
            self.attempt(declared);
        }
        for exchange in scope.items("messageExchanges", "messageExchange") {
            let name = self.attempt(exchange.required("name"));
            self.innermost().exchanges.extend(name);
        }
    }

    fn declare_partner_link(&mut self, element: NodeRef<'a>, name: &'a str) -> Read<()> {
        let sides = self.sides(element);
        let scope = self.innermost().scope;
        let link = self.attempt(sides).map(|[mine, partner]| {
            let link = PartnerLink { name: name.into(), scope, mine, partner, slot: None };
            self.program.partner_links.push(link);
            PartnerLinkId(self.program.partner_links.len() as u32 - 1)
        });
        let links = &mut self.innermost().partner_links;
        if links.iter().any(|(known, _)| *known == name) {
            return Err(element.mistake(Violation::DuplicatePartnerLink(name.into())));
        }
        links.push((name, link));
        Ok(())
    }

    fn sides(&self, link: NodeRef<'_>) -> Read<[Option<Side>; 2]> {
        let link_type = link.qname("partnerLinkType")?;
        let roles = self.program.definitions.partner_link_types.get(&link_type);
        let roles = roles
            .ok_or_else(|| self.not_found(link, Violation::Undefined("partner link type", link_type)))?;
        let side = |role: &str| -> Result<_, Mistake> {
            let unknown = || link.mistake(Violation::Unknown("role", role.into()));
            let found = roles.iter().find(|(known, _)| known == role);
            let found =
                found.ok_or_else(|| unknown().suggesting(role, roles.iter().map(|(known, _)| &**known)))?;
            if !self.program.definitions.has_port_type(&found.1) {
                return Err(self.not_found(link, Violation::Undefined("port type", found.1.clone())));
            }
            Ok(Side { port_type: found.1.clone(), address: None })
        };
        let [mine, partner] =
            [Role::Mine, Role::Partner].map(|role| link.optional(role.attribute()).map(side));
        Ok([mine.transpose()?, partner.transpose()?])
    }

    fn declare_set(&mut self, element: NodeRef<'a>, name: &'a str) -> Read<()> {
        let property = |name| {
            let name = element.resolve(name)?;
            let comparison = self.program.definitions.comparison(&name);
            Ok((name, comparison.map_err(|violation| self.not_found(element, violation))?))
        };
        let properties =
            element.required("properties").and_then(|names| names.split_whitespace().map(property).collect());
        let properties = self.attempt(properties);
        if self.innermost().sets.iter().any(|set| set.name == name) {
            return Err(element.mistake(Violation::DuplicateCorrelationSet(name.into())));
        }
        let (id, slot) =
            (SetId(self.program.sets.len() as u32), self.add_slot(name.into(), Shape::String, None));
        self.program.sets.push(CorrelationSet { name: name.into(), slot, is_key: false });
        self.innermost().sets.push(DeclaredSet { name, id, properties });
        Ok(())
    }
}
