//! Records and pipelet calls.

use pipelet_api::{Record, testing};

use crate::interpreter::{Delivery, Effect, Ending, Event, Instance, Label, RequestId, Step};
use crate::{Blackboard, Endpoint, Fault, Message, Part, Program};

const CALL: &str = "<extensionActivity><proc:invokePipelet><proc:pipelet class='any'/>\
                    <proc:variables input='request' index='i'/></proc:invokePipelet></extensionActivity>";
const CURRENT: &str = "$request.records/rec:Record[$i]";

fn program(body: &str) -> Program {
    let process = format!(
        "<process name='P' xmlns='http://docs.oasis-open.org/wsbpel/2.0/process/executable'
           xmlns:proc='http://www.eclipse.org/smila/processor' xmlns:rec='http://www.eclipse.org/smila/record'>
         <partnerLinks><partnerLink name='L' partnerLinkType='proc:ProcessorPartnerLinkType' myRole='service'/></partnerLinks>
         <variables><variable name='request' messageType='proc:ProcessorMessage'/></variables>
         <sequence><receive partnerLink='L' operation='process' variable='request' createInstance='yes'/>{body}
         <reply partnerLink='L' operation='process' variable='request'/></sequence></process>"
    );
    super::rig::program(&process)
}

fn in_parallel(body: &str) -> String {
    format!(
        "<forEach counterName='i' parallel='yes'><startCounterValue>1</startCounterValue>
         <finalCounterValue>count($request.records/rec:Record)</finalCounterValue>
         <scope><sequence>{body}</sequence></scope></forEach>"
    )
}

fn copy(from: &str, to: &str) -> String {
    format!("<copy><from>{from}</from><to>{to}</to></copy>")
}

struct Rig {
    program: Program,
    instance: Instance,
    board: Blackboard,
}

impl Rig {
    fn start(body: &str, records: impl IntoIterator<Item = Record>) -> (Self, Vec<Effect>) {
        let mut rig =
            Self { program: program(body), instance: Instance::default(), board: Blackboard::default() };
        let handles = records.into_iter().map(|record| rig.board.add_input(record)).collect();
        let message = Message([Part::CallId, Part::Records(handles)].into());
        let label =
            Label { request: RequestId(7), address: [Endpoint(0)].into_iter().collect(), keys: Vec::new() };
        let effects = rig.step(Event::Start(Delivery { label, message }));
        (rig, effects)
    }

    /// The instance is stored and read back around every step.
    fn step(&mut self, event: Event) -> Vec<Effect> {
        let mut step = Step::new(
            &self.program,
            &mut self.instance,
            &mut self.board,
            &crate::interpreter::Deadline(None),
        );
        step.accept(event);
        let effects = std::iter::from_fn(|| step.next_effect(&mut ())).collect();
        self.instance = serde_json::from_str(&self.stored()).unwrap();
        effects
    }

    fn answer(&mut self, call: &Effect) -> Vec<Effect> {
        let Effect::CallPipelet { ticket, records, .. } = call.clone() else { panic!("{call:?}") };
        self.step(Event::PipeletReturned { ticket, records, failures: Vec::new() })
    }

    fn stored(&self) -> String {
        serde_json::to_string(&self.instance).unwrap()
    }
}

