//! Routing, time and failures, one case at a time.

use std::time::Duration;

use super::world::{HOUR, World};
use crate::store::{InstanceRow, InstanceState, Store, Write};
use crate::tests::rig::*;
use crate::{Command, Fault, Search};

const IN_MEMORY: &str = "<in-memory>true</in-memory>";
const MINUTE: Duration = Duration::from_secs(60);

fn property(name: &str, value: &str) -> String {
    format!("<property name='mr:{name}'>{value}</property>")
}

fn started(body: &[&str], settings: &str) -> World {
    let mut world = World::new(&after_start(&sequence(body)), settings);
    assert_eq!(world.send("start", "1", "v"), "1/v");
    world
}

/// Takes a message, and logs its value.
fn take(operation: &str) -> String {
    sequence(&[&receive(operation), &show("$got.value")])
}

fn forever(body: &str) -> String {
    format!("<while><condition>true()</condition>{body}</while>")
}

fn states(world: &World) -> Vec<InstanceState> {
    let found = world.service.instances(&Search { limit: 1000, ..Search::default() }).unwrap();
    found.iter().rev().map(|view| view.row.state).collect()
}

fn events(world: &mut World, id: u64) -> String {
    let history = world.command(id, Command::Show).ok().unwrap().details.unwrap().history;
    Vec::from_iter(history.iter().map(|entry| entry.event).filter(|event| *event != "started")).join(" ")
}

#[test]
fn an_ended_holder_gives_way_as_key_retention_says() {
    let cases = [
        ("auto", "yes", true),
        ("auto", "join", false),
        ("untilDeleted", "yes", false),
        ("untilEnd", "join", true),
    ];
    for (retention, initiate, gives_way) in cases {
        let process = after_start(&take("tell")).replace("initiate='yes'", &format!("initiate='{initiate}'"));
        let mut world = World::new(&process, &property("keyRetention", retention));
        let answers =
            ["start", "start", "tell", "start", "tell"].map(|operation| world.send(operation, "1", "v"));
        let again = if gives_way { ["1/v", "accepted"] } else { ["!eventUnknown"; 2] };
        assert_eq!(
            answers,
            ["1/v", "!eventUnknown", "accepted", again[0], again[1]],
            "{retention} {initiate}"
        );
        let by_key = Search { key: Some("1".into()), limit: 9, ..Search::default() };
        assert_eq!(world.service.instances(&by_key).unwrap().len(), 1 + usize::from(gives_way));
        // Deleting the former holder leaves the key to the present one.
        assert!(world.command(1, Command::Delete).is_ok());
        assert_eq!(
            world.send("tell", "1", "v"),
            if gives_way { "!eventUnknown" } else { "!instanceNotFound" }
        );
    }
}

#[test]
fn a_later_activity_cannot_initiate_a_key_that_another_instance_holds() {
    let claim = receive("tell")
        .replace("</correlations>", "<correlation set='value' initiate='yes'/></correlations>");
    let mut world = started(&[&claim, &receive("cancel")], "");
    world.send("start", "2", "v");
    world.send("tell", "1", "same");
    world.crash(HOUR);
    world.send("tell", "2", "same");
    assert_eq!(states(&world), [InstanceState::Running, InstanceState::Faulted]);
    assert!(world.reports().contains("value = same is held by the instance 1"), "{}", world.reports());
}

#[test]
fn the_holder_that_takes_a_message_now_is_preferred_to_an_older_one_that_could_later() {
    let by_value = "<receive partnerLink='L' operation='tell' variable='got'><correlations><correlation set='value'/></correlations></receive>";
    let choice = format!(
        "<if><condition>$in.key = 1</condition>{}<else>{}</else></if>",
        sequence(&[&wait("PT1H"), &receive("tell"), &log("older")]),
        sequence(&[by_value, &log("younger")])
    );
    let process = after_start(&choice).replacen(
        "</correlations>",
        "<correlation set='value' initiate='yes'/></correlations>",
        1,
    );
    let mut world = World::new(&process, "");
    world.send("start", "1", "a");
    world.send("start", "2", "b");
    assert_eq!([(); 2].map(|()| world.send("tell", "1", "b")), ["accepted"; 2]);
    world.pass(2 * HOUR);
    assert_eq!(world.trace(), "younger older");
}

