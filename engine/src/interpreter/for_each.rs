//! `forEach`, serial and parallel.

use millrace_xml::xpath::{XPath, number_to_string};

use super::Step;
use super::frames::{FrameId, Loop, State};
use super::machine::Progress;
use crate::Fault;
use crate::data::Datum;
use crate::program::{ForEach, Kind};

/// A parallel loop yields each time that this many more of its branches are waiting. The driver can
/// then finish those first, and a loop over a million records needs no million frames.
const WAVE: u32 = 256;

/// A branch that waits takes two frames or more, and some hundred bytes.
const MOST_FRAMES: usize = 500_000;

impl Loop {
    #[inline]
    pub(super) fn unstarted(&self) -> u64 {
        (u64::from(self.last) + 1).saturating_sub(self.next)
    }
}

impl Step<'_> {
    /// Starts the next branch. It runs again for each, and once more when the last has completed.
    #[inline]
    pub(super) fn for_each(&mut self, frame: FrameId, for_each: &ForEach) -> Result<Progress, Fault> {
        let mut progress = match self.instance.frames[frame].state {
            State::Looping(progress) => progress,
            State::Forked => return Ok(Progress::Completed),
            _ => self.begin_loop(frame, for_each)?,
        };
        if progress.unstarted() == 0 || progress.needed == Some(0) {
            return Ok(Progress::Completed);
        }
        if self.instance.frames.in_use() >= MOST_FRAMES {
            return Err(too_many_branches());
        }
        let (instance, counter) = (&mut *self.instance, progress.next as u32);
        (progress.next, progress.running) = (progress.next + 1, progress.running + 1);
        instance.frames[frame].state = State::Looping(progress);
        if for_each.parallel && counter < progress.last {
            let queue =
                if progress.running % WAVE == 0 { &mut instance.yielded } else { &mut instance.ready };
            queue.push(frame);
        }
        let (branch, run) = self.spawn_scope(frame, self.instance.frames[frame].scope_run, for_each.scope);
        self.instance.scope_runs[run].values[self.program.slot(for_each.counter).offset] =
            Datum::Counter(counter);
        Ok(Progress::Switch(branch))
    }

    fn begin_loop(&self, frame: FrameId, for_each: &ForEach) -> Result<Loop, Fault> {
        let (first, last) = (self.unsigned(frame, &for_each.first)?, self.unsigned(frame, &for_each.last)?);
        let needed = for_each.branches.as_ref().map(|branches| self.unsigned(frame, branches)).transpose()?;
        let progress = Loop { next: first.into(), last, running: 0, needed };
        if let Some(needed) = needed.filter(|needed| u64::from(*needed) > progress.unstarted()) {
            let cause = format!("{needed} branches must complete, but there are {}", progress.unstarted());
            return Err(Fault::standard("invalidBranchCondition", cause));
        }
        Ok(progress)
    }

    /// Gives the loop's frame if it must run now. A parallel loop with branches to start is queued already.
    #[inline]
    pub(super) fn branch_ended(&mut self, id: FrameId, has_succeeded: bool) -> Option<FrameId> {
        let frame = &mut self.instance.frames[id];
        let (State::Looping(progress), Kind::ForEach(for_each)) =
            (&mut frame.state, &self.program.activity(frame.at).kind)
        else {
            return None;
        };
        progress.running -= 1;
        let open = progress.unstarted() + u64::from(progress.running);
        if let Some(needed) = &mut progress.needed {
            *needed -= u32::from(has_succeeded || !for_each.successful_only);
            if *needed == 0 {
                frame.state = State::Forked;
                self.terminate_content(id);
                return None;
            }
            if u64::from(*needed) > open {
                let cause = "too few branches are left to meet the completion condition";
                self.raise(id, Fault::standard("completionConditionFailure", cause));
                return None;
            }
        }
        (progress.running == 0 && (!for_each.parallel || open == 0)).then_some(id)
    }

    /// Terminates the innermost branch around `frame`. Tells whether there is one.
    pub(super) fn abandon_branch(&mut self, frame: FrameId) -> bool {
        let is_loop = |frame: &FrameId| matches!(self.instance.frames[*frame].state, State::Looping(_));
        let pairs = self.instance.lineage(frame).zip(self.instance.lineage(frame).skip(1));
        // A handler that is finishing cannot be terminated, and so must go on.
        let mut pairs = pairs.take_while(|(_, above)| !self.is_in_a_handler(*above));
        let found = pairs.find(|(_, above)| is_loop(above));
        drop(pairs);
        let Some((branch, for_each)) = found else { return false };
        self.terminate(vec![branch]);
        if self.instance.frames[branch].state == State::Vacant {
            let next = self.branch_ended(for_each, false);
            self.instance.ready.extend(next);
        }
        true
    }

    fn unsigned(&self, frame: FrameId, expression: &XPath) -> Result<u32, Fault> {
        let number = expression.number(&self.variables(frame), None)?;
        if f64::from(number as u32) == number {
            return Ok(number as u32);
        }
        let cause = format!("a counter must be an xsd:unsignedInt, but is {}", number_to_string(number));
        Err(Fault::standard("invalidExpressionValue", cause))
    }
}

#[cold]
fn too_many_branches() -> Fault {
    let cause = format_args!(
        "{MOST_FRAMES} activities of the instance are running, which is the limit; loop serially"
    );
    Fault::engine("tooManyBranches", cause)
}
