//! The path of each provided port, and which operation a SOAP message there is for.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use millrace_engine::{Heading, Offer, Parcel, Process, Service, Signature};
use millrace_xml::soap::{Envelope, EnvelopeError, Version};
use millrace_xml::{Document, Node};

use super::refusal::Refusal;
use super::routes::text_of;
use super::wsdl;
use crate::messages;
use crate::soap::{self, Layout};

/// The codes of refusals that SOAP treats in ways of their own.
pub const MALFORMED: &str = "malformed";
pub const MUST_UNDERSTAND: &str = "mustUnderstand";
pub const VERSION_MISMATCH: &str = "versionMismatch";

/// The server's own paths begin with these.
const RESERVED: [&str; 7] = [
    "/health/",
    "/api/processes/",
    "/api/deployments/",
    "/api/instances/",
    "/api/dead-letters/",
    "/smila/pipeline/",
    "/smila/pipelets/",
];

pub struct Endpoints(BTreeMap<String, Arc<Endpoint>>);

/// The ports that share a path, as those for SOAP 1.1 and 1.2 often do.
pub struct Endpoint {
    pub process: String,
    pub wsdl: wsdl::Description,
    pub operations: Vec<Operation>,
}

/// An operation of one version.
pub struct Operation {
    pub signature: Signature,
    version: Version,
    action: String,
    pub heading: Arc<Heading>,
    request: Layout,
    response: Option<Layout>,
}

impl Endpoints {
    /// A path stays with a process that starts instances, before one that is retired.
    pub fn of(service: &Service) -> Arc<Self> {
        let (mut endpoints, mut all) = (BTreeMap::<String, Endpoint>::new(), service.all());
        all.sort_by_key(|served| served.is_retired());
        for (served, process) in all.iter().flat_map(|served| served.versions().map(move |it| (served, it))) {
            for offer in process.offers() {
                let Some(path) = served_path(offer) else {
                    messages::error(format_args!(
                        "the port {} of {} is not served: its address must be a URL, with a path that is not the server's own",
                        offer.port.name,
                        process.name()
                    ));
                    continue;
                };
                let fresh = || Endpoint {
                    process: process.name().into(),
                    wsdl: wsdl::Description::of(process, offer),
                    operations: Vec::new(),
                };
                let endpoint = endpoints.entry(path.clone()).or_insert_with(fresh);
                if endpoint.process == process.name() {
                    endpoint.operations.extend(operations_of(process, offer));
                } else if !served.is_dormant() {
                    messages::error(taken(process.name(), &path, &endpoint.process));
                }
            }
        }
        Arc::new(Self(endpoints.into_iter().map(|(path, endpoint)| (path, Arc::new(endpoint))).collect()))
    }

    pub fn at(&self, path: &str) -> Result<&Arc<Endpoint>, Refusal> {
        self.0.get(path).ok_or_else(|| Refusal::not_found("path", path, self.0.keys().map(String::as_str)))
    }

    /// Each with the name of its process.
    pub fn paths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, endpoint)| (path.as_str(), endpoint.process.as_str()))
    }
}

/// Without a slash at its end.
pub fn path_of(offer: &Offer) -> Option<String> {
    let address = offer.port.address.parse::<Uri>().ok().filter(|address| address.path().starts_with('/'))?;
    Some(address.path().trim_end_matches('/').into())
}

pub fn served_path(offer: &Offer) -> Option<String> {
    path_of(offer).filter(|path| !RESERVED.iter().any(|own| format!("{path}/").starts_with(own)))
}

pub fn taken(process: &str, path: &str, owner: &str) -> String {
    format!("{process} cannot take SOAP at {path}, since {owner} does; give each its own port in deploy.xml")
}

fn operations_of(process: &Process, offer: &Offer) -> Vec<Operation> {
    let operations = process.operations(Some(offer)).into_iter().map(|(operation, address)| {
        let signature = &operation.signature;
        let binding = offer.port.operations.get(&signature.name).cloned().unwrap_or_default();
        Operation {
            signature: signature.clone(),
            version: offer.port.version,
            heading: Heading::of(process, &address),
            request: Layout::of_request(&signature.name, &signature.input, &binding),
            response: signature
                .output
                .as_ref()
                .map(|output| Layout::of_response(&signature.name, output, &binding)),
            action: binding.action,
        }
    });
    operations.collect()
}

