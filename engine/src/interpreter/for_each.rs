//! `forEach`, serial and parallel.

use millrace_xml::xpath::{XPath, number_to_string};

use super::Step;
use super::instance::{FrameId, State};
use super::machine::Progress;
use crate::Fault;
use crate::program::{ForEach, Kind};

/// A parallel loop yields each time that this many more of its branches are waiting. The driver can
/// then finish those first, and a loop over a million records needs no million frames.
const WAVE: u32 = 256;

impl Step<'_> {
    /// Starts the next branch. It runs again for each, and once more when the last has completed.
    #[inline]
    pub(super) fn for_each(&mut self, frame: FrameId, for_each: &ForEach) -> Result<Progress, Fault> {
        let (next, last, running) = match self.instance.frames[frame].state {
            State::Looping { next, last, running } => (next, last, running),
            _ => (self.counter(frame, &for_each.first)?.into(), self.counter(frame, &for_each.last)?, 0),
        };
        let Some(counter) = u32::try_from(next).ok().filter(|counter| *counter <= last) else {
            return Ok(Progress::Completed);
        };
        let (instance, running) = (&mut *self.instance, running + 1);
        instance.frames[frame].state = State::Looping { next: next + 1, last, running };
        if for_each.parallel && counter < last {
            let queue = if running % WAVE == 0 { &mut instance.yielded } else { &mut instance.ready };
            queue.push(frame);
        }
        let branch = instance.add_frame(Some(frame), for_each.scope, instance.frames[frame].scope_run);
        instance.frames[branch].state = State::StartingBranch(counter);
        Ok(Progress::Switch(branch))
    }

    /// Whether the loop's frame must run now. A parallel loop with branches to start is queued already.
    #[inline]
    pub(super) fn branch_completed(&mut self, frame: FrameId) -> bool {
        let frame = &mut self.instance.frames[frame];
        let (State::Looping { next, last, running }, Kind::ForEach(for_each)) =
            (&mut frame.state, &self.program.activity(frame.at).kind)
        else {
            return false;
        };
        *running -= 1;
        *running == 0 && (!for_each.parallel || *next > u64::from(*last))
    }

    /// Ends all that runs in the innermost branch around `frame`, and gives the branch's own frame.
    /// Outside any loop it ends nothing, and gives `frame`.
    pub(super) fn unwind_to_branch(&mut self, frame: FrameId) -> FrameId {
        let frames = &self.instance.frames;
        let lineage: Vec<_> = std::iter::successors(Some(frame), |frame| frames[*frame].parent).collect();
        let Some(depth) =
            lineage.iter().position(|frame| matches!(frames[*frame].state, State::Looping { .. }))
        else {
            return frame;
        };
        for pair in lineage[..depth].windows(2) {
            let (inner, scope) = (pair[0], pair[1]);
            self.instance.remove_frame(inner);
            if let State::InScope(run) = self.instance.frames[scope].state {
                self.leave_scope(run);
            }
        }
        lineage[depth - 1]
    }

    fn counter(&self, frame: FrameId, expression: &XPath) -> Result<u32, Fault> {
        let number = expression.number(&self.variables(frame), None)?;
        if f64::from(number as u32) == number {
            return Ok(number as u32);
        }
        let cause = format!("a counter must be an xsd:unsignedInt, but is {}", number_to_string(number));
        Err(Fault::standard("invalidExpressionValue", cause))
    }
}
