//! Recognises the path to one attribute of one record, so that it becomes a look-up.

use millrace_xml::xpath::ast::{Axis, Comparison, Expr, Function, NodeTest, Start, Step};

use crate::Shape;
use crate::names::REC;
use crate::program::{Position, Shortcut, Slot, SlotId, ValueElement};

/// How many steps a shortcut covers.
pub(super) const STEPS: usize = 2;

pub(super) fn recognise(list: SlotId, steps: &[Step], slots: &[Slot]) -> Option<Shortcut> {
    let shape = |slot: SlotId| &slots[slot.0 as usize].shape;
    let [record, attribute] = steps.first_chunk::<STEPS>().filter(|_| *shape(list) == Shape::Records)?;
    let (("Record", position), (element, key)) = (record_step(record)?, record_step(attribute)?) else {
        return None;
    };
    let equated = equated_with(position, |side| matches!(side, Expr::Function(Function::Position, _)));
    let position = match *equated.unwrap_or(position) {
        Expr::Number(position) => Position::Constant(position),
        Expr::Variable(slot) if *shape(SlotId(slot)) == Shape::Number => Position::Variable(SlotId(slot)),
        _ => return None,
    };
    let element = match element {
        "Val" => ValueElement::Val,
        "Seq" => ValueElement::Seq,
        "Map" => ValueElement::Map,
        _ => return None,
    };
    Some(Shortcut { list, position, element, key: key_in(key)?.into() })
}

/// The key that a predicate such as `@key='MimeType'` asks for.
pub(super) fn key_in(predicate: &Expr) -> Option<&str> {
    let is_key = |side: &Expr| {
        matches!(side, Expr::Path(Start::Context, steps)
            if matches!(&steps[..], [Step { axis: Axis::Attribute, test: NodeTest::Name(name), predicates }]
                if name.as_name().is("", "key") && predicates.is_empty()))
    };
    match equated_with(predicate, is_key)? {
        Expr::Literal(key) => Some(key),
        _ => None,
    }
}

/// The local name and the predicate of a step like `rec:Val[…]`.
fn record_step(step: &Step) -> Option<(&str, &Expr)> {
    match (step.axis, &step.test, &step.predicates[..]) {
        (Axis::Child, NodeTest::Name(name), [predicate]) if name.namespace == REC => {
            Some((&name.local, predicate))
        }
        _ => None,
    }
}

/// The other side of an equality, if one side `is_wanted`.
fn equated_with(predicate: &Expr, is_wanted: impl Fn(&Expr) -> bool) -> Option<&Expr> {
    let Expr::Compare(left, rest) = predicate else { return None };
    match &rest[..] {
        [(Comparison::Equal, right)] if is_wanted(left) => Some(right),
        [(Comparison::Equal, right)] if is_wanted(right) => Some(left),
        _ => None,
    }
}
