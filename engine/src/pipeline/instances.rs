//! The instances of one call: the pipeline's own, and those of the processes that it invokes.

use std::collections::VecDeque;

use slab::Slab;

use super::outside::Waiter;
use super::{Pipeline, Route};
use crate::interpreter::{Address, Delivery, Destination, Event, Instance, Label, RequestId, route};
use crate::{Blackboard, Fault, Message, Program};

/// How deep pipelines may invoke each other. Only endless recursion comes near it.
const DEEPEST_INVOCATION: usize = 256;
/// The place of the pipeline's own instance.
pub(super) const MAIN: usize = 0;
/// The request of the call itself, and of any one-way message. Others are places in [`Instances::callers`].
pub(super) const THE_CALL: RequestId = RequestId(u64::MAX);
const ONE_WAY: RequestId = RequestId(u64::MAX - 1);

pub(super) struct Instances<'p> {
    pipeline: &'p Pipeline,
    /// Ended ones are kept for their memory.
    pub(super) running: Vec<Running>,
    free: Vec<usize>,
    pub(super) post: Post<'p>,
    yielded: VecDeque<usize>,
}

/// What is on its way between the instances.
#[derive(Default)]
pub(super) struct Post<'p> {
    pub(super) mail: VecDeque<Mail<'p>>,
    /// Who waits for each reply.
    callers: Slab<Waiter>,
    /// A fault that no invoking instance was waiting for.
    pub(super) fault: Option<Fault>,
}

#[derive(Default)]
pub(super) struct Running {
    pub(super) process: usize,
    pub(super) instance: Instance,
    pub(super) depth: usize,
    is_queued_to_resume: bool,
}

pub(super) enum Mail<'p> {
    /// For the instance at this place.
    To(usize, Event),
    /// An invoke, for which no instance has been chosen yet.
    Invocation { from: Waiter, depth: usize, route: &'p Route, expects_reply: bool, message: Message },
    /// A message that its instance could not take after all.
    Stranded { process: usize, depth: usize, delivery: Delivery },
}

impl Post<'_> {
    /// Gives a request its answer. One that no instance waits for fails the call, if it is a fault.
    pub(super) fn answer(&mut self, request: RequestId, answer: Result<Message, Fault>) {
        match usize::try_from(request.0).ok().and_then(|place| self.callers.try_remove(place)) {
            Some((caller, ticket)) => {
                self.mail.push_back(Mail::To(caller, Event::PartnerAnswered { ticket, answer }))
            }
            None => self.fault = self.fault.take().or(answer.err()),
        }
    }
}

impl<'p> Instances<'p> {
    pub(super) fn new(pipeline: &'p Pipeline) -> Self {
        Self {
            pipeline,
            running: vec![Running::default()],
            free: Vec::new(),
            post: Post::default(),
            yielded: VecDeque::new(),
        }
    }

    /// Forgets whatever a call that was cut short has left running.
    #[cold]
    pub(super) fn abandon_all(&mut self, cause: Fault) {
        let fault = self.post.fault.take().unwrap_or(cause);
        *self = Self::new(self.pipeline);
        self.post.fault = Some(fault);
    }

    /// Whether no invoked process is still running.
    #[inline]
    pub(super) fn has_only_main(&self) -> bool {
        self.free.len() + 1 == self.running.len()
    }

    #[inline]
    pub(super) fn have_all_ended(&self) -> bool {
        self.has_only_main() && self.running[MAIN].instance.ending().is_some()
    }

    /// The next event, with the place of the instance that is to take it.
    #[inline]
    pub(super) fn next_event(&mut self, board: &Blackboard) -> Option<(usize, Event)> {
        loop {
            match self.post.mail.pop_front()? {
                Mail::To(to, event) => return Some((to, event)),
                unrouted => {
                    if let Some(routed) = self.dispatch(unrouted, board) {
                        return Some(routed);
                    }
                }
            }
        }
    }

    #[inline]
    pub(super) fn has_yielded(&self) -> bool {
        !self.yielded.is_empty()
    }

