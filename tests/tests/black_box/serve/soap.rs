//! SOAP and JSON requests to a process.

use serde_json::json;

use crate::support::echo::{self, SOAP_11, SOAP_12, envelope};
use crate::support::server::Server;
use crate::support::utf16;

fn say(version: &str, text: &str) -> String {
    envelope(version, &format!("<e:say>{text}</e:say>"))
}

fn with_header(envelope: &str, header: &str) -> String {
    envelope.replace("<s:Body>", &format!("<s:Header>{header}</s:Header><s:Body>"))
}

#[test]
fn a_request_is_answered_in_its_own_version() {
    let server = echo::server();
    for (version, media_type) in [(SOAP_11, "text/xml"), (SOAP_12, "application/soap+xml")] {
        let answer = server.post("/echo", say(version, "a &amp; &lt;b>"));
        answer.status(200).says(version).says(">you said a &amp; &lt;b&gt;</said></soap:Body>");
        assert_eq!(answer.content_type, format!("{media_type}; charset=utf-8"));
    }
}

#[test]
fn rpc_parts_have_accessors_and_may_lie_in_the_header() {
    let call = "<r:mix xmlns:r='urn:rpc'><flag>1</flag><count>12</count><point><e:x>3</e:x></point></r:mix>";
    let request = with_header(&envelope(SOAP_11, call), "<e:session s:mustUnderstand='1'>abc</e:session>");
    let (server, expected) = (
        echo::server(),
        r#"<m:mixResponse xmlns:m="urn:rpc"><count>12</count><text>false 3 abc</text></m:mixResponse>"#,
    );
    server.post("/rpc", &request).status(200).says(expected);
    server
        .post("/rpc", request.replace("<flag>1</flag>", ""))
        .status(500)
        .says("soap:Client")
        .says("lacks its part `flag`");
    server.post("/rpc", request.replace("<flag>", "<more/><flag>")).status(500).says("`more` is no part");
}

#[test]
fn a_body_is_read_in_the_encoding_that_it_has() {
    let (server, request) = (echo::server(), say(SOAP_11, "é"));
    let latin: Vec<_> = request.chars().map(|character| character as u8).collect();
    server
        .request("POST", "/echo", &[("Content-Type", "text/xml; charset=\"ISO-8859-1\"")], latin)
        .says("you said é");
    server
        .request("POST", "/echo", &[("Content-Type", "text/xml; charset=utf-16")], utf16(&request))
        .says("you said é");
    let utf8 = [("Content-Type", "text/xml; charset=utf-8")];
    server
        .request("POST", "/echo", &utf8, format!("<?xml version='1.0' encoding='ISO-8859-1'?>{request}"))
        .says("you said é");
    server.request("POST", "/echo", &utf8, b"<a>\xe9</a>").status(400).says("cannot be read as utf-8");
    server.post("/echo/", format!("\u{feff}{request}\r\n")).says("you said é");
}

#[test]
fn a_fault_has_its_name_and_its_data() {
    let server = echo::server();
    server
        .post("/echo", say(SOAP_11, "refuse"))
        .status(500)
        .says(">fault:refused</faultcode>")
        .says("<detail><why xmlns=\"urn:echo\">asked to</why>");
    server
        .post("/echo", say(SOAP_12, "throw"))
        .status(500)
        .says("soap:Receiver")
        .says("fault:broken")
        .says("you said throw</said></soap:Detail>");
}

#[test]
fn a_one_way_message_is_accepted_and_its_fault_is_logged() {
    let server = echo::server();
    assert_eq!(server.post("/echo", envelope(SOAP_11, "<e:tell/>")).status(202).body, "");
    server.logs("Echo: the instance 1 ended in the fault told");
}

#[test]
fn a_bad_request_is_the_senders_fault() {
    let server = echo::server();
    server.post("/echo", "<a>").status(400).says("soap:Client").says("not well-formed XML");
    server.post("/echo", "<a/>").status(500).says("soap:VersionMismatch");
    server.post("/echo", say(SOAP_11, &"<a>".repeat(300))).status(400).says("256");
    server
        .post("/echo", envelope(SOAP_11, "<e:shout/>"))
        .status(500)
        .says("soap:Client")
        .says("send one of `{urn:echo}say`, `{urn:echo}tell`");
    server.post("/echo", envelope(SOAP_12, "")).status(400).says("soap:Sender");
    server
        .post("/echo", with_header(&say(SOAP_11, "x"), "<e:x s:mustUnderstand='1'/>"))
        .status(500)
        .says("soap:MustUnderstand");
    server
        .post("/echo", with_header(&say(SOAP_11, "x"), "<e:x s:mustUnderstand='1' s:actor='urn:other'/>"))
        .status(200);
    server.get("/echo").refuses(405, "methodNotAllowed");
}

