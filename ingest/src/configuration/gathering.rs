//! The attributes that a configuration takes from a member's entry in its compound.

use pipelet_api::{Member, Seq, Text, Value};

use crate::filter::{file_name, relative};
use crate::{date_time, mime};

#[derive(Clone, Debug)]
pub(crate) struct Gathered {
    pub name: Text,
    pub fact: Fact,
    pub kind: Option<Type>,
    /// It is part of the member's ID.
    pub is_key: bool,
    /// The member has changed when this has.
    pub is_hash: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Path,
    Name,
    Extension,
    Size,
    Date,
    Checksum,
    MimeType,
    Content,
    /// One of the attributes that the handler gives the member.
    OfHandler(Text),
}

impl Fact {
    /// `None` if the member has none, or if only its bytes can tell.
    pub fn of(&self, member: &Member, size: Option<u64>) -> Option<Value> {
        match self {
            Self::Path => Some(relative(member.path()).into()),
            Self::Name => Some(file_name(member.path()).into()),
            Self::Extension => mime::extension(member.path()).map(Value::from),
            Self::Size => size.map(Value::from),
            Self::Date => jiff::Timestamp::from_millisecond(member.modified()?).ok().map(date_time),
            Self::Checksum => member.checksum().cloned(),
            Self::OfHandler(name) => member.attributes().get(name).cloned(),
            Self::MimeType | Self::Content => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Type {
    pub scalar: Scalar,
    pub is_collection: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    String,
    Long,
    Double,
    Boolean,
    /// With or without a time, like Java's.
    Date,
}

#[derive(Debug, thiserror::Error)]
#[error("the attribute `{name}` cannot have the type that the compound configuration gives it: {cause}")]
pub(crate) struct Mismatch {
    name: Text,
    cause: String,
}

impl Type {
    /// Several values stay several whatever the type, since to drop one could change who has access.
    pub fn convert(kind: Option<Self>, name: &Text, value: Value) -> Result<Value, Mismatch> {
        let Some(Self { scalar, is_collection }) = kind else { return Ok(value) };
        let converted = if is_collection || matches!(value, Value::Seq(_)) {
            value.items().iter().map(|item| scalar.convert(item)).collect::<Result<Seq, _>>().map(Value::Seq)
        } else {
            scalar.convert(&value)
        };
        converted.map_err(|cause| Mismatch { name: name.clone(), cause })
    }
}

impl Scalar {
    fn convert(self, value: &Value) -> Result<Value, String> {
        let text = value.to_str().ok_or_else(|| format!("it holds a {}", value.type_name()))?;
        let parsed = match self {
            Self::String => Value::parse("string", &text),
            Self::Long => Value::parse("long", &text),
            Self::Double => Value::parse("double", &text),
            Self::Boolean => Value::parse("boolean", &text),
            Self::Date => Value::parse("date", &text).or_else(|_| Value::parse("datetime", &text)),
        };
        parsed.map_err(|cause| cause.to_string())
    }
}
