//! A JSON parser whose strings share the input.

use std::ops::Range;

use abi_stable::std_types::Tuple2;

use super::scan::{find_special, number_length, short_plain_length, small_natural};
use crate::{Decimal, Map, Text, Value};

/// Room for an ordinary record and what a pipeline adds to it.
const RECORD_CAPACITY: usize = 12;
const LIST_CAPACITY: usize = 6;

/// Text that is not the JSON that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}, at byte {}", offset + 1)]
pub struct JsonError {
    pub problem: Problem,
    /// Counted from 0.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[repr(usize)]
pub enum Problem {
    #[error("the JSON ends too early")]
    End,
    #[error("invalid JSON: expected a value")]
    Value,
    #[error("invalid JSON: expected a key in double quotes")]
    Key,
    #[error("invalid JSON: expected `:`")]
    Colon,
    #[error("invalid JSON: expected `,` or a closing bracket")]
    Separator,
    #[error("invalid JSON: a malformed number")]
    Number,
    #[error("invalid JSON: an unknown escape; write a backslash as `\\\\`")]
    Escape,
    #[error("a `\\u` escape is half of a surrogate pair, which is no character")]
    Surrogate,
    #[error("invalid JSON: a control character in a string must be escaped")]
    Control,
    #[error("invalid JSON: more follows the value")]
    Trailing,
    #[error("the JSON nests deeper than the nesting limit")]
    Nesting,
    #[error("a record must be a JSON object")]
    NotARecord,
    #[error("`_attachments` must map each name to a base64 string")]
    Attachment,
}

/// Reads one JSON value, in which objects and arrays nest at most `nesting_limit` deep.
pub fn parse(json: &Text, nesting_limit: usize) -> Result<Value, JsonError> {
    Parser::new(json, 0..json.len()).whole(|parser| {
        let mut value = Value::Null;
        parser.value(nesting_limit, &mut value).map(|()| value)
    })
}

#[inline(always)]
pub(super) fn parse_object(json: &Text, part: Range<usize>, nesting_limit: usize) -> Result<Map, JsonError> {
    Parser::new(json, part).whole(|parser| match parser.peek()? {
        b'{' => parser.object(nesting_limit, RECORD_CAPACITY),
        _ => Err(Problem::NotARecord),
    })
}

struct Parser<'a> {
    source: &'a Text,
    /// The source up to where the JSON ends.
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn new(source: &'a Text, part: Range<usize>) -> Self {
        Self { source, text: &source[..part.end], at: part.start }
    }

