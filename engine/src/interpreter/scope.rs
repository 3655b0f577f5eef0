//! `scope`, and the process as the outermost one.

use super::Step;
use super::instance::{FrameId, ScopeRunId, State};
use super::machine::Progress;
use crate::Fault;
use crate::data::Datum;
use crate::program::Scope;

impl Step<'_> {
    #[inline]
    pub(super) fn enter_scope(&mut self, frame: FrameId, scope: &Scope) -> Result<Progress, Fault> {
        let instance = &mut *self.instance;
        let run = instance.scope_runs.acquire();
        let owner = &mut instance.frames[frame];
        let counter = match std::mem::replace(&mut owner.state, State::InScope(run)) {
            State::StartingBranch(counter) => Some(Datum::Counter(counter)),
            _ => None,
        };
        let fresh = &mut instance.scope_runs[run];
        (fresh.scope, fresh.parent) = (owner.at, owner.scope_run);
        fresh.values.clear();
        fresh.values.extend(counter);
        fresh.values.resize_with(scope.slot_count, Datum::default);

        let body = instance.add_frame(Some(frame), scope.body, Some(run));
        if !scope.initialisers.is_empty() {
            let failure = |fault: Fault| Fault::standard("scopeInitializationFailure", fault);
            self.assign(body, &scope.initialisers).map_err(failure)?;
        }
        Ok(Progress::Switch(body))
    }

    #[inline]
    pub(super) fn leave_scope(&mut self, run: ScopeRunId) {
        self.instance.scope_runs[run].values.clear();
        self.instance.scope_runs.release(run);
    }
}
