//! Conversations on the port type of `tests/files/tally`. Each adds the texts that it is sent to a total.

use serde_json::{Value, json};

use super::server::{Answer, Server};
use super::{Folder, repository};

pub const REPLY: &str = "<reply partnerLink='Client' operation='ask' variable='total'/>";

pub fn wsdl() -> String {
    std::fs::read_to_string(repository().join("tests/files/tally/tally.wsdl")).unwrap()
}

/// The partner link `Tally` leads to the process of that name, or else to the WSDL's port.
pub fn process(name: &str, body: &str) -> String {
    format!(
        "<process name='{name}' targetNamespace='urn:tally' xmlns:t='urn:tally'
           xmlns='http://docs.oasis-open.org/wsbpel/2.0/process/executable'
           xmlns:bpel='http://docs.oasis-open.org/wsbpel/2.0/process/executable'>
         <import location='tally.wsdl' namespace='urn:tally' importType='http://schemas.xmlsoap.org/wsdl/'/>
         <partnerLinks><partnerLink name='Client' partnerLinkType='t:Link' myRole='tally'/>
           <partnerLink name='Tally' partnerLinkType='t:Link' partnerRole='tally'/></partnerLinks>
         <variables><variable name='entry' messageType='t:Entry'/><variable name='total' messageType='t:Total'>
           </variable><variable name='sum' type='xsd:string' xmlns:xsd='http://www.w3.org/2001/XMLSchema'><from>''</from></variable></variables>
         <correlationSets><correlationSet name='tally' properties='t:key'/></correlationSets>
         <sequence>{body}</sequence></process>"
    )
}

/// Appends the value of an expression to the total.
pub fn append(expression: &str) -> String {
    format!(
        "<assign><copy><from>concat($sum, {expression})</from><to>$sum</to></copy><copy><from>$sum</from><to>$total.total</to></copy></assign>"
    )
}

fn receive(operation: &str, creates: &str, initiate: &str) -> String {
    format!(
        "<sequence><receive name='{operation}' partnerLink='Client' operation='{operation}' variable='entry' createInstance='{creates}'>\
         <correlations><correlation set='tally' initiate='{initiate}'/></correlations></receive>{}</sequence>",
        append("$entry.text")
    )
}

pub fn start(operation: &str, initiate: &str) -> String {
    receive(operation, "yes", initiate)
}

pub fn take(operation: &str) -> String {
    receive(operation, "no", "no")
}

/// Takes `add` and `ask` for ever.
pub fn counting() -> String {
    let branch = |operation: &str, then: &str| {
        format!(
            "<onMessage partnerLink='Client' operation='{operation}' variable='entry'><correlations><correlation set='tally'/>\
             </correlations><sequence>{}{then}</sequence></onMessage>",
            append("$entry.text")
        )
    };
    format!(
        "<while><condition>true()</condition><pick>{}{}</pick></while>",
        branch("add", ""),
        branch("ask", REPLY)
    )
}

pub fn wait(duration: &str) -> String {
    format!("<wait><for>'{duration}'</for></wait>")
}

/// A folder whose `config` has the process `Tally`, which runs `body` after `open`.
pub fn folder(body: &str) -> Folder {
    Folder::new().write("config/tally.wsdl", wsdl()).write("config/tally.bpel", opened(body)).clone()
}

pub fn opened(body: &str) -> String {
    process("Tally", &(start("open", "yes") + body))
}

impl Server {
    pub fn tally(&self, operation: &str, key: impl Into<Value>, text: &str) -> Answer {
        self.post(
            &format!("/api/processes/Tally/{operation}"),
            json!({"key": key.into(), "text": text}).to_string(),
        )
    }

    pub fn tally_once(&self, operation: &str, key: u32, text: &str, idempotency_key: &str) -> Answer {
        let (path, body) = (format!("/api/processes/Tally/{operation}"), json!({"key": key, "text": text}));
        self.request("POST", &path, &[("Idempotency-Key", idempotency_key)], body.to_string())
    }

    #[track_caller]
    pub fn total(&self, key: u32) -> Value {
        self.tally("ask", key, "").status(200).json()["total"].clone()
    }

    pub fn instances(&self, query: &str) -> Vec<Value> {
        self.get(&format!("/api/instances?{query}")).status(200).json()["instances"]
            .as_array()
            .unwrap()
            .clone()
    }
}

/// The body of an rpc call with these parts.
pub fn envelope(namespace: &str, operation: &str, parts: &[(&str, &str)]) -> String {
    let parts = String::from_iter(parts.iter().map(|(name, value)| format!("<{name}>{value}</{name}>")));
    super::echo::envelope(
        super::echo::SOAP_11,
        &format!("<m:{operation} xmlns:m='{namespace}'>{parts}</m:{operation}>"),
    )
}