/// The version of an envelope, and its operation with its message.
pub type Decoded = (Option<Version>, Result<(usize, Parcel), Refusal>);

impl Endpoint {
    pub fn decode(&self, head: &Parts, body: &[u8], limits: &millrace_xml::Limits) -> Decoded {
        let refusal =
            |code, cause: &dyn std::fmt::Display| Refusal::new(StatusCode::BAD_REQUEST, code, cause);
        let document: Document = match soap::parse(body, text_of(&head.headers, header::CONTENT_TYPE), limits)
        {
            Ok(document) => document,
            Err(error) => return (None, Err(refusal(MALFORMED, &error))),
        };
        match Envelope::read(&document) {
            Ok(envelope) => (Some(envelope.version), self.read(head, envelope)),
            Err(error @ EnvelopeError::NoEnvelope(_)) => (None, Err(refusal(VERSION_MISMATCH, &error))),
            Err(error) => (None, Err(Refusal::bad_request(error))),
        }
    }

    /// The body tells the operation. Only between those that look alike does the action decide.
    fn read(&self, head: &Parts, envelope: Envelope<'_>) -> Result<(usize, Parcel), Refusal> {
        let action = || {
            let in_header =
                text_of(&head.headers, "soapaction").map(|action| action.trim_matches('"').into());
            in_header.or_else(|| soap::parameter(text_of(&head.headers, header::CONTENT_TYPE), "action"))
        };
        let mut fitting: Vec<_> = self
            .operations
            .iter()
            .enumerate()
            .filter(|(_, operation)| operation.request.opens(envelope.body))
            .collect();
        let is_ambiguous = |fitting: &[(usize, &Operation)]| {
            fitting.iter().any(|(_, other)| other.signature.name != fitting[0].1.signature.name)
        };
        if is_ambiguous(&fitting) {
            let action = action();
            fitting.retain(|(_, operation)| Some(&operation.action) == action.as_ref());
            if fitting.is_empty() || is_ambiguous(&fitting) {
                return Err(Refusal::bad_request(
                    "several operations take this body, and the SOAP action does not tell them apart",
                ));
            }
        }
        fitting.sort_by_key(|(_, operation)| operation.version != envelope.version);
        // An older version may take what the newest does not.
        let mut readings =
            fitting.into_iter().map(|(place, operation)| Ok((place, operation.read(envelope)?)));
        let first = readings.next().ok_or_else(|| self.unknown_operation(envelope))?;
        first.or_else(|refusal| readings.find(Result::is_ok).unwrap_or(Err(refusal)))
    }

    fn unknown_operation(&self, envelope: Envelope<'_>) -> Refusal {
        let found = envelope
            .body
            .child_elements()
            .next()
            .map_or("an empty body".into(), |first| format!("`{}`", first.name().to_qname()));
        let known = self.operations.iter().filter_map(|operation| operation.request.first_element());
        let known =
            Vec::from_iter(known.map(|name| format!("`{name}`")).collect::<std::collections::BTreeSet<_>>());
        let cause = format_args!("no operation here takes {found}; send one of {}", known.join(", "));
        Refusal::new(StatusCode::BAD_REQUEST, "unknownOperation", cause)
    }
}

impl Operation {
    fn read(&self, envelope: Envelope<'_>) -> Result<Parcel, Refusal> {
        if let Some(header) = envelope.mandatory_headers().find(|header| !self.request.understands(*header)) {
            let cause =
                format_args!("the header `{}` must be understood, and is not", header.name().to_qname());
            return Err(Refusal::new(StatusCode::BAD_REQUEST, MUST_UNDERSTAND, cause));
        }
        self.request.read(envelope).map_err(Refusal::bad_request)
    }

    /// `None` if it is one-way. The version that replied may have another message than this one.
    pub fn write(&self, version: Version, reply: &Parcel, author: Option<&Process>) -> Option<String> {
        let name = &self.signature.name;
        let other = author.and_then(|author| Some((author, author.reply_to(name)?)));
        let Some((author, message)) =
            other.filter(|(_, message)| Some(*message) != self.signature.output.as_ref())
        else {
            return Some(self.response.as_ref()?.write(version, reply));
        };
        let binding = author.offers().iter().find_map(|offer| offer.port.operations.get(name));
        Some(Layout::of_response(name, message, &binding.cloned().unwrap_or_default()).write(version, reply))
    }
}
