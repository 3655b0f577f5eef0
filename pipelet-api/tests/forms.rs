//! The JSON and XML forms of records.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use pipelet_api::json::{self, Problem};
use pipelet_api::xml::{self, RecordReader};
use pipelet_api::{Decimal, Map, Record, Value, testing};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn parse(text: &str) -> Result<Value, json::JsonError> {
    json::parse(&text.into(), 256)
}

fn read_xml(text: &str) -> Vec<Result<String, String>> {
    let as_json = |record: Record| json::to_string(&record.into_attributes().into());
    RecordReader::new(text.as_bytes(), 256)
        .map(|record| record.map(as_json).map_err(|error| error.to_string()))
        .collect()
}

fn value(text: &'static str) -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (0..100_000_i64).prop_map(Value::from),
        "-?[1-9][0-9]{19,30}|-?(0|[1-9][0-9]{0,5})\\.[0-9]{1,25}([eE][+-]?[0-9]{1,2})?"
            .prop_map(|digits| Decimal::parse(&digits).unwrap().into()),
        text.prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text, inner), 0..6).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

const ANY_TEXT: &str = "[a-c]{0,2}|[a-z ]{10,60}|[\"\\\\/\\x00-\\x20a-zé€😀]{0,50}";
const XML_TEXT: &str = "[a-c]{0,2}|[\"'<>&\\t\\r\\n a-zé😀\\]]{0,30}";

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn json_comes_back_exactly_and_serde_json_reads_the_same(value in value(ANY_TEXT)) {
        let written = json::to_string(&value);
        prop_assert_eq!(&parse(&written).unwrap(), &value);
        prop_assert_eq!(&json::to_string(&parse(&written).unwrap()), &written);

        let theirs: serde_json::Value = serde_json::from_str(&written).unwrap();
        let indented = json::to_string(&parse(&format!("{theirs:#}")).unwrap());
        prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&indented).unwrap(), serde_json::from_str::<serde_json::Value>(&theirs.to_string()).unwrap());
    }

    #[test]
    fn damaged_json_is_judged_as_serde_json_judges_it(
        value in value(ANY_TEXT),
        place: prop::sample::Index,
        removed in 0..3_usize,
        inserted in "[\\]\\[{}:,\"\\\\ 0.uné\\n-]{0,2}",
    ) {
        let mut characters: Vec<_> = json::to_string(&value).chars().collect();
        let start = place.index(characters.len());
        characters.splice(start..characters.len().min(start + removed), inserted.chars());
        let damaged = String::from_iter(characters);
        match serde_json::from_str::<serde_json::Value>(&damaged) {
            Err(error) if error.to_string().contains("number out of range") => {}
            theirs => prop_assert_eq!(parse(&damaged).is_ok(), theirs.is_ok(), "{}", damaged),
        }
    }

    #[test]
    fn xml_comes_back_exactly(entries in prop::collection::vec((XML_TEXT, value(XML_TEXT)), 0..5)) {
        let record = Record::from(Map::from_iter(entries));
        let written = xml::to_string(&record).unwrap();
        let read = RecordReader::new(written.as_bytes(), 256).next().unwrap().unwrap();
        prop_assert_eq!(read.into_attributes(), record.into_attributes());
    }
}

#[test]
fn numbers_keep_their_digits() {
    for number in [
        "9223372036854775807",
        "-9223372036854775808",
        "9223372036854775808",
        "-0",
        "0",
        "1.0",
        "0.10",
        "1E400",
        "1e-7",
    ] {
        assert_eq!(json::to_string(&parse(&format!("[{number}]")).unwrap()), format!("[{number}]"));
    }
    assert_eq!(parse("9007199254740993").unwrap(), Value::Long(9_007_199_254_740_993));
    assert_eq!(
        json::to_string(&vec![3.0.into(), f64::NAN.into(), u64::MAX.into()].into()),
        r#"[3.0,"NaN",18446744073709551615]"#
    );
}

#[test]
fn escapes_are_decoded() {
    assert_eq!(parse(r#""\u00e9\ud83d\ude00\/\b\f""#).unwrap(), "é😀/\u{8}\u{c}".into());
}

#[test]
fn an_error_names_the_problem_and_its_place() {
    for (text, problem, offset) in [
        (r#"{"a":01}"#, Problem::Number, 5),
        (r#"{"a" 1}"#, Problem::Colon, 5),
        (r#"{"a":1,}"#, Problem::Key, 7),
        (r#"["C:\dir"]"#, Problem::Escape, 4),
        (r#""\ud83d""#, Problem::Surrogate, 1),
        ("\"a\tb\"", Problem::Control, 2),
        ("{} {}", Problem::Trailing, 3),
        (&"[".repeat(257), Problem::Nesting, 256),
    ] {
        assert_eq!(parse(text), Err(json::JsonError { problem, offset }), "{text}");
    }
}

#[test]
fn a_repeated_key_keeps_its_first_place_and_its_last_value() {
    for width in [0, 200] {
        let others: String = (0..width).map(|number| format!(r#""k{number}":0,"#)).collect();
        let parsed = parse(&format!(r#"{{"a":1,{others}"b":2,"a":3}}"#)).unwrap();
        assert_eq!(json::to_string(&parsed), format!(r#"{{"a":3,{others}"b":2}}"#));
    }
}

#[test]
fn xml_is_read_by_local_names_with_text_as_it_is() {
    let text = "<r:Record xmlns:r='urn:any'><r:Val key='a'> x <![CDATA[<y>]]>&#65;</r:Val><Other><Val key='b'/></Other>\
                <Val key='n' type='LONG'> 7 </Val><Val key='d' type='double'>3</Val><Val key='t' type='boolean'>True</Val>\
                <Val key='at' type='datetime'>2012-03-04T05:06:07.089+0100</Val><Attachment>Content</Attachment></r:Record>";
    assert_eq!(
        read_xml(text),
        [Ok(r#"{"a":" x <y>A","n":7,"d":3.0,"t":true,"at":"2012-03-04T05:06:07.089+0100"}"#.into())]
    );
}

#[test]
fn a_value_that_is_not_of_its_type_fails_its_record() {
    for (type_name, text) in [
        ("long", "1.5"),
        ("boolean", "yes"),
        ("date", "4.3.2012"),
        ("date", "2012-02-30"),
        ("datetime", "2012-02-29T25:00:00"),
        ("datetime", "2012-03-04"),
        ("int", "1"),
    ] {
        let records = read_xml(&format!(
            "<RecordList><Record><Val key='a' type='{type_name}'>{text}</Val></Record><Record/></RecordList>"
        ));
        assert!(matches!(&records[..], [Err(error), Ok(_)] if error.starts_with("`a`: ")), "{records:?}");
    }
}

#[test]
fn xml_content_that_would_be_lost_fails_its_record() {
    let records = read_xml(
        "<RecordList><Record><Val key='a'>x <b>y</b></Val></Record><record><Val/></record><Record/></RecordList>",
    );
    assert!(
        matches!(&records[..], [Err(a), Err(b), Ok(_)] if a.contains("`b`") && b.contains("`record`")),
        "{records:?}"
    );
}

#[test]
fn xml_lists_attachments_and_refuses_what_it_cannot_hold() {
    let record = testing::record(r#"{"n":1,"_attachments":{"Content":""}}"#).unwrap();
    assert!(
        xml::to_string(&record)
            .unwrap()
            .ends_with(r#"<Val key="n" type="long">1</Val><Attachment>Content</Attachment></Record>"#)
    );
    let error = xml::to_string(&testing::record(r#"{"a":"\u0001"}"#).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "XML cannot hold the character U+0001");
}