fn records(count: usize) -> impl Iterator<Item = Record> {
    (0..count).map(|number| {
        testing::record(&format!(r#"{{"n":{number},"m":{{"x":0.10,"y":null}},"body":"unread"}}"#)).unwrap()
    })
}

#[test]
fn parallel_branches_wait_together_and_may_be_answered_in_any_order() {
    let edits = copy(
        &format!("$i * 10 + {CURRENT}/rec:Map[@key='m']/rec:Val"),
        &format!("{CURRENT}/rec:Val[@key='n']"),
    );
    let (mut rig, calls) = Rig::start(&in_parallel(&format!("{CALL}<assign>{edits}</assign>")), records(3));
    assert_eq!(calls.len(), 3);
    assert!(rig.answer(&calls[2]).is_empty() && rig.answer(&calls[0]).is_empty());
    let [Effect::Reply { request: RequestId(7), answer: Ok(message), .. }] = &rig.answer(&calls[1])[..]
    else {
        panic!("no reply")
    };
    let numbers: Vec<_> =
        message.records().iter().map(|record| rig.board[*record].get("n").unwrap().as_f64()).collect();
    assert_eq!(numbers, [Some(10.1), Some(20.1), Some(30.1)]);
    assert!(matches!(rig.instance.ending(), Some(Ending::Completed)));
}

#[test]
fn an_answer_that_comes_twice_is_dropped() {
    let (mut rig, calls) = Rig::start(&in_parallel(&CALL.repeat(2)), records(1));
    let second = rig.answer(&calls[0]);
    assert!(rig.answer(&calls[0]).is_empty());
    assert!(matches!(rig.answer(&second[0])[..], [Effect::Reply { .. }]));
}

#[test]
fn exit_ends_every_branch_at_once() {
    let (mut rig, calls) = Rig::start(&in_parallel(&format!("{CALL}<exit/>")), records(2));
    assert!(rig.answer(&calls[0]).is_empty() && rig.answer(&calls[1]).is_empty());
    assert!(matches!(rig.instance.ending(), Some(Ending::Exited(_))));
    assert_eq!(rig.instance.unanswered().count(), 1);
}

#[test]
fn a_wide_loop_starts_in_waves_and_needs_no_answer_to_go_on() {
    let (mut rig, mut calls) = Rig::start(&in_parallel(CALL), records(600));
    assert_eq!(calls.len(), 256);
    while rig.instance.has_yielded() {
        calls.extend(rig.step(Event::Resume));
    }
    assert_eq!(calls.len(), 600);
}

#[test]
fn a_step_yields_when_its_budget_is_spent() {
    let long_loop = in_parallel("<empty/>").replace("count($request.records/rec:Record)", "10000");
    let (mut rig, mut effects) = Rig::start(&long_loop, records(1));
    let mut resumes = 0;
    while effects.is_empty() {
        assert!(rig.instance.has_yielded());
        (effects, resumes) = (rig.step(Event::Resume), resumes + 1);
    }
    assert!(resumes > 1 && matches!(effects[..], [Effect::Reply { .. }]));
}

#[test]
fn a_snapshot_holds_only_what_can_still_be_read() {
    let reads_n = format!("<if><condition>{CURRENT}/rec:Val[@key='n']</condition><empty/></if>");
    let (rig, _) = Rig::start(&in_parallel(&format!("{CALL}{reads_n}")), records(1));
    assert!(rig.stored().contains(r#""snapshot":[["n",{"Long":0}]]"#), "{}", rig.stored());
    let (rig, _) = Rig::start(&in_parallel(CALL), records(1));
    assert!(rig.stored().contains(r#""snapshot":[]"#));
}

#[test]
fn an_assign_that_faults_changes_nothing() {
    let at = |key| format!("$request.records/rec:Record/rec:Val[@key='{key}']");
    let (rig, _) = Rig::start(
        &format!("<assign>{}{}</assign>", copy("'changed'", &at("body")), copy("1", &at("absent"))),
        records(1),
    );
    assert!(
        matches!(rig.instance.ending(), Some(Ending::Faulted(fault)) if fault.name().local == "selectionFailure")
    );
    assert!(rig.stored().contains("unread") && !rig.stored().contains("changed"));
}

#[test]
fn a_pipelets_error_fails_its_record_unless_a_handler_takes_it() {
    let failed_records = |handlers: &str| {
        let body = in_parallel(&format!("<scope><faultHandlers>{handlers}</faultHandlers>{CALL}</scope>"));
        let (mut rig, calls) = Rig::start(&body, records(2));
        let Effect::CallPipelet { ticket, records, .. } = calls[0].clone() else { panic!("{calls:?}") };
        rig.step(Event::PipeletReturned {
            ticket,
            failures: vec![(records[0], Fault::pipelet("why"))],
            records,
        });
        assert!(matches!(rig.answer(&calls[1])[..], [Effect::Reply { answer: Ok(_), .. }]));
        rig.board.failures().len()
    };
    assert_eq!(failed_records("<catch faultName='proc:other'><empty/></catch>"), 1);
    assert_eq!(failed_records("<catch faultName='proc:pipeletError'><empty/></catch>"), 0);
    assert_eq!(failed_records("<catchAll><empty/></catchAll>"), 0);
}

#[test]
fn a_snapshot_keeps_what_a_handler_or_another_round_will_read() {
    let reads_n = format!("<if><condition>{CURRENT}/rec:Val[@key='n']</condition><empty/></if>");
    for body in [
        format!("<scope><faultHandlers><catchAll>{reads_n}</catchAll></faultHandlers>{CALL}</scope>"),
        format!("<scope><compensationHandler>{reads_n}</compensationHandler><empty/></scope>{CALL}"),
        format!("<flow>{CALL}{reads_n}</flow>"),
    ] {
        assert!(
            Rig::start(&in_parallel(&body), records(1)).0.stored().contains(r#"[["n",{"Long":0}]]"#),
            "{body}"
        );
    }
}
