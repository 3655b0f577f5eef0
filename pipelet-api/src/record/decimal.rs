use std::fmt;

use abi_stable::StableAbi;

use super::Text;

/// A number that is no 64-bit integer, kept digit for digit as a JSON number.
#[repr(transparent)]
#[derive(Clone, Debug, PartialEq, Eq, StableAbi)]
pub struct Decimal(Text);

impl Decimal {
    /// `None` unless `text` is a JSON number.
    pub fn parse(text: &str) -> Option<Self> {
        let is_number = crate::json::number_length(text.as_bytes()) == Some(text.len());
        is_number.then(|| Self(text.into()))
    }

    /// `None` for NaN and the infinities, which JSON cannot hold.
    pub fn from_f64(number: f64) -> Option<Self> {
        serde_json::Number::from_f64(number).map(|number| Self(number.to_string().into()))
    }

    pub(crate) fn from_json(number: Text) -> Self {
        Self(number)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// Whether it is written without a fraction or an exponent.
    pub fn is_integer(&self) -> bool {
        !self.0.contains(['.', 'e', 'E'])
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
