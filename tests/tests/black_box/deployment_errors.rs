//! Mistakes are errors at deployment, and nothing in a process is ignored.

use crate::support::bpel::*;
use crate::support::{Folder, run};

#[track_caller]
fn refused(body: &str, message: &str) {
    run(body, "{}", &[]).status(2).wrote(&[]).says(message).says("--> p.bpel:14:");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    refused("<assign><extensionAssignOperation/></assign>", "does not support `extensionAssignOperation`");
    refused(
        "<empty xmlns:o='http://www.apache.org/ode/type/extension' o:route='all'/>",
        "Apache ODE's attribute `route`",
    );
    refused(
        "<extensionActivity><x:listen xmlns:x='urn:x'/></extensionActivity>",
        "the extension activity `{urn:x}listen`",
    );
    refused(INVOKE_SUB, "the partner link `Sub` leads to no process here");
}

#[test]
fn a_typo_gets_the_nearest_name() {
    refused("<asign/>", "did you mean `assign`?");
    refused(
        &for_range("no", "1", "1", "<empty/>").replace("parallel", "paralel"),
        "did you mean `parallel`?",
    );
    refused(&set_with("input='requets'", "a", "1"), "did you mean `request`?");
    refused(&when("$request.record", "<empty/>"), "did you mean `request.records`?");
    refused(
        &pipelet("HtmlToTxt", &[]),
        "did you mean `org.eclipse.smila.processing.pipelets.HtmlToTextPipelet`?",
    );
    run(&pipelet("SetValue", &[("outputAttribute", "a"), ("value", "1"), ("overwite", "true")]), "{}", &[])
        .status(0)
        .says("did you mean `overwrite`?");
}

#[test]
fn what_is_legal_but_surely_not_meant_draws_a_warning() {
    let filter = pipelet_with("Filter", INDEXED, &values(&[("attribute", "a"), ("expression", "1")]));
    for (body, message) in [
        (when("$request.records/Record[1]/Val", "<empty/>"), "no element `Record` here"),
        (when("$request.records/rec:RecordList", "<empty/>"), "RecordList` here"),
        (when("$request.records/rec:Record/rec:Val[@key=Title]", "<empty/>"), "no element `Title` here"),
        (copy(&val("a"), &val("b")), "this copies the key `a` too, so `b` is not set"),
        (for_each_record("no", &filter), "with `index` and no `output`"),
    ] {
        assert_eq!(
            run(&body, r#"{"a":1,"b":2}"#, &[]).status(0).says(message).lines_starting("warning").len(),
            1
        );
    }
    run(&when(&val("a"), "<empty/>"), "{}", &["--bulk-size", "2"])
        .status(0)
        .says("decides for all records of a call");
}

#[test]
fn a_bad_expression_is_refused() {
    refused(&when("1 < 2", "<empty/>"), "write `<` as `&lt;`");
    refused(&when("1 +", "<empty/>"), "the expression cannot be read");
    refused(&when("$request.records/x:Record", "<empty/>"), "the prefix `x` is not declared");
    refused(&when("rec:Record", "<empty/>"), "error[SA00027]");
    refused(&when("$request/rec:Record", "<empty/>"), "`request` is a whole message");
    refused(&copy("1", "'text'"), "error[SA00033]");
    refused(&copy("$request", "$request.records"), "error[SA00043]");
    refused(
        &when("true()", "<empty/>").replace("<condition>", "<condition expressionLanguage='urn:xquery'>"),
        "error[SA00004]",
    );
}

#[test]
fn xpath_2_is_accepted_with_a_warning_if_the_expression_is_1() {
    let declared = "<condition expressionLanguage='urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0'>";
    run(&when("true()", "<empty/>").replace("<condition>", declared), "{}", &[])
        .gave(&["{}"])
        .says("read as XPath 1.0");
}

#[test]
fn a_bad_configuration_is_refused() {
    refused(&pipelet("Copy", &[]), "the parameter `inputType` is missing");
    refused(
        &pipelet("Copy", &[("inputType", "attribute")]),
        "the parameter `inputType`: `attribute` is not one of ATTRIBUTE, ATTACHMENT",
    );
    refused(
        &pipelet("Filter", &[("attribute", "a"), ("expression", "(")]),
        "`(` is not a regular expression",
    );
    for (value, message) in [
        ("<rec:Val key='value' type='long'>many</rec:Val>", "`many` is not a long"),
        ("<rec:Val key='value' type='number'>1</rec:Val>", "`number` is not a type"),
        ("<rec:Val>1</rec:Val>", "needs a `key` attribute"),
        ("<rec:Value key='value'>1</rec:Value>", "`Value` does not belong in `configuration`"),
    ] {
        refused(&pipelet_with("SetValue", "input='request'", value), message);
    }
}

#[test]
fn a_bad_declaration_is_refused() {
    let variable = |attributes: &str| scope(&format!("<variable {attributes}/>"), "<empty/>");
    refused(&variable("name='a.b' type='xsd:int'"), "error[SA00024]");
    refused(&variable("name='a'"), "error[SA00025]");
    refused(&variable("name='a' type='xsd:itn'"), "error[SA00010]");
    refused(&scope(&"<variable name='a' type='xsd:int'/>".repeat(2), "<empty/>"), "error[SA00023]");
    refused("<if><condition>1</condition><empty/><empty/></if>", "`if` holds more than one activity");
}

#[test]
fn all_mistakes_are_reported_at_once() {
    let outcome =
        run(&[when("(", "<empty/>"), copy("$absent", "$request.id"), reply("nothing")].join("\n"), "{}", &[]);
    outcome.status(2).says("p.bpel:14:").says("p.bpel:15:").says("p.bpel:16:");
}

#[test]
fn the_process_itself_must_be_a_pipeline() {
    let refused = |process: String, message| {
        Folder::new().write("p.bpel", process).run_records("p.bpel", "{}", &[]).status(2).says(message);
    };
    refused(pipeline("My Pipeline", ""), "`My Pipeline` is no pipeline name");
    refused(process("P", "<empty/>"), "error[SA00015]");
    refused(process("P", &format!("<sequence><empty/>{RECEIVE}</sequence>")), "error[SA00056]");
    refused("<process name='P'/>".into(), "the root element must be");
    refused(pipeline("P", "<if>"), "not well-formed XML");
}