#[test]
fn an_external_entity_is_never_loaded() {
    let server = echo::server();
    let file = server.folder.write("private.txt", "hidden words").path("private.txt");
    let answer = server.post(
        "/echo",
        format!("<!DOCTYPE x [<!ENTITY e SYSTEM 'file://{}'>]>{}", file.display(), say(SOAP_11, "&e;")),
    );
    assert!(!answer.status(400).body.contains("hidden words"));
}

#[test]
fn the_wsdl_points_at_this_server() {
    let server = echo::server();
    let wsdl = server.get("/echo?WSDL");
    wsdl.status(200)
        .says(&format!("location=\"{}/rpc12\"", server.url()))
        .says(&format!("schemaLocation=\"{}/echo?wsdl=1\"", server.url()));
    server.get("/echo?wsdl=1").says("name=\"Point\"");
    server.get("/echo?wsdl=2").status(404);
}

#[test]
fn any_operation_takes_json() {
    let server = echo::server();
    let call = |operation, body: &str| server.post(&format!("/api/processes/Echo/{operation}"), body);
    let mixed = r#"{"count":123456789012345678,"flag":false,"point":"<p><x xmlns='urn:echo'>3</x></p>","session":"<session xmlns='urn:echo'>s</session>"}"#;
    assert_eq!(call("mix", mixed).body, r#"{"count":123456789012345678,"text":"true 3 s"}"#);
    let refusal = call("say", r#"{"text":"<say xmlns='urn:echo'>refuse</say>"}"#);
    assert_eq!(
        refusal.refuses(500, "refused").json()["data"],
        json!({"why": "<why xmlns=\"urn:echo\">asked to</why>"})
    );
    call("tell", r#"{"text":"<tell xmlns='urn:echo'/>"}"#).status(202);
    call("say", r#"{"text":"<tell/>"}"#).status(400).says("must be the element `{urn:echo}say`");
    call("say", r#"{"text":"<say"}"#).status(400).says("not well-formed");
    call("say", "{}").status(400).says("the part `text` is missing");
    call("mix", &mixed.replace("{\"count", "{\"more\":1,\"count")).status(400).says("no part `more`");
    call("mix", &mixed.replace("123456789012345678", "\"n/a\"")).status(400).says("`count` must be a number");
    call("mix", &mixed.replace("false", "\"no\"")).status(400).says("`flag` must be a Boolean");
    call("sya", "{}").refuses(404, "notFound").says("did you mean `say`?");
    assert_eq!(
        server.get("/api/processes").json()["processes"][0]["operations"][2]["parts"],
        json!(["count", "flag", "point", "session"])
    );
}

#[test]
fn deploy_xml_chooses_the_ports() {
    let provide = |link, port| {
        format!("<provide partnerLink='{link}'><service name='e:Echo' port='{port}'/></provide>")
    };
    let descriptor = |ports: &str| {
        format!(
            "<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03' xmlns:e='urn:echo'><process name='e:Echo'>{ports}</process></deploy>"
        )
    };
    let folder = echo::folder();
    let server = Server::start(folder.write("config/deploy.xml", descriptor(&provide("Rpc", "Rpc12"))));
    assert_eq!([server.get("/rpc?wsdl").status, server.get("/rpc12?wsdl").status], [404, 200]);
    assert!(!server.get("/rpc12?wsdl").body.contains("<port name=\"Rpc11\""));
    for (port, message) in [
        ("Rpc13", "no WSDL here defines the port `Rpc13`"),
        ("Document11", "not of the partner link's port type"),
    ] {
        folder
            .write("config/deploy.xml", descriptor(&provide("Rpc", port)))
            .millrace(&["check", "config"])
            .status(1)
            .says(message)
            .says("deploy.xml:1:");
    }
    echo::folder()
        .replace_in("config/echo.wsdl", "literal", "encoded")
        .millrace(&["check", "config"])
        .status(1)
        .says("SOAP encoding");
}
