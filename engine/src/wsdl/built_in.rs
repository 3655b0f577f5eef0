//! SMILA's `processor.wsdl` and `record.xsd`, which need no file.

use millrace_xml::QName;

use super::interface::Declared;
use super::{Content, Definitions};
use crate::names::{PROC, REC};

pub(super) const FILES: &str = "processor.wsdl record.xsd";

pub(crate) fn processor_message() -> QName {
    QName::new(PROC, "ProcessorMessage")
}

/// The name of the fault that a pipelet's error is, and of the element that holds its cause.
pub(crate) fn pipelet_error() -> QName {
    QName::new(PROC, "pipeletError")
}

impl Definitions {
    pub(super) fn add_built_in(&mut self) {
        let (proc, rec) = (|local| QName::new(PROC, local), |local| QName::new(REC, local));
        let elements = ["Record", "RecordList", "Map", "Seq", "Val"].map(rec);
        for element in elements.into_iter().chain([proc("ReqId"), pipelet_error()]) {
            self.elements.entry(element).or_default();
        }
        let parts = [("id", proc("ReqId")), ("records", rec("RecordList"))];
        let parts = parts.map(|(part, name)| (part.into(), Content::Element(name)));
        self.messages.insert(processor_message(), parts.into());
        // SMILA's file names this message as the fault of `process`, but does not define it.
        self.messages.entry(proc("ProcessorException")).or_default();
        let process = Declared {
            name: "process".into(),
            input: processor_message(),
            output: Some(processor_message()),
            faults: vec![("ex".into(), proc("ProcessorException"))],
        };
        self.port_types.entry(proc("ProcessorPortType")).or_insert(vec![process]);
        let roles = vec![("service".into(), proc("ProcessorPortType"))];
        self.partner_link_types.entry(proc("ProcessorPartnerLinkType")).or_insert(roles);
    }
}
