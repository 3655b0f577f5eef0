//! Attributes and records in serde's terms, with every type and digit kept.

use pipelet_api::{Decimal, Map, Text, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Serialize, Deserialize)]
enum Stored {
    Null,
    Boolean(bool),
    Long(i64),
    Decimal(Text),
    String(Text),
    Date(Text),
    DateTime(Text),
    Seq(Vec<Stored>),
    Map(Vec<(Text, Stored)>),
}

pub(super) fn serialize<S: Serializer>(map: &Map, serializer: S) -> Result<S::Ok, S::Error> {
    store_map(map).serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map, D::Error> {
    restore_map(Vec::deserialize(deserializer)?)
        .ok_or_else(|| de::Error::custom("a stored decimal is no number"))
}

/// A record's attachments go by name, and come back empty. Their content is stored apart.
pub(super) mod records {
    use pipelet_api::Record;

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Outline(#[serde(with = "super")] Map, Vec<Text>);

    pub(in crate::data) fn serialize<S: Serializer>(
        records: &[Record],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let names = |record: &Record| Vec::from_iter(record.attachments().map(|(name, _)| name.clone()));
        serializer.collect_seq(records.iter().map(|record| (store_map(record), names(record))))
    }

    pub(in crate::data) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Record>, D::Error> {
        let records = Vec::deserialize(deserializer)?.into_iter().map(|Outline(attributes, names)| {
            let mut record = Record::from(attributes);
            names.into_iter().for_each(|name| record.set_attachment(name, ""));
            record
        });
        Ok(records.collect())
    }
}

fn store_map(map: &Map) -> Vec<(Text, Stored)> {
    map.iter().map(|(key, value)| (key.clone(), store(value))).collect()
}

fn store(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Boolean(truth) => Stored::Boolean(*truth),
        Value::Long(number) => Stored::Long(*number),
        Value::Decimal(number) => Stored::Decimal(number.as_str().into()),
        Value::String(text) => Stored::String(text.clone()),
        Value::Date(text) => Stored::Date(text.clone()),
        Value::DateTime(text) => Stored::DateTime(text.clone()),
        Value::Seq(items) => Stored::Seq(items.iter().map(store).collect()),
        Value::Map(map) => Stored::Map(store_map(map)),
    }
}

fn restore_map(entries: Vec<(Text, Stored)>) -> Option<Map> {
    entries.into_iter().map(|(key, value)| Some((key, restore(value)?))).collect()
}

fn restore(stored: Stored) -> Option<Value> {
    Some(match stored {
        Stored::Null => Value::Null,
        Stored::Boolean(truth) => Value::Boolean(truth),
        Stored::Long(number) => Value::Long(number),
        Stored::Decimal(number) => Value::Decimal(Decimal::parse(&number)?),
        Stored::String(text) => Value::String(text),
        Stored::Date(text) => Value::Date(text),
        Stored::DateTime(text) => Value::DateTime(text),
        Stored::Seq(items) => Value::Seq(items.into_iter().map(restore).collect::<Option<_>>()?),
        Stored::Map(entries) => Value::Map(restore_map(entries)?),
    })
}
