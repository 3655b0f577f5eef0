//! Configuration folders: `processor.properties`, `RecordFilters.xml` and `deploy.xml`.

use crate::support::bpel::*;
use crate::support::{Folder, utf16};

const PROCESSOR: &str = "configuration/org.eclipse.smila.processing.bpel";
const FILTERS: &str = r#"<RecordFilters>
  <Filter name="routing"><Element name="seen"/></Filter><Filter name="all"><Element name="*"/></Filter><Filter name="ids"/>
</RecordFilters>"#;
const RECORD: &str = r#"{"_recordid":"r","seen":1,"hidden":1}"#;

/// A SMILA tree whose pipeline lists, in `saw`, the attributes that its conditions can see.
fn smila_tree(properties: impl AsRef<[u8]>) -> Folder {
    let note =
        |key| when(&val(key), &pipelet("AddValues", &[("outputAttribute", "saw"), ("valuesToAdd", key)]));
    let folder = Folder::new();
    folder.write(&format!("{PROCESSOR}/processor.properties"), properties);
    folder.write(
        &format!("{PROCESSOR}/flows/a.bpel"),
        pipeline("Route2.b-c_d", &["_recordid", "seen", "hidden"].map(note).concat()),
    );
    folder.write("configuration/org.eclipse.smila.blackboard/RecordFilters.xml", FILTERS);
    folder
}

fn saw(folder: &Folder) -> usize {
    let outcome = folder.run_records("Route2.b-c_d", RECORD, &["--config", "configuration"]);
    assert_eq!(outcome.status(0).column("hidden"), [1]);
    outcome.column("saw")[0].as_array().unwrap().len()
}

fn deploy_xml(processes: &str) -> String {
    format!(
        "<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03' xmlns:p='http://www.eclipse.org/smila/processor'>{processes}</deploy>"
    )
}

#[test]
fn conditions_see_everything_unless_a_filter_is_set() {
    for (setting, visible) in [
        ("", 3),
        ("record.filter=all", 3),
        ("record.filter=routing", 2),
        ("record.filter=", 2),
        ("record.filter=ids", 1),
    ] {
        assert_eq!(saw(&smila_tree(format!("pipeline.dir=flows\n{setting}"))), visible, "{setting}");
    }
}

#[test]
fn a_blinded_condition_draws_a_warning() {
    let folder =
        smila_tree("pipeline.dir=flows\nrecord.filter=routing\node.db.mode=internal\nopenjpa.Log=log4j");
    let outcome = folder.run_records("Route2.b-c_d", RECORD, &["--config", "."]);
    assert_eq!(
        outcome.lines_starting("warning"),
        ["warning: `record.filter` hides the attribute `hidden` from this expression"]
    );
}

#[test]
fn a_file_inside_a_tree_gets_the_settings_of_the_tree() {
    let folder = smila_tree("pipeline.dir=flows\nrecord.filter=ids");
    assert_eq!(
        folder.run_records(&format!("{PROCESSOR}/flows/a.bpel"), RECORD, &[]).column("saw"),
        [serde_json::json!(["_recordid"])]
    );
}

#[test]
fn properties_and_processes_may_be_saved_in_any_usual_way() {
    let properties = "record.filter : routing \n\n# größer\npipeline.dir = fl\\\n  ows\n";
    let savers: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.replace('\n', "\r\n").into(), |text| format!("\u{feff}{text}").into(), utf16];
    for save in savers {
        let folder = smila_tree(save(properties));
        let process = format!("{PROCESSOR}/flows/a.bpel");
        assert_eq!(saw(folder.write(&process, save(&folder.read(&process)))), 2);
    }
}

#[test]
fn mistaken_settings_are_named() {
    let run = |setting| {
        smila_tree(format!("pipeline.dir=flows\n{setting}")).run_records(
            "Route2.b-c_d",
            "",
            &["--config", "."],
        )
    };
    run("record.filter=ruoting").status(2).says("did you mean `routing`?");
    run("pipeline.timeout=soon").status(2).says("`pipeline.timeout` is `soon`");
    run("pipeline.timout=5").status(0).says("did you mean `pipeline.timeout`?");
}

