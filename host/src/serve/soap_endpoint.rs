//! The path of each provided port: SOAP requests, and `?wsdl`.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::interpreter::Address;
use millrace_engine::{DataType, MessageType, Offer, Parcel, Reply, Served, Service};
use millrace_xml::soap::{self as envelopes, Blame, Envelope, EnvelopeError, Version};
use millrace_xml::{Document, Node};

use super::body::Received;
use super::calls::SMALL_BYTES;
use super::refusal::Refusal;
use super::routes::{Outcome, base_url, text_of};
use super::{Server, wsdl};
use crate::messages;
use crate::soap::{self, Layout, elements_of};

/// The server's own paths begin with these.
const RESERVED: [&str; 4] = ["/health/", "/api/processes/", "/smila/pipeline/", "/smila/pipelets/"];

pub struct Endpoints(BTreeMap<String, Arc<Endpoint>>);

/// The ports that share a path, as those for SOAP 1.1 and 1.2 often do.
pub struct Endpoint {
    pub process: String,
    pub wsdl: wsdl::Description,
    operations: Vec<Operation>,
}

struct Operation {
    name: String,
    version: Version,
    action: String,
    address: Address,
    request: Layout,
    response: Option<Layout>,
    faults: Vec<MessageType>,
}

impl Endpoints {
    pub fn of(service: &Service) -> Self {
        let mut endpoints = BTreeMap::<String, Endpoint>::new();
        for served in service.all() {
            let process = served.process();
            for offer in process.offers() {
                let Some(path) = path_of(offer)
                    .filter(|path| !RESERVED.iter().any(|own| format!("{path}/").starts_with(own)))
                else {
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
                    endpoint.operations.extend(operations_of(&served, offer));
                } else {
                    messages::error(format_args!(
                        "{} does not take SOAP at {path}, since {} does; give each its own port in deploy.xml",
                        process.name(),
                        endpoint.process
                    ));
                }
            }
        }
        Self(endpoints.into_iter().map(|(path, endpoint)| (path, Arc::new(endpoint))).collect())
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

fn operations_of(served: &Served, offer: &Offer) -> Vec<Operation> {
    let operations = served.process().operations(Some(offer)).into_iter().map(|(operation, address)| {
        let signature = &operation.signature;
        let binding = offer.port.operations.get(&signature.name).cloned().unwrap_or_default();
        Operation {
            name: signature.name.clone(),
            version: offer.port.version,
            address,
            request: Layout::of_request(&signature.name, &signature.input, &binding),
            response: signature
                .output
                .as_ref()
                .map(|output| Layout::of_response(&signature.name, output, &binding)),
            faults: signature.faults.iter().map(|(_, message)| message.clone()).collect(),
            action: binding.action,
        }
    });
    operations.collect()
}

pub async fn answer(State(server): State<Arc<Server>>, request: Request) -> Outcome {
    let (head, body) = request.into_parts();
    let path = head.uri.path().trim_end_matches('/');
    let endpoint = server.endpoints.0.get(path);
    let endpoint = endpoint.ok_or_else(|| {
        Refusal::not_found("path", head.uri.path(), server.endpoints.0.keys().map(String::as_str))
    })?;
    match (&head.method, head.uri.query()) {
        (&Method::POST, _) => {}
        (&Method::GET | &Method::HEAD, Some(query)) => {
            return endpoint.wsdl.answer(query, &base_url(&head.headers), path);
        }
        _ => {
            let refusal = Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "methodNotAllowed",
                "post a SOAP message here, or ask for ?wsdl",
            );
            return Ok(([(header::ALLOW, "GET, POST")], refusal).into_response());
        }
    }
    let is_12 = text_of(&head.headers, header::CONTENT_TYPE)
        .is_some_and(|media_type| media_type.starts_with("application/soap+xml"));
    let mut exchange = Exchange {
        endpoint,
        version: if is_12 { Version::Soap12 } else { Version::Soap11 },
        operation: None,
    };
    let outcome = match Received::whole(&server, &head.headers, body).await {
        Ok(received) => exchange.call(&server, head, received).await,
        Err(refusal) => Err(refusal),
    };
    Ok(outcome.unwrap_or_else(|refusal| exchange.fault(refusal)))
}

/// What is known of a request so far, which decides the form of a fault.
struct Exchange<'a> {
    endpoint: &'a Arc<Endpoint>,
    version: Version,
    operation: Option<usize>,
}

/// The version of an envelope, and its operation with its message.
type Decoded = (Option<Version>, Result<(usize, Parcel), Refusal>);

