//! A compiled process: immutable, with every name resolved to an index.

use std::fmt;
use std::sync::Arc;

use millrace_xml::xpath::XPath;
use millrace_xml::{Document, QName};
use pipelet_api::{Map, Text, Value};
use serde::{Deserialize, Serialize};

use crate::data::Demand;
use crate::source::Source;

/// An activity's place in its program. They are numbered in document order, the process first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActivityId(pub(crate) u32);

impl ActivityId {
    pub(crate) const PROCESS: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place for one value: a variable, or a part of a message variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SlotId(pub(crate) u32);

/// One operation on one partner link, by its place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint(pub(crate) u32);

/// A compiled process.
pub struct Program {
    pub(crate) name: QName,
    pub(crate) source: Arc<Source>,
    pub(crate) activities: Vec<Activity>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) shortcuts: Vec<Shortcut>,
    pub(crate) operations: Vec<Operation>,
    /// What the start activity receives.
    pub(crate) start: Endpoint,
}

pub(crate) struct Activity {
    /// Its `name`, or else that of its element.
    pub(crate) name: String,
    /// Where its element starts in the source.
    pub(crate) offset: usize,
    pub(crate) parent: Option<ActivityId>,
    /// What its frame runs once it has completed: the next in the nearest `sequence` that has one.
    /// `None` where a scope or a branch of a loop ends.
    pub(crate) next: Option<ActivityId>,
    pub(crate) kind: Kind,
    /// The attributes that any expression can still read once this has run.
    pub(crate) demand_after: Demand,
}

#[repr(u8)]
pub(crate) enum Kind {
    Empty,
    Exit,
    Sequence(Vec<ActivityId>),
    If {
        branches: Vec<(XPath, ActivityId)>,
        otherwise: Option<ActivityId>,
    },
    Scope(Scope),
    ForEach(Box<ForEach>),
    Assign(Vec<Copy>),
    Receive {
        endpoint: Endpoint,
        parts: Vec<SlotId>,
    },
    Reply {
        endpoint: Endpoint,
        parts: Vec<SlotId>,
    },
    /// `output` is `None` for a one-way operation.
    Invoke {
        endpoint: Endpoint,
        input: Vec<SlotId>,
        output: Option<Vec<SlotId>>,
    },
    Pipelet(PipeletCall),
}

pub(crate) struct Scope {
    pub(crate) slot_count: usize,
    pub(crate) initialisers: Vec<Copy>,
    pub(crate) body: ActivityId,
}

pub(crate) struct ForEach {
    pub(crate) first: XPath,
    pub(crate) last: XPath,
    pub(crate) parallel: bool,
    /// The counter is the first slot of this scope.
    pub(crate) scope: ActivityId,
}

pub(crate) struct PipeletCall {
    pub(crate) class: String,
    pub(crate) configuration: Map,
    pub(crate) input: RecordsVariable,
    pub(crate) index: Option<SlotId>,
    pub(crate) output: Option<RecordsVariable>,
}

/// The two parts of a `proc:ProcessorMessage` variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordsVariable {
    pub(crate) id: SlotId,
    pub(crate) records: SlotId,
}

pub(crate) enum Copy {
    /// Each part of one message variable to the same part of another.
    Message(Vec<(SlotId, SlotId)>),
    Value(Box<ValueCopy>),
}

pub(crate) struct ValueCopy {
    pub(crate) from: Origin,
    pub(crate) to: Selection,
    pub(crate) keep_source_name: bool,
    pub(crate) ignore_missing: bool,
}

/// A `from`.
pub(crate) enum Origin {
    Variable(Selection),
    Expression(XPath),
    Element(Arc<Document>),
    Text(Text),
}

/// A slot's value, or the node that a path finds from its root.
pub(crate) struct Selection {
    pub(crate) slot: SlotId,
    pub(crate) path: Option<XPath>,
}

/// The path `$list/rec:Record[position]/rec:element[@key='key']`, which nearly every condition has.
pub(crate) struct Shortcut {
    pub(crate) list: SlotId,
    pub(crate) position: Position,
    pub(crate) element: ValueElement,
    pub(crate) key: Text,
}

#[derive(Clone, Copy)]
pub(crate) enum ValueElement {
    Val,
    Seq,
    Map,
}

impl ValueElement {
    #[inline]
    pub(crate) fn holds(self, value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::Seq(_) => matches!(self, Self::Seq),
            Value::Map(_) => matches!(self, Self::Map),
            _ => matches!(self, Self::Val),
        }
    }
}

pub(crate) enum Position {
    Constant(f64),
    /// A variable whose value is a number.
    Variable(SlotId),
}

pub(crate) struct Slot {
    /// As XPath names it: `request.records`.
    pub(crate) name: String,
    pub(crate) scope: ActivityId,
    /// Its place among the values of one run of that scope.
    pub(crate) offset: usize,
    pub(crate) shape: Shape,
}

/// What a slot holds, and so how XPath sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Boolean,
    Number,
    String,
    /// An element of this name; or, for a complex type, of any.
    Element(Option<QName>),
    /// A `rec:RecordList`.
    Records,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Operation {
    pub(crate) partner_link: String,
    pub(crate) name: String,
    pub(crate) input: QName,
    pub(crate) output: Option<QName>,
}

impl Program {
    /// The process's name.
    pub fn name(&self) -> &QName {
        &self.name
    }

    /// The operation whose message starts an instance.
    pub fn start(&self) -> Endpoint {
        self.start
    }

    #[inline]
    pub(crate) fn activity(&self, id: ActivityId) -> &Activity {
        &self.activities[id.index()]
    }

    pub(crate) fn activities(&self) -> impl Iterator<Item = (ActivityId, &Activity)> {
        (0..).map(ActivityId).zip(&self.activities)
    }

    #[inline]
    pub(crate) fn slot(&self, id: SlotId) -> &Slot {
        &self.slots[id.0 as usize]
    }

    pub(crate) fn operation(&self, endpoint: Endpoint) -> &Operation {
        &self.operations[endpoint.0 as usize]
    }

    /// `Process/activity@line`, as SMILA names a place.
    pub fn describe(&self, id: ActivityId) -> impl fmt::Display {
        let activity = self.activity(id);
        fmt::from_fn(|f| {
            write!(f, "{}/{}@{}", self.name.local, activity.name, self.source.line(activity.offset))
        })
    }
}