#[test]
fn a_message_without_a_key_goes_to_the_oldest_listener_even_after_a_restart() {
    let mut world = started(&[&receive("tell").replace(BY_KEY, ""), &show("$in.key")], "");
    world.send("start", "2", "v");
    world.crash(HOUR);
    let answers = [(); 3].map(|()| world.send("tell", "9", "v"));
    assert_eq!(
        (answers, &world.trace()[..]),
        (["accepted", "accepted", "!instanceNotFound"].map(String::from), "1 2")
    );
}

#[test]
fn early_messages_are_delivered_once_in_order_and_never_after_they_expire() {
    let mut world = World::new(&after_start(&forever(&take("tell"))), &property("earlyMessageWait", "10m"));
    assert_eq!(world.send("tell", "1", "expires"), "accepted");
    world.pass(6 * MINUTE);
    ["first", "second"].iter().for_each(|value| _ = world.send("tell", "1", value));
    world.crash(5 * MINUTE);
    world.send("start", "1", "v");
    world.send("tell", "1", "third");
    world.pass(HOUR);
    assert_eq!(
        (&world.trace()[..], world.dead_letters()),
        ("first second third", vec!["tell 1/expires".into()])
    );
    assert!(world.reports().contains("mr:earlyMessageWait has expired"), "{}", world.reports());
}

#[test]
fn an_early_request_gets_its_reply_or_the_rejection() {
    let answer = REPLY.replace("start", "ask").replace("'in'", "'got'");
    let mut world =
        World::new(&after_start(&(receive("ask") + &answer)), &property("earlyMessageWait", "PT10M"));
    let asked = [("1", HOUR), ("2", HOUR), ("3", MINUTE)]
        .map(|(key, patience)| world.post("ask", key, "q", patience));
    world.settle();
    world.send("start", "1", "v");
    world.pass(2 * MINUTE);
    world.pass(10 * MINUTE);
    assert_eq!(asked.map(|number| world.answer_to(number)), ["1/q", "!instanceNotFound", "!timeout"]);
    assert!(world.dead_letters().is_empty());
}

#[test]
fn an_overdue_timer_fires_once_and_before_a_later_message() {
    let beat = format!(
        "<eventHandlers><onAlarm><repeatEvery>'PT1M'</repeatEvery>{}</onAlarm></eventHandlers>",
        scope(&[&log("beat")])
    );
    let pick = format!(
        "<pick><onMessage partnerLink='L' operation='tell' variable='got'>{BY_KEY}<empty/></onMessage>\
         <onAlarm><for>'PT30M'</for>{}</onAlarm></pick>",
        log("alarm")
    );
    let mut world = started(&[&scope(&[&beat, &sequence(&[&pick, &receive("cancel")])])], "");
    world.crash(24 * HOUR);
    assert_eq!(world.send("tell", "1", "late"), "!eventUnknown");
    world.crash(Duration::ZERO);
    world.settle();
    assert_eq!(world.trace(), "beat alarm");
    world.pass(MINUTE);
    assert_eq!(world.trace(), "beat alarm beat");
}

#[test]
fn a_request_whose_time_ran_out_is_never_delivered() {
    let mut world = started(&[&wait("PT1H"), &take("ask"), &REPLY.replace("start", "ask")], "");
    let asked = world.post("ask", "1", "q", MINUTE);
    world.settle();
    world.pass(2 * MINUTE);
    assert_eq!(world.answer_to(asked), "!timeout");
    world.crash(2 * HOUR);
    world.settle();
    assert_eq!(
        (&world.trace()[..], &events(&mut world, 1)[..]),
        ("", "received buffered withdrawn timerFired")
    );
}