    #[inline(always)]
    fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    #[inline(always)]
    fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T, Problem>) -> Result<T, JsonError> {
        let start = self.at;
        let problem = match read(&mut self) {
            Ok(whole) if self.peek().is_err() => return Ok(whole),
            Ok(_) => Problem::Trailing,
            Err(problem) => problem,
        };
        Err(JsonError { problem, offset: self.at - start })
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Result<u8, Problem> {
        loop {
            match self.bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                Some(&byte) => return Ok(byte),
                None => return Err(Problem::End),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> Result<bool, Problem> {
        let found = match self.bytes().get(self.at) {
            Some(&next) if next > b' ' => next == byte,
            _ => self.peek()? == byte,
        };
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, otherwise: Problem) -> Result<(), Problem> {
        if self.take(byte)? { Ok(()) } else { Err(otherwise) }
    }

    /// Fills a place that is null. Moving a value that was just put together stalls the processor.
    #[inline(always)]
    fn value(&mut self, depth_left: usize, place: &mut Value) -> Result<(), Problem> {
        if !self.take(b'"')? {
            return self.unquoted_value(depth_left, place);
        }
        self.string(|text| fill(place, Value::String(text)))
    }

    fn unquoted_value(&mut self, depth_left: usize, place: &mut Value) -> Result<(), Problem> {
        match self.peek()? {
            b'-' | b'0'..=b'9' => self.number(place)?,
            b'{' => fill(place, Value::Map(self.object(depth_left, 0)?)),
            b'[' => fill(place, self.array(depth_left)?.into()),
            b't' => fill(place, self.word("true", true)?.into()),
            b'f' => fill(place, self.word("false", false)?.into()),
            b'n' => self.word("null", ())?,
            _ => return Err(Problem::Value),
        }
        Ok(())
    }

    #[inline(always)]
    fn object(&mut self, depth_left: usize, capacity: usize) -> Result<Map, Problem> {
        let depth_left = depth_left.checked_sub(1).ok_or(Problem::Nesting)?;
        let mut entries = Vec::with_capacity(capacity);
        self.at += 1;
        if !self.take(b'}')? {
            loop {
                self.expect(b'"', Problem::Key)?;
                let Tuple2(key, value) = entries.push_mut(Tuple2(Text::default(), Value::Null));
                self.string(|text| fill(key, text))?;
                self.expect(b':', Problem::Colon)?;
                self.value(depth_left, value)?;
                if !self.take(b',')? {
                    break;
                }
            }
            self.expect(b'}', Problem::Separator)?;
        }
        Ok(Map::from_entries(entries))
    }

    #[inline]
    fn array(&mut self, depth_left: usize) -> Result<Vec<Value>, Problem> {
        let depth_left = depth_left.checked_sub(1).ok_or(Problem::Nesting)?;
        let mut items = Vec::new();
        self.at += 1;
        if !self.take(b']')? {
            items = Vec::with_capacity(LIST_CAPACITY);
            loop {
                self.value(depth_left, items.push_mut(Value::Null))?;
                if !self.take(b',')? {
                    break;
                }
            }
            self.expect(b']', Problem::Separator)?;
        }
        Ok(items)
    }

    fn word<T>(&mut self, word: &str, value: T) -> Result<T, Problem> {
        if !self.bytes()[self.at..].starts_with(word.as_bytes()) {
            return Err(Problem::Value);
        }
        self.at += word.len();
        Ok(value)
    }

    #[inline]
    fn number(&mut self, place: &mut Value) -> Result<(), Problem> {
        let start = self.at;
        if let Some((number, length)) = small_natural(&self.bytes()[start..]) {
            self.at += length;
            fill(place, Value::Long(number));
            return Ok(());
        }
        self.at += number_length(&self.bytes()[start..]).ok_or(Problem::Number)?;
        let digits = &self.text[start..self.at];
        *place = match digits.parse() {
            Ok(number) if digits != "-0" => Value::Long(number),
            _ => Value::Decimal(Decimal::from_json(self.source.slice(start..self.at))),
        };
        Ok(())
    }

    /// Reads from after the opening quote.
    #[inline(always)]
    fn string(&mut self, keep: impl FnOnce(Text)) -> Result<(), Problem> {
        if let Some(rest) = self.text.get(self.at..)
            && let Some(length) = short_plain_length(rest.as_bytes())
            && let Some(text) = Text::short_prefix(rest, length)
        {
            self.at += length + 1;
            keep(text.marked_plain());
            return Ok(());
        }
        let start = self.at;
        let end = self.next_special()?;
        if self.bytes()[end] == b'"' {
            self.at += 1;
            keep(self.source.slice(start..end).marked_plain());
        } else {
            keep(self.escaped_string(start)?);
        }
        Ok(())
    }

    #[inline(always)]
    fn next_special(&mut self) -> Result<usize, Problem> {
        let found = find_special(self.bytes(), self.at);
        self.at = found.unwrap_or(self.bytes().len());
        found.ok_or(Problem::End)
    }

    fn escaped_string(&mut self, mut start: usize) -> Result<Text, Problem> {
        // What is left of a short line bounds the string, and saves growing it.
        let mut text = String::with_capacity((self.bytes().len() - start).min(self.at - start + 512));
        loop {
            text.push_str(&self.text[start..self.at]);
            match self.bytes()[self.at] {
                b'"' => break,
                b'\\' => text.push(self.escape()?),
                _ => return Err(Problem::Control),
            }
            start = self.at;
            self.next_special()?;
        }
        self.at += 1;
        if text.capacity() > 2 * text.len() {
            return Ok(text.as_str().into());
        }
        Ok(text.into())
    }

    fn escape(&mut self) -> Result<char, Problem> {
        let character = match self.bytes().get(self.at + 1).ok_or(Problem::End)? {
            b'"' => '"',
            b'\\' => '\\',
            b'/' => '/',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => return self.unicode_escape(),
        };
        self.at += 2;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Result<char, Problem> {
        let first = self.code_unit(self.at).ok_or(Problem::Escape)?;
        let second = std::iter::once_with(|| self.code_unit(self.at + 6)).flatten();
        let decoded = char::decode_utf16(std::iter::once(first).chain(second)).next();
        let character = decoded.and_then(Result::ok).ok_or(Problem::Surrogate)?;
        self.at += 6 * character.len_utf16();
        Ok(character)
    }

    fn code_unit(&self, at: usize) -> Option<u16> {
        let digits = self.bytes().get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    }
}

/// Replaces a placeholder, which owns nothing and so needs no drop.
#[inline(always)]
fn fill<T>(place: &mut T, value: T) {
    std::mem::forget(std::mem::replace(place, value));
}
