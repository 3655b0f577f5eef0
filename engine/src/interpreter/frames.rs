//! The tree of running activities.

use serde::{Deserialize, Serialize};

use super::arena::Id;
use super::instance::{Instance, ScopeRunId};
use crate::ActivityId;

pub(super) type FrameId = Id<Frame>;

/// One line of control, at the activity that it is running.
///
/// `sequence`, `if` and the conditional loops have no state but a position, so one frame walks through
/// them, and the program tells what encloses it. An activity with more to remember keeps its frame,
/// and starts child frames.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Frame {
    pub(super) at: ActivityId,
    /// The innermost scope around `at`.
    pub(super) scope_run: Option<ScopeRunId>,
    pub(super) state: State,
    pub(super) parent: Option<FrameId>,
    youngest_child: Option<FrameId>,
    older: Option<FrameId>,
    younger: Option<FrameId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u32)]
pub(super) enum State {
    /// The frame has ended, and its place waits for another.
    Vacant,
    /// The activity has not begun.
    Starting,
    /// It waits for an incoming link.
    Joining,
    /// It waits for a message.
    Listening,
    /// It waits for the answer to the effect with this serial number.
    Waiting(u64),
    /// The activity has completed, and the frame has yet to move on.
    Completed,
    /// It completes once its children have.
    Forked,
    /// A scope that has its run, but has not begun.
    Entering(ScopeRunId),
    InScope(ScopeRunId),
    Looping(Loop),
    /// Its child is the compensation handler of this run.
    Compensating(ScopeRunId),
    /// It has been terminated, and ends once the handlers beneath it have. It may hold a run that was
    /// being compensated.
    Dying(Option<ScopeRunId>),
}

/// The progress of a `forEach`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Loop {
    /// The counter of the next branch, which is past `last` once all have started.
    pub(super) next: u64,
    pub(super) last: u32,
    pub(super) running: u32,
    /// How many more branches its completion condition needs.
    pub(super) needed: Option<u32>,
}

impl Default for Frame {
    fn default() -> Self {
        let (at, state) = (ActivityId::PROCESS, State::Vacant);
        Self { at, scope_run: None, state, parent: None, youngest_child: None, older: None, younger: None }
    }
}

impl Frame {
    #[inline]
    pub(super) fn has_children(&self) -> bool {
        self.youngest_child.is_some()
    }

    #[inline]
    pub(super) fn has_siblings(&self) -> bool {
        self.older.is_some() || self.younger.is_some()
    }
}

impl Instance {
    #[inline(always)]
    pub(super) fn add_frame(
        &mut self,
        parent: Option<FrameId>,
        at: ActivityId,
        scope_run: Option<ScopeRunId>,
    ) -> FrameId {
        let frame = self.frames.acquire();
        let older = parent.and_then(|parent| self.frames[parent].youngest_child.replace(frame));
        if let Some(older) = older {
            self.frames[older].younger = Some(frame);
        }
        self.frames[frame] =
            Frame { at, scope_run, state: State::Starting, parent, older, ..Frame::default() };
        frame
    }

    /// A child in the same scope.
    #[inline]
    pub(super) fn fork(&mut self, parent: FrameId, at: ActivityId) -> FrameId {
        self.add_frame(Some(parent), at, self.frames[parent].scope_run)
    }

    /// The frame must have no children.
    #[inline(always)]
    pub(super) fn remove_frame(&mut self, frame: FrameId) {
        let Frame { parent, older, younger, .. } = self.frames[frame];
        if let Some(older) = older {
            self.frames[older].younger = younger;
        }
        match (younger, parent) {
            (Some(younger), _) => self.frames[younger].older = older,
            (None, Some(parent)) => self.frames[parent].youngest_child = older,
            (None, None) => {}
        }
        self.frames[frame].state = State::Vacant;
        self.frames.release(frame);
    }

    /// The youngest first.
    pub(super) fn children(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(self.frames[frame].youngest_child, |child| self.frames[*child].older)
    }

    /// The frame and those above it, the nearest first.
    pub(super) fn lineage(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(frame), |frame| self.frames[*frame].parent)
    }
}
