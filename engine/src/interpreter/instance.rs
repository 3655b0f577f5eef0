//! The state of one run of a process: plain data that serde can store.
//!
//! It is two trees. *Frames* are the running activities. *Scope runs* hold the variables; they are
//! apart from frames because compensation needs a scope's values after its activity has ended.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::arena::{Arena, Id};
use super::flow::LinkState;
use super::frames::{Frame, FrameId, State};
use super::inbound::OpenRequest;
use super::{Delivery, Effect, Key, RequestId};
use crate::data::Datum;
use crate::{ActivityId, Fault, Handle, Program};

pub(super) type ScopeRunId = Id<ScopeRun>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Instance {
    pub(super) frames: Arena<Frame>,
    pub(super) scope_runs: Arena<ScopeRun>,
    /// Frames that can go on now, the next one last.
    pub(super) ready: Vec<FrameId>,
    /// Frames that could go on, but have made way for other work.
    pub(super) yielded: Vec<FrameId>,
    /// The start message, until its activity takes it.
    pub(super) start: Option<Delivery>,
    /// Scopes whose event handlers wait for that.
    pub(super) dormant: Vec<FrameId>,
    /// Later messages that no activity has taken yet, the oldest first.
    pub(super) buffer: VecDeque<Delivery>,
    pub(super) listeners: Vec<FrameId>,
    pub(super) awaiting_links: BTreeSet<FrameId>,
    pub(super) open_requests: Vec<OpenRequest>,
    pub(super) keys: Vec<Key>,
    /// The isolated scope that is running, and those that wait their turn.
    pub(super) isolated: Option<FrameId>,
    pub(super) awaiting_isolation: VecDeque<FrameId>,
    /// Effects that arose on the side.
    pub(super) outbox: VecDeque<Effect>,
    /// The outbox, the buffer or the isolation may have something to do, before any frame goes on.
    pub(super) has_chores: bool,
    pub(super) last_serial: u64,
    pub(super) ending: Option<Ending>,
}

/// How an instance ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    /// By this `exit`, or by a standard fault at this activity.
    Exited(ActivityId),
    Faulted(Fault),
}

/// One run of a scope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ScopeRun {
    pub(super) scope: ActivityId,
    pub(super) parent: Option<ScopeRunId>,
    pub(super) values: Vec<Datum>,
    pub(super) links: Vec<LinkState>,
    pub(super) phase: Phase,
    /// What is around it has been terminated, so nothing follows it, and no fault leaves it.
    pub(super) is_doomed: bool,
    pub(super) fault: Option<Fault>,
    /// The runs directly in it that can be compensated, the first to be last.
    pub(super) completed: Vec<ScopeRunId>,
    /// A serial number of when it began, and then of when it completed.
    pub(super) moment: u64,
    /// While it is compensated, the run whose turn comes next.
    pub(super) next_to_compensate: Option<ScopeRunId>,
}

/// Each phase but the first lasts until the scope's frame has no children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    Running,
    /// Its activity has completed, and it takes no more events.
    Draining,
    /// Its content is being terminated, for a fault handler.
    Faulting,
    HandlingFault,
    /// A fault is leaving its fault handler.
    Escaping,
    /// Its content is being terminated, for its termination handler.
    Terminating,
    HandlingTermination,
}

/// Ties an answer to the effect that asked for it. One that comes late, or twice, is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub(super) serial: u64,
    pub(super) frame: FrameId,
}

impl Instance {
    /// `None` while it runs.
    #[inline]
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Whether it has work left that waits only for [`Event::Resume`](super::Event::Resume).
    #[inline]
    pub fn has_yielded(&self) -> bool {
        !self.yielded.is_empty()
    }

