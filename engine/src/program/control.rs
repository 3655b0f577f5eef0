//! The kinds of activity.

use millrace_xml::QName;
use millrace_xml::xpath::XPath;
use pipelet_api::Map;

use super::data::Copy;
use super::{ActivityId, Inbound, Invoke, Reply, SetId, SlotId};
use crate::wsdl::DataType;

#[repr(u8)]
pub(crate) enum Kind {
    Empty,
    Exit,
    Sequence(Vec<ActivityId>),
    If {
        branches: Vec<(XPath, ActivityId)>,
        otherwise: Option<ActivityId>,
    },
    /// Its body is followed by the loop again.
    While(Box<Loop>),
    /// Its body is followed by an [`Until`](Self::Until).
    RepeatUntil(ActivityId),
    Until(Box<Loop>),
    ForEach(Box<ForEach>),
    Flow {
        branches: Vec<ActivityId>,
        links: Vec<LinkId>,
    },
    /// It stands around an activity that is the source or target of links.
    Linked(Box<Linked>),
    Scope(Box<Scope>),
    /// `validate` is one without copies.
    Assign(Assign),
    Receive(Box<Inbound>),
    Reply(Box<Reply>),
    Invoke(Box<Invoke>),
    Pipelet(Box<PipeletCall>),
    Wait(Box<Timer>),
    /// With its `onMessage` branches before its alarms.
    Pick(Vec<ActivityId>),
    OnMessage(Box<Inbound>, ActivityId),
    /// The alarm of a `pick`.
    OnAlarm(Box<Timer>, ActivityId),
    /// The message goes to a new run of the scope.
    OnEvent(Box<Inbound>, ActivityId),
    EventAlarm(Box<EventAlarm>),
    Throw(Box<Throw>),
    /// With the scope whose fault it throws.
    Rethrow(ActivityId),
    /// It undoes the scopes directly in `owner`, or just `target`.
    Compensate {
        owner: ActivityId,
        target: Option<ActivityId>,
    },
}

pub(crate) struct Loop {
    pub(crate) condition: XPath,
    pub(crate) body: ActivityId,
}

pub(crate) struct ForEach {
    pub(crate) first: XPath,
    pub(crate) last: XPath,
    /// How many branches must complete.
    pub(crate) branches: Option<XPath>,
    pub(crate) successful_only: bool,
    pub(crate) parallel: bool,
    pub(crate) scope: ActivityId,
    pub(crate) counter: SlotId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LinkId(pub(crate) u32);

pub(crate) struct Link {
    /// The scope whose runs hold its state, and its place there.
    pub(crate) scope: ActivityId,
    pub(crate) offset: usize,
    /// The isolated scope that it leaves, and that withholds its state until it ends.
    pub(crate) isolation: Option<ActivityId>,
}

pub(crate) struct Linked {
    pub(crate) incoming: Vec<LinkId>,
    /// Its variables are links.
    pub(crate) join: Option<XPath>,
    pub(crate) suppresses_failure: bool,
    /// Each with its transition condition.
    pub(crate) outgoing: Vec<(LinkId, Option<XPath>)>,
    pub(crate) body: ActivityId,
}

/// A scope has a default handler only where that has something to compensate.
pub(crate) struct Scope {
    pub(crate) slot_count: usize,
    pub(crate) link_count: usize,
    pub(crate) sets: Vec<SetId>,
    pub(crate) initialisers: Vec<Copy>,
    pub(crate) body: ActivityId,
    pub(crate) events: Vec<ActivityId>,
    pub(crate) catches: Vec<Catch>,
    pub(crate) compensation: Option<ActivityId>,
    pub(crate) termination: Option<ActivityId>,
    pub(crate) exits_on_standard_fault: bool,
    /// Its event handlers then wait for the start message.
    pub(crate) holds_start: bool,
    pub(crate) is_isolated: bool,
    /// The links into an isolated scope that come from another, and must be decided before it locks.
    pub(crate) prerequisites: Vec<LinkId>,
    /// The peers that depend on it though they may complete first, and so are compensated before it.
    pub(crate) dependents: Vec<ActivityId>,
}

/// With neither a name nor a variable, it is `catchAll`.
pub(crate) struct Catch {
    pub(crate) name: Option<QName>,
    /// Its slots belong to the handler, which is then a scope.
    pub(crate) variable: Option<(DataType, Vec<SlotId>)>,
    pub(crate) handler: ActivityId,
}

#[derive(Default)]
pub(crate) struct Assign {
    pub(crate) copies: Vec<Copy>,
    pub(crate) validates: Vec<SlotId>,
}

pub(crate) enum Timer {
    For(XPath),
    Until(XPath),
}

pub(crate) struct EventAlarm {
    pub(crate) first: Option<Timer>,
    /// The interval, and the slot that keeps its value.
    pub(crate) every: Option<(XPath, SlotId)>,
    pub(crate) scope: ActivityId,
}

pub(crate) struct Throw {
    pub(crate) name: QName,
    pub(crate) data: Option<(DataType, Vec<SlotId>)>,
}

pub(crate) struct PipeletCall {
    pub(crate) class: String,
    pub(crate) configuration: Map,
    pub(crate) input: RecordsVariable,
    pub(crate) index: Option<SlotId>,
    pub(crate) output: Option<RecordsVariable>,
    /// A handler takes its errors, which then fail no record.
    pub(crate) is_caught: bool,
}

/// The two parts of a `proc:ProcessorMessage` variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordsVariable {
    pub(crate) id: SlotId,
    pub(crate) records: SlotId,
}
