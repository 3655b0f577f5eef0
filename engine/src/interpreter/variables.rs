//! Finds the value of a slot, and shows it to XPath.

use std::sync::Arc;

use millrace_xml::Document;
use millrace_xml::xpath::{Environment, NodeSet, Value};

use super::Step;
use super::frames::FrameId;
use super::instance::ScopeRunId;
use crate::data::{Datum, RecordList, RecordNode, View};
use crate::program::{Position, Shortcut, SlotId};
use crate::{Blackboard, Fault, Handle, Program, Shape};

/// The variables that one frame can see.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a> {
    step: &'a Step<'a>,
    frame: FrameId,
    stand_in: Option<(SlotId, &'a Datum)>,
}

impl<'a> Variables<'a> {
    #[inline(always)]
    pub(super) fn program(self) -> &'a Program {
        self.step.program
    }

    /// Keeps a tree for as long as the expression's value may be used.
    pub(super) fn keep(self, document: Arc<Document>) -> &'a Document {
        self.step.scratch.push_get(document)
    }

    pub(super) fn has_time(self) -> bool {
        self.step.surroundings.has_time()
    }

    /// The same, but that `slot` reads as `datum` while it is unset.
    pub(super) fn standing_in(self, slot: SlotId, datum: &'a Datum) -> Self {
        Self { stand_in: Some((slot, datum)), ..self }
    }

    #[inline(always)]
    fn locate(self, slot: SlotId) -> (ScopeRunId, usize) {
        let slot = self.program().slot(slot);
        (self.step.instance.run_around(self.frame, slot.scope), slot.offset)
    }

    #[inline(always)]
    pub(super) fn get(self, slot: SlotId) -> &'a Datum {
        let (run, offset) = self.locate(slot);
        match (&self.step.instance.scope_runs[run].values[offset], self.stand_in) {
            (Datum::Unset, Some((unset, datum))) if unset == slot => datum,
            (datum, _) => datum,
        }
    }

    /// The value, which must be set.
    #[inline(always)]
    pub(super) fn read(self, slot: SlotId) -> Result<&'a Datum, Fault> {
        match self.get(slot) {
            Datum::Unset => Err(uninitialised(self.program(), slot)),
            datum => Ok(datum),
        }
    }

    #[inline]
    pub(super) fn number(self, slot: SlotId) -> Result<f64, Fault> {
        match self.get(slot) {
            Datum::Counter(counter) => Ok(f64::from(*counter)),
            _ => self.variable(slot.0).map(|value| value.to_number()),
        }
    }
}

impl<'a> Environment<'a> for Variables<'a> {
    type Node = View<'a>;
    type Error = Fault;

    #[inline]
    fn variable(&self, variable: u32) -> Result<Value<'a, View<'a>>, Fault> {
        let slot = SlotId(variable);
        Ok(match self.read(slot)? {
            Datum::Counter(counter) => Value::Number(f64::from(*counter)),
            Datum::Simple(text) => match self.program().slot(slot).shape {
                Shape::Boolean => Value::Boolean(matches!(text.trim(), "true" | "1")),
                // `xsd:float` has exponents and `INF`, which XPath's own numbers lack.
                Shape::Number => Value::Number(text.trim().parse().unwrap_or(f64::NAN)),
                _ => Value::String(text.as_str().into()),
            },
            element => {
                let mut nodes = NodeSet::new();
                if let Some(root) = View::of(element) {
                    nodes.push(root);
                }
                Value::Nodes(nodes)
            }
        })
    }

    fn call(&self, function: u32, arguments: Vec<Value<'a, View<'a>>>) -> Result<Value<'a, View<'a>>, Fault> {
        self.apply(&self.program().functions[function as usize], arguments)
    }

    #[inline(always)]
    fn look_up(&self, shortcut: u32) -> Result<Option<View<'a>>, Fault> {
        let Shortcut { list, position, element, key } = &self.program().shortcuts[shortcut as usize];
        let Datum::Records(list) = self.read(*list)? else { return Ok(None) };
        let position = match *position {
            Position::Constant(position) => position,
            Position::Variable(slot) => self.number(slot)?,
        };
        let found = list.index_at(position).and_then(|index| RecordNode::attribute(list, index, key));
        Ok(found.filter(|(_, value)| element.holds(value)).map(|(node, _)| View::Record(node)))
    }
}

impl Step<'_> {
    #[inline]
    pub(super) fn variables(&self, frame: FrameId) -> Variables<'_> {
        Variables { step: self, frame, stand_in: None }
    }

    /// A slot's value, and beside it the blackboard, which the value may refer to.
    #[inline(always)]
    pub(super) fn datum_and_board(&mut self, frame: FrameId, slot: SlotId) -> (&mut Datum, &mut Blackboard) {
        let (run, offset) = self.variables(frame).locate(slot);
        (&mut self.instance.scope_runs[run].values[offset], self.board)
    }

    #[inline]
    pub(super) fn datum_mut(&mut self, frame: FrameId, slot: SlotId) -> &mut Datum {
        self.datum_and_board(frame, slot).0
    }

    /// Makes `slot` a snapshot of `records`, with the attributes that can still be read.
    #[inline(always)]
    pub(super) fn render(&mut self, frame: FrameId, slot: SlotId, records: &[Handle]) {
        let demand = &self.program.activity(self.instance.frames[frame].at).demand_after;
        match self.datum_and_board(frame, slot) {
            (Datum::Records(list), _) if demand.is_nothing() && list.lists(records) => {}
            (datum, board) => *datum = Datum::Records(RecordList::render(records, board, demand)),
        }
    }
}

#[cold]
pub(super) fn uninitialised(program: &Program, slot: SlotId) -> Fault {
    Fault::standard("uninitializedVariable", format_args!("`${}` has no value", program.slot(slot).name))
}
