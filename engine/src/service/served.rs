//! One process as senders see it, and the choice of how its messages are run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::calls::ThroughService;
use super::hall::Hall;
use super::mail::{Heading, Mail, Sending};
use super::version::Roster;
use super::{Answer, Reply, Respond};
use crate::deployment::Callee;
use crate::{Grouping, Operation, Parcel, Pipeline, Process, RecordFailure, Runner, Signature};

pub struct Served {
    hall: Arc<Hall>,
    /// It has a version at least.
    roster: Arc<Roster>,
    pipeline_heading: Option<Arc<Heading>>,
    /// Present if it is a pipeline that ends with its reply.
    pipeline: Option<Pipeline>,
}

impl Served {
    /// `current` has the versions that start instances.
    pub(super) fn new(
        hall: &Arc<Hall>,
        roster: Arc<Roster>,
        current: &BTreeMap<&str, &Arc<Process>>,
    ) -> Arc<Self> {
        let within_call = |name: &str, operation: &Operation| {
            let is_plain = |callee: &&&Arc<Process>| callee.is_in_memory && callee.is_plain_call();
            current
                .get(name)
                .filter(is_plain)
                .filter(|_| operation.signature.output.is_some())
                .map(|it| Arc::clone(it))
        };
        let process = roster.current.as_ref().map(|version| &version.process);
        let entrance = process.and_then(|process| Some((process, process.pipeline_address()?)));
        let pipeline_heading = entrance.as_ref().map(|(process, address)| Heading::of(process, address));
        let pipeline = entrance.filter(|(process, _)| process.is_plain_call()).map(|(process, address)| {
            let partners = Arc::new(ThroughService(Arc::clone(&hall.service)));
            Pipeline::link(Arc::clone(process), address, within_call, partners)
        });
        Arc::new(Self { hall: Arc::clone(hall), roster, pipeline_heading, pipeline })
    }

    /// The version that starts instances; or if it is retired, the newest that has some.
    pub fn process(&self) -> &Arc<Process> {
        &self.roster.running[0].process
    }

    /// That one, and then the others that have instances, the newest first.
    pub fn versions(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.roster.running.iter().map(|version| &version.process)
    }

    /// The operations that those receive, in their order.
    pub fn operations(&self) -> impl Iterator<Item = (&Signature, &Arc<Heading>)> {
        self.roster.running.iter().flat_map(|version| {
            let program = &version.process.program;
            version
                .headings
                .iter()
                .map(|(endpoint, heading)| (&program.operation(*endpoint).signature, heading))
        })
    }

    /// That of [`process`](Self::process), unless that is not stored.
    pub fn version_number(&self) -> Option<u32> {
        self.roster.running[0].number()
    }

    pub(super) fn heading_for(&self, invoked: &Operation, callee: &Callee) -> Option<Arc<Heading>> {
        self.versions().find_map(|process| Some(Heading::of(process, &process.address_for(invoked, callee)?)))
    }

    pub fn is_retired(&self) -> bool {
        self.roster.current.is_none()
    }

    /// Whether it is retired, and is served only to tell senders of instances that have ended.
    pub fn is_dormant(&self) -> bool {
        self.roster.running.iter().all(|version| !version.can_run)
    }

    pub(super) fn keeps_instances(&self) -> bool {
        self.versions().any(|process| !process.is_in_memory || process.program.converses)
    }

    /// Where it takes records and replies with records, if that starts it.
    pub fn pipeline_heading(&self) -> Option<&Arc<Heading>> {
        self.pipeline_heading.as_ref()
    }

    /// Whether a message without an idempotency key is sent without a loop, and without waiting for more than a read.
    pub fn is_brief(&self) -> bool {
        self.roster.running.iter().all(|version| version.is_brief)
    }

    /// Routes a message, and runs its instance until that waits. `respond` is called once, now or later.
    pub fn send(&self, sending: Sending, respond: Respond) {
        match self.pipeline.as_ref().filter(|_| self.pipeline_heading.as_ref() == Some(&sending.heading)) {
            Some(pipeline) if sending.idempotency_key.is_none() => {
                respond(self.call(pipeline, sending.parcel))
            }
            Some(pipeline) => {
                self.hall.admit(sending, respond).into_iter().for_each(|mail| self.call_once(pipeline, mail))
            }
            None => self.hall.admit(sending, respond).into_iter().for_each(|mail| self.hall.deliver(mail)),
        }
    }

    /// If the answer cannot be stored the call has run all the same, so its sender gets that.
    fn call_once(&self, pipeline: &Pipeline, Mail { envelope, parcel, .. }: Mail) {
        let (hall, answer, mut writes) = (&self.hall, self.call(pipeline, parcel), Vec::new());
        let stored = hall.close_receipt(&envelope, &answer, None, &mut writes);
        stored.and_then(|()| hall.service.store.write(writes)).unwrap_or_else(|error| hall.complain(&error));
        hall.answer(&envelope.addressee(), answer);
    }

    fn call(&self, pipeline: &Pipeline, parcel: Parcel) -> Answer {
        let cores = &self.hall.service.cores;
        let (_busy, mut runner) = (cores.occupy(), Runner::new(pipeline, cores, Grouping::Together));
        let (records, mut results, mut failures) = (parcel.into_records(), Vec::new(), Vec::new());
        let mut keep = |_, record| results.push(record);
        if records.len() > 1 && pipeline.is_written_for_one_record() {
            for (input, record) in records.into_iter().enumerate() {
                let failed = runner.call([record], &mut keep).into_iter();
                failures.extend(failed.map(|failure| RecordFailure { input, ..failure }));
            }
        } else {
            failures = runner.call_whole(records, &mut keep)?;
        }
        Ok(Reply { failures, parcel: Parcel::of_records(results), author: None })
    }
}
