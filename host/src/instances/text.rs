//! The API's answers, laid out for a terminal.

use serde_json::Value;

use crate::messages::printable;

/// The title of each column, and the key that it shows.
pub type Table = &'static [(&'static str, &'static str)];

pub const INSTANCES: Table = &[
    ("ID", "id"),
    ("PROCESS", "process"),
    ("VERSION", "version"),
    ("STATE", "state"),
    ("STARTED", "started"),
    ("KEYS", "keys"),
];
pub const DEAD_LETTERS: Table = &[
    ("ID", "id"),
    ("PROCESS", "process"),
    ("OPERATION", "operation"),
    ("ARRIVED", "arrived"),
    ("KEYS", "keys"),
    ("REASON", "reason"),
];

pub fn table(columns: Table, items: &[Value], has_titles: bool) -> String {
    let titles = Vec::from_iter(columns.iter().map(|(title, _)| (*title).to_owned()));
    let rows = items.iter().map(|item| columns.iter().map(|(_, key)| field(item, key)).collect());
    let text = aligned("", std::iter::once(titles).chain(rows));
    if has_titles { text } else { text.split_inclusive('\n').skip(1).collect() }
}

pub fn instance(instance: &Value) -> String {
    let mut text =
        fields(instance, &["id", "process", "version", "state", "fault", "keys", "started", "changed"]);
    text += &section("Activities", &instance["activities"], |activity| {
        let indent = "  ".repeat(activity["depth"].as_u64().unwrap_or_default() as usize);
        let due = activity.get("due").map(|due| format!(" until {}", plain(due))).unwrap_or_default();
        vec![indent + &place(activity, "name"), field(activity, "state") + &due]
    });
    text += &section("Variables", &instance["variables"], |variable| {
        let scope = variable.get("scope").map(|scope| format!(" in {}", plain(scope))).unwrap_or_default();
        vec![field(variable, "name") + &scope, field(variable, "value")]
    });
    text +=
        &section("Buffered", &instance["buffered"], |it| vec![field(it, "arrived"), field(it, "operation")]);
    let title = match instance["historyOmitted"].as_u64() {
        Some(omitted @ 1..) => format!("History, without its first {omitted} entries"),
        _ => "History".into(),
    };
    text + &section(&title, &instance["history"], |entry| {
        let more = field(entry, "operation") + &field(entry, "fault");
        vec![field(entry, "time"), field(entry, "event"), place(entry, "activity"), more]
    })
}

pub fn dead_letter(letter: &Value) -> String {
    fields(
        letter,
        &["id", "process", "operation", "keys", "instance", "reason", "arrived", "changed", "payload"],
    )
}

fn fields(item: &Value, keys: &[&str]) -> String {
    let rows = keys.iter().map(|key| vec![(*key).to_owned(), field(item, key)]);
    aligned("", rows.filter(|row| !row[1].is_empty()))
}

fn section(title: &str, items: &Value, row: impl Fn(&Value) -> Vec<String>) -> String {
    let items = items.as_array().filter(|items| !items.is_empty());
    items.map(|items| format!("\n{title}\n{}", aligned("  ", items.iter().map(row)))).unwrap_or_default()
}

/// `name@line`
fn place(item: &Value, key: &str) -> String {
    item.get("line").map(|line| format!("{}@{line}", field(item, key))).unwrap_or_default()
}

fn field(item: &Value, key: &str) -> String {
    let joined = |list: &Value, separator, text: &dyn Fn(&Value) -> String| {
        Vec::from_iter(list.as_array().into_iter().flatten().map(text)).join(separator)
    };
    match key {
        "keys" => joined(&item[key], "; ", &|it| {
            format!("{} = {}", plain(&it["set"]), joined(&it["values"], ", ", &plain))
        }),
        _ => plain(&item[key]),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    }
}

fn aligned(indent: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    const WIDEST: usize = 60;
    let rows = Vec::from_iter(rows);
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max().unwrap_or_default()
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{indent}{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}
