//! Compensation.

use super::rig::*;

const COMPENSATE: &str = "<compensate/>";

fn undoable(name: &str, handler: &str, activity: &str) -> String {
    format!("<scope name='{name}'><compensationHandler>{handler}</compensationHandler>{activity}</scope>")
}

fn step(name: &str) -> String {
    undoable(name, &log(name), "<empty/>")
}

#[test]
fn by_default_a_fault_undoes_completed_scopes_in_reverse_and_at_any_depth() {
    assert_eq!(
        trace_of(
            &[step("a"), scope(&[&sequence(&[&step("b"), &step("c")])]), THROW.into(), step("no")].concat()
        ),
        "c b a !oops"
    );
}

#[test]
fn a_written_handler_hides_the_scopes_in_it_unless_it_compensates() {
    assert_eq!(trace_of(&(undoable("a", &log("a"), &step("no")) + THROW)), "a !oops");
    assert_eq!(
        trace_of(&(undoable("a", &sequence(&[&log("a"), COMPENSATE]), &step("b")) + THROW)),
        "a b !oops"
    );
}

#[test]
fn each_run_of_a_target_is_undone_once() {
    let handler = sequence(&[
        "<compensateScope target='a'/><compensateScope target='a'/>",
        &log("rest"),
        COMPENSATE,
        COMPENSATE,
    ]);
    let twice = format!(
        "<while><condition>$n &lt; 2</condition>{}</while>",
        sequence(&[&step("a"), &step("b"), &copy("$n + 1", "$n")])
    );
    assert_eq!(trace_of(&scope(&[&catch_all(&handler), &sequence(&[&twice, THROW])])), "a a rest b b END");
}

#[test]
fn a_handler_sees_its_own_scope_as_it_was_and_the_others_as_they_are() {
    let each = for_each("no", 2, "", &undoable("a", &show("concat($i, ':', $n)"), &copy("$n + 1", "$n")));
    assert_eq!(trace_of(&(each + THROW)), "2:2 1:2 !oops");
}

#[test]
fn a_scope_that_handled_a_fault_cannot_be_compensated() {
    assert_eq!(trace_of(&(undoable("a", &log("no"), &(catch_all("<empty/>") + THROW)) + THROW)), "!oops");
}

#[test]
fn a_scope_is_undone_before_one_that_it_depends_on_even_if_it_completed_first() {
    let first = undoable("a", &log("a"), &sequence(&[&linked(&[], "<empty/>", &["x"]), CALL]));
    let second = undoable("b", &log("b"), &linked(&["x"], "<empty/>", &[]));
    assert_eq!(
        Rig::after_start(&(with_links("x", &[&first, &second]) + THROW)).succeed(0).trace(),
        "b a !oops"
    );
}

#[test]
fn a_fault_in_a_handler_undoes_its_work_and_drops_the_rest_of_its_group() {
    let failing =
        undoable("b", &sequence(&[&scope(&[&step("partial")]), "<throw faultName='t:worse'/>"]), "<empty/>");
    let handler = sequence(&[&scope(&[&catch_all(&log("caught")), COMPENSATE]), COMPENSATE]);
    assert_eq!(
        trace_of(&scope(&[&catch_all(&handler), &sequence(&[&step("no"), &failing, THROW])])),
        "partial caught END"
    );
}

#[test]
fn the_default_termination_handler_compensates() {
    assert_eq!(trace_of(&flow(&[&scope(&[&sequence(&[&step("a"), CALL])]), THROW])), "a !oops");
}

#[test]
fn an_invoke_is_a_scope_for_its_compensation_handler() {
    let invoke = CALL.replace(
        "/>",
        &format!("><compensationHandler>{}</compensationHandler></invoke>", show("$got.value")),
    );
    assert_eq!(Rig::after_start(&(invoke + THROW)).succeed(0).trace(), "answer !oops");
}
