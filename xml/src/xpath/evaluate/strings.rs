//! The string functions. They count characters, and a part of borrowed text stays borrowed.

use std::borrow::Cow;
use std::ops::Range;

use crate::lexical::{is_space, words};
use crate::xpath::number::round;

pub(super) fn before([text, separator]: [Cow<'_, str>; 2]) -> Cow<'_, str> {
    let end = text.find(&*separator).unwrap_or(0);
    slice(text, 0..end)
}

pub(super) fn after([text, separator]: [Cow<'_, str>; 2]) -> Cow<'_, str> {
    let end = text.len();
    let start = text.find(&*separator).map_or(end, |at| at + separator.len());
    slice(text, start..end)
}

pub(super) fn substring(text: Cow<'_, str>, start: f64, length: Option<f64>) -> Cow<'_, str> {
    let start = round(start);
    let end = length.map_or(f64::INFINITY, |length| start + round(length));
    // The cast saturates, which takes care of negative and infinite positions.
    let offset = |position: f64| {
        let character = text.char_indices().nth((position - 1.0) as usize);
        character.map_or(text.len(), |(offset, _)| offset)
    };
    let range = if start < end { offset(start)..offset(end) } else { 0..0 };
    slice(text, range)
}

pub(super) fn normalize_space(text: Cow<'_, str>) -> Cow<'_, str> {
    let trimmed = text.trim_matches(is_space);
    if trimmed.contains(['\t', '\n', '\r']) || trimmed.contains("  ") {
        return Vec::from_iter(words(trimmed)).join(" ").into();
    }
    let start = text.len() - text.trim_start_matches(is_space).len();
    let range = start..start + trimmed.len();
    slice(text, range)
}

pub(super) fn translate([text, from, to]: [Cow<'_, str>; 3]) -> Cow<'_, str> {
    let translated = |character| match from.chars().position(|listed| listed == character) {
        Some(index) => to.chars().nth(index),
        None => Some(character),
    };
    text.chars().filter_map(translated).collect()
}

/// Whether `declared` is the language `wanted` or a variety of it, as `en-GB` is of `EN`.
pub(super) fn is_language(declared: &str, wanted: &str) -> bool {
    declared.split_at_checked(wanted.len()).is_some_and(|(language, variety)| {
        language.eq_ignore_ascii_case(wanted) && (variety.is_empty() || variety.starts_with('-'))
    })
}

fn slice(text: Cow<'_, str>, range: Range<usize>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => Cow::Borrowed(&text[range]),
        Cow::Owned(text) => Cow::Owned(text[range].to_owned()),
    }
}
