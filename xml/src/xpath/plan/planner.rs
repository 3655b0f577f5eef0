//! From syntax to plan: operators and functions.

use super::analysis::{Reads, is_costly, reads};
use super::{BooleanPlan, NamePart, NodesPlan, NumberPlan, Plan, StringPlan};
use crate::xpath::Resolver;
use crate::xpath::ast::{Comparison, Expr, Function};
use crate::xpath::number::round;

pub(super) struct Planner<'r> {
    pub resolver: &'r mut dyn Resolver,
    /// Whether the expression being planned is evaluated for node after node.
    pub is_repeated: bool,
    /// How many predicates enclose it.
    pub nesting: usize,
    invariants: usize,
}

impl<'r> Planner<'r> {
    pub fn new(resolver: &'r mut dyn Resolver) -> Self {
        Self { resolver, is_repeated: false, nesting: 0, invariants: 0 }
    }

    pub fn plan(&mut self, expr: &Expr) -> Plan {
        if self.is_repeated && reads(expr) <= Reads::Tree && is_costly(expr) {
            return self.invariant(expr);
        }
        match expr {
            Expr::Or(operands) => Plan::Boolean(BooleanPlan::Or(self.each(operands))),
            Expr::And(operands) => Plan::Boolean(BooleanPlan::And(self.each(operands))),
            Expr::Compare(first, rest) => comparison(self.plan(first), self.chain(rest)),
            Expr::Arithmetic(first, rest) => {
                Plan::Number(NumberPlan::Arithmetic(self.boxed(first), self.chain(rest)))
            }
            Expr::Negate(operand) => Plan::Number(NumberPlan::Apply(std::ops::Neg::neg, self.boxed(operand))),
            Expr::Union(operands) => {
                let operands = self.each(operands).into_iter().map(into_nodes);
                Plan::Nodes(NodesPlan::Union(operands.collect()))
            }
            Expr::Path(start, steps) => Plan::Nodes(self.path(start, steps)),
            Expr::Filter(nodes, predicates) => Plan::Nodes(self.filter(nodes, predicates)),
            Expr::Literal(text) => Plan::String(StringPlan::Constant(text.clone())),
            Expr::Number(number) => Plan::Number(NumberPlan::Constant(*number)),
            Expr::Variable(variable) => Plan::Variable(*variable),
            Expr::Function(function, arguments) => call(*function, self.each(arguments)),
            Expr::Extension(function, arguments) if self.resolver.is_selection(*function) => {
                Plan::Nodes(NodesPlan::Selection(Box::new((*function, self.each(arguments)))))
            }
            Expr::Extension(function, arguments) => Plan::Extension(*function, self.each(arguments)),
        }
    }

    /// Keeps `//item[price > sum(//price)]` linear.
    fn invariant(&mut self, expr: &Expr) -> Plan {
        self.is_repeated = false;
        let plan = self.boxed(expr);
        self.is_repeated = true;
        self.invariants += 1;
        Plan::Invariant(self.invariants - 1, plan)
    }

    fn boxed(&mut self, expr: &Expr) -> Box<Plan> {
        Box::new(self.plan(expr))
    }

    pub fn each(&mut self, exprs: &[Expr]) -> Vec<Plan> {
        let mut plans = Vec::with_capacity(exprs.len());
        // A loop, because iterator adapters would add their frames to every level of the recursion.
        for expr in exprs {
            plans.push(self.plan(expr));
        }
        plans
    }

    fn chain<O: Copy>(&mut self, rest: &[(O, Expr)]) -> Vec<(O, Plan)> {
        let mut plans = Vec::with_capacity(rest.len());
        for (operator, operand) in rest {
            plans.push((*operator, self.plan(operand)));
        }
        plans
    }
}

pub(super) fn into_nodes(plan: Plan) -> NodesPlan {
    match plan {
        Plan::Nodes(nodes) => nodes,
        other => NodesPlan::Value(Box::new(other)),
    }
}

