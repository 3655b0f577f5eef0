use pipelet_api::io::Output;
use pipelet_api::{Call, Host, Map, Pipelet, Record, Result, Value, json};
use serde::Deserialize;

pipelet_api::register!(Pipelet: JsonWriter, "JSONWriterPipelet.json");

struct JsonWriter;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    /// One name gives that attribute's value, and a list gives an object.
    input_attributes: Option<Value>,
    #[serde(flatten)]
    output: Output,
    #[serde(default)]
    print_pretty: bool,
}

impl Pipelet for JsonWriter {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let entry = |name: &Value| Some((name.as_text()?.clone(), record.get(name.as_text()?)?.clone()));
        let value = match &settings.input_attributes {
            None => Value::Map(Map::clone(record)),
            Some(Value::Seq(names)) => Value::Map(names.iter().filter_map(entry).collect()),
            Some(name) => entry(name).map(|(_, value)| value).unwrap_or_default(),
        };
        let mut text = Vec::new();
        if settings.print_pretty {
            write_indented(&value, 0, &mut text)
        } else {
            json::write(&value, &mut text)
        }
        settings.output.write(record, String::from_utf8(text)?);
        Ok(())
    }
}

/// serde_json's printer would round the numbers that it cannot hold.
fn write_indented(value: &Value, depth: usize, out: &mut Vec<u8>) {
    let ([open, close], entries): (_, Vec<_>) = match value {
        Value::Seq(items) if !items.is_empty() => (*b"[]", items.iter().map(|item| (None, item)).collect()),
        Value::Map(map) if !map.is_empty() => {
            (*b"{}", map.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        _ => return json::write(value, out),
    };
    let new_line = |depth, out: &mut Vec<u8>| {
        out.extend([b'\n'].into_iter().chain(std::iter::repeat_n(b' ', 2 * depth)))
    };
    for (index, (key, item)) in entries.into_iter().enumerate() {
        out.push(if index == 0 { open } else { b',' });
        new_line(depth + 1, out);
        if let Some(key) = key {
            json::write(&key.into(), out);
            out.extend(b": ");
        }
        write_indented(item, depth + 1, out);
    }
    new_line(depth, out);
    out.push(close);
}
