//! The instances of one call: the pipeline's own, and those of the processes that it invokes.

use std::collections::VecDeque;

use super::Pipeline;
use crate::interpreter::{Ending, Event, Instance, RequestId, Ticket};
use crate::{Endpoint, Fault, Message};

/// How deep pipelines may invoke each other. Only endless recursion comes near it.
const DEEPEST_INVOCATION: usize = 256;
/// The place of the pipeline's own instance.
pub(super) const MAIN: usize = 0;

pub(super) struct Instances<'p> {
    pipeline: &'p Pipeline,
    /// Ended ones are kept for their memory.
    pub(super) running: Vec<Running>,
    free: Vec<usize>,
    /// What has yet to be delivered, each with the place of its instance.
    pub(super) mail: VecDeque<(usize, Mail)>,
    yielded: VecDeque<usize>,
    /// A fault that no caller was waiting for.
    pub(super) fault: Option<Fault>,
}

#[derive(Default)]
pub(super) struct Running {
    pub(super) process: usize,
    pub(super) instance: Instance,
    /// Who waits for its reply.
    pub(super) caller: Option<(usize, Ticket)>,
    pub(super) depth: usize,
    is_queued_to_resume: bool,
}

pub(super) enum Mail {
    To(Event),
    /// An invoke, for which no instance has been started yet.
    From(Invocation),
}

/// It names its process itself, since the caller may have ended by the time that it is delivered.
pub(super) struct Invocation {
    pub(super) ticket: Ticket,
    pub(super) process: usize,
    pub(super) depth: usize,
    pub(super) endpoint: Endpoint,
    pub(super) message: Message,
}

impl<'p> Instances<'p> {
    pub(super) fn new(pipeline: &'p Pipeline) -> Self {
        let running = vec![Running::default()];
        Self {
            pipeline,
            running,
            free: Vec::new(),
            mail: VecDeque::new(),
            yielded: VecDeque::new(),
            fault: None,
        }
    }

    /// Forgets whatever a call that timed out has left running.
    #[cold]
    pub(super) fn abandon_all(&mut self) {
        *self = Self { fault: self.fault.take(), ..Self::new(self.pipeline) };
    }

    /// Whether no invoked process is still running.
    #[inline]
    pub(super) fn has_only_main(&self) -> bool {
        self.free.len() + 1 == self.running.len()
    }

    /// The next event, with the place of the instance that is to take it.
    #[inline]
    pub(super) fn next_event(&mut self) -> Option<(usize, Event)> {
        Some(match self.mail.pop_front()? {
            (to, Mail::To(event)) => (to, event),
            (from, Mail::From(invocation)) => self.invoke(from, invocation),
        })
    }

    /// The instance that yielded first.
    #[inline]
    pub(super) fn next_to_resume(&mut self) -> Option<usize> {
        let next = self.yielded.pop_front()?;
        self.running[next].is_queued_to_resume = false;
        Some(next)
    }

    /// Takes note of an instance that has just yielded or ended.
    #[inline]
    pub(super) fn settle(&mut self, index: usize) {
        let running = &mut self.running[index];
        let fault = match running.instance.ending() {
            None => {
                if running.instance.has_yielded()
                    && !std::mem::replace(&mut running.is_queued_to_resume, true)
                {
                    self.yielded.push_back(index);
                }
                return;
            }
            Some(Ending::Faulted(fault)) => Some(fault.clone()),
            Some(Ending::Exited(exit)) if running.instance.unanswered().next().is_some() => {
                let exit = self.pipeline.processes[running.process].program.describe(*exit);
                Some(
                    Fault::standard("missingReply", "the process ran `exit` before its reply")
                        .raised_at(exit),
                )
            }
            Some(Ending::Exited(_) | Ending::Completed) => None,
        };
        match (running.caller.take(), fault) {
            (Some((caller, ticket)), Some(fault)) => self.mail.push_back(answer(caller, ticket, Err(fault))),
            (None, Some(fault)) => drop(self.fault.get_or_insert(fault)),
            (_, None) => {}
        }
        if index != MAIN {
            self.free.push(index);
        }
    }

    fn invoke(&mut self, caller: usize, invocation: Invocation) -> (usize, Event) {
        let Invocation { ticket, process, depth, endpoint, message } = invocation;
        let (from, depth) = (&self.pipeline.processes[process], depth + 1);
        if depth > DEEPEST_INVOCATION {
            let cause = format!("pipelines invoke each other more than {DEEPEST_INVOCATION} deep");
            return (
                caller,
                Event::PartnerAnswered { ticket, answer: Err(Fault::engine("recursionLimit", cause)) },
            );
        }
        let index = self.free.pop().unwrap_or_else(|| {
            self.running.push(Running::default());
            self.running.len() - 1
        });
        let expects_reply = from.program.operation(endpoint).output.is_some();
        let callee = &mut self.running[index];
        callee.process = from.partner(endpoint).expect("deployment binds every invoke");
        (callee.caller, callee.depth) = (Some((caller, ticket)).filter(|_| expects_reply), depth);
        if !expects_reply {
            self.mail.push_back(answer(caller, ticket, Ok(Message::default())));
        }
        (index, Event::Start { request: RequestId(0), message })
    }
}

pub(super) fn answer(caller: usize, ticket: Ticket, answer: Result<Message, Fault>) -> (usize, Mail) {
    (caller, Mail::To(Event::PartnerAnswered { ticket, answer }))
}
