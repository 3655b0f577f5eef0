//! `assign`: selects the two ends of each copy, and applies all or nothing.

use std::borrow::Cow;
use std::sync::Arc;

use millrace_xml::xpath::Value;
use millrace_xml::{Builder, Document, Name, Node, NodeKind};

use super::endpoints::{address_in, reference_to};
use super::frames::FrameId;
use super::rewrite::{Replacement, rewrite};
use super::variables::{Variables, uninitialised};
use super::{Step, assign_records};
use crate::data::{Datum, Entry, RecordList, View};
use crate::names::{XSI, is_web_address};
use crate::program::{Assign, Copy, Origin, Selection, SlotId, ValueCopy};
use crate::{Content, Fault, Shape};

/// What a copy does to its slot. Applying a change gives the one that undoes it.
pub(super) enum Change {
    Whole(Datum),
    /// One record of a list, so that a loop that copies each record back stays linear.
    Entry(usize, Entry),
    /// One plain value of a record, changed in place. `stamp` is that of its attribute's edit.
    Scalar {
        record: usize,
        places: Vec<usize>,
        value: pipelet_api::Value,
        stamp: Option<u64>,
    },
}

/// What a `from` selected.
enum Selected<'a> {
    Node(View<'a>),
    Text(Cow<'a, str>),
}

impl Step<'_> {
    pub(super) fn assign(&mut self, frame: FrameId, assign: &Assign) -> Result<(), Fault> {
        if assign.copies.is_empty() {
            assign.validates.iter().try_for_each(|slot| self.variables(frame).read(*slot).map(drop))?;
        }
        self.copy_and_validate(frame, &assign.copies, &assign.validates)
    }

    pub(super) fn copy_all(&mut self, frame: FrameId, copies: &[Copy]) -> Result<(), Fault> {
        self.copy_and_validate(frame, copies, &[])
    }

    fn copy_and_validate(
        &mut self,
        frame: FrameId,
        copies: &[Copy],
        validates: &[SlotId],
    ) -> Result<(), Fault> {
        let mut undo = Vec::new();
        let outcome = copies.iter().try_for_each(|copy| match copy {
            Copy::Message(parts) => self.copy_message(frame, parts, &mut undo),
            Copy::Value(copy) => self.copy_value(frame, copy, &mut undo),
        });
        self.scratch.as_mut().clear();
        let outcome =
            outcome.and_then(|()| validates.iter().try_for_each(|slot| self.validate(frame, *slot)));
        if outcome.is_err() {
            for (slot, change) in undo.into_iter().rev() {
                self.change(frame, slot, change);
            }
        }
        outcome
    }

    fn validate(&self, frame: FrameId, id: SlotId) -> Result<(), Fault> {
        let slot = self.program.slot(id);
        let Some((schemas, content)) = self.program.schemas.as_ref().zip(slot.content.as_ref()) else {
            return Ok(());
        };
        let datum = self.variables(frame).get(id);
        let verdict = match (content, datum, View::of(datum)) {
            (Content::Element(_), _, Some(View::Xml(element))) => schemas.validate_element(element),
            (Content::Type(name), _, Some(View::Xml(element))) => schemas.validate_as_type(element, name),
            (Content::Type(name), Datum::Simple(text), _) => schemas.validate_text(text, name),
            _ => Ok(()),
        };
        verdict.map_err(|cause| {
            Fault::standard("invalidVariables", format_args!("`${}` is not valid: {cause}", slot.name))
        })
    }

    fn change(&mut self, frame: FrameId, slot: SlotId, mut change: Change) -> (SlotId, Change) {
        match (&mut change, self.datum_mut(frame, slot)) {
            (Change::Whole(new), old) => std::mem::swap(new, old),
            (Change::Entry(index, new), Datum::Records(list)) => std::mem::swap(new, &mut list.0[*index]),
            (Change::Scalar { record, places, value, stamp }, Datum::Records(list)) => {
                list.0[*record].swap(places, value, stamp);
            }
            (Change::Entry(..) | Change::Scalar { .. }, _) => {}
        }
        (slot, change)
    }

    fn copy_message(
        &mut self,
        frame: FrameId,
        parts: &[(SlotId, SlotId)],
        undo: &mut Vec<(SlotId, Change)>,
    ) -> Result<(), Fault> {
        let is_unset =
            |(from, _): &(SlotId, SlotId)| matches!(self.variables(frame).get(*from), Datum::Unset);
        if let Some((first, _)) = parts.first().filter(|_| parts.iter().all(is_unset)) {
            return Err(uninitialised(self.program, *first));
        }
        for &(from, to) in parts {
            let datum = self.variables(frame).get(from).clone();
            undo.push(self.change(frame, to, Change::Whole(datum)));
        }
        Ok(())
    }

    fn copy_value(
        &mut self,
        frame: FrameId,
        copy: &ValueCopy,
        undo: &mut Vec<(SlotId, Change)>,
    ) -> Result<(), Fault> {
        let (slot, stamp) = (copy.to.slot, self.board.new_stamp());
        let shape = &self.program.slot(slot).shape;
        let variables = self.variables(frame);
        let source = match select_source(variables, &copy.from)? {
            Some(source) => source,
            None if copy.ignore_missing => return Ok(()),
            None => return Err(selection_failure("from", 0)),
        };
        let blank = if let Datum::Unset = variables.get(slot) { blank_of(shape) } else { Datum::Unset };
        let change = match select_target(variables.standing_in(slot, &blank), &copy.to)? {
            _ if copy.sets_partner => Change::Whole(Datum::Element(source.into_reference()?)),
            None => Change::Whole(Datum::Simple(source.into_plain_text(copy)?.into())),
            Some(View::Record(target)) => {
                assign_records::change(target, source.replacing(target.kind(), copy)?, stamp)?
            }
            Some(target @ View::Xml(node)) => {
                let root = View::Xml(node.document().root_element().unwrap_or(node));
                let document = rewrite(root, target, source.replacing(target.kind(), copy)?);
                if let (Shape::Element(Some(declared)), Some(root)) = (shape, document.root_element())
                    && copy.keep_source_name
                    && self
                        .program
                        .definitions
                        .substitution_distance(&root.name().to_qname(), declared)
                        .is_none()
                {
                    return Err(Fault::mismatch(format!(
                        "the variable's element must be `{declared}`, or a substitute"
                    )));
                }
                Change::Whole(Datum::Element(Arc::new(document)))
            }
        };
        undo.push(self.change(frame, slot, change));
        Ok(())
    }
}

