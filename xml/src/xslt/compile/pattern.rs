//! Patterns. XPath's parser reads them, and here they are held to their narrower grammar.

use super::element::Element;
use super::expression::Names;
use super::{Compiled, Compiler};
use crate::NodeKind;
use crate::xpath::ast::{self, Axis, Expr, NodeTest, Start};
use crate::xpath::{XPath, is_positional};
use crate::xslt::StylesheetErrorKind as Kind;
use crate::xslt::function::Function;
use crate::xslt::pattern::{Membership, PathPattern, Pattern, Predicates, Step};

impl Compiler {
    pub(super) fn pattern(&mut self, element: Element<'_>, source: &str) -> Compiled<Pattern> {
        let mut names = self.names(element);
        let xpath = XPath::compile(source, &mut names).map_err(|cause| names.refusal(source, cause))?;
        let paths = match xpath.syntax() {
            Expr::Union(paths) => paths.as_slice(),
            path => std::slice::from_ref(path),
        };
        let alternatives = paths.iter().map(|path| names.path_pattern(path)).collect::<Option<_>>();
        let alternatives = alternatives.ok_or_else(|| element.error(Kind::NotAPattern(source.to_owned())))?;
        Ok(Pattern { alternatives, is_variable: names.is_variable })
    }
}

impl Names<'_, '_> {
    fn path_pattern(&mut self, path: &Expr) -> Option<PathPattern> {
        let (first, steps) = match path {
            Expr::Path(Start::Context, steps) => (None, steps.as_slice()),
            Expr::Path(Start::Root, steps) => (Some(Step::Root), steps.as_slice()),
            Expr::Path(Start::Expr(call), steps) => (Some(self.anchor(call)?), steps.as_slice()),
            call => (Some(self.anchor(call)?), &[][..]),
        };
        let lone_test = match (&first, steps) {
            (None, [step]) if step.predicates.is_empty() => Some(&step.test),
            _ => None,
        };
        let default_priority = lone_test.map_or(0.5, priority_of);
        let is_plain = matches!(lone_test, Some(NodeTest::Name(_) | NodeTest::AnyName | NodeTest::Node));
        let mut runs = Vec::new();
        for run in steps.rsplit(is_double_slash) {
            runs.push(run.iter().rev().map(|step| self.step(step)).collect::<Option<Vec<_>>>()?);
        }
        runs.last_mut()?.extend(first);
        runs.iter().all(|run| !run.is_empty()).then_some(PathPattern { runs, default_priority, is_plain })
    }

    fn anchor(&mut self, call: &Expr) -> Option<Step> {
        let arguments = match call {
            Expr::Function(ast::Function::Id, arguments) => arguments.as_slice(),
            Expr::Extension(function, arguments) if matches!(self.called(*function), Function::Key) => {
                arguments.get(..2)?
            }
            _ => return None,
        };
        let is_fixed =
            arguments.iter().all(|argument| matches!(argument, Expr::Literal(_) | Expr::Variable(_)));
        is_fixed.then(|| Step::Anchor(self.membership(call.clone())))
    }

    fn step(&mut self, step: &ast::Step) -> Option<Step> {
        let kind = match step.axis {
            Axis::Child => NodeKind::Element,
            Axis::Attribute => NodeKind::Attribute,
            _ => return None,
        };
        let predicates = if step.predicates.iter().any(is_positional) {
            Predicates::Positional(self.membership(Expr::Path(Start::Context, vec![step.clone()])))
        } else {
            Predicates::Conditions(
                step.predicates.iter().map(|condition| self.planned(condition.clone())).collect(),
            )
        };
        Some(Step::Named { kind, test: step.test.clone(), predicates })
    }

    fn membership(&mut self, select: Expr) -> Membership {
        let memo = (!self.is_variable).then(|| self.compiler.new_memo());
        Membership { select: Box::new(self.planned(select)), memo }
    }
}

fn is_double_slash(step: &ast::Step) -> bool {
    step.axis == Axis::DescendantOrSelf && step.test == NodeTest::Node && step.predicates.is_empty()
}

fn priority_of(test: &NodeTest) -> f64 {
    match test {
        NodeTest::Name(_) | NodeTest::ProcessingInstruction(Some(_)) => 0.0,
        NodeTest::AnyNameIn(_) => -0.25,
        _ => -0.5,
    }
}
