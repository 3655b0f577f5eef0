//! Properties, partner links, validation and style sheets.

use super::rig::*;

fn assign(copies: &[(&str, &str)]) -> String {
    format!(
        "<assign>{}</assign>",
        String::from_iter(copies.iter().map(|(from, to)| format!("<copy>{from}{to}</copy>")))
    )
}

#[test]
fn properties_are_read_and_written_through_their_aliases() {
    let copy =
        assign(&[("<from variable='in' property='t:value'/>", "<to variable='item' property='t:sku'/>")]);
    assert_eq!(
        trace_of(
            &(copy
                + &show(
                    "concat(bpel:getVariableProperty('item', 't:sku'), bpel:getVariableProperty('in', 't:key') + 1)"
                ))
        ),
        "v2 END"
    );
    let without = assign(&[("<from><literal><t:item/></literal></from>", "<to variable='item'/>")]);
    assert_eq!(
        trace_of(&(without + &show("bpel:getVariableProperty('item', 't:sku')"))),
        "!selectionFailure"
    );
}

fn reference(content: &str) -> String {
    format!(
        "<from><literal><s:service-ref xmlns:s='http://docs.oasis-open.org/wsbpel/2.0/serviceref'>{content}</s:service-ref></literal></from>"
    )
}

#[test]
fn an_assigned_partner_link_leads_elsewhere() {
    let to = "<to partnerLink='L'/>";
    let elsewhere = reference(
        "<EndpointReference xmlns='http://www.w3.org/2005/08/addressing'><Address> urn:far </Address></EndpointReference>",
    );
    assert_eq!(
        Rig::after_start(&(assign(&[(&elsewhere, to)]) + CALL)).calls[0].1.as_deref(),
        Some("urn:far")
    );
    assert_eq!(
        Rig::after_start(&(assign(&[("<from partnerLink='L' endpointReference='myRole'/>", to)]) + CALL))
            .calls[0]
            .1
            .as_deref(),
        Some("urn:Own")
    );
    let soap_address =
        reference("<address xmlns='http://schemas.xmlsoap.org/wsdl/soap/' location='http://far'/>");
    for as_in_ode in ["<from>' http://far '</from>", &soap_address] {
        assert_eq!(
            Rig::after_start(&(assign(&[(as_in_ode, to)]) + CALL)).calls[0].1.as_deref(),
            Some("http://far")
        );
    }
    let with_parameters =
        elsewhere.replace("</Address>", "</Address><ReferenceParameters><t:other/></ReferenceParameters>");
    for unsupported in [reference("<t:unknown/>"), with_parameters] {
        assert_eq!(trace_of(&assign(&[(&unsupported, to)])), "!unsupportedReference");
    }
    assert_eq!(trace_of(&assign(&[("<from>$item</from>", to)])), "!mismatchedAssignmentFailure");
    let undone = scope(&[
        &catch_all("<empty/>"),
        &assign(&[(&elsewhere, to), ("<from>$got.key</from>", "<to>$n</to>")]),
    ]);
    assert_eq!(Rig::after_start(&(undone + CALL)).calls[0].1, None);
}

#[test]
fn a_partner_without_an_address_cannot_be_invoked() {
    let mut rig = Rig::new(&process(&sequence(&[START, CALL])));
    rig.program.partner_links[0].partner.as_mut().unwrap().address = None;
    assert_eq!(rig.begin("start", "1", "v").trace(), "!uninitializedPartnerRole");
}

#[test]
fn a_failed_validation_undoes_the_assign() {
    let validated = |count| copy(count, "$item/t:count").replace("<assign", "<assign validate='yes'");
    let tried = |count| scope(&[&catch_all(&log("invalid")), &validated(count)]) + &show("$item");
    assert_eq!(trace_of(&(tried("9") + &tried("10"))), "9 invalid 9 END");
    assert_eq!(trace_of("<validate variables='in item n'/>"), "END");
    assert_eq!(trace_of(&(copy("'x'", "$in.key") + "<validate variables='in'/>")), "!invalidVariables");
    assert_eq!(trace_of("<validate variables='got'/>"), "!uninitializedVariable");
}

#[test]
fn only_a_substitute_may_take_the_place_of_a_variables_element() {
    let keeping = |name| {
        copy(&format!("<literal><t:{name}/></literal>"), "$item")
            .replace("<copy", "<copy keepSrcElementName='yes'")
    };
    assert_eq!(trace_of(&(keeping("book") + &show("local-name($item)"))), "book END");
    assert_eq!(trace_of(&keeping("other")), "!mismatchedAssignmentFailure");
}

#[test]
fn a_style_sheet_transforms_an_element() {
    for (call, expected) in [
        ("'double.xsl', $item", "6 END"),
        ("'double.xsl', $item, 'factor', $item/t:count", "9 END"),
        ("'double.xsl', bpel:doXslTransform('double.xsl', $item), 'factor', 10", "60 END"),
        ("'double.xsl', $item/@sku", "!xsltInvalidSource"),
        ("'absent.xsl', $item", "!xsltStylesheetNotFound"),
        ("'../rig.rs', $item", "!xsltStylesheetNotFound"),
        ("'shop.wsdl', $item", "!subLanguageExecutionFault"),
    ] {
        assert_eq!(trace_of(&show(&format!("bpel:doXslTransform({call})/t:count"))), expected, "{call}");
    }
}
