//! Which attributes and children each element may have, so that nothing in a file is ignored.
//! Their order is free, since real files do not keep to the schema's.

use millrace_xml::{Node, NodeRef};

use super::{Element, Mistake};
use crate::Problem;
use crate::names::{BPEL, PROC};
use crate::problem::Hint;

pub(super) const ACTIVITIES: &str =
    "assign empty exit extensionActivity forEach if invoke receive reply scope sequence";

/// The rest of WS-BPEL.
const UNSUPPORTED: &str = "catch catchAll compensate compensateScope compensationHandler completionCondition \
    correlations correlationSets eventHandlers extensionAssignOperation faultHandlers flow fromParts \
    messageExchanges pick repeatUntil rethrow sources targets terminationHandler throw toParts validate wait while";
const UNSUPPORTED_ATTRIBUTES: &str = "endpointReference faultName messageExchange property";
const UNSUPPORTED_WHEN_YES: &str = "isolated validate";

const XPATH_1: [&str; 2] =
    ["urn:oasis:names:tc:wsbpel:2.0:sublang:xpath1.0", "http://www.w3.org/TR/1999/REC-xpath-19991116"];
const XPATH_2: &str = "urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0";

/// An element's own attributes and children. `*` stands for the activities.
fn rule(element: &str) -> (&'static str, &'static str) {
    match element {
        "process" => (
            "name targetNamespace queryLanguage expressionLanguage suppressJoinFailure exitOnStandardFault",
            "extensions import partnerLinks variables *",
        ),
        "extensions" => ("", "extension"),
        "extension" => ("namespace mustUnderstand", ""),
        "import" => ("namespace location importType", ""),
        "partnerLinks" => ("", "partnerLink"),
        "partnerLink" => ("name partnerLinkType myRole partnerRole initializePartnerRole", ""),
        "variables" => ("", "variable"),
        "variable" => ("name messageType type element", "from"),
        "scope" => ("isolated exitOnStandardFault", "partnerLinks variables *"),
        "sequence" | "else" => ("", "*"),
        "if" => ("", "condition elseif else *"),
        "elseif" => ("", "condition *"),
        "forEach" => ("counterName parallel", "startCounterValue finalCounterValue scope"),
        "condition" | "startCounterValue" | "finalCounterValue" => ("expressionLanguage", ""),
        "assign" => ("validate", "copy"),
        "copy" => ("keepSrcElementName ignoreMissingFromData", "from to"),
        "from" => ("variable part expressionLanguage", "query literal"),
        "to" => ("variable part expressionLanguage", "query"),
        "query" => ("queryLanguage", ""),
        "receive" => ("partnerLink portType operation variable createInstance", ""),
        "reply" => ("partnerLink portType operation variable", ""),
        "invoke" => ("partnerLink portType operation inputVariable outputVariable", ""),
        "proc:invokePipelet" => {
            ("name suppressJoinFailure", "proc:pipelet proc:variables proc:configuration")
        }
        "proc:pipelet" => ("class", ""),
        "proc:variables" => ("input output index", ""),
        "extensionActivity" => ("", "proc:invokePipelet"),
        _ => ("", ""),
    }
}

pub(super) fn check(process: NodeRef<'_>) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    check_element(process, "process", &mut mistakes);
    mistakes
}

fn check_element(element: NodeRef<'_>, name: &str, mistakes: &mut Vec<Mistake>) {
    check_attributes(element, name, mistakes);
    if matches!(name, "literal" | "proc:configuration") {
        return;
    }
    let allowed =
        rule(name).1.split(' ').flat_map(|word| if word == "*" { ACTIVITIES } else { word }.split(' '));
    for child in element.child_elements() {
        let child_name = match child.name().namespace {
            BPEL => child.name().local.to_owned(),
            PROC => format!("proc:{}", child.name().local),
            _ if name == "extensionActivity" => {
                mistakes
                    .push(child.unsupported(format!("the extension activity `{}`", child.name().to_qname())));
                continue;
            }
            // Other namespaces may extend any element. One in none has only lost its own.
            "" => format!("{{}}{}", child.name().local),
            _ => continue,
        };
        if allowed.clone().any(|word| word == child_name) {
            check_element(child, &child_name, mistakes);
        } else if lists(UNSUPPORTED, &child_name) {
            mistakes.push(child.unsupported(format!("`{child_name}`")));
        } else if child_name == "proc:invokePipelet" {
            mistakes.push(child.mistake(Problem::UnwrappedPipelet));
        } else if child_name != "documentation" {
            let hint = Hint::nearest(&child_name, allowed.clone());
            mistakes.push(child.mistake(Problem::UnexpectedElement {
                child: child_name,
                parent: name.into(),
                hint,
            }));
        }
    }
}

fn check_attributes(element: NodeRef<'_>, name: &str, mistakes: &mut Vec<Mistake>) {
    let standard = if lists(ACTIVITIES, name) { "name suppressJoinFailure" } else { "" };
    let allowed = rule(name).0.split(' ').chain(standard.split(' '));
    for attribute in element.attributes().filter(|attribute| attribute.name().namespace.is_empty()) {
        let (attribute, value) = (attribute.name().local, attribute.string_value());
        let is_partner_link_copy = attribute == "partnerLink" && matches!(name, "from" | "to");
        let problem = match value.trim() {
            _ if lists(UNSUPPORTED_ATTRIBUTES, attribute) || is_partner_link_copy => {
                Problem::Unsupported(format!("`{name}` with `{attribute}`"))
            }
            _ if !allowed.clone().any(|word| word == attribute) => {
                let hint = Hint::nearest(attribute, allowed.clone());
                Problem::UnexpectedAttribute { attribute: attribute.into(), element: name.into(), hint }
            }
            value if lists(UNSUPPORTED_WHEN_YES, attribute) && value != "no" => {
                Problem::Unsupported(format!("`{name}` with {attribute}=\"{value}\""))
            }
            language if !attribute.ends_with("Language") || XPATH_1.contains(&language) => continue,
            XPATH_2 => Problem::XPath2,
            language => Problem::Language(language.into()),
        };
        mistakes.push(element.mistake(problem));
    }
}

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
