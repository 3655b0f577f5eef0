//! Stops running activities. Scopes that have a handler to run or finish stay until that is done.

use super::frames::{FrameId, State};
use super::instance::{Instance, Phase};
use super::{Effect, Notice, Step, Ticket};

/// What one termination has done to frames.
#[derive(Default)]
struct Sweep {
    /// They no longer wait for whatever they did.
    stopped: Vec<FrameId>,
    /// Scopes whose termination handler can start.
    woken: Vec<FrameId>,
}

impl Step<'_> {
    /// Terminates all beneath a frame, which goes on once nothing is left there.
    pub(super) fn terminate_content(&mut self, frame: FrameId) {
        let mut sweep = Sweep { stopped: vec![frame], woken: Vec::new() };
        self.stop_children(frame, &mut sweep);
        sweep.woken.extend(Some(frame).filter(|frame| !self.instance.frames[*frame].has_children()));
        self.finish(sweep);
    }

    /// Terminates these frames. Their parent is not told of those that are gone at once.
    pub(super) fn terminate(&mut self, frames: Vec<FrameId>) {
        let mut sweep = Sweep::default();
        frames.into_iter().for_each(|frame| self.stop(frame, &mut sweep));
        self.finish(sweep);
    }

    /// Whether the frame is a scope that has gone past its activity, and that terminating would leave running.
    pub(super) fn is_in_a_handler(&self, frame: FrameId) -> bool {
        matches!(self.instance.frames[frame].state, State::InScope(run)
            if !matches!(self.instance.scope_runs[run].phase, Phase::Running | Phase::Draining))
    }

    fn stop_children(&mut self, frame: FrameId, sweep: &mut Sweep) {
        for child in Vec::from_iter(self.instance.children(frame)) {
            self.stop(child, sweep);
        }
    }

    fn stop(&mut self, frame: FrameId, sweep: &mut Sweep) {
        let state = self.instance.frames[frame].state;
        if let State::InScope(run) = state {
            self.instance.scope_runs[run].is_doomed = true;
            if self.is_in_a_handler(frame) {
                return;
            }
            self.instance.scope_runs[run].phase = Phase::Terminating;
        }
        sweep.stopped.push(frame);
        if !matches!(state, State::Completed | State::Dying(_)) {
            self.surroundings.notice(self.instance.frames[frame].at, Notice::Terminated);
        }
        self.instance.awaiting_links.remove(&frame);
        self.stop_children(frame, sweep);
        let must_wait = self.instance.frames[frame].has_children();
        match state {
            State::InScope(_) if must_wait => return,
            State::InScope(_) if self.program.scope(self.instance.frames[frame].at).termination.is_some() => {
                return sweep.woken.push(frame);
            }
            State::InScope(run) | State::Entering(run) => self.leave_scope(frame, run, false),
            State::Waiting(serial) => self.instance.emit(Effect::Cancel(Ticket { frame, serial })),
            State::Compensating(run) => self.abandon_compensation(run),
            _ => {}
        }
        let held = match state {
            State::Compensating(run) => Some(run),
            State::Dying(held) => held,
            _ => None,
        };
        if must_wait {
            self.instance.frames[frame].state = State::Dying(held);
        } else {
            held.and_then(|run| self.finish_compensation(run));
            self.instance.remove_frame(frame);
        }
    }

    /// No frame may be added before this, since it could take the place of a stopped one.
    fn finish(&mut self, Sweep { mut stopped, woken }: Sweep) {
        stopped.sort_unstable();
        let goes_on = |frame: &FrameId| stopped.binary_search(frame).is_err();
        let Instance { ready, yielded, dormant, listeners, awaiting_isolation, .. } = self.instance;
        [&mut *ready, yielded, dormant, listeners].into_iter().for_each(|queue| queue.retain(goes_on));
        awaiting_isolation.retain(goes_on);
        ready.extend(woken);
    }
}