    /// The instance that yielded first.
    #[inline]
    pub(super) fn next_to_resume(&mut self) -> Option<usize> {
        let next = self.yielded.pop_front()?;
        self.running[next].is_queued_to_resume = false;
        Some(next)
    }

    /// Takes note of an instance whose step is over.
    #[inline]
    pub(super) fn settle(&mut self, index: usize) {
        let Running { process, instance, depth, is_queued_to_resume } = &mut self.running[index];
        let program = &self.pipeline.processes[*process].program;
        if instance.has_buffered() {
            let stranded = instance.take_stranded(program).into_iter();
            self.post.mail.extend(stranded.map(|delivery| Mail::Stranded {
                process: *process,
                depth: *depth,
                delivery,
            }));
        }
        if instance.ending().is_none() {
            if instance.has_yielded() && !std::mem::replace(is_queued_to_resume, true) {
                self.yielded.push_back(index);
            }
            return;
        }
        if let Some(fault) = instance.last_word(program) {
            let mut unanswered = instance.unanswered().peekable();
            let nobody = unanswered.peek().is_none().then_some(ONE_WAY).filter(|_| !fault.is_told());
            unanswered.chain(nobody).for_each(|request| self.post.answer(request, Err(fault.clone())));
        }
        if index != MAIN {
            self.free.push(index);
        }
    }

    #[inline(never)]
    fn dispatch(&mut self, mail: Mail<'p>, board: &Blackboard) -> Option<(usize, Event)> {
        let (from, depth, route, expects_reply, message) = match mail {
            Mail::To(to, event) => return Some((to, event)),
            Mail::Invocation { from, depth, route, expects_reply, message } => {
                (from, depth, route, expects_reply, message)
            }
            Mail::Stranded { process, depth, delivery } => {
                let request = delivery.label.request;
                return self
                    .deliver(process, depth, delivery)
                    .map_err(|fault| self.post.answer(request, Err(fault)))
                    .ok();
            }
        };
        let caller = RequestId(self.post.callers.insert(from) as u64);
        let program = &self.pipeline.processes[route.process].program;
        let delivered =
            delivery(program, if expects_reply { caller } else { ONE_WAY }, &route.address, message, board)
                .and_then(|delivery| self.deliver(route.process, depth + 1, delivery));
        match &delivered {
            Ok(_) if expects_reply => {}
            Ok(_) => self.post.answer(caller, Ok(Message::default())),
            Err(fault) => self.post.answer(caller, Err(fault.clone())),
        }
        delivered.ok()
    }

    fn deliver(&mut self, process: usize, depth: usize, delivery: Delivery) -> Result<(usize, Event), Fault> {
        let (program, label) = (&self.pipeline.processes[process].program, &delivery.label);
        if program.converses {
            let all = self.running.iter().enumerate().filter(|(_, running)| running.process == process);
            let live = all
                .map(|(index, running)| (index, &running.instance))
                .filter(|(_, instance)| instance.ending().is_none());
            if let Destination::Running(index) = route(program, label, live)? {
                return Ok((index, Event::Deliver(delivery)));
            }
        }
        if depth > DEEPEST_INVOCATION {
            let cause = format!("pipelines invoke each other more than {DEEPEST_INVOCATION} deep");
            return Err(Fault::engine("recursionLimit", cause));
        }
        let index = self.free.pop().unwrap_or_else(|| {
            self.running.push(Running::default());
            self.running.len() - 1
        });
        (self.running[index].process, self.running[index].depth) = (process, depth);
        Ok((index, Event::Start(delivery)))
    }
}

#[inline(always)]
pub(super) fn delivery(
    program: &Program,
    request: RequestId,
    address: &Address,
    message: Message,
    board: &Blackboard,
) -> Result<Delivery, Fault> {
    let keys = program.keys_of(address, |place| message.0[place].to_datum(board))?;
    Ok(Delivery { label: Label { request, address: Address::from_slice(address), keys }, message })
}
