//! `flow`, links, dead paths and isolation.

use super::rig::*;

#[test]
fn branches_wait_side_by_side_and_the_flow_for_all_of_them() {
    let mut rig = Rig::after_start(
        &(flow(&[&sequence(&[CALL, &log("a")]), &sequence(&[CALL, &log("b")]), &log("c")]) + &log("d")),
    );
    assert_eq!((rig.trace().as_str(), rig.calls.len()), ("c", 2));
    assert_eq!(rig.succeed(1).trace(), "b");
    assert_eq!(rig.succeed(0).trace(), "a d END");
}

#[test]
fn a_target_waits_for_every_link_though_one_is_true() {
    let both = linked(&["x", "y"], &log("both"), &[]);
    let mut rig = Rig::after_start(&with_links(
        "x y",
        &[&both, &linked(&[], &log("a"), &["x"]), &linked(&[], CALL, &["y if false()"])],
    ));
    assert_eq!(rig.trace(), "a");
    assert_eq!(rig.succeed(0).trace(), "both END");
}

#[test]
fn a_false_join_skips_the_activity_and_all_that_hangs_on_it() {
    let nested = linked(&["x"], &sequence(&[&log("no"), &linked(&[], "<empty/>", &["y"])]), &[]);
    let negated = linked(&["z"], &log("not z"), &[])
        .replace("<targets>", "<targets><joinCondition>not($z)</joinCondition>");
    let body = with_links(
        "x y z",
        &[&negated, &linked(&["y"], &log("no"), &["z"]), &nested, &linked(&[], "<empty/>", &["x if $n = 1"])],
    );
    assert_eq!(trace_of(&body), "not z END");
    assert_eq!(trace_of(&body.replace("suppressJoinFailure='yes'", "")), "!joinFailure");
}

#[test]
fn links_from_what_never_runs_become_false() {
    let source = linked(&[], "<empty/>", &["x"]);
    for dead in [
        format!("<if><condition>false()</condition>{source}</if>"),
        format!("<if><condition>true()</condition><empty/><else>{source}</else></if>"),
        scope(&[&catch_all("<empty/>"), &sequence(&[THROW, &source])]),
        scope(&[&catch_all(&source), "<empty/>"]),
        scope(&[&on_termination(&source), "<empty/>"]),
    ] {
        assert_eq!(trace_of(&with_links("x", &[&linked(&["x"], &log("no"), &[]), &dead])), "END", "{dead}");
    }
    let pick = format!(
        "<pick><onMessage partnerLink='L' operation='ping'>{source}</onMessage><onAlarm><for>'PT1S'</for><empty/></onAlarm></pick>"
    );
    assert_eq!(
        Rig::after_start(&with_links("x", &[&linked(&["x"], &log("no"), &[]), &pick])).fire(0).trace(),
        "END"
    );
}

#[test]
fn a_link_may_leave_a_fault_handler_and_a_recovered_scope_fires_its_own() {
    let recovered = scope(&[
        "<sources><source linkName='y'/></sources>",
        &catch_all(&linked(&[], "<empty/>", &["x"])),
        THROW,
    ]);
    assert_eq!(
        trace_of(&with_links(
            "x y",
            &[&recovered, &linked(&["x"], &log("x"), &[]), &linked(&["y"], &log("y"), &[])]
        )),
        "x y END"
    );
}

#[test]
fn a_fault_in_a_transition_condition_passes_the_sources_own_handlers() {
    let condition = "<sources><source linkName='x'><transitionCondition>$got.key</transitionCondition></source></sources>";
    let body = with_links(
        "x",
        &[&scope(&[condition, &catch_all(&log("no")), "<empty/>"]), &linked(&["x"], "<empty/>", &[])],
    );
    assert_eq!(trace_of(&body), "!uninitializedVariable");
}

#[test]
fn links_are_fresh_in_each_run_of_their_flow() {
    let once = with_links(
        "x",
        &[&linked(&["x"], &show("$n"), &[]), &linked(&[], &copy("$n + 1", "$n"), &["x if $n != 2"])],
    );
    assert_eq!(trace_of(&format!("<while><condition>$n &lt; 3</condition>{once}</while>")), "1 3 END");
}

fn isolated(activity: &str) -> String {
    format!("<scope isolated='yes'>{activity}</scope>")
}

#[test]
fn isolated_scopes_run_one_after_another() {
    let slow = |name| isolated(&sequence(&[&log(name), CALL, &log(name)]));
    let mut rig = Rig::after_start(&flow(&[&slow("a"), &slow("b"), &log("c")]));
    assert_eq!(rig.trace(), "a c");
    assert_eq!(rig.succeed(0).succeed(0).trace(), "a b b END");
}

#[test]
fn a_link_out_of_an_isolated_scope_shows_when_that_ends() {
    let source = isolated(&sequence(&[&linked(&[], "<empty/>", &["x"]), CALL, &log("a")]));
    let mut rig = Rig::after_start(&with_links("x", &[&source, &linked(&["x"], &log("b"), &[])]));
    assert_eq!(rig.trace(), "");
    assert_eq!(rig.succeed(0).trace(), "a b END");
}

#[test]
fn an_isolated_scope_does_not_lock_out_the_one_that_it_waits_for() {
    let (target, source) =
        (isolated(&linked(&["x"], &log("b"), &[])), isolated(&linked(&[], &log("a"), &["x"])));
    assert_eq!(trace_of(&with_links("x", &[&target, &source])), "a b END");
}

#[test]
fn a_terminated_scope_passes_the_isolation_on() {
    let doomed =
        scope(&[&catch_all("<empty/>"), &flow(&[&isolated(CALL), &sequence(&[&wait("PT1S"), THROW])])]);
    assert_eq!(Rig::after_start(&flow(&[&doomed, &isolated(&log("next"))])).fire(0).trace(), "next END");
}
