//! `throw`, `rethrow`, and the way of a fault to its handler.

use millrace_xml::{Node, QName};

use super::frames::{FrameId, State};
use super::instance::{Ending, Phase, ScopeRunId};
use super::machine::Progress;
use super::scope::missing_reply;
use super::{Notice, Step};
use crate::fault::is_exiting;
use crate::program::{Catch, Scope, Throw};
use crate::{ActivityId, Content, DataType, Fault, Message, Part, Program};

impl Step<'_> {
    /// The fault of a `throw`. The error is the one that comes instead.
    pub(super) fn thrown(&mut self, frame: FrameId, throw: &Throw) -> Result<Fault, Fault> {
        let fault = Fault::new(throw.name.clone(), "the process threw it");
        let Some((declared, slots)) = &throw.data else { return Ok(fault) };
        Ok(fault.with_data(declared.clone(), self.pack(frame, slots)?))
    }

    /// The fault that a scope around the frame is handling.
    pub(super) fn caught(&self, frame: FrameId, scope: ActivityId) -> Fault {
        let fault = self.instance.scope_runs[self.instance.run_around(frame, scope)].fault.clone();
        fault.expect("a scope keeps its fault while a handler runs")
    }

    /// The frame's activity has failed.
    #[cold]
    pub(super) fn raise(&mut self, frame: FrameId, fault: Fault) {
        let at = self.instance.frames[frame].at;
        let fault = fault.raised_at(self.program.describe(at));
        self.surroundings.notice(at, Notice::Faulted(&fault));
        let scope =
            self.instance.lineage(frame).skip(1).find_map(|above| match self.instance.frames[above].state {
                State::InScope(run) => Some((above, run)),
                _ => None,
            });
        match scope {
            Some((scope, run)) => self.catch_in(scope, run, fault),
            None => self.instance.end(Ending::Faulted(fault)),
        }
    }

    /// A fault has reached a scope. What it does with it must wait until its content has been terminated.
    #[cold]
    pub(super) fn catch_in(&mut self, frame: FrameId, run: ScopeRunId, fault: Fault) {
        let state = &mut self.instance.scope_runs[run];
        if self.program.scope(state.scope).exits_on_standard_fault && is_exiting(fault.name()) {
            let scope = state.scope;
            return self.instance.end(Ending::Exited(scope));
        }
        state.phase = match state.phase {
            Phase::Running | Phase::Draining => Phase::Faulting,
            Phase::HandlingFault => Phase::Escaping,
            other => other,
        };
        state.fault = Some(fault);
        self.terminate_content(frame);
    }

    /// The scope's frame has no children left, after a fault or its termination.
    #[inline(never)]
    pub(super) fn continue_handling(
        &mut self,
        frame: FrameId,
        run: ScopeRunId,
        scope: &Scope,
    ) -> Result<Progress, Fault> {
        let state = &mut self.instance.scope_runs[run];
        let mut escaping = match (state.phase, state.fault.clone(), scope.termination) {
            (Phase::Faulting, Some(fault), _)
                if let Some(catch) = select(self.program, &scope.catches, &fault) =>
            {
                state.phase = Phase::HandlingFault;
                return Ok(self.start_catch(frame, scope, catch, &fault));
            }
            (Phase::Terminating, _, Some(handler)) => {
                state.phase = Phase::HandlingTermination;
                self.eliminate_all_but(frame, scope, handler);
                return Ok(Progress::Switch(self.instance.fork(frame, handler)));
            }
            (Phase::Faulting | Phase::Escaping, fault, _) => fault,
            _ => None,
        };
        let is_doomed = state.is_doomed;
        if !is_doomed && escaping.is_none() && self.has_open_request(run) {
            escaping = Some(missing_reply().raised_at(self.program.describe(self.instance.frames[frame].at)));
        }
        if let Some(fault) = escaping.as_mut().filter(|fault| fault.name() == missing_reply().name()) {
            self.refuse_open_requests(run, fault);
        }
        self.leave_scope(frame, run, false);
        match escaping {
            _ if is_doomed => Ok(Progress::Ended),
            Some(fault) => Err(fault),
            None => Ok(Progress::Recovered),
        }
    }

    fn start_catch(&mut self, frame: FrameId, scope: &Scope, catch: &Catch, fault: &Fault) -> Progress {
        self.eliminate_all_but(frame, scope, catch.handler);
        let Some(((_, slots), (_, data))) = catch.variable.as_ref().zip(fault.data()) else {
            return Progress::Switch(self.instance.fork(frame, catch.handler));
        };
        let (handler, run) = self.spawn_scope(frame, self.instance.frames[frame].scope_run, catch.handler);
        self.instance.scope_runs[run].fault = self.unpack(handler, data, slots).err();
        Progress::Switch(handler)
    }

    /// Of all that the scope holds, only this handler can still run.
    fn eliminate_all_but(&mut self, frame: FrameId, scope: &Scope, handler: ActivityId) {
        let parts =
            scope.catches.iter().map(|catch| catch.handler).chain(scope.termination).chain([scope.body]);
        parts.filter(|part| *part != handler).for_each(|dead| self.eliminate(frame, dead));
    }
}

/// The handler that section 12.5 of the standard prefers.
fn select<'s>(program: &Program, catches: &'s [Catch], fault: &Fault) -> Option<&'s Catch> {
    let rank = |catch: &Catch| {
        let fit = match &catch.variable {
            Some((declared, _)) => fit(program, declared, fault.data()?)?,
            None => (u8::MAX, 0),
        };
        catch.name.as_ref().is_none_or(|name| name == fault.name()).then_some((catch.name.is_none(), fit))
    };
    catches
        .iter()
        .filter_map(|catch| Some((rank(catch)?, catch)))
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, catch)| catch)
}

/// How well data suits a fault variable, if at all. Less is better.
fn fit(program: &Program, wanted: &DataType, (declared, data): &(DataType, Message)) -> Option<(u8, usize)> {
    let DataType::Value(Content::Element(head)) = wanted else {
        return (wanted == declared).then_some((0, 0));
    };
    let (rank, declared): (_, QName) = match declared {
        DataType::Value(Content::Element(element)) => (0, element.clone()),
        DataType::Value(Content::Type(_)) => return None,
        // The process that catches it need not import the message.
        DataType::Message(message) => (
            1,
            match (program.definitions.message(message), &data.0[..]) {
                (Ok(message), _) => message.single_element()?.clone(),
                (Err(_), [Part::Element(document)]) => document.root_element()?.name().to_qname(),
                (Err(_), _) => return None,
            },
        ),
    };
    let actual = match &data.0[..] {
        [Part::Element(document)] => document.root_element()?.name().to_qname(),
        _ => declared,
    };
    Some((rank, program.definitions.substitution_distance(&actual, head)?))
}