#[test]
fn a_buffered_message_that_is_stranded_starts_an_instance_or_is_a_dead_letter() {
    let never = format!(
        "<if><condition>false()</condition>{}</if>",
        sequence(&[&receive("tell"), &START.replace("yes'>", "no'>").replace("'yes'", "'no'"), REPLY])
    );
    let mut world = started(&[&wait("PT1H"), &never], "");
    assert_eq!(
        (world.send("tell", "1", "lost"), world.send("start", "1", "anew")),
        ("accepted".into(), "(waiting)".into())
    );
    world.pass(2 * HOUR);
    assert_eq!((world.answer_to(2), world.dead_letters()), ("1/anew".into(), vec!["tell 1/lost".into()]));
}

#[test]
fn the_buffer_of_an_in_memory_instance_outlives_it() {
    let mut world = started(&[&wait("PT1H"), &take("tell"), &wait("PT5H"), &take("tell")], IN_MEMORY);
    ["taken", "kept"].iter().for_each(|value| _ = world.send("tell", "1", value));
    world.pass(2 * HOUR);
    world.crash(HOUR);
    world.settle();
    assert_eq!(
        (&world.trace()[..], world.dead_letters(), states(&world)),
        ("taken", vec!["tell 1/kept".into()], vec![])
    );
}

#[test]
fn a_suspended_instance_buffers_and_then_takes_messages_before_its_timers() {
    let pick = format!(
        "<pick><onMessage partnerLink='L' operation='tell' variable='got'>{BY_KEY}{}</onMessage>\
         <onAlarm><for>'PT1M'</for>{}</onAlarm></pick>",
        log("told"),
        log("alarm")
    );
    let mut world = started(&[&flow(&[&pick, &sequence(&[CALL, &log("called")])])], "");
    world.command(1, Command::Suspend).ok().unwrap();
    world.answer_call("1/v", Ok(["1", "a"]));
    assert_eq!(
        (world.send("tell", "1", "a"), world.send("tell", "1", "b")),
        ("accepted".into(), "accepted".into())
    );
    world.crash(HOUR);
    world.settle();
    assert_eq!((&world.trace()[..], states(&world)), ("1/v", vec![InstanceState::Suspended]));
    world.command(1, Command::Resume).ok().unwrap();
    assert_eq!((&world.trace()[..], world.dead_letters()), ("1/v told called", vec!["tell 1/b".into()]));
}

#[test]
fn deleting_an_instance_makes_dead_letters_of_its_buffer_and_answers_its_senders() {
    let mut world =
        started(&[&wait("PT1H"), &take("tell"), &receive("ask"), &REPLY.replace("start", "ask")], "");
    world.send("tell", "1", "kept");
    world.send("ask", "1", "q");
    world.command(1, Command::Delete).ok().unwrap();
    assert_eq!(
        (world.answer_to(2), world.dead_letters(), states(&world)),
        ("!terminated".into(), vec!["tell 1/kept".into()], vec![])
    );
    assert!(world.command(1, Command::Show).is_err_and(|fault| fault.is_refusal("notFound")));
}

#[test]
fn a_full_buffer_makes_senders_wait() {
    let mut world = started(&[&wait("PT1H"), &forever(&receive("tell"))], "");
    let sent = [(); 2].map(|()| {
        let sent = Vec::from_iter((0..501).map(|_| world.post("tell", "1", "", HOUR)));
        world.settle();
        sent
    });
    assert_eq!(sent.concat().iter().filter(|number| world.answer_to(**number) == "!busy").count(), 2);
}

#[test]
fn while_writes_fail_messages_are_refused_and_no_call_is_repeated() {
    let mut world = started(&[CALL, &show("$got.value"), &take("tell")], "");
    world.fail_writes(1);
    world.answer_call("1/v", Ok(["1", "answer"]));
    let refused = [world.post("tell", "1", "refused", HOUR), world.post("start", "2", "refused", HOUR)];
    world.run_for(10);
    assert_eq!(
        (refused.map(|number| world.answer_to(number)), &world.trace()[..]),
        (["!storeFailure"; 2].map(String::from), "1/v")
    );
    world.fail_writes(0);
    world.send("tell", "1", "told");
    assert_eq!((&world.trace()[..], states(&world)), ("1/v answer told", vec![InstanceState::Completed]));
    assert_eq!(world.attempts(), 3);
}

