use super::{NAMESPACE, XmlError, element_name, type_attribute};
use crate::{Record, Value};

/// A record as a `Record` element. It fails on control characters, which XML cannot hold.
pub fn to_string(record: &Record) -> Result<String, XmlError> {
    let mut out = format!(r#"<Record xmlns="{NAMESPACE}" version="2.0">"#);
    for (key, value) in record.iter() {
        write_value(Some(key), value, &mut out)?;
    }
    for (name, _) in record.attachments() {
        out.push_str("<Attachment>");
        write_text(name, &mut out)?;
        out.push_str("</Attachment>");
    }
    out.push_str("</Record>");
    Ok(out)
}

fn write_value(key: Option<&str>, value: &Value, out: &mut String) -> Result<(), XmlError> {
    let element = element_name(value);
    out.extend(["<", element]);
    for (name, text) in [("key", key), ("type", type_attribute(value))] {
        if let Some(text) = text {
            out.extend([" ", name, "=\""]);
            write_text(text, out)?;
            out.push('"');
        }
    }
    out.push('>');
    match value {
        Value::Seq(items) => items.iter().try_for_each(|item| write_value(None, item, out))?,
        Value::Map(map) => map.iter().try_for_each(|(key, item)| write_value(Some(key), item, out))?,
        scalar => write_text(&scalar.to_str().unwrap_or_default(), out)?,
    }
    out.extend(["</", element, ">"]);
    Ok(())
}

/// White space is escaped too, since a reader would normalise it.
fn write_text(text: &str, out: &mut String) -> Result<(), XmlError> {
    for character in text.chars() {
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '"' => out.push_str("&quot;"),
            '\t' => out.push_str("&#9;"),
            '\n' => out.push_str("&#10;"),
            '\r' => out.push_str("&#13;"),
            ..' ' | '\u{fffe}' | '\u{ffff}' => return Err(XmlError::Character(character)),
            _ => out.push(character),
        }
    }
    Ok(())
}
