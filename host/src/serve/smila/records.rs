//! Records in requests and answers.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use millrace_engine::{RecordFailure, Reply};
use pipelet_api::json::{self, Attachments, RecordWriter};
use pipelet_api::{Attachment, Record, Text, Value};

use crate::serve::body::{Received, check_is_utf8};
use crate::serve::refusal::Refusal;
use crate::serve::routes::{self, Outcome, text_of};
use crate::serve::{Server, multipart};
use crate::soap::parameter;

const ALL: (&str, &str) = ("all", "true");
const EXPAND: (&str, &str) = ("expand", "true");
const WITH_ATTACHMENTS: (&str, &str) = ("withAttachments", "true");

/// How the resulting records are answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    First,
    List,
    /// A list, unless there is exactly one.
    OneOrList,
}

/// The one record of a `process` request, as it came.
pub struct Posted {
    pub received: Received,
    attachments: Vec<(Text, Attachment)>,
    query: Option<String>,
    nesting: usize,
}

impl Posted {
    pub async fn read(server: &Server, request: Request) -> Result<Self, Refusal> {
        let (head, body) = request.into_parts();
        let content_type = text_of(&head.headers, header::CONTENT_TYPE);
        check_is_utf8(content_type)?;
        let is_multipart = content_type
            .and_then(|text| text.get(.."multipart/".len()))
            .is_some_and(|start| start.eq_ignore_ascii_case("multipart/"));
        let (received, attachments) = if is_multipart {
            let boundary = parameter(content_type, "boundary");
            multipart::read(
                server,
                body,
                boundary.ok_or_else(|| Refusal::bad_request("the Content-Type names no boundary"))?,
            )
            .await?
        } else {
            (Received::whole(server, &head.headers, body).await?, Vec::new())
        };
        Ok(Self {
            received,
            attachments,
            query: head.uri.query().map(Into::into),
            nesting: server.limits.nesting,
        })
    }

    pub fn size(&self) -> usize {
        let attached = self.attachments.iter().map(|(_, content)| content.size().unwrap_or(u64::MAX));
        attached.fold(self.received.bytes.len() as u64, u64::saturating_add).try_into().unwrap_or(usize::MAX)
    }

    /// What the query asks of the answer.
    pub fn wishes(&self) -> (Form, Attachments) {
        let query = self.query.as_deref();
        (if has_option(query, ALL) { Form::List } else { Form::First }, wanted_attachments(query))
    }

    pub fn asks_to_expand(&self) -> bool {
        has_option(self.query.as_deref(), EXPAND)
    }

    /// Without a body, the query is the record. One without an ID gets one that begins with `owner`, and
    /// that is the same for the same idempotency key.
    pub fn take_record(&mut self, owner: &str, key: Option<&str>) -> Result<Record, Refusal> {
        let text = self.received.take_text()?;
        let mut record = match text.trim() {
            "" => from_query(self.query.as_deref().unwrap_or_default()),
            _ => json::parse_record(&text, self.nesting).map_err(|cause| {
                let hint =
                    if self.attachments.is_empty() { "" } else { "; the first part must be the record" };
                Refusal::bad_request(format_args!("{cause}{hint}"))
            })?,
        };
        self.attachments.drain(..).for_each(|(name, content)| record.set_attachment(name, content));
        if record.is_empty() && record.attachments().len() == 0 {
            return Err(Refusal::bad_request("Cannot process an empty record."));
        }
        if record.id().is_none() {
            let own = key.map_or_else(|| uuid::Uuid::new_v4().to_string(), Into::into);
            record.set(Record::ID, format!("{owner}-{own}"));
        }
        Ok(record)
    }
}

fn has_option(query: Option<&str>, (name, wanted): (&str, &str)) -> bool {
    query.is_some_and(|query| {
        form_urlencoded::parse(query.as_bytes()).any(|(key, value)| key == name && value == wanted)
    })
}

