use super::*;

fn script(source: &str) -> Value {
    json!({"script": source, "resultAttribute": "r", "maxMemory": 8 << 20})
}

#[test]
fn a_script_changes_its_record_and_gives_a_result() {
    let source = "record.n += 1; record.big *= 10n; delete record.gone; record.at = new Date(0); [id, record.n / 4, {}]";
    let expected =
        r#"{"_recordid":"a","n":2,"big":90071992547409930,"at":"1970-01-01T00:00:00.000Z","r":["a",0.5,{}]}"#;
    gives("Script", script(source), r#"{"_recordid":"a","n":1,"big":9007199254740993,"gone":0}"#, expected);
}

#[test]
fn what_a_script_leaves_alone_stays_exactly_as_it_was() {
    let record = r#"{"b":[1.10,1e400,-0,2.0],"7":123456789012345678901234567890,"__proto__":{"x":null},"s":"\u0000é😀"}"#;
    gives("Script", script(""), record, record);
    let kept = on_attachment("Script", &script("1"), b"bytes").unwrap();
    assert_eq!(kept.attachment("in").unwrap().size(), Some(5));
}

#[test]
fn a_script_may_replace_its_record() {
    gives("Script", script("void (record = {b: record.b})"), r#"{"a":1,"b":2}"#, r#"{"b":2}"#);
}

#[test]
fn a_script_splits_and_drops() {
    let source = "record.parts.forEach(part => emit({part, price: record.price})); discard()";
    gives(
        "Script",
        script(source),
        r#"{"parts":[1,2],"price":1.50}"#,
        "{\"price\":1.50,\"part\":1}\n{\"price\":1.50,\"part\":2}",
    );
}

#[test]
fn no_variable_outlives_its_record() {
    let pipelet = configure(
        "Script",
        &script("var a = (a || 0) + 1; b = (globalThis.b || 0) + 1; let c = Math.c = (Math.c || 0) + 1; [a, b, c]"),
    )
    .unwrap();
    for _ in 0..2 {
        assert_eq!(pipelet.process_json("{}").unwrap(), r#"{"r":[1,1,1]}"#);
    }
}

#[test]
fn mistakes_and_excesses_are_errors() {
    assert!(configure("Script", &script("1 +")).err().unwrap().message().contains("SyntaxError"));
    assert!(configure("Script", &script("return 1")).is_err());
    for (source, message) in [
        ("\nrecord.a.b", "of undefined, at line 2"),
        ("throw 'no luck'", "failed: no luck"),
        ("(function f() { f() })()", "stack"),
        ("const all = []; for (;;) all.push({})", "raise maxMemory"),
        ("let a = [1]; for (let i = 0; i < 99; i++) a = [a, a]; a", "raise maxMemory"),
        ("record.self = record", "contains itself"),
        ("0 / 0", "NaN"),
        ("new Set([1])", "a Map, Set"),
        ("/x/", "RegExp"),
        ("'😀'.slice(1)", "cuts through a character"),
        ("void (async () => { await 1; record.late = 1 })()", "promise"),
        ("require('fs')", "not defined"),
    ] {
        fails("Script", script(source), "{}", message);
    }
}