fn comparison(first: Plan, rest: Vec<(Comparison, Plan)>) -> Plan {
    let (operator, second) = match <[_; 1]>::try_from(rest) {
        Ok([only]) => only,
        Err(rest) => return Plan::Boolean(BooleanPlan::CompareValues(Box::new(first), rest)),
    };
    Plan::Boolean(match (first, second) {
        (Plan::Nodes(nodes), other) => BooleanPlan::CompareNodes(Box::new((nodes, operator, other))),
        (other, Plan::Nodes(nodes)) => {
            BooleanPlan::CompareNodes(Box::new((nodes, operator.mirrored(), other)))
        }
        (left @ Plan::Number(_), right @ (Plan::Number(_) | Plan::String(_)))
        | (left @ Plan::String(_), right @ Plan::Number(_)) => {
            BooleanPlan::CompareNumbers(Box::new((left, operator, right)))
        }
        (left, right) => BooleanPlan::CompareValues(Box::new(left), vec![(operator, right)]),
    })
}

/// The parser has checked how many there are, so a missing one stands for the context node.
struct Arguments(std::vec::IntoIter<Plan>);

impl Arguments {
    fn next(&mut self) -> Plan {
        self.0.next().unwrap_or(Plan::Nodes(NodesPlan::Context))
    }

    fn one(&mut self) -> Box<Plan> {
        Box::new(self.next())
    }

    fn several<const COUNT: usize>(&mut self) -> Box<[Plan; COUNT]> {
        Box::new(std::array::from_fn(|_| self.next()))
    }

    fn nodes(&mut self) -> Box<NodesPlan> {
        Box::new(into_nodes(self.next()))
    }
}

fn call(function: Function, arguments: Vec<Plan>) -> Plan {
    use Plan::{Boolean, Nodes, Number, String};
    let mut given = Arguments(arguments.into_iter());
    match function {
        Function::Last => Number(NumberPlan::Last),
        Function::Position => Number(NumberPlan::Position),
        Function::Count => Number(super::path::count(into_nodes(given.next()))),
        Function::Id => Nodes(NodesPlan::Id(given.one())),
        Function::LocalName => String(StringPlan::Name(NamePart::Local, given.nodes())),
        Function::NamespaceUri => String(StringPlan::Name(NamePart::Namespace, given.nodes())),
        Function::Name => String(StringPlan::Name(NamePart::Qualified, given.nodes())),
        Function::String => String(StringPlan::Convert(given.one())),
        Function::Concat => String(StringPlan::Concat(given.0.collect())),
        Function::StartsWith => Boolean(BooleanPlan::StartsWith(given.several())),
        Function::Contains => Boolean(BooleanPlan::Contains(given.several())),
        Function::SubstringBefore => String(StringPlan::Before(given.several())),
        Function::SubstringAfter => String(StringPlan::After(given.several())),
        Function::Substring => String(StringPlan::Substring(given.several(), given.0.next().map(Box::new))),
        Function::StringLength => Number(NumberPlan::StringLength(given.one())),
        Function::NormalizeSpace => String(StringPlan::NormalizeSpace(given.one())),
        Function::Translate => String(StringPlan::Translate(given.several())),
        Function::Boolean => Boolean(BooleanPlan::Convert(given.one())),
        Function::Not => Boolean(BooleanPlan::Not(given.one())),
        Function::True => Boolean(BooleanPlan::Constant(true)),
        Function::False => Boolean(BooleanPlan::Constant(false)),
        Function::Lang => Boolean(BooleanPlan::Lang(given.one())),
        Function::Number => Number(NumberPlan::Convert(given.one())),
        Function::Sum => Number(NumberPlan::Sum(given.nodes())),
        Function::Floor => Number(NumberPlan::Apply(f64::floor, given.one())),
        Function::Ceiling => Number(NumberPlan::Apply(f64::ceil, given.one())),
        Function::Round => Number(NumberPlan::Apply(round, given.one())),
    }
}
