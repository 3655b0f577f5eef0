//! Which activity must wait for which, by nesting, sequence and links, and what follows from that.

use std::collections::BTreeMap;

use super::Compiler;
use crate::element::{Element, Mistake};
use crate::program::{Kind, LinkId, Program};
use crate::{ActivityId, Violation};

/// Each activity has two moments, its beginning and its end. An edge leads to a moment that must wait.
struct Graph(Vec<Vec<usize>>);

fn beginning(activity: ActivityId) -> usize {
    2 * activity.index()
}

fn end(activity: ActivityId) -> usize {
    2 * activity.index() + 1
}

impl Graph {
    fn of(program: &Program, links: impl Iterator<Item = (ActivityId, ActivityId)>) -> Self {
        let mut edges = vec![Vec::new(); 2 * program.activities.len()];
        for (id, activity) in program.activities() {
            edges[beginning(id)].push(end(id));
            if let Some(parent) = activity.parent {
                edges[beginning(parent)].push(beginning(id));
                edges[end(id)].push(end(parent));
            }
            if let Kind::Scope(scope) = &activity.kind {
                let handlers = scope.catches.iter().map(|catch| catch.handler).chain(scope.termination);
                edges[end(scope.body)].extend(handlers.map(beginning));
            }
            if let Kind::Sequence(children) = &activity.kind {
                children.windows(2).for_each(|pair| edges[end(pair[0])].push(beginning(pair[1])));
            }
        }
        links.for_each(|(source, target)| edges[end(source)].push(beginning(target)));
        Self(edges)
    }

    /// The moments that wait for any of `from`. With each one found, so does what `widen` gives.
    fn after(
        &self,
        from: impl IntoIterator<Item = usize>,
        widen: impl Fn(usize) -> Option<usize>,
    ) -> Vec<bool> {
        let (mut found, mut unvisited) = (vec![false; self.0.len()], Vec::from_iter(from));
        while let Some(moment) = unvisited.pop() {
            if !std::mem::replace(&mut found[moment], true) {
                unvisited.extend(self.0[moment].iter().copied().chain(widen(moment)));
            }
        }
        found
    }

    /// The moments that never come, since they lie on a cycle or behind one.
    fn never_reached(&self) -> Vec<bool> {
        let mut waits = vec![0_usize; self.0.len()];
        self.0.iter().flatten().for_each(|moment| waits[*moment] += 1);
        let mut free: Vec<_> = (0..waits.len()).filter(|moment| waits[*moment] == 0).collect();
        while let Some(moment) = free.pop() {
            for &later in &self.0[moment] {
                waits[later] -= 1;
                free.extend((waits[later] == 0).then_some(later));
            }
        }
        waits.into_iter().map(|waits| waits > 0).collect()
    }
}

