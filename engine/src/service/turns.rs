//! Gives the instances of a table their turns, and carries out what they ask for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::conversation::{Conversation, Input, Output};
use super::served::Workshop;
use super::table::{Errand, InstanceId, Table};
use super::{Alarm, Respond, lock};
use crate::interpreter::{Address, Event, Key, RequestId, Surroundings, Ticket};
use crate::partners::MOST_CALLS_AT_ONCE;
use crate::{Fault, Parcel, PartnerCall};

/// A table, with all that it takes to run its instances.
pub(super) struct Hall {
    workshop: Arc<Workshop>,
    table: Mutex<Table>,
}

impl Hall {
    pub(super) fn new(workshop: &Arc<Workshop>) -> Arc<Self> {
        Arc::new(Self { workshop: Arc::clone(workshop), table: Mutex::default() })
    }

    /// The instance that gets the message has its first turn on this thread.
    pub(super) fn send(
        self: &Arc<Self>,
        address: &Address,
        parcel: Parcel,
        deadline: Option<Instant>,
        respond: Respond,
    ) {
        let program = &self.workshop.process.program;
        let keys = match program.keys_of(address, |place| parcel.0[place].to_datum()) {
            Ok(keys) => keys,
            Err(fault) => return respond(Err(Fault::engine("badRequest", fault.cause()))),
        };
        let expects_reply = program.operation(address[0]).signature.output.is_some();
        let (request, turn) = self.with(|table| {
            let request = table.admit(address.clone(), keys, parcel, expects_reply, respond);
            table.route_all(program, || self.workshop.make_room());
            // A brief process has mostly answered by the end of its turn, and then needs no timer.
            self.watch(table, request, deadline.filter(|_| !self.workshop.is_brief));
            (request, table.errands.pop_if(|errand| matches!(errand, Errand::GiveTurn(_))))
        });
        if let Some(Errand::GiveTurn(id)) = turn {
            self.turn(id);
        }
        self.with(|table| self.watch(table, request, deadline));
    }

    fn watch(self: &Arc<Self>, table: &mut Table, request: RequestId, deadline: Option<Instant>) {
        if let Some((sender, deadline)) = table.senders.get_mut(&request).zip(deadline) {
            let give_up = move |hall: &Self, table: &mut Table| {
                table.give_up(request, hall.workshop.process.timeout_fault())
            };
            sender.timeout.get_or_insert_with(|| {
                self.after(deadline.saturating_duration_since(Instant::now()), give_up)
            });
        }
    }

    /// Acts under the lock, and then runs the errands that this has left.
    fn with<T>(self: &Arc<Self>, act: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = lock(&self.table);
        let outcome = act(&mut table);
        let errands = std::mem::take(&mut table.errands);
        drop(table);
        for errand in errands {
            match errand {
                Errand::Respond(respond, answer) => respond(answer),
                Errand::Report(trouble) => self.workshop.report(&trouble),
                Errand::GiveTurn(id) => {
                    let hall = Arc::clone(self);
                    self.workshop.steppers.spawn(move || hall.turn(id));
                }
            }
        }
        outcome
    }

    fn after(
        self: &Arc<Self>,
        delay: Duration,
        act: impl FnOnce(&Self, &mut Table) + Send + 'static,
    ) -> Alarm {
        let hall = Arc::clone(self);
        self.workshop.service.scheduler.after(delay, Box::new(move || hall.with(|table| act(&hall, table))))
    }

    /// The instance takes all in its inbox, and then calls one pipelet if it has one to call.
    fn turn(self: &Arc<Self>, id: InstanceId) {
        let taken = lock(&self.table).seats.get_mut(&id).and_then(|seat| {
            seat.is_receiving = false;
            Some((seat.conversation.take()?, std::mem::take(&mut seat.inbox)))
        });
        let Some((mut conversation, inputs)) = taken else { return };
        let (process, mut outputs) = (&self.workshop.process, Vec::new());
        let neighbours =
            Neighbours { id, table: &self.table, deadline: Instant::now().checked_add(process.timeout) };
        for input in inputs {
            if catch_unwind(AssertUnwindSafe(|| conversation.take(input, process, &neighbours, &mut outputs)))
                .is_err()
            {
                conversation
                    .instance
                    .abort(Fault::engine("internalError", "the engine failed; please report this"));
            }
        }
        conversation.tidy(process, &mut outputs);
        let mut returned = None;
        if conversation.has_pipelet_call() {
            self.with(|table| self.publish(table, id, &conversation, std::mem::take(&mut outputs)));
            returned = conversation.call_pipelet(process);
        }
        self.with(|table| {
            self.publish(table, id, &conversation, outputs);
            self.put_back(table, id, conversation, returned);
            table.route_all(&process.program, || self.workshop.make_room());
            table.route_parked(id, &process.program, || self.workshop.make_room());
        });
    }

