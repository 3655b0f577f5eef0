//! The static rules that one element breaks by how it is written and where it stands.

use millrace_xml::NodeRef;

use crate::Violation;
use crate::element::{Element, lists};

const HANDLERS: &str = "catch catchAll compensationHandler terminationHandler";

pub(super) fn violations(element: NodeRef<'_>) -> impl Iterator<Item = Violation> {
    let is = |name| element.local() == name;
    let has_child = |name| element.child(name).is_some();
    let has_both = |attribute, list| element.has(attribute) && has_child(list);
    let has_type = || element.has("messageType") || element.has("element");
    let is_isolated = |scope: NodeRef| scope.local() == "scope" && scope.flag("isolated");
    let rules = [
        (is("partnerLink") && !element.has("myRole") && !element.has("partnerRole"), Violation::NoRole),
        (
            element.has("initializePartnerRole") && !element.has("partnerRole"),
            Violation::InitialisesNoPartner,
        ),
        (is("invoke") && has_both("inputVariable", "toParts"), Violation::InputTwice),
        (is("invoke") && has_both("outputVariable", "fromParts"), Violation::OutputTwice),
        (is("receive") && has_both("variable", "fromParts"), Violation::ReceiveTwice),
        (is("reply") && has_both("variable", "toParts"), Violation::ReplyTwice),
        (is("onMessage") && has_both("variable", "fromParts"), Violation::OnMessageTwice),
        (
            is("onEvent") && has_child("fromParts") && (element.has("variable") || has_type()),
            Violation::EventTwice,
        ),
        (is("compensationHandler") && is_of_outermost_scope(element), Violation::UnreachableCompensation),
        (is("faultHandlers") && !has_child("catch") && !has_child("catchAll"), Violation::EmptyFaultHandlers),
        (
            is("eventHandlers") && !has_child("onEvent") && !has_child("onAlarm"),
            Violation::EmptyEventHandlers,
        ),
        (is_isolated(element) && element.enclosing().any(is_isolated), Violation::NestedIsolation),
    ];
    rules.into_iter().filter_map(|(is_broken, violation)| is_broken.then_some(violation))
}

/// Whether a handler's scope lies in another handler, with no scope in between.
fn is_of_outermost_scope(handler: NodeRef<'_>) -> bool {
    let mut around = handler.enclosing().skip(1).map(Element::local);
    around.find(|name| *name == "scope" || lists(HANDLERS, name)).is_some_and(|name| name != "scope")
}
