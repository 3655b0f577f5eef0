//! What variables show of records, and what they write back.

use crate::support::bpel::*;
use crate::support::run;

#[track_caller]
fn holds(condition: &str, record: &str) {
    let outcome = run(&when(condition, &set("held", "yes")), record, &[]);
    assert_eq!(outcome.status(0).column("held"), ["yes"], "{condition}");
}

#[test]
fn conditions_see_records_as_smila_record_xml() {
    let record = r#"{"_recordid":"r","n":7,"x":0.5,"ok":true,"none":null,"e":"","tags":["a","b"],"m":{"k":["v",{"d":1}]}}"#;
    let at = "$request.records/rec:Record";
    for condition in [
        format!("{at}/rec:Val[@key='n']/@type = 'long' and {at}/rec:Val[@key='x']/@type = 'double'"),
        format!("{at}/rec:Val[@key='ok'] = 'true' and not({at}/rec:Val[@key='_recordid']/@type)"),
        format!("not({at}/rec:Val[@key='none']) and not({at}/rec:Val[@key='tags'])"),
        format!("{at}/rec:Val[@key='e'] and not({at}/rec:Val[@key='e']/text())"),
        format!(
            "{at}/rec:Seq[@key='tags']/rec:Val = 'b' and {at}/rec:Seq[@key='tags']/rec:Val[last()] = 'b'"
        ),
        format!("{at}/rec:Map[@key='m']//rec:Val[@key='d']/../preceding-sibling::* = 'v'"),
        format!("{at}/rec:Val[@key='n']/following-sibling::*[1]/@key = 'x'"),
        format!("{at}/rec:Val[@key='n']/../rec:Val[@key='x'] = 0.5"),
        format!("count({at}/*) = 8 and {at}/@version = '2.0' and local-name({at}/..) = 'RecordList'"),
        format!("string({at}) = 'r70.5trueabv1'"),
        format!("string({at}/rec:Val[@key='x'] | {at}/rec:Val[@key='n']) = '7'"),
        format!("({at})[1]/rec:Val[@key = concat('n', '')] = 7"),
        format!("{at}[rec:Val[@key='n'] = 7][contains(., 'true')]"),
        "$request.records//rec:Val[@key='d'] = 1 and $request.id = 1".into(),
    ] {
        holds(&condition, record);
    }
}

