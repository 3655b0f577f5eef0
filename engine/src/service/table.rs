//! The instances of a process that messages must find, under one lock: routing, and the effects of their steps.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::conversation::{Conversation, Input, InstanceId, Neighbours, PipeletCall};
use super::{Alarm, Answer, Reply, Service, lock};
use crate::interpreter::{Address, Destination, Effect, Event, Key, Label, RequestId, Step, route};
use crate::partners::MOST_CALLS_AT_ONCE;
use crate::{Blackboard, Fault, Message, Parcel, PartnerCall, Process, RecordFailure};

pub(super) type Respond = Box<dyn FnOnce(Answer) + Send>;

#[derive(Clone)]
pub(super) struct SharedTable(Arc<Mutex<Table>>);

struct Table {
    service: Arc<Service>,
    process: Arc<Process>,
    last_number: u64,
    conversations: std::collections::BTreeMap<InstanceId, Box<Conversation>>,
    holders: HashMap<Key, InstanceId>,
    /// The instances that wait for a message that no key leads to.
    keyless: BTreeSet<InstanceId>,
    senders: HashMap<RequestId, Sender>,
    /// Messages that have yet to be routed.
    unrouted: VecDeque<(Label, Parcel)>,
    /// They are given once the lock is free.
    answers: Vec<(Respond, Answer)>,
}

/// Someone who waits for an answer.
struct Sender {
    respond: Respond,
    expects_reply: bool,
    instance: Option<InstanceId>,
    timeout: Option<Alarm>,
}

impl SharedTable {
    pub(super) fn new(service: &Arc<Service>, process: &Arc<Process>) -> Self {
        let (conversations, holders, keyless, senders, unrouted, answers) = Default::default();
        let (service, process) = (Arc::clone(service), Arc::clone(process));
        let table = Table {
            service,
            process,
            last_number: 0,
            conversations,
            holders,
            keyless,
            senders,
            unrouted,
            answers,
        };
        Self(Arc::new(Mutex::new(table)))
    }

    pub(super) fn send(&self, address: &Address, parcel: Parcel, respond: Respond) {
        self.with(|table| {
            let (program, request) = (&table.process.program, RequestId(table.last_number + 1));
            let keys = match program.keys_of(address, |place| parcel.0[place].to_datum()) {
                Ok(keys) => keys,
                Err(fault) => {
                    return table.answers.push((respond, Err(Fault::engine("badRequest", fault.cause()))));
                }
            };
            let expects_reply = program.operation(address[0]).signature.output.is_some();
            table.last_number += 1;
            table.senders.insert(request, Sender { respond, expects_reply, instance: None, timeout: None });
            table.unrouted.push_back((Label { request, address: address.clone(), keys }, parcel));
            table.route_all(self);
            // Most requests have been answered by now, and need no timer.
            if let Some(sender) = table.senders.get_mut(&request) {
                let give_up = move |table: &mut Table, _: &Self| table.give_up(request);
                sender.timeout = Some(self.after(&table.service, table.process.timeout, give_up));
            }
        });
    }

    fn with(&self, act: impl FnOnce(&mut Table)) {
        let mut table = lock(&self.0);
        act(&mut table);
        table.route_all(self);
        let answers = std::mem::take(&mut table.answers);
        drop(table);
        answers.into_iter().for_each(|(respond, answer)| respond(answer));
    }

    fn after(
        &self,
        service: &Service,
        delay: Duration,
        act: impl FnOnce(&mut Table, &Self) + Send + 'static,
    ) -> Alarm {
        let shared = self.clone();
        service.scheduler.after(delay, Box::new(move || shared.with(|table| act(table, &shared))))
    }

    /// Gives an instance an input, if it is still there. `prepare` sees it first.
    fn give(&self, id: InstanceId, input: Input, prepare: impl FnOnce(&mut Conversation)) {
        self.with(|table| table.give(self, id, input, prepare));
    }
}

/// Routing.
impl Table {
    fn route_all(&mut self, shared: &SharedTable) {
        while let Some((label, parcel)) = self.unrouted.pop_front() {
            let request = label.request;
            let (id, input) = match self.destination(&label) {
                Ok(Destination::Running(id)) => (id, Input::Deliver(label, parcel)),
                Ok(Destination::New) => (self.create(), Input::Start(label, parcel)),
                Err(fault) => {
                    if !self.answer(request, Err(fault.clone())) {
                        self.report(format_args!(
                            "a message that was accepted is lost, since nothing took it: {fault}"
                        ));
                    }
                    continue;
                }
            };
            match self.senders.get_mut(&request) {
                Some(sender) if sender.expects_reply => sender.instance = Some(id),
                _ => _ = self.answer(request, Ok(Reply::default())),
            }
            self.give(shared, id, input, |_| {});
        }
    }

