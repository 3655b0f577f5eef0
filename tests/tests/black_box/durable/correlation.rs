//! The outcomes that IBM's technote on correlation sets gives for its order process.

use serde_json::{Value, json};

use crate::support::server::{Answer, Server};
use crate::support::{Folder, example, tally};

const LOGIN: [&str; 3] = ["enterLoginData", "name", "customer"];
const PRODUCT: [&str; 3] = ["enterProductData", "product", "customer"];
const SHIPMENT: [&str; 3] = ["receiveShipmentAck", "tracking", "shipment"];

/// Each state follows from the one before, by the next of the three messages.
const A: usize = 1;
const B: usize = 2;
const F: usize = 3;
const LOGIN_TAKEN: &str = "running finished waiting inactive";
const PRODUCT_TAKEN: &str = "running waiting finished inactive";
const BOTH_TAKEN: &str = "running finished finished waiting";
const FINISHED: &str = "completed finished finished finished";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Protocol {
    Json,
    Soap,
}

#[derive(Clone, Copy, Debug)]
enum Interlude {
    None,
    Crash,
    NewVersion,
}

struct Shop(Server, Protocol);

impl Shop {
    fn send(&self, [operation, part, port]: [&str; 3], order: &str) -> Answer {
        match self.1 {
            Protocol::Json => self.0.post(
                &format!("/api/processes/orderProcess/{operation}"),
                json!({"orderNo": order, part: "x"}).to_string(),
            ),
            Protocol::Soap => {
                let body =
                    tally::envelope("urn:example:orders", operation, &[("orderNo", order), (part, "x")]);
                self.0.request("POST", &format!("/orders/{port}"), &[("Content-Type", "text/xml")], body)
            }
        }
    }

    /// `accepted`, or the name of the fault.
    fn outcome(&self, message: [&str; 3], order: &str) -> &'static str {
        let answer = self.send(message, order);
        let (status, code, text, legacy) = match answer.body.contains("eventUnknown") {
            _ if answer.status == 202 => return "accepted",
            true => (409, "eventUnknown", "Event unknown", "BPEE0037E"),
            false => (404, "instanceNotFound", "Instance not found", "ILMC0006W"),
        };
        answer.says(text).says(legacy).says(order);
        match self.1 {
            Protocol::Json => answer.refuses(status, code),
            Protocol::Soap => answer.status(500).says(":Client").says(code),
        };
        code
    }

    fn holder(&self, order: &str) -> Option<Value> {
        let mut found = self.0.instances(&format!("key={order}"));
        assert!(found.len() <= 1, "{found:?}");
        Some(self.0.get(&format!("/api/instances/{}", found.pop()?["id"])).json())
    }

    /// That of the instance, and then of its three receives.
    fn state(&self, order: &str) -> String {
        let Some(instance) = self.holder(order) else { return "none".into() };
        let receives = instance["activities"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["name"].as_str().unwrap().starts_with("Get"));
        Vec::from_iter([&instance].into_iter().chain(receives).map(|it| it["state"].as_str().unwrap()))
            .join(" ")
    }
}

