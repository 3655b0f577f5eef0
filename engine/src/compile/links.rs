//! `flow`, its links, and the activities at their ends.

use std::collections::{HashMap, HashSet};

use millrace_xml::xpath::ast::{Comparison, Expr, Function};
use millrace_xml::xpath::{Resolver, SyntaxErrorKind, XPath};
use millrace_xml::{NodeRef, QName};

use super::{Compiler, consequence};
use crate::element::{Element, Read, lists};
use crate::names::{BPEL, PROC};
use crate::program::{Kind, Link, LinkId, Linked};
use crate::{ActivityId, Problem, Violation};

/// No link may cross the border of these.
const CLOSED: &str = "while repeatUntil forEach eventHandlers compensationHandler";
/// A link may leave these, but not enter them.
const ONE_WAY: &str = "catch catchAll terminationHandler";

pub(super) struct DeclaredLink<'a> {
    pub(super) element: NodeRef<'a>,
    flow: (ActivityId, NodeRef<'a>),
    sources: Vec<End<'a>>,
    targets: Vec<End<'a>>,
}

#[derive(Clone, Copy)]
struct End<'a> {
    activity: ActivityId,
    /// That of the activity.
    element: NodeRef<'a>,
}

/// Each `source` or `target` element, with its link.
type Ends<'a> = Vec<(NodeRef<'a>, LinkId)>;

impl<'a> DeclaredLink<'a> {
    pub(super) fn name(&self) -> String {
        self.element.optional("name").unwrap_or_default().into()
    }

    /// The activities of its source and target, if it has one of each.
    pub(super) fn ends(&self) -> Option<(ActivityId, ActivityId)> {
        match (&self.sources[..], &self.targets[..]) {
            ([source], [target]) => Some((source.activity, target.activity)),
            _ => None,
        }
    }

