//! Moves frames from activity to activity.

use std::sync::Arc;

use elsa::FrozenVec;
use millrace_xml::Document;
use millrace_xml::xpath::XPath;

use super::frames::{FrameId, State};
use super::instance::{Ending, ScopeRunId};
use super::{Effect, Event, Instance, Surroundings};
use crate::program::{Kind, Loop};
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
    pub(super) surroundings: &'a dyn Surroundings,
    /// The trees that functions have made, which must outlive their expression.
    pub(super) scratch: FrozenVec<Arc<Document>>,
    budget: u32,
}

/// What follows when an activity has done what it can for now.
pub(super) enum Progress {
    Completed,
    /// A scope has completed by its fault handler.
    Recovered,
    /// A scope that was terminated has nothing more to do.
    Ended,
    /// The same frame goes on with this activity.
    Descend(ActivityId),
    /// This other frame goes on.
    Switch(FrameId),
    Waiting,
}

impl<'a> Step<'a> {
    #[inline]
    pub(crate) fn new(
        program: &'a Program,
        instance: &'a mut Instance,
        board: &'a mut Blackboard,
        surroundings: &'a dyn Surroundings,
    ) -> Self {
        Self { program, instance, board, surroundings, scratch: FrozenVec::new(), budget: BUDGET }
    }

    #[inline(always)]
    pub fn accept(&mut self, event: Event) {
        let (frame, outcome) = match event {
            Event::Start(delivery) => {
                self.instance.reset();
                self.instance.start = Some(delivery);
                let frame = self.instance.add_frame(None, ActivityId::PROCESS, None);
                return self.instance.ready.push(frame);
            }
            Event::Deliver(delivery) => {
                self.instance.has_chores = true;
                return self.instance.buffer.push_back(delivery);
            }
            Event::Resume => return self.instance.ready.extend(self.instance.yielded.drain(..).rev()),
            Event::PipeletReturned { ticket, records, failures } => {
                let Some(frame) = self.instance.holder_of(ticket) else { return };
                (frame, self.pipelet_returned(frame, &records, failures))
            }
            Event::PartnerAnswered { ticket, answer } => {
                let Some(frame) = self.instance.holder_of(ticket) else { return };
                (frame, answer.and_then(|message| self.partner_answered(frame, &message)))
            }
            Event::TimerFired { ticket, due } => {
                let Some(frame) = self.instance.holder_of(ticket) else { return };
                (frame, self.timer_fired(frame, due))
            }
        };
        outcome.unwrap_or_else(|fault| self.raise(frame, fault));
    }

    /// Runs the instance up to its next effect. `None` once all of it waits, has yielded or has ended.
    #[inline(always)]
    pub fn next_effect(&mut self, observer: &mut impl Observer) -> Option<Effect> {
        loop {
            if self.instance.has_chores
                && let Some(effect) = self.do_chores()
            {
                return Some(effect);
            }
            let ready = self.instance.ready.pop()?;
            let Some(frame) = self.run(ready, observer) else { continue };
            let at = self.instance.frames[frame].at;
            let effect = match &self.program.activity(at).kind {
                Kind::Pipelet(call) => self.call_pipelet(frame, at, call),
                Kind::Reply(reply) => self.reply(frame, reply),
                Kind::Invoke(invoke) => self.invoke(frame, invoke),
                _ => continue,
            };
            match effect {
                Ok(effect) => return Some(effect),
                Err(fault) => self.raise(frame, fault),
            }
        }
    }

    #[inline(never)]
    fn do_chores(&mut self) -> Option<Effect> {
        if self.instance.outbox.is_empty() {
            self.sort_buffer();
            self.pass_isolation_on();
        }
        let effect = self.instance.outbox.pop_front();
        self.instance.has_chores = effect.is_some();
        effect
    }

    /// Runs activities that need nothing from outside. Gives the frame that then stands at one that does.
    #[inline(always)]
    fn run(&mut self, mut frame: FrameId, observer: &mut impl Observer) -> Option<FrameId> {
        if self.instance.frames[frame].state == State::Completed {
            frame = self.complete(frame)?;
        }
        loop {
            let Some(budget) = self.budget.checked_sub(1) else {
                self.make_way(frame);
                return None;
            };
            self.budget = budget;
            let (at, state) = (self.instance.frames[frame].at, &self.instance.frames[frame].state);
            if matches!(state, State::Starting | State::Entering(_)) {
                observer.starting(at);
            }
            let progress = match &self.program.activity(at).kind {
                Kind::Pipelet(_) | Kind::Reply(_) | Kind::Invoke(_) => return Some(frame),
                Kind::Empty => Ok(Progress::Completed),
                Kind::Exit => {
                    self.instance.end(Ending::Exited(at));
                    return None;
                }
                Kind::Sequence(children) => Ok(Progress::Descend(children[0])),
                Kind::If { branches, otherwise } => self.choose(frame, branches, *otherwise),
                Kind::Scope(scope) => self.scope(frame, scope),
                Kind::ForEach(for_each) => self.for_each(frame, for_each),
                Kind::Assign(assign) => self.assign(frame, assign).map(|()| Progress::Completed),
                Kind::Receive(inbound) => self.receive(frame, inbound),
                rarer => self.run_rarer(frame, rarer),
            };
            frame = match progress {
                Ok(Progress::Completed) => self.complete(frame)?,
                Ok(Progress::Descend(child)) => {
                    self.instance.frames[frame].at = child;
                    frame
                }
                Ok(Progress::Switch(other)) => other,
                Ok(Progress::Waiting) => return None,
                Ok(Progress::Recovered) => self.move_on(frame, false)?,
                Ok(Progress::Ended) => self.end_frame(frame, false)?,
                Err(fault) => {
                    self.raise(frame, fault);
                    return None;
                }
            };
        }
    }

