//! Takes messages: who listens, who gets which, and the requests that then wait for a reply.

use serde::{Deserialize, Serialize};

use super::frames::{FrameId, State};
use super::instance::{Instance, ScopeRunId};
use super::machine::Progress;
use super::{Delivery, Effect, Label, Notice, RequestId, Step};
use crate::program::{Channel, Inbound, Kind};
use crate::{Endpoint, Fault, Program};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct OpenRequest {
    pub(super) request: RequestId,
    pub(super) channel: LiveChannel,
}

/// A [`Channel`], in the runs of the scopes that declare its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LiveChannel {
    endpoint: Endpoint,
    partner_link: ScopeRunId,
    /// Without a number, one of those scopes has ended, and no `reply` can reach the request.
    exchange: (ScopeRunId, Option<u32>),
}

impl LiveChannel {
    #[inline]
    fn belongs_to(&self, run: ScopeRunId) -> bool {
        self.partner_link == run || self.exchange.0 == run
    }
}

impl Instance {
    /// The listeners that would take a message now.
    pub(super) fn takers<'p>(
        &self,
        program: &'p Program,
        label: &Label,
    ) -> impl Iterator<Item = (FrameId, &'p Inbound)> {
        self.listening(program).filter(move |(frame, inbound)| {
            label.address.contains(&inbound.channel.endpoint)
                && self.agrees(
                    program,
                    self.frames[*frame].scope_run,
                    inbound.payload.correlations.iter(),
                    &label.keys,
                )
        })
    }

    pub(super) fn listening<'p>(&self, program: &'p Program) -> impl Iterator<Item = (FrameId, &'p Inbound)> {
        let inbound =
            |frame: &FrameId| Some((*frame, program.activity(self.frames[*frame].at).kind.as_inbound()?));
        self.listeners.iter().filter_map(inbound)
    }
}

