//! Which attributes and children each element may have, so that nothing in a file is ignored.
//! Their order is free, since real files do not keep to the schema's.

use std::collections::HashSet;

use millrace_xml::{Node, NodeRef};

use super::rules;
use crate::Problem;
use crate::element::{Element, Mistake, lists};
use crate::names::{BPEL, ODE_EXTENSION, PROC, check_language};

pub(super) const ACTIVITIES: &str = "assign compensate compensateScope empty exit extensionActivity flow forEach if \
    invoke pick receive repeatUntil reply rethrow scope sequence throw validate wait while";

/// Of these children, an element has one at most.
const SINGLE: &str = "catchAll compensationHandler terminationHandler faultHandlers else joinCondition query literal \
    transitionCondition repeatEvery completionCondition branches toParts fromParts from";
const FLAGS: &str = "suppressJoinFailure exitOnStandardFault mustUnderstand initializePartnerRole isolated parallel \
    validate keepSrcElementName ignoreMissingFromData createInstance successfulBranchesOnly";

/// An element's own attributes and children. `*` stands for the activities.
fn rule(element: &str, parent: &str) -> (&'static str, &'static str) {
    match element {
        "process" => (
            "name targetNamespace queryLanguage expressionLanguage suppressJoinFailure exitOnStandardFault",
            "extensions import partnerLinks messageExchanges variables correlationSets faultHandlers eventHandlers *",
        ),
        "scope" => (
            "isolated exitOnStandardFault",
            "partnerLinks messageExchanges variables correlationSets faultHandlers compensationHandler \
             terminationHandler eventHandlers *",
        ),
        "extensions" => ("", "extension"),
        "extension" => ("namespace mustUnderstand", ""),
        "import" => ("namespace location importType", ""),
        "partnerLinks" => ("", "partnerLink"),
        "partnerLink" => ("name partnerLinkType myRole partnerRole initializePartnerRole", ""),
        "messageExchanges" => ("", "messageExchange"),
        "messageExchange" | "link" => ("name", ""),
        "variables" => ("", "variable"),
        "variable" => ("name messageType type element", "from"),
        "correlationSets" => ("", "correlationSet"),
        "correlationSet" => ("name properties", ""),

        "faultHandlers" => ("", "catch catchAll"),
        "catch" => ("faultName faultVariable faultMessageType faultElement", "*"),
        "sequence" | "else" | "catchAll" | "compensationHandler" | "terminationHandler" => ("", "*"),
        "eventHandlers" => ("", "onEvent onAlarm"),
        "onEvent" => (
            "partnerLink portType operation messageExchange variable messageType element",
            "correlations fromParts scope",
        ),
        "onAlarm" if parent == "pick" => ("", "for until *"),
        "onAlarm" => ("", "for until repeatEvery scope"),
        "throw" => ("faultName faultVariable", ""),
        "compensateScope" => ("target", ""),

        "if" => ("", "condition elseif else *"),
        "elseif" | "while" | "repeatUntil" => ("", "condition *"),
        "forEach" => {
            ("counterName parallel", "startCounterValue finalCounterValue completionCondition scope")
        }
        "completionCondition" => ("", "branches"),
        "branches" => ("expressionLanguage successfulBranchesOnly", ""),
        "flow" => ("", "links *"),
        "links" => ("", "link"),
        "targets" => ("", "joinCondition target"),
        "target" => ("linkName", ""),
        "sources" => ("", "source"),
        "source" => ("linkName", "transitionCondition"),
        "pick" => ("createInstance", "onMessage onAlarm"),
        "wait" => ("", "for until"),
        "condition"
        | "startCounterValue"
        | "finalCounterValue"
        | "joinCondition"
        | "transitionCondition"
        | "for"
        | "until"
        | "repeatEvery" => ("expressionLanguage", ""),

        "assign" => ("validate", "copy"),
        "validate" => ("variables", ""),
        "copy" => ("keepSrcElementName ignoreMissingFromData", "from to"),
        "from" | "to" => {
            ("variable part property partnerLink endpointReference expressionLanguage", "query literal")
        }
        "query" => ("queryLanguage", ""),

        "receive" => (
            "partnerLink portType operation messageExchange variable createInstance",
            "correlations fromParts",
        ),
        "onMessage" => {
            ("partnerLink portType operation messageExchange variable", "correlations fromParts *")
        }
        "reply" => {
            ("partnerLink portType operation messageExchange variable faultName", "correlations toParts")
        }
        "invoke" => (
            "partnerLink portType operation inputVariable outputVariable",
            "correlations catch catchAll compensationHandler toParts fromParts",
        ),
        "correlations" => ("", "correlation"),
        "correlation" => ("set initiate pattern", ""),
        "toParts" => ("", "toPart"),
        "toPart" => ("part fromVariable", ""),
        "fromParts" => ("", "fromPart"),
        "fromPart" => ("part toVariable", ""),

        "extensionActivity" => ("", "proc:invokePipelet"),
        "proc:invokePipelet" => ("", "proc:pipelet proc:variables proc:configuration"),
        "proc:pipelet" => ("class", ""),
        "proc:variables" => ("input output index", ""),
        _ => ("", ""),
    }
}

