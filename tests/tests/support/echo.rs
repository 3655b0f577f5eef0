//! The web service of `tests/files/echo`, which has a port for each SOAP version and style.

use super::server::Server;
use super::{Folder, bpel, repository};

pub const SOAP_11: &str = "http://schemas.xmlsoap.org/soap/envelope/";
pub const SOAP_12: &str = "http://www.w3.org/2003/05/soap-envelope";
/// The address in the WSDL, which a test replaces before anything calls it.
const PLACEHOLDER: &str = "http://127.0.0.1:9";
const IMPORT: &str =
    "<import location='echo.wsdl' namespace='urn:echo' importType='http://schemas.xmlsoap.org/wsdl/'/>";

pub fn envelope(version: &str, body: &str) -> String {
    format!("<s:Envelope xmlns:s='{version}' xmlns:e='urn:echo'><s:Body>{body}</s:Body></s:Envelope>")
}

/// A folder with the service in `config`.
pub fn folder() -> Folder {
    Folder::new().copy(&repository().join("tests/files/echo"), "config").clone()
}

pub fn server() -> Server {
    Server::start(&folder())
}

/// A folder whose `config` has the pipeline `P`, with the service at `url` as its partners `Document` and `Rpc`.
pub fn caller(url: &str, body: &str) -> Folder {
    let declarations = "<partnerLinks><partnerLink name='Document' partnerLinkType='e:Link' partnerRole='document'/>\
        <partnerLink name='Rpc' partnerLinkType='e:Link' partnerRole='rpc'/></partnerLinks>\
        <variables><variable name='say' messageType='e:Say'/><variable name='said' messageType='e:Said'/>\
        <variable name='mixed' messageType='e:Mixed'/><variable name='summary' messageType='e:Summary'/></variables>";
    let pipeline = bpel::pipeline(
        "P",
        &format!("<scope xmlns:e='urn:echo'>{declarations}<sequence>{body}</sequence></scope>"),
    );
    let folder = folder();
    folder.write(
        "config/echo.bpel",
        pipeline.replacen("<partnerLinks>", &format!("{IMPORT}<partnerLinks>"), 1),
    );
    folder.replace_in("config/echo.wsdl", PLACEHOLDER, url).clone()
}

/// Sends the record's `text` to the service, and puts the answer in its place.
pub fn say() -> String {
    let invoke = "<invoke partnerLink='Document' operation='say' inputVariable='say' outputVariable='said'/>";
    bpel::copy(&format!("string({})", bpel::val("text")), "$say.text")
        + invoke
        + &bpel::copy("string($said.text)", &bpel::val("text"))
}