impl Step<'_> {
    #[inline(always)]
    pub(super) fn receive(&mut self, frame: FrameId, inbound: &Inbound) -> Result<Progress, Fault> {
        let Some(start) = self.instance.start.take_if(|start| is_start_of(inbound, &start.label)) else {
            return self.listen(frame, inbound).map(|()| Progress::Waiting);
        };
        let taken = self.take(frame, inbound, &start);
        if self.instance.dormant.is_empty() {
            return taken.map(|()| Progress::Completed);
        }
        match taken {
            Ok(()) => self.go_on(frame),
            Err(fault) => self.raise(frame, fault),
        }
        self.wake_dormant();
        Ok(Progress::Waiting)
    }

    /// Gives the start message to the branch of a `pick` that it is for.
    pub(super) fn offer_start_to(&mut self, pick: FrameId) {
        let Some(start) = &self.instance.start else { return };
        let is_taker = |(frame, inbound): &(FrameId, &Inbound)| {
            self.instance.frames[*frame].parent == Some(pick) && is_start_of(inbound, &start.label)
        };
        let taker = self.instance.listening(self.program).find(is_taker);
        if let Some((frame, inbound)) = taker
            && let Some(start) = self.instance.start.take()
        {
            self.hand_to(frame, inbound, &start);
            self.wake_dormant();
        }
    }

    fn wake_dormant(&mut self) {
        while let Some(scope) = self.instance.dormant.pop().filter(|_| self.instance.ending.is_none()) {
            self.enable_events(scope);
        }
    }

    pub(super) fn listen(&mut self, frame: FrameId, inbound: &Inbound) -> Result<(), Fault> {
        let (program, instance) = (self.program, &*self.instance);
        // What lies in the handler's own scope has no run yet, and is alike for no other listener.
        let run_of = |frame: FrameId, scope| instance.find_run(instance.frames[frame].scope_run, scope);
        let is_shared =
            |other, scope| run_of(frame, scope).is_some_and(|run| Some(run) == run_of(other, scope));
        let conflicts = |(other, its): (FrameId, &Inbound)| {
            let mut sets =
                inbound.payload.correlations.iter().map(|used| program.slot(program.set(used.set).slot));
            (its.channel.endpoint, its.channel.partner_link)
                == (inbound.channel.endpoint, inbound.channel.partner_link)
                && use_the_same_sets(inbound, its)
                && is_shared(other, program.partner_link(inbound.channel.partner_link).scope)
                && sets.all(|set| is_shared(other, set.scope))
        };
        if instance.listening(program).any(conflicts) {
            return Err(Fault::standard(
                "conflictingReceive",
                "another activity waits for the very same message",
            ));
        }
        self.instance.frames[frame].state = State::Listening;
        self.instance.listeners.push(frame);
        self.instance.has_chores |= !self.instance.buffer.is_empty();
        Ok(())
    }

    /// Hands each buffered message to the listener that it matches, the oldest first.
    pub(super) fn sort_buffer(&mut self) {
        let mut place = 0;
        while let Some(delivery) = self.instance.buffer.get(place) {
            let takers: Vec<_> = self.instance.takers(self.program, &delivery.label).collect();
            let Some(&(frame, inbound)) = takers.first() else {
                place += 1;
                continue;
            };
            let Some(mut delivery) = self.instance.buffer.remove(place) else { return };
            if !self.surroundings.fetch(&mut delivery, self.board) {
                return self
                    .instance
                    .abort(Fault::engine("storeFailure", "a buffered message cannot be read"));
            }
            if takers.iter().all(|(_, other)| use_the_same_sets(inbound, other)) {
                self.hand_to(frame, inbound, &delivery);
            } else {
                let fault = Fault::standard("ambiguousReceive", "the message matches several activities");
                let fault = self.refuse(frame, delivery.label.request, fault);
                self.raise(frame, fault);
            }
        }
    }

    fn hand_to(&mut self, frame: FrameId, inbound: &Inbound, delivery: &Delivery) {
        let (listener, kind) =
            (self.instance.frames[frame], &self.program.activity(self.instance.frames[frame].at).kind);
        if let (Kind::OnEvent(_, scope), Some(owner)) = (kind, listener.parent) {
            let (handler, run) = self.spawn_scope(owner, listener.scope_run, *scope);
            self.instance.scope_runs[run].fault = self.take(handler, inbound, delivery).err();
            // Handlers for messages that were buffered together start in the order of those.
            return self.instance.ready.insert(0, handler);
        }
        self.instance.listeners.retain(|other| *other != frame);
        match (self.take(frame, inbound, delivery), kind) {
            (Ok(()), Kind::OnMessage(_, body)) => self.win_pick(frame, *body),
            (Ok(()), _) => self.go_on(frame),
            (Err(fault), _) => self.raise(frame, fault),
        }
    }

    /// The request is open even if its activity faults, so that a handler can reply.
    #[inline(always)]
    fn take(
        &mut self,
        frame: FrameId,
        inbound: &Inbound,
        Delivery { label, message }: &Delivery,
    ) -> Result<(), Fault> {
        self.surroundings.notice(self.instance.frames[frame].at, Notice::Received);
        if self.program.operation(inbound.channel.endpoint).signature.output.is_some() {
            let channel = self.live_channel(frame, inbound.channel);
            if self.instance.open_requests.iter().any(|open| open.channel == channel) {
                let fault = Fault::standard("conflictingRequest", "an earlier request has had no reply yet");
                return Err(self.refuse(frame, label.request, fault));
            }
            self.instance.open_requests.push(OpenRequest { request: label.request, channel });
        }
        self.take_payload(frame, &inbound.payload, message)
    }

    #[cold]
    fn refuse(&mut self, frame: FrameId, request: RequestId, fault: Fault) -> Fault {
        let mut fault = fault.raised_at(self.program.describe(self.instance.frames[frame].at));
        self.tell(request, &mut fault);
        fault
    }

    fn tell(&mut self, request: RequestId, fault: &mut Fault) {
        self.instance.emit(Effect::Reply { request, answer: Err(fault.clone()), is_last: false });
        fault.mark_told();
    }

    #[inline(always)]
    pub(super) fn live_channel(
        &self,
        frame: FrameId,
        Channel { endpoint, partner_link, exchange }: Channel,
    ) -> LiveChannel {
        LiveChannel {
            endpoint,
            partner_link: self.instance.run_around(frame, self.program.partner_link(partner_link).scope),
            exchange: (self.instance.run_around(frame, exchange.scope), Some(exchange.number)),
        }
    }

    /// Whether a request is open that cannot be replied to outside this run.
    #[inline]
    pub(super) fn has_open_request(&self, run: ScopeRunId) -> bool {
        self.instance.open_requests.iter().any(|open| open.channel.belongs_to(run))
    }

    /// The scope around misses the reply, if it completes.
    #[inline]
    pub(super) fn hand_requests_up(&mut self, run: ScopeRunId, parent: ScopeRunId) {
        for open in self.instance.open_requests.iter_mut().filter(|open| open.channel.belongs_to(run)) {
            (open.channel.partner_link, open.channel.exchange) = (parent, (parent, None));
        }
    }

    pub(super) fn refuse_open_requests(&mut self, run: ScopeRunId, fault: &mut Fault) {
        let orphans = self.instance.open_requests.extract_if(.., |open| open.channel.belongs_to(run));
        Vec::from_iter(orphans).into_iter().for_each(|open| self.tell(open.request, fault));
    }
}

#[inline]
pub(super) fn is_start_of(inbound: &Inbound, label: &Label) -> bool {
    inbound.starts && label.address.contains(&inbound.channel.endpoint)
}

fn use_the_same_sets(one: &Inbound, other: &Inbound) -> bool {
    let (one, other) = (&one.payload.correlations, &other.payload.correlations);
    one.len() == other.len() && one.iter().all(|used| other.iter().any(|its| its.set == used.set))
}
