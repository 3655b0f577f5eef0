//! One request to a provided port: a SOAP message with its answer or fault, or `?wsdl`.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::{Parcel, Reply};
use millrace_xml::soap::{self as envelopes, Blame, Version};
use millrace_xml::{Builder, QName};

use super::Server;
use super::body::Received;
use super::calls::{SMALL_BYTES, idempotency_key};
use super::endpoints::{Endpoint, MALFORMED, MUST_UNDERSTAND, VERSION_MISMATCH};
use super::refusal::Refusal;
use super::routes::{Outcome, base_url, text_of};
use crate::soap::elements_of;

/// These are about HTTP itself. Any other fault has the status that SOAP gives it.
const KEPT_STATUSES: [StatusCode; 5] = [
    StatusCode::REQUEST_TIMEOUT,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNSUPPORTED_MEDIA_TYPE,
    StatusCode::TOO_MANY_REQUESTS,
    StatusCode::SERVICE_UNAVAILABLE,
];

pub async fn answer(State(server): State<Arc<Server>>, request: Request) -> Outcome {
    let (head, body) = request.into_parts();
    let path = head.uri.path().trim_end_matches('/');
    let endpoints = server.endpoints();
    let endpoint = endpoints.at(path)?;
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

impl Exchange<'_> {
    async fn call(&mut self, server: &Server, head: Parts, received: Received) -> Outcome {
        let served = server
            .service
            .find(&self.endpoint.process)
            .ok_or_else(|| Refusal::not_found("process", &self.endpoint.process, []))?;
        let key = idempotency_key(&head.headers)?;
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
        let (endpoint, version) = (Arc::clone(self.endpoint), self.version);
        let heading = Arc::clone(&endpoint.operations[place].heading);
        let encode = move |Reply { parcel, failures, author }| {
            failures.into_iter().next().map_or(Ok(()), |failure| Err(failure.fault))?;
            Ok(match endpoint.operations[place].write(version, &parcel, author.as_deref()) {
                Some(body) => ([(header::CONTENT_TYPE, version.content_type())], body).into_response(),
                None => StatusCode::ACCEPTED.into_response(),
            })
        };
        server.admission.send(&served, size, key, || Ok((heading, parcel)), encode).await
    }

    fn fault(&self, mut refusal: Refusal) -> Response {
        let blame = match refusal.status {
            _ if refusal.fault.is_engine(MUST_UNDERSTAND) => Blame::MustUnderstand,
            _ if refusal.fault.is_engine(VERSION_MISMATCH) => Blame::VersionMismatch,
            status if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS => Blame::Sender,
            _ => Blame::Receiver,
        };
        if !KEPT_STATUSES.contains(&refusal.status) && !refusal.fault.is_engine(MALFORMED) {
            let is_senders = self.version == Version::Soap12 && blame == Blame::Sender;
            refusal.status =
                if is_senders { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
        }
        let signature = self.operation.map(|place| &self.endpoint.operations[place].signature);
        let detail = refusal.fault.data().map(|(declared, data)| {
            elements_of(&Parcel::of_fault_data(data), signature.and_then(|it| it.fault_message(declared)))
        });
        let detail = detail.or_else(|| {
            let mut element = Builder::new();
            element.start_element(refusal.fault.name().as_name());
            element.attribute(QName::new("", "legacyCode").as_name(), refusal.legacy_code()?);
            Some(vec![Arc::new(element.finish())])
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