impl Compiler<'_> {
    pub(super) fn check_order(&mut self) {
        // A link out of an isolated scope shows only when that ends.
        let edges = self.links.iter().zip(&self.program.links).filter_map(|(link, compiled)| {
            link.ends().map(|(source, target)| (link, compiled.isolation.unwrap_or(source), target))
        });
        let graph = Graph::of(&self.program, edges.clone().map(|(_, source, target)| (source, target)));
        let (never, mut reported) = (graph.never_reached(), Vec::<(ActivityId, Vec<bool>)>::new());
        for (link, source, target) in edges.rev().filter(|(_, source, _)| never[end(*source)]) {
            let later = graph.after([beginning(target)], |_| None);
            let is_known =
                reported.iter().any(|(other, its_later)| later[end(*other)] && its_later[end(source)]);
            if later[end(source)] && !is_known {
                self.mistakes.push(link.element.mistake(Violation::LinkCycle(link.name())));
                reported.push((source, later));
            }
        }
        self.check_start_order(&graph);
        self.order_peers(&graph);
        self.order_isolation(&graph);
    }

    fn check_start_order(&mut self, graph: &Graph) {
        let (program, starts) = (&self.program, &self.survey.starts);
        let started = starts.iter().flat_map(|start| match &program.activity(*start).kind {
            Kind::Pick(branches) => branches.iter().copied().map(beginning).chain([end(*start)]).collect(),
            _ => vec![end(*start)],
        });
        // The handlers of a scope that holds a start activity can run only after that.
        let handlers = program.activities().filter_map(|(id, activity)| {
            let Kind::Scope(scope) = &program.activity(activity.parent?).kind else { return None };
            (scope.holds_start && scope.body != id).then_some(beginning(id))
        });
        let later = graph.after(started.chain(handlers), |_| None);
        let mut unchecked = Vec::from_iter(starts.first().map(|_| ActivityId::PROCESS));
        while let Some(id) = unchecked.pop() {
            let activity = program.activity(id);
            match &activity.kind {
                _ if later[beginning(id)] || starts.contains(&id) => {}
                Kind::Sequence(children) | Kind::Flow { branches: children, .. } => {
                    unchecked.extend(children)
                }
                Kind::Scope(scope) => unchecked.push(scope.body),
                Kind::Linked(linked) => unchecked.push(linked.body),
                _ => self.mistakes.push(Mistake::at(activity.offset, Violation::BeforeStart)),
            }
        }
        let late = starts.iter().filter(|start| later[beginning(**start)]);
        self.mistakes
            .extend(late.map(|start| Mistake::at(program.activity(*start).offset, Violation::LateStart)));
    }

    /// Only a link from inside a scope lets a peer that depends on it complete first.
    fn order_peers(&mut self, graph: &Graph) {
        let program = &self.program;
        let is_scope = |id: &ActivityId| matches!(program.activity(*id).kind, Kind::Scope(_));
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for scope in program.activities().map(|(id, _)| id).filter(is_scope) {
            families.entry(program.enclosing(scope).find(is_scope)).or_default().push(scope);
        }
        let (mut found, mut cycle) = (Vec::new(), None);
        for peers in families.values().filter(|peers| peers.len() > 1) {
            // What waits for a part of a peer makes all of that peer a dependent.
            let whole_peer = |moment: usize| {
                let activity = ActivityId(moment as u32 / 2);
                let peer = *peers[..peers.partition_point(|peer| *peer <= activity)].last()?;
                (moment == beginning(activity) && program.holds(peer, activity)).then_some(beginning(peer))
            };
            let depend_on =
                |scopes: &[ActivityId]| graph.after(scopes.iter().copied().map(beginning), whole_peer);
            for &scope in peers.iter().filter(|peer| !program.activity(**peer).leaving.is_empty()) {
                let later = depend_on(&[scope]);
                let dependents = Vec::from_iter(
                    peers.iter().copied().filter(|peer| *peer != scope && later[beginning(*peer)]),
                );
                if cycle.is_none() && depend_on(&dependents)[beginning(scope)] {
                    cycle = dependents
                        .iter()
                        .find(|peer| depend_on(&[**peer])[beginning(scope)])
                        .map(|peer| (scope, *peer));
                }
                found.extend(program.scope(scope).compensation.map(|_| (scope, dependents)));
            }
        }
        if let Some([scope, peer]) = cycle.map(|(scope, peer)| [scope, peer].map(|id| program.activity(id))) {
            self.mistakes
                .push(Mistake::at(scope.offset, Violation::PeerCycle(scope.name.clone(), peer.name.clone())));
        }
        for (scope, dependents) in found {
            if let Kind::Scope(scope) = &mut self.activity_mut(scope).kind {
                scope.dependents = dependents;
            }
        }
    }

    /// An isolated scope that locked and then waited for another would wait for ever.
    fn order_isolation(&mut self, graph: &Graph) {
        let is_isolated = |kind: &Kind| matches!(kind, Kind::Scope(scope) if scope.is_isolated);
        let isolated = self.program.activities().filter(|(_, activity)| is_isolated(&activity.kind));
        let isolated: Vec<_> = isolated.map(|(id, _)| id).collect();
        for &scope in isolated.iter().filter(|_| !self.links.is_empty()) {
            let others = isolated.iter().copied().filter(|other| *other != scope);
            let later = graph.after(others.map(beginning), |_| None);
            let enters = |(source, target)| {
                self.program.holds(scope, target) && !self.program.holds(scope, source) && later[end(source)]
            };
            let entering = (0..).zip(&self.links).filter(|(_, link)| link.ends().is_some_and(enters));
            let entering = entering.map(|(place, _)| LinkId(place)).collect();
            if let Kind::Scope(scope) = &mut self.program.activities[scope.index()].kind {
                scope.prerequisites = entering;
            }
        }
    }
}
