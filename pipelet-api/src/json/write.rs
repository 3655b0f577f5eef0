//! Writing values as compact JSON.

use super::scan::find_special;
use crate::{Text, Value};

/// Appends `value` to `out`.
#[inline(always)]
pub fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::String(text) | Value::Date(text) | Value::DateTime(text) => write_text(text, out),
        other => write_other(other, out),
    }
}

fn write_other(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Long(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
        Value::Seq(items) => {
            out.push(b'[');
            for item in items.iter() {
                write(item, out);
                out.push(b',');
            }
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
    write_text(key, out);
    out.push(b':');
    write(value, out);
    out.push(b',');
}

/// Ends a list whose items were each followed by a comma.
#[inline]
pub(super) fn close(bracket: u8, out: &mut Vec<u8>) {
    match out.last_mut() {
        Some(last @ b',') => *last = bracket,
        _ => out.push(bracket),
    }
}

#[inline(always)]
pub(super) fn write_text(text: &Text, out: &mut Vec<u8>) {
    let bytes = text.bytes();
    out.push(b'"');
    match bytes.window() {
        _ if !bytes.is_plain() => write_escaped(bytes, out),
        Some(window) => {
            let end = out.len() + bytes.len();
            out.extend_from_slice(window);
            out.truncate(end);
        }
        None => out.extend_from_slice(bytes),
    }
    out.push(b'"');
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
