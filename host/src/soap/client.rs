//! Carries an `invoke` to a web service, and its answer back.

use std::sync::OnceLock;

use millrace_engine::{Content, DataType, Fault, Item, Parcel, PartnerCall, Partners, Signature};
use millrace_transport::{Client, Method, Request, Response};
use millrace_xml::Node;
use millrace_xml::soap::{Envelope, ReceivedFault, Version};

use super::Layout;
use crate::settings::Limits;

pub struct SoapClient {
    /// Most runs call nobody.
    http: OnceLock<Client>,
    limits: Limits,
}

impl SoapClient {
    pub fn new(limits: Limits) -> Self {
        Self { http: OnceLock::new(), limits }
    }
}

impl Partners for SoapClient {
    fn call(&self, call: PartnerCall) -> Result<Parcel, Fault> {
        let ((port, url), signature) = (call.destination()?, &call.operation().signature);
        let binding = port.operations.get(&signature.name).cloned().unwrap_or_default();
        let body =
            Layout::of_request(&signature.name, &signature.input, &binding).write(port.version, &call.parcel);
        let action = format!("\"{}\"", binding.action.replace('"', "%22"));
        let with_action = format!("{}; action={action}", port.version.content_type());
        let mut headers = match port.version {
            Version::Soap11 => vec![("Content-Type", port.version.content_type()), ("SOAPAction", &action)],
            Version::Soap12 if binding.action.is_empty() => {
                vec![("Content-Type", port.version.content_type())]
            }
            Version::Soap12 => vec![("Content-Type", &with_action[..])],
        };
        headers.extend(call.idempotency_key.as_deref().map(|key| ("Idempotency-Key", key)));
        let request = Request {
            method: Method::POST,
            url,
            headers: &headers,
            body: body.as_bytes(),
            timeout: call.time_left,
        };
        let http = self.http.get_or_init(|| Client::new(self.limits.message_size));
        let Response { status, content_type, body } = http.send(&request).map_err(Fault::partner_failure)?;

        let document = super::parse(&body, content_type.as_deref(), &self.limits.of_xml());
        let envelope = document.as_ref().map_err(ToString::to_string);
        let envelope =
            envelope.and_then(|document| Envelope::read(document).map_err(|error| error.to_string()));
        if let Some(fault) = envelope.as_ref().ok().and_then(|envelope| envelope.fault()) {
            return Err(named_fault(&fault, signature));
        }
        let failure = |cause| {
            Fault::partner_failure(format_args!("the partner's answer to `{}` {cause}", signature.name))
        };
        match &signature.output {
            _ if !(200..300).contains(&status) => {
                Err(failure(format!("has the HTTP status {status}, and is no SOAP fault")))
            }
            None => Ok(Parcel::default()),
            Some(output) => {
                let envelope = envelope.map_err(|cause| failure(format!("is no SOAP message: {cause}")))?;
                let parcel = Layout::of_response(&signature.name, output, &binding).read(envelope);
                parcel.map_err(|cause| failure(format!("does not fit the WSDL: {cause}")))
            }
        }
    }
}

/// A declared fault is known by its detail. Any other is named after the first element there, or else after its code.
fn named_fault(fault: &ReceivedFault<'_>, signature: &Signature) -> Fault {
    let cause = format!("the partner answered with a fault: {}", fault.reason);
    let mut declared: Vec<_> = signature.faults.iter().collect();
    // Several faults may share a message.
    declared.sort_by_key(|(name, _)| fault.code.as_ref() != Some(name));
    for (name, message) in declared {
        let data = match fault.detail {
            Some(detail) => Layout::of_fault(message).read_from(detail, Vec::new()).ok(),
            None => message.parts.is_empty().then(Parcel::default),
        };
        if let Some(data) = data.filter(|data| !data.0.is_empty() || fault.code.as_ref() == Some(name)) {
            return Fault::new(name.clone(), cause)
                .with_data(DataType::Message(message.name.clone()), data.into_fault_data());
        }
    }
    match (fault.detail.and_then(|detail| detail.child_elements().next()), &fault.code) {
        (Some(element), _) => {
            let (name, data) =
                (element.name().to_qname(), Parcel(vec![Item::element(element)]).into_fault_data());
            Fault::new(name.clone(), cause).with_data(DataType::Value(Content::Element(name)), data)
        }
        (None, Some(code)) => Fault::new(code.clone(), cause),
        (None, None) => Fault::partner_failure(cause),
    }
}