    fn destination(&self, label: &Label) -> Result<Destination<InstanceId>, Fault> {
        let with_instance = |id: &InstanceId| Some((*id, &self.conversations.get(id)?.instance));
        let mut holders: Vec<_> =
            label.keys.iter().filter_map(|key| self.holders.get(key).and_then(with_instance)).collect();
        holders.sort_by_key(|(id, _)| *id);
        let destination =
            route(&self.process.program, label, &holders, self.keyless.iter().filter_map(with_instance))?;
        let most = self.service.most_instances;
        if matches!(destination, Destination::New) && self.service.instance_count() >= most {
            return Err(Fault::engine(
                "busy",
                format_args!("{most} instances are running, which is limits.instances"),
            ));
        }
        Ok(destination)
    }

    fn create(&mut self) -> InstanceId {
        self.service.instances.fetch_add(1, Ordering::Relaxed);
        self.last_number += 1;
        self.conversations.insert(self.last_number, Box::default());
        self.last_number
    }

    /// Tells whether anybody was waiting.
    fn answer(&mut self, request: RequestId, answer: Answer) -> bool {
        self.senders.remove(&request).map(|sender| self.answers.push((sender.respond, answer))).is_some()
    }

    /// The sender's time is up. Its message is withdrawn if nothing has taken it.
    fn give_up(&mut self, request: RequestId) {
        let Some(id) = self.senders.get(&request).and_then(|sender| sender.instance) else { return };
        self.answer(request, Err(self.process.timeout_fault()));
        let Some(conversation) = self.conversations.get_mut(&id) else { return };
        let is_taken = conversation.instance.unanswered().any(|open| open == request);
        conversation.instance.withdraw(request);
        conversation
            .backlog
            .retain(|input| !matches!(input, Input::Deliver(label, _) if label.request == request));
        if is_taken && self.process.is_in_memory {
            self.abort(id);
        }
    }

    fn abort(&mut self, id: InstanceId) {
        if let Some(conversation) = self.conversations.get_mut(&id) {
            conversation.instance.abort(self.process.timeout_fault());
            self.settle(id);
        }
    }

    fn report(&self, trouble: impl std::fmt::Display) {
        self.service.scheduler.report(self.process.name(), &trouble);
    }
}

/// Stepping.
impl Table {
    fn give(
        &mut self,
        shared: &SharedTable,
        id: InstanceId,
        input: Input,
        prepare: impl FnOnce(&mut Conversation),
    ) {
        let Some(mut conversation) = self.conversations.remove(&id) else { return };
        prepare(&mut conversation);
        // A pipelet's result goes first, since the instance has stood still for it.
        match input {
            Input::Event(Event::PipeletReturned { .. }) => conversation.backlog.push_front(input),
            _ => conversation.backlog.push_back(input),
        }
        while !conversation.is_lent
            && conversation.instance.ending().is_none()
            && let Some(input) = conversation.backlog.pop_front()
        {
            self.step(shared, id, &mut conversation, input);
        }
        if conversation.instance.ending().is_none() {
            self.start_work(shared, id, &mut conversation);
        }
        self.conversations.insert(id, conversation);
        self.settle(id);
    }

    fn step(&mut self, shared: &SharedTable, id: InstanceId, conversation: &mut Conversation, input: Input) {
        let Conversation { instance, board, pipelet_calls, unsent, timers, told_failures, .. } = conversation;
        let Self { service, process, holders, senders, answers, .. } = self;
        let neighbours =
            Neighbours { id, holders: holders.into(), deadline: Instant::now().checked_add(process.timeout) };
        let event = input.into_event(board);
        let mut step = Step::new(&process.program, instance, board, &neighbours);
        step.accept(event);
        while let Some(effect) = step.next_effect(&mut ()) {
            match effect {
                Effect::CallPipelet { ticket, activity, records } => {
                    pipelet_calls.push_back(PipeletCall { ticket, activity, records })
                }
                Effect::Invoke { ticket, endpoint, address, message } => {
                    let (caller, parcel) = (Arc::clone(process), Parcel::of(&message, step.board));
                    unsent.push_back((
                        ticket,
                        PartnerCall {
                            caller,
                            endpoint,
                            reassigned: address,
                            parcel,
                            time_left: process.timeout,
                        },
                    ));
                }
                Effect::Reply { request, answer, .. } => {
                    if let Some(sender) = senders.remove(&request) {
                        answers.push((sender.respond, reply(answer, step.board, told_failures)));
                    }
                }
                Effect::SetTimer { ticket, due } => {
                    let (now, shared) = (Timestamp::now(), shared.clone());
                    let due = due.resolve(now);
                    let fired = Input::Event(Event::TimerFired { ticket, due });
                    let fire = move || {
                        shared.give(id, fired, |conversation| drop(conversation.timers.remove(&ticket)))
                    };
                    timers.insert(
                        ticket,
                        service
                            .scheduler
                            .after(now.duration_until(due).try_into().unwrap_or_default(), Box::new(fire)),
                    );
                }
                Effect::Cancel(ticket) => drop(timers.remove(&ticket)),
            }
        }
    }

