//! The JSON form of values and records. What is read and not touched is written with the same value.

mod read;
mod record;
mod scan;
mod write;

pub use read::{JsonError, Problem, parse};
pub use record::{Attachments, RecordWriter, into_record, parse_record, parse_record_in};
pub(crate) use scan::number_length;
pub use write::write;

use crate::{Text, Value};

/// A value as compact JSON.
pub fn to_string(value: &Value) -> String {
    let mut json = Vec::new();
    write(value, &mut json);
    String::from_utf8_lossy(&json).into_owned()
}

/// Notes whether `text` needs escaping, which pays for a constant that is written many times.
pub(crate) fn classify(text: Text) -> Text {
    match scan::find_special(text.as_bytes(), 0) {
        Some(_) => text,
        None => text.marked_plain(),
    }
}
