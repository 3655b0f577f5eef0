//! `millrace check`.

use serde_json::json;

use crate::support::bpel::*;
use crate::support::{Folder, Outcome, echo, example, utf16};

fn check(body: &str, options: &[&str]) -> Outcome {
    Folder::new().write("p.bpel", pipeline("P", body)).millrace(&[&["check", "p.bpel"], options].concat())
}

#[test]
fn a_finding_shows_its_place_its_rule_and_its_fix() {
    let expected = "error[SA00006]: `rethrow` is outside any `catch` and `catchAll`\n  --> p.bpel:14:11\n   |\n\
                    14 | <empty/><rethrow/>\n   |         ^^^^^^^^^\n   = help: move it into one, or use `throw`\n\n\
                    1 process checked: 1 error, 0 warnings\n";
    assert_eq!(check("\t <empty/><rethrow/>", &[]).status(1).wrote(&[]).stderr, expected);
}

#[test]
fn json_has_one_line_for_each_finding() {
    let outcome = check("<rethrow/>\n<asign/>", &["--json"]);
    assert_eq!(outcome.status(1).column("rule"), [json!("SA00006"), json!(null)]);
    let expected = json!({"severity": "error", "rule": null, "message": "`asign` does not belong in `sequence`",
                          "fix": "did you mean `assign`?", "file": "p.bpel", "line": 15, "column": 1, "source": "<asign/>"});
    assert_eq!(outcome.records()[1], expected);
}

#[test]
fn rules_classes_and_parameters_are_reported_together() {
    let copy = pipelet("Copy", &[("inputType", "ATRIBUTE"), ("inputNam", "a")]);
    let outcome = check(
        &[
            "<compensate/>",
            &pipelet("HtmlToTxt", &[]),
            &copy,
            &pipelet("SetValue", &[("overwrite", "perhaps")]),
        ]
        .join("\n"),
        &[],
    );
    for message in [
        "SA00008",
        "HtmlToTextPipelet`?",
        "did you mean `ATTRIBUTE`?",
        "did you mean `inputName`?",
        "`outputType` is missing",
        "`perhaps` is not a boolean",
    ] {
        outcome.status(1).says(message);
    }
}

#[test]
fn a_warning_alone_passes_and_a_missing_path_cannot_start() {
    check(&when("$request.records/Record", "<empty/>"), &[]).status(0).says("0 errors, 1 warning");
    Folder::new().millrace(&["check", "absent.bpel"]).status(2).says("absent.bpel cannot be read");
    let folder = Folder::new();
    folder.millrace(&["check", &example("")]).status(0).says("4 processes checked: 0 errors, 0 warnings");
    assert!(folder.list(".").is_empty());
}

#[test]
fn a_mistake_in_a_shared_import_is_shown_once() {
    let folder = echo::folder();
    folder.write(
        "config/second.bpel",
        folder.read("config/echo.bpel").replace("name=\"Echo\"", "name='Second'"),
    );
    folder.replace_in(
        "config/echo.wsdl",
        "<message name=\"Tell\">",
        "<message name='Tell'/><message name='Tell'>",
    );
    assert_eq!(
        folder
            .millrace(&["check", "config"])
            .status(1)
            .says("echo.wsdl:")
            .lines_starting("error[SA00014]")
            .len(),
        1
    );
}

#[test]
fn imports_stay_inside_the_deployment() {
    let folder = echo::folder();
    folder.write(
        "config/inner/p.bpel",
        folder.read("config/echo.bpel").replace("\"echo.wsdl", "\"../echo.wsdl"),
    );
    folder
        .millrace(&["check", "config/inner/p.bpel"])
        .status(1)
        .says("outside the deployment")
        .says("1 error");
    folder.millrace(&["check", "config/inner/p.bpel", "--config", "config"]).status(0);
    folder
        .replace_in("config/echo.wsdl", "types.xsd", "http://mill.example/types.xsd")
        .millrace(&["check", "config/echo.bpel"])
        .status(1)
        .says("never fetched");
}

#[test]
fn files_as_people_save_them_are_the_same() {
    let folder = echo::folder();
    folder
        .replace_in("config/echo.wsdl", "types.xsd", "my%20types.XSD")
        .write("config/my types.XSD", utf16(&folder.read("config/types.xsd")));
    folder.write(
        "config/echo.wsdl",
        format!("\u{feff}{}", folder.read("config/echo.wsdl").replace('\n', "\r\n")),
    );
    folder.millrace(&["check", "config"]).status(0).says("0 errors, 0 warnings");
}

#[test]
fn a_typo_in_deploy_xml_or_a_port_draws_a_warning() {
    let folder = echo::caller("localhost", &echo::say());
    let entries = "<process name='p'/><process name='P'><activ/><invoke partnerLink='Documnet'><service name='Echo'/></invoke></process>";
    folder.write(
        "config/deploy.xml",
        format!("<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03'>{entries}</deploy>"),
    );
    let outcome = folder.millrace(&["check", "config"]);
    for message in
        ["did you mean `P`?", "did you mean `active`?", "did you mean `Document`?", "is no http or https URL"]
    {
        outcome.status(0).says(message);
    }
}

#[test]
fn an_earlier_bpel_is_refused_by_name() {
    let process = "<process name='P' xmlns='http://schemas.xmlsoap.org/ws/2003/03/business-process/'/>";
    Folder::new().write("p.bpel", process).millrace(&["check", "p.bpel"]).status(1).says("BPEL4WS 1.1");
}
