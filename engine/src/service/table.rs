//! Which instances a process has, which keys they hold, and who waits for an answer. It is all that
//! lies under a lock, and it routes messages.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::conversation::{Conversation, Input};
use super::{Alarm, Answer, Reply, Respond};
use crate::interpreter::{
    Address, Destination, Key, Label, MOST_BUFFERED, RequestId, Ticket, route, too_many_waiting,
};
use crate::{Fault, Parcel, Program};

pub(super) type InstanceId = u64;

#[derive(Default)]
pub(super) struct Table {
    last_number: u64,
    pub(super) seats: BTreeMap<InstanceId, Box<Seat>>,
    pub(super) holders: HashMap<Key, InstanceId>,
    /// The instances that wait for a message that no key leads to, each with where.
    pub(super) keyless: BTreeMap<InstanceId, Address>,
    pub(super) senders: HashMap<RequestId, Sender>,
    pub(super) unrouted: VecDeque<(Label, Parcel)>,
    /// What is to be done once the lock is free.
    pub(super) errands: Vec<Errand>,
}

/// The place of one instance.
#[derive(Default)]
pub(super) struct Seat {
    /// `None` while a thread has it.
    pub(super) conversation: Option<Box<Conversation>>,
    pub(super) inbox: VecDeque<Input>,
    /// It has a turn, or has been promised one.
    pub(super) is_due: bool,
    /// A message is on its way in. Later ones are judged only once that has had its effect.
    pub(super) is_receiving: bool,
    /// That message, if it is one-way. It is acknowledged only then too, or its sender's next one could overtake it.
    unacknowledged: Option<RequestId>,
    /// Messages that wait to be judged.
    pub(super) parked: VecDeque<(Label, Parcel)>,
    /// The keys of its start message, which it holds before it has taken that.
    pub(super) reserved: Vec<Key>,
    pub(super) timers: HashMap<Ticket, Alarm>,
    pub(super) calls_under_way: usize,
    /// It ends an in-memory call that has run out of time.
    pub(super) deadline: Option<Alarm>,
}

pub(super) struct Sender {
    respond: Respond,
    expects_reply: bool,
    /// Where its message is.
    instance: Option<InstanceId>,
    pub(super) timeout: Option<Alarm>,
}

pub(super) enum Errand {
    Respond(Respond, Answer),
    GiveTurn(InstanceId),
    Report(String),
}

impl Seat {
    pub(super) fn is_settled(&self) -> bool {
        self.conversation.is_some() && !self.is_receiving
    }
}

impl Table {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub(super) fn admit(
        &mut self,
        address: Address,
        keys: Vec<Key>,
        parcel: Parcel,
        expects_reply: bool,
        respond: Respond,
    ) -> RequestId {
        let request = RequestId(self.next_number());
        self.senders.insert(request, Sender { respond, expects_reply, instance: None, timeout: None });
        self.unrouted.push_back((Label { request, address, keys }, parcel));
        request
    }

    /// Tells whether anybody was waiting.
    pub(super) fn answer(&mut self, request: RequestId, answer: Answer) -> bool {
        self.senders
            .remove(&request)
            .map(|sender| self.errands.push(Errand::Respond(sender.respond, answer)))
            .is_some()
    }

    /// It is dropped if the instance is gone.
    pub(super) fn post(&mut self, id: InstanceId, input: Input) {
        let Some(seat) = self.seats.get_mut(&id) else { return };
        match input {
            Input::GiveUp(_) | Input::Abort(_) if !matches!(seat.inbox.front(), Some(Input::Start(..))) => {
                seat.inbox.push_front(input)
            }
            _ => seat.inbox.push_back(input),
        }
        self.errands.extend((!std::mem::replace(&mut seat.is_due, true)).then_some(Errand::GiveTurn(id)));
    }

    /// Accepts the one-way message that an instance has just got, unless that has given it back.
    pub(super) fn acknowledge(&mut self, id: InstanceId) {
        if let Some(request) = self.seats.get_mut(&id).and_then(|seat| seat.unacknowledged.take())
            && self.unrouted.iter().all(|(label, _)| label.request != request)
        {
            self.answer(request, Ok(Reply::default()));
        }
    }