/// What writing to an uninitialised slot creates first.
fn blank_of(shape: &Shape) -> Datum {
    match shape {
        Shape::Records => Datum::Records(RecordList::default()),
        Shape::Element(name) => {
            let (namespace, local) =
                name.as_ref().map_or(("", "value"), |name| (&name.namespace, &name.local));
            let mut builder = Builder::new();
            builder.start_element(Name { namespace, prefix: "", local });
            builder.end_element();
            Datum::Element(Arc::new(builder.finish()))
        }
        Shape::Boolean | Shape::Number | Shape::String => Datum::Simple("".into()),
    }
}

fn select_source<'a>(variables: Variables<'a>, from: &'a Origin) -> Result<Option<Selected<'a>>, Fault> {
    let value = match from {
        Origin::Text(text) => return Ok(Some(Selected::Text(text.as_str().into()))),
        Origin::Element(document) => return Ok(document.root_element().map(View::Xml).map(Selected::Node)),
        Origin::PartnerLink(link, role) => {
            let reference = variables.keep(variables.reference(*link, *role)?);
            return Ok(reference.root_element().map(View::Xml).map(Selected::Node));
        }
        Origin::Expression(expression) => expression.evaluate(&variables, None)?,
        Origin::Variable(Selection { slot, path }) => match (variables.read(*slot)?, path) {
            (datum, Some(path)) => path.evaluate(&variables, View::of(datum))?,
            (Datum::Simple(text), None) => Value::String(text.as_str().into()),
            (Datum::Counter(counter), None) => Value::Number(f64::from(*counter)),
            (element, None) => return Ok(View::of(element).map(Selected::Node)),
        },
    };
    match value {
        Value::Nodes(nodes) if nodes.len() > 1 => Err(selection_failure("from", nodes.len())),
        Value::Nodes(nodes) => Ok(nodes.first().copied().map(Selected::Node)),
        other => Ok(Some(Selected::Text(other.into_string()))),
    }
}

/// `None` is a variable of a simple type.
fn select_target<'a>(variables: Variables<'a>, to: &'a Selection) -> Result<Option<View<'a>>, Fault> {
    let root = View::of(variables.get(to.slot));
    let Some(path) = &to.path else { return Ok(root) };
    let Value::Nodes(nodes) = path.evaluate(&variables, root)? else {
        return Err(selection_failure("to", 0));
    };
    let [target] = nodes[..] else { return Err(selection_failure("to", nodes.len())) };
    let is_writable = matches!(target.kind(), NodeKind::Element | NodeKind::Attribute | NodeKind::Text);
    if !is_writable || !root.is_some_and(|root| root.shares_tree_with(target)) {
        return Err(Fault::standard(
            "selectionFailure",
            "`to` must select an element, attribute or text in its variable",
        ));
    }
    Ok(Some(target))
}

impl<'a> Selected<'a> {
    fn replacing(self, target: NodeKind, copy: &ValueCopy) -> Result<Replacement<'a>, Fault> {
        match self {
            Self::Node(element) if element.kind() == NodeKind::Element && target == NodeKind::Element => {
                Ok(Replacement::Element { element, keep_its_name: copy.keep_source_name })
            }
            other => other.into_plain_text(copy).map(Replacement::Text),
        }
    }

    fn into_reference(self) -> Result<Arc<Document>, Fault> {
        let text = match self {
            Self::Node(element)
                if element.children().any(|child| child.kind() == NodeKind::Element)
                    || element.string_value().is_empty() =>
            {
                return address_in(element).map(|_| element.to_document());
            }
            Self::Node(node) => node.string_value(),
            Self::Text(text) => text,
        };
        // ODE takes a bare URL.
        let url = Some(text.trim()).filter(|url| is_web_address(url));
        url.map(reference_to)
            .ok_or_else(|| Fault::mismatch("a partner link takes a sref:service-ref, or a URL"))
    }

    fn into_plain_text(self, copy: &ValueCopy) -> Result<Cow<'a, str>, Fault> {
        let says_nil = |attribute: View| {
            attribute.name().is(XSI, "nil") && matches!(attribute.string_value().trim(), "true" | "1")
        };
        match self {
            _ if copy.keep_source_name => {
                Err(Fault::mismatch("keepSrcElementName needs an element at both ends"))
            }
            Self::Node(node) if node.attributes().any(says_nil) => {
                Err(Fault::standard("selectionFailure", "an xsi:nil element has no text to copy"))
            }
            Self::Node(node) => Ok(node.string_value()),
            Self::Text(text) => Ok(text),
        }
    }
}

fn selection_failure(end: &str, count: usize) -> Fault {
    Fault::standard("selectionFailure", format_args!("`{end}` selects {count} nodes, and must select one"))
}
