//! Steps and their predicates.

use super::{Context, Evaluated, Evaluator, Flow, GO_ON, STOP, Sink, axis, feed};
use crate::xpath::plan::{Candidates, Filters, Index, NumberPlan, Plan, Step};
use crate::xpath::{Environment, NodeSet, Value};
use crate::{Node, QName};

/// Yields the nodes that predicates apply to, in the order in which positions count.
type Source<'s, 'a, E> = &'s dyn Fn(Sink<'_, 'a, E>) -> Evaluated<'a, E, Flow>;

/// The nodes that an [`Index`] keeps. Indices count from 0.
enum Choice {
    None,
    All,
    Last,
    One(usize),
    /// In ascending order.
    Several(Vec<usize>),
}

impl Choice {
    #[inline]
    fn at(position: f64) -> Self {
        index_of(position).map_or(Self::None, Self::One)
    }

    #[inline]
    fn of<'a, N: Node<'a>>(value: &Value<'a, N>, is_equated: bool) -> Self {
        match value {
            Value::Number(position) => Self::at(*position),
            Value::Nodes(nodes) if is_equated && nodes.len() > 1 => {
                let positions = nodes.iter().map(|node| node.number_value());
                let mut indices = Vec::from_iter(positions.filter_map(index_of));
                indices.sort_unstable();
                indices.dedup();
                Self::Several(indices)
            }
            Value::Nodes(_) | Value::String(_) if is_equated => Self::at(value.to_number()),
            _ if value.to_boolean() => Self::All,
            _ => Self::None,
        }
    }
}

#[inline]
fn index_of(position: f64) -> Option<usize> {
    let whole = position as i64;
    let is_position = whole >= 1 && whole as f64 == position;
    is_position.then(|| usize::try_from(whole - 1).ok())?
}

