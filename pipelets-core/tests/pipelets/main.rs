//! Each pipelet, through the bundle's own entry and manifests.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod conversions;
mod outside;
mod script;
mod text;

use pipelet_api::testing::{self, Harness};
use pipelet_api::{Manifest, Result};
use serde_json::{Value, json};

fn configure(name: &str, configuration: &Value) -> Result<Harness> {
    let class = format!("{name}Pipelet");
    let classes = pipelets_core::bundle().pipelets().as_slice();
    let class = classes
        .iter()
        .find(|found| found.manifest().parse::<Manifest>().unwrap().is_known_as(&class))
        .unwrap();
    Harness::of_class(*class, &configuration.to_string(), &testing::host())
}

#[track_caller]
fn gives(name: &str, configuration: Value, record: &str, expected: &str) {
    assert_eq!(configure(name, &configuration).unwrap().process_json(record).unwrap(), expected);
}

#[track_caller]
fn fails(name: &str, configuration: Value, record: &str, message: &str) {
    let error = configure(name, &configuration).and_then(|pipelet| pipelet.process_json(record)).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

/// From `in` to `out`, with more parameters.
fn io(input: &str, output: &str, more: Value) -> Value {
    let mut configuration =
        json!({"inputType": input, "inputName": "in", "outputType": output, "outputName": "out"});
    configuration.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    configuration
}

fn on_attachment(name: &str, configuration: &Value, content: &[u8]) -> Result<pipelet_api::Record> {
    let mut record = pipelet_api::Record::new();
    record.set_attachment("in", content);
    Ok(configure(name, configuration)?.process(record)?.remove(0))
}

#[test]
fn add_values_always_leaves_a_list() {
    let add = |values| json!({"outputAttribute": "a", "valuesToAdd": values});
    gives("AddValues", add(json!("x")), "{}", r#"{"a":["x"]}"#);
    gives("AddValues", add(json!([1, 1])), r#"{"a":1}"#, r#"{"a":[1,1,1]}"#);
    gives("AddValues", add(json!({"k": "v"})), r#"{"a":{"b":1}}"#, r#"{"a":[{"b":1},"v"]}"#);
    gives("AddValues", json!({"outputAttribute": "a"}), "{}", "{}");
}

#[test]
fn set_value_keeps_an_old_value_unless_told() {
    gives("SetValue", json!({"outputAttribute": "a", "value": [1]}), r#"{"a":null}"#, r#"{"a":[1]}"#);
    gives("SetValue", json!({"outputAttribute": "a", "value": 1}), r#"{"a":0}"#, r#"{"a":0}"#);
    gives(
        "SetValue",
        json!({"outputAttribute": "a", "value": 1, "overwrite": "true"}),
        r#"{"a":0}"#,
        r#"{"a":1}"#,
    );
}

#[test]
fn remove_attribute_takes_one_name_or_several() {
    gives("RemoveAttribute", json!({"removeAttribute": "a"}), r#"{"a":1,"b":2}"#, r#"{"b":2}"#);
    gives("RemoveAttribute", json!({"removeAttribute": ["a", "x", "b"]}), r#"{"a":1,"b":2}"#, "{}");
    gives("RemoveAttribute", json!({}), r#"{"a":1}"#, r#"{"a":1}"#);
}

#[test]
fn copy_keeps_types_and_moves_only_what_it_copied() {
    let between_attributes = |more| io("ATTRIBUTE", "ATTRIBUTE", more);
    gives("Copy", between_attributes(json!({})), r#"{"in":7}"#, r#"{"in":7,"out":7}"#);
    gives("Copy", between_attributes(json!({"mode": "MOVE"})), r#"{"in":[1,{}]}"#, r#"{"out":[1,{}]}"#);
    gives(
        "Copy",
        between_attributes(json!({"mode": "MOVE", "outputName": "in"})),
        r#"{"in":1}"#,
        r#"{"in":1}"#,
    );
    gives("Copy", between_attributes(json!({})), r#"{"out":1}"#, r#"{"out":1}"#);
    gives(
        "Copy",
        io("ATTRIBUTE", "ATTACHMENT", json!({"mode": "MOVE"})),
        r#"{"in":7}"#,
        r#"{"_attachments":["out"]}"#,
    );
    fails("Copy", io("ATTRIBUTE", "ATTACHMENT", json!({})), r#"{"in":[1,2]}"#, "one plain value is needed");
}

#[test]
fn copy_never_damages_bytes() {
    let moved =
        on_attachment("Copy", &io("ATTACHMENT", "ATTACHMENT", json!({"mode": "MOVE"})), b"\xff\x00").unwrap();
    assert_eq!(
        (&*moved.attachment("out").unwrap().bytes().unwrap(), moved.attachments().len()),
        (&b"\xff\x00"[..], 1)
    );

    let text = |more, content| {
        on_attachment("Copy", &io("ATTACHMENT", "ATTRIBUTE", more), content)
            .map(|record| record.get("out").cloned())
    };
    assert_eq!(text(json!({}), b"\xef\xbb\xbfcaf\xc3\xa9"), Ok(Some("café".into())));
    assert_eq!(text(json!({"encoding": "latin1"}), b"caf\xe9"), Ok(Some("café".into())));
    for content in [&b"caf\xe9"[..], "café".as_bytes()] {
        assert_eq!(text(json!({"fallbackEncoding": "windows-1252"}), content), Ok(Some("café".into())));
    }
    assert!(text(json!({}), b"\xff\xfe\0\0a\0\0\0").is_err(), "UTF-32 is not UTF-16");
    assert!(text(json!({}), b"caf\xe9").unwrap_err().message().contains("is not UTF-8 text"));
}

#[test]
fn filter_wants_one_value_that_matches_in_full() {
    let filter = configure("Filter", &json!({"attribute": "a", "expression": "1|12"})).unwrap();
    let passes = |record| !filter.process_json(record).unwrap().is_empty();
    let records =
        [r#"{"a":"12"}"#, r#"{"a":1}"#, r#"{"a":["1"]}"#, r#"{"a":"123"}"#, r#"{"a":["1","1"]}"#, "{}"];
    assert_eq!(records.map(passes), [true, true, true, false, false, false]);
    fails("Filter", json!({"attribute": "a", "expression": "a)(b"}), "{}", "not a regular expression");
}

#[test]
fn replace_has_three_ways_to_match() {
    let ordered = |kind| json!({"inputAttribute": "a", "type": kind, "mapping": {"a.": "b.", "b.": "$1"}, "ignoreCase": true});
    gives("Replace", ordered("substring"), r#"{"a":"A. ax"}"#, r#"{"a":"$1 ax"}"#);
    gives("Replace", ordered("entity"), r#"{"a":["A.","a. ",5]}"#, r#"{"a":["b.","a. ",5]}"#);
    let copying = json!({"inputAttribute": "a", "outputAttribute": "b", "pattern": "x", "replacement": ""});
    gives("Replace", copying.clone(), r#"{"a":7}"#, r#"{"a":7,"b":7}"#);
    gives("Replace", copying, "{}", "{}");
    fails(
        "Replace",
        json!({"inputAttribute": "a", "pattern": "x"}),
        "{}",
        "give `pattern` with `replacement`",
    );
}

#[test]
fn regular_expressions_are_read_as_java_reads_them() {
    let replace = |pattern, replacement| json!({"inputAttribute": "a", "type": "regexp", "pattern": pattern, "replacement": replacement});
    for (pattern, replacement, text, expected) in [
        (r"(\d{4})-(\d\d)", "$2.$1", "é 2026-03, 1999-12-", "é 03.2026, 12.1999-"),
        (r"((a)(b))c", "$3$2$1$0", "abc", "baababc"),
        (r"(a|b)(?:(c)|d)", "[$1$2]", "ac bd", "[ac] [b]"),
        (r"(?<word>\w+)@", r"${word}\$$10", "größe@", "größe$e0"),
        (r"(?U)\w+", "x", "größe", "x"),
        (r"(?<=a)b(?!c)", "_", "ab abc", "a_ abc"),
        (r"(.)\1", "$1", "aabb", "ab"),
        (r"\Q1+1\E\p{Punct}\h", "", "1+1=\u{a0}2", "2"),
        (r"\<b\>", "", "<b>b", "b"),
        ("a*+a", "x", "aaa", "aaa"),
        ("a*", "-", "éaa", "-é--"),
        (r"^\s+|\s+$", "", " a b\t", "a b"),
    ] {
        gives(
            "Replace",
            replace(pattern, replacement),
            &json!({"a": text}).to_string(),
            &json!({"a": expected}).to_string(),
        );
    }
    fails("Replace", replace("(a)", "$2"), "{}", "names a group that the pattern lacks");
    fails("Replace", replace("a", "\\"), "{}", "ends in a backslash");
}

#[test]
fn html_to_text_gives_one_value_for_one_and_a_list_for_a_list() {
    let page = "<title>T</title><meta name=Author content=A><meta name=k content=1><meta name=k content=2><p>a<script>s</script><p>b";
    let fields = json!({"meta:author": "by", "meta:k": "keys", "meta:title": "title", "tag:title": "title", "meta:none": "none"});
    let results = |input: Value| {
        let pipelet = configure("HtmlToText", &io("ATTRIBUTE", "ATTRIBUTE", fields.clone())).unwrap();
        let mut result: Value =
            serde_json::from_str(&pipelet.process_json(&json!({"in": input}).to_string()).unwrap()).unwrap();
        result.as_object_mut().unwrap().remove("in");
        result
    };
    assert_eq!(results(json!(page)), json!({"by": "A", "keys": ["1", "2"], "title": "T", "out": "a\nb"}));
    assert_eq!(results(json!(["<title>T</title>x", "y"])), json!({"title": ["T"], "out": ["x", "y"]}));
}

#[test]
fn html_to_text_takes_its_tags_and_encoding_from_parameters() {
    let configuration =
        io("ATTACHMENT", "ATTACHMENT", json!({"removeContentTags": "nav, H1", "defaultEncoding": "koi8-r"}));
    let record =
        on_attachment("HtmlToText", &configuration, b"<nav>n</nav><h1>h</h1><object>\xc4\xc1</object>")
            .unwrap();
    assert_eq!(&*record.attachment("out").unwrap().bytes().unwrap(), "да".as_bytes());
    fails("HtmlToText", configuration, "{}", "the record has no attachment `in`");
    fails("HtmlToText", io("ATTRIBUTE", "ATTRIBUTE", json!({"tag:h1": "a"})), "{}", "only `tag:title`");
    fails(
        "HtmlToText",
        io("ATTRIBUTE", "ATTRIBUTE", json!({"defaultEncoding": "klingon"})),
        "{}",
        "no known encoding",
    );
}

#[test]
fn mime_type_identify_falls_back_on_header_lines() {
    let configuration = json!({"MetaDataAttribute": "h", "MimeTypeAttribute": "t"});
    let headers = r#""h":["Server: a","CONTENT-TYPE:  Text/HTML; charset=utf-8"]"#;
    gives(
        "MimeTypeIdentify",
        configuration.clone(),
        &format!(r#"{{{headers},"t":"old"}}"#),
        &format!(r#"{{{headers},"t":"text/html"}}"#),
    );
    gives("MimeTypeIdentify", configuration, "{}", "{}");
    fails("MimeTypeIdentify", json!({"MimeTypeAttribute": "t"}), "{}", "give at least one of");
}

#[test]
fn document_splitter_lays_each_part_over_its_parent() {
    let split = || json!({"partsAttribute": "parts"});
    let expected = [
        r#"{"_recordid":"d###0","a":1,"_documentId":"d"}"#,
        r#"{"_recordid":"d###1","a":0,"b":2,"_documentId":"d"}"#,
    ];
    gives(
        "DocumentSplitter",
        split(),
        r#"{"_recordid":"d","a":0,"parts":[{"a":1},{"b":2}]}"#,
        &expected.join("\n"),
    );
    gives("DocumentSplitter", split(), r#"{"parts":[]}"#, r#"{"parts":[]}"#);
    fails("DocumentSplitter", split(), r#"{"parts":[{},"text"]}"#, "each part must be a map");
}
