//! Correlation, routing, events and message exchanges.

use super::rig::*;

const ANSWER: &str = "<reply partnerLink='L' operation='ask' variable='got'/>";

fn with_set(activity: &str, correlation: &str) -> String {
    activity.replace("<correlation set='key'/>", &format!("<correlation {correlation}/>"))
}

#[test]
fn a_message_finds_its_instance_by_the_value_of_its_key() {
    let mut rig = Rig::after_start(&(receive("tell") + &show("$got.value")));
    assert_eq!(
        rig.send("tell", "2", "no").send("start", "2", "no").send("start", "1", "no").trace(),
        "(instanceNotFound) (new) (eventUnknown)"
    );
    assert_eq!(rig.send("tell", " +01 ", "yes").trace(), "yes END");
}

#[test]
fn early_messages_wait_in_order_and_one_too_many_is_given_back() {
    let take = receive("tell") + &show("$got.value");
    let mut rig = Rig::after_start(&[CALL, &take, &take, CALL].concat());
    assert_eq!(rig.send("tell", "1", "a").send("tell", "1", "b").send("tell", "1", "c").trace(), "");
    assert_eq!(rig.succeed(0).trace(), "a b (stranded #4)");
}

#[test]
fn a_message_is_kept_just_while_its_activity_can_be_reached() {
    let tell = receive("tell");
    let undoable = format!("<scope><compensationHandler>{tell}</compensationHandler><empty/></scope>");
    for (body, is_reachable) in [
        (format!("{CALL}<if><condition>false()</condition>{tell}</if>"), true),
        (format!("<if><condition>true()</condition>{CALL}<else>{tell}</else></if>"), false),
        (
            format!(
                "<while><condition>true()</condition><if><condition>true()</condition>{CALL}<else>{tell}</else></if></while>"
            ),
            true,
        ),
        (
            format!(
                "<repeatUntil><if><condition>true()</condition>{CALL}<else>{tell}</else></if><condition>1</condition></repeatUntil>"
            ),
            true,
        ),
        (scope(&[&catch_all(&tell), CALL]), true),
        (scope(&[&catch_all(&tell), "<empty/>"]) + CALL, false),
        (scope(&[&catch_all(CALL), &sequence(&[THROW, &tell])]), false),
        (undoable + CALL, true),
        (with_links("x", &[&linked(&[], CALL, &["x if false()"]), &linked(&["x"], &tell, &[])]), true),
        (
            with_links(
                "x",
                &[&linked(&[], "<empty/>", &["x if false()"]), &linked(&["x"], &tell, &[]), CALL],
            ),
            false,
        ),
    ] {
        assert_eq!(
            Rig::after_start(&body).send("tell", "1", "v").trace(),
            if is_reachable { "" } else { "(eventUnknown)" },
            "{body}"
        );
    }
}

#[test]
fn either_start_message_creates_the_instance_and_the_other_joins() {
    let start = |operation| {
        with_set(&receive(operation), "set='key' initiate='join'")
            .replace("<receive", "<receive createInstance='yes'")
    };
    let both = process(&sequence(&[&flow(&[&start("tell"), &start("cancel")]), &show("$got.value")]));
    for (first, second) in [("tell", "cancel"), ("cancel", "tell")] {
        let mut rig = Rig::new(&both);
        assert_eq!(
            rig.begin(first, "1", "a").send(first, "1", "no").send(second, "2", "no").trace(),
            "(eventUnknown) (new)"
        );
        assert_eq!(rig.send(second, "1", "b").trace(), "b END");
    }
}

#[test]
fn a_pick_starts_with_the_branch_of_its_message() {
    let branch = |operation| {
        format!(
            "<onMessage partnerLink='L' operation='{operation}' variable='got'>{}</onMessage>",
            log(operation)
        )
    };
    let pick = process(&format!("<pick createInstance='yes'>{}{}</pick>", branch("tell"), branch("cancel")));
    assert_eq!(Rig::new(&pick).begin("cancel", "1", "v").trace(), "cancel END");
}

#[test]
fn sets_are_checked_on_every_message() {
    let correlated = |correlation: &str| {
        CALL.replace("/>", &format!("><correlations><correlation {correlation}/></correlations></invoke>"))
    };
    assert_eq!(
        Rig::after_start(&with_set(&receive("tell"), "set='key' initiate='yes'"))
            .send("tell", "1", "v")
            .trace(),
        "!correlationViolation"
    );
    assert_eq!(trace_of(&correlated("set='value' pattern='request'")), "!correlationViolation");
    let both_ways = correlated("set='value' initiate='yes' pattern='request-response'");
    assert_eq!(Rig::after_start(&both_ways).answer(0, Ok(pair("1", "v"))).trace(), "END");
    assert_eq!(Rig::after_start(&both_ways).answer(0, Ok(pair("1", "V"))).trace(), "!correlationViolation");
    let learnt = correlated("set='value' initiate='yes' pattern='response'")
        + &with_set(&receive("tell"), "set='value'");
    assert_eq!(Rig::after_start(&learnt).succeed(0).send("tell", "9", "answer").trace(), "END");
}

#[test]
fn a_scopes_key_is_released_with_it() {
    let sets = "<correlationSets><correlationSet name='own' properties='t:value'/></correlationSets>";
    let mut rig = Rig::after_start(
        &(scope(&[sets, &sequence(&[&with_set(&receive("tell"), "set='own' initiate='yes'"), CALL])]) + CALL),
    );
    assert_eq!(rig.send("tell", "7", "x").instance.keys().len(), 2);
    assert_eq!(rig.succeed(0).instance.keys().len(), 1);
}

