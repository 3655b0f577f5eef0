//! Deploying while instances run.

use std::fs;

use serde_json::{Value, json};

use crate::support::bpel::{self, deploy_xml};
use crate::support::server::Server;
use crate::support::tally::*;
use crate::support::{utf16, zip};

fn stamping(version: &str) -> String {
    [take("ask"), append(&format!("'{version}'")), REPLY.into()].concat()
}

/// Each as its number, its state and how many instances it has.
fn versions(server: &Server) -> Value {
    let all = server.get("/api/deployments").json()["deployments"].as_array().unwrap().clone();
    all.iter().map(|it| json!([it["version"], it["state"], it["instances"]])).collect()
}

#[test]
fn an_instance_finishes_on_its_own_definition_though_its_files_are_gone() {
    let look_up = append("bpel:doXslTransform('sheets/code.xsl', $codes)");
    let codes = "<variables><variable name='codes' type='x:anyType' xmlns:x='http://www.w3.org/2001/XMLSchema'><from><literal><a/></literal></from></variable></variables>";
    let folder = folder(&[take("ask"), format!("<scope>{codes}{look_up}</scope>"), REPLY.into()].concat());
    let sheet = "<stylesheet version='1.0' xmlns='http://www.w3.org/1999/XSL/Transform'><output method='text'/>\
        <template match='/'><value-of select=\"document('../data/codes.xml')\"/></template></stylesheet>";
    let server = Server::start(
        folder.write("config/sheets/code.xsl", sheet).write("config/data/codes.xml", "<code>old</code>"),
    );
    (1..=3).for_each(|key| _ = server.tally("open", key, "").status(202));
    fs::remove_dir_all(folder.path("config")).unwrap();
    assert_eq!(server.total(1), "old");

    folder.write("config/tally.wsdl", wsdl()).write("config/renamed.bpel", opened(&stamping("new")));
    let server = server.restart();
    server.tally("open", 2, "").refuses(409, "eventUnknown");
    server.tally("open", 4, "").status(202);
    assert_eq!(versions(&server), json!([[2, "active", 1], [1, "retired", 2]]));
    assert_eq!((server.total(2), server.total(4)), (json!("old"), json!("new")));

    folder.write("config/renamed.bpel", bpel::pipeline("Other", ""));
    let server = server.restart();
    server.tally("open", 5, "").refuses(404, "instanceNotFound");
    server
        .post("/tally", envelope("urn:tally", "ask", &[("key", "3"), ("text", "")]))
        .says("<total>old</total>");
    let server = server.restart();
    server.tally("ask", 3, "").refuses(409, "eventUnknown").says("completed");
    server.get("/api/instances/3").says("completed").says("total.total");
}

#[test]
fn a_posted_version_lasts_until_the_configuration_changes() {
    let server = Server::start(&folder(&stamping("configured")));
    let stamp = |server: &Server| {
        server.tally("open", 1, "").status(202);
        server.total(1)
    };
    server.post("/api/deployments", utf16(&opened(&stamping("posted")))).status(201);
    server.post("/api/processes", opened(&stamping("posted"))).status(201);
    let server = server.restart();
    assert_eq!(
        (stamp(&server), versions(&server)),
        (json!("posted"), json!([[2, "active", 0], [1, "retired", 0]]))
    );
    server.folder.write("config/tally.bpel", opened(&stamping("edited")));
    let server = server.restart();
    assert_eq!(stamp(&server), "edited");
    server.folder.write("config/tally.bpel", opened(&stamping("configured")));
    assert_eq!(stamp(&server.restart()), "configured");
}