    /// Lets the table and the world know what a turn has done so far.
    fn publish(
        self: &Arc<Self>,
        table: &mut Table,
        id: InstanceId,
        conversation: &Conversation,
        outputs: Vec<Output>,
    ) {
        let (instance, process) = (&conversation.instance, &self.workshop.process);
        for output in outputs {
            match (output, table.seats.get_mut(&id)) {
                (Output::Answer(request, answer), _) => _ = table.answer(request, answer),
                (Output::Reroute(label, parcel), _) => table.unrouted.push_back((label, parcel)),
                (Output::Report(trouble), _) => table.errands.push(Errand::Report(trouble)),
                (Output::Invoke(ticket, call), Some(seat)) => {
                    seat.calls_under_way += 1;
                    self.invoke(id, ticket, call);
                }
                (Output::SetTimer(ticket, due), Some(seat)) if instance.awaits(ticket) => {
                    let now = Timestamp::now();
                    let due = due.resolve(now);
                    let fire = move |_: &Self, table: &mut Table| {
                        table.seats.get_mut(&id).map(|seat| seat.timers.remove(&ticket));
                        table.post(id, Input::Event(Event::TimerFired { ticket, due }));
                    };
                    seat.timers.insert(
                        ticket,
                        self.after(now.duration_until(due).try_into().unwrap_or_default(), fire),
                    );
                }
                (Output::Cancel(ticket), Some(seat)) => drop(seat.timers.remove(&ticket)),
                _ => {}
            }
        }
        table.acknowledge(id);
        match instance.keyless_endpoints(&process.program) {
            endpoints if endpoints.is_empty() => table.keyless.remove(&id),
            endpoints => table.keyless.insert(id, endpoints),
        };
        let Some(seat) = table.seats.get_mut(&id) else { return };
        seat.reserved
            .drain(..)
            .filter(|key| !instance.keys().contains(key))
            .for_each(|key| _ = table.holders.remove(&key));
        if instance.ending().is_none() && self.workshop.has_deadline {
            let abort = move |hall: &Self, table: &mut Table| {
                table.post(id, Input::Abort(hall.workshop.process.timeout_fault()))
            };
            seat.deadline.get_or_insert_with(|| self.after(process.timeout, abort));
        }
    }

    fn invoke(self: &Arc<Self>, id: InstanceId, ticket: Ticket, call: PartnerCall) {
        let (hall, service) = (Arc::clone(self), Arc::clone(&self.workshop.service));
        let answered = move |answer| {
            hall.with(|table| {
                table.seats.get_mut(&id).into_iter().for_each(|seat| seat.calls_under_way -= 1);
                table.post(id, Input::Answer(ticket, answer));
            });
        };
        self.workshop.callers.spawn(move || service.invoke(call, answered));
    }

    /// An instance that has ended is deleted. `returned` is the result of its pipelet call.
    fn put_back(
        &self,
        table: &mut Table,
        id: InstanceId,
        mut conversation: Box<Conversation>,
        returned: Option<Event>,
    ) {
        let Some(seat) = table.seats.get_mut(&id) else { return };
        if conversation.instance.ending().is_some() {
            table.unrouted.append(&mut seat.parked);
            table.seats.remove(&id);
            conversation.instance.keys().iter().for_each(|key| _ = table.holders.remove(key));
            self.workshop.service.instances.fetch_sub(1, Ordering::Relaxed);
            return;
        }
        seat.inbox.extend(returned.map(Input::Event));
        let has_pipelet_call = conversation.has_pipelet_call();
        // A wide loop goes on only once its earlier branches have been seen to.
        if conversation.instance.has_yielded()
            && !has_pipelet_call
            && seat.calls_under_way <= MOST_CALLS_AT_ONCE
        {
            seat.inbox.push_back(Input::Event(Event::Resume));
        }
        (seat.is_due, seat.conversation) = (has_pipelet_call || !seat.inbox.is_empty(), Some(conversation));
        table.errands.extend(seat.is_due.then_some(Errand::GiveTurn(id)));
    }
}

/// What a step sees of its table.
struct Neighbours<'a> {
    id: InstanceId,
    table: &'a Mutex<Table>,
    deadline: Option<Instant>,
}

impl Surroundings for Neighbours<'_> {
    fn claim(&self, key: &Key) -> bool {
        *lock(self.table).holders.entry(key.clone()).or_insert(self.id) == self.id
    }

    fn release(&self, key: &Key) {
        let mut table = lock(self.table);
        table.holders.remove(key);
        table.seats.get_mut(&self.id).into_iter().for_each(|seat| seat.reserved.retain(|other| other != key));
    }

    fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}