    /// Hands to other threads what the instance has asked for, as far as it may have that under way.
    fn start_work(&self, shared: &SharedTable, id: InstanceId, conversation: &mut Conversation) {
        let spawn = |job: super::Job| self.service.scheduler.spawn(job);
        while conversation.calls_under_way < MOST_CALLS_AT_ONCE
            && let Some((ticket, call)) = conversation.unsent.pop_front()
        {
            if conversation.instance.awaits(ticket) {
                conversation.calls_under_way += 1;
                let (service, shared) = (Arc::clone(&self.service), shared.clone());
                let answered = move |answer| {
                    shared.give(id, Input::Answer(ticket, answer), |conversation| {
                        conversation.calls_under_way -= 1
                    })
                };
                // On a thread of its own, or a chain of replies would be as deep on the stack as it is long.
                let scheduler = Arc::clone(&service);
                spawn(Box::new(move || {
                    service.invoke(call, move |answer| {
                        scheduler.scheduler.spawn(Box::new(move || answered(answer)))
                    })
                }));
            }
        }
        while !conversation.is_lent
            && let Some(call) = conversation.pipelet_calls.pop_front()
        {
            if conversation.instance.awaits(call.ticket) {
                conversation.is_lent = true;
                let (process, shared, mut board) =
                    (Arc::clone(&self.process), shared.clone(), std::mem::take(&mut conversation.board));
                spawn(Box::new(move || {
                    let returned = Input::Event(call.make(&process, &mut board));
                    shared.give(id, returned, |conversation| {
                        (conversation.board, conversation.is_lent) = (board, false)
                    });
                }));
            }
        }
        let is_backed_up = conversation.is_lent || !conversation.unsent.is_empty();
        if conversation.instance.has_yielded()
            && !is_backed_up
            && !std::mem::replace(&mut conversation.is_resuming, true)
        {
            let shared = shared.clone();
            spawn(Box::new(move || {
                shared.give(id, Input::Event(Event::Resume), |conversation| conversation.is_resuming = false)
            }));
        }
        if conversation.deadline.is_none() && self.process.is_in_memory && self.process.is_self_contained() {
            conversation.deadline =
                Some(shared.after(&self.service, self.process.timeout, move |table, _| table.abort(id)));
        }
    }

    /// Takes back what the instance can no longer take, and deletes it if it has ended.
    fn settle(&mut self, id: InstanceId) {
        let (Some(conversation), program) = (self.conversations.get_mut(&id), &self.process.program) else {
            return;
        };
        if !conversation.is_lent {
            let stranded = conversation.instance.take_stranded(program).into_iter();
            self.unrouted.extend(
                stranded.map(|delivery| (delivery.label, Parcel::of(&delivery.message, &conversation.board))),
            );
        }
        if conversation.instance.listens_without_key(program) {
            self.keyless.insert(id);
        } else {
            self.keyless.remove(&id);
        }
        if conversation.instance.ending().is_some()
            && let Some(conversation) = self.conversations.remove(&id)
        {
            self.delete(*conversation);
        }
    }

    fn delete(&mut self, Conversation { mut instance, board, backlog, told_failures, .. }: Conversation) {
        self.service.instances.fetch_sub(1, Ordering::Relaxed);
        instance.keys().iter().for_each(|key| _ = self.holders.remove(key));
        if let Some(fault) = instance.last_word(&self.process.program).map(|fault| fault.detached(&board)) {
            let told = Vec::from_iter(instance.unanswered())
                .into_iter()
                .filter(|request| self.answer(*request, Err(fault.clone())));
            if told.count() == 0 && !instance.has_told_its_fault() {
                self.report(format_args!("an instance ended in the fault {fault}"));
            }
        } else {
            board.failures()[told_failures..]
                .iter()
                .for_each(|(_, fault)| self.report(format_args!("a record failed: {fault}")));
        }
        // Only an instance that was aborted while a pipelet had its records still has a buffer.
        for delivery in instance.take_stranded(&self.process.program) {
            if !self.answer(delivery.label.request, Err(self.process.timeout_fault())) {
                self.report("a message that was accepted is lost, since its instance timed out");
            }
        }
        let undelivered = backlog.into_iter().filter_map(|input| {
            if let Input::Deliver(label, parcel) = input { Some((label, parcel)) } else { None }
        });
        self.unrouted.extend(undelivered);
    }
}

/// `told` counts the failures that earlier replies have had.
fn reply(answer: Result<Message, Fault>, board: &Blackboard, told: &mut usize) -> Answer {
    let message = answer.map_err(|fault| fault.detached(board))?;
    let failures = board.failures()[std::mem::replace(told, board.failures().len())..].iter();
    let failures = failures.map(|(record, fault)| RecordFailure::of(*record, fault, board)).collect();
    Ok(Reply { parcel: Parcel::of(&message, board), failures })
}
