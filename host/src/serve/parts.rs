//! A message in JSON: an object with one key for each part.

use millrace_engine::{Content, Item, MessageType, Parcel, PartType, Shape};
use millrace_xml::{Document, Limits, Node, is_xml_char};
use pipelet_api::json::{self as record_json, Attachments};
use pipelet_api::{Map, Text, Value};

use super::refusal::Refusal;
use super::smila::records;

pub fn read_message(text: &Text, message: &MessageType, limits: &Limits) -> Result<Parcel, Refusal> {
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

pub fn write_message(
    parcel: &Parcel,
    message: &MessageType,
    attachments: Attachments,
) -> Result<Value, Refusal> {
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

pub fn as_text(item: &Item) -> Value {
    match item {
        Item::Simple(text) => Value::String(text.clone()),
        other => other.to_element().map_or(Value::Null, |element| element.to_xml().into()),
    }
}

/// A value whose type is not at hand.
pub fn untyped(item: &Item, attachments: Attachments) -> Result<Value, Refusal> {
    if let Item::Records(list) = item { records::to_value(list, attachments) } else { Ok(as_text(item)) }
}

/// Every digit of a number is kept.
pub fn embed(value: &Value) -> Result<Box<serde_json::value::RawValue>, Refusal> {
    serde_json::value::RawValue::from_string(record_json::to_string(value)).map_err(Refusal::internal)
}
