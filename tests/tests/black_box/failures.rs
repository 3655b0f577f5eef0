//! One bad record costs only that record.

use serde_json::json;

use crate::support::bpel::*;
use crate::support::{Folder, json_lines, run, with_ids};

const BULK_SIZES: [&[&str]; 3] = [&[], &["--bulk-size", "1"], &["--bulk-size", "3"]];

#[test]
fn an_error_or_a_panic_in_a_bundle_fails_that_record_alone() {
    for (action, cause) in
        [("fail", "asked to fail"), ("panic", "panicked at"), ("emit-then-fail", "asked to fail")]
    {
        for options in BULK_SIZES {
            let outcome =
                run(&(probe(action, "bad") + &set("done", "yes")), with_ids(&["a", "bad", "c"]), options);
            outcome
                .status(1)
                .wrote_ids(&["a", "c"])
                .says("error: bad (from stdin:2): pipeletError in P/step@14: ")
                .says(cause);
            assert_eq!(outcome.column("done"), ["yes", "yes"]);
            assert_eq!(outcome.stderr.lines().count(), 2, "{}", outcome.stderr);
        }
    }
}

#[test]
fn a_batch_pipelet_fails_one_of_its_records() {
    let body = pipelet("test.Batches", &[("failOn", "bad")])
        + &pipelet("test.Batches", &[("sizeAttribute", "size")]);
    let outcome = run(&body, with_ids(&["a", "bad", "c"]), &["--bulk-size", "3"]);
    assert_eq!(outcome.status(1).wrote_ids(&["a", "c"]).column("size"), [2, 2]);
}

#[test]
fn a_failed_split_leaves_its_siblings() {
    run(&(pipelet("test.Splitter", &[]) + &probe("fail", "fragment1")), with_ids(&["a"]), &[])
        .status(1)
        .wrote_ids(&["a#fragment0", "a#fragment2"])
        .says("a#fragment1 (from stdin:1)");
}

#[test]
fn a_failure_in_a_loop_skips_the_rest_of_that_branch() {
    let fail = pipelet_with("test.Probe", INDEXED, &values(&[("action", "fail"), ("on", "bad")]));
    let needs_the_result = copy("'2'", "$one.records/rec:Record/rec:Val[@key='a']");
    let branch = scope("", &fail)
        + &set_with("input='request' index='index' output='one'", "a", "1")
        + &needs_the_result;
    for parallel in ["yes", "no"] {
        run(&for_each_record(parallel, &branch), with_ids(&["a", "bad", "c"]), &["--bulk-size", "3"])
            .status(1)
            .wrote_ids(&["a", "c"])
            .says("1 failed");
    }
}

#[test]
fn the_failed_file_gives_id_activity_and_cause_in_input_order() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &probe("fail", "bad")));
    folder
        .run_records("p.bpel", "{\"_recordid\":\"bad\"}\n{oops}\n{}", &["--failed", "failed.jsonl"])
        .status(1)
        .wrote(&["{}"]);
    assert_eq!(
        json_lines(&folder.read("failed.jsonl")),
        [
            json!({"_recordid": "bad", "input": "stdin:1", "activity": "P/step@14", "code": "pipeletError", "cause": "asked to fail"}),
            json!({"_recordid": "stdin:2", "input": "stdin:2", "activity": null, "code": null,
                   "cause": "invalid JSON: expected a key in double quotes, at byte 2 of the record"}),
        ]
    );
}

#[test]
fn a_timeout_fails_only_the_slow_record() {
    let folder = Folder::new();
    folder
        .write(
            "p.bpel",
            pipeline("P", &(probe("run-until-cancelled", "slow") + &pipelet("test.PerRecordBatches", &[]))),
        )
        .write("processor.properties", "pipeline.timeout=0.5");
    for options in &BULK_SIZES[..2] {
        folder
            .run_records("p.bpel", with_ids(&["a", "slow", "c"]), options)
            .status(1)
            .wrote_ids(&["a", "c"])
            .says("slow (from stdin:2): timeout in P/step@14")
            .says("1 failed");
    }
}

#[test]
fn a_loop_that_would_run_for_years_times_out() {
    let endless = for_range("no", "1", "4000000000", &for_range("yes", "1", "4000000000", "<empty/>"));
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &endless)).write("processor.properties", "pipeline.timeout=0.1");
    folder.run_records("p.bpel", "{}", &[]).status(1).says("longer than pipeline.timeout, which is 100ms");
}

#[test]
fn a_loop_of_invokes_times_out() {
    let folder = Folder::new();
    folder
        .write("p.bpel", pipeline("P", &for_range("no", "1", "4000000000", INVOKE_SUB)))
        .write("sub.bpel", pipeline("Sub", ""));
    folder
        .write("processor.properties", "pipeline.timeout=0.1")
        .run_records("p.bpel", "{}", &[])
        .status(1)
        .says("timeout");
}

#[test]
fn a_batch_that_was_told_to_stop_is_never_delivered() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &pipelet("test.PerRecordBatches", &[("stallOn", "slow")])));
    folder.write("processor.properties", "pipeline.timeout=0.05");
    folder.run_records("p.bpel", with_ids(&["a", "slow", "c"]), &[]).status(1).wrote(&[]).says("3 failed");
}

#[test]
fn an_id_cannot_forge_a_message() {
    let outcome = run(&probe("fail", ""), r#"{"_recordid":"a\nerror: \u001b[2J"}"#, &[]);
    outcome.says(r"a\nerror: \u{1b}[2J");
    assert_eq!(outcome.lines_starting("error").len(), 1);
}

#[test]
fn a_loop_that_would_fill_the_memory_with_waiting_branches_is_stopped() {
    run(&for_range("yes", "1", "4000000000", "<wait><for>'PT1H'</for></wait>"), "{}", &[])
        .status(1)
        .says("tooManyBranches");
}

#[test]
fn a_fault_after_the_reply_is_reported_whatever_its_name() {
    let throw = "<throw faultName='missingReply'/>";
    run(&(reply("request") + throw), "{}", &[]).status(1).says("missingReply in P/throw");
}
