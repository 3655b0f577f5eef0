//! Keeps the runs of completed scopes, and undoes them.

use super::Step;
use super::frames::{FrameId, State};
use super::instance::ScopeRunId;
use super::machine::Progress;
use crate::ActivityId;

impl Step<'_> {
    /// A run has completed. It goes last, but before any peer that depends on it and overtook it.
    pub(super) fn install(&mut self, run: ScopeRunId, parent: ScopeRunId) {
        let now = self.instance.next_serial();
        let runs = &mut self.instance.scope_runs;
        let began = std::mem::replace(&mut runs[run].moment, now);
        let (dependents, completed) =
            (&self.program.scope(runs[run].scope).dependents, &runs[parent].completed);
        let since = completed.iter().enumerate().rev();
        let since = since.take_while(|(_, peer)| !dependents.is_empty() && runs[**peer].moment > began);
        let overtaking = since.filter(|(_, peer)| dependents.contains(&runs[**peer].scope)).last();
        let place = overtaking.map_or(completed.len(), |(place, _)| place);
        runs[parent].completed.insert(place, run);
    }

    /// Forgets a run, with all that it could still have compensated.
    #[inline]
    pub(super) fn release(&mut self, run: ScopeRunId) {
        if !self.instance.keys.is_empty() {
            self.release_keys(run);
        }
        self.release_completed(run);
        self.instance.scope_runs[run].values.clear();
        self.instance.scope_runs.release(run);
    }

    #[inline(always)]
    pub(super) fn release_completed(&mut self, run: ScopeRunId) {
        if !self.instance.scope_runs[run].completed.is_empty() {
            self.release_each_completed(run);
        }
    }

    #[cold]
    fn release_each_completed(&mut self, run: ScopeRunId) {
        while let Some(inner) = self.instance.scope_runs[run].completed.pop() {
            self.release(inner);
        }
    }

    /// `compensate` or `compensateScope`. It runs again each time that a handler has completed.
    pub(super) fn compensate(
        &mut self,
        frame: FrameId,
        owner: ActivityId,
        target: Option<ActivityId>,
    ) -> Progress {
        let next = match self.instance.frames[frame].state {
            State::Compensating(done) => self.finish_compensation(done),
            _ => self.take_group(self.instance.run_around(frame, owner), target),
        };
        let handler =
            |run| Some((run, self.program.scope(self.instance.scope_runs[run].scope).compensation?));
        let Some((run, handler)) = next.and_then(handler) else { return Progress::Completed };
        self.instance.frames[frame].state = State::Compensating(run);
        Progress::Switch(self.instance.add_frame(Some(frame), handler, Some(run)))
    }

    /// Uninstalls the runs to be compensated, chains them, and gives the first.
    fn take_group(&mut self, owner: ScopeRunId, target: Option<ActivityId>) -> Option<ScopeRunId> {
        let runs = &mut self.instance.scope_runs;
        let (mut completed, mut first) = (std::mem::take(&mut runs[owner].completed), None);
        completed.retain(|&run| {
            let is_taken = target.is_none_or(|target| runs[run].scope == target);
            if is_taken {
                runs[run].next_to_compensate = first.replace(run);
            }
            !is_taken
        });
        runs[owner].completed = completed;
        first
    }

    pub(super) fn finish_compensation(&mut self, run: ScopeRunId) -> Option<ScopeRunId> {
        let next = self.instance.scope_runs[run].next_to_compensate.take();
        // An inner scope may hand a request up to it, and it has no end at which that would be missed.
        self.refuse_open_requests(run, &mut super::scope::missing_reply());
        self.release(run);
        next
    }

    /// Drops the runs that wait behind `current`. That one goes last, since a handler may still see it.
    pub(super) fn abandon_compensation(&mut self, current: ScopeRunId) {
        let mut next = self.instance.scope_runs[current].next_to_compensate.take();
        while let Some(run) = next {
            next = self.finish_compensation(run);
        }
    }
}
