//! The life of a scope, the process included: entering, isolation, completing and leaving.

use super::Step;
use super::flow::LinkState;
use super::frames::{FrameId, State};
use super::instance::{Phase, ScopeRunId};
use super::machine::Progress;
use crate::data::Datum;
use crate::program::Scope;
use crate::{ActivityId, Fault};

impl Step<'_> {
    /// Runs when the scope starts, and each time that a phase of it is over.
    #[inline(always)]
    pub(super) fn scope(&mut self, frame: FrameId, scope: &Scope) -> Result<Progress, Fault> {
        let run = match self.instance.frames[frame].state {
            State::InScope(run) if self.instance.scope_runs[run].phase == Phase::Draining => {
                return self.complete_scope(frame, run, scope);
            }
            State::InScope(run) => return self.continue_handling(frame, run, scope),
            State::Entering(run) => run,
            _ => self.open_scope(frame, scope),
        };
        self.begin_scope(frame, run, scope)
    }

    /// A frame at a scope that has its run already, so that the caller can set implicit variables.
    #[inline(always)]
    pub(super) fn spawn_scope(
        &mut self,
        parent: FrameId,
        around: Option<ScopeRunId>,
        scope: ActivityId,
    ) -> (FrameId, ScopeRunId) {
        let frame = self.instance.add_frame(Some(parent), scope, around);
        (frame, self.open_scope(frame, self.program.scope(scope)))
    }

    /// From here until it has left the scope, the frame sees the scope's own variables.
    #[inline(always)]
    fn open_scope(&mut self, frame: FrameId, scope: &Scope) -> ScopeRunId {
        let instance = &mut *self.instance;
        let run = instance.scope_runs.acquire();
        let (owner, fresh) = (&mut instance.frames[frame], &mut instance.scope_runs[run]);
        (fresh.scope, fresh.parent) = (owner.at, owner.scope_run.replace(run));
        (fresh.phase, fresh.is_doomed, fresh.fault) = (Phase::Running, false, None);
        fresh.completed.clear();
        fresh.values.clear();
        fresh.values.resize_with(scope.slot_count, Datum::default);
        if scope.link_count > fresh.links.len() {
            fresh.links.resize(scope.link_count, LinkState::Undecided);
        }
        owner.state = State::Entering(run);
        run
    }

    #[inline(always)]
    fn begin_scope(&mut self, frame: FrameId, run: ScopeRunId, scope: &Scope) -> Result<Progress, Fault> {
        if scope.is_isolated && !self.isolate(frame, scope) {
            return Ok(Progress::Waiting);
        }
        if !scope.initialisers.is_empty()
            && let Err(fault) = self.copy_all(frame, &scope.initialisers)
        {
            self.leave_scope(frame, run, false);
            return Err(Fault::standard("scopeInitializationFailure", fault));
        }
        self.instance.frames[frame].state = State::InScope(run);
        let body = self.instance.fork(frame, scope.body);
        let state = &mut self.instance.scope_runs[run];
        state.moment = self.instance.last_serial;
        if let Some(fault) = state.fault.take() {
            self.raise(body, fault);
            return Ok(Progress::Waiting);
        }
        if scope.events.is_empty() {
            return Ok(Progress::Switch(body));
        }
        self.instance.ready.push(body);
        if scope.holds_start && self.instance.start.is_some() {
            self.instance.dormant.push(frame);
        } else {
            self.enable_events(frame);
        }
        Ok(Progress::Waiting)
    }

    /// Whether the frame may run in isolation now. If not, it is woken when that may have changed.
    fn isolate(&mut self, frame: FrameId, scope: &Scope) -> bool {
        if self.awaits_links(frame, &scope.prerequisites) {
            return false;
        }
        let holder = *self.instance.isolated.get_or_insert(frame);
        // The compensation handler of an isolated scope may be called from within another.
        let may_run = self.instance.lineage(frame).any(|above| above == holder);
        if !may_run {
            self.instance.awaiting_isolation.push_back(frame);
        }
        may_run
    }

    pub(super) fn pass_isolation_on(&mut self) {
        if self.instance.isolated.is_none() {
            self.instance.isolated = self.instance.awaiting_isolation.pop_front();
            self.instance.ready.extend(self.instance.isolated);
        }
    }

    /// A child of the scope's frame has ended. If that was its activity, it takes no more events.
    #[inline(always)]
    pub(super) fn note_end_in_scope(&mut self, frame: FrameId, run: ScopeRunId, at: ActivityId) {
        let state = &mut self.instance.scope_runs[run];
        if state.phase != Phase::Running {
            return;
        }
        if !self.instance.frames[frame].has_children() {
            state.phase = Phase::Draining;
        } else if self.program.holds(self.program.scope(state.scope).body, at) {
            state.phase = Phase::Draining;
            self.disable_events(frame);
        }
    }

    #[inline(always)]
    fn complete_scope(&mut self, frame: FrameId, run: ScopeRunId, scope: &Scope) -> Result<Progress, Fault> {
        if self.has_open_request(run) {
            let place = self.program.describe(self.instance.frames[frame].at);
            self.catch_in(frame, run, missing_reply().raised_at(place));
            return Ok(Progress::Waiting);
        }
        self.leave_scope(frame, run, scope.compensation.is_some());
        Ok(Progress::Completed)
    }

    /// With `is_kept`, the run stays for its compensation handler. That of the process stays to be looked at.
    #[inline(always)]
    pub(super) fn leave_scope(&mut self, frame: FrameId, run: ScopeRunId, is_kept: bool) {
        let (at, parent) = (self.instance.frames[frame].at, self.instance.scope_runs[run].parent);
        let owner = &mut self.instance.frames[frame];
        (owner.scope_run, owner.state) = (parent, State::Starting);
        if !self.program.activity(at).leaving.is_empty() {
            self.eliminate(frame, at);
        }
        if self.instance.isolated == Some(frame) {
            (self.instance.isolated, self.instance.has_chores) = (None, true);
        }
        let Some(parent) = parent else { return self.release_completed(run) };
        self.hand_requests_up(run, parent);
        if is_kept { self.install(run, parent) } else { self.release(run) }
    }
}

pub(super) fn missing_reply() -> Fault {
    Fault::standard("missingReply", "it ended without a reply")
}
