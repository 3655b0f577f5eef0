//! The structured activities, and calls of other pipelines.

use crate::support::bpel::*;
use crate::support::{Folder, run, with_ids};

#[test]
fn if_takes_the_first_true_branch() {
    let n = val("n");
    let body = format!(
        "<if><condition>{n} > 10</condition>{}<elseif><condition>{n} > 1</condition>{}</elseif><else>{}</else></if>",
        set("size", "large"),
        set("size", "medium"),
        set("size", "small")
    );
    let outcome = run(&body, "{\"n\":11}\n{\"n\":2.5}\n{\"n\":1}\n{\"n\":1e3}\n{}", &[]);
    assert_eq!(outcome.status(0).column("size"), ["large", "medium", "small", "large", "small"]);
}

#[test]
fn for_each_calls_the_pipelet_on_the_indexed_record_only() {
    let records = "{\"t\":\"html\"}\n{\"t\":\"pdf\"}\n{\"t\":\"html\"}";
    let is_html = format!("{CURRENT}/rec:Val[@key='t']='html'");
    for parallel in ["yes", "no"] {
        let body = for_each_record(parallel, &when(&is_html, &set_with(INDEXED, "seen", "yes")));
        run(&body, records, &["--bulk-size", "3"]).gave(&[
            r#"{"t":"html","seen":"yes"}"#,
            r#"{"t":"pdf"}"#,
            r#"{"t":"html","seen":"yes"}"#,
        ]);
    }
}

#[test]
fn a_long_parallel_loop_reaches_every_record_in_every_step() {
    let records: String = (0..20_000).map(|number| format!("{{\"n\":{number}}}\n")).collect();
    let body = for_each_record("yes", &(set_with(INDEXED, "a", "1") + &set_with(INDEXED, "b", "2")));
    let expected: String =
        (0..20_000).map(|number| format!("{{\"n\":{number},\"a\":\"1\",\"b\":\"2\"}}\n")).collect();
    assert!(run(&body, records, &["--bulk-size", "20000"]).status(0).stdout == expected);
}

/// The probe's `meet` action succeeds only while two calls run at once.
fn two_records_meet(folder: &Folder, body: &str, options: &[&str]) {
    folder.write("p.bpel", pipeline("P", body)).write("processor.properties", "pipeline.timeout=30");
    folder.run_records("p.bpel", with_ids(&["a", "b"]), options).status(0).wrote_ids(&["a", "b"]);
}

#[test]
fn even_a_few_slow_records_are_shared_between_threads() {
    two_records_meet(&Folder::new(), &probe("meet", ""), &["--jobs", "2"]);
}

#[test]
fn parallel_branches_run_on_idle_cores() {
    let meet = pipelet_with("test.Probe", INDEXED, &values(&[("action", "meet")]));
    two_records_meet(&Folder::new(), &for_each_record("yes", &meet), &["--bulk-size", "2", "--jobs", "2"]);
}

#[test]
fn sub_pipelines_in_parallel_branches_run_on_idle_cores() {
    let select = set_with("input='request' index='index' output='one'", "a", "1");
    let invoke = "<invoke partnerLink='Sub' operation='process' inputVariable='one' outputVariable='one'/>";
    let folder = Folder::new();
    folder.write("sub.bpel", pipeline("Sub", &probe("meet", "")));
    two_records_meet(
        &folder,
        &for_each_record("yes", &(select + invoke)),
        &["--bulk-size", "2", "--jobs", "2"],
    );
}

