use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use abi_stable::{StableAbi, std_types::RVec};

use super::{Decimal, Map, Text};

/// The value of an attribute. The variants are part of the plugin ABI, and there will be no more.
// A whole word as the tag keeps every copy aligned.
#[repr(usize)]
#[derive(Debug, Default, PartialEq, Eq, StableAbi)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Long(i64),
    Decimal(Decimal),
    String(Text),
    /// `2012-03-04`. A string in JSON.
    Date(Text),
    /// `2012-03-04T05:06:07.089Z`, as it was written. A string in JSON.
    DateTime(Text),
    Seq(Seq),
    Map(Map),
}

impl Value {
    /// The text of a string, date or date-time.
    #[inline]
    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::String(text) | Self::Date(text) | Self::DateTime(text) => Some(text),
            _ => None,
        }
    }

    /// Like [`as_text`](Self::as_text), as a `str`.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// Any scalar as text. `None` for null, sequences and maps.
    #[inline]
    pub fn to_str(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Boolean(truth) => Some(if *truth { "true" } else { "false" }.into()),
            Self::Long(number) => Some(number.to_string().into()),
            Self::Decimal(number) => Some(number.as_str().into()),
            other => other.as_str().map(Cow::Borrowed),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Boolean(truth) => Some(*truth),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Long(number) => Some(*number),
            _ => None,
        }
    }

    /// The nearest `f64` to any number.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Long(number) => Some(*number as f64),
            Self::Decimal(number) => Some(number.to_f64()),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// This as a list: a sequence's items, nothing for null, and otherwise the value itself.
    #[inline]
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Null => &[],
            Self::Seq(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    /// Appends an item, first making this a sequence of its [`items`](Self::items).
    #[inline]
    pub fn push(&mut self, item: impl Into<Value>) {
        match self {
            Self::Seq(items) => items.push(item),
            Self::Null => *self = Self::Seq(Seq::from(vec![item.into()])),
            first => *first = Self::Seq(Seq::from(vec![std::mem::take(first), item.into()])),
        }
    }
}

// By hand, so that the usual cases are inlined and the recursive ones are not.
impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Self::String(text) => Self::String(text.clone()),
            Self::Long(number) => Self::Long(*number),
            other => other.clone_out_of_line(),
        }
    }
}

impl Value {
    #[inline(never)]
    fn clone_out_of_line(&self) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::Boolean(truth) => Self::Boolean(*truth),
            Self::Long(_) | Self::String(_) => self.clone(),
            Self::Decimal(number) => Self::Decimal(number.clone()),
            Self::Date(text) => Self::Date(text.clone()),
            Self::DateTime(text) => Self::DateTime(text.clone()),
            Self::Seq(items) => Self::Seq(items.clone()),
            Self::Map(map) => Self::Map(map.clone()),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean, i32 => Long, u32 => Long, i64 => Long, Decimal => Decimal,
    &str => String, String => String, Cow<'_, str> => String, Text => String, &Text => String,
    Seq => Seq, Vec<Value> => Seq, Map => Map,
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        let decimal = |_| Self::Decimal(Decimal::from_json(number.to_string().into()));
        i64::try_from(number).map_or_else(decimal, Self::Long)
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::from(number as u64)
    }
}

/// NaN and the infinities become the strings `NaN`, `Infinity` and `-Infinity`.
impl From<f64> for Value {
    fn from(number: f64) -> Self {
        match Decimal::from_f64(number) {
            Some(number) => Self::Decimal(number),
            None if number.is_nan() => "NaN".into(),
            None if number > 0.0 => "Infinity".into(),
            None => "-Infinity".into(),
        }
    }
}

/// A list of values.
#[repr(transparent)]
#[derive(Clone, Debug, Default, PartialEq, Eq, StableAbi)]
pub struct Seq(RVec<Value>);

impl Seq {
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn push(&mut self, item: impl Into<Value>) {
        self.0.push(item.into());
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value) -> bool) {
        self.0.retain(keep);
    }
}

impl Deref for Seq {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl DerefMut for Seq {
    fn deref_mut(&mut self) -> &mut [Value] {
        &mut self.0
    }
}

impl From<Vec<Value>> for Seq {
    #[inline]
    fn from(items: Vec<Value>) -> Self {
        Self(items.into())
    }
}

impl<V: Into<Value>> FromIterator<V> for Seq {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

impl IntoIterator for Seq {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_vec().into_iter()
    }
}
