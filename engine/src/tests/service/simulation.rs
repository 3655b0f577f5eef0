//! Whatever goes wrong around a durable process, the outcome is that of an unbroken run.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::world::{HOUR, World};
use crate::Fault;
use crate::tests::author::Author;
use crate::tests::rig::*;

const PROCESSES: u64 = 60;
const ROUNDS: usize = 24;
const KEYS: [&str; 3] = ["1", "2", "3"];
const CONSTRUCTS: &str = "<assign <catchAll <compensate <compensationHandler <empty <exit <flow <forEach <if <invoke \
    <link <onAlarm <onEvent <onMessage <pick <proc:invokePipelet <receive <repeatEvery <repeatUntil <reply <rethrow \
    <scope <sequence <terminationHandler <throw <validate <wait <while isolated= doXslTransform";

/// The pipelet takes the place of each `empty` but the first, and tells the size of its attachment.
fn with_records(body: &str) -> String {
    let records = "<variables><variable name='r' messageType='proc:ProcessorMessage'/></variables>";
    let first = "<assign><copy><from><literal><proc:ReqId>1</proc:ReqId></literal></from><to>$r.id</to></copy>\
        <copy><from><literal><rec:RecordList><rec:Record/></rec:RecordList></literal></from><to>$r.records</to></copy></assign>";
    let grow = sequence(&[
        "<extensionActivity><proc:invokePipelet><proc:pipelet class='grow'/><proc:variables input='r'/>\
         </proc:invokePipelet></extensionActivity>",
        &copy("string($r.records/rec:Record[1]/rec:Val[@key='size'])", "$note.text"),
    ]);
    let body = body.replace("<empty/>", &grow).replacen(&grow, "<empty/>", 1);
    after_start(&scope(&[
        records,
        &sequence(&[first, &grow, &body, &show("concat($in.key, '/end ', $n, ' ', $note.text)")]),
    ]))
}

/// In each round every instance gets one event, all at once. What it gets depends only on what it has done so far.
fn play(world: &mut World, seed: u64) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    let mut sent = Vec::from(KEYS.map(|key| world.post("start", key, "v", 1000 * HOUR)));
    for round in 0..ROUNDS {
        world.settle();
        world.pass_to_next_hour();
        let calls = BTreeSet::from_iter(world.calls());
        for key in KEYS {
            let open = Vec::from_iter(
                calls.iter().filter(|(text, is_answered)| text.starts_with(key) && !is_answered),
            );
            let value = format!("round{round}");
            match (random.u8(..10), random.choice(open)) {
                (0, Some((call, _))) => world.answer_call(call, Err(Fault::partner_failure("down"))),
                (1..=6, Some((call, _))) => world.answer_call(call, Ok([key, &value])),
                (9, _) => {}
                _ => sent.extend(
                    random.choice(world.operations()).map(|it| world.post(&it, key, &value, 1000 * HOUR)),
                ),
            }
        }
    }
    world.settle();
    // An in-memory instance is deleted as it ends, and so leaves no holder to name.
    let answers = sent.iter().map(|number| {
        format!("#{number} {}", world.answer_to(*number)).replace("instanceNotFound", "eventUnknown")
    });
    let mut outcome = Vec::from_iter(
        answers.chain(world.calls().into_iter().map(|call| format!("{call:?}"))).chain(world.dead_letters()),
    );
    outcome.sort();
    outcome
}

/// The unbroken run is that of an in-memory process, whose instances are never stored.
/// `SIMULATED_PROCESSES=1000` tries more seeds.
#[test]
fn crashes_failed_writes_and_any_order_of_jobs_change_no_outcome() {
    let (mut all, mut crashes, mut ends) = (String::new(), 0, 0);
    for seed in 0..std::env::var("SIMULATED_PROCESSES").map_or(PROCESSES, |count| count.parse().unwrap()) {
        let Some(body) = Author::new(seed).body() else { continue };
        let process = with_records(&body);
        let unbroken = play(&mut World::new(&process, "<in-memory>true</in-memory>"), seed);
        let mut troubled = World::new(&process, "").with_trouble(seed, [8, 20, 60][seed as usize % 3], 12);
        let outcome = play(&mut troubled, seed);
        let only_in = |one: &[String], other: &[String]| {
            Vec::from_iter(one.iter().filter(|line| !other.contains(line)).cloned())
        };
        let (got, missed) = (only_in(&outcome, &unbroken), only_in(&unbroken, &outcome));
        assert!(outcome == unbroken, "seed {seed} gives {got:?} for {missed:?}: {body}");
        ends += unbroken.iter().filter(|line| line.contains("/end ")).count();
        (all, crashes) = (all + &process, crashes + troubled.crashes);
    }
    CONSTRUCTS.split_whitespace().for_each(|construct| assert!(all.contains(construct), "{construct}"));
    assert!(crashes > 300 && ends > 50, "{crashes} crashes, {ends} ends");
}

/// Each order has two starts, a duplicate of one, and three messages that may come before either.
#[test]
fn racing_messages_meet_in_one_instance_and_each_takes_effect_once() {
    let join = |operation: &str| {
        receive(operation)
            .replace("set='key'", "set='key' initiate='join'")
            .replace("variable=", "createInstance='yes' variable=")
    };
    let ask = sequence(&[
        &receive("ask"),
        &show("concat($got.key, $got.value)"),
        &REPLY.replace("start", "ask").replace("'in'", "'got'"),
    ]);
    let starts = flow(&[&sequence(&[&join("tell"), &show("concat($got.key, 'tell')")]), &join("cancel")]);
    let process = process(&sequence(&[&starts, &ask, &ask]));
    for seed in 0..30 {
        let mut world = World::new(&process, "<property name='mr:earlyMessageWait'>PT1H</property>")
            .with_trouble(seed, 25, 10);
        let operations =
            [("ask", "a"), ("ask", "b"), ("ask", "c"), ("tell", ""), ("tell", ""), ("cancel", "")];
        let sent = KEYS
            .map(|key| operations.map(|(operation, value)| world.post(operation, key, value, 100 * HOUR)));
        world.settle();
        world.pass(2 * HOUR);
        for (key, sent) in KEYS.into_iter().zip(sent) {
            let answers = sent.map(|number| world.answer_to(number));
            let mut replied = Vec::from_iter(
                answers[..3].iter().filter_map(|it| it.strip_prefix(key)).map(|it| it.replace('/', key)),
            );
            assert_eq!((replied.len(), &answers[5][..]), (2, "accepted"), "seed {seed}: {answers:?}");
            assert_eq!(
                answers[3..5].iter().filter(|it| *it == "accepted").count(),
                1,
                "seed {seed}: {answers:?}"
            );
            replied.push(format!("{key}tell"));
            let mut logged = Vec::from_iter(
                world.calls().into_iter().map(|(text, _)| text).filter(|it| it.starts_with(key)),
            );
            logged.sort();
            assert_eq!(logged, replied, "seed {seed}");
        }
        assert_eq!(
            world.service.instances(&crate::Search { limit: 10, ..Default::default() }).unwrap().len(),
            KEYS.len()
        );
    }
}
