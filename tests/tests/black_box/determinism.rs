//! Neither the number of threads nor the automatic bulk size may show in the output.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::bpel::*;
use crate::support::{Folder, run, with_ids, zip};

fn independent_step() -> impl Strategy<Value = String> {
    prop_oneof![
        Just(set("a", "1")),
        Just(pipelet("AddValues", &[("outputAttribute", "tags"), ("valuesToAdd", "t")])),
        Just(pipelet("Filter", &[("attribute", "_recordid"), ("expression", ".*[^3]")])),
        Just(pipelet("test.Splitter", &[])),
        Just(pipelet("test.PerRecordBatches", &[("failOn", "17"), ("panicOn", "33")])),
        Just(
            pipelet_with("test.Splitter", "input='request' output='other'", "") + &copy("$other", "$request")
        ),
        Just(probe("fail", "21")),
        Just(probe("emit-then-fail", "5#fragment1")),
        Just(INVOKE_SUB.to_owned()),
    ]
}

fn any_step() -> impl Strategy<Value = String> {
    let is_even = format!("{CURRENT}/rec:Val[@key='n'] mod 2 = 0");
    prop_oneof![
        6 => independent_step(),
        1 => independent_step().prop_map(|step| when(&format!("{} mod 3 = 0", val("n")), &step)),
        1 => Just(for_each_record("yes", &when(&is_even, &set_with(INDEXED, "even", "yes")))),
        1 => Just(pipelet("test.Batches", &[("sizeAttribute", "size")])),
    ]
}

/// Reads and writes through two variables that list the same record.
fn step_with_variables() -> impl Strategy<Value = String> {
    let variable = || prop::sample::select(vec!["request", "other"]);
    let key = || prop::sample::select(vec!["a", "b", "c"]);
    (0..7, variable(), variable(), key(), key(), 0..100).prop_map(
        |(kind, first, second, read, written, number)| {
            let at = |variable: &str, key| val(key).replace("request", variable);
            let set = set_with(&format!("input='{first}' output='{second}'"), written, &format!("p{number}"));
            match kind {
                0 | 1 => set,
                2 => when(&format!("starts-with({}, 'p')", at(first, read)), &set),
                3 => copy(&format!("'e{number}'"), &at(first, written)),
                4 => copy(&format!("concat({}, '+')", at(first, read)), &at(second, written)),
                5 => copy(&format!("${first}.records/rec:Record"), &format!("${second}.records/rec:Record")),
                _ => copy(&format!("${first}"), &format!("${second}")),
            }
        },
    )
}

/// Enough for several portions, with some lines that are broken.
fn records(count: usize) -> String {
    let padding = "x".repeat(2000);
    let line = |n| {
        if n % 97 == 96 {
            "{broken\n".into()
        } else {
            format!("{{\"_recordid\":\"r{}\",\"n\":{n},\"p\":\"{padding}\"}}\n", n % 250)
        }
    };
    (0..count).map(line).collect()
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn jobs_and_automatic_bulk_size_never_change_the_output(
        steps in prop::collection::vec(any_step(), 1..5),
        count in 1..600_usize,
        jobs in 2..9_usize,
    ) {
        let folder = Folder::new();
        folder.write("p.bpel", pipeline("P", &(steps.concat() + &pipelet("test.PerRecordBatches", &[])))).write("in.jsonl", records(count));
        folder.write("sub.bpel", pipeline("Sub", &(probe("fail", "42") + &set("sub", "yes"))));
        let run = |options: &[&str]| {
            let common = ["in.jsonl", "--fields", "n,a,tags,even,size,sub", "--failed", "failed.jsonl"];
            let outcome = folder.run_records("p.bpel", "", &[&common, options].concat());
            (outcome.status, outcome.stdout, folder.read("failed.jsonl"))
        };
        let jobs = jobs.to_string();
        let one_by_one = run(&["--jobs", "1", "--bulk-size", "1"]);
        prop_assert!(one_by_one.0 < 2);
        prop_assert_eq!(&run(&["--jobs", "1"]), &one_by_one);
        prop_assert_eq!(&run(&["--jobs", &jobs]), &one_by_one);
        prop_assert_eq!(run(&["--jobs", &jobs, "--bulk-size", "7"]), run(&["--jobs", "1", "--bulk-size", "7"]));
    }
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// A last condition that reads every attribute makes every snapshot whole.
    #[test]
    fn partial_snapshots_never_change_the_output(steps in prop::collection::vec(step_with_variables(), 1..8), rounds in 1..3_u8) {
        let body = copy("$request", "$other") + &for_range("no", "1", &rounds.to_string(), &steps.concat());
        let output = |last: &str| run(&format!("{body}{last}{}", reply_instead("other")), r#"{"a":"1","b":"2","c":"3"}"#, &[]).status(0).records();
        prop_assert_eq!(output(""), output(&when("string($request.records)", "<empty/>")));
    }
}

#[test]
fn records_are_batched_only_where_that_cannot_matter() {
    let sizes = |body: &str| run(body, with_ids(&["a", "b", "c"]), &[]).status(0).column("size");
    let count = |class| pipelet(class, &[("sizeAttribute", "size")]);
    assert_eq!(sizes(&count("test.PerRecordBatches")), [3, 3, 3]);
    assert_eq!(sizes(&count("test.Batches")), [1, 1, 1]);
    assert_eq!(sizes(&when(&val("_recordid"), &count("test.PerRecordBatches"))), [1, 1, 1]);
}

#[test]
fn a_given_bulk_size_is_exact_across_files_archives_and_bad_input() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &pipelet("test.Batches", &[("sizeAttribute", "size")])));
    folder
        .drop_library("test_bundle", "plugins/t.so")
        .write("in/a.txt", "1")
        .write("in/b.zip", "broken")
        .write("in/d.txt", "5");
    folder.write("in/c.zip", zip(&[("x.txt", b"2"), ("y.txt", b"3"), ("z.txt", b"4")]));
    let outcome = folder.millrace(&["run", "p.bpel", "in", "--plugins", "plugins", "--bulk-size", "3"]);
    assert_eq!(outcome.status(1).column("size"), [3, 3, 3, 2, 2]);
}
