//! From one form of a value to another.

use super::*;

#[test]
fn sub_attributes_are_collected_through_every_item_on_the_way() {
    let record = r#"{"a":[{"b":[1,{"c":0}]},{"x":0},"plain",{"b":"two"}]}"#;
    let extract =
        |path, mode| json!({"inputPath": path, "outputPath": "o/p", "mode": mode, "separator": "; "});
    for (mode, result) in
        [("FIRST", "1"), ("LAST", r#""two""#), ("ALL_AS_LIST", r#"[1,"two"]"#), ("ALL_AS_ONE", r#""1; two""#)]
    {
        gives(
            "SubAttributeExtractor",
            extract("a/b", mode),
            record,
            &format!(r#"{},"o/p":{result}}}"#, &record[..record.len() - 1]),
        );
    }
    gives("SubAttributeExtractor", extract("absent/b", "FIRST"), record, record);
}

#[test]
fn commit_records_changes_nothing() {
    gives("CommitRecords", json!({}), r#"{"a":1}"#, r#"{"a":1}"#);
}

#[test]
fn json_is_read_exactly_and_cannot_rename_its_record() {
    let merge = json!({"inputType": "ATTRIBUTE", "inputName": "in"});
    let record = json!({"_recordid": "r", "in": r#"{"_recordid":"x","_documentId":"y","Path":"/","_deleted":true,"in":12345678901234567890123,"d":1.10}"#});
    gives(
        "JSONReader",
        merge.clone(),
        &record.to_string(),
        r#"{"_recordid":"r","in":12345678901234567890123,"d":1.10}"#,
    );
    gives("JSONReader", merge.clone(), "{}", "{}");
    fails("JSONReader", merge.clone(), r#"{"in":"[1]"}"#, "set outputAttribute");
    fails("JSONReader", merge, r#"{"in":"{"}"#, "JSON");
}

#[test]
fn json_is_read_however_it_was_saved() {
    let configuration = json!({"inputType": "ATTACHMENT", "inputName": "in", "outputAttribute": "out"});
    let text = "\u{feff}\r\n\"é\"\r\n";
    for saved in [text.into(), text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>()] {
        assert_eq!(
            on_attachment("JSONReader", &configuration, &saved).unwrap().get("out").unwrap().as_str(),
            Some("é")
        );
    }
    assert!(
        on_attachment("JSONReader", &configuration, b"\"\xe9\"")
            .unwrap_err()
            .message()
            .contains("neither UTF-8")
    );
}

#[test]
fn json_is_written_for_one_attribute_several_or_all() {
    let written = |more: Value| {
        let record = testing::record(r#"{"a":[1.10,{}],"b":{"k":18446744073709551616}}"#).unwrap();
        let result =
            configure("JSONWriter", &io("ATTRIBUTE", "ATTRIBUTE", more)).unwrap().process(record).unwrap();
        result[0].get("out").unwrap().as_str().unwrap().to_owned()
    };
    assert_eq!(written(json!({"inputAttributes": "a"})), "[1.10,{}]");
    assert_eq!(written(json!({"inputAttributes": ["a", "absent"]})), r#"{"a":[1.10,{}]}"#);
    assert_eq!(
        written(json!({"printPretty": "true"})),
        "{\n  \"a\": [\n    1.10,\n    {}\n  ],\n  \"b\": {\n    \"k\": 18446744073709551616\n  }\n}"
    );
}

#[test]
fn each_codec_goes_both_ways() {
    for (codec, encoded) in
        [("base64", "+/8gYQ=="), ("base64url", "-_8gYQ"), ("hex", "fbff2061"), ("url", "%FB%FF%20a")]
    {
        let there = on_attachment(
            "Codec",
            &io("ATTACHMENT", "ATTRIBUTE", json!({"codec": codec, "mode": "ENCODE"})),
            b"\xfb\xff a",
        );
        assert_eq!(there.unwrap().get("out").unwrap().as_str(), Some(encoded));
        let decode = |output| io("ATTACHMENT", output, json!({"codec": codec, "mode": "DECODE"}));
        let back = on_attachment("Codec", &decode("ATTACHMENT"), encoded.as_bytes()).unwrap();
        assert_eq!(*back.attachment("out").unwrap().bytes().unwrap(), *b"\xfb\xff a");
        assert!(
            on_attachment("Codec", &decode("ATTRIBUTE"), encoded.as_bytes())
                .unwrap_err()
                .message()
                .contains("not UTF-8")
        );
    }
    let decode = io("ATTRIBUTE", "ATTRIBUTE", json!({"codec": "base64", "mode": "DECODE"}));
    gives("Codec", decode.clone(), r#"{"in":"YW\r\nI=\n"}"#, r#"{"in":"YW\r\nI=\n","out":"ab"}"#);
    fails("Codec", decode, r#"{"in":"Y*I="}"#, "not in that codec");
}
