//! Every form of copy.

use crate::support::bpel::*;
use crate::support::run;

const FIRST: &str = "$request.records/rec:Record[1]";
const ANY: &str = "<variable name='x' type='xsd:anyType'/>";

fn literal(xml: &str) -> String {
    format!("<literal>{xml}</literal>")
}

#[test]
fn text_goes_into_an_attribute_or_its_text_node() {
    let greeting = format!("concat('Hello ', {})", val("a"));
    let body = copy(&greeting, &(val("a") + "/text()")) + &copy(&literal(" as it is "), &val("b"));
    run(&body, r#"{"a":"mill","b":"","c":null}"#, &[])
        .gave(&[r#"{"a":"Hello mill","b":" as it is ","c":null}"#]);
}

#[test]
fn a_value_keeps_its_type_where_the_new_text_fits() {
    let body = copy("2 * 21", &val("whole"))
        + &copy("3 div 2", &val("half"))
        + &copy("'many'", &val("word"))
        + &copy("1 = 2", &val("flag"));
    run(&body, r#"{"whole":1,"half":1,"word":1,"flag":true}"#, &[])
        .gave(&[r#"{"whole":42,"half":1.5,"word":"many","flag":false}"#]);
}

#[test]
fn an_edit_deep_in_an_attribute_leaves_its_neighbours_exact() {
    let body = copy("'new'", &format!("{FIRST}/rec:Map[@key='m']/rec:Seq/rec:Val[2]"));
    let record = r#"{"m":{"big":123456789012345678901234567890,"x":1.10,"z":-0,"e":1E+400,"s":["a\u0001","old",null]}}"#;
    run(&body, record, &[]).gave(&[&record.replace("old", "new")]);
}

#[test]
fn changing_the_key_adds_an_attribute_and_deletes_none() {
    run(&copy("'b'", &(val("a") + "/@key")), r#"{"a":1}"#, &[]).gave(&[r#"{"a":1,"b":1}"#]);
}

#[test]
fn keep_source_element_name_changes_the_kind_of_a_value() {
    let list = literal("<rec:Seq key='a'><rec:Val type='long'>1</rec:Val></rec:Seq>");
    let body = copy(&list, &val("a"));
    run(&body, r#"{"a":"x"}"#, &[]).status(1).says("mismatchedAssignmentFailure");
    run(&body.replace("<copy>", "<copy keepSrcElementName='yes'>"), r#"{"a":"x"}"#, &[])
        .gave(&[r#"{"a":[1]}"#]);
}

#[test]
fn an_empty_list_drops_the_records() {
    run(&copy(&literal("<rec:RecordList/>"), "$request.records"), "{}", &[])
        .gave(&[])
        .says("1 read, 0 written");
}

#[test]
fn a_literal_record_is_new_unless_its_id_is_known() {
    let record = |id| format!("<rec:Record>{}</rec:Record>", values(&[("_recordid", id), ("b", "2")]));
    let list = literal(&format!("<rec:RecordList>{}{}</rec:RecordList>", record("new"), record("old")));
    run(&copy(&list, "$request.records"), r#"{"_recordid":"old","a":1}"#, &[])
        .gave(&[r#"{"_recordid":"new","b":"2"}"#, r#"{"_recordid":"old","a":1,"b":"2"}"#]);
    run(
        &copy(&literal("<rec:RecordList><rec:Record/></rec:RecordList>"), "$request.records"),
        r#"{"_recordid":"old"}"#,
        &[],
    )
    .gave(&["{}"]);
}

#[test]
fn a_record_can_go_through_an_xml_variable_and_back() {
    let body =
        scope(ANY, &(copy(FIRST, "$x") + &copy("'edited'", "$x/rec:Val[@key='a']") + &copy("$x", FIRST)));
    run(&body, r#"{"a":"1","n":[2,null]}"#, &[]).gave(&[r#"{"a":"edited","n":[2,null]}"#]);
}

#[test]
fn a_message_can_be_filled_part_by_part() {
    let by_part = |part| {
        format!("<copy><from variable='request' part='{part}'/><to variable='other' part='{part}'/></copy>")
    };
    let body = format!("<assign>{}{}</assign>{}", by_part("id"), by_part("records"), reply_instead("other"));
    run(&body, r#"{"a":1}"#, &[]).gave(&[r#"{"a":1}"#]);
}

#[test]
fn queries_start_at_the_root_of_their_part() {
    let end = |name, key| {
        format!(
            "<{name} variable='request' part='records'><query>rec:Record/rec:Val[@key='{key}']/text()</query></{name}>"
        )
    };
    let body = format!("<assign><copy>{}{}</copy></assign>", end("from", "a"), end("to", "b"));
    run(&body, r#"{"a":"1","b":"2"}"#, &[]).gave(&[r#"{"a":"1","b":"1"}"#]);
}

#[test]
fn in_xml_the_target_keeps_its_name_and_its_siblings() {
    let steps = copy(&literal("<o xmlns='' id='1'><a>A</a><b old='x'>B</b><c>C</c></o>"), "$x")
        + &copy(&literal("<n xmlns='' new='y'><d>D</d></n>"), "$x/b")
        + &copy("2", "$x/@id")
        + &copy("concat($x, $x/@id, $x/b/@new, $x/b/@old, name($x/b/*))", &val("seen"));
    run(&scope(ANY, &steps), r#"{"seen":""}"#, &[]).gave(&[r#"{"seen":"ADC2yd"}"#]);
}

#[test]
fn each_end_must_select_one_node() {
    let all = format!("{FIRST}/rec:Val");
    for (from, to, message) in [
        (val("absent"), val("a"), "`from` selects 0 nodes"),
        (all.clone(), val("a"), "`from` selects 2 nodes"),
        ("1".into(), val("absent"), "`to` selects 0 nodes"),
        ("1".into(), all, "`to` selects 2 nodes"),
    ] {
        run(&copy(&from, &to), r#"{"a":1,"b":2}"#, &[]).status(1).says("selectionFailure").says(message);
    }
}

#[test]
fn missing_data_can_be_ignored() {
    let body = copy(&val("absent"), &val("absent")).replace("<copy>", "<copy ignoreMissingFromData='yes'>");
    run(&body, r#"{"a":1}"#, &[]).gave(&[r#"{"a":1}"#]);
}

#[test]
fn what_is_no_record_cannot_replace_one() {
    for (from, to) in
        [("'text'".into(), FIRST), ("'text'".into(), "$request.records"), (val("a"), "$request.records")]
    {
        run(&copy(&from, to), r#"{"a":1}"#, &[]).status(1).says("mismatchedAssignmentFailure");
    }
}

#[test]
fn records_that_pass_through_xml_stay_apart_with_or_without_ids() {
    let identity = "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform'>\
                    <x:template match='/'><x:copy-of select='.'/></x:template></x:stylesheet>";
    let records = [r#"{"_recordid":"r","n":1}"#, r#"{"n":2}"#, r#"{"_recordid":"r","n":3}"#, r#"{"n":4}"#];
    for target in ["request", "other"] {
        let transform = copy("b:doXslTransform('same.xsl', $request.records)", &format!("${target}.records"))
            .replace("<assign", "<assign xmlns:b='http://docs.oasis-open.org/wsbpel/2.0/process/executable'");
        let body = transform + &copy("$request.id", "$other.id") + &reply_instead(target);
        let folder = crate::support::Folder::new();
        folder.write("p.bpel", pipeline("P", &body)).write("same.xsl", identity);
        folder.run_records("p.bpel", records.join("\n"), &["--bulk-size", "4"]).gave(&records);
    }
}
