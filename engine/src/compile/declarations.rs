//! What a scope declares, and how a name is found from inside it.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use millrace_xml::{Node, NodeRef, QName};

use super::{Compiler, consequence};
use crate::element::{Element, Read};
use crate::names::BPEL;
use crate::program::{Exchange, PartnerLinkId, SetId, SlotId};
use crate::wsdl::Comparison;
use crate::{ActivityId, DataType, Problem, Violation};

/// In each list, `None` is a declaration that is broken, and whose uses are therefore not reported.
pub(super) struct Declarations<'a> {
    pub(super) scope: ActivityId,
    pub(super) slot_count: usize,
    pub(super) link_count: usize,
    pub(super) variables: BTreeMap<&'a str, Option<Variable>>,
    /// For each implicit variable, what it means to declare its name again.
    pub(super) implicit: BTreeMap<&'a str, Redeclaration>,
    pub(super) partner_links: Vec<(&'a str, Option<PartnerLinkId>)>,
    pub(super) sets: Vec<DeclaredSet<'a>>,
    pub(super) exchanges: Vec<&'a str>,
    has_default_exchange: bool,
    /// The named activities with no scope in between. One that `compensateScope` may name has its ID.
    pub(super) named: Vec<(&'a str, Option<ActivityId>)>,
    pub(super) scope_names: HashSet<&'a str>,
    pub(super) holds_compensable: bool,
}

pub(super) type Redeclaration = fn(String) -> Violation;

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) declared: DataType,
    /// One for each part of a message, or one without a name.
    pub(super) parts: Rc<[(String, SlotId)]>,
}

#[derive(Clone)]
pub(super) struct DeclaredSet<'a> {
    pub(super) name: &'a str,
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
