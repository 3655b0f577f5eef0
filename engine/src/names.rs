//! The namespaces that the engine knows, and help with names that it does not.

use crate::{Problem, Violation};

pub(crate) const BPEL: &str = "http://docs.oasis-open.org/wsbpel/2.0/process/executable";
pub(crate) const PROC: &str = "http://www.eclipse.org/smila/processor";
pub(crate) const REC: &str = pipelet_api::xml::NAMESPACE;
pub(crate) const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";
pub(crate) const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub(crate) const MILLRACE: &str = "urn:millrace:bpel";
pub(crate) const SERVICE_REF: &str = "http://docs.oasis-open.org/wsbpel/2.0/serviceref";
/// WS-Addressing 1.0, and its drafts.
pub(crate) const ADDRESSING: [&str; 3] = [
    "http://www.w3.org/2005/08/addressing",
    "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "http://schemas.xmlsoap.org/ws/2003/03/addressing",
];
pub(crate) const WSDL_SOAP: &str = "http://schemas.xmlsoap.org/wsdl/soap/";
/// BPEL4WS 1.1, and the draft of 2.0.
pub(crate) const EARLIER_BPEL: [&str; 2] = [
    "http://schemas.xmlsoap.org/ws/2003/03/business-process/",
    "http://schemas.xmlsoap.org/ws/2004/03/business-process/",
];
pub(crate) const ODE_EXTENSION: &str = "http://www.apache.org/ode/type/extension";
pub(crate) const ODE_RECOVERY: &str = "http://ode.apache.org/activityRecovery";

pub(crate) fn check_language(language: &str) -> Result<(), Problem> {
    match language {
        "urn:oasis:names:tc:wsbpel:2.0:sublang:xpath1.0" | "http://www.w3.org/TR/1999/REC-xpath-19991116" => {
            Ok(())
        }
        "urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0" => Err(Problem::XPath2),
        other => Err(Violation::Language(other.into()).into()),
    }
}

pub(crate) fn is_web_address(address: &str) -> bool {
    address
        .split_once("://")
        .is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
}

/// The candidate that `wrong` most likely meant. Of dotted names, the last parts count most,
/// without the ending that nearly all classes share.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let last_part =
        |name: &str| name.rsplit('.').next().unwrap_or(name).trim_end_matches("Pipelet").to_lowercase();
    let likeness = |name: &str| {
        let of_last_parts = strsim::normalized_damerau_levenshtein(&last_part(wrong), &last_part(name));
        of_last_parts + strsim::normalized_damerau_levenshtein(wrong, name) / 100.0
    };
    let scored = candidates.into_iter().map(|name| (likeness(name), name));
    scored.filter(|(score, _)| *score > 0.65).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
