//! The state of one run of a process: plain data that serde can store.
//!
//! It is two trees. *Frames* are the running activities. *Scope runs* hold the variables; they are
//! apart from frames because compensation needs a scope's values after its activity has ended.

use serde::{Deserialize, Serialize};

use super::RequestId;
use super::arena::{Arena, Id};
use crate::data::Datum;
use crate::{ActivityId, Endpoint, Fault, Message};

pub(super) type FrameId = Id<Frame>;
pub(super) type ScopeRunId = Id<ScopeRun>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Instance {
    pub(super) frames: Arena<Frame>,
    pub(super) scope_runs: Arena<ScopeRun>,
    /// Frames that can go on now, the next one last.
    pub(super) ready: Vec<FrameId>,
    /// Frames that could go on, but have made way for other work.
    pub(super) yielded: Vec<FrameId>,
    /// The start message, until its `receive` takes it.
    pub(super) inbox: Option<(RequestId, Message)>,
    pub(super) open_requests: Vec<(Endpoint, RequestId)>,
    pub(super) last_serial: u64,
    pub(super) ending: Option<Ending>,
}

/// How an instance ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    /// By this `exit`.
    Exited(ActivityId),
    Faulted(Fault),
}

/// One line of control, at the activity that it is running.
///
/// `sequence` and `if` have no state but a position, so one frame walks through them, and the
/// program tells what encloses it. An activity with more to remember keeps its frame, and starts
/// child frames.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Frame {
    pub(super) parent: Option<FrameId>,
    pub(super) at: ActivityId,
    /// The innermost scope around `at`.
    pub(super) scope_run: Option<ScopeRunId>,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u32)]
pub(super) enum State {
    /// The frame has ended, and its place waits for another.
    Vacant,
    /// The activity has not begun.
    Starting,
    /// The scope of a `forEach` branch has not begun, and will have this counter.
    StartingBranch(u32),
    /// It waits for the answer to the effect with this serial number.
    Waiting(u64),
    /// The activity has completed, and the frame has yet to move on.
    Completed,
    /// A scope whose body is running.
    InScope(ScopeRunId),
    /// A `forEach`, with the counter values that are still to start and the branches that run.
    Looping { next: u64, last: u32, running: u32 },
}

/// One run of a scope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ScopeRun {
    pub(super) scope: ActivityId,
    pub(super) parent: Option<ScopeRunId>,
    pub(super) values: Vec<Datum>,
}

/// Ties an answer to the effect that asked for it. One that comes late, or twice, is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    frame: FrameId,
    serial: u64,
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
        self.ready.is_empty()
    }

    /// The requests that have had no reply.
    pub fn unanswered(&self) -> impl Iterator<Item = RequestId> {
        let waiting = self.inbox.iter().map(|(request, _)| *request);
        waiting.chain(self.open_requests.iter().map(|(_, request)| *request))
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
    pub(super) fn issue_ticket(&mut self, frame: FrameId) -> Ticket {
        self.last_serial += 1;
        self.frames[frame].state = State::Waiting(self.last_serial);
        Ticket { frame, serial: self.last_serial }
    }

    #[inline]
    pub(super) fn add_frame(
        &mut self,
        parent: Option<FrameId>,
        at: ActivityId,
        scope_run: Option<ScopeRunId>,
    ) -> FrameId {
        let frame = self.frames.acquire();
        self.frames[frame] = Frame { parent, at, scope_run, state: State::Starting };
        frame
    }

    #[inline]
    pub(super) fn remove_frame(&mut self, frame: FrameId) {
        self.frames[frame].state = State::Vacant;
        self.frames.release(frame);
    }

    #[inline]
    pub(super) fn end(&mut self, ending: Ending) {
        self.ready.clear();
        self.yielded.clear();
        self.ending = Some(ending);
    }

    /// Forgets the last run but for its serial numbers, and keeps its memory.
    #[inline]
    pub(super) fn reset(&mut self) {
        self.frames.release_all();
        self.scope_runs.release_all();
        self.ready.clear();
        self.yielded.clear();
        self.open_requests.clear();
        self.ending = None;
    }
}

impl Default for Frame {
    fn default() -> Self {
        Self { parent: None, at: ActivityId::PROCESS, scope_run: None, state: State::Vacant }
    }
}

impl Default for ScopeRun {
    fn default() -> Self {
        Self { scope: ActivityId::PROCESS, parent: None, values: Vec::new() }
    }
}
