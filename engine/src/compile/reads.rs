//! Finds which attributes of a record an expression can read. In doubt, it is all of them.

use millrace_xml::QName;
use millrace_xml::xpath::ast::{Axis, Expr, Function, NodeTest, Start, Step};

use super::shortcut::key_in;
use crate::Shape;
use crate::data::Demand;
use crate::names::REC;
use crate::program::{Slot, SlotId};

/// How far into a list of records the nodes of an expression may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// In no list, or no nodes at all.
    Outside,
    /// Within an attribute that is already demanded.
    Attribute,
    Record,
    List,
}

pub(super) struct Reads<'a> {
    slots: &'a [Slot],
    pub(super) demand: Demand,
    /// The first name that a step asks for where records never have it.
    pub(super) stray_name: Option<QName>,
}

impl<'a> Reads<'a> {
    pub(super) fn new(slots: &'a [Slot]) -> Self {
        Self { slots, demand: Demand::default(), stray_name: None }
    }

    /// The content of the expression's nodes is used.
    pub(super) fn value(&mut self, expression: &Expr, context: Level) {
        let level = self.nodes(expression, context);
        self.content_at(level);
    }

    /// It matters only whether, or how many, nodes there are.
    pub(super) fn existence(&mut self, expression: &Expr, context: Level) {
        self.nodes(expression, context);
    }

    pub(super) fn content_at(&mut self, level: Level) {
        if level >= Level::Record {
            self.demand = Demand::All;
        }
    }

    pub(super) fn root_of(&self, slot: SlotId) -> Level {
        if self.slots[slot.0 as usize].shape == Shape::Records { Level::List } else { Level::Outside }
    }

    /// Notes what it takes to find the expression's nodes, and gives where they are.
    pub(super) fn nodes(&mut self, expression: &Expr, context: Level) -> Level {
        match expression {
            Expr::Variable(slot) => return self.root_of(SlotId(*slot)),
            Expr::Path(start, steps) => {
                let start = match start {
                    Start::Expr(start) => self.nodes(start, context),
                    Start::Root if context != Level::Outside => Level::List,
                    Start::Root | Start::Context => context,
                };
                return steps.iter().fold(start, |level, step| self.step(step, level));
            }
            Expr::Filter(nodes, predicates) => {
                let level = self.nodes(nodes, context);
                predicates.iter().for_each(|predicate| self.existence(predicate, level));
                return level;
            }
            Expr::Union(operands) => {
                let levels: Vec<_> = operands.iter().map(|operand| self.nodes(operand, context)).collect();
                let highest = levels.iter().copied().max().unwrap_or(Level::Outside);
                if levels.iter().any(|level| *level != highest) {
                    self.content_at(highest);
                }
                return highest;
            }
            Expr::Or(operands)
            | Expr::And(operands)
            | Expr::Function(Function::Count | Function::Not | Function::Boolean, operands) => {
                operands.iter().for_each(|operand| self.existence(operand, context));
            }
            Expr::Function(Function::Position | Function::Last | Function::True | Function::False, _) => {}
            Expr::Function(_, arguments) if arguments.is_empty() => self.content_at(context),
            other => other.operands().into_iter().for_each(|operand| self.value(operand, context)),
        }
        Level::Outside
    }

    fn step(&mut self, step: &Step, from: Level) -> Level {
        if let (Axis::Child, NodeTest::Name(name)) = (step.axis, &step.test)
            && from != Level::Outside
        {
            let is_value = matches!(name.local.as_str(), "Val" | "Seq" | "Map" | "Null");
            let fits = match from {
                Level::List => name.local == "Record",
                Level::Record => is_value,
                // A step that left its attribute may be anywhere.
                _ => is_value || name.local == "Record",
            };
            if !fits || name.namespace != REC {
                self.stray_name.get_or_insert_with(|| name.clone());
            }
        }
        let stays_inside =
            matches!(step.axis, Axis::Child | Axis::Descendant | Axis::DescendantOrSelf | Axis::Attribute);
        let level = match (from, step.axis) {
            (Level::Outside, _) | (_, Axis::Itself) => from,
            (Level::Attribute, _) if stays_inside => from,
            (Level::List, Axis::Child) => Level::Record,
            (Level::Record, Axis::Child) if let Some(key) = step.predicates.first().and_then(key_in) => {
                self.demand.add_key(key);
                Level::Attribute
            }
            _ => {
                self.demand = Demand::All;
                Level::Attribute
            }
        };
        step.predicates.iter().for_each(|predicate| self.existence(predicate, level));
        level
    }
}