    /// The sender's time is up. Its message is withdrawn if nothing has taken it.
    pub(super) fn give_up(&mut self, request: RequestId, timeout: Fault) {
        let Some(id) = self.senders.get(&request).and_then(|sender| sender.instance) else { return };
        self.answer(request, Err(timeout));
        if let Some(seat) = self.seats.get_mut(&id) {
            seat.parked.retain(|(label, _)| label.request != request);
            seat.inbox.retain(|input| !matches!(input, Input::Deliver(label, _) if label.request == request));
        }
        self.post(id, Input::GiveUp(request));
    }

    /// `make_room` counts a new instance, or refuses it.
    pub(super) fn route_all(&mut self, program: &Program, make_room: impl Fn() -> Result<(), Fault>) {
        while let Some((label, parcel)) = self.unrouted.pop_front() {
            self.route(program, label, parcel, &make_room);
        }
    }

    /// Judges the messages that have waited for an instance, until one of them unsettles it again.
    pub(super) fn route_parked(
        &mut self,
        id: InstanceId,
        program: &Program,
        make_room: impl Fn() -> Result<(), Fault>,
    ) {
        while let Some((label, parcel)) =
            self.seats.get_mut(&id).filter(|seat| seat.is_settled()).and_then(|seat| seat.parked.pop_front())
        {
            self.route(program, label, parcel, &make_room);
        }
    }

    fn route(
        &mut self,
        program: &Program,
        label: Label,
        parcel: Parcel,
        make_room: impl Fn() -> Result<(), Fault>,
    ) {
        let request = label.request;
        let placed = match self.destination(program, &label) {
            Err(unsettled) => self.park(unsettled, label, parcel),
            Ok(Ok(Destination::Running(id))) => {
                Ok(self.hand_over(id, request, Input::Deliver(label, parcel)))
            }
            Ok(Ok(Destination::New)) => make_room().map(|()| {
                let id = self.create(program.keys_claimed_by_start(&label));
                self.hand_over(id, request, Input::Start(label, parcel))
            }),
            Ok(Err(rejection)) => Err(rejection),
        };
        match placed {
            Ok(id) => {
                self.senders.get_mut(&request).into_iter().for_each(|sender| sender.instance = Some(id))
            }
            Err(fault) if !self.answer(request, Err(fault.clone())) => {
                self.errands.push(Errand::Report(format!(
                    "a message that was accepted is lost, since nothing took it: {fault}"
                )));
            }
            Err(_) => {}
        }
    }

    /// The outer error is an instance that has a say, and must settle first.
    fn destination(
        &self,
        program: &Program,
        label: &Label,
    ) -> Result<Result<Destination<InstanceId>, Fault>, InstanceId> {
        let settled = |id: &InstanceId| {
            let conversation = self
                .seats
                .get(id)
                .filter(|seat| seat.is_settled())
                .and_then(|seat| seat.conversation.as_ref());
            conversation.map(|conversation| (*id, &conversation.instance)).ok_or(*id)
        };
        let mut holders = label
            .keys
            .iter()
            .filter_map(|key| self.holders.get(key))
            .map(settled)
            .collect::<Result<Vec<_>, _>>()?;
        holders.sort_by_key(|(id, _)| *id);
        let listening =
            self.keyless.iter().filter(|(_, at)| at.iter().any(|endpoint| label.address.contains(endpoint)));
        let listening = listening.map(|(id, _)| settled(id));
        let destination = route(program, label, &holders, listening.clone().flatten());
        if !matches!(destination, Ok(Destination::Running(_))) {
            listening.clone().try_for_each(|listener| listener.map(drop))?;
        }
        Ok(destination)
    }

    fn park(&mut self, id: InstanceId, label: Label, parcel: Parcel) -> Result<InstanceId, Fault> {
        let seat = self.seats.get_mut(&id).filter(|seat| seat.parked.len() < MOST_BUFFERED);
        seat.ok_or_else(too_many_waiting)?.parked.push_back((label, parcel));
        Ok(id)
    }

    fn create(&mut self, reserved: Vec<Key>) -> InstanceId {
        let id = self.next_number();
        self.holders.extend(reserved.iter().map(|key| (key.clone(), id)));
        self.seats
            .insert(id, Box::new(Seat { conversation: Some(Box::default()), reserved, ..Seat::default() }));
        id
    }

    fn hand_over(&mut self, id: InstanceId, request: RequestId, input: Input) -> InstanceId {
        let is_one_way = self.senders.get(&request).is_some_and(|sender| !sender.expects_reply);
        if let Some(seat) = self.seats.get_mut(&id) {
            (seat.is_receiving, seat.unacknowledged) = (true, is_one_way.then_some(request));
        }
        self.post(id, input);
        id
    }
}
