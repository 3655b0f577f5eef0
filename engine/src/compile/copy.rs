//! `assign`, and the initialisers of variables.

use std::sync::Arc;

use millrace_xml::xpath::ast::{Expr, NodeTest, Start};
use millrace_xml::{Builder, Node, NodeRef};
use pipelet_api::Record;

use super::declarations::Variable;
use super::reads::{Level, Reads};
use super::shortcut::key_in;
use super::{Compiler, consequence};
use crate::element::{Element, Read};
use crate::names::REC;
use crate::program::{Assign, Copy, Kind, Origin, Selection, SlotId, ValueCopy};
use crate::{Problem, Role, Shape, Violation};

/// The ways to write a `from` or `to`.
enum Form<'a> {
    Variable(&'a str),
    Property(&'a str),
    PartnerLink,
    Expression,
    Literal(NodeRef<'a>),
}

/// One end of a copy: a whole message, or one value.
enum End<T> {
    Message(Variable),
    Value(T),
}

impl<'a> Compiler<'a> {
    pub(super) fn assign(&mut self, element: NodeRef<'a>) -> Kind {
        let mut assign = Assign::default();
        for copy in element.bpel_children("copy") {
            let compiled = self.copy(copy);
            assign.copies.extend(self.attempt(compiled));
        }
        if element.flag("validate") {
            let written = assign.copies.iter().flat_map(|copy| match copy {
                Copy::Message(parts) => parts.iter().map(|(_, to)| *to).collect(),
                Copy::Value(copy) => vec![copy.to.slot],
            });
            assign.validates = written.collect();
            assign.validates.dedup();
        }
        Kind::Assign(assign)
    }

    pub(super) fn initialiser(&mut self, from: NodeRef<'a>, variable: Option<&Variable>) -> Read<Copy> {
        let origin = self.origin(from)?;
        let variable = variable.ok_or_else(consequence)?;
        let to =
            variable.single().map_or_else(|| End::Message(variable.clone()), |slot| End::Value(slot.into()));
        self.join(from, origin, to, false)
    }

    fn copy(&mut self, copy: NodeRef<'a>) -> Read<Copy> {
        let from = copy.only_child("from").and_then(|from| self.origin(from));
        let (from, to) = (self.noted(from), copy.only_child("to")?);
        let target = self.target(to)?;
        self.join(copy, from?, target, to.has("partnerLink"))
    }

    fn join(
        &mut self,
        element: NodeRef<'a>,
        from: End<Origin>,
        to: End<Selection>,
        sets_partner: bool,
    ) -> Read<Copy> {
        let keeps_name = element.flag("keepSrcElementName");
        let is_simple = |selection: &Selection| self.program.slot(selection.slot).shape.is_simple();
        match (from, to) {
            (End::Message(from), End::Message(to)) if from.declared == to.declared && !keeps_name => {
                Ok(Copy::Message(from.slots().into_iter().zip(to.slots()).collect()))
            }
            (End::Message(from), End::Message(to)) if from.declared == to.declared => {
                Err(element.mistake(Violation::KeepsNoElement))
            }
            (End::Value(from), End::Value(to)) => {
                let is_text = matches!(from, Origin::Text(_))
                    || matches!(&from, Origin::Variable(from) if is_simple(from));
                if keeps_name && (is_text || is_simple(&to)) {
                    return Err(element.mistake(Violation::KeepsNoElement));
                }
                Ok(self.value_copy(element, from, to, sets_partner))
            }
            _ => Err(element.mistake(Violation::MessageCopy)),
        }
    }

    pub(super) fn value_copy(
        &mut self,
        element: NodeRef<'a>,
        from: Origin,
        to: Selection,
        sets_partner: bool,
    ) -> Copy {
        self.note_reads(element, |reads| note_copy(reads, &from, &to));
        if let (Origin::Expression(source), Some(target)) = (&from, &to.path)
            && let Some((copied, kept)) = last_key(source.syntax()).zip(last_key(target.syntax()))
            && copied != kept
        {
            self.report(element, Problem::CopiesKey(copied.into(), kept.into()));
        }
        let (keep_source_name, ignore_missing) =
            (element.flag("keepSrcElementName"), element.flag("ignoreMissingFromData"));
        Copy::Value(Box::new(ValueCopy { from, to, sets_partner, keep_source_name, ignore_missing }))
    }

    fn origin(&mut self, from: NodeRef<'a>) -> Read<End<Origin>> {
        Ok(End::Value(match self.form(from)? {
            Form::Variable(name) => match self.selection(from, name)? {
                End::Message(message) => return Ok(End::Message(message)),
                End::Value(selection) => Origin::Variable(selection),
            },
            Form::Property(name) => Origin::Variable(self.property(from, name, &from.qname("property")?)?),
            Form::Literal(element) => literal(element)?,
            Form::Expression => {
                let expression = self.expression(from)?;
                match expression.syntax() {
                    Expr::Variable(slot) => Origin::Variable(SlotId(*slot).into()),
                    _ => Origin::Expression(expression),
                }
            }
            Form::PartnerLink => {
                let is_mine = from.optional("endpointReference") == Some("myRole");
                let (role, id) = (if is_mine { Role::Mine } else { Role::Partner }, self.partner_link(from)?);
                let (link, missing) = (
                    self.program.partner_link(id),
                    if is_mine { Violation::NoMyRole } else { Violation::NoPartnerRole },
                );
                link.side(role).ok_or_else(|| from.mistake(missing(link.name.clone())))?;
                Origin::PartnerLink(id, role)
            }
        }))
    }

    fn target(&mut self, to: NodeRef<'a>) -> Read<End<Selection>> {
        Ok(End::Value(match self.form(to)? {
            Form::Variable(name) => return self.selection(to, name),
            Form::Property(name) => self.property(to, name, &to.qname("property")?)?,
            Form::PartnerLink => self.partner_slot(to)?.into(),
            Form::Expression | Form::Literal(_) => {
                let path = self.query(to)?;
                let slot =
                    leading_variable(path.syntax()).ok_or_else(|| to.mistake(Violation::TargetExpression))?;
                Selection {
                    slot,
                    path: Some(path).filter(|path| !matches!(path.syntax(), Expr::Variable(_))),
                }
            }
        }))
    }

    /// Only a partner link that is assigned to has a slot.
    fn partner_slot(&mut self, to: NodeRef<'a>) -> Read<SlotId> {
        let id = self.partner_link(to)?;
        let link = self.program.partner_link(id);
        link.partner.as_ref().ok_or_else(|| to.mistake(Violation::NoPartnerRoleToSet(link.name.clone())))?;
        let (name, depth) =
            (link.name.clone(), self.scopes.partition_point(|around| around.scope < link.scope));
        let slot = link.slot.unwrap_or_else(|| self.add_slot_in(depth, name, Shape::Element(None), None));
        self.program.partner_links[id.0 as usize].slot = Some(slot);
        Ok(slot)
    }

    fn form(&self, element: NodeRef<'a>) -> Read<Form<'a>> {
        let (text, is_from) = (element.own_text(), element.local() == "from");
        let attributes =
            ["variable", "part", "property", "partnerLink", "endpointReference", "expressionLanguage"];
        let mut written: Vec<_> =
            attributes.into_iter().filter(|name| element.attribute(name).is_some()).collect();
        written.extend(["query", "literal"].into_iter().filter(|name| element.child(name).is_some()));
        written.extend((!text.trim().is_empty()).then_some("text"));
        // ODE lets an expression be a whole message, and SMILA's files rely on it.
        let alone = text.trim().strip_prefix('$').and_then(|name| self.find_variable(name));
        let message =
            alone.filter(|(_, variable)| variable.as_ref().is_some_and(|found| found.single().is_none()));
        Ok(match written[..] {
            ["variable"] | ["variable", "part" | "query"] | ["variable", "part", "query"] => {
                Form::Variable(element.required("variable")?)
            }
            ["variable", "property"] => Form::Property(element.required("variable")?),
            ["partnerLink", "endpointReference"] if is_from => Form::PartnerLink,
            ["partnerLink"] if !is_from => Form::PartnerLink,
            ["text"] | ["expressionLanguage", "text"] => {
                message.map_or(Form::Expression, |(name, _)| Form::Variable(name))
            }
            ["literal"] if is_from => Form::Literal(element.only_child("literal")?),
            [] => return Err(element.unsupported(format!("an empty `{}`", element.local()))),
            _ => return Err(element.mistake(Violation::CopyForm(element.local().into()))),
        })
    }

    /// A variable, with the part and the query that `element` names.
    fn selection(&mut self, element: NodeRef<'a>, name: &str) -> Read<End<Selection>> {
        let (variable, query) = (self.variable(element, name)?, element.child("query"));
        let slot = match (variable.single(), element.optional("part")) {
            (Some(slot), None) => slot,
            (Some(_), Some(_)) => return Err(element.mistake(Violation::PartOfNoMessage(name.into()))),
            (None, None) if query.is_none() => return Ok(End::Message(variable)),
            (None, None) => return Err(element.mistake(Problem::WholeMessage(name.into()))),
            (None, Some(part)) => variable.part(part).ok_or_else(|| {
                let known = variable.parts.iter().map(|(known, _)| known.as_str());
                element.mistake(Problem::Undeclared("part", part.into())).suggesting(part, known)
            })?,
        };
        Ok(End::Value(Selection { slot, path: query.map(|query| self.query(query)).transpose()? }))
    }
}

fn literal(literal: NodeRef<'_>) -> Read<Origin> {
    let (text, mut elements) = (literal.own_text(), literal.child_elements());
    match (elements.next(), elements.next()) {
        (None, _) => Ok(Origin::Text(text.into())),
        (Some(element), None) if text.trim().is_empty() => {
            let mut builder = Builder::new();
            builder.copy(element);
            Ok(Origin::Element(Arc::new(builder.finish())))
        }
        _ => Err(literal.mistake(Violation::Literal)),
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
        Origin::Element(_) | Origin::Text(_) | Origin::PartnerLink(..) => Level::Outside,
    };
    if source != target {
        reads.content_at(source);
        // A record from XML is matched with the old one by its ID. An empty list has none to match.
        let is_empty = matches!(from, Origin::Element(list) if list.root().descendants().count() == 1);
        if target == Level::Record || (target == Level::List && !is_empty) {
            reads.demand.add_key(Record::ID);
        }
    }
}
