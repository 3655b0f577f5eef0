//! Writing values as compact JSON.

use super::scan::find_special;
use crate::{Text, Value};

/// Appends `value` to `out`.
pub fn write(value: &Value, out: &mut Vec<u8>) {
    write_item(value, out);
    out.pop();
}

/// Writes `value,`.
#[inline(always)]
fn write_item(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::String(text) | Value::Date(text) | Value::DateTime(text) => write_text(text, b',', out),
        other => {
            write_other(other, out);
            out.push(b',');
        }
    }
}

fn write_other(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Long(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
        Value::Seq(items) => {
            out.push(b'[');
            items.iter().for_each(|item| write_item(item, out));
            close(b']', out);
        }
        Value::Map(map) => {
            out.push(b'{');
            map.iter().for_each(|(key, value)| write_entry(key, value, out));
            close(b'}', out);
        }
        literal => out.extend_from_slice(literal.to_str().unwrap_or_default().as_bytes()),
    }
}

/// Writes `"key":value,`.
#[inline(always)]
pub(super) fn write_entry(key: &Text, value: &Value, out: &mut Vec<u8>) {
    write_text(key, b':', out);
    write_item(value, out);
}

/// Ends a list whose items were each followed by a comma.
#[inline]
pub(super) fn close(bracket: u8, out: &mut Vec<u8>) {
    match out.last_mut() {
        Some(last @ b',') => *last = bracket,
        _ => out.push(bracket),
    }
}

/// Writes `"text"` and then `separator`.
#[inline(always)]
pub(super) fn write_text(text: &Text, separator: u8, out: &mut Vec<u8>) {
    let bytes = text.bytes();
    match bytes.window().filter(|_| bytes.is_plain()) {
        // A copy of fixed size is a few moves, where one of the exact size is a call.
        Some(window) => {
            let (start, length) = (out.len(), bytes.len());
            out.extend_from_slice(&[b'"'; 40]);
            let room = &mut out[start..][..40];
            room[1..=window.len()].copy_from_slice(window);
            room[length + 1..][..2].copy_from_slice(&[b'"', separator]);
            out.truncate(start + length + 3);
        }
        None => write_long_text(text, separator, out),
    }
}

fn write_long_text(text: &Text, separator: u8, out: &mut Vec<u8>) {
    out.push(b'"');
    if text.bytes().is_plain() {
        out.extend_from_slice(text.as_bytes());
    } else {
        write_escaped(text.as_bytes(), out);
    }
    out.extend_from_slice(&[b'"', separator]);
}

fn write_escaped(bytes: &[u8], out: &mut Vec<u8>) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let mut start = 0;
    while let Some(special) = find_special(bytes, start) {
        out.extend_from_slice(&bytes[start..special]);
        match bytes[special] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte => {
                out.extend_from_slice(b"\\u00");
                out.extend_from_slice(&[HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]);
            }
        }
        start = special + 1;
    }
    out.extend_from_slice(&bytes[start..]);
}
