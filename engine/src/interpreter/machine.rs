//! Moves frames from activity to activity.

use millrace_xml::xpath::XPath;

use super::instance::{Ending, FrameId, State};
use super::{Effect, Event, Instance};
use crate::program::Kind;
use crate::{ActivityId, Blackboard, Fault, Program};

/// How many activities one step may start. An endless loop then starves nobody, and can time out.
const BUDGET: u32 = 8192;

/// Is told of each activity as it starts, for profiles and traces.
pub trait Observer {
    fn starting(&mut self, activity: ActivityId);
}

/// The observer that costs nothing.
impl Observer for () {
    fn starting(&mut self, _: ActivityId) {}
}

/// An instance at work: [`accept`](Self::accept) an event, then take [effects](Self::next_effect)
/// until there are none. A driver that can answer an effect at once accepts the answer in between.
pub struct Step<'a> {
    pub(super) program: &'a Program,
    pub instance: &'a mut Instance,
    pub board: &'a mut Blackboard,
    budget: u32,
}

impl<'a> Step<'a> {
    #[inline]
    pub fn new(program: &'a Program, instance: &'a mut Instance, board: &'a mut Blackboard) -> Self {
        Self { program, instance, board, budget: BUDGET }
    }

    #[inline(always)]
    pub fn accept(&mut self, event: Event) {
        match event {
            Event::Start { request, message } => {
                self.instance.reset();
                self.instance.inbox = Some((request, message));
                let frame = self.instance.add_frame(None, ActivityId::PROCESS, None);
                self.instance.ready.push(frame);
            }
            Event::PipeletReturned { ticket, records, failures } => {
                let Some(frame) = self.instance.holder_of(ticket) else { return };
                let outcome = self.pipelet_returned(frame, &records, failures);
                outcome.unwrap_or_else(|fault| self.raise(frame, fault));
            }
            Event::PartnerAnswered { ticket, answer } => match (self.instance.holder_of(ticket), answer) {
                (Some(frame), Ok(message)) => self.partner_answered(frame, message),
                (Some(frame), Err(fault)) => self.raise(frame, fault),
                (None, _) => {}
            },
            Event::Resume => self.instance.ready.extend(self.instance.yielded.drain(..).rev()),
        }
    }

    /// Runs the instance up to its next effect. `None` once all of it waits, has yielded or has ended.
    #[inline(always)]
    pub fn next_effect(&mut self, observer: &mut impl Observer) -> Option<Effect> {
        loop {
            let ready = self.instance.ready.pop()?;
            let Some(frame) = self.run(ready, observer) else { continue };
            let at = self.instance.frames[frame].at;
            let effect = match &self.program.activity(at).kind {
                Kind::Pipelet(call) => self.call_pipelet(frame, at, call),
                Kind::Reply { endpoint, parts } => self.reply(frame, *endpoint, parts),
                Kind::Invoke { endpoint, input, .. } => self.invoke(frame, *endpoint, input),
                _ => continue,
            };
            match effect {
                Ok(effect) => return Some(effect),
                Err(fault) => self.raise(frame, fault),
            }
        }
    }

    /// Runs activities that need nothing from outside. Gives the frame that then stands at one that does.
    #[inline(always)]
    fn run(&mut self, mut frame: FrameId, observer: &mut impl Observer) -> Option<FrameId> {
        if self.instance.frames[frame].state == State::Completed {
            frame = self.complete(frame)?;
        }
        loop {
            let Some(budget) = self.budget.checked_sub(1) else {
                self.instance.yielded.push(frame);
                return None;
            };
            self.budget = budget;
            let (at, state) = (self.instance.frames[frame].at, &self.instance.frames[frame].state);
            if !matches!(state, State::Looping { .. }) {
                observer.starting(at);
            }
            let progress = match &self.program.activity(at).kind {
                Kind::Pipelet(_) | Kind::Reply { .. } | Kind::Invoke { .. } => return Some(frame),
                Kind::Empty => Ok(Progress::Completed),
                Kind::Exit => {
                    self.instance.end(Ending::Exited(at));
                    return None;
                }
                Kind::Sequence(children) => Ok(Progress::Descend(children[0])),
                Kind::If { branches, otherwise } => self.choose(frame, branches, *otherwise),
                Kind::Scope(scope) => self.enter_scope(frame, scope),
                Kind::ForEach(for_each) => self.for_each(frame, for_each),
                Kind::Assign(copies) => self.assign(frame, copies).map(|()| Progress::Completed),
                Kind::Receive { endpoint, parts } => Ok(self.receive(frame, *endpoint, parts)?),
            };
            match progress {
                Ok(Progress::Completed) => frame = self.complete(frame)?,
                Ok(Progress::Descend(child)) => self.instance.frames[frame].at = child,
                Ok(Progress::Switch(other)) => frame = other,
                Err(fault) => {
                    self.raise(frame, fault);
                    return None;
                }
            }
        }
    }

    fn choose(
        &self,
        frame: FrameId,
        branches: &[(XPath, ActivityId)],
        otherwise: Option<ActivityId>,
    ) -> Result<Progress, Fault> {
        let variables = self.variables(frame);
        for (condition, branch) in branches {
            if condition.boolean(&variables, None)? {
                return Ok(Progress::Descend(*branch));
            }
        }
        Ok(otherwise.map_or(Progress::Completed, Progress::Descend))
    }

    /// Lets a frame go on whose activity has completed outside [`run`](Self::run).
    #[inline]
    pub(super) fn go_on(&mut self, frame: FrameId) {
        self.instance.frames[frame].state = State::Completed;
        self.instance.ready.push(frame);
    }

    /// The frame's activity has completed. Gives the frame that has the next thing to run, if any.
    #[inline(always)]
    fn complete(&mut self, mut id: FrameId) -> Option<FrameId> {
        loop {
            let frame = &mut self.instance.frames[id];
            if let Some(next) = self.program.activity(frame.at).next {
                (frame.at, frame.state) = (next, State::Starting);
                return Some(id);
            }
            let parent = frame.parent;
            self.instance.remove_frame(id);
            let Some(parent) = parent else {
                self.end_process();
                return None;
            };
            id = parent;
            match self.instance.frames[id].state {
                State::InScope(run) => self.leave_scope(run),
                _ => return self.branch_completed(id).then_some(id),
            }
        }
    }

    fn end_process(&mut self) {
        if self.instance.open_requests.is_empty() {
            return self.instance.end(Ending::Completed);
        }
        let fault = Fault::standard("missingReply", "the process ended without a reply");
        self.instance.end(Ending::Faulted(fault.raised_at(self.program.describe(ActivityId::PROCESS))));
    }

    /// No program has a fault handler, so every fault reaches the process and ends it.
    #[cold]
    fn raise(&mut self, frame: FrameId, fault: Fault) {
        let fault = fault.raised_at(self.program.describe(self.instance.frames[frame].at));
        self.instance.end(Ending::Faulted(fault));
    }
}

/// What follows when an activity has done what it can for now.
pub(super) enum Progress {
    Completed,
    /// The same frame goes on with this child activity.
    Descend(ActivityId),
    /// This other frame goes on.
    Switch(FrameId),
}
