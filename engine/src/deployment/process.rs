//! A deployed process: its program, its configured pipelets, and where its partner links lead.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use millrace_xml::QName;
use pipelet_api::abi::PipeletInstance;
use pipelet_api::{Manifest, Map};

use super::{Definition, Policy};
use crate::interpreter::Address;
use crate::program::Kind;
use crate::{ActivityId, Endpoint, Fault, MessageType, Operation, Port, Program, Role, WsdlFile};

/// The pipelet classes that a host has found.
pub trait Catalogue {
    /// The manifest of the class that has this name or alias.
    fn manifest(&self, class: &str) -> Option<&Manifest>;
    fn classes(&self) -> Vec<&str>;
    fn instantiate(&self, class: &str, configuration: &Map) -> pipelet_api::Result<PipeletInstance>;
}

pub struct Process {
    pub(crate) program: Program,
    /// By activity. A pipelet whose class no bundle provides has none.
    pub(crate) pipelets: Vec<Option<Pipelet>>,
    pub(crate) partners: Vec<Partner>,
    pub(crate) offers: Vec<Offer>,
    pub(super) definition: Arc<Definition>,
    pub(crate) timeout: Duration,
    /// Its instances are never stored, and are ended when their caller's time is up.
    pub(crate) is_in_memory: bool,
    /// Once it has been retired, what takes the errors of its closing.
    pub(super) farewell: OnceLock<Farewell>,
}

type Farewell = Box<dyn Fn(PipeletError) + Send + Sync>;

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(report) = self.farewell.get() {
            self.flush().into_iter().chain(self.close()).for_each(report);
        }
    }
}

pub(crate) struct Pipelet {
    pub(crate) instance: PipeletInstance,
    pub(crate) per_record: bool,
}

/// Where a partner role leads.
pub(crate) struct Partner {
    pub(crate) link: String,
    pub(crate) port_type: QName,
    pub(crate) process: Option<Callee>,
    pub(crate) port: Option<Port>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Callee {
    pub(crate) name: String,
    /// Its partner links that provide the service. None means any.
    pub(crate) links: Vec<String>,
}

/// A SOAP port that a process serves.
pub struct Offer {
    pub port: Port,
    pub(crate) links: Vec<String>,
}

/// A pipelet could not make its work durable, or could not close.
#[derive(Debug, thiserror::Error)]
#[error("{activity} failed to {action}: {cause}")]
pub struct PipeletError {
    activity: String,
    action: &'static str,
    cause: pipelet_api::Error,
}

impl Process {
    pub fn name(&self) -> &str {
        &self.program.name.local
    }

    pub fn definition(&self) -> &Arc<Definition> {
        &self.definition
    }

    pub fn is_in_memory(&self) -> bool {
        self.is_in_memory
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.definition.terms.policy
    }

    /// `pipeline.timeout`.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    pub fn offers(&self) -> &[Offer] {
        &self.offers
    }

    pub fn wsdl_files(&self) -> Vec<WsdlFile> {
        self.program.definitions.wsdl_files()
    }

    /// The operations that it receives, on any partner link or on those of one offer. Each has the
    /// address for its messages.
    pub fn operations(&self, offer: Option<&Offer>) -> Vec<(&Operation, Address)> {
        self.operations_of(offer.map_or(&[], |offer| &offer.links))
    }

    fn operations_of(&self, links: &[String]) -> Vec<(&Operation, Address)> {
        let mut found = Vec::<(&Operation, Address)>::new();
        for (endpoint, operation) in self.program.operations() {
            if operation.role == Role::Partner
                || !(links.is_empty() || links.contains(&operation.partner_link))
            {
                continue;
            }
            match found.iter_mut().find(|(known, _)| known.is_alike(operation)) {
                Some((_, address)) => address.push(endpoint),
                None => found.push((operation, [endpoint].into_iter().collect())),
            }
        }
        found
    }

    /// The message that it replies to an operation with.
    pub fn reply_to(&self, operation: &str) -> Option<&MessageType> {
        let mut own = self
            .program
            .operations()
            .filter(|(_, it)| it.role == Role::Mine && it.signature.name == operation);
        own.find_map(|(_, it)| it.signature.output.as_ref())
    }

    /// The address here for what another process invokes.
    pub(crate) fn address_for(&self, invoked: &Operation, callee: &Callee) -> Option<Address> {
        let mut operations = self.operations_of(&callee.links).into_iter();
        operations.find(|(offered, _)| offered.is_alike(invoked)).map(|(_, address)| address)
    }