#[test]
fn a_busy_partner_is_called_again() {
    let mut world = started(&[CALL, &log("done")], "");
    world.answer_call("1/v", Err(Fault::engine("busy", "")));
    world.run_for(3);
    assert_eq!((states(&world), world.attempts() > 2), (vec![InstanceState::Running], true));
}

#[test]
fn a_message_that_would_make_its_instance_too_large_is_refused_and_growth_from_within_is_a_fault() {
    let double = copy("concat($got.value, $got.value, $got.value)", "$got.value");
    let mut world = started(&[&receive("tell"), &wait("PT1H"), &double, &receive("cancel")], "");
    assert_eq!(world.send("tell", "1", &"x".repeat(200_000)), "!tooLarge");
    assert_eq!(world.send("tell", "1", &"x".repeat(50_000)), "accepted");
    world.pass(2 * HOUR);
    assert_eq!(states(&world), [InstanceState::Faulted]);
    assert!(world.reports().contains("limits.instance_size"));
}

#[test]
fn history_keeps_its_newest_entries() {
    let mut world = started(&[&forever(&receive("tell"))], "");
    (0..100).for_each(|_| _ = world.send("tell", "1", ""));
    let details = world.command(1, Command::Show).ok().unwrap().details.unwrap();
    assert!(
        (100..110).contains(&details.history.len()) && details.history_omitted > 150,
        "{}",
        details.history.len()
    );
    assert_eq!(events(&mut started(&["<empty/>"], "<process-events generate='none'/>"), 1), "");
}

#[test]
fn clean_ups_drop_their_categories_at_the_end() {
    let cleanup = |on: &str, categories: &[&str]| {
        format!(
            "<cleanup on='{on}'>{}</cleanup>",
            String::from_iter(categories.iter().map(|it| format!("<category>{it}</category>")))
        )
    };
    let left = |settings: String, last: &str| {
        let mut world = started(&[&receive("tell"), last], &settings);
        world.send("tell", "1", "v");
        let details = world.command(1, Command::Show).ok().and_then(|view| view.details);
        (
            details.map(|it| (!it.variables.is_empty(), !it.history.is_empty())),
            world.send("tell", "1", "v") == "!eventUnknown",
        )
    };
    assert_eq!(left(cleanup("always", &[]), "<empty/>"), (None, false));
    assert_eq!(left(cleanup("failure", &["all"]), "<empty/>"), (Some((true, true)), true));
    assert_eq!(left(cleanup("failure", &["all"]), THROW), (None, false));
    assert_eq!(left(cleanup("success", &["variables", "messages"]), "<empty/>"), (Some((false, true)), true));
    assert_eq!(
        left(cleanup("success", &["events", "correlations"]), "<empty/>"),
        (Some((true, false)), false)
    );
}

#[test]
fn a_schedule_cleans_up_the_ended_instances_that_its_filter_selects() {
    let filter = "name = P* status=completed|terminated last-active &lt; 1d 12h";
    let schedule =
        format!("<schedule when='0 30 2 * * ?'><cleanup><filter>{filter}</filter></cleanup></schedule>");
    let fail_if_asked = format!("<if><condition>$got.value = 'fail'</condition>{THROW}</if>");
    let mut world = started(&[&receive("tell"), &fail_if_asked], &schedule);
    for key in (2..600).map(|key| key.to_string()) {
        world.post("start", &key, "v", HOUR);
        world.post("tell", &key, if key == "2" { "fail" } else { "" }, HOUR);
    }
    world.settle();
    world.pass(27 * HOUR);
    world.run_for(3);
    assert_eq!(states(&world).len(), 599);
    world.pass(23 * HOUR);
    assert_eq!(states(&world).len(), 599);
    world.pass(HOUR);
    world.run_for(3);
    assert_eq!(states(&world), [InstanceState::Running, InstanceState::Faulted]);
}