impl<'a, E: Environment<'a>> Evaluator<'_, 'a, E> {
    #[inline(always)]
    pub(super) fn step(
        &self,
        Step { candidates, filters }: &'a Step,
        node: E::Node,
        sink: &mut impl FnMut(E::Node) -> Evaluated<'a, E, Flow>,
    ) -> Evaluated<'a, E, Flow> {
        match (candidates, &filters.index) {
            _ if filters.is_empty() => visit(candidates, node, sink),
            (Candidates::Children(name), Some(index)) if filters.conditions.is_empty() => {
                match self.choose(index, node.into()) {
                    Ok(Choice::One(index)) if filters.rest.is_empty() => {
                        feed(node.nth_child(name, index), sink)
                    }
                    choice => self.chosen_children(node, name, choice, &filters.rest, sink),
                }
            }
            _ => self.filter(filters, &|sink| visit(candidates, node, sink), sink),
        }
    }

    #[inline(always)]
    fn choose(&self, index: &'a Index, node: Option<E::Node>) -> Evaluated<'a, E, Choice> {
        let (plan, is_equated) = match index {
            Index::Last => return Ok(Choice::Last),
            Index::Bare(plan) => (plan, false),
            Index::Equated(plan) => (plan, true),
        };
        if let Plan::Number(NumberPlan::Constant(position)) = plan {
            return Ok(Choice::at(*position));
        }
        match self.value(plan, &Context::at(node)) {
            Ok(ref value) => Ok(Choice::of(value, is_equated)),
            Err(error) => Err(error),
        }
    }

    #[inline(never)]
    fn chosen_children(
        &self,
        parent: E::Node,
        name: &QName,
        choice: Evaluated<'a, E, Choice>,
        rest: &'a [Plan],
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let nth = |index| parent.nth_child(name, index);
        let children = match choice {
            Ok(Choice::None) => NodeSet::new(),
            Ok(Choice::All) => parent.children_named(name).collect(),
            Ok(Choice::Last) => {
                parent.count_children(name).checked_sub(1).and_then(nth).into_iter().collect()
            }
            Ok(Choice::One(index)) => nth(index).into_iter().collect(),
            Ok(Choice::Several(indices)) => indices.into_iter().map_while(nth).collect(),
            // A predicate that has no node to apply to cannot fail.
            Err(_) if nth(0).is_none() => NodeSet::new(),
            Err(error) => return Err(error),
        };
        self.filter_list(children, rest, sink)
    }

    #[inline(never)]
    pub(super) fn filter(
        &self,
        filters: &'a Filters,
        source: Source<'_, 'a, E>,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let passing = |sink: Sink<'_, 'a, E>| {
            source(&mut |node| {
                self.environment.proceed()?;
                match self.all_hold(&filters.conditions, &Context::at(Some(node)))? {
                    true => sink(node),
                    false => Ok(GO_ON),
                }
            })
        };
        let nodes = match &filters.index {
            None if filters.rest.is_empty() => return passing(sink),
            None => Self::list(passing),
            Some(index) => self.chosen(index, &passing),
        };
        self.filter_list(nodes?, &filters.rest, sink)
    }

    /// Goes straight to an index, which makes `$list[$i]` one hop.
    pub(super) fn filter_lent(
        &self,
        list: &[E::Node],
        filters: &'a Filters,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let choice = match (&filters.index, list.first()) {
            (Some(index), Some(&first)) if filters.conditions.is_empty() => {
                self.choose(index, Some(first))?
            }
            _ => Choice::All,
        };
        let chosen = match choice {
            Choice::One(index) => list.get(index),
            Choice::Last => list.last(),
            _ => return self.filter(filters, &|sink| feed(list.iter().copied(), sink), sink),
        };
        self.filter_list(chosen.copied().into_iter().collect(), &filters.rest, sink)
    }

    /// Reads no further than the index needs, which makes `following-sibling::*[1]` one hop.
    fn chosen(&self, index: &'a Index, source: Source<'_, 'a, E>) -> Evaluated<'a, E, NodeSet<E::Node>> {
        let mut chosen = NodeSet::new();
        let (mut known_choice, mut seen) = (None, 0);
        let _ = source(&mut |node| {
            let choice = match &known_choice {
                Some(choice) => choice,
                None => known_choice.insert(self.choose(index, Some(node))?),
            };
            let (is_chosen, is_done) = match choice {
                Choice::None => (false, true),
                Choice::All => (true, false),
                Choice::Last => {
                    chosen.clear();
                    (true, false)
                }
                Choice::One(index) => (seen == *index, seen == *index),
                Choice::Several(indices) => (indices.binary_search(&seen).is_ok(), false),
            };
            chosen.extend(is_chosen.then_some(node));
            seen += 1;
            Ok(if is_done { STOP } else { GO_ON })
        })?;
        Ok(chosen)
    }

    /// Applies predicates of any kind, just as the specification words it.
    fn filter_list(
        &self,
        mut nodes: NodeSet<E::Node>,
        predicates: &'a [Plan],
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        for predicate in predicates {
            let size = nodes.len();
            for (position, node) in (1..).zip(std::mem::take(&mut nodes)) {
                let context = Context { node: Some(node), position, size };
                if self.accepts(predicate, &context)? {
                    nodes.push(node);
                }
            }
        }
        feed(nodes, sink)
    }

    fn accepts(&self, predicate: &'a Plan, context: &Context<E::Node>) -> Evaluated<'a, E, bool> {
        self.environment.proceed()?;
        if matches!(predicate, Plan::Boolean(_) | Plan::Nodes(_)) {
            return self.as_boolean(predicate, context);
        }
        Ok(match self.value(predicate, context)? {
            Value::Number(number) => number == context.position as f64,
            other => other.to_boolean(),
        })
    }
}

#[inline]
fn visit<'a, N: Node<'a>, Error>(
    candidates: &Candidates,
    node: N,
    mut sink: impl FnMut(N) -> Result<Flow, Error>,
) -> Result<Flow, Error> {
    match candidates {
        Candidates::Children(name) => feed(node.children_named(name), sink),
        Candidates::ChildrenWhere { name, attribute, value } => {
            feed(node.children_where(name, attribute, value), sink)
        }
        Candidates::Attribute(name) => feed(node.attribute_named(name), sink),
        Candidates::Axis(axis, test) => axis::visit(*axis, test, node, &mut sink),
    }
}
