//! The instances of one call: the pipeline's own, and those of the processes that it invokes.

use std::collections::VecDeque;

use super::Pipeline;
use super::call::Call;
use super::profile::Profile;
use crate::interpreter::{Effect, Ending, Event, Instance, Observer, RequestId, Step, Ticket};
use crate::{ActivityId, Blackboard, Endpoint, Fault, Message};

/// How deep pipelines may invoke each other. Only endless recursion comes near it.
const DEEPEST_INVOCATION: usize = 256;
const MAIN: usize = 0;

pub(super) struct Instances<'p> {
    pipeline: &'p Pipeline,
    /// Ended ones are kept for their memory.
    running: Vec<Running>,
    free: Vec<usize>,
    events: VecDeque<(usize, Event)>,
    effects: Vec<Effect>,
    yielded: VecDeque<usize>,
    /// The pipelet calls that instances wait for.
    pub(super) calls: Vec<Call<'p>>,
    /// The pipeline's reply, once there is one.
    pub(super) reply: Option<Message>,
    /// A fault that no caller was waiting for.
    pub(super) fault: Option<Fault>,
    pub(super) profile: Option<Profile>,
}

#[derive(Default)]
struct Running {
    process: usize,
    instance: Instance,
    /// Who waits for its reply.
    caller: Option<(usize, Ticket)>,
    depth: usize,
    is_queued_to_resume: bool,
}

impl<'p> Instances<'p> {
    pub(super) fn new(pipeline: &'p Pipeline) -> Self {
        Self {
            pipeline,
            running: vec![Running::default()],
            free: Vec::new(),
            events: VecDeque::new(),
            effects: Vec::new(),
            yielded: VecDeque::new(),
            calls: Vec::new(),
            reply: None,
            fault: None,
            profile: None,
        }
    }

    /// Forgets the last call, and starts the pipeline.
    #[inline]
    pub(super) fn start(&mut self, message: Message, board: &mut Blackboard) {
        if self.free.len() + 1 != self.running.len() {
            self.running.truncate(1);
            self.free.clear();
        }
        self.yielded.clear();
        self.calls.clear();
        self.running[MAIN].is_queued_to_resume = false;
        (self.reply, self.fault) = (None, None);
        self.deliver(MAIN, Event::Start { request: RequestId(0), message }, board);
    }

    /// Applies `event`, and all that follows from it but pipelet calls.
    #[inline]
    pub(super) fn deliver(&mut self, to: usize, event: Event, board: &mut Blackboard) {
        self.step(to, event, board);
        while let Some((to, event)) = self.events.pop_front() {
            self.step(to, event, board);
        }
    }

    /// Lets the instance that yielded first go on. `false` if none has.
    #[inline]
    pub(super) fn resume(&mut self, board: &mut Blackboard) -> bool {
        let Some(next) = self.yielded.pop_front() else { return false };
        self.running[next].is_queued_to_resume = false;
        self.deliver(next, Event::Resume, board);
        true
    }

    #[inline]
    pub(super) fn awaits(&self, call: &Call<'_>) -> bool {
        self.running[call.caller].instance.awaits(call.ticket)
    }

    #[inline]
    fn step(&mut self, index: usize, event: Event, board: &mut Blackboard) {
        let Running { process, instance, is_queued_to_resume, .. } = &mut self.running[index];
        if instance.ending().is_some() && !matches!(event, Event::Start { .. }) {
            return;
        }
        let observer = self.profile.as_mut().map(|profile| {
            profile.process = *process;
            profile as &mut dyn Observer
        });
        let program = &self.pipeline.processes[*process].program;
        Step { program, instance, board, effects: &mut self.effects, observer }.apply(event);
        self.profile.as_mut().map(Profile::pause);
        if instance.has_yielded() && !std::mem::replace(is_queued_to_resume, true) {
            self.yielded.push_back(index);
        }

        let mut effects = std::mem::take(&mut self.effects);
        effects.drain(..).for_each(|effect| self.carry_out(index, effect, board));
        self.effects = effects;
        if self.running[index].instance.ending().is_some() {
            self.retire(index);
        }
    }

    #[inline]
    fn carry_out(&mut self, index: usize, effect: Effect, board: &mut Blackboard) {
        let running = &mut self.running[index];
        match effect {
            Effect::CallPipelet { ticket, activity, records } => {
                let pipelet = self.pipeline.processes[running.process].pipelet(activity);
                let pipelet = &pipelet.expect("deployment configures every pipelet").instance;
                self.calls.push(Call {
                    caller: index,
                    ticket,
                    process: running.process,
                    activity,
                    pipelet,
                    records,
                });
            }
            Effect::Invoke { ticket, endpoint, message } => self.invoke(index, ticket, endpoint, message),
            Effect::Reply { mut message, .. } => match running.caller.take() {
                Some((caller, ticket)) => self.answer(caller, ticket, Ok(message)),
                None => {
                    // What runs after the reply must not change it.
                    if running.instance.ending().is_none() || self.free.len() + 1 != self.running.len() {
                        message.detach_records(board);
                    }
                    self.reply = Some(message);
                }
            },
        }
    }

    fn invoke(&mut self, caller: usize, ticket: Ticket, endpoint: Endpoint, message: Message) {
        let (from, depth) =
            (&self.pipeline.processes[self.running[caller].process], self.running[caller].depth + 1);
        if depth > DEEPEST_INVOCATION {
            let cause = format!("pipelines invoke each other more than {DEEPEST_INVOCATION} deep");
            return self.answer(caller, ticket, Err(Fault::engine("recursionLimit", cause)));
        }
        let index = self.free.pop().unwrap_or_else(|| {
            self.running.push(Running::default());
            self.running.len() - 1
        });
        let expects_reply = from.program.operation(endpoint).output.is_some();
        let callee = &mut self.running[index];
        callee.process = from.partner(endpoint).expect("deployment binds every invoke");
        (callee.caller, callee.depth) = (Some((caller, ticket)).filter(|_| expects_reply), depth);
        callee.is_queued_to_resume = false;
        self.events.push_back((index, Event::Start { request: RequestId(0), message }));
        if !expects_reply {
            self.answer(caller, ticket, Ok(Message::default()));
        }
    }

    fn answer(&mut self, caller: usize, ticket: Ticket, answer: Result<Message, Fault>) {
        self.events.push_back((caller, Event::PartnerAnswered { ticket, answer }));
    }

    #[inline]
    fn retire(&mut self, index: usize) {
        let running = &mut self.running[index];
        let fault = match running.instance.ending() {
            Some(Ending::Faulted(fault)) => Some(fault.clone()),
            _ if running.instance.unanswered().next().is_some() => {
                let process = self.pipeline.processes[running.process].program.describe(ActivityId::PROCESS);
                Some(
                    Fault::standard("missingReply", "the process ran `exit` before its reply")
                        .raised_at(process),
                )
            }
            _ => None,
        };
        match (running.caller.take(), fault) {
            (Some((caller, ticket)), Some(fault)) => self.answer(caller, ticket, Err(fault)),
            (None, Some(fault)) => drop(self.fault.get_or_insert(fault)),
            (_, None) => {}
        }
        if index != MAIN {
            self.free.push(index);
        }
    }
}