pub fn wanted_attachments(query: Option<&str>) -> Attachments {
    if has_option(query, WITH_ATTACHMENTS) { Attachments::Content } else { Attachments::Names }
}

/// A value is a number or a Boolean if JSON would write it just so. `007` stays a string.
fn from_query(query: &str) -> Record {
    let mut record = Record::new();
    for (key, text) in form_urlencoded::parse(query.as_bytes()) {
        if ![ALL, EXPAND, WITH_ATTACHMENTS].contains(&(&key, &text)) {
            let text = Text::from(&*text);
            let typed = json::parse(&text, 1).ok().filter(|typed| {
                matches!(typed, Value::Long(_) | Value::Decimal(_) | Value::Boolean(_))
                    && json::to_string(typed) == *text
                    && key != Record::ID
            });
            let value = typed.unwrap_or(Value::String(text));
            if record.get(&*key).is_some() { record.add(&*key, value) } else { record.set(&*key, value) }
        }
    }
    record
}

/// One record, or a list of them.
pub fn from_value(value: Value) -> Result<Vec<Record>, Refusal> {
    let record = |value| match value {
        Value::Map(attributes) => {
            json::into_record(attributes).ok_or_else(|| Refusal::bad_request(json::Problem::Attachment))
        }
        _ => Err(Refusal::bad_request("a record must be a JSON object")),
    };
    match value {
        Value::Seq(items) => items.into_iter().map(record).collect(),
        one => Ok(vec![record(one)?]),
    }
}

pub fn to_value(records: &[Record], attachments: Attachments) -> Result<Value, Refusal> {
    let text = String::from_utf8(write_list(records, &[], attachments)?).map_err(Refusal::internal)?;
    json::parse(&text.into(), usize::MAX).map_err(Refusal::internal)
}

/// Only a list has room to tell of a failure beside the results.
pub fn respond(Reply { parcel, failures, .. }: Reply, form: Form, attachments: Attachments) -> Outcome {
    let records = parcel.into_records();
    let body = match (&records[..], failures.first(), form) {
        ([], Some(failure), _) | (_, Some(failure), Form::First) => return Err(failure.fault.clone().into()),
        ([], None, Form::First) => return Ok(StatusCode::OK.into_response()),
        ([first, ..], None, Form::First) | ([first], None, Form::OneOrList) => {
            let mut body = Vec::with_capacity(512);
            RecordWriter { fields: None, attachments }.write(first, &mut body).map_err(Refusal::internal)?;
            body
        }
        _ => write_list(&records, &failures, attachments)?,
    };
    Ok(routes::json(body))
}

fn write_list(
    records: &[Record],
    failures: &[RecordFailure],
    attachments: Attachments,
) -> Result<Vec<u8>, Refusal> {
    let mut body = write_entries(vec![b'['], records, failures, attachments)?;
    body.pop_if(|last| *last == b',');
    body.push(b']');
    Ok(body)
}

/// Adds the entries of a list to `body`, with a comma after each.
pub fn write_entries(
    mut body: Vec<u8>,
    records: &[Record],
    failures: &[RecordFailure],
    attachments: Attachments,
) -> Result<Vec<u8>, Refusal> {
    let writer = RecordWriter { fields: None, attachments };
    for record in records {
        writer.write(record, &mut body).map_err(Refusal::internal)?;
        body.push(b',');
    }
    for RecordFailure { id, fault, .. } in failures {
        let error = serde_json::json!({ "message": fault.to_string(), "code": fault.name().local });
        body.extend(format!("{},", serde_json::json!({ Record::ID: id, "_error": error })).bytes());
    }
    Ok(body)
}

/// SMILA's clients know one status for a call that failed.
pub fn as_smila(mut refusal: Refusal) -> Refusal {
    if refusal.status == StatusCode::GATEWAY_TIMEOUT {
        refusal.status = StatusCode::INTERNAL_SERVER_ERROR;
    }
    refusal
}
