//! `assign`, and the initialisers of variables.

use std::sync::Arc;

use millrace_xml::xpath::ast::{Expr, NodeTest, Start};
use millrace_xml::{Builder, NodeRef};
use pipelet_api::Record;

use super::expression::own_text;
use super::reads::{Level, Reads};
use super::scope::Variable;
use super::shortcut::key_in;
use super::{Compiled, Compiler, Element};
use crate::Problem;
use crate::names::REC;
use crate::problem::Hint;
use crate::program::{Copy, Kind, Origin, Selection, SlotId, ValueCopy};

/// One end of a copy: a whole message, or one value.
enum End<T> {
    Message(Variable),
    Value(T),
}

impl Compiler<'_> {
    pub(super) fn assign(&mut self, element: NodeRef<'_>) -> Kind {
        let copies = element.bpel_children("copy").filter_map(|copy| {
            let compiled = self.copy(copy);
            self.attempt(compiled)
        });
        Kind::Assign(copies.collect())
    }

    pub(super) fn initialiser(&mut self, from: NodeRef<'_>, variable: &Variable) -> Compiled<Copy> {
        let to = match variable {
            Variable::Single(slot) => End::Value(Selection { slot: *slot, path: None }),
            message => End::Message(message.clone()),
        };
        let origin = self.origin(from)?;
        self.join(from, origin, to)
    }

    fn copy(&mut self, copy: NodeRef<'_>) -> Compiled<Copy> {
        let (from, to) = (self.origin(copy.only_child("from")?)?, self.target(copy.only_child("to")?)?);
        self.join(copy, from, to)
    }

    fn join(&mut self, element: NodeRef<'_>, from: End<Origin>, to: End<Selection>) -> Compiled<Copy> {
        match (from, to) {
            (
                End::Message(Variable::Message(from_type, from)),
                End::Message(Variable::Message(to_type, to)),
            ) if from_type == to_type => {
                Ok(Copy::Message(from.iter().zip(to.iter()).map(|(from, to)| (from.1, to.1)).collect()))
            }
            (End::Value(from), End::Value(to)) => {
                self.note_reads(element, |reads| note_copy(reads, &from, &to));
                let (keep_source_name, ignore_missing) =
                    (element.flag("keepSrcElementName")?, element.flag("ignoreMissingFromData")?);
                if let (Origin::Expression(source), Some(target)) = (&from, &to.path)
                    && let Some((copied, kept)) = last_key(source.syntax()).zip(last_key(target.syntax()))
                    && copied != kept
                {
                    self.mistakes.push(element.mistake(Problem::CopiesKey(copied.into(), kept.into())));
                }
                Ok(Copy::Value(Box::new(ValueCopy { from, to, keep_source_name, ignore_missing })))
            }
            _ => Err(element.mistake(Problem::MessageCopy)),
        }
    }

    fn origin(&mut self, from: NodeRef<'_>) -> Compiled<End<Origin>> {
        if let Some(element) = from.bpel_children("literal").next() {
            let is_alone = from.optional("variable").is_none() && own_text(from).trim().is_empty();
            return if is_alone {
                literal(element).map(End::Value)
            } else {
                Err(from.mistake(Problem::CopyForm("from".into())))
            };
        }
        Ok(match self.variable_form(from, "from")? {
            Some(End::Message(message)) => End::Message(message),
            Some(End::Value(selection)) => End::Value(Origin::Variable(selection)),
            None => {
                let expression = self.expression(from)?;
                End::Value(match expression.syntax() {
                    Expr::Variable(slot) => Origin::Variable(Selection { slot: SlotId(*slot), path: None }),
                    _ => Origin::Expression(expression),
                })
            }
        })
    }

    fn target(&mut self, to: NodeRef<'_>) -> Compiled<End<Selection>> {
        if let Some(end) = self.variable_form(to, "to")? {
            return Ok(end);
        }
        let path = self.expression(to)?;
        let slot = leading_variable(path.syntax()).ok_or_else(|| to.mistake(Problem::TargetExpression))?;
        Ok(End::Value(Selection {
            slot,
            path: Some(path).filter(|path| !matches!(path.syntax(), Expr::Variable(_))),
        }))
    }

    /// The form with a `variable` attribute, or `$message` alone as ODE allows. `None` is an expression.
    fn variable_form(&mut self, element: NodeRef<'_>, end: &str) -> Compiled<Option<End<Selection>>> {
        let (text, part, query) =
            (own_text(element), element.optional("part"), element.bpel_children("query").next());
        let name = match (element.optional("variable"), text.trim()) {
            (Some(name), "") => name,
            (None, expression) if !expression.is_empty() && part.is_none() && query.is_none() => {
                let variable = expression.strip_prefix('$').and_then(|name| self.find_variable(name));
                return Ok(variable
                    .filter(|variable| matches!(variable, Variable::Message(..)))
                    .cloned()
                    .map(End::Message));
            }
            _ => return Err(element.mistake(Problem::CopyForm(end.into()))),
        };
        let slot = match (self.variable(element, name)?, part) {
            (Variable::Single(slot), None) => slot,
            (Variable::Single(_), Some(part)) => {
                return Err(element.mistake(Problem::Undeclared("part", part.into(), Hint::default())));
            }
            (message, None) if query.is_none() => return Ok(Some(End::Message(message))),
            (_, None) => return Err(element.mistake(Problem::WholeMessage(name.into()))),
            (Variable::Message(_, parts), Some(part)) => {
                let hint = || Hint::nearest(part, parts.iter().map(|(known, _)| known.as_str()));
                let found = parts.iter().find(|(known, _)| known == part);
                found.ok_or_else(|| element.mistake(Problem::Undeclared("part", part.into(), hint())))?.1
            }
        };
        Ok(Some(End::Value(Selection { slot, path: query.map(|query| self.query(query)).transpose()? })))
    }
}

