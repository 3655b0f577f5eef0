//! Compiles XPath against the variables in scope, and notes what it reads of records.

use millrace_xml::xpath::ast::{Expr, Function, Start, Step};
use millrace_xml::xpath::{Resolver, SyntaxError, SyntaxErrorKind, XPath};
use millrace_xml::{NodeRef, QName};

use super::functions::Called;
use super::reads::{Level, Reads};
use super::{Compiler, shortcut};
use crate::data::Demand;
use crate::element::{Element, Mistake, Read};
use crate::program::SlotId;
use crate::{Problem, Violation};

impl<'a> Compiler<'a> {
    pub(super) fn condition(&mut self, element: NodeRef<'a>) -> Read<XPath> {
        let condition = self.expression(element)?;
        self.note_reads(element, |reads| reads.existence(condition.syntax(), Level::Outside));
        Ok(condition)
    }

    /// An expression for a number, a duration or a deadline.
    pub(super) fn value(&mut self, element: NodeRef<'a>) -> Read<XPath> {
        let value = self.expression(element)?;
        self.note_reads(element, |reads| reads.value(value.syntax(), Level::Outside));
        Ok(value)
    }

    /// XPath without a context node. The caller notes its reads.
    pub(super) fn expression(&mut self, element: NodeRef<'a>) -> Read<XPath> {
        let text = element.own_text();
        if text.trim().is_empty() {
            // No rule forbids it. The context node stands in, since there is none and so it faults.
            self.report(element, Problem::EmptyExpression);
            return self.xpath(element, ".");
        }
        let expression = self.xpath(element, &text)?;
        if needs_context(expression.syntax()) {
            Err(element.mistake(Violation::NoContext))
        } else {
            Ok(expression)
        }
    }

    /// XPath with a context node. The caller notes its reads.
    pub(super) fn query(&mut self, element: NodeRef<'a>) -> Read<XPath> {
        self.xpath(element, &element.own_text())
    }

    fn xpath(&mut self, element: NodeRef<'a>, text: &str) -> Read<XPath> {
        let mut names = Names { compiler: self, element, calls: Vec::new() };
        let (compiled, calls) = (XPath::compile(text, &mut names), names.calls);
        let compiled = compiled.map_err(|error| self.explain(element, error))?;
        self.add_functions(element, compiled.syntax(), &calls)?;
        Ok(compiled)
    }

    fn explain(&self, element: NodeRef<'a>, error: SyntaxError) -> Mistake {
        let SyntaxErrorKind::UnknownVariable(written) = &error.kind else {
            return element.mistake(Problem::XPath(error));
        };
        let (name, part) = split_variable(written);
        let mistake = match (self.variable(element, name), part) {
            (Err(mistake), _) if !matches!(*mistake.problem, Problem::Undeclared(..)) => return mistake,
            (Err(undeclared), _) => undeclared,
            (Ok(_), None) => return element.mistake(Problem::WholeMessage(name.into())),
            (Ok(variable), Some(_)) if variable.single().is_some() => {
                return element.mistake(Violation::PartOfNoMessage(name.into()));
            }
            (Ok(_), Some(part)) => element.mistake(Problem::Undeclared("part", part.into())),
        };
        let variables = self.visible_variables().filter_map(|(_, variable)| variable.as_ref());
        let slots = variables.flat_map(|variable| variable.slots());
        mistake.suggesting(written, slots.map(|slot| self.program.slot(slot).name.as_str()))
    }

    pub(super) fn note_reads(&mut self, element: NodeRef<'_>, find: impl FnOnce(&mut Reads<'_>)) {
        let mut reads = Reads::new(&self.program.slots);
        find(&mut reads);
        self.mistakes.extend(reads.stray_name.map(|name| element.mistake(Problem::NeverMatches(name))));
        if let Demand::Only(keys) = &reads.demand {
            let hidden = keys.iter().filter(|key| !self.filter.includes(key));
            self.mistakes.extend(hidden.map(|key| element.mistake(Problem::Blinded(key.to_string()))));
        }
        self.reads[self.current.index()].add(&reads.demand);
    }
}

/// A variable's name, and that of the part after it.
fn split_variable(written: &str) -> (&str, Option<&str>) {
    written.split_once('.').map_or((written, None), |(name, part)| (name, Some(part)))
}

fn needs_context(expression: &Expr) -> bool {
    match expression {
        Expr::Path(Start::Context | Start::Root, _) => true,
        Expr::Function(Function::True | Function::False, _) => false,
        Expr::Function(_, arguments) if arguments.is_empty() => true,
        other => other.operands().into_iter().any(needs_context),
    }
}

struct Names<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    element: NodeRef<'a>,
    calls: Vec<Called>,
}

impl Resolver for Names<'_, '_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.element.lookup_namespace(prefix)
    }

    fn variable(&mut self, written: &QName) -> Option<u32> {
        let (name, part) = split_variable(&written.local);
        let variable =
            self.compiler.find_variable(name)?.1.as_ref().filter(|_| written.namespace.is_empty())?;
        Some(part.map_or(variable.single(), |part| variable.part(part))?.0)
    }

    fn function(&mut self, name: &QName, _: usize) -> Option<u32> {
        self.calls.push(Called::named(name)?);
        Some((self.compiler.program.functions.len() + self.calls.len() - 1) as u32)
    }

    fn shortcut(&mut self, variable: u32, steps: &[Step]) -> Option<(u32, usize)> {
        let program = &mut self.compiler.program;
        program.shortcuts.push(shortcut::recognise(SlotId(variable), steps, &program.slots)?);
        Some((program.shortcuts.len() as u32 - 1, shortcut::STEPS))
    }
}
