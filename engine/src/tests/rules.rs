//! Each static rule, broken in the smallest way, is named, and no other with it.

use std::collections::BTreeSet;
use std::fs;

use super::rig::*;
use crate::Diagnostic;

fn rules_of(diagnostics: &[Diagnostic]) -> String {
    let code = |error: &Diagnostic| {
        error.problem().rule().map_or_else(|| error.problem().to_string(), |rule| rule[5..].into())
    };
    Vec::from_iter(diagnostics.iter().filter(|found| found.is_error()).map(code).collect::<BTreeSet<_>>())
        .join(" ")
}

#[track_caller]
fn assert_breaks(cases: &[(&str, &str)], process: impl Fn(&str) -> String) {
    for (rules, text) in cases {
        assert_eq!(rules_of(&compile_in(&files(), &process(text)).1), *rules, "{text}");
    }
}

#[test]
fn imported_files() {
    let one_way = "<input message='t:Text'/>";
    let alias = "<vprop:propertyAlias propertyName='t:key'";
    for (rules, definition) in [
        ("01", "<portType name='X'><operation name='o'><output message='t:Text'/></operation></portType>"),
        (
            "02",
            &format!(
                "<portType name='X'><operation name='o'>{one_way}</operation><operation name='o'>{one_way}</operation></portType>"
            ),
        ),
        ("14", "<message name='Text'><part name='text' type='xsd:string'/></message>"),
        (
            "14",
            "<types><xsd:schema targetNamespace='urn:t'><xsd:simpleType name='Item'/></xsd:schema></types>",
        ),
        ("19", "<vprop:property name='x'/>"),
        ("20", &format!("{alias} messageType='t:Text'/>")),
        ("22", &format!("{alias} messageType='t:Pair' part='value'/>")),
        ("29", &format!("{alias} type='xsd:int'><vprop:query>$x</vprop:query></vprop:propertyAlias>")),
        ("", "<message name='Unused'><part name='p' element='t:missing'/></message>"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let wsdl = fs::read_to_string(files().join("shop.wsdl")).unwrap();
        fs::write(
            folder.path().join("shop.wsdl"),
            wsdl.replace("</definitions>", &format!("{definition}</definitions>")),
        )
        .unwrap();
        assert_eq!(rules_of(&compile_in(folder.path(), &after_start("")).1), rules, "{definition}");
    }
}

#[test]
fn the_process_and_its_imports() {
    let import = |attributes| format!("<import location='shop.wsdl' {attributes}/>{START}");
    let joining = |operation, set| {
        receive(operation).replace("<receive", "<receive createInstance='yes'").replace("'key'", set)
    };
    let join = "'key' initiate='join'";
    assert_breaks(
        &[
            (
                "09",
                &format!(
                    "<extensions><extension namespace='urn:x' mustUnderstand='yes'/></extensions>{START}"
                ),
            ),
            ("11", &import("namespace='urn:x' importType='http://schemas.xmlsoap.org/wsdl/'")),
            ("12", &import("importType='http://schemas.xmlsoap.org/wsdl/'")),
            ("13", &import("namespace='urn:t' importType='http://www.w3.org/2001/XMLSchema'")),
            ("15", "<empty/>"),
            ("56", &sequence(&["<empty/>", START])),
            ("56", &flow(&[START, CALL])),
            ("", &with_links("x", &[&linked(&[], START, &["x"]), &linked(&["x"], CALL, &[])])),
            ("56", &sequence(&[&joining("tell", join), &joining("cancel", join)])),
            ("57", &flow(&[&joining("tell", join), &joining("cancel", "'value' initiate='join'")])),
            ("57", &flow(&[&joining("tell", join), &joining("cancel", "'key' initiate='yes'")])),
            (
                "62",
                "<pick createInstance='yes'><onMessage partnerLink='L' operation='ping'><empty/></onMessage><onAlarm><for>'P1D'</for><empty/></onAlarm></pick>",
            ),
        ],
        process,
    );
}

#[test]
fn declarations() {
    let link = |attributes| format!("<partnerLink name='x' partnerLinkType='t:Link' {attributes}/>");
    let links = |links: &str| format!("<partnerLinks>{links}</partnerLinks>");
    let variables = |attributes: &[&str]| {
        format!(
            "<variables>{}</variables>",
            String::from_iter(attributes.iter().map(|it| format!("<variable {it}/>")))
        )
    };
    let sets = |properties: &[&str]| {
        let sets = properties.iter().map(|it| format!("<correlationSet name='x' properties='{it}'/>"));
        format!("<correlationSets>{}</correlationSets>", String::from_iter(sets))
    };
    assert_breaks(
        &[
            ("10", &variables(&["name='x' element='t:missing'"])),
            ("10", &sets(&["t:missing"])),
            ("16", &links(&link(""))),
            ("17", &links(&link("myRole='own' initializePartnerRole='no'"))),
            ("18", &links(&link("myRole='own'").repeat(2))),
            ("23", &variables(&["name='x' type='xsd:int'"; 2])),
            ("24", &variables(&["name='x.y' type='xsd:int'"])),
            ("25", &variables(&["name='x' type='xsd:int' element='t:item'"])),
            ("44", &sets(&["t:key"; 2])),
            ("45", &sets(&["t:key t:whole"])),
            ("80", "<faultHandlers/>"),
            ("83", "<eventHandlers/>"),
        ],
        |declarations| after_start(&scope(&[declarations, "<empty/>"])),
    );
}

#[test]
fn expressions() {
    assert_breaks(
        &[
            ("21", "bpel:getVariableProperty('n', 't:key')"),
            ("27", "count(t:item)"),
            ("", "$item[t:count]"),
            ("30", "bpel:getVariableProperty($n, 't:key')"),
            ("31", "$item[bpel:getVariableProperty('in', 'not a name')]"),
            ("34", "$n.part"),
            ("39", "bpel:doXslTransform($n, $item)"),
            ("40", "bpel:doXslTransform('double.xsl', $item, 'factor')"),
            ("41", "bpel:doXslTransform('double.xsl', $item, $n, 1)"),
        ],
        |expression| after_start(&show(expression)),
    );
}

#[test]
fn copies() {
    let roles = "<partnerLinks><partnerLink name='mine' partnerLinkType='t:Link' myRole='own'/>\
                 <partnerLink name='theirs' partnerLinkType='t:Link' partnerRole='other'/></partnerLinks>";
    assert_breaks(
        &[
            ("04", "><from expressionLanguage='urn:xquery'>1</from><to>$n</to>"),
            ("32", "><from variable='n'>1</from><to>$n</to>"),
            ("32", "><from partnerLink='L'/><to partnerLink='L' endpointReference='myRole'/>"),
            ("33", "><from>1</from><to>count($item)</to>"),
            ("34", "><from variable='item' part='x'/><to>$n</to>"),
            ("35", "><from partnerLink='theirs' endpointReference='myRole'/><to>$item</to>"),
            ("36 37", "><from partnerLink='mine' endpointReference='partnerRole'/><to partnerLink='mine'/>"),
            ("38", "><from><literal><a/><b/></literal></from><to>$item</to>"),
            ("42", " keepSrcElementName='yes'><from>$item</from><to>$n</to>"),
            ("43", "><from variable='in'/><to variable='note'/>"),
        ],
        |copy| after_start(&scope(&[roles, &format!("<assign><copy{copy}</copy></assign>")])),
    );
}

#[test]
fn messages() {
    let activity = |name: &str, attributes: &str, content: &str| {
        format!("<{name} partnerLink='L' {attributes}>{content}</{name}>")
    };
    let (from, to) = (
        |part| format!("<fromParts><fromPart part='{part}' toVariable='n'/></fromParts>"),
        |parts: &[&str]| {
            format!(
                "<toParts>{}</toParts>",
                String::from_iter(
                    parts.iter().map(|part| format!("<toPart part='{part}' fromVariable='n'/>"))
                )
            )
        },
    );
    let call = "operation='call' inputVariable='in' outputVariable='got'";
    let exchange = "<messageExchanges><messageExchange name='x'/></messageExchanges>";
    assert_breaks(
        &[
            ("05", &activity("receive", "operation='ping' portType='t:Other'", "")),
            ("10", &activity("receive", "operation='pong'", "")),
            ("21", &activity("invoke", "operation='log' inputVariable='note'", BY_KEY)),
            ("46", &activity("invoke", call, BY_KEY)),
            ("47", &activity("receive", "operation='tell'", "")),
            ("47 53", &activity("receive", "operation='ping'", &from("key"))),
            ("48", &activity("invoke", "operation='log' inputVariable='in'", "")),
            ("50", &activity("reply", "operation='ask'", &to(&["key"]))),
            ("51 52", &activity("invoke", call, &(to(&["key", "value"]) + &from("key")))),
            ("54", &activity("invoke", "operation='log'", &to(&["text", "other"]))),
            ("55", &activity("receive", "operation='tell' variable='in'", &from("key"))),
            ("58", &activity("reply", "operation='start' variable='in' faultName='t:refused'", "")),
            ("59", &activity("reply", "operation='ask' variable='in'", &to(&["key", "value"]))),
            ("60", &receive("ask").repeat(2)),
            ("61", &activity("reply", "operation='ask' variable='in' messageExchange='x'", "")),
            (
                "61",
                &scope(&[
                    exchange,
                    &activity("receive", "operation='ask' variable='in' messageExchange='x'", ""),
                ]),
            ),
            (
                "63",
                &format!(
                    "<pick>{}</pick>",
                    activity("onMessage", "operation='tell' variable='in'", &(from("key") + "<empty/>"))
                ),
            ),
        ],
        after_start,
    );
}

#[test]
fn links() {
    let (source, target) = (&linked(&[], "<empty/>", &["x"]), &linked(&["x"], "<empty/>", &[]));
    let joining = |condition| {
        target.replace("<targets>", &format!("<targets><joinCondition>{condition}</joinCondition>"))
    };
    let (back_source, back_target) = (&source.replace("'x'", "'y'"), &target.replace("'x'", "'y'"));
    assert_breaks(
        &[
            ("28", &with_links("x", &[source, &joining("bpel:getVariableProperty('in', 't:key')")])),
            ("64", &with_links("x x", &[source, target])),
            ("65", source),
            ("66", &with_links("x", &[source, source, target])),
            (
                "67",
                &with_links(
                    "x y",
                    &[&linked(&[], "<empty/>", &["x", "y"]), &linked(&["x", "y"], "<empty/>", &[])],
                ),
            ),
            (
                "68 69",
                &with_links(
                    "x",
                    &[&linked(&[], "<empty/>", &["x", "x"]), &linked(&["x", "x"], "<empty/>", &[])],
                ),
            ),
            ("70", &with_links("x", &[source, &format!("<while><condition>1</condition>{target}</while>")])),
            ("71", &with_links("x", &[source, &scope(&[&catch_all(target), "<empty/>"])])),
            ("71 72", &with_links("x", &[&scope(&[&catch_all(source), target])])),
            ("72", &with_links("x", &[&sequence(&[target, source])])),
            ("72", &with_links("x", &[&linked(&[], target, &["x"])])),
            (
                "72",
                &with_links(
                    "x y",
                    &[&scope(&[&catch_all(source), back_target]), &linked(&["x"], "<empty/>", &["y"])],
                ),
            ),
            (
                "72",
                &with_links(
                    "x y",
                    &[
                        &format!("<scope isolated='yes'>{}</scope>", flow(&[source, back_target])),
                        &linked(&["x"], "<empty/>", &["y"]),
                    ],
                ),
            ),
            ("73", &with_links("x", &[source, &joining("$x and $n")])),
            ("73", &with_links("x", &[source, &joining("$x + 1")])),
            (
                "82",
                &with_links(
                    "x y",
                    &[&scope(&[&flow(&[source, back_target])]), &scope(&[&flow(&[target, back_source])])],
                ),
            ),
            (
                "",
                &with_links(
                    "x y",
                    &[&scope(&[&flow(&[source, back_target])]), &flow(&[target, back_source])],
                ),
            ),
        ],
        after_start,
    );
}

#[test]
fn scopes_and_handlers() {
    let catching = |catches: &[&str]| {
        let catches = String::from_iter(
            catches.iter().map(|attributes| format!("<catch {attributes}><empty/></catch>")),
        );
        scope(&[&format!("<faultHandlers>{catches}</faultHandlers>"), "<empty/>"])
    };
    let (undoable, plain) = (
        "<scope name='a'><compensationHandler><empty/></compensationHandler><empty/></scope>",
        "<scope name='a'><empty/></scope>",
    );
    let undo = &catch_all("<compensateScope target='a'/>");
    assert_breaks(
        &[
            (
                "03",
                &format!(
                    "<scope exitOnStandardFault='yes'>{}</scope>",
                    catching(&["faultName='bpel:selectionFailure'"])
                ),
            ),
            ("06 07 08", "<rethrow/><compensateScope target='a'/><compensate/>"),
            (
                "76",
                &for_each(
                    "no",
                    1,
                    "",
                    &scope(&["<variables><variable name='i' type='xsd:int'/></variables><empty/>"]),
                ),
            ),
            ("77", &scope(&[undo, &scope(&[undoable])])),
            ("78", &scope(&[undo, plain])),
            ("79", &scope(&[&catch_all(undoable), "<empty/>"])),
            ("81", &catching(&["faultVariable='f'", "faultElement='t:item'"])),
            ("91", "<scope isolated='yes'><scope><scope isolated='yes'><empty/></scope></scope></scope>"),
            ("92", &plain.repeat(2)),
            ("93", &catching(&["faultName='t:oops'"; 2])),
        ],
        after_start,
    );
}

#[test]
fn events() {
    let event = |attributes: &str, content: &str, declarations: &str| {
        let event = format!(
            "<onEvent partnerLink='L' operation='tell' {attributes}>{content}<scope>{declarations}<empty/></scope></onEvent>"
        );
        scope(&[&format!("<eventHandlers>{event}</eventHandlers><empty/>")])
    };
    let declared = "variable='e' messageType='t:Pair'";
    assert_breaks(
        &[
            (
                "10 84",
                &event(
                    declared,
                    "",
                    "<partnerLinks><partnerLink name='L' partnerLinkType='t:Link' partnerRole='other'/></partnerLinks>",
                ),
            ),
            ("85", &event(declared, "<fromParts><fromPart part='key' toVariable='k'/></fromParts>", "")),
            ("86", &event(declared, "", "<variables><variable name='e' type='xsd:int'/></variables>")),
            ("87", &event("variable='e' messageType='t:Text'", "", "")),
            (
                "21 88",
                &event(
                    declared,
                    BY_KEY,
                    "<correlationSets><correlationSet name='key' properties='t:sku'/></correlationSets>",
                ),
            ),
            ("61 89", &event(&format!("{declared} messageExchange='x'"), "", "")),
            ("90", &event("variable='e'", "", "")),
            ("95", &(event(declared, "", "") + &show("$e.key"))),
        ],
        after_start,
    );
}

#[test]
fn a_broken_declaration_hides_no_other_mistake_and_adds_none() {
    let broken = "<variables><variable name='x' type='t:missing'/></variables>";
    let (_, diagnostics) = compile_in(
        &files(),
        &after_start(&scope(&[broken, &sequence(&[&show("$x"), &copy("1", "$x"), "<rethrow/>"])])),
    );
    assert_eq!((rules_of(&diagnostics).as_str(), diagnostics.len()), ("06 10", 2));
}

#[test]
fn independent_mistakes_are_all_reported_and_bring_no_false_alarm() {
    let cycle = |name| {
        with_links(
            name,
            &[&sequence(&[&linked(&[name], "<empty/>", &[]), &linked(&[], "<empty/>", &[name])])],
        )
    };
    for (body, count) in [
        (cycle("x") + &cycle("y"), 2),
        (receive("tel").replace("'got'", "'gt'").replace("'key'", "'ky'"), 3),
        (for_each("no", 1, "", &scope(&["<rethrow/>"])).replace("counterName='i'", ""), 2),
        ("<throw faultName='no:prefix' faultVariable='gt'/>".into(), 2),
        (receive("ask") + "<reply partnerLink='L' operation='ask' variable='gt'/>" + &receive("ask"), 1),
    ] {
        let (_, diagnostics) = compile_in(&files(), &after_start(&body));
        assert_eq!(diagnostics.iter().filter(|found| found.is_error()).count(), count, "{diagnostics:?}");
    }
}

#[test]
fn what_is_sure_to_fault_draws_a_warning() {
    for (process, warning) in [
        (after_start(&receive("ask")), "nothing replies to `ask`"),
        (after_start("").replace(" initiate='yes'", ""), "has no value yet at the start"),
        (after_start(&wait("20 seconds")), "is not an xsd:duration"),
    ] {
        let (_, diagnostics) = compile_in(&files(), &process);
        assert!(
            matches!(&diagnostics[..], [only] if !only.is_error() && only.to_string().contains(warning)),
            "{diagnostics:?}"
        );
    }
}
