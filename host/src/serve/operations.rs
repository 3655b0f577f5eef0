//! `/api/processes`: any operation of any process, in JSON.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::{Heading, Parcel, Reply, Served, Signature};
use pipelet_api::json::{self as record_json, Attachments};
use pipelet_api::{Text, Value};
use serde_json::json;

use super::Server;
use super::body::{Received, check_is_utf8};
use super::calls::idempotency_key;
use super::parts::{as_text, read_message, write_message};
use super::refusal::Refusal;
use super::routes::{self, Named, Outcome, base_url, text_of};
use super::smila::records::{self, Form};

impl Server {
    pub(super) fn process(&self, name: &str) -> Result<Arc<Served>, Refusal> {
        self.service.find(name).ok_or_else(|| {
            if self.service.process_names().iter().any(|known| known == name) {
                let cause =
                    format_args!("the process `{name}` is inactive or retired, and takes no messages");
                return Refusal::new(StatusCode::NOT_FOUND, "notFound", cause);
            }
            Refusal::not_found(
                "process",
                name,
                self.service.all().iter().map(|served| served.process().name()),
            )
        })
    }

    pub(super) fn describe(&self, served: &Served, base: &str) -> serde_json::Value {
        let (process, endpoints) = (served.process(), self.endpoints());
        let operations = process.operations(None).into_iter().map(|(operation, _)| {
            let signature = &operation.signature;
            let parts: Vec<_> = signature.input.parts.iter().map(|part| &part.name).collect();
            let url = format!("{base}/api/processes/{}/{}", process.name(), signature.name);
            json!({ "name": signature.name, "parts": parts, "oneWay": signature.output.is_none(), "url": url })
        });
        let paths = endpoints.paths().filter(|(_, owner)| *owner == process.name());
        json!({
            "name": process.name(),
            "version": served.version_number(),
            "retired": served.is_retired(),
            "inMemory": process.is_in_memory(),
            "operations": Vec::from_iter(operations),
            "soap": Vec::from_iter(paths.map(|(path, _)| format!("{base}{path}"))),
        })
    }
}

pub async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let (all, base) = (server.service.all(), base_url(&headers));
    let processes = Vec::from_iter(all.iter().map(|served| server.describe(served, &base)));
    routes::json(json!({ "processes": processes }).to_string())
}

pub async fn call(
    State(server): State<Arc<Server>>,
    Named((name, wanted)): Named<(String, String)>,
    request: Request,
) -> Outcome {
    let served = server.process(&name)?;
    let place = served.operations().position(|(signature, _)| signature.name == wanted).ok_or_else(|| {
        Refusal::not_found(
            "operation",
            &wanted,
            served.operations().map(|(signature, _)| signature.name.as_str()),
        )
    })?;
    let (head, body) = request.into_parts();
    check_is_utf8(text_of(&head.headers, header::CONTENT_TYPE))?;
    let key = idempotency_key(&head.headers)?;
    let mut received = Received::whole(&server, &head.headers, body).await?;
    let (text, limits) = (received.take_text()?, server.limits.of_xml());
    let form = if text.trim_start().starts_with('[') { Form::List } else { Form::OneOrList };
    let (size, attachments) = (text.len(), records::wanted_attachments(head.uri.query()));
    let (reader, writer) = (Called(Arc::clone(&served), place), Called(Arc::clone(&served), place));
    let decode = move || reader.read(&text, &limits);
    let encode = move |reply| writer.write(reply, form, attachments);
    let outcome = server.admission.send(&served, size, key, decode, encode).await;
    outcome.map_err(|refusal| Called(served, place).with_data(refusal))
}

/// A process, and the place among its operations of the first that has the wanted name.
struct Called(Arc<Served>, usize);

impl Called {
    /// The operation in each version that has it.
    fn versions(&self) -> impl Iterator<Item = (&Signature, &Arc<Heading>)> {
        let mut operations = self.0.operations().skip(self.1).peekable();
        let name = operations.peek().map(|(signature, _)| &signature.name);
        operations.filter(move |(signature, _)| Some(&signature.name) == name)
    }

    /// An older version may take what the newest does not.
    fn read(&self, text: &Text, limits: &millrace_xml::Limits) -> Result<(Arc<Heading>, Parcel), Refusal> {
        let read = |(signature, heading): (&Signature, _)| {
            Ok((Arc::clone(heading), read_message(text, &signature.input, limits)?))
        };
        let mut readings = self.versions().map(read);
        let first = readings.next().ok_or_else(|| Refusal::internal("the operation is gone"))?;
        first.or_else(|refusal| readings.find(Result::is_ok).unwrap_or(Err(refusal)))
    }

    fn write(&self, reply: Reply, form: Form, attachments: Attachments) -> Outcome {
        let (signature, author) =
            (self.versions().next().map(|(signature, _)| signature), reply.author.clone());
        let output = match &author {
            Some(author) => signature.and_then(|signature| author.reply_to(&signature.name)),
            None => signature
                .and_then(|signature| signature.output.as_ref())
                .filter(|_| !reply.parcel.0.is_empty()),
        };
        match output {
            None => Ok(StatusCode::ACCEPTED.into_response()),
            Some(output) if output.carries_records() => records::respond(reply, form, attachments),
            Some(_) if let Some(failure) = reply.failures.first() => Err(failure.fault.clone().into()),
            Some(output) => {
                Ok(routes::json(record_json::to_string(&write_message(&reply.parcel, output, attachments)?)))
            }
        }
    }

    /// A declared fault's data is a message like any other. That of another fault is its part, or a list of them.
    fn with_data(&self, refusal: Refusal) -> Refusal {
        let Some((declared, data)) = refusal.fault.data() else { return refusal };
        let parcel = Parcel::of_fault_data(data);
        let mut messages = self.versions().filter_map(|(signature, _)| signature.fault_message(declared));
        let value = match messages.find(|message| message.parts.len() == parcel.0.len()) {
            Some(message) => write_message(&parcel, message, Attachments::Names).unwrap_or(Value::Null),
            None if let [only] = &parcel.0[..] => as_text(only),
            None => Value::Seq(parcel.0.iter().map(as_text).collect()),
        };
        refusal.with("data", serde_json::from_str(&record_json::to_string(&value)).unwrap_or_default())
    }
}
