//! Which instance a message goes to: one that takes it now, one that still can, or a new one.

use super::frames::{Frame, State};
use super::inbound::is_start_of;
use super::instance::{Instance, Phase};
use super::{Address, Delivery, Key, Label, RequestId};
use crate::program::{Inbound, Kind};
use crate::{ActivityId, Fault, Program};

/// How many messages may wait in one instance.
pub(crate) const MOST_BUFFERED: usize = 1000;

pub(crate) fn too_many_waiting() -> Fault {
    Fault::engine(
        "busy",
        format_args!("{MOST_BUFFERED} messages already wait for this instance, which is the limit"),
    )
}

pub(crate) enum Destination<I> {
    Running(I),
    New,
}

/// `holders` are the instances that hold a key of the message, and `others` any that may
/// [listen without one](Instance::keyless_endpoints). Both come with the oldest first.
pub(crate) fn route<'i, I: Copy>(
    program: &Program,
    label: &Label,
    holders: &[(I, &'i Instance)],
    mut others: impl Iterator<Item = (I, &'i Instance)>,
) -> Result<Destination<I>, Fault> {
    if let Some((id, _)) =
        holders.iter().find(|(_, instance)| instance.takers(program, label).next().is_some())
    {
        return Ok(Destination::Running(*id));
    }
    if let Some((id, instance)) = holders.iter().find(|(_, instance)| instance.can_still_take(program, label))
    {
        if instance.buffer.len() >= MOST_BUFFERED {
            return Err(too_many_waiting());
        }
        return Ok(Destination::Running(*id));
    }
    let is_addressed = |inbound: &Inbound| label.address.contains(&inbound.channel.endpoint);
    if let Some((id, _)) = others.find(|(_, instance)| instance.keyless_listeners(program).any(is_addressed))
    {
        return Ok(Destination::Running(id));
    }
    let is_held = |key: &Key| holders.iter().any(|(_, instance)| instance.keys.contains(key));
    if program.start_for(label).is_some() && !program.keys_claimed_by_start(label).iter().any(is_held) {
        return Ok(Destination::New);
    }
    let keys: Vec<_> = label.keys.iter().map(|key| key.describe(program).to_string()).collect();
    Err(match (holders, keys.join(" and ")) {
        ([], keys) if keys.is_empty() => {
            Fault::engine("instanceNotFound", "Instance not found: none waits for this message")
        }
        ([], keys) => Fault::engine("instanceNotFound", format_args!("Instance not found: none has {keys}")),
        (_, keys) => Fault::engine(
            "eventUnknown",
            format_args!("Event unknown: the instance with {keys} cannot take it"),
        ),
    })
}

impl Program {
    fn start_for(&self, label: &Label) -> Option<&Inbound> {
        let mut inbounds = self.inbounds().map(|(_, inbound)| inbound);
        inbounds.find(|inbound| is_start_of(inbound, label))
    }

    /// The keys that a new instance would get from this message.
    pub(crate) fn keys_claimed_by_start(&self, label: &Label) -> Vec<Key> {
        let start = self.start_for(label);
        label.keys.iter().filter(|key| start.is_some_and(|start| key.is_used_by(start))).cloned().collect()
    }
}

impl Instance {
    /// Where it waits for a message that no key could lead to it.
    pub(crate) fn keyless_endpoints(&self, program: &Program) -> Address {
        self.keyless_listeners(program).map(|inbound| inbound.channel.endpoint).collect()
    }

    fn keyless_listeners<'p>(&self, program: &'p Program) -> impl Iterator<Item = &'p Inbound> {
        let keyless = self.listening(program).filter(move |(frame, inbound)| {
            let is_initiated = |set| self.initiated(program, self.frames[*frame].scope_run, set).is_some();
            !inbound.starts && !inbound.payload.correlations.iter().any(|used| is_initiated(used.set))
        });
        keyless.map(|(_, inbound)| inbound)
    }

    #[inline]
    pub(crate) fn has_buffered(&self) -> bool {
        !self.buffer.is_empty()
    }

    /// Takes back the buffered messages that it can no longer take, for the driver to route again.
    pub(crate) fn take_stranded(&mut self, program: &Program) -> Vec<Delivery> {
        let buffer = std::mem::take(&mut self.buffer).into_iter();
        let (kept, stranded): (Vec<_>, _) =
            buffer.partition(|delivery| self.can_still_take(program, &delivery.label));
        self.buffer = kept.into();
        stranded
    }

    /// Takes back a buffered message whose sender has given up.
    pub(crate) fn withdraw(&mut self, request: RequestId) {
        self.buffer.retain(|delivery| delivery.label.request != request);
    }

    /// Conditions are never evaluated ahead, so doubt means yes.
    fn can_still_take(&self, program: &Program, label: &Label) -> bool {
        let mut addressed =
            program.inbounds().filter(|(_, inbound)| label.address.contains(&inbound.channel.endpoint));
        self.ending.is_none()
            && addressed.any(|(id, inbound)| {
                self.frames.iter().any(|frame| {
                    self.way_to(program, frame, id).is_some_and(|ahead| {
                        // A set whose scope lies ahead starts afresh.
                        let is_lasting =
                            |set| !program.holds(ahead, program.slot(program.set(set).slot).scope);
                        let lasting = inbound.payload.correlations.iter().filter(|used| is_lasting(used.set));
                        self.agrees(program, frame.scope_run, lasting, &label.keys)
                    })
                })
            })
    }

    /// The activity that the frame may yet run, and that holds `target`.
    fn way_to(&self, program: &Program, frame: &Frame, target: ActivityId) -> Option<ActivityId> {
        let activity = program.activity(frame.at);
        let mut ahead = Vec::new();
        match (frame.state, &activity.kind) {
            (State::Vacant | State::Dying(_), _) => return None,
            (State::Waiting(_), Kind::OnAlarm(..) | Kind::EventAlarm(_))
            | (State::Starting | State::Joining | State::Listening, _) => ahead.push(frame.at),
            (State::Looping(progress), Kind::ForEach(for_each)) if progress.unstarted() > 0 => {
                ahead.push(for_each.scope)
            }
            (State::Entering(run) | State::InScope(run), Kind::Scope(scope)) => {
                let run = &self.scope_runs[run];
                let may_begin = matches!(frame.state, State::Entering(_)) || self.start.is_some();
                ahead.extend(std::iter::once(&scope.body).chain(&scope.events).filter(|_| may_begin));
                if matches!(
                    run.phase,
                    Phase::Running | Phase::Draining | Phase::Faulting | Phase::Terminating
                ) {
                    let handlers = scope.catches.iter().map(|catch| catch.handler);
                    ahead.extend(handlers.chain(scope.termination).chain(scope.compensation));
                }
                let installed = run.completed.iter().map(|inner| self.scope_runs[*inner].scope);
                ahead.extend(installed.filter_map(|inner| compensation_around(program, inner, target)));
                if run.is_doomed {
                    return ahead.into_iter().find(|ahead| program.holds(*ahead, target));
                }
            }
            (State::Compensating(run), _) => {
                let waiting =
                    std::iter::successors(Some(run), |run| self.scope_runs[*run].next_to_compensate);
                ahead.extend(
                    waiting
                        .filter_map(|run| compensation_around(program, self.scope_runs[run].scope, target)),
                );
            }
            _ => {}
        }
        let later = std::iter::successors(activity.next, |next| program.activity(*next).next);
        let repeated =
            |id| if let Kind::Until(looped) = &program.activity(id).kind { looped.body } else { id };
        ahead.into_iter().chain(later).map(repeated).find(|ahead| program.holds(*ahead, target))
    }
}

/// The compensation handler within `scope` that holds `target`.
fn compensation_around(program: &Program, scope: ActivityId, target: ActivityId) -> Option<ActivityId> {
    program.enclosing(target).take_while(|around| program.holds(scope, *around)).find_map(|around| {
        let Kind::Scope(owner) = &program.activity(around).kind else { return None };
        owner.compensation.filter(|handler| program.holds(*handler, target))
    })
}