fn play(protocol: Protocol, interlude: Interlude) {
    // The case, the state of its order, the message, whether that is for the same order, and the outcome.
    let cases = [
        (1, A, LOGIN, true, "eventUnknown", LOGIN_TAKEN),
        (2, A, LOGIN, false, "accepted", LOGIN_TAKEN),
        (3, A, PRODUCT, true, "accepted", BOTH_TAKEN),
        (4, A, PRODUCT, false, "accepted", PRODUCT_TAKEN),
        (5, A, SHIPMENT, true, "accepted", LOGIN_TAKEN),
        (6, A, SHIPMENT, false, "instanceNotFound", "none"),
        (7, B, LOGIN, true, "eventUnknown", BOTH_TAKEN),
        (8, B, LOGIN, false, "accepted", LOGIN_TAKEN),
        (9, B, PRODUCT, true, "eventUnknown", BOTH_TAKEN),
        (10, B, PRODUCT, false, "accepted", PRODUCT_TAKEN),
        (11, B, SHIPMENT, true, "accepted", FINISHED),
        (12, B, SHIPMENT, false, "instanceNotFound", "none"),
        (13, F, LOGIN, true, "eventUnknown", FINISHED),
        (14, F, LOGIN, false, "accepted", LOGIN_TAKEN),
        (15, F, PRODUCT, true, "eventUnknown", FINISHED),
        (16, F, PRODUCT, false, "accepted", PRODUCT_TAKEN),
        (17, F, SHIPMENT, true, "eventUnknown", FINISHED),
        (18, F, SHIPMENT, false, "instanceNotFound", "none"),
    ];
    let mut shop = Shop(Server::start(Folder::new().copy(example("orders").as_ref(), "config")), protocol);
    let state_of = |state: usize| [LOGIN_TAKEN, BOTH_TAKEN, FINISHED][state - 1];
    for (case, state) in cases.iter().map(|case| (case.0, case.1)).chain([(19, F)]) {
        for message in &[LOGIN, PRODUCT, SHIPMENT][..state] {
            shop.send(*message, &format!("Order{case}")).status(202);
        }
        assert_eq!(shop.state(&format!("Order{case}")), state_of(state), "C0");
    }
    match interlude {
        Interlude::None => {}
        Interlude::Crash => shop.0 = shop.0.restart(),
        Interlude::NewVersion => {
            let next = shop.0.folder.read("config/orderProcess.bpel").replace("</flow>", "</flow><empty/>");
            assert_eq!(
                shop.0.post("/api/deployments", next).status(201).json()["processes"][0]["version"],
                2
            );
        }
    }
    for (case, state, message, is_same, outcome, afterwards) in cases {
        let (own, other) = (format!("Order{case}"), format!("Other{case}"));
        let order = if is_same { &own } else { &other };
        let before = shop.holder(&own);
        assert_eq!((shop.outcome(message, order), &shop.state(order)[..]), (outcome, afterwards), "C{case}");
        if outcome != "accepted" || !is_same {
            assert_eq!((shop.holder(&own), &shop.state(&own)[..]), (before, state_of(state)), "C{case}");
        }
    }
    assert_eq!((shop.outcome(PRODUCT, "Order5"), &shop.state("Order5")[..]), ("accepted", FINISHED), "C5");
    let finished = shop.holder("Order19").unwrap()["id"].clone();
    shop.send(LOGIN, "Order19").says(&format!("the instance {finished} ")).says("completed");
    shop.0.request("DELETE", &format!("/api/instances/{finished}"), &[], "").status(200);
    assert_eq!(
        (shop.outcome(LOGIN, "Order19"), &shop.state("Order19")[..]),
        ("accepted", LOGIN_TAKEN),
        "C19"
    );
}

#[test]
fn c0_to_c19_hold_in_json_and_soap() {
    [Protocol::Json, Protocol::Soap].into_iter().for_each(|protocol| play(protocol, Interlude::None));
}

#[test]
fn c20_they_hold_across_a_crash() {
    [Protocol::Json, Protocol::Soap].into_iter().for_each(|protocol| play(protocol, Interlude::Crash));
}

#[test]
fn c20_they_hold_across_a_new_version() {
    [Protocol::Json, Protocol::Soap].into_iter().for_each(|protocol| play(protocol, Interlude::NewVersion));
}

#[test]
fn a_query_in_the_older_spelling_starts_above_the_parts_element() {
    let folder = Folder::new();
    folder.copy(example("orders").as_ref(), "config");
    let types = r#"<types><xsd:schema targetNamespace="urn:example:orders"><xsd:element name="ack" type="xsd:anyType"/></xsd:schema></types>"#;
    folder
        .replace_in(
            "config/orders.wsdl",
            r#"<message name="personalData">"#,
            &format!(r#"{types}<message name="personalData">"#),
        )
        .replace_in(
            "config/orders.wsdl",
            r#"name="tracking" type="xsd:string""#,
            r#"name="tracking" element="o:ack""#,
        )
        .replace_in(
            "config/orders.wsdl",
            r#""o:shipmentAck" part="orderNo" query="""#,
            r#""o:shipmentAck" part="tracking" query="/o:ack/no""#,
        )
        .replace_in(
            "config/orderProcess.bpel",
            "<flow>",
            r#"<flow xmlns:wpc="urn:wpc" wpc:id="2" wpc:displayName="both">"#,
        );
    let shop = Shop(Server::start(&folder), Protocol::Json);
    [LOGIN, PRODUCT].into_iter().for_each(|message| _ = shop.send(message, "7").status(202));
    let ack = |content| json!({"orderNo": "", "tracking": format!("<o:ack xmlns:o='urn:example:orders'>{content}</o:ack>")});
    shop.0
        .post("/api/processes/orderProcess/receiveShipmentAck", ack("").to_string())
        .refuses(400, "badRequest");
    shop.0.post("/api/processes/orderProcess/receiveShipmentAck", ack("<no>7</no>").to_string()).status(202);
    assert_eq!(shop.state("7"), FINISHED);
}