impl Exchange<'_> {
    async fn call(&mut self, server: &Server, head: Parts, received: Received) -> Outcome {
        let served = server
            .service
            .find(&self.endpoint.process)
            .ok_or_else(|| Refusal::internal("the process is gone"))?;
        let (endpoint, limits, size) =
            (Arc::clone(self.endpoint), server.limits.of_xml(), received.bytes.len());
        let decode = move || (endpoint.decode(&head, &received.bytes, &limits), received);
        let ((version, decoded), mut received) = match size {
            ..=SMALL_BYTES => decode(),
            _ => {
                server
                    .admission
                    .run(&self.endpoint.process, served.process().timeout(), |sender| {
                        drop(sender.send(decode()))
                    })
                    .await?
            }
        };
        received.bytes = Vec::new();
        self.version = version.unwrap_or(self.version);
        let (place, parcel) = decoded?;
        self.operation = Some(place);
        let (endpoint, version, address) =
            (Arc::clone(self.endpoint), self.version, self.endpoint.operations[place].address.clone());
        let encode = move |reply: Reply| match (
            &endpoint.operations[place].response,
            reply.failures.into_iter().next(),
        ) {
            (_, Some(failure)) => Err(failure.fault.into()),
            (Some(layout), None) => {
                Ok(([(header::CONTENT_TYPE, version.content_type())], layout.write(version, &reply.parcel))
                    .into_response())
            }
            (None, None) => Ok(StatusCode::ACCEPTED.into_response()),
        };
        server.admission.send(&served, size, || Ok((address, parcel)), encode).await
    }

    fn fault(&self, mut refusal: Refusal) -> Response {
        let blame = match refusal.fault.name().local.as_str() {
            _ if !refusal.status.is_client_error() || refusal.status == StatusCode::TOO_MANY_REQUESTS => {
                Blame::Receiver
            }
            "mustUnderstand" => Blame::MustUnderstand,
            "versionMismatch" => Blame::VersionMismatch,
            _ => Blame::Sender,
        };
        let is_about_http = matches!(refusal.status.as_u16(), 408 | 413 | 415 | 429 | 503)
            || refusal.fault.is_engine("malformed");
        if !is_about_http {
            let is_senders = self.version == Version::Soap12 && blame == Blame::Sender;
            refusal.status =
                if is_senders { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
        }
        let faults = self.operation.iter().flat_map(|place| &self.endpoint.operations[*place].faults);
        let detail = refusal.fault.data().map(|(declared, data)| {
            let message =
                faults.into_iter().find(|message| *declared == DataType::Message(message.name.clone()));
            elements_of(&Parcel::of_fault_data(data), message)
        });
        let detail: Vec<_> = detail.iter().flatten().filter_map(|document| document.root_element()).collect();
        let body = envelopes::write_fault(
            self.version,
            blame,
            refusal.fault.name(),
            &refusal.fault.to_string(),
            &detail,
        );
        refusal.respond(self.version.content_type(), body)
    }
}

impl Endpoint {
    fn decode(&self, head: &Parts, body: &[u8], limits: &millrace_xml::Limits) -> Decoded {
        let refusal =
            |code, cause: &dyn std::fmt::Display| Refusal::new(StatusCode::BAD_REQUEST, code, cause);
        let document: Document = match soap::parse(body, text_of(&head.headers, header::CONTENT_TYPE), limits)
        {
            Ok(document) => document,
            Err(error) => {
                return (
                    None,
                    Err(refusal("malformed", &format_args!("the body is not well-formed XML: {error}"))),
                );
            }
        };
        match Envelope::read(&document) {
            Ok(envelope) => (Some(envelope.version), self.read(head, envelope)),
            Err(error @ EnvelopeError::NoEnvelope(_)) => (None, Err(refusal("versionMismatch", &error))),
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
            fitting.iter().any(|(_, other)| other.name != fitting[0].1.name)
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
        let chosen = fitting.into_iter().min_by_key(|(_, operation)| operation.version != envelope.version);
        let (place, operation) = chosen.ok_or_else(|| self.unknown_operation(envelope))?;
        if let Some(header) =
            envelope.mandatory_headers().find(|header| !operation.request.understands(*header))
        {
            let cause =
                format_args!("the header `{}` must be understood, and is not", header.name().to_qname());
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "mustUnderstand", cause));
        }
        Ok((place, operation.request.read(envelope).map_err(Refusal::bad_request)?))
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
