//! `wait`, `pick` and alarms. Time is whatever the test says.

use jiff::Timestamp;

use super::rig::*;

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn due(timer: &str, now: &str) -> Timestamp {
    Rig::after_start(&format!("<wait>{timer}</wait>")).timers[0].1.resolve(at(now))
}

#[test]
fn durations_and_deadlines_are_read_as_xml_schema_writes_them() {
    for (timer, expected) in [
        ("<for>'PT1.5S'</for>", "2027-01-31T00:00:01.5Z"),
        ("<for>' P1M '</for>", "2027-02-28T00:00:00Z"),
        ("<for>'-P1DT1H'</for>", "2027-01-29T23:00:00Z"),
        ("<until>'2030-05-06T07:08:09+02:00'</until>", "2030-05-06T05:08:09Z"),
        ("<until>'2030-05-06T07:08:09.25'</until>", "2030-05-06T07:08:09.25Z"),
        ("<until>'2030-05-06T24:00:00Z'</until>", "2030-05-07T00:00:00Z"),
        ("<until>'2030-05-06'</until>", "2030-05-06T00:00:00Z"),
        ("<until>'2030-05-06-01:00'</until>", "2030-05-06T01:00:00Z"),
    ] {
        assert_eq!(due(timer, "2027-01-31T00:00:00Z"), at(expected), "{timer}");
    }
    for timer in [
        "<for>5</for>",
        "<for>'P'</for>",
        "<until>'tomorrow'</until>",
        "<until>'2030-02-30'</until>",
        "<until>'2030-05-0é'</until>",
    ] {
        assert_eq!(trace_of(&format!("<wait>{timer}</wait>")), "!invalidExpressionValue", "{timer}");
    }
}

#[test]
fn a_pick_takes_what_comes_first_and_drops_the_rest() {
    let pick = format!(
        "<pick><onAlarm><for>'PT1S'</for>{}</onAlarm><onMessage partnerLink='L' operation='tell' variable='got'>{BY_KEY}{}</onMessage></pick>{CALL}",
        log("late"),
        show("$got.value")
    );
    let mut rig = Rig::after_start(&pick);
    assert_eq!((rig.send("tell", "1", "hi").trace().as_str(), rig.timers.len()), ("hi", 0));
    assert_eq!(Rig::after_start(&pick).fire(0).send("tell", "1", "hi").trace(), "late (eventUnknown)");
    let mut early = Rig::after_start(&(wait("PT1S") + &pick));
    assert_eq!((early.send("tell", "1", "hi").fire(0).trace().as_str(), early.timers.len()), ("hi", 0));
}

fn alarm(timing: &str, handler: &str) -> String {
    format!("<eventHandlers><onAlarm>{timing}{}</onAlarm></eventHandlers>", scope(&[handler]))
}

#[test]
fn a_repeating_alarm_keeps_its_beat_and_stops_with_its_scope() {
    let every = alarm(
        "<for>'PT5S'</for><repeatEvery>concat('PT', $n + 10, 'S')</repeatEvery>",
        &sequence(&[&copy("$n + 1", "$n"), &show("$n")]),
    );
    let mut rig = Rig::after_start(&scope(&[&every, CALL]));
    assert_eq!(rig.fire(0).fire(0).trace(), "1 2");
    let next = rig.timers[0].1;
    assert_eq!(next.resolve(at("1970-01-01T00:00:16Z")), at("1970-01-01T00:00:25Z"));
    assert_eq!(
        next.resolve(at("1970-01-01T01:00:00Z")),
        at("1970-01-01T01:00:10Z"),
        "missed beats are left out"
    );
    assert_eq!((rig.succeed(0).trace().as_str(), rig.timers.len()), ("END", 0));
}

#[test]
fn a_scope_waits_for_handlers_that_are_running() {
    let mut rig =
        Rig::after_start(&scope(&[&alarm("<for>'PT1S'</for>", &sequence(&[CALL, &log("handled")])), CALL]));
    assert_eq!(rig.fire(0).succeed(0).trace(), "");
    assert_eq!(rig.succeed(0).trace(), "handled END");
}

#[test]
fn a_fault_in_a_handler_or_its_timing_is_the_scopes() {
    assert_eq!(
        Rig::after_start(&scope(&[&alarm("<for>'PT1S'</for>", THROW), &catch_all(&log("caught")), CALL]))
            .fire(0)
            .trace(),
        "caught END"
    );
    assert_eq!(
        trace_of(&scope(&[&alarm("<repeatEvery>'PT0S'</repeatEvery>", "<empty/>"), &log("no")])),
        "!invalidExpressionValue"
    );
}

#[test]
fn the_processs_alarms_see_the_start_message() {
    let mut rig =
        Rig::new(&process(&(alarm("<for>$in.value</for>", &log("rang")) + &sequence(&[START, CALL]))));
    assert_eq!(
        rig.begin("start", "1", "PT2S").timers[0].1.resolve(Timestamp::UNIX_EPOCH),
        at("1970-01-01T00:00:02Z")
    );
}
