//! `/api/processes`: any operation of any process, in JSON.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::{Content, DataType, Item, MessageType, Parcel, PartType, Reply, Served, Shape};
use millrace_xml::{Document, Limits, Node, is_xml_char};
use pipelet_api::json::{self as record_json, Attachments};
use pipelet_api::{Map, Text, Value};
use serde_json::json;

use super::Server;
use super::body::{Received, check_is_utf8};
use super::refusal::Refusal;
use super::routes::{self, Named, Outcome, base_url, text_of};
use super::smila::records::{self, Form};

pub async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let base = base_url(&headers);
    let describe = |served: &Arc<Served>| {
        let name = served.process().name();
        let operations = served.process().operations(None).into_iter().map(|(operation, _)| {
            let signature = &operation.signature;
            let parts: Vec<_> = signature.input.parts.iter().map(|part| &part.name).collect();
            let url = format!("{base}/api/processes/{name}/{}", signature.name);
            json!({ "name": signature.name, "parts": parts, "oneWay": signature.output.is_none(), "url": url })
        });
        let paths = server.endpoints.paths().filter(|(_, process)| *process == name);
        let soap: Vec<_> = paths.map(|(path, _)| format!("{base}{path}")).collect();
        json!({ "name": name, "operations": Vec::from_iter(operations), "soap": soap })
    };
    routes::json(
        json!({ "processes": Vec::from_iter(server.service.all().iter().map(describe)) }).to_string(),
    )
}

pub async fn call(
    State(server): State<Arc<Server>>,
    Named((name, wanted)): Named<(String, String)>,
    request: Request,
) -> Outcome {
    let served = server.service.find(&name).ok_or_else(|| {
        Refusal::not_found(
            "process",
            &name,
            server.service.all().iter().map(|served| served.process().name()),
        )
    })?;
    let operations = served.process().operations(None);
    let found = operations.iter().find(|(operation, _)| operation.signature.name == wanted);
    let (operation, address) = found.ok_or_else(|| {
        Refusal::not_found(
            "operation",
            &wanted,
            operations.iter().map(|(operation, _)| operation.signature.name.as_str()),
        )
    })?;
    let (head, body) = request.into_parts();
    check_is_utf8(text_of(&head.headers, header::CONTENT_TYPE))?;
    let mut received = Received::whole(&server, &head.headers, body).await?;
    let (text, signature, address, limits) =
        (received.take_text()?, &operation.signature, address.clone(), server.limits.of_xml());
    let form = if text.trim_start().starts_with('[') { Form::List } else { Form::OneOrList };
    let (size, input, output) = (text.len(), signature.input.clone(), signature.output.clone());
    let attachments = records::wanted_attachments(head.uri.query());
    let decode = move || Ok((address, read_message(&text, &input, &limits)?));
    let encode = move |reply: Reply| match output {
        None => Ok(StatusCode::ACCEPTED.into_response()),
        Some(output) if output.carries_records() => records::respond(reply, form, attachments),
        Some(_) if let Some(failure) = reply.failures.first() => Err(failure.fault.clone().into()),
        Some(output) => {
            Ok(routes::json(record_json::to_string(&write_message(&reply.parcel, &output, attachments)?)))
        }
    };
    server
        .admission
        .send(&served, size, decode, encode)
        .await
        .map_err(|refusal| with_data(refusal, &signature.faults))
}

/// A declared fault's data is a message like any other. That of another fault is its part, or a list of them.
fn with_data(refusal: Refusal, faults: &[(millrace_xml::QName, MessageType)]) -> Refusal {
    let Some((declared, data)) = refusal.fault.data() else { return refusal };
    let parcel = Parcel::of_fault_data(data);
    let value = match faults.iter().find(|(_, message)| *declared == DataType::Message(message.name.clone()))
    {
        Some((_, message)) => write_message(&parcel, message, Attachments::Names).unwrap_or(Value::Null),
        None if let [only] = &parcel.0[..] => as_text(only),
        None => Value::Seq(parcel.0.iter().map(as_text).collect()),
    };
    refusal.with("data", serde_json::from_str(&record_json::to_string(&value)).unwrap_or_default())
}

