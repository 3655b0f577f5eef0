//! Calls that leave an instance: to a pipelet, to a partner, or to another process here.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use jiff::Timestamp;

use super::conversation::Invoke;
use super::crew::Crew;
use super::hall::Hall;
use super::mail::Sending;
use super::resident::Resident;
use super::seating::PAUSE;
use super::turn::{Input, Outcome};
use super::{Phase, Reply, Service, later};
use crate::interpreter::Ticket;
use crate::pipeline::call::Loan;
use crate::{Fault, Parcel, PartnerCall, Partners};

/// The calls of one instance that have begun, or wait for a thread. A crash forgets them, and so they are made again.
#[derive(Default)]
pub(super) struct UnderWay {
    invokes: HashMap<Ticket, Baton>,
    pipelet: Option<(Ticket, Baton)>,
    /// A partner was busy, and no invoke begins before then.
    pub(super) rests_until: Option<Timestamp>,
}

/// Whoever takes it first decides: the thread that makes the call, or a turn that no longer wants that.
#[derive(Clone, Default)]
struct Baton(Arc<AtomicBool>);

impl Baton {
    fn take(&self) -> bool {
        !self.0.swap(true, Ordering::Relaxed)
    }

    fn taken() -> Self {
        Self(Arc::new(true.into()))
    }
}

impl UnderWay {
    pub(super) fn is_empty(&self) -> bool {
        self.invokes.is_empty() && !self.is_lending()
    }

    /// Whether a pipelet has the instance's records, so that it must stand still.
    pub(super) fn is_lending(&self) -> bool {
        self.pipelet.is_some()
    }

    /// The call is over.
    pub(super) fn note(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Partner(ticket, _) => _ = self.invokes.remove(ticket),
            Outcome::Pipelet(..) => self.pipelet = None,
        }
    }

    /// Takes a [`note`](Self::note) back.
    pub(super) fn forget(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Partner(ticket, _) => _ = self.invokes.insert(*ticket, Baton::taken()),
            Outcome::Pipelet(ticket, _) => self.pipelet = Some((*ticket, Baton::taken())),
        }
    }

    pub(super) fn rest(&mut self, now: Timestamp) {
        self.rests_until = Some(later(now, PAUSE));
    }
}

impl Hall {
    /// Whether an instance may start more work.
    pub(super) fn may_begin(&self, resident: &Resident) -> bool {
        resident.is_active()
            && !(resident.version.is_durable() && self.service.has_reached(Phase::WindingDown))
    }

    /// Begins the calls that are due, and takes back those that have not begun and are no longer wanted.
    pub(super) fn begin_calls(self: &Arc<Self>, resident: &mut Resident, under_way: &mut UnderWay) {
        let may_begin = self.may_begin(resident);
        let stays = |ticket: Ticket, baton: &Baton| {
            (may_begin && resident.conversation.instance.awaits(ticket)) || !baton.take()
        };
        under_way.invokes.retain(|ticket, baton| stays(*ticket, baton));
        under_way.pipelet.take_if(|(ticket, baton)| !stays(*ticket, baton));
        under_way.rests_until.take_if(|until| *until <= self.now());
        // It leaves memory rather than lengthen a long queue, and the sweep brings it back.
        let can_leave = resident.version.is_durable() && !resident.is_dirty && under_way.is_empty();
        let may_use =
            |crew: &Crew| may_begin && !(can_leave && crew.backlog() > self.service.capacity.waiting_calls);
        if !resident.conversation.invokes.is_empty()
            && under_way.rests_until.is_none()
            && may_use(&self.callers)
        {
            for (ticket, invoke) in &resident.conversation.invokes {
                under_way.invokes.entry(*ticket).or_insert_with(|| self.invoke(resident, *ticket, invoke));
            }
        }
        if !resident.conversation.pipelet_calls.is_empty()
            && !under_way.is_lending()
            && may_use(&self.workers)
        {
            under_way.pipelet = self.call_pipelet(resident);
        }
    }

    /// Queues a call. When the server is stopping, a durable instance keeps its call for the restart.
    fn queue(
        self: &Arc<Self>,
        crew: &Arc<Crew>,
        resident: &Resident,
        call: impl FnOnce(Arc<Self>) + Send + 'static,
    ) -> Baton {
        let (hall, baton, is_durable, id) =
            (Arc::clone(self), Baton::default(), resident.version.is_durable(), resident.row.id);
        let own = baton.clone();
        crew.spawn(move || {
            if is_durable && hall.service.has_reached(Phase::WindingDown) {
                hall.with(|table| table.post(id, None));
            } else if own.take() {
                call(hall);
            }
        });
        baton
    }