#[test]
fn deploy_xml_binds_a_partner_link_to_a_process_in_another_deployment() {
    let folder = Folder::new();
    folder
        .write("all/a/main.bpel", pipeline("Main", INVOKE_SUB))
        .write("all/b/src/worker.bpel", pipeline("Worker", &set("by", "worker")));
    let service = "<service name='p:Work' port='ProcessorPort'/>";
    folder.write(
        "all/a/deploy.xml",
        deploy_xml(&format!("<process name='p:Main'><invoke partnerLink='Sub'>{service}</invoke></process>")),
    );
    folder.write(
        "all/b/deploy.xml",
        deploy_xml(&format!(
            "<process name='p:Worker'><provide partnerLink='Pipeline'>{service}</provide></process>"
        )),
    );
    folder.run_records("Main", "{}", &["--config", "all"]).gave(&[r#"{"by":"worker"}"#]);
}

#[test]
fn an_inactive_process_is_not_run() {
    let folder = Folder::new();
    folder
        .write("p.bpel", pipeline("P", ""))
        .write("deploy.xml", deploy_xml("<process name='p:P'><active>false</active></process>"));
    folder.run_records("p.bpel", "{}", &[]).status(2).says("inactive");
}

#[test]
fn a_broken_process_stops_only_those_that_need_it() {
    let folder = Folder::new();
    folder
        .write("c/good.bpel", pipeline("Good", ""))
        .write("c/unknown.bpel", pipeline("Unknown", &pipelet("no.Such", &[])));
    folder.write("c/torn.bpel", "<process").write("c/.hidden.bpel", pipeline("Good", ""));
    folder.run_records("Good", "{}", &["--config", "c"]).gave(&["{}"]);
    folder
        .run_records("Godo", "{}", &["--config", "c"])
        .status(2)
        .says("did you mean `Good`?")
        .says("torn.bpel:1:");
    folder
        .write("c/twin.bpel", pipeline("Good", ""))
        .run_records("Good", "{}", &["--config", "c"])
        .status(2)
        .says("is also defined in");
}

#[test]
fn imports_give_types_and_messages_to_a_sub_process() {
    let folder = Folder::new();
    folder.write(
        "wsdl/twice.wsdl",
        r#"<definitions targetNamespace="urn:t" xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:t="urn:t"
             xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:plnk="http://docs.oasis-open.org/wsbpel/2.0/plnktype">
           <types><xsd:schema targetNamespace="urn:t"><xsd:include schemaLocation="types.xsd"/></xsd:schema></types>
           <message name="Number"><part name="n" type="t:small"/></message>
           <message name="Unused"><part name="broken"/></message>
           <portType name="Port"><operation name="twice"><input message="t:Number"/><output message="t:Number"/></operation></portType>
           <plnk:partnerLinkType name="Link"><plnk:role name="r" portType="t:Port"/></plnk:partnerLinkType>
           </definitions>"#,
    );
    folder.write("wsdl/types.xsd", "<schema xmlns='http://www.w3.org/2001/XMLSchema'><simpleType name='small'><restriction base='int'/></simpleType></schema>");
    let import = "<import location='wsdl/twice.wsdl' namespace='urn:t' importType='http://schemas.xmlsoap.org/wsdl/'/>";
    let declare = |role| {
        format!(
            "<scope xmlns:t='urn:t'><partnerLinks><partnerLink name='Twice' partnerLinkType='t:Link' {role}='r'/></partnerLinks>\
             <variables><variable name='m' messageType='t:Number'/></variables><sequence>"
        )
    };
    let (operation, end) = ("partnerLink='Twice' operation='twice'", "</sequence></scope>");
    let serve = format!(
        "<receive {operation} variable='m' createInstance='yes'/>{}<reply {operation} variable='m'/>",
        copy("$m.n * 2", "$m.n")
    );
    folder.write("twice.bpel", process("Twice", &format!("{import}{}{serve}{end}", declare("myRole"))));
    let call = copy(&val("n"), "$m.n")
        + &format!("<invoke {operation} inputVariable='m' outputVariable='m'/>")
        + &copy("$m.n", &val("n"));
    folder.write(
        "p.bpel",
        pipeline("P", &format!("{}{call}{end}", declare("partnerRole")))
            .replace("</process>", &format!("{import}</process>")),
    );
    folder.run_records("p.bpel", r#"{"n":21}"#, &[]).gave(&[r#"{"n":42}"#]);
    folder.run_records("twice.bpel", "{}", &[]).status(2).says("this is no pipeline");
}
