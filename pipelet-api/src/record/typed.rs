//! SMILA's type names, and the text form of each type.

use super::{Decimal, Value};

/// Text that is not of the type that it claims.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TypeError {
    #[error("`{0}` is not a type; use string, long, double, boolean, date or datetime")]
    Unknown(String),
    #[error("`{text}` is not a {type_name}; write one like {example}")]
    Mismatch { text: String, type_name: &'static str, example: &'static str },
}

impl Value {
    /// SMILA's name for a scalar's type; otherwise `null`, `sequence` or `map`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Long(_) => "long",
            Self::Decimal(number) if number.is_integer() => "long",
            Self::Decimal(_) => "double",
            Self::String(_) => "string",
            Self::Date(_) => "date",
            Self::DateTime(_) => "datetime",
            Self::Seq(_) => "sequence",
            Self::Map(_) => "map",
        }
    }

    /// Like [`parse`](Self::parse), but text that is not of its type becomes a decimal if it was meant
    /// as a whole number and is one, and otherwise a string.
    pub fn parse_leniently(type_name: &str, text: &str) -> Self {
        Self::parse(type_name, text).unwrap_or_else(|error| {
            let meant_as_number = matches!(error, TypeError::Mismatch { type_name: "long", .. });
            double(text.trim()).filter(|_| meant_as_number).unwrap_or_else(|| text.into())
        })
    }

    /// Reads a scalar of the named type, in any letter case. Only a string keeps surrounding space.
    pub fn parse(type_name: &str, text: &str) -> Result<Self, TypeError> {
        let word = text.trim();
        let (value, type_name, example) = match type_name.to_ascii_lowercase().as_str() {
            "string" => return Ok(text.into()),
            "long" => (long(word), "long", "-12"),
            "double" => (double(word), "double", "3.5"),
            "boolean" => (boolean(word), "boolean", "true"),
            "date" => (date(word), "date", "2012-03-04"),
            "datetime" => (date_time(word), "datetime", "2012-03-04T05:06:07.089+0100"),
            _ => return Err(TypeError::Unknown(type_name.into())),
        };
        value.ok_or_else(|| TypeError::Mismatch { text: word.chars().take(60).collect(), type_name, example })
    }
}

fn long(word: &str) -> Option<Value> {
    let exact = || Decimal::parse(word).filter(Decimal::is_integer).map(Value::Decimal);
    // `-0` is a JSON number of its own, which must come back as it was written.
    word.parse().ok().filter(|_| word != "-0").map(Value::Long).or_else(exact)
}

fn double(word: &str) -> Option<Value> {
    match Decimal::parse(word) {
        Some(number) if number.is_integer() => Decimal::parse(&format!("{word}.0")).map(Value::Decimal),
        Some(number) => Some(Value::Decimal(number)),
        None => word.parse::<f64>().ok().map(Value::from),
    }
}

fn boolean(word: &str) -> Option<Value> {
    word.to_ascii_lowercase().parse().ok().map(Value::Boolean)
}

fn date(word: &str) -> Option<Value> {
    after_day(word)?.is_empty().then(|| Value::Date(word.into()))
}

fn date_time(word: &str) -> Option<Value> {
    let rest = after_shape(after_day(word)?, "T00:00:00")?;
    if &word[11..13] > "23" || &word[14..16] > "59" || &word[17..19] > "60" {
        return None;
    }
    let zone =
        after_shape(rest, ".0").map_or(rest, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let is_zone = |shape: &&str| after_shape(zone, shape) == Some("");
    let zones = ["", "Z", "+00", "+0000", "+00:00", "-00", "-0000", "-00:00"];
    zones.iter().any(is_zone).then(|| Value::DateTime(word.into()))
}

/// What follows the start of `text`, if that is a day of the calendar.
fn after_day(text: &str) -> Option<&str> {
    let rest = after_shape(text, "0000-00-00")?;
    let number = |digits: &str| digits.parse::<u32>().ok();
    let (year, month, day) = (number(&text[..4])?, number(&text[5..7])?, number(&text[8..10])?);
    let days = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    (1..=days).contains(&day).then_some(rest)
}

/// What follows the start of `text`, if that looks like `shape`, where `0` is any digit.
fn after_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'0' && byte.is_ascii_digit();
    start.bytes().zip(shape.bytes()).all(fits).then_some(rest)
}