#[test]
fn versions_may_differ_in_their_messages() {
    let server = Server::start(&folder(&counting()));
    (1..=2).for_each(|key| _ = server.tally("open", key, "old").status(202));
    let wsdl = wsdl()
        .replace(r#"<part name="key""#, r#"<part name="note" type="xsd:string"/><part name="key""#)
        .replace(r#""total""#, r#""sum""#);
    let process = opened(&[take("ask"), REPLY.into()].concat()).replace("$total.total", "$total.sum");
    server
        .post(
            "/api/deployments",
            zip(&[("v2/tally.bpel", process.as_bytes()), ("v2/tally.wsdl", wsdl.as_bytes())]),
        )
        .status(201);
    let server = server.restart();
    let send = |operation: &str, key| {
        server.post(
            &format!("/api/processes/Tally/{operation}"),
            json!({"note": "", "key": key, "text": "+"}).to_string(),
        )
    };
    send("open", 3).status(202);
    server.tally("open", 4, "").refuses(400, "badRequest").says("`note`");
    server.tally("add", 1, "-").status(202);
    assert_eq!(
        (send("ask", 1).json(), send("ask", 3).json()),
        (json!({"total": "old-+"}), json!({"sum": "++"}))
    );
    for parts in [&[("key", "2"), ("text", "")][..], &[("note", ""), ("key", "2"), ("text", "")]] {
        server.post("/tally", envelope("urn:tally", "ask", parts)).says("<total>old</total>");
    }
}

#[test]
fn a_retired_process_starts_nothing_and_an_inactive_one_takes_nothing() {
    let server = Server::start(&folder(&counting()));
    server.tally("open", 1, "a").status(202);
    server.request("DELETE", "/api/processes/Taly", &[], "").status(404).says("did you mean `Tally`");
    server.request("DELETE", "/api/deployments/Tally?version=7", &[], "").status(400);
    server.request("DELETE", "/api/processes/Tally", &[], "").status(200);
    let server = server.restart();
    server.tally("open", 2, "").refuses(404, "instanceNotFound");
    server.post("/api/deployments", server.folder.read("config/tally.bpel")).status(201);
    server.tally("open", 2, "").status(202);
    assert_eq!(versions(&server), json!([[1, "active", 2]]));

    server.folder.write("config/deploy.xml", deploy_xml("Tally", "<retired>true</retired>"));
    let server = server.restart();
    server.tally("open", 3, "").refuses(404, "instanceNotFound");
    assert_eq!(server.total(1), "a");
    server.folder.write("config/deploy.xml", deploy_xml("Tally", "<active>false</active>"));
    let server = server.restart();
    server.tally("ask", 1, "").refuses(404, "notFound");
    assert_eq!(server.instances("state=running").len(), 2);
}

#[test]
fn a_bad_deployment_changes_nothing() {
    let server =
        Server::start(folder(&counting()).write("config/millrace.toml", "limits.message_size = '100KiB'"));
    let (good, wsdl) = (bpel::pipeline("Good", ""), wsdl());
    let with_good = |name: &str, content: &[u8]| {
        server.post(
            "/api/deployments",
            zip(&[("good.bpel", good.as_bytes()), ("tally.wsdl", wsdl.as_bytes()), (name, content)]),
        )
    };
    let refusal = with_good("bad.bpel", bpel::pipeline("Bad", "<rethrow/>").as_bytes());
    assert_eq!(refusal.refuses(400, "invalidDeployment").json()["diagnostics"][0]["file"], "bad.bpel");
    with_good("other.bpel", process("Other", &start("open", "yes")).as_bytes())
        .refuses(409, "pathInUse")
        .says("/tally");
    with_good("../outside.xml", b"").status(400);
    let outside = format!("pipeline.dir={}", server.folder.path("config").display());
    with_good("processor.properties", outside.as_bytes()).status(400).says("lies outside");
    with_good("large.xml", &[0; 200_000]).refuses(413, "tooLarge");
    server.post("/api/deployments", "PK").refuses(400, "badRequest");
    server.post("/api/deployments", "").status(400);
    assert_eq!(versions(&server), json!([[1, "active", 0]]));
    server.process("Good", &json!({"a": 1})).status(404);
}

#[test]
fn mistakes_in_the_descriptor_are_named() {
    let cleanup =
        |content: &str| format!("<schedule when='0 0 3 * * ?'><cleanup>{content}</cleanup></schedule>");
    for (content, message) in [
        ("<property name='mr:keyRetention'>always</property>".into(), "auto, untilDeleted or untilEnd"),
        ("<property name='keyRetention'>auto</property>".into(), "in the namespace urn:millrace:bpel"),
        ("<property name='mr:earlyMessageWait'>soon</property>".into(), "must be a duration"),
        (
            "<cleanup on='success'><category>instance</category></cleanup>".into(),
            "without `variables` and `correlations`",
        ),
        ("<cleanup on='never'/>".into(), "success, failure or always"),
        ("<cleanup>variables</cleanup>".into(), "`variables` does not belong in `cleanup`"),
        ("<cleanup category='variables'/>".into(), "has no attribute `category`"),
        ("<cleanup><filter>status=completed</filter></cleanup>".into(), "`filter` does not belong"),
        (
            "<schedule when='0 0 3 * * ?'><filter>started&lt;1d</filter><cleanup/></schedule>".into(),
            "`filter` does not belong",
        ),
        (cleanup("<filters>started&lt;1d</filters>"), "`filters` does not belong"),
        (cleanup("<filter/>"), "is not supported"),
        ("<retired>soon</retired>".into(), "true or false"),
        ("<schedule when='daily'/>".into(), "cron expression"),
        (cleanup("<filter>pid=7</filter>"), "the filter `pid=7` is not supported"),
        (cleanup("<filter>last-active&lt;20271231</filter>"), "is not supported"),
        ("<provide partnerLink='Client'><enableSharing/></provide>".into(), "`mr:listen`"),
    ] {
        let folder = folder(&counting());
        folder
            .write("config/Deploy.XML", deploy_xml("Tally", &content))
            .millrace(&["check", "config"])
            .status(1)
            .says(message);
    }
    let broadcast = folder(&take("add").replace("<receive", "<receive route='all'"));
    broadcast.millrace(&["check", "config"]).status(1).says("`mr:listen`");
}

#[test]
fn a_process_that_is_posted_after_its_retirement_has_the_imports_that_were_last_in_use() {
    let server = Server::start(&folder(&counting()));
    let (process, retired) = (opened(&counting()), deploy_xml("Tally", "<retired>yes</retired>"));
    let post = |wsdl: &str, more: &[(&str, &[u8])]| {
        let files =
            [&[("app\\tally.bpel", process.as_bytes()), ("app\\tally.wsdl", wsdl.as_bytes())], more].concat();
        server.post("/api/deployments", zip(&files)).status(201).json()
    };
    post(&wsdl(), &[]);
    post(&wsdl().replace("/tally", "/bad"), &[]);
    server.tally("open", 1, "").status(202);
    post(&wsdl(), &[]);
    assert_eq!(post(&wsdl(), &[("app/deploy.xml", retired.as_bytes())])["retired"], json!(["Tally"]));
    server.tally("open", 2, "").refuses(404, "instanceNotFound").says("retired");
    assert_eq!(server.restart().post("/api/deployments", &process).json()["processes"][0]["version"], 2);
}

#[test]
fn keys_stay_the_same_when_a_set_lists_its_properties_in_another_order() {
    let text = r#"<vprop:property name="text" type="xsd:string"/><vprop:propertyAlias propertyName="t:text" messageType="t:Entry" part="text"/>"#;
    let folder = folder(&counting());
    folder.replace_in("config/tally.wsdl", "<binding ", &format!("{text}<binding "));
    let server = Server::start(folder.replace_in("config/tally.bpel", "'t:key'", "'t:text t:key'"));
    server.tally("open", 5, "6").status(202);
    server
        .post("/api/deployments", folder.read("config/tally.bpel").replace("t:text t:key", "t:key t:text"))
        .status(201);
    assert_eq!([(5, "6"), (6, "5")].map(|(key, text)| server.tally("open", key, text).status), [409, 202]);
    assert_eq!(server.instances("key=5&key=6").len(), 1);
}

#[test]
fn a_caller_is_not_sent_to_a_soap_port_because_its_callee_is_broken() {
    let invoke = "<invoke partnerLink='Tally' operation='add' inputVariable='entry'/>";
    let folder = folder(&counting());
    folder
        .write("config/tally.bpel", bpel::pipeline("Other", ""))
        .write("config/callee.bpel", opened(&counting()) + "junk");
    let server = Server::start(folder.write("config/p.bpel", process("P", &(start("open", "yes") + invoke))));
    server.logs("invokes the process `Tally`, whose file").post("/api/processes/P/open", "{}").status(404);
}

#[test]
fn what_is_stored_goes_on_when_the_configuration_has_nothing_left() {
    let folder = folder(&counting());
    folder.write("config/deploy.xml", deploy_xml("Memo", "<in-memory>true</in-memory>"));
    let server = Server::start(folder.write(
        "config/z.bpel",
        process("Memo", &[start("open", "yes"), wait("PT1H"), take("add")].concat()),
    ));
    server.tally("open", 1, "a").status(202);
    ["open", "add"].iter().for_each(|it| {
        _ = server.post(&format!("/api/processes/Memo/{it}"), r#"{"key":1,"text":""}"#).status(202)
    });
    folder.write("config/deploy.xml", "<deploy");
    let server = server.restart();
    assert_eq!(server.logs("only what is stored goes on").total(1), "a");
    server.until("/api/dead-letters?process=Memo", |list| list["count"] == 1);
}
