//! Reads a plugin's settings from its configuration, as leniently as SMILA's getters do.

mod value;

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Unexpected, Visitor};

use crate::{Map, Result, Text, Value};

pub(crate) fn read<S: DeserializeOwned>(configuration: &Map) -> Result<S> {
    Ok(S::deserialize(Setting(&Value::Map(configuration.clone())))?)
}

#[derive(Debug, thiserror::Error)]
enum SettingError {
    #[error("the parameter `{0}` is missing")]
    Missing(&'static str),
    #[error("{0}")]
    Invalid(String),
    #[error("the parameter `{0}`: {1}")]
    Within(Text, Box<SettingError>),
}

impl de::Error for SettingError {
    fn custom<T: Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }

    fn unknown_variant(found: &str, allowed: &'static [&'static str]) -> Self {
        Self::Invalid(format!("`{found}` is not one of {}", allowed.join(", ")))
    }
}

#[derive(Clone, Copy)]
struct Setting<'a>(&'a Value);

impl Setting<'_> {
    /// Where one value is wanted, a sequence gives its first.
    fn single(self) -> Self {
        Self(self.0.items().first().unwrap_or(&Value::Null))
    }

    fn converted<'de, V: Visitor<'de>>(self, type_name: &str, visitor: V) -> Result<V::Value, SettingError> {
        let value = match self.single().0 {
            Value::String(text) => Value::parse(type_name, text).map_err(de::Error::custom)?,
            other => other.clone(),
        };
        Setting(&value).deserialize_any(visitor)
    }
}

impl IntoDeserializer<'_, SettingError> for Setting<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Walks a map, and names the parameter in each error.
struct Entries<'a> {
    map: &'a Map,
    next: usize,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = SettingError;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, SettingError> {
        self.map.at(self.next).map(|(key, _)| seed.deserialize(key.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, SettingError> {
        let (name, value) = self.map.at(self.next).ok_or_else(|| de::Error::custom("a value has no key"))?;
        self.next += 1;
        seed.deserialize(Setting(value)).map_err(|cause| SettingError::Within(name.clone(), Box::new(cause)))
    }
}

macro_rules! convert {
    ($type_name:literal: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
            self.converted($type_name, visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Setting<'_> {
    type Error = SettingError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Long(number) => visitor.visit_i64(*number),
            Value::Decimal(number) => match number.as_str().parse() {
                Ok(large) => visitor.visit_u64(large),
                Err(_) => visitor.visit_f64(number.to_f64()),
            },
            Value::String(text) | Value::Date(text) | Value::DateTime(text) => visitor.visit_str(text),
            Value::Seq(_) => self.deserialize_seq(visitor),
            Value::Map(map) => visitor.visit_map(Entries { map, next: 0 }),
        }
    }

    convert!("boolean": deserialize_bool);
    convert!("long": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    convert!("long": deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    convert!("double": deserialize_f32 deserialize_f64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.single().0.to_str() {
            Some(text) => visitor.visit_str(&text),
            None => Err(de::Error::invalid_type(Unexpected::Other(self.0.type_name()), &visitor)),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.0 {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// `()` is the settings of a plugin that has none.
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        visitor.visit_seq(SeqDeserializer::new(self.0.items().iter().map(Setting)))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        match (self.0, self.0.to_str()) {
            (Value::Decimal(_) | Value::Date(_) | Value::DateTime(_), Some(text)) if name == value::EXACT => {
                let tagged = MapDeserializer::new(std::iter::once((self.0.type_name(), text)));
                visitor.visit_enum(MapAccessDeserializer::new(tagged))
            }
            _ if name == value::EXACT => self.deserialize_any(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        match self.single().0 {
            Value::Map(map) => visitor.visit_enum(MapAccessDeserializer::new(Entries { map, next: 0 })),
            scalar => visitor.visit_enum(scalar.to_str().unwrap_or_default().trim().into_deserializer()),
        }
    }

    serde::forward_to_deserialize_any! {
        i128 u128 char bytes byte_buf unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}
