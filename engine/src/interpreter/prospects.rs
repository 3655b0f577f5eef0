//! Which instance a message goes to: one that takes it now, one that still can, or a new one.

use super::frames::{Frame, State};
use super::inbound::is_start_of;
use super::instance::{Instance, Phase};
use super::{Address, Delivery, Key, Label, RequestId};
use crate::program::{Initiate, Kind};
use crate::store::KeyRow;
use crate::{ActivityId, Endpoint, Fault, Program};

/// How many messages may wait in one instance.
pub(crate) const MOST_BUFFERED: usize = 1000;

pub(crate) fn too_many_waiting() -> Fault {
    Fault::engine(
        "busy",
        format_args!("{MOST_BUFFERED} messages already wait for this instance, which is the limit"),
    )
}

/// What an instance would do with a message for a key that it holds. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prospect {
    Now,
    Later,
    Never,
}

pub(crate) enum Destination<I> {
    Running(I),
    New,
}

/// Routes among instances that are all at hand, and come with the oldest first.
pub(crate) fn route<'i, I: Copy>(
    program: &Program,
    label: &Label,
    mut instances: impl Iterator<Item = (I, &'i Instance)> + Clone,
) -> Result<Destination<I>, Fault> {
    let holders = instances.clone().filter(|(_, it)| label.keys.iter().any(|key| it.keys.contains(key)));
    let prospects = holders.clone().map(|(id, instance)| (instance.prospect(program, label), id, instance));
    let best = prospects.min_by_key(|(prospect, ..)| *prospect);
    match best {
        Some((Prospect::Later, _, instance)) if instance.is_full() => return Err(too_many_waiting()),
        Some((Prospect::Now | Prospect::Later, id, _)) => return Ok(Destination::Running(id)),
        _ => {}
    }
    if let Some((id, _)) = instances.find(|(_, it)| it.listens_without_key(program, &label.address)) {
        return Ok(Destination::Running(id));
    }
    let is_free = |(key, _): &(Key, Initiate)| holders.clone().all(|(_, holder)| !holder.keys.contains(key));
    if program.claims_of_start(label).is_some_and(|claims| claims.iter().all(is_free)) {
        return Ok(Destination::New);
    }
    let keys = Vec::from_iter(label.keys.iter().map(|key| key.to_row(program)));
    Err(if best.is_some() { unknown_event("the instance", &keys, "") } else { not_found(&keys) })
}

pub(crate) fn not_found(keys: &[KeyRow]) -> Fault {
    match keys {
        [] => Fault::engine("instanceNotFound", "Instance not found: none waits for this message"),
        _ => Fault::engine("instanceNotFound", format_args!("Instance not found: none has {}", listed(keys))),
    }
}

/// `condition` is what else there is to say of the holder.
pub(crate) fn unknown_event(holder: &str, keys: &[KeyRow], condition: &str) -> Fault {
    let cause = format_args!("Event unknown: {holder} with {} cannot take it{condition}", listed(keys));
    Fault::engine("eventUnknown", cause)
}

fn listed(keys: &[KeyRow]) -> String {
    Vec::from_iter(keys.iter().map(KeyRow::to_string)).join(" and ")
}

impl Program {
    /// The keys that a new instance would get from this message, if it can start one.
    pub(crate) fn claims_of_start(&self, label: &Label) -> Option<Vec<(Key, Initiate)>> {
        let (_, start) = self.inbounds().find(|(_, inbound)| is_start_of(inbound, label))?;
        Some(label.keys.iter().filter_map(|key| Some((key.clone(), key.use_by(start)?))).collect())
    }

    /// Whether an instance that has begun can take a message at this address.
    pub(crate) fn continues_at(&self, address: &Address) -> bool {
        self.inbounds().any(|(_, inbound)| !inbound.starts && address.contains(&inbound.channel.endpoint))
    }
}

impl Instance {
    pub(crate) fn prospect(&self, program: &Program, label: &Label) -> Prospect {
        match self.takers(program, label).next() {
            Some(_) => Prospect::Now,
            None if self.can_still_take(program, label) => Prospect::Later,
            None => Prospect::Never,
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.buffer.len() >= MOST_BUFFERED
    }

    /// The keys that it holds, or will once it has taken its start message.
    pub(crate) fn claims(&self, program: &Program) -> impl Iterator<Item = Key> {
        let ahead = self.start.iter().filter(|_| self.ending.is_none());
        let ahead = ahead.flat_map(|start| program.claims_of_start(&start.label)).flatten();
        self.keys.iter().cloned().chain(ahead.map(|(key, _)| key))
    }

    /// Where it waits for a message that no key could lead to it.
    pub(crate) fn keyless_endpoints(&self, program: &Program) -> impl Iterator<Item = Endpoint> {
        let keyless = self.listening(program).filter(move |(frame, inbound)| {
            let is_initiated = |set| self.initiated(program, self.frames[*frame].scope_run, set).is_some();
            !inbound.starts && !inbound.payload.correlations.iter().any(|used| is_initiated(used.set))
        });
        keyless.map(|(_, inbound)| inbound.channel.endpoint)
    }

    pub(crate) fn listens_without_key(&self, program: &Program, address: &Address) -> bool {
        self.keyless_endpoints(program).any(|endpoint| address.contains(&endpoint))
    }

    /// The messages that no activity has taken yet, the oldest first.
    pub(crate) fn buffered(&self) -> impl Iterator<Item = &Label> {
        self.buffer.iter().map(|delivery| &delivery.label)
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