fn read_message(text: &Text, message: &MessageType, limits: &Limits) -> Result<Parcel, Refusal> {
    let value = match text.trim() {
        "" if message.parts.is_empty() => return Ok(Parcel::default()),
        _ => record_json::parse(text, limits.depth).map_err(Refusal::bad_request)?,
    };
    if message.carries_records() {
        return records::from_value(value).map(Parcel::of_records);
    }
    let names = || Vec::from_iter(message.parts.iter().map(|part| format!("`{}`", part.name))).join(", ");
    let refusal = |cause| {
        Refusal::bad_request(format_args!("{cause}; send an object with one key for each part: {}", names()))
    };
    let Value::Map(mut values) = value else { return Err(refusal("the body is no JSON object".into())) };
    let items = message.parts.iter().map(|part| {
        let value = values
            .remove(&part.name)
            .ok_or_else(|| refusal(format!("the part `{}` is missing", part.name)))?;
        read_part(value, part, limits)
    });
    let items = items.collect::<Result<_, _>>()?;
    values
        .iter()
        .next()
        .map_or(Ok(Parcel(items)), |(key, _)| Err(refusal(format!("the message has no part `{key}`"))))
}

fn read_part(value: Value, part: &PartType, limits: &Limits) -> Result<Item, Refusal> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Refusal::bad_request(format_args!("the part `{}` {cause}", part.name))
    };
    match &part.shape {
        Shape::Records => records::from_value(value).map(Item::Records),
        Shape::Element(_) => {
            let xml = value.as_str().ok_or_else(|| refusal(&"must be a string of XML"))?;
            let document = Document::parse_str_with(xml, limits)
                .map_err(|error| refusal(&format_args!("is not well-formed XML: {error}")))?;
            let root = document.root_element().unwrap_or(document.root());
            match &part.content {
                Content::Element(name) if !part.admits(root.name()) => Err(refusal(&format_args!(
                    "must be the element `{name}`, but is `{}`",
                    root.name().to_qname()
                ))),
                _ => Ok(Item::element(root)),
            }
        }
        simple => {
            let text = value.to_str().ok_or_else(|| refusal(&"must be a string, a number or a Boolean"))?;
            match text.trim() {
                _ if !text.chars().all(is_xml_char) => Err(refusal(&"holds a character that XML cannot")),
                other if part.is_number && other.parse::<f64>().is_err() => Err(refusal(&"must be a number")),
                other if *simple == Shape::Boolean && !matches!(other, "true" | "false" | "1" | "0") => {
                    Err(refusal(&"must be a Boolean"))
                }
                _ => Ok(Item::Simple(Text::from(&*text))),
            }
        }
    }
}

fn write_message(parcel: &Parcel, message: &MessageType, attachments: Attachments) -> Result<Value, Refusal> {
    let mut values = Map::new();
    for (item, part) in parcel.0.iter().zip(&message.parts) {
        values.set(
            part.name.as_str(),
            match (item, &part.shape) {
                (Item::Records(list), _) => records::to_value(list, attachments)?,
                (Item::Simple(text), Shape::Boolean) if matches!(text.trim(), "true" | "1") => {
                    Value::Boolean(true)
                }
                (Item::Simple(text), Shape::Boolean) if matches!(text.trim(), "false" | "0") => {
                    Value::Boolean(false)
                }
                (Item::Simple(text), _)
                    if part.is_number
                        && let Ok(number @ (Value::Long(_) | Value::Decimal(_))) =
                            record_json::parse(text, 1) =>
                {
                    number
                }
                _ => as_text(item),
            },
        );
    }
    Ok(Value::Map(values))
}

fn as_text(item: &Item) -> Value {
    match item {
        Item::Simple(text) => Value::String(text.clone()),
        other => other.to_element().map_or(Value::Null, |element| element.to_xml().into()),
    }
}
