//! `while`, `repeatUntil` and `forEach`.

use super::rig::*;
use crate::interpreter::Event;

fn branches(count: u32, successful_only: &str) -> String {
    format!(
        "<completionCondition><branches successfulBranchesOnly='{successful_only}'>{count}</branches></completionCondition>"
    )
}

#[test]
fn while_tests_before_and_repeat_until_after() {
    let body = sequence(&[&copy("$n + 1", "$n"), &show("$n")]);
    assert_eq!(
        trace_of(&format!("<while><condition>$n &lt; 2</condition>{body}</while>{}", log("on"))),
        "1 2 on END"
    );
    assert_eq!(trace_of(&format!("<while><condition>false()</condition>{body}</while>")), "END");
    assert_eq!(trace_of(&format!("<repeatUntil>{body}<condition>true()</condition></repeatUntil>")), "1 END");
    assert_eq!(
        trace_of(&format!("<repeatUntil>{body}<condition>$n = 3</condition></repeatUntil>{}", log("on"))),
        "1 2 3 on END"
    );
}

#[test]
fn an_endless_loop_starves_no_branch_beside_it() {
    let spin = "<while><condition>$n = 0</condition><empty/></while>";
    let mut rig = Rig::after_start(&flow(&[spin, &copy("1", "$n")]));
    assert!(rig.instance.has_yielded());
    assert_eq!(rig.step(Event::Resume).trace(), "END");
}

#[test]
fn writing_the_counter_does_not_change_the_loop() {
    assert_eq!(
        trace_of(&for_each("no", 3, "", &scope(&[&sequence(&[&show("$i"), &copy("9", "$i")])]))),
        "1 2 3 END"
    );
}

#[test]
fn a_met_condition_starts_no_more_and_terminates_the_rest() {
    assert_eq!(trace_of(&for_each("no", 5, &branches(2, "no"), &scope(&[&show("$i")]))), "1 2 END");
    let mut rig = Rig::after_start(&for_each(
        "yes",
        3,
        &branches(1, "no"),
        &scope(&[&on_termination(&show("$i")), CALL]),
    ));
    assert_eq!(rig.succeed(1).trace(), "1 3 END");
    assert!(rig.calls.is_empty());
}

#[test]
fn only_successful_branches_count_if_so_asked() {
    let odd_fail = scope(&[
        &catch_all("<empty/>"),
        &sequence(&[&show("$i"), &format!("<if><condition>$i mod 2 = 1</condition>{THROW}</if>")]),
    ]);
    assert_eq!(trace_of(&for_each("no", 9, &branches(2, "yes"), &odd_fail)), "1 2 3 4 END");
    assert_eq!(trace_of(&for_each("no", 9, &branches(2, "no"), &odd_fail)), "1 2 END");
    assert_eq!(
        trace_of(&for_each("no", 4, &branches(3, "yes"), &odd_fail)),
        "1 2 3 !completionConditionFailure"
    );
}

#[test]
fn bad_counts_fault_before_any_branch() {
    let body = scope(&[&log("no")]);
    assert_eq!(trace_of(&for_each("no", 2, &branches(3, "no"), &body)), "!invalidBranchCondition");
    assert_eq!(trace_of(&for_each("no", 2, "", &body).replace(">2<", ">-2<")), "!invalidExpressionValue");
    assert_eq!(trace_of(&for_each("yes", 0, "", &body)), "END");
}

#[test]
fn an_uncaught_fault_in_a_branch_ends_the_loop() {
    let mut rig = Rig::after_start(&for_each(
        "yes",
        2,
        "",
        &scope(&[&on_termination(&show("$i")), &sequence(&[CALL, THROW])]),
    ));
    assert_eq!(rig.succeed(0).trace(), "2 !oops");
}