    /// Apart from [`run`](Self::run), which must stay small for pipelines.
    #[inline(never)]
    fn run_rarer(&mut self, frame: FrameId, kind: &Kind) -> Result<Progress, Fault> {
        let has_forked = self.instance.frames[frame].state == State::Forked;
        match kind {
            Kind::While(looped) => self.repeat_if(frame, looped, true),
            Kind::RepeatUntil(body) => Ok(Progress::Descend(*body)),
            Kind::Until(looped) => self.repeat_if(frame, looped, false),
            Kind::Linked(linked) if has_forked => self.fire_links(frame, linked),
            Kind::Linked(linked) => self.join(frame, linked),
            _ if has_forked => Ok(Progress::Completed),
            Kind::Flow { branches, links } => Ok(self.flow(frame, branches, links)),
            Kind::Pick(branches) => self.pick(frame, branches),
            Kind::Wait(timer) => self.set_timer(frame, timer).map(|()| Progress::Waiting),
            Kind::Throw(throw) => Err(self.thrown(frame, throw)?),
            Kind::Rethrow(scope) => Err(self.caught(frame, *scope)),
            Kind::Compensate { owner, target } => Ok(self.compensate(frame, *owner, *target)),
            _ => unreachable!("a frame at a message or an alarm waits, and is never ready"),
        }
    }

    #[inline(always)]
    fn choose(
        &mut self,
        frame: FrameId,
        branches: &[(XPath, ActivityId)],
        otherwise: Option<ActivityId>,
    ) -> Result<Progress, Fault> {
        let (variables, mut chosen) = (self.variables(frame), otherwise);
        for (condition, branch) in branches {
            if condition.boolean(&variables, None)? {
                chosen = Some(*branch);
                break;
            }
        }
        if !self.program.links.is_empty() {
            let all = branches.iter().map(|(_, branch)| *branch).chain(otherwise);
            all.filter(|branch| Some(*branch) != chosen).for_each(|dead| self.eliminate(frame, dead));
        }
        Ok(chosen.map_or(Progress::Completed, Progress::Descend))
    }

    fn repeat_if(&self, frame: FrameId, looped: &Loop, wanted: bool) -> Result<Progress, Fault> {
        let repeats = looped.condition.boolean(&self.variables(frame), None)? == wanted;
        Ok(if repeats { Progress::Descend(looped.body) } else { Progress::Completed })
    }

    /// The frame that used the budget up goes last, so that it cannot starve those beside it.
    #[cold]
    fn make_way(&mut self, frame: FrameId) {
        let Instance { ready, yielded, .. } = self.instance;
        yielded.extend(ready.drain(..).rev().chain([frame]));
    }

    /// Lets a frame go on whose activity has completed outside [`run`](Self::run).
    #[inline]
    pub(super) fn go_on(&mut self, frame: FrameId) {
        self.instance.frames[frame].state = State::Completed;
        self.instance.ready.push(frame);
    }

    #[inline(always)]
    fn complete(&mut self, frame: FrameId) -> Option<FrameId> {
        self.move_on(frame, true)
    }

    /// The frame's activity has completed. Gives the frame that has the next thing to run, if any.
    #[inline(always)]
    fn move_on(&mut self, id: FrameId, has_succeeded: bool) -> Option<FrameId> {
        let frame = &mut self.instance.frames[id];
        let Some(next) = self.program.activity(frame.at).next else {
            return self.end_frame(id, has_succeeded);
        };
        (frame.at, frame.state) = (next, State::Starting);
        Some(id)
    }

    /// Removes a frame, and gives its parent if that can go on now.
    #[inline(always)]
    fn end_frame(&mut self, frame: FrameId, has_succeeded: bool) -> Option<FrameId> {
        let (at, parent) = (self.instance.frames[frame].at, self.instance.frames[frame].parent);
        self.instance.remove_frame(frame);
        let Some(parent) = parent else {
            self.instance.end(Ending::Completed);
            return None;
        };
        self.child_ended(parent, at, has_succeeded)
    }

    /// `at` is where the child stood last.
    #[inline(always)]
    pub(super) fn child_ended(
        &mut self,
        parent: FrameId,
        at: ActivityId,
        has_succeeded: bool,
    ) -> Option<FrameId> {
        match self.instance.frames[parent].state {
            State::Looping(_) => return self.branch_ended(parent, has_succeeded),
            State::InScope(run) => self.note_end_in_scope(parent, run, at),
            State::Dying(held) if !self.instance.frames[parent].has_children() => {
                return self.bury(parent, held);
            }
            _ => {}
        }
        Some(parent).filter(|parent| !self.instance.frames[*parent].has_children())
    }

    #[inline(never)]
    fn bury(&mut self, frame: FrameId, held: Option<ScopeRunId>) -> Option<FrameId> {
        held.and_then(|run| self.finish_compensation(run));
        self.end_frame(frame, false)
    }
}
