//! Endpoint references: a `sref:service-ref` around a WS-Addressing `EndpointReference`.

use std::sync::Arc;

use millrace_xml::{Builder, Document, Name, Node};
use pipelet_api::Text;

use super::variables::Variables;
use crate::data::{Datum, View};
use crate::names::{ADDRESSING, SERVICE_REF};
use crate::program::PartnerLinkId;
use crate::{Fault, Role};

impl Variables<'_> {
    /// What a `from` gives for a role of a partner link.
    pub(super) fn reference(self, link: PartnerLinkId, role: Role) -> Result<Arc<Document>, Fault> {
        let declared = self.program().partner_link(link);
        if let (Role::Partner, Some(Datum::Element(assigned))) =
            (role, declared.slot.map(|slot| self.get(slot)))
        {
            return Ok(Arc::clone(assigned));
        }
        let mut builder = Builder::new();
        builder.start_element(Name { namespace: SERVICE_REF, prefix: "sref", local: "service-ref" });
        for local in ["EndpointReference", "Address"] {
            builder.start_element(Name { namespace: ADDRESSING, prefix: "wsa", local });
        }
        builder.text(self.deployed_address(link, role)?);
        Ok(Arc::new(builder.finish()))
    }

    /// The partner's address, if it is not the deployed one.
    pub(super) fn reassigned_address(self, link: PartnerLinkId) -> Result<Option<Text>, Fault> {
        let deployed = self.deployed_address(link, Role::Partner);
        let Some(assigned) = self.program().partner_link(link).slot.and_then(|slot| View::of(self.get(slot)))
        else {
            return deployed.map(|_| None);
        };
        Ok(Some(address_in(assigned)?).filter(|address| Some(address.as_str()) != deployed.ok()))
    }

    fn deployed_address(&self, link: PartnerLinkId, role: Role) -> Result<&str, Fault> {
        let link = self.program().partner_link(link);
        link.side(role).and_then(|side| side.address.as_deref()).ok_or_else(|| {
            Fault::standard(
                "uninitializedPartnerRole",
                format_args!("the partner link `{}` has no address", link.name),
            )
        })
    }
}

/// ODE's files often leave the wrapper out.
pub(super) fn address_in(element: View<'_>) -> Result<Text, Fault> {
    let is_reference = |node: &View| node.name().is(ADDRESSING, "EndpointReference");
    if !is_reference(&element) && !element.name().is(SERVICE_REF, "service-ref") {
        return Err(Fault::mismatch("a partner link takes only a sref:service-ref"));
    }
    let reference = std::iter::once(element).chain(element.children()).find(is_reference);
    let address = reference
        .and_then(|reference| reference.children().find(|child| child.name().is(ADDRESSING, "Address")));
    let address = address
        .map(|address| Text::from(address.string_value().trim()))
        .filter(|address| !address.is_empty());
    address.ok_or_else(|| {
        Fault::standard(
            "unsupportedReference",
            "only a WS-Addressing 1.0 EndpointReference with an Address is understood",
        )
    })
}