#[test]
fn parents_and_order_are_known_at_any_depth() {
    let (record, at) = (r#"{"deep":[[[[[[3],[2]]]]]]}"#, "$request.records/rec:Record");
    holds(&format!("{at}//rec:Val[. = 2]/../../../../../../@key = 'deep'"), record);
    holds(&format!("string({at}//rec:Val[. = 2] | {at}//rec:Val[. = 3]) = '3'"), record);
}

#[test]
fn a_condition_sees_what_an_earlier_pipelet_wrote() {
    let body = set("lang", "en") + &when(&format!("{} = 'en'", val("lang")), &set("english", "yes"));
    run(&body, "{}", &[]).gave(&[r#"{"lang":"en","english":"yes"}"#]);
}

#[test]
fn a_condition_at_the_top_of_a_loop_sees_what_the_last_round_wrote() {
    let round = when(&val("first"), &set("second", "yes")) + &set("first", "yes");
    run(&for_range("no", "1", "2", &round), "{}", &[]).gave(&[r#"{"first":"yes","second":"yes"}"#]);
}

#[test]
fn a_variable_is_a_snapshot_but_never_overwrites_a_pipelet() {
    let body = set_with("input='request' output='other'", "lang", "en")
        + &when(&format!("{} = 'de'", val("lang")), &set("stale", "yes"));
    run(&body, r#"{"lang":"de"}"#, &[]).gave(&[r#"{"lang":"en","stale":"yes"}"#]);
}

#[test]
fn assigning_the_value_of_the_snapshot_still_writes_it() {
    let body = set_with("input='request' output='other'", "lang", "en") + &copy("'de'", &val("lang"));
    run(&body, r#"{"lang":"de"}"#, &[]).gave(&[r#"{"lang":"de"}"#]);
}

#[test]
fn an_edit_is_written_back_only_once_even_from_a_copy() {
    let body = copy("'fr'", &val("lang"))
        + &copy("$request", "$other")
        + &set("lang", "en")
        + &reply_instead("other");
    run(&body, r#"{"lang":"de"}"#, &[]).gave(&[r#"{"lang":"en"}"#]);
}

#[test]
fn overwriting_a_variable_discards_its_edits() {
    let edit = copy("$request", "$other") + &copy("'edit'", &val("a").replace("request", "other"));
    let body = edit + &set_with("input='request' output='other'", "b", "1") + &reply_instead("other");
    run(&body, r#"{"a":"old"}"#, &[]).gave(&[r#"{"a":"old","b":"1"}"#]);
}

#[test]
fn an_indexed_call_without_output_leaves_the_variable_as_it_was() {
    let is_fresh = format!("{CURRENT}/rec:Val[@key='a']");
    let body = for_each_record(
        "no",
        &(set_with(INDEXED, "a", "1") + &when(&is_fresh, &set_with(INDEXED, "fresh", "yes"))),
    );
    run(&body, "{}", &[]).gave(&[r#"{"a":"1"}"#]);
}

#[test]
fn the_single_output_record_can_be_copied_back_into_the_list() {
    let branch = set_with("input='request' index='index' output='one'", "a", "1")
        + &copy("$one.records/rec:Record[1]", CURRENT)
        + &when(&format!("{CURRENT}/rec:Val[@key='a']"), &set_with(INDEXED, "fresh", "yes"));
    run(
        &for_each_record("yes", &branch),
        "{\"_recordid\":\"x\",\"n\":1}\n{\"_recordid\":\"x\",\"n\":2}",
        &["--bulk-size", "2"],
    )
    .gave(&[
        r#"{"_recordid":"x","n":1,"a":"1","fresh":"yes"}"#,
        r#"{"_recordid":"x","n":2,"a":"1","fresh":"yes"}"#,
    ]);
}

#[test]
fn a_dropped_record_is_still_in_another_variable() {
    let filter = pipelet_with(
        "Filter",
        "input='request' output='other'",
        &values(&[("attribute", "t"), ("expression", "a")]),
    );
    let body = filter + &set_with("input='other'", "matched", "yes");
    run(&body, "{\"t\":\"a\"}\n{\"t\":\"b\"}", &[]).gave(&[r#"{"t":"a","matched":"yes"}"#, r#"{"t":"b"}"#]);
}

#[test]
fn reading_a_variable_without_a_value_is_a_fault() {
    run(&set_with("input='other'", "a", "1"), "{}", &[])
        .status(1)
        .says("uninitializedVariable in P/step@14: `$other.records`");
    run(&when("$other.records", "<empty/>"), "{}", &[]).status(1).says("uninitializedVariable");
    run(&copy("$other", "$request"), "{}", &[]).status(1).says("uninitializedVariable");
    run(&reply("other"), "{}", &[]).status(1).says("uninitializedVariable");
}

#[test]
fn simple_types_bind_as_the_standard_says() {
    let declare = |name, kind, text| {
        format!("<variable name='{name}' type='xsd:{kind}'><from><literal>{text}</literal></from></variable>")
    };
    let variables =
        declare("no", "boolean", "false") + &declare("int", "int", "007") + &declare("long", "long", "007");
    let body = scope(
        &variables,
        &when("not($no) and string($int) = '7' and string($long) = '007'", &set("held", "yes")),
    );
    run(&body, "{}", &[]).gave(&[r#"{"held":"yes"}"#]);
}

#[test]
fn parameters_in_a_record_override_the_configuration_for_that_record() {
    let body = pipelet("SetValue", &[("outputAttribute", "a"), ("value", "usual")]);
    let outcome =
        run(&body, "{\"_parameters\":{\"value\":5}}\n{}\n{\"_parameters\":{\"overwrite\":\"perhaps\"}}", &[]);
    outcome
        .status(1)
        .wrote(&[r#"{"_parameters":{"value":5},"a":5}"#, r#"{"a":"usual"}"#])
        .says("with the record's _parameters");
}

#[test]
fn a_record_cannot_override_a_sensitive_parameter() {
    let body = pipelet("test.Probe", &[("action", "show-path"), ("path", "configured")]);
    assert_eq!(run(&body, r#"{"_parameters":{"path":"elsewhere"}}"#, &[]).column("path"), ["configured"]);
}
