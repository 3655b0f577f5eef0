//! Building, copying and writing.

use millrace_xml::{Builder, Name, Node, XML_NAMESPACE, to_xml};

use crate::support::{Plain, on_small_stack, parse};

fn name<'a>(namespace: &'a str, prefix: &'a str, local: &'a str) -> Name<'a> {
    Name { namespace, prefix, local }
}

fn build(steps: impl FnOnce(&mut Builder)) -> String {
    let mut builder = Builder::new();
    steps(&mut builder);
    to_xml(builder.finish().root())
}

#[test]
fn missing_declarations_are_added_once() {
    let xml = build(|builder| {
        builder.start_element(name("u", "", "r"));
        builder.attribute(name("u", "", "k"), "1");
        builder.attribute(name(XML_NAMESPACE, "", "lang"), "en");
        builder.start_element(name("u", "", "a"));
        builder.attribute(name("v", "p", "k"), "2");
        builder.start_element(name("", "", "b"));
    });
    let expected =
        r#"<r xmlns="u" xmlns:ns2="u" ns2:k="1" xml:lang="en"><a xmlns:p="v" p:k="2"><b xmlns=""/></a></r>"#;
    assert_eq!(xml, expected);
}

#[test]
fn a_name_gives_way_to_a_declaration_of_its_prefix() {
    let xml = build(|builder| {
        builder.start_element(name("u", "p", "r"));
        builder.attribute(name("u", "p", "type"), "p:value");
        builder.namespace("p", "v");
    });
    assert_eq!(xml, r#"<ns2:r xmlns:p="v" xmlns:ns2="u" ns2:type="p:value"/>"#);
}

#[test]
fn an_element_without_a_namespace_stays_without() {
    let xml = build(|builder| {
        builder.start_element(name("", "p", "r"));
        builder.namespace("", "u");
    });
    assert_eq!(xml, "<r/>");
}

#[test]
fn the_last_value_of_an_attribute_counts_until_there_is_content() {
    let xml = build(|builder| {
        builder.end_element();
        builder.start_element(name("", "", "r"));
        builder.attribute(name("", "", "k"), "1");
        builder.text("");
        builder.attribute(name("", "", "k"), "2");
        builder.text("x");
        builder.attribute(name("", "", "k"), "3");
    });
    assert_eq!(xml, r#"<r k="2">x</r>"#);
}

#[test]
fn adjacent_text_is_one_node() {
    let mut builder = Builder::new();
    builder.start_element(name("", "", "r"));
    builder.text("a");
    builder.text("b");
    builder.end_element();
    builder.text("c");
    let document = builder.finish();
    let texts = Vec::from_iter(document.root().descendants().map(|node| node.text()));
    assert_eq!(texts, ["ab", "ab", "c"]);
}

#[test]
fn a_copy_has_the_namespaces_of_its_source() {
    let source =
        parse("<r xmlns:p='u' xmlns:t='v'><p:a type='t:x'><b xmlns='w'><p:c xmlns=''/></b></p:a></r>");
    let element = source.root().descendants().nth(1).unwrap();
    let expected = r#"<out xmlns="d"><p:a xmlns="" xmlns:p="u" xmlns:t="v" type="t:x"><b xmlns="w"><p:c xmlns=""/></b></p:a></out>"#;
    let wrapped = |copy: &dyn Fn(&mut Builder)| {
        build(|builder| {
            builder.start_element(name("d", "", "out"));
            copy(builder);
        })
    };
    assert_eq!(wrapped(&|builder| builder.copy(element)), expected);
    assert_eq!(wrapped(&|builder| builder.copy(Plain(element))), expected);
}

#[test]
fn any_characters_are_written_as_well_formed_xml() {
    let xml = build(|builder| {
        builder.start_element(name("", "", "r"));
        builder.attribute(name("", "", "k"), "\"<\t\n");
        builder.text("]]>&\r\0");
        builder.comment("---");
        builder.processing_instruction("t", "?>");
    });
    let expected = "<r k=\"&quot;&lt;&#9;&#10;\">]]&gt;&amp;&#13;\u{FFFD}<!--- - - --><?t ? >?></r>";
    assert_eq!(xml, expected);
    assert_eq!(to_xml(parse(&xml).root()), xml);
}

#[test]
fn a_built_tree_may_be_of_any_depth() {
    let deep = || build(|builder| (0..50_000).for_each(|_| builder.start_element(name("", "", "a"))));
    assert_eq!(on_small_stack(deep).matches("<a").count(), 50_000);
}