    /// Whether all of it waits, has yielded or has ended.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.ready.is_empty() && !self.has_chores
    }

    /// The requests that it has taken, and not replied to.
    pub fn unanswered(&self) -> impl Iterator<Item = RequestId> {
        let waiting = self.start.iter().map(|start| start.label.request);
        waiting.chain(self.open_requests.iter().map(|open| open.request))
    }

    /// What an ended instance tells a sender that still waits.
    #[inline]
    pub fn last_word(&self, program: &Program) -> Option<Fault> {
        match self.ending()? {
            Ending::Faulted(fault) => Some(fault.clone()),
            Ending::Exited(exit) if self.unanswered().next().is_some() => {
                let cause = "the process was terminated by `exit` before its reply";
                Some(Fault::standard("missingReply", cause).raised_at(program.describe(*exit)))
            }
            Ending::Exited(_) | Ending::Completed => None,
        }
    }

    /// Whether it has the message of this request, and has not replied to it.
    pub fn owes_reply_to(&self, request: RequestId) -> bool {
        let buffered = self.buffer.iter().map(|delivery| delivery.label.request);
        self.unanswered().chain(buffered).any(|owed| owed == request)
    }

    /// The records that it may still use. It must be settled.
    pub(crate) fn handles_mut(&mut self) -> impl Iterator<Item = &mut Handle> {
        let in_runs = self.scope_runs.iter_mut().flat_map(|ScopeRun { values, fault, .. }| {
            let lists = values
                .iter_mut()
                .filter_map(|value| if let Datum::Records(list) = value { Some(list) } else { None });
            let in_variables = lists.flat_map(|list| &mut list.0).flat_map(|entry| &mut entry.handle);
            in_variables.chain(fault.iter_mut().flat_map(Fault::handles_mut))
        });
        let deliveries = self.start.iter_mut().chain(&mut self.buffer);
        in_runs.chain(deliveries.flat_map(|delivery| delivery.message.handles_mut()))
    }

    /// Drops what scopes that are over have left behind, so that it is not stored.
    pub(crate) fn shed(&mut self) {
        self.scope_runs.for_each_released(|run| (run.values, run.fault) = (Vec::new(), None));
    }

    /// Drops the values of an instance that has ended.
    pub(crate) fn forget_variables(&mut self) {
        self.scope_runs.iter_mut().for_each(|run| (run.values, run.fault) = (Vec::new(), None));
        self.start = None;
        if let Some(Ending::Faulted(fault)) = &mut self.ending {
            fault.forget_data();
        }
    }

    /// Ends it from outside. No handler runs.
    pub fn abort(&mut self, cause: Fault) {
        self.end(Ending::Faulted(cause));
    }

    /// The correlation keys that it holds.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// How many frames and scope runs it holds.
    #[cfg(test)]
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.frames.in_use(), self.scope_runs.in_use())
    }

    /// The frame that waits for `ticket`, if one still does.
    #[inline]
    pub(super) fn holder_of(&self, ticket: Ticket) -> Option<FrameId> {
        let waits = self.frames.get(ticket.frame)?.state == State::Waiting(ticket.serial);
        (waits && self.ending.is_none()).then_some(ticket.frame)
    }

    /// Whether the answer to an effect is still wanted.
    #[inline]
    pub fn awaits(&self, ticket: Ticket) -> bool {
        self.holder_of(ticket).is_some()
    }

    #[inline]
    pub(super) fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    #[inline]
    pub(super) fn issue_ticket(&mut self, frame: FrameId) -> Ticket {
        let serial = self.next_serial();
        self.frames[frame].state = State::Waiting(serial);
        Ticket { frame, serial }
    }

    pub(super) fn emit(&mut self, effect: Effect) {
        self.outbox.push_back(effect);
        self.has_chores = true;
    }

    /// The run of `scope` that `from` lies in.
    #[inline(always)]
    pub(super) fn find_run(&self, mut from: Option<ScopeRunId>, scope: ActivityId) -> Option<ScopeRunId> {
        while self.scope_runs[from?].scope != scope {
            from = self.scope_runs[from?].parent;
        }
        from
    }

    /// The run of a scope that the compiler found around the frame's activity.
    #[inline(always)]
    pub(super) fn run_around(&self, frame: FrameId, scope: ActivityId) -> ScopeRunId {
        let run = self.find_run(self.frames[frame].scope_run, scope);
        run.expect("the compiler resolves names only in enclosing scopes")
    }

    #[inline]
    pub(super) fn end(&mut self, ending: Ending) {
        self.ready.clear();
        self.yielded.clear();
        self.listeners.clear();
        self.awaiting_isolation.clear();
        self.ending = Some(ending);
    }

    /// Forgets the last run but for its serial numbers, and keeps its memory.
    #[inline(always)]
    pub(super) fn reset(&mut self) {
        self.frames.clear();
        self.scope_runs.release_all();
        self.ready.clear();
        self.yielded.clear();
        self.dormant.clear();
        self.listeners.clear();
        self.open_requests.clear();
        (self.isolated, self.ending) = (None, None);
        let waiting = self.buffer.len() + self.awaiting_isolation.len() + self.awaiting_links.len();
        if self.has_chores || waiting + self.keys.len() > 0 {
            *self = Self { last_serial: self.last_serial, ..Self::default() };
        }
    }
}

impl Default for ScopeRun {
    fn default() -> Self {
        Self {
            scope: ActivityId::PROCESS,
            parent: None,
            values: Vec::new(),
            links: Vec::new(),
            phase: Phase::Running,
            is_doomed: false,
            fault: None,
            completed: Vec::new(),
            moment: 0,
            next_to_compensate: None,
        }
    }
}