#[test]
fn an_early_message_is_found_through_keys_that_other_early_messages_initiate() {
    let initiate = receive("tell")
        .replace("</correlations>", "<correlation set='value' initiate='yes'/></correlations>");
    let by_value = receive("cancel").replace("set='key'", "set='value'");
    let body = sequence(&[&wait("PT0S"), &initiate, &by_value, &log("done")]);
    let mut world = World::new(&after_start(&body), &property("earlyMessageWait", "1h"));
    [("cancel", "9"), ("tell", "1"), ("start", "1")]
        .iter()
        .for_each(|(operation, key)| _ = world.send(operation, key, "v"));
    assert_eq!(world.trace(), "done");
}

#[test]
fn early_messages_beyond_a_full_buffer_follow_later() {
    let mut world = World::new(
        &after_start(&(wait("PT1M") + &forever(&receive("tell")))),
        &property("earlyMessageWait", "1h"),
    );
    (0..1003).for_each(|_| _ = world.post("tell", "1", "", HOUR));
    world.settle();
    world.send("start", "1", "v");
    (0..3).for_each(|_| world.pass(HOUR));
    let details = world.command(1, Command::Show).ok().unwrap().details.unwrap();
    assert_eq!((details.buffered.len(), world.dead_letters()), (0, vec![]));
}

#[test]
fn a_listener_without_a_key_takes_early_messages_one_after_the_other() {
    let keyless = forever(&sequence(&[
        &receive("tell").replace(BY_KEY, ""),
        &copy("concat($in.value, $got.value)", "$in.value"),
    ]));
    let mut world = World::new(
        &after_start(&flow(&[&keyless, &(sequence(&[&receive("cancel"), &show("$in.value")]))])),
        &property("earlyMessageWait", "1h"),
    );
    [("tell", "a"), ("tell", "b"), ("tell", "c"), ("start", ">"), ("cancel", "")]
        .iter()
        .for_each(|(it, value)| _ = world.send(it, "1", value));
    assert_eq!(world.trace(), ">abc");
}

#[test]
fn an_early_request_that_an_in_memory_instance_lost_can_be_sent_again() {
    let body = sequence(&[&receive("ask"), &wait("PT1M"), &REPLY.replace("start", "ask")]);
    let mut world = World::new(&after_start(&body), &(property("earlyMessageWait", "1h") + IN_MEMORY));
    world.send("ask", "1", "q");
    world.send("start", "1", "lost");
    world.crash(Duration::ZERO);
    world.send("start", "1", "kept");
    world.pass(2 * MINUTE);
    assert_eq!(world.answer_to(0), "1/kept");
}

#[test]
fn a_long_buffer_is_no_part_of_its_instance() {
    let mut world = started(
        &[
            &wait("PT1H"),
            &forever(&sequence(&[
                &receive("tell"),
                &copy("$n + string-length($got.value)", "$n"),
                &show("$n"),
            ])),
        ],
        "",
    );
    (0..3).for_each(|_| assert_eq!(world.send("tell", "1", &"x".repeat(90_000)), "accepted"));
    world.crash(2 * HOUR);
    world.settle();
    assert_eq!(world.trace(), "90000 180000 270000");
}

#[test]
fn what_cannot_be_read_can_be_deleted_and_leaves_its_buffer_as_dead_letters() {
    let mut world = started(&[&wait("PT1H"), &take("tell")], "");
    world.send("tell", "1", "kept");
    let (row, _) = world.store.instance(1).unwrap().unwrap();
    world
        .store
        .write(vec![Write::PutInstance(InstanceRow { revision: row.revision + 1, ..row }, vec![255; 9])])
        .unwrap();
    assert_eq!(world.send("tell", "1", "refused"), "!storeFailure");
    world.command(1, Command::Delete).ok().unwrap();
    assert_eq!(
        (world.dead_letters(), &world.send("start", "1", "anew")[..]),
        (vec!["tell 1/kept".into()], "1/anew")
    );
}
