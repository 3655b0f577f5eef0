//! From syntax to plan: paths and predicates.

use std::mem;

use super::analysis::{Reads, is_positional, reads};
use super::planner::{Planner, into_nodes};
use super::{Candidates, Filters, Index, NodesPlan, NumberPlan, Order, Path, Step};
use crate::QName;
use crate::xpath::ast::{self, Axis, Comparison, Expr, Function, NodeTest, Start};

/// A depth-first walk takes stack for each step, and again for the paths in its predicates. Past
/// these bounds a path is taken one step at a time.
const MAX_WALKED_STEPS: usize = 16;
const MAX_WALKED_NESTING: usize = 4;

impl Planner<'_> {
    pub(super) fn path(&mut self, start: &Start, mut written: &[ast::Step]) -> NodesPlan {
        let start = match start {
            Start::Context => NodesPlan::Context,
            Start::Root => NodesPlan::Root,
            Start::Expr(expr)
                if let Expr::Variable(variable) = **expr
                    && let Some((shortcut, covered)) = self.resolver.shortcut(variable, written) =>
            {
                written = &written[covered..];
                NodesPlan::LookUp(shortcut)
            }
            Start::Expr(expr) => into_nodes(self.plan(expr)),
        };
        let mut steps = Vec::new();
        let mut written = written.iter().filter(|step| !takes_all(step, Axis::Itself)).peekable();
        while let Some(step) = written.next() {
            // `//name` is one pass over the descendants, unless positions among siblings matter.
            let descendants = written.next_if(|next| {
                takes_all(step, Axis::DescendantOrSelf)
                    && next.axis == Axis::Child
                    && !next.predicates.iter().any(is_positional)
            });
            let (axis, step) = descendants.map_or((step.axis, step), |next| (Axis::Descendant, next));
            let (candidates, predicates) = candidates(axis, &step.test, &step.predicates);
            let filters = self.filters(predicates);
            steps.push(Step { candidates, filters });
        }
        join(start, steps, self.nesting <= MAX_WALKED_NESTING)
    }

    pub(super) fn filter(&mut self, nodes: &Expr, predicates: &[Expr]) -> NodesPlan {
        let nodes = into_nodes(self.plan(nodes));
        NodesPlan::Filter(Box::new((nodes, self.filters(predicates))))
    }

    fn filters(&mut self, predicates: &[Expr]) -> Filters {
        let was_repeated = mem::replace(&mut self.is_repeated, true);
        self.nesting += 1;
        let first_positional = predicates.iter().position(is_positional);
        let (conditions, rest) = predicates.split_at(first_positional.unwrap_or(predicates.len()));
        let conditions = self.each(conditions);
        let index = rest.first().and_then(|predicate| self.index(predicate));
        let rest = self.each(&rest[usize::from(index.is_some())..]);
        self.nesting -= 1;
        self.is_repeated = was_repeated;
        Filters { conditions, index, rest }
    }

    fn index(&mut self, predicate: &Expr) -> Option<Index> {
        let equated = sides_of_equality(predicate).find_map(|sides| match sides {
            (Expr::Function(Function::Position, _), other) => Some(other),
            _ => None,
        });
        match equated.unwrap_or(predicate) {
            Expr::Function(Function::Last, _) => Some(Index::Last),
            value if reads(value) != Reads::Nothing => None,
            value if equated.is_some() => Some(Index::Equated(self.plan(value))),
            value => Some(Index::Bare(self.plan(value))),
        }
    }
}

/// `count(path/name)` asks each parent for a number, and visits no child.
pub(super) fn count(nodes: NodesPlan) -> NumberPlan {
    if let NodesPlan::Path(path) = &nodes
        && let Some((last, before)) = path.steps.split_last()
        && let Candidates::Children(name) = &last.candidates
        && last.filters.is_empty()
    {
        let may_walk = path.order_from_one != Order::Any;
        let parents = join(path.start.clone(), before.to_vec(), may_walk);
        return NumberPlan::CountChildren(Box::new((parents, name.clone())));
    }
    NumberPlan::Count(Box::new(nodes))
}

fn join(start: NodesPlan, steps: Vec<Step>, may_walk: bool) -> NodesPlan {
    if steps.is_empty() {
        return start;
    }
    let order_from = |order: Order| match may_walk && steps.len() <= MAX_WALKED_STEPS {
        true => order.after_steps(&steps),
        false => Order::Any,
    };
    NodesPlan::Path(Box::new(Path {
        order_from_one: order_from(Order::Single),
        order_from_many: order_from(Order::Document),
        start,
        steps,
    }))
}

fn takes_all(step: &ast::Step, axis: Axis) -> bool {
    step.axis == axis && step.test == NodeTest::Node && step.predicates.is_empty()
}

/// Also gives the predicates that are left to apply.
fn candidates<'e>(axis: Axis, test: &NodeTest, predicates: &'e [Expr]) -> (Candidates, &'e [Expr]) {
    match (axis, test) {
        (Axis::Child, NodeTest::Name(name)) => match predicates.first().and_then(attribute_test) {
            Some((attribute, value)) => {
                let candidates = Candidates::ChildrenWhere {
                    name: name.clone(),
                    attribute: attribute.clone(),
                    value: value.to_owned(),
                };
                (candidates, &predicates[1..])
            }
            None => (Candidates::Children(name.clone()), predicates),
        },
        (Axis::Attribute, NodeTest::Name(name)) => (Candidates::Attribute(name.clone()), predicates),
        _ => (Candidates::Axis(axis, test.clone()), predicates),
    }
}

/// The name and the value in `@name = 'value'`.
fn attribute_test(predicate: &Expr) -> Option<(&QName, &str)> {
    sides_of_equality(predicate).find_map(|sides| {
        if let (Expr::Path(Start::Context, steps), Expr::Literal(value)) = sides
            && let [step] = steps.as_slice()
            && let (Axis::Attribute, NodeTest::Name(name)) = (step.axis, &step.test)
            && step.predicates.is_empty()
        {
            return Some((name, value.as_str()));
        }
        None
    })
}

/// The operands of `a = b`, both ways round.
fn sides_of_equality(expr: &Expr) -> impl Iterator<Item = (&Expr, &Expr)> {
    let sides = match expr {
        Expr::Compare(left, rest) => match rest.as_slice() {
            [(Comparison::Equal, right)] => Some([(&**left, right), (right, &**left)]),
            _ => None,
        },
        _ => None,
    };
    sides.into_iter().flatten()
}