/// An element's attributes and children, with those that every activity has.
fn allowed(element: NodeRef<'_>) -> [impl Iterator<Item = &'static str> + Clone; 2] {
    let name = name_of(element).unwrap_or_default();
    let own = rule(&name, element.enclosing().next().map_or("", Element::local));
    let is_activity = lists(ACTIVITIES, &name) || name == "proc:invokePipelet";
    let standard = if is_activity { ("name suppressJoinFailure", "targets sources") } else { ("", "") };
    [[own.0, standard.0], [own.1, standard.1]].map(|lists| {
        let words = lists.into_iter().flat_map(str::split_whitespace);
        words.flat_map(|word| if word == "*" { ACTIVITIES } else { word }.split(' '))
    })
}

/// `None` for another namespace, which may extend any element. One in no namespace has only lost its own.
fn name_of(element: NodeRef<'_>) -> Option<String> {
    match element.name().namespace {
        BPEL => Some(element.local().into()),
        PROC => Some(format!("proc:{}", element.local())),
        "" => Some(format!("{{}}{}", element.local())),
        _ => None,
    }
}

/// Whether an element may stand where it does.
pub(super) fn is_known(element: NodeRef<'_>) -> bool {
    let (Some(name), Some(parent)) = (name_of(element), element.enclosing().next()) else { return true };
    let [_, mut children] = allowed(parent);
    name == "documentation" || children.any(|word| word == name)
}

pub(super) fn check(process: NodeRef<'_>) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    check_element(process, "process", &mut mistakes);
    mistakes
}

fn check_element(element: NodeRef<'_>, name: &str, mistakes: &mut Vec<Mistake>) {
    let [attributes, children] = allowed(element);
    mistakes.extend(
        element
            .attributes()
            .filter_map(|attribute| check_attribute(attribute, element, name, attributes.clone())),
    );
    mistakes.extend(rules::violations(element).map(|violation| element.mistake(violation)));
    if matches!(name, "literal" | "proc:configuration") {
        return;
    }
    let mut seen = HashSet::new();
    for child in element.child_elements() {
        mistakes.push(match name_of(child) {
            None if name == "extensionActivity" => {
                child.unsupported(format!("the extension activity `{}`", child.name().to_qname()))
            }
            None => continue,
            Some(found) if found == "documentation" => continue,
            Some(found) if lists(SINGLE, &found) && name != "copy" && !seen.insert(child.local()) => {
                child.mistake(Problem::Repeated(name.into(), found))
            }
            Some(found) if children.clone().any(|word| word == found) => {
                check_element(child, &found, mistakes);
                continue;
            }
            Some(found) if found == "proc:invokePipelet" => child.mistake(Problem::UnwrappedPipelet),
            Some(found) if found == "extensionAssignOperation" => {
                child.unsupported("`extensionAssignOperation`")
            }
            Some(found) => child
                .mistake(Problem::UnexpectedElement(found.clone(), name.into()))
                .suggesting(&found, children.clone()),
        });
    }
}

fn check_attribute(
    attribute: NodeRef<'_>,
    element: NodeRef<'_>,
    name: &str,
    allowed: impl Iterator<Item = &'static str> + Clone,
) -> Option<Mistake> {
    let (key, value) = (attribute.local(), attribute.text().trim());
    let one_of = |values: &str, expected| {
        (!lists(values, value))
            .then(|| element.mistake(Problem::BadValue(key.into(), value.into(), expected)))
    };
    match attribute.name().namespace {
        ODE_EXTENSION => Some(element.unsupported(format!("Apache ODE's attribute `{key}`"))),
        "" if (key, value) == ("route", "all") => Some(element.mistake(Problem::Broadcast("route=\"all\""))),
        "" if (key, value) == ("route", "one") => None,
        "" if !allowed.clone().any(|word| word == key) => Some(
            element.mistake(Problem::UnexpectedAttribute(name.into(), key.into())).suggesting(key, allowed),
        ),
        "" if lists(FLAGS, key) => one_of("yes no", "yes or no"),
        "" if key == "initiate" => one_of("yes no join", "yes, no or join"),
        "" if key == "pattern" => {
            one_of("request response request-response", "request, response or request-response")
        }
        "" if key == "endpointReference" => one_of("myRole partnerRole", "myRole or partnerRole"),
        "" if key.ends_with("Language") => {
            check_language(value).err().map(|problem| element.mistake(problem))
        }
        _ => None,
    }
}
