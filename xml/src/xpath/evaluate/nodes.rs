//! Node-sets. Their nodes stream to whoever asked, and are listed and sorted only where the order
//! that is needed is more than the steps can promise.

use super::{Context, Evaluated, Evaluator, Flow, GO_ON, STOP, Sink, feed, root_of};
use crate::Node;
use crate::lexical::words;
use crate::xpath::plan::{Filters, NodesPlan, Order, Path, Plan, Step};
use crate::xpath::{Environment, NodeSet, Value};

impl<'a, E: Environment<'a>> Evaluator<'_, 'a, E> {
    #[inline]
    pub(super) fn any(
        &self,
        plan: &'a NodesPlan,
        context: &Context<E::Node>,
        test: impl Fn(E::Node) -> bool,
    ) -> Evaluated<'a, E, bool> {
        if let NodesPlan::LookUp(shortcut) = plan {
            return Ok(self.environment.look_up(*shortcut)?.is_some_and(test));
        }
        let sink = &mut |node| Ok(if test(node) { STOP } else { GO_ON });
        Ok(self.visit(plan, context, Order::Any, sink)?.is_break())
    }

    pub(super) fn first(
        &self,
        plan: &'a NodesPlan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, Option<E::Node>> {
        let mut first = None;
        let _ = self.visit(plan, context, Order::Document, &mut |node| {
            first = Some(node);
            Ok(STOP)
        })?;
        Ok(first)
    }

    pub(super) fn total(
        &self,
        plan: &'a NodesPlan,
        context: &Context<E::Node>,
        order: Order,
        term: impl Fn(E::Node) -> f64,
    ) -> Evaluated<'a, E, f64> {
        let mut total = 0.0;
        let _ = self.visit(plan, context, order, &mut |node| {
            total += term(node);
            Ok(GO_ON)
        })?;
        Ok(total)
    }

    pub(super) fn node_set(
        &self,
        plan: &'a NodesPlan,
        context: &Context<E::Node>,
    ) -> Evaluated<'a, E, NodeSet<E::Node>> {
        Self::list(|sink| self.visit(plan, context, Order::Document, sink))
    }

    /// The nodes that `source` yields, as they come.
    pub(super) fn list(
        source: impl FnOnce(Sink<'_, 'a, E>) -> Evaluated<'a, E, Flow>,
    ) -> Evaluated<'a, E, NodeSet<E::Node>> {
        let mut nodes = NodeSet::new();
        let _ = source(&mut |node| {
            nodes.push(node);
            Ok(GO_ON)
        })?;
        Ok(nodes)
    }

    /// Yields the nodes in an order at least as strict as `order`.
    #[inline]
    fn visit(
        &self,
        plan: &'a NodesPlan,
        context: &Context<E::Node>,
        order: Order,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        match plan {
            NodesPlan::Path(path) => self.path(path, context, order, sink),
            NodesPlan::Context => sink(Self::context_node(context)?),
            NodesPlan::Root => sink(root_of(Self::context_node(context)?)),
            NodesPlan::Value(value) => self.nodes_of(value, context, sink),
            NodesPlan::LookUp(shortcut) => feed(self.environment.look_up(*shortcut)?, sink),
            NodesPlan::Filter(parts) => self.filtered(parts, context, sink),
            NodesPlan::Union(operands) => self.union(operands, context, order, sink),
            NodesPlan::Selection(call) => self.selection(call, context, sink),
            NodesPlan::Id(ids) => self.id(ids, context, sink),
        }
    }

    fn nodes_of(
        &self,
        value: &'a Plan,
        context: &Context<E::Node>,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        if let Some(nodes) = self.lent(value)? {
            return feed(nodes.iter().copied(), sink);
        }
        let value = self.value(value, context)?;
        feed(value.as_nodes().map_err(Self::fail)?.iter().copied(), sink)
    }

    fn filtered(
        &self,
        (nodes, filters): &'a (NodesPlan, Filters),
        context: &Context<E::Node>,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        if let Some(list) = self.lent_nodes(nodes)? {
            return self.filter_lent(list, filters, sink);
        }
        let source = |sink: Sink<'_, 'a, E>| self.visit(nodes, context, Order::Document, sink);
        self.filter(filters, &source, sink)
    }

    fn union(
        &self,
        operands: &'a [NodesPlan],
        context: &Context<E::Node>,
        order: Order,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let source =
            |sink: Sink<'_, 'a, E>| feed(operands, |operand| self.visit(operand, context, Order::Any, sink));
        match order {
            Order::Any => source(sink),
            _ => feed(Self::sorted(source)?, sink),
        }
    }

    fn id(&self, ids: &'a Plan, context: &Context<E::Node>, sink: Sink<'_, 'a, E>) -> Evaluated<'a, E, Flow> {
        let tree = Self::context_node(context)?;
        let lists = match self.value(ids, context)? {
            Value::Nodes(nodes) => nodes.into_iter().map(Node::string_value).collect(),
            other => vec![other.into_string()],
        };
        let ids = lists.iter().flat_map(|list| words(list));
        let mut elements = ids.filter_map(|id| tree.element_by_id(id)).collect();
        sort(&mut elements);
        feed(elements, sink)
    }

    fn path(
        &self,
        path: &'a Path,
        context: &Context<E::Node>,
        order: Order,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        if let Some(start) = self.lent_nodes(&path.start)? {
            return self.path_from(start, path, order, sink);
        }
        let value = match &path.start {
            NodesPlan::Context => return self.path_from(&[Self::context_node(context)?], path, order, sink),
            NodesPlan::Value(value) => self.value(value, context),
            start => self.node_set(start, context).map(Value::Nodes),
        };
        match value {
            // Borrowed where it lies, as moving a value costs more than a step.
            Ok(ref value) => self.path_from(value.as_nodes().map_err(Self::fail)?, path, order, sink),
            Err(error) => Err(error),
        }
    }

    #[inline]
    fn path_from(
        &self,
        start: &[E::Node],
        path: &'a Path,
        order: Order,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        match *start {
            [node] if path.order_from_one >= order.max(Order::Distinct) => self.walk(&path.steps, node, sink),
            _ => self.path_from_set(start, path, order, sink),
        }
    }

    fn path_from_set(
        &self,
        start: &[E::Node],
        path: &'a Path,
        order: Order,
        sink: Sink<'_, 'a, E>,
    ) -> Evaluated<'a, E, Flow> {
        let promised = match start {
            [_] => path.order_from_one,
            _ => path.order_from_many,
        };
        // A walk that can reach a node twice may take exponential time, as on `a/../a/../a`.
        let stride = if promised == Order::Any { 1 } else { path.steps.len() };
        let mut nodes = NodeSet::from_slice(start);
        let mut stages = path.steps.chunks(stride);
        while let Some(steps) = stages.next() {
            let source = |sink: Sink<'_, 'a, E>| feed(&nodes, |&node| self.walk(steps, node, sink));
            if stages.len() == 0 && promised >= order {
                return source(sink);
            }
            nodes = Self::sorted(source)?;
        }
        feed(nodes, sink)
    }

    /// A node-set of what `source` yields in any order.
    fn sorted(
        source: impl FnOnce(Sink<'_, 'a, E>) -> Evaluated<'a, E, Flow>,
    ) -> Evaluated<'a, E, NodeSet<E::Node>> {
        let mut nodes = NodeSet::new();
        let mut limit = 1024;
        let _ = source(&mut |node| {
            nodes.push(node);
            // Duplicates go as the list doubles, so memory follows the size of the result.
            if nodes.len() > limit {
                sort(&mut nodes);
                limit = limit.max(2 * nodes.len());
            }
            Ok(GO_ON)
        })?;
        sort(&mut nodes);
        Ok(nodes)
    }

    /// Follows the steps depth first.
    fn walk(&self, steps: &'a [Step], node: E::Node, sink: Sink<'_, 'a, E>) -> Evaluated<'a, E, Flow> {
        let Some((step, rest)) = steps.split_first() else {
            return sink(node);
        };
        self.environment.proceed()?;
        self.step(step, node, &mut |next| match rest {
            [] => sink(next),
            _ => self.walk(rest, next, sink),
        })
    }
}

pub(crate) fn sort<'a, N: Node<'a>>(nodes: &mut NodeSet<N>) {
    if !nodes.is_sorted_by(|left, right| left.document_order(*right).is_lt()) {
        nodes.sort_by(|left, right| left.document_order(*right));
        nodes.dedup();
    }
}