    fn invoke(self: &Arc<Self>, resident: &Resident, ticket: Ticket, invoke: &Invoke) -> Baton {
        let (version, id) = (&resident.version, resident.row.id);
        let call = PartnerCall {
            caller: Arc::clone(&version.process),
            endpoint: invoke.endpoint,
            reassigned: invoke.address.clone(),
            parcel: invoke.parcel.clone(),
            time_left: version.process.timeout,
            idempotency_key: version
                .is_durable()
                .then(|| uuid::Uuid::from_u128(invoke.key).to_string().into()),
        };
        self.queue(&self.callers, resident, move |hall| {
            Arc::clone(&hall.service).invoke(call, move |answer| {
                hall.with(|table| table.post(id, Some(Input::Result(Outcome::Partner(ticket, answer)))));
            });
        })
    }

    /// Begins the first call that is due, with the whole of `pipeline.timeout`.
    fn call_pipelet(self: &Arc<Self>, resident: &mut Resident) -> Option<(Ticket, Baton)> {
        let Resident { conversation, version, row, .. } = resident;
        let &(ticket, activity, ref records) = conversation.pipelet_calls.front()?;
        let (mut loan, version, id) =
            (Loan::copy_of(records, &mut conversation.board), Arc::clone(version), row.id);
        let baton = self.queue(&self.workers, resident, move |hall| {
            let process = &version.process;
            let pipelet = process.pipelet(activity).ok_or_else(|| process.missing_pipelet(activity));
            let outcome = pipelet.and_then(|pipelet| {
                loan.process_alone(&pipelet.instance, process.timeout)?;
                // The call is about to be stored as done, so what the pipelet only buffered would be lost in a crash.
                let flushed = if version.is_durable() { pipelet.instance.flush() } else { Ok(()) };
                flushed.map(|()| loan).map_err(Fault::pipelet)
            });
            if hall.with(|table| table.enqueue(id, Some(Input::Result(Outcome::Pipelet(ticket, outcome))))) {
                hall.turn(id);
            }
        });
        Some((ticket, baton))
    }
}

impl Service {
    /// Carries an `invoke` out. It blocks, but not while a process here waits.
    fn invoke(&self, call: PartnerCall, then: impl FnOnce(Result<Parcel, Fault>) + Send + 'static) {
        let callee = call.caller.partner(call.endpoint).and_then(|partner| partner.process.as_ref());
        let Some(callee) = callee.filter(|_| call.reassigned.is_none()) else {
            return then(self.partners.call(call));
        };
        let found = self
            .find(&callee.name)
            .and_then(|served| Some((served.heading_for(call.operation(), callee)?, served)));
        let Some((heading, served)) = found else {
            return then(Err(Fault::partner_failure(format_args!(
                "the process `{}` is not deployed",
                callee.name
            ))));
        };
        let (caller, endpoint) = (call.caller, call.endpoint);
        let whole = move |Reply { parcel, failures, author }| {
            let signature = &caller.program.operation(endpoint).signature;
            match failures.into_iter().next() {
                // The caller would go on without the records that failed, and nobody would miss them.
                Some(failure) => Err(failure.fault),
                None if author
                    .is_none_or(|author| author.reply_to(&signature.name) == signature.output.as_ref()) =>
                {
                    Ok(parcel)
                }
                None => {
                    Err(Fault::partner_failure("the version of the process that replied has another message"))
                }
            }
        };
        // A process in memory leaves nothing that a second call could meet.
        let idempotency_key = call.idempotency_key.filter(|_| served.keeps_instances());
        let sending = Sending { heading, parcel: call.parcel, patience: call.time_left, idempotency_key };
        served.send(sending, Box::new(move |answer| then(answer.and_then(whole))));
    }
}

/// The way out of a pipeline call, which may lead to another process here.
pub(super) struct ThroughService(pub(super) Arc<Service>);

impl Partners for ThroughService {
    fn call(&self, call: PartnerCall) -> Result<Parcel, Fault> {
        let (sender, answer) = mpsc::channel();
        self.0.invoke(call, move |outcome| drop(sender.send(outcome)));
        answer.recv().unwrap_or_else(|_| Err(Fault::partner_failure("the server is stopping")))
    }
}
