//! Compiles XPath against the variables in scope, and notes what it reads of records.

use millrace_xml::xpath::ast::{Expr, Function, Start, Step};
use millrace_xml::xpath::{Resolver, SyntaxErrorKind, XPath};
use millrace_xml::{Node, NodeKind, NodeRef, QName};

use super::reads::{Level, Reads};
use super::scope::Variable;
use super::{Compiled, Compiler, Element, shortcut};
use crate::Problem;
use crate::data::Demand;
use crate::problem::Hint;
use crate::program::SlotId;

impl Compiler<'_> {
    pub(super) fn condition(&mut self, element: NodeRef<'_>) -> Compiled<XPath> {
        let condition = self.expression(element)?;
        self.note_reads(element, |reads| reads.existence(condition.syntax(), Level::Outside));
        Ok(condition)
    }

    pub(super) fn number(&mut self, element: NodeRef<'_>) -> Compiled<XPath> {
        let number = self.expression(element)?;
        self.note_reads(element, |reads| reads.value(number.syntax(), Level::Outside));
        Ok(number)
    }

    /// XPath without a context node. The caller notes its reads.
    pub(super) fn expression(&mut self, element: NodeRef<'_>) -> Compiled<XPath> {
        let expression = self.query(element)?;
        if needs_context(expression.syntax()) {
            Err(element.mistake(Problem::NoContext))
        } else {
            Ok(expression)
        }
    }

    /// XPath with a context node. The caller notes its reads.
    pub(super) fn query(&mut self, element: NodeRef<'_>) -> Compiled<XPath> {
        XPath::compile(&own_text(element), &mut Names { compiler: self, element }).map_err(|error| {
            let hint = match &error.kind {
                SyntaxErrorKind::UnknownVariable(name)
                    if let Some(Variable::Message(..)) = self.find_variable(name) =>
                {
                    return element.mistake(Problem::WholeMessage(name.clone()));
                }
                SyntaxErrorKind::UnknownVariable(name) => {
                    let slots = self.visible_variables().flat_map(|(_, variable)| variable.slots());
                    Hint::nearest(name, slots.map(|slot| self.slots[slot.0 as usize].name.as_str()))
                }
                _ => Hint::default(),
            };
            element.mistake(Problem::XPath(error, hint))
        })
    }

    pub(super) fn note_reads(&mut self, element: NodeRef<'_>, find: impl FnOnce(&mut Reads<'_>)) {
        let mut reads = Reads::new(&self.slots);
        find(&mut reads);
        self.mistakes.extend(reads.stray_name.map(|name| element.mistake(Problem::NeverMatches(name))));
        if let Demand::Only(keys) = &reads.demand {
            let hidden = keys.iter().filter(|key| !self.filter.includes(key));
            self.mistakes.extend(hidden.map(|key| element.mistake(Problem::Blinded(key.to_string()))));
        }
        self.reads[self.current.index()].add(&reads.demand);
    }
}

impl Variable {
    fn slots(&self) -> Vec<SlotId> {
        match self {
            Self::Message(_, parts) => parts.iter().map(|(_, slot)| *slot).collect(),
            Self::Single(slot) => vec![*slot],
        }
    }
}

/// An element's text, without that of children such as `documentation`.
pub(super) fn own_text(element: NodeRef<'_>) -> String {
    element.children().filter(|child| child.kind() == NodeKind::Text).map(Node::string_value).collect()
}

fn needs_context(expression: &Expr) -> bool {
    match expression {
        Expr::Path(Start::Context | Start::Root, _) => true,
        Expr::Function(Function::True | Function::False, _) => false,
        Expr::Function(_, arguments) if arguments.is_empty() => true,
        other => other.operands().into_iter().any(needs_context),
    }
}

struct Names<'a, 'c> {
    compiler: &'a mut Compiler<'c>,
    element: NodeRef<'a>,
}

impl Resolver for Names<'_, '_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.element.lookup_namespace(prefix)
    }

    fn variable(&mut self, name: &QName) -> Option<u32> {
        let (variable, part) =
            name.local.split_once('.').map_or((name.local.as_str(), None), |(name, part)| (name, Some(part)));
        let slot = match (self.compiler.find_variable(variable).filter(|_| name.namespace.is_empty())?, part)
        {
            (Variable::Single(slot), None) => slot,
            (Variable::Message(_, parts), Some(part)) => &parts.iter().find(|(known, _)| known == part)?.1,
            _ => return None,
        };
        Some(slot.0)
    }

    fn shortcut(&mut self, variable: u32, steps: &[Step]) -> Option<(u32, usize)> {
        let Compiler { shortcuts, slots, .. } = self.compiler;
        shortcuts.push(shortcut::recognise(SlotId(variable), steps, slots)?);
        Some((shortcuts.len() as u32 - 1, shortcut::STEPS))
    }
}
