//! `flow`, links and dead-path elimination.

use millrace_xml::NodeRef;
use millrace_xml::xpath::{Environment, EvaluationError, Value};
use serde::{Deserialize, Serialize};

use super::Step;
use super::frames::{FrameId, State};
use super::machine::Progress;
use crate::program::{LinkId, Linked};
use crate::{ActivityId, Fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LinkState {
    Undecided,
    /// Undecided, and this frame has waited for it.
    Awaited(FrameId),
    /// Decided in an isolated scope that has not ended.
    Withheld(bool, Option<FrameId>),
    Decided(bool),
}

impl Step<'_> {
    /// Its branches run in their order, each until it waits.
    pub(super) fn flow(&mut self, frame: FrameId, branches: &[ActivityId], links: &[LinkId]) -> Progress {
        links.iter().for_each(|link| *self.link_mut(frame, *link) = LinkState::Undecided);
        self.instance.frames[frame].state = State::Forked;
        for branch in branches.iter().rev() {
            let child = self.instance.fork(frame, *branch);
            self.instance.ready.push(child);
        }
        Progress::Waiting
    }

    pub(super) fn join(&mut self, frame: FrameId, linked: &Linked) -> Result<Progress, Fault> {
        if self.awaits_links(frame, &linked.incoming) {
            self.instance.frames[frame].state = State::Joining;
            return Ok(Progress::Waiting);
        }
        let links = Links { step: self, frame };
        let may_run = match &linked.join {
            Some(condition) => condition.boolean(&links, None)?,
            None => linked.incoming.is_empty() || linked.incoming.iter().any(|link| links.is_true(*link)),
        };
        if may_run {
            self.instance.frames[frame].state = State::Forked;
            return Ok(Progress::Switch(self.instance.fork(frame, linked.body)));
        }
        if !linked.suppresses_failure {
            return Err(Fault::standard("joinFailure", "the join condition is false"));
        }
        self.eliminate(frame, self.instance.frames[frame].at);
        Ok(Progress::Completed)
    }

    /// Whether any of the links is undecided. If so, the frame is woken when one has been decided.
    pub(super) fn awaits_links(&mut self, frame: FrameId, links: &[LinkId]) -> bool {
        // Links tend to be decided in their order, so waiting for the last wakes the frame least often.
        links.iter().rev().any(|link| {
            match self.link_mut(frame, *link) {
                LinkState::Decided(_) => return false,
                LinkState::Withheld(_, waiter) => *waiter = Some(frame),
                undecided => *undecided = LinkState::Awaited(frame),
            }
            self.instance.awaiting_links.insert(frame);
            true
        })
    }

    /// The activity has completed.
    pub(super) fn fire_links(&mut self, frame: FrameId, linked: &Linked) -> Result<Progress, Fault> {
        let earlier = self.instance.ready.len();
        for (link, condition) in &linked.outgoing {
            let truth = condition.as_ref().map(|condition| condition.boolean(&self.variables(frame), None));
            self.decide(frame, self.instance.frames[frame].at, *link, truth.transpose()?.unwrap_or(true));
        }
        self.instance.ready[earlier..].reverse();
        Ok(Progress::Completed)
    }

    /// An activity will do nothing more, so the links that leave it and are undecided become false.
    pub(super) fn eliminate(&mut self, frame: FrameId, activity: ActivityId) {
        self.program
            .activity(activity)
            .leaving
            .iter()
            .for_each(|link| self.decide(frame, activity, *link, false));
    }

    /// Only the first decision counts. `by` is the activity on whose behalf it is made.
    fn decide(&mut self, frame: FrameId, by: ActivityId, link: LinkId, truth: bool) {
        let is_withheld = self.program.link(link).isolation.is_some_and(|scope| scope < by);
        let state = self.link_mut(frame, link);
        let (truth, waiter) = match *state {
            LinkState::Undecided => (truth, None),
            LinkState::Awaited(waiter) => (truth, Some(waiter)),
            LinkState::Withheld(truth, waiter) => (truth, waiter),
            LinkState::Decided(_) => return,
        };
        *state = if is_withheld { LinkState::Withheld(truth, waiter) } else { LinkState::Decided(truth) };
        // The waiter may have been terminated since. One that has its place now only looks at its links again.
        if let Some(waiter) =
            waiter.filter(|waiter| !is_withheld && self.instance.awaiting_links.remove(waiter))
        {
            self.instance.ready.push(waiter);
        }
    }

    fn link_mut(&mut self, frame: FrameId, link: LinkId) -> &mut LinkState {
        let link = self.program.link(link);
        let run = self.instance.run_around(frame, link.scope);
        &mut self.instance.scope_runs[run].links[link.offset]
    }
}

/// What a join condition sees.
struct Links<'s, 'a> {
    step: &'s Step<'a>,
    frame: FrameId,
}

impl Links<'_, '_> {
    fn is_true(&self, link: LinkId) -> bool {
        let (instance, link) = (&self.step.instance, self.step.program.link(link));
        instance.scope_runs[instance.run_around(self.frame, link.scope)].links[link.offset]
            == LinkState::Decided(true)
    }
}

impl<'a> Environment<'a> for Links<'_, '_> {
    type Node = NodeRef<'a>;
    type Error = EvaluationError;

    fn variable(&self, link: u32) -> Result<Value<'a, NodeRef<'a>>, EvaluationError> {
        Ok(Value::Boolean(self.is_true(LinkId(link))))
    }
}