    /// Where it takes records and replies with records, if that starts it.
    pub fn pipeline_address(&self) -> Option<Address> {
        let starts = |endpoint: &Endpoint| {
            self.program.inbounds().any(|(_, start)| start.starts && start.channel.endpoint == *endpoint)
        };
        let is_pipeline = |(operation, address): &(&Operation, Address)| {
            let signature = &operation.signature;
            signature.input.carries_records()
                && signature.output.as_ref().is_some_and(|output| output.carries_records())
                && address.iter().any(starts)
        };
        self.operations(None).into_iter().find(is_pipeline).map(|(_, address)| address)
    }

    /// Whether an instance needs neither a timer nor a second message.
    pub(crate) fn is_self_contained(&self) -> bool {
        let waits = |kind: &Kind| matches!(kind, Kind::Wait(_) | Kind::OnAlarm(..) | Kind::EventAlarm(_));
        !self.program.converses && !self.program.activities.iter().any(|activity| waits(&activity.kind))
    }

    /// Whether it is self-contained, and ends with its reply.
    pub(crate) fn is_plain_call(&self) -> bool {
        let program = &self.program;
        let mut replies =
            program.activities().filter(|(_, activity)| matches!(activity.kind, Kind::Reply(_)));
        let is_last = |id| {
            program.activity(id).next.is_none_or(|next| matches!(program.activity(next).kind, Kind::Exit))
        };
        let repeats_or_forks =
            |id| matches!(program.activity(id).kind, Kind::Flow { .. } | Kind::ForEach(_) | Kind::Linked(_));
        self.is_self_contained()
            && replies.all(|(id, _)| {
                is_last(id)
                    && program.enclosing(id).all(|around| is_last(around) && !repeats_or_forks(around))
            })
    }

    #[inline]
    pub(crate) fn pipelet(&self, activity: ActivityId) -> Option<&Pipelet> {
        self.pipelets.get(activity.index())?.as_ref()
    }

    pub(crate) fn lacks_pipelets(&self) -> bool {
        self.program
            .activities()
            .any(|(id, activity)| matches!(activity.kind, Kind::Pipelet(_)) && self.pipelet(id).is_none())
    }

    /// What a call of a pipelet gives while no bundle provides its class.
    #[cold]
    pub(crate) fn missing_pipelet(&self, activity: ActivityId) -> Fault {
        let class =
            if let Kind::Pipelet(call) = &self.program.activity(activity).kind { &call.class } else { "" };
        Fault::pipelet(format_args!("no bundle provides the pipelet class `{class}`"))
    }

    pub(crate) fn partner(&self, endpoint: Endpoint) -> Option<&Partner> {
        self.partners.iter().find(|partner| partner.takes(self.program.operation(endpoint)))
    }

    /// Each operation that it invokes on another process, with that process.
    pub(crate) fn callees(&self) -> impl Iterator<Item = (Endpoint, &Operation, &Callee)> {
        let invoked = self.program.operations().filter(|(_, operation)| operation.role == Role::Partner);
        invoked.filter_map(|(endpoint, operation)| {
            Some((endpoint, operation, self.partner(endpoint)?.process.as_ref()?))
        })
    }

    pub(crate) fn timeout_fault(&self) -> Fault {
        Fault::timeout(self.timeout)
    }

    /// Makes what the pipelets have accepted durable.
    pub fn flush(&self) -> Vec<PipeletError> {
        self.with_each_pipelet("flush", PipeletInstance::flush)
    }

    /// Closes every pipelet, even if some fail.
    pub fn close(&self) -> Vec<PipeletError> {
        self.with_each_pipelet("close", PipeletInstance::close)
    }

    /// Flushes and closes its pipelets when the last call of it has ended.
    pub(crate) fn close_after_last_use(&self, report: Farewell) {
        self.farewell.get_or_init(|| report);
    }

    fn with_each_pipelet(
        &self,
        action: &'static str,
        act: fn(&PipeletInstance) -> pipelet_api::Result<()>,
    ) -> Vec<PipeletError> {
        let failures = self.program.activities().filter_map(|(id, _)| {
            let cause = act(&self.pipelet(id)?.instance).err()?;
            Some(PipeletError { activity: self.program.describe(id).to_string(), action, cause })
        });
        failures.collect()
    }
}

impl Partner {
    pub(super) fn takes(&self, operation: &Operation) -> bool {
        operation.role == Role::Partner
            && operation.partner_link == self.link
            && operation.port_type == self.port_type
    }
}

impl Operation {
    /// Whether a message for one is a message for the other.
    fn is_alike(&self, other: &Self) -> bool {
        let (own, its) = (&self.signature, &other.signature);
        (&own.name, &own.input, &own.output) == (&its.name, &its.input, &its.output)
    }
}
