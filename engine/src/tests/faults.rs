//! Fault handlers and termination.

use millrace_xml::QName;

use super::rig::*;
use crate::{DataType, Fault};

fn catch(attributes: &str, word: &str) -> String {
    format!("<catch {attributes}>{}</catch>", log(word))
}

#[test]
fn the_best_handler_wins_whatever_their_order() {
    let wrapped = "<variables><variable name='wrapped' messageType='t:Wrapped'/></variables>";
    let throw = copy("$item", "$wrapped.item") + "<throw faultName='t:oops' faultVariable='wrapped'/>";
    let mut handlers = vec![
        format!("<catchAll>{}</catchAll>", log("6")),
        catch("faultVariable='f' faultElement='t:item'", "5"),
        catch("faultVariable='f' faultMessageType='t:Wrapped'", "4"),
        catch("faultName='t:oops'", "3"),
        catch("faultName='t:oops' faultVariable='f' faultElement='t:item'", "2"),
        catch("faultName='t:oops' faultVariable='f' faultMessageType='t:Wrapped'", "1"),
    ];
    let never = catch("faultName='t:else'", "no")
        + &catch("faultName='t:oops' faultVariable='f' faultMessageType='t:Text'", "no");
    for expected in 1..=6 {
        let list = format!("<faultHandlers>{never}{}</faultHandlers>", handlers.concat());
        assert_eq!(trace_of(&scope(&[wrapped, &list, &sequence(&[&throw])])), format!("{expected} END"));
        handlers.pop();
    }
}

#[test]
fn a_fault_without_data_passes_a_handler_with_a_variable() {
    let handlers = format!(
        "<faultHandlers>{}</faultHandlers>",
        catch("faultName='t:oops' faultVariable='f' faultElement='t:item'", "no")
    );
    assert_eq!(trace_of(&scope(&[&handlers, THROW])), "!oops");
}

#[test]
fn an_exact_element_beats_the_head_of_its_group() {
    let throw = "<assign><copy keepSrcElementName='yes'><from><literal><t:book/></literal></from><to>$item</to></copy></assign>\
                 <throw faultName='t:oops' faultVariable='item'/>";
    let (head, exact) = (
        catch("faultVariable='f' faultElement='t:item'", "item"),
        catch("faultVariable='f' faultElement='t:book'", "book"),
    );
    assert_eq!(
        trace_of(&scope(&[&format!("<faultHandlers>{head}{exact}</faultHandlers>"), &sequence(&[throw])])),
        "book END"
    );
    assert_eq!(
        trace_of(&scope(&[&format!("<faultHandlers>{head}</faultHandlers>"), &sequence(&[throw])])),
        "item END"
    );
}

#[test]
fn rethrow_throws_the_original_data() {
    let handler = |activity: &str| {
        format!(
            "<faultHandlers><catch faultVariable='f' faultMessageType='t:Pair'>{activity}</catch></faultHandlers>"
        )
    };
    let inner = scope(&[
        &handler(&sequence(&[&copy("'changed'", "$f.value"), "<rethrow/>"])),
        "<throw faultName='t:oops' faultVariable='in'/>",
    ]);
    assert_eq!(trace_of(&scope(&[&handler(&show("$f.value")), &inner])), "v END");
}

#[test]
fn an_invoke_catches_its_partners_fault() {
    let handler = format!(
        "><catch faultName='t:no' faultVariable='f' faultMessageType='t:Pair'>{}</catch></invoke>",
        show("$f.value")
    );
    let fault = Fault::new(QName::new("urn:t", "no"), "")
        .with_data(DataType::Message(QName::new("urn:t", "Pair")), pair("1", "why"));
    assert_eq!(
        Rig::after_start(&(CALL.replace("/>", &handler) + &log("on"))).answer(0, Err(fault)).trace(),
        "why on END"
    );
}

#[test]
fn content_is_terminated_from_the_inside_before_the_handler_runs() {
    let inner = scope(&[&on_termination(&sequence(&[CALL, &log("inner")])), &wait("PT1H")]);
    let outer = scope(&[&on_termination(&log("outer")), &inner]);
    let mut rig = Rig::after_start(&scope(&[
        &catch_all(&log("caught")),
        &on_termination(&log("no")),
        &flow(&[&outer, THROW]),
    ]));
    assert_eq!((rig.trace().as_str(), rig.timers.len()), ("", 0));
    assert_eq!(rig.succeed(0).trace(), "inner outer caught END");
}

#[test]
fn a_scope_in_its_fault_handler_finishes_and_its_fault_goes_nowhere() {
    let handling = scope(&[
        &catch_all(&sequence(&[CALL, &log("finished"), "<rethrow/>"])),
        &on_termination(&log("no")),
        THROW,
    ]);
    let body = flow(&[&sequence(&[&handling, &log("no")]), "<throw faultName='t:second'/>"]);
    assert_eq!(Rig::after_start(&body).succeed(0).trace(), "finished !second");
}

#[test]
fn a_fault_in_a_termination_handler_goes_nowhere() {
    let failing = scope(&[&on_termination(&sequence(&["<throw faultName='t:lost'/>", &log("no")])), CALL]);
    assert_eq!(trace_of(&flow(&[&failing, THROW])), "!oops");
}

#[test]
fn exit_runs_no_handler() {
    assert_eq!(
        trace_of(&flow(&[
            &scope(&[&on_termination(&log("no")), CALL]),
            &scope(&[&catch_all(&log("no")), "<exit/>"])
        ])),
        "EXIT"
    );
}

#[test]
fn exit_on_standard_fault_spares_join_failure_and_own_faults() {
    for (name, expected) in
        [("bpel:selectionFailure", "EXIT"), ("bpel:joinFailure", "caught END"), ("t:oops", "caught END")]
    {
        let inherits = scope(&[&catch_all(&log("caught")), &format!("<throw faultName='{name}'/>")]);
        assert_eq!(trace_of(&format!("<scope exitOnStandardFault='yes'>{inherits}</scope>")), expected);
    }
}

#[test]
fn a_failed_initialiser_is_the_parents_fault() {
    let variables =
        "<variables><variable name='x' type='xsd:int'><from>$got.key</from></variable></variables>";
    assert_eq!(
        trace_of(&scope(&[variables, &catch_all(&log("no")), "<empty/>"])),
        "!scopeInitializationFailure"
    );
}
