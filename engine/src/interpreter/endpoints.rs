//! Endpoint references: a `sref:service-ref` around a WS-Addressing `EndpointReference`.

use std::sync::Arc;

use millrace_xml::{Builder, Document, Name, Node, NodeKind};
use pipelet_api::Text;

use super::variables::Variables;
use crate::data::{Datum, View};
use crate::names::{ADDRESSING, SERVICE_REF, WSDL_SOAP};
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
        self.deployed_address(link, role).map(reference_to)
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

pub(super) fn reference_to(address: &str) -> Arc<Document> {
    let mut builder = Builder::new();
    builder.start_element(Name { namespace: SERVICE_REF, prefix: "sref", local: "service-ref" });
    for local in ["EndpointReference", "Address"] {
        builder.start_element(Name { namespace: ADDRESSING[0], prefix: "wsa", local });
    }
    builder.text(address);
    Arc::new(builder.finish())
}

/// Like ODE, it takes a `soap:address` too, and does without the wrapper.
pub(super) fn address_in(element: View<'_>) -> Result<Text, Fault> {
    let is_addressing =
        |node: &View, local| node.name().local == local && ADDRESSING.contains(&node.name().namespace);
    let is_reference =
        |node: &View| is_addressing(node, "EndpointReference") || node.name().is(WSDL_SOAP, "address");
    if !is_reference(&element) && !element.name().is(SERVICE_REF, "service-ref") {
        return Err(Fault::mismatch("a partner link takes only a sref:service-ref"));
    }
    let unsupported = |cause| Fault::standard("unsupportedReference", cause);
    let reference = std::iter::once(element).chain(element.children()).find(is_reference);
    let reference = reference.ok_or_else(|| unsupported("it holds no WS-Addressing EndpointReference"))?;
    let has_elements = |node: View| node.children().any(|child| child.kind() == NodeKind::Element);
    if reference.children().filter(|child| child.name().local.starts_with("Reference")).any(has_elements) {
        return Err(unsupported("reference parameters cannot be sent"));
    }
    let location = || reference.attributes().find(|attribute| attribute.name().is("", "location"));
    let address = reference.children().find(|child| is_addressing(child, "Address")).or_else(location);
    let address = address.map(|address| Text::from(address.string_value().trim()));
    address.filter(|address| !address.is_empty()).ok_or_else(|| unsupported("it has no address"))
}