#[test]
fn parallel_branches_that_share_a_record_all_take_effect() {
    let add = pipelet("AddValues", &[("outputAttribute", "x"), ("valuesToAdd", "v")]);
    run(&for_range("yes", "1", "3", &add), "{}", &["--jobs", "4"]).gave(&[r#"{"x":["v","v","v"]}"#]);
}

#[test]
fn loops_nest_and_an_empty_range_runs_nothing() {
    let add = pipelet("AddValues", &[("outputAttribute", "x"), ("valuesToAdd", "v")]);
    let body = for_range("no", "0", "2", &for_range("yes", "1", "$index", &add));
    run(&body, "{}", &[]).gave(&[r#"{"x":["v","v","v"]}"#]);
}

#[test]
fn a_counter_must_be_an_unsigned_integer() {
    for last in ["-1", "1.5", "'many'", "4294967296"] {
        run(&for_range("no", "1", last, "<empty/>"), "{}", &[])
            .status(1)
            .says("invalidExpressionValue in P/forEach@14");
    }
    run(&for_range("no", "4294967295", "4294967295", &set("ran", "once")), "{}", &[])
        .gave(&[r#"{"ran":"once"}"#]);
}

#[test]
fn an_index_outside_the_list_is_a_fault() {
    let body = for_range("no", "2", "2", &set_with(INDEXED, "a", "1"));
    run(&body, "{}", &[]).status(1).says("the index is 2, but the input has 1 records");
}

#[test]
fn a_scope_has_its_own_variables_and_initialises_them_in_order() {
    let outer = "<variable name='x' type='xsd:int'><from>1</from></variable>";
    let inner = "<variable name='y' type='xsd:int'><from>$x + 1</from></variable>\
                 <variable name='x' type='xsd:int'><from>$y * 10</from></variable>";
    let body = scope(outer, &(scope(inner, &copy("$x", &val("inner"))) + &copy("$x", &val("outer"))));
    run(&body, r#"{"inner":0,"outer":0}"#, &[]).gave(&[r#"{"inner":20,"outer":1}"#]);
}

#[test]
fn exit_before_the_reply_fails_the_record() {
    run("<exit/>", with_ids(&["a"]), &[])
        .status(1)
        .wrote(&[])
        .says("a (from stdin:1): missingReply in P/exit@14");
}

#[test]
fn a_process_that_ends_without_a_reply_fails_the_record() {
    let folder = Folder::new();
    folder
        .write("p.bpel", process("P", RECEIVE))
        .run_records("p.bpel", "{}", &[])
        .status(1)
        .says("missingReply");
}

#[test]
fn what_runs_after_the_reply_does_not_change_it() {
    run(&(reply("request") + &set("late", "yes") + "<exit/>"), "{\"a\":1}", &[]).gave(&[r#"{"a":1}"#]);
}

#[test]
fn pipelines_split_and_drop_records() {
    let body = pipelet("test.Splitter", &[])
        + &pipelet("Filter", &[("attribute", "_recordid"), ("expression", ".*[02]")]);
    run(&body, with_ids(&["a", "b"]), &[])
        .wrote_ids(&["a#fragment0", "a#fragment2", "b#fragment0", "b#fragment2"])
        .says("2 read, 4 written, 0 skipped, 0 failed");
}

#[test]
fn a_partner_link_named_after_a_process_calls_it() {
    let folder = Folder::new();
    folder.write(
        "p.bpel",
        pipeline("P", &(copy("'main'", &val("by")) + INVOKE_SUB + &when(&val("sub"), &set("back", "yes")))),
    );
    folder.write(
        "any name.BPEL",
        pipeline("Sub", &when(&format!("{} = 'main'", val("by")), &set("sub", "ran"))),
    );
    folder.run_records("p.bpel", r#"{"by":"?"}"#, &[]).gave(&[r#"{"by":"main","sub":"ran","back":"yes"}"#]);
}

#[test]
fn a_fault_in_a_sub_pipeline_names_its_own_activity() {
    let folder = Folder::new();
    folder
        .write("p.bpel", pipeline("P", INVOKE_SUB))
        .write("sub.bpel", pipeline("Sub", &copy("1", &val("absent"))));
    folder.run_records("p.bpel", "{}", &[]).status(1).says("selectionFailure in Sub/assign@14");
}

#[test]
fn a_pipeline_may_call_itself_but_not_for_ever() {
    let count_down = copy(&format!("{} - 1", val("n")), &val("n")) + INVOKE_SUB;
    let folder = Folder::new();
    folder.write("sub.bpel", pipeline("Sub", &when(&format!("{} != 0", val("n")), &count_down)));
    folder
        .run_records("sub.bpel", "{\"n\":-1}\n{\"n\":20}", &[])
        .status(1)
        .wrote(&[r#"{"n":0}"#])
        .says("recursionLimit");
}

#[test]
fn each_occurrence_of_a_pipelet_is_an_instance_of_its_own() {
    let outcome = run(&probe("number-instance", "").repeat(2), with_ids(&["a", "b"]), &["--jobs", "2"]);
    outcome.gave(&[r#"{"_recordid":"a","instances":[0,1]}"#, r#"{"_recordid":"b","instances":[0,1]}"#]);
}