    /// The elements between an end and the flow.
    fn borders(&self, end: End<'a>) -> impl Iterator<Item = NodeRef<'a>> {
        end.element.enclosing().take_while(|element| *element != self.flow.1)
    }

    fn violation(&self) -> Option<Violation> {
        let ([source], [target]) = (&self.sources[..], &self.targets[..]) else {
            return Some(Violation::LinkEnds(self.name(), self.sources.len(), self.targets.len()));
        };
        let is_handler = |border: &NodeRef| lists(ONE_WAY, border.local());
        if self.borders(*target).any(|border| is_handler(&border)) {
            return Some(Violation::LinkEntersHandler(self.name()));
        }
        let mut handlers = self.borders(*source).filter(is_handler);
        let holds_target = |handler: NodeRef<'a>| {
            let owner = handler.enclosing().find(|owner| owner.local() != "faultHandlers");
            target.element.enclosing().chain([target.element]).any(|element| Some(element) == owner)
        };
        handlers.any(holds_target).then(|| Violation::LinkStaysInScope(self.name()))
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn flow(&mut self, element: NodeRef<'a>) -> Kind {
        let (mut names, mut links) = (HashMap::new(), Vec::new());
        for link in element.items("links", "link") {
            let Some(name) = self.attempt(link.required("name")) else { continue };
            if names.contains_key(name) {
                self.report(link, Violation::DuplicateLink(name.into()));
                continue;
            }
            names.insert(name, self.links.len());
            links.push(LinkId(self.links.len() as u32));
            let flow = (self.current, element);
            self.links.push(DeclaredLink { element: link, flow, sources: Vec::new(), targets: Vec::new() });
            let scope = self.innermost();
            let link = Link { scope: scope.scope, offset: scope.link_count, isolation: None };
            scope.link_count += 1;
            self.program.links.push(link);
        }
        self.flows.push(names);
        let branches = self.activities(element, "activity");
        self.flows.pop();
        Kind::Flow { branches, links }
    }

    /// Compiles an activity, inside one that keeps its links if it has any.
    pub(super) fn with_links(
        &mut self,
        element: NodeRef<'a>,
        compile: impl FnOnce(&mut Self) -> ActivityId,
    ) -> ActivityId {
        let [sources, targets] = self.link_ends(element, self.next_id());
        if sources.is_empty() && targets.is_empty() {
            return compile(self);
        }
        self.add_activity(element, |compiler| {
            let condition =
                standard_elements(element, "targets").find_map(|list| list.child("joinCondition"));
            let join = condition.and_then(|condition| compiler.attempt(join_condition(condition, &targets)));
            let outgoing = sources.into_iter().map(|(source, link)| {
                let condition =
                    source.child("transitionCondition").map(|condition| compiler.condition(condition));
                (link, condition.and_then(|condition| compiler.attempt(condition)))
            });
            let outgoing = outgoing.collect();
            let innermost = element.elements(PROC, "invokePipelet").next().unwrap_or(element);
            Ok(Kind::Linked(Box::new(Linked {
                incoming: targets.into_iter().map(|(_, link)| link).collect(),
                join,
                suppresses_failure: innermost.inherited_flag("suppressJoinFailure"),
                outgoing,
                body: compile(compiler),
            })))
        })
    }

    /// Notes that `activity` is the source and the target of the links that its element names, and gives those.
    pub(super) fn link_ends(&mut self, element: NodeRef<'a>, activity: ActivityId) -> [Ends<'a>; 2] {
        [("sources", "source"), ("targets", "target")].map(|(list, item)| {
            let mut seen = HashSet::new();
            let references = standard_elements(element, list).flat_map(|list| list.bpel_children(item));
            let ends = references.filter_map(|reference| {
                let link = self.link_end(reference, End { activity, element }, &mut seen);
                Some((reference, self.attempt(link)?))
            });
            ends.collect()
        })
    }

    fn link_end(
        &mut self,
        reference: NodeRef<'a>,
        end: End<'a>,
        seen: &mut HashSet<&'a str>,
    ) -> Read<LinkId> {
        let (name, is_source) = (reference.required("linkName")?, reference.local() == "source");
        if !seen.insert(name) {
            let repeated = if is_source { Violation::RepeatedSource } else { Violation::RepeatedTarget };
            return Err(reference.mistake(repeated(name.into())));
        }
        let place = *self.flows.iter().rev().find_map(|flow| flow.get(name)).ok_or_else(|| {
            let known = self.flows.iter().flat_map(HashMap::keys).copied();
            reference.mistake(Violation::UnknownLink(name.into())).suggesting(name, known)
        })?;
        let link = &mut self.links[place];
        if is_source { &mut link.sources } else { &mut link.targets }.push(end);
        let border = link.borders(end).find(|border| lists(CLOSED, border.local()));
        if let Some(border) = border {
            self.report(reference, Violation::LinkCrosses(name.into(), border.local().into()));
        }
        Ok(LinkId(place as u32))
    }

    /// Checks each link as a whole, and tells the activities that it leaves.
    pub(super) fn connect_links(&mut self) {
        let mut joined = HashMap::new();
        for (place, link) in self.links.iter().enumerate() {
            self.mistakes.extend(link.violation().map(|violation| link.element.mistake(violation)));
            let Some((source, target)) = link.ends() else { continue };
            if let Some(other) = joined.insert((source, target), link) {
                self.mistakes.push(link.element.mistake(Violation::ParallelLinks(other.name(), link.name())));
            }
            let around = self.program.enclosing(source).take_while(|activity| *activity != link.flow.0);
            for left in Vec::from_iter(around.chain([source])) {
                let activity = &mut self.program.activities[left.index()];
                activity.leaving.push(LinkId(place as u32));
                if matches!(&activity.kind, Kind::Scope(scope) if scope.is_isolated)
                    && !(left..activity.end).contains(&target)
                {
                    self.program.links[place].isolation = Some(left);
                }
            }
        }
    }
}

/// An extension activity may have them on the element inside it.
fn standard_elements<'a>(activity: NodeRef<'a>, list: &'static str) -> impl Iterator<Item = NodeRef<'a>> {
    let holders = std::iter::once(activity).chain(activity.elements(PROC, "invokePipelet"));
    holders.flat_map(move |holder| holder.bpel_children(list))
}

fn join_condition(element: NodeRef<'_>, incoming: &Ends<'_>) -> Read<XPath> {
    let compiled = XPath::compile(&element.own_text(), &mut IncomingLinks { element, incoming });
    let error = match compiled {
        Ok(condition) if is_boolean(condition.syntax()) => return Ok(condition),
        Ok(_) => return Err(element.mistake(Violation::JoinCondition)),
        Err(error) => error,
    };
    let mut named = element.enclosing().take(1).flat_map(|targets| targets.bpel_children("target"));
    Err(match &error.kind {
        SyntaxErrorKind::UnknownVariable(name)
            if named.any(|target| target.optional("linkName") == Some(name)) =>
        {
            consequence()
        }
        SyntaxErrorKind::UnknownVariable(name) => {
            let known = incoming.iter().filter_map(|(target, _)| target.optional("linkName"));
            element.mistake(Violation::JoinCondition).suggesting(name, known)
        }
        SyntaxErrorKind::UnknownFunction { name, .. }
            if element.resolve_qname(name).is_some_and(|function| function.namespace == BPEL)
                && name.contains(':') =>
        {
            element.mistake(Violation::FunctionInJoin)
        }
        _ => element.mistake(Problem::XPath(error)),
    })
}

fn is_boolean(expression: &Expr) -> bool {
    let is_allowed = match expression {
        Expr::Or(_) | Expr::And(_) | Expr::Variable(_) => true,
        Expr::Function(function, _) => {
            matches!(function, Function::Not | Function::Boolean | Function::True | Function::False)
        }
        Expr::Compare(_, rest) => {
            rest.iter().all(|(is, _)| matches!(is, Comparison::Equal | Comparison::NotEqual))
        }
        _ => false,
    };
    is_allowed && expression.operands().into_iter().all(is_boolean)
}

struct IncomingLinks<'e, 'a> {
    element: NodeRef<'a>,
    incoming: &'e Ends<'a>,
}

impl Resolver for IncomingLinks<'_, '_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.element.lookup_namespace(prefix)
    }

    fn variable(&mut self, name: &QName) -> Option<u32> {
        let is_named =
            |target: NodeRef| name.namespace.is_empty() && target.optional("linkName") == Some(&name.local);
        self.incoming.iter().find(|(target, _)| is_named(*target)).map(|(_, link)| link.0)
    }
}