fn literal(literal: NodeRef<'_>) -> Compiled<Origin> {
    let (text, mut elements) = (own_text(literal), literal.child_elements());
    match (elements.next(), elements.next()) {
        (None, _) => Ok(Origin::Text(text.into())),
        (Some(element), None) if text.trim().is_empty() => {
            let mut builder = Builder::new();
            builder.copy(element);
            Ok(Origin::Element(Arc::new(builder.finish())))
        }
        _ => Err(literal.mistake(Problem::Literal)),
    }
}

/// The key by which a path's last step picks a value of a record.
fn last_key(expression: &Expr) -> Option<&str> {
    let Expr::Path(_, steps) = expression else { return None };
    let last =
        steps.last().filter(|step| matches!(&step.test, NodeTest::Name(name) if name.namespace == REC))?;
    key_in(last.predicates.first()?)
}

fn leading_variable(expression: &Expr) -> Option<SlotId> {
    match expression {
        Expr::Variable(slot) => Some(SlotId(*slot)),
        Expr::Path(Start::Expr(start), _) | Expr::Filter(start, _) => leading_variable(start),
        _ => None,
    }
}

/// A record or list that is copied to its like goes by handle, and so reads nothing.
fn note_copy(reads: &mut Reads<'_>, from: &Origin, to: &Selection) {
    let mut level_of = |selection: &Selection| {
        let root = reads.root_of(selection.slot);
        selection.path.as_ref().map_or(root, |path| reads.nodes(path.syntax(), root))
    };
    let target = level_of(to);
    let source = match from {
        Origin::Variable(selection) => level_of(selection),
        Origin::Expression(expression) => reads.nodes(expression.syntax(), Level::Outside),
        Origin::Element(_) | Origin::Text(_) => Level::Outside,
    };
    if source != target {
        reads.content_at(source);
        if target == Level::Record {
            reads.demand.add_key(Record::ID);
        }
    }
}