#[test]
fn two_activities_for_one_message_conflict_or_are_ambiguous() {
    assert_eq!(trace_of(&flow(&[&receive("tell"), &receive("tell")])), "!conflictingReceive");
    let by_value = with_set(&receive("ask"), "set='value' initiate='join'");
    assert_eq!(
        Rig::after_start(&flow(&[&receive("ask"), &by_value])).send("ask", "1", "v").trace(),
        "#2:!ambiguousReceive !ambiguousReceive"
    );
}

#[test]
fn requests_are_told_apart_by_their_exchanges() {
    let twice = format!("<repeatUntil>{}<condition>false()</condition></repeatUntil>", receive("ask"));
    assert_eq!(
        Rig::after_start(&twice).send("ask", "1", "a").send("ask", "1", "b").trace(),
        "#3:!conflictingRequest !conflictingRequest"
    );
    let named = |activity: &str| activity.replace(" operation", " messageExchange='x' operation");
    let body = sequence(&[
        &named(&receive("ask")),
        &receive("ask"),
        ANSWER,
        &copy("'first'", "$got.value"),
        &named(ANSWER),
    ]);
    let mut rig = Rig::after_start(&scope(&[
        "<messageExchanges><messageExchange name='x'/></messageExchanges>",
        &body,
    ]));
    assert_eq!(rig.send("ask", "1", "a").send("ask", "1", "b").trace(), "#3:1/b #2:1/first END");
}

#[test]
fn a_reply_needs_a_request_and_a_request_its_reply() {
    assert_eq!(trace_of(REPLY), "!missingRequest");
    assert_eq!(Rig::new(&process(START)).begin("start", "1", "v").trace(), "#1:!missingReply !missingReply");
    assert_eq!(
        Rig::new(&process(&(catch_all(REPLY) + START))).begin("start", "1", "v").trace(),
        "#1:1/v END"
    );
    let refusal = copy("'no'", "$note.text")
        + "<reply partnerLink='L' operation='start' variable='note' faultName='t:refused'/>";
    assert_eq!(
        Rig::new(&process(&sequence(&[START, &refusal]))).begin("start", "1", "v").trace(),
        "#1:!refused END"
    );
}

fn on_ask(activity: &str) -> String {
    let event = "onEvent partnerLink='L' operation='ask' variable='got' messageType='t:Pair'";
    format!("<eventHandlers><{event}>{BY_KEY}{}</onEvent></eventHandlers>", scope(&[activity]))
}

#[test]
fn each_event_has_its_own_variable_and_exchange() {
    let mut rig = Rig::after_start(&(scope(&[&on_ask(&sequence(&[&wait("PT1S"), ANSWER])), CALL]) + CALL));
    assert_eq!(rig.send("ask", "1", "a").send("ask", "1", "b").fire(1).trace(), "#3:1/b");
    assert_eq!(rig.succeed(0).send("ask", "1", "late").fire(0).trace(), "(eventUnknown) #2:1/a");
}

#[test]
fn an_event_without_a_reply_faults_its_scope() {
    let mut rig = Rig::after_start(&scope(&[&on_ask("<empty/>"), &catch_all(&log("caught")), CALL]));
    assert_eq!(rig.send("ask", "1", "a").trace(), "#2:!missingReply caught END");
}

#[test]
fn a_message_without_correlation_goes_to_an_instance_that_waits_for_one() {
    let mut rig =
        Rig::after_start(&format!("{CALL}<receive partnerLink='L' operation='tell' variable='got'/>"));
    assert_eq!(
        rig.send("tell", "5", "v").succeed(0).send("tell", "5", "v").trace(),
        "(instanceNotFound) END"
    );
}

#[test]
fn parts_are_copied_one_by_one() {
    let receive = format!(
        "<receive partnerLink='L' operation='ask'>{BY_KEY}<fromParts><fromPart part='value' toVariable='n'/></fromParts></receive>"
    );
    let reply = "<reply partnerLink='L' operation='ask'><toParts><toPart part='value' fromVariable='item'/><toPart part='key' fromVariable='n'/></toParts></reply>";
    assert_eq!(Rig::after_start(&(receive + reply)).send("ask", "1", "8").trace(), "#2:8/3 END");
}

#[test]
fn events_are_enabled_though_the_start_activity_faults() {
    let start =
        scope(&[&catch_all(REPLY.replace("'in'", "'got'").as_str()), &START.replace(" initiate='yes'", "")]);
    let events = format!(
        "<eventHandlers><onEvent partnerLink='L' operation='ping'>{}</onEvent></eventHandlers>",
        scope(&[&log("pinged")])
    );
    let mut rig = Rig::new(&process(&(events + &sequence(&[&scope(&[&catch_all(&wait("PT1S")), &start])]))));
    assert_eq!(rig.begin("start", "1", "v").send("ping", "", "").trace(), "pinged");
}

#[test]
fn an_instance_that_begins_anew_has_nothing_left_of_its_last_run() {
    let mut rig = Rig::after_start(&format!(
        "<if><condition>$in.value = 'v'</condition>{}<else>{CALL}</else></if>",
        flow(&[&receive("tell"), &flow(&[CALL, &receive("cancel"), "<exit/>"])])
    ));
    assert_eq!(
        rig.begin("start", "1", "other").send("cancel", "1", "v").trace(),
        "EXIT #2:1/other (eventUnknown)"
    );
}
