//! Moves frames from activity to activity.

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

/// All that one step reads and changes.
pub struct Step<'a> {
    pub program: &'a Program,
    pub instance: &'a mut Instance,
    pub board: &'a mut Blackboard,
    /// The step appends to these.
    pub effects: &'a mut Vec<Effect>,
    pub observer: Option<&'a mut dyn Observer>,
}

/// What follows when an activity has done what it can for now.
pub(super) enum Progress {
    Completed,
    /// The same frame goes on with this child activity.
    Descend(ActivityId),
    /// This other frame goes on.
    Switch(FrameId),
    Blocked,
}

impl Step<'_> {
    /// Applies `event`, and runs the instance until all of it waits, has yielded or has ended.
    #[inline]
    pub fn apply(mut self, event: Event) {
        let mut budget = BUDGET;
        if let Some((frame, progress)) = self.accept(event) {
            self.drive(frame, progress, &mut budget);
        }
        while let Some(frame) = self.instance.ready.pop() {
            self.drive(frame, Ok(Progress::Switch(frame)), &mut budget);
        }
    }

    #[inline]
    fn accept(&mut self, event: Event) -> Option<(FrameId, Result<Progress, Fault>)> {
        match event {
            Event::Start { request, message } => {
                self.instance.reset();
                self.instance.inbox = Some((request, message));
                let frame = self.instance.add_frame(None, ActivityId::PROCESS, None);
                Some((frame, Ok(Progress::Switch(frame))))
            }
            Event::PipeletReturned { ticket, records, failures } => {
                let frame = self.instance.holder_of(ticket)?;
                Some((frame, self.pipelet_returned(frame, &records, failures)))
            }
            Event::PartnerAnswered { ticket, answer } => {
                let frame = self.instance.holder_of(ticket)?;
                Some((frame, answer.map(|message| self.partner_answered(frame, message))))
            }
            Event::Resume => {
                let instance = &mut *self.instance;
                instance.ready.extend(instance.yielded.drain(..).rev());
                None
            }
        }
    }

    fn drive(&mut self, mut frame: FrameId, mut progress: Result<Progress, Fault>, budget: &mut u32) {
        loop {
            match progress {
                Ok(Progress::Completed) => match self.complete(frame) {
                    Some(next) => frame = next,
                    None => return,
                },
                Ok(Progress::Descend(child)) => self.move_to(frame, child),
                Ok(Progress::Switch(other)) => frame = other,
                Ok(Progress::Blocked) => return,
                Err(fault) => return self.raise(frame, fault),
            }
            if *budget == 0 {
                return self.instance.yielded.push(frame);
            }
            *budget -= 1;
            progress = self.run(frame);
        }
    }

    #[inline]
    fn run(&mut self, frame: FrameId) -> Result<Progress, Fault> {
        let at = self.instance.frames[frame].at;
        if let Some(observer) = &mut self.observer
            && matches!(self.instance.frames[frame].state, State::Starting | State::StartingBranch(_))
        {
            observer.starting(at);
        }
        match &self.program.activity(at).kind {
            Kind::Empty => Ok(Progress::Completed),
            Kind::Exit => {
                self.instance.end(Ending::Exited);
                Ok(Progress::Blocked)
            }
            Kind::Sequence(children) => {
                Ok(children.first().copied().map_or(Progress::Completed, Progress::Descend))
            }
            Kind::If { branches, otherwise } => {
                let variables = self.variables(frame);
                for (condition, branch) in branches {
                    if condition.boolean(&variables, None)? {
                        return Ok(Progress::Descend(*branch));
                    }
                }
                Ok(otherwise.map_or(Progress::Completed, Progress::Descend))
            }
            Kind::Scope(scope) => self.enter_scope(frame, scope),
            Kind::ForEach(for_each) => self.for_each(frame, for_each),
            Kind::Assign(copies) => self.assign(frame, copies).map(|()| Progress::Completed),
            Kind::Receive { endpoint, parts } => Ok(self.receive(frame, *endpoint, parts)),
            Kind::Reply { endpoint, parts } => self.reply(frame, *endpoint, parts),
            Kind::Invoke { endpoint, input, .. } => self.invoke(frame, *endpoint, input),
            Kind::Pipelet(call) => self.call_pipelet(frame, call),
        }
    }

    /// The frame's activity has completed. Gives the frame that has the next thing to run, if any.
    #[inline]
    fn complete(&mut self, mut frame: FrameId) -> Option<FrameId> {
        loop {
            if let Some(next) = self.successor(frame) {
                self.move_to(frame, next);
                return Some(frame);
            }
            let parent = self.instance.frames[frame].parent;
            self.instance.frames[frame].state = State::Starting;
            self.instance.frames.release(frame);
            let Some(parent) = parent else {
                self.end_process();
                return None;
            };
            frame = parent;
            match self.instance.frames[frame].state {
                State::InScope(run) => self.leave_scope(run),
                _ => return self.branch_completed(frame).then_some(frame),
            }
        }
    }

    /// The activity that follows the frame's, within its root.
    #[inline]
    fn successor(&self, frame: FrameId) -> Option<ActivityId> {
        let frame = &self.instance.frames[frame];
        let mut completed = frame.at;
        while completed != frame.root {
            let activity = self.program.activity(completed);
            if activity.next.is_some() {
                return activity.next;
            }
            completed = activity.parent?;
        }
        None
    }

    #[inline]
    fn move_to(&mut self, frame: FrameId, activity: ActivityId) {
        let frame = &mut self.instance.frames[frame];
        (frame.at, frame.state) = (activity, State::Starting);
    }

    fn end_process(&mut self) {
        let ending = match self.instance.open_requests.is_empty() {
            true => Ending::Completed,
            false => {
                let fault = Fault::standard("missingReply", "the process ended without a reply");
                Ending::Faulted(fault.raised_at(self.program.describe(ActivityId::PROCESS)))
            }
        };
        self.instance.end(ending);
    }

    /// No program has a fault handler, so every fault reaches the process and ends it.
    #[cold]
    fn raise(&mut self, frame: FrameId, fault: Fault) {
        let fault = fault.raised_at(self.program.describe(self.instance.frames[frame].at));
        self.instance.end(Ending::Faulted(fault));
    }
}
