//! `invoke` of web services, and pipelines that wait.

use std::net::TcpListener;
use std::sync::Barrier;

use serde_json::json;

use crate::support::bpel::*;
use crate::support::echo::{self, SOAP_11, caller, envelope, say};
use crate::support::partner::Partner;
use crate::support::server::Server;
use crate::support::{Folder, Outcome, run};

fn call(folder: &Folder, text: &str) -> Outcome {
    folder.run_records("P", json!({"text": text}).to_string(), &["--config", "config"])
}

fn bind(folder: &Folder, link: &str, port: &str) {
    let binding = format!("<invoke partnerLink='{link}'><service name='e:Echo' port='{port}'/></invoke>");
    folder.write("config/deploy.xml", format!("<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03' xmlns:e='urn:echo'><process name='P'>{binding}</process></deploy>"));
}

fn said() -> String {
    envelope(SOAP_11, "<e:said>fine</e:said>")
}

#[test]
fn each_version_and_style_reaches_a_service() {
    let service = echo::server();
    let fill = [
        ("7", "count"),
        ("true()", "flag"),
        ("<literal><any><e:x>3</e:x></any></literal>", "point"),
        ("'s'", "session"),
    ];
    let mix = String::from_iter(fill.map(|(value, part)| copy(value, &format!("$mixed.{part}"))))
        + "<invoke partnerLink='Rpc' operation='mix' inputVariable='mixed' outputVariable='summary'/>"
        + &copy("concat($summary.count, ' ', $summary.text)", &val("text"));
    for (body, link, expected) in [(say(), "Document", "you said <é>"), (mix, "Rpc", "7 false 3 s")] {
        for version in ["11", "12"] {
            let folder = caller(&service.url(), &body);
            bind(&folder, link, &format!("{link}{version}"));
            assert_eq!(call(&folder, "<é>").status(0).column("text"), [expected]);
            assert_eq!(Server::start(&folder).process("P", &json!({"text": "<é>"})).json()["text"], expected);
        }
    }
}

#[test]
fn the_action_goes_where_its_version_has_it() {
    let partner = Partner::answering(200, &said());
    let folder = caller(&partner.url, &say());
    call(&folder, "x").status(0);
    assert!(
        partner
            .next_request()
            .contains("content-type: text/xml; charset=utf-8\r\nsoapaction: \"urn:say\"\r\n")
    );
    bind(&folder, "Document", "Document12");
    call(&folder, "x").status(0);
    assert!(
        partner
            .next_request()
            .contains("content-type: application/soap+xml; charset=utf-8; action=\"urn:say\"\r\n")
    );
}

#[test]
fn a_partners_fault_is_caught_by_its_name_with_its_data() {
    let handlers = format!(
        "<faultHandlers><catch faultName='e:refused' faultVariable='f' faultMessageType='e:Refusal'>{}</catch>\
         <catch faultName='e:said' faultVariable='f' faultElement='e:said'>{}</catch></faultHandlers>",
        copy("string($f.why)", &val("text")),
        copy("concat('undeclared: ', $f)", &val("text"))
    );
    let service = echo::server();
    let folder = caller(&service.url(), &format!("<scope>{handlers}<sequence>{}</sequence></scope>", say()));
    for port in ["Document11", "Document12"] {
        bind(&folder, "Document", port);
        assert_eq!(call(&folder, "refuse").column("text"), ["asked to"]);
        assert_eq!(call(&folder, "throw").column("text"), ["undeclared: you said throw"]);
    }
}

#[test]
fn an_answer_that_means_nothing_is_an_activity_failure() {
    for (status, body, cause) in [
        (503, "busy".into(), "HTTP status 503"),
        (302, String::new(), "HTTP status 302"),
        (200, "<html>".into(), "is no SOAP message"),
        (200, envelope(SOAP_11, "<e:other/>"), "does not fit the WSDL"),
        (200, said() + &" ".repeat(1000), "limits.message_size"),
    ] {
        let partner = Partner::answering(status, &body);
        call(caller(&partner.url, &say()).write("config/millrace.toml", "limits.message_size = 999"), "x")
            .status(1)
            .says("activityFailure in P/invoke@")
            .says(cause);
    }
}

#[test]
fn a_silent_partner_costs_the_timeout_and_its_password_is_not_shown() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = caller(&format!("http://me:sesame@{}", silent.local_addr().unwrap()), &say());
    let outcome = call(folder.write("config/processor.properties", "pipeline.timeout=0.2"), "x");
    assert!(!outcome.status(1).says("timeout").stderr.contains("sesame"));
}

#[test]
fn parallel_branches_call_at_the_same_time() {
    let all_here = Barrier::new(20);
    let partner = Partner::new(move || {
        all_here.wait();
        (200, said())
    });
    let body = for_range("yes", "1", "20", &say());
    assert_eq!(call(&caller(&partner.url, &body), "x").column("text"), ["fine"]);
    let waiting = caller(&partner.url, &format!("<wait><for>'PT0S'</for></wait>{body}"));
    assert_eq!(Server::start(&waiting).process("P", &json!({"text": "x"})).json()["text"], "fine");
}

#[test]
fn an_alarm_gives_up_on_a_slow_partner() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let handlers = format!(
        "<faultHandlers><catchAll>{}</catchAll></faultHandlers>\
         <eventHandlers><onAlarm><for>'PT0.05S'</for><scope><throw faultName='e:late'/></scope></onAlarm></eventHandlers>",
        set("text", "gave up")
    );
    let folder = caller(
        &format!("http://{}", silent.local_addr().unwrap()),
        &format!("<scope>{handlers}<sequence>{}</sequence></scope>", say()),
    );
    assert_eq!(call(&folder, "x").status(0).column("text"), ["gave up"]);
}

#[test]
fn a_process_beside_it_that_provides_the_service_is_called_directly() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = caller(&format!("http://{}", silent.local_addr().unwrap()), &say());
    bind(&folder, "Document", "Document11");
    let provider = "<process name='Echo'><provide partnerLink='Document'><service name='e:Echo' port='Document11'/></provide></process></deploy>";
    folder
        .replace_in("config/deploy.xml", "</deploy>", provider)
        .write("config/provider.bpel", echo::folder().read("config/echo.bpel"));
    assert_eq!(call(&folder, "x").column("text"), ["you said x"]);
    call(&folder, "refuse").status(1).says("refused in Echo/reply");
    assert_eq!(Server::start(&folder).process("P", &json!({"text": "x"})).json()["text"], "you said x");
}

#[test]
fn a_pipelets_error_can_be_caught_with_its_cause() {
    let catch = format!(
        "<catch faultName='proc:pipeletError' faultVariable='why' faultElement='proc:pipeletError'>{}</catch>",
        copy("string($why)", &val("note"))
    );
    let body = format!("<scope><faultHandlers>{catch}</faultHandlers>{}</scope>", probe("fail", "bad"));
    let records = "{\"_recordid\":\"bad\",\"note\":\"\"}\n{\"_recordid\":\"good\",\"note\":\"\"}";
    assert_eq!(run(&body, records, &[]).status(0).column("note"), ["asked to fail", ""]);
}

#[test]
fn under_run_nobody_sends_a_second_message() {
    run(&(reply("request") + &RECEIVE.replace("yes", "no")), "{}", &[])
        .status(1)
        .says("a message that nothing in this call sends");
}
