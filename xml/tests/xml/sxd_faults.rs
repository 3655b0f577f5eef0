//! What sxd-xpath 0.4.2 and sxd-document get wrong, and so cannot judge. For the quadratic
//! predicate see `cost`, and for deep or long expressions `compile`.

use millrace_xml::xpath::{Standalone, SyntaxErrorKind, XPath};
use millrace_xml::{Document, ParseErrorKind};

use crate::support::{Names, check, compile, evaluate, on_small_stack, parse};

const NUMBERED: &str = "<r><a n='1'>x</a><a n='2'>y</a><a n='3'>z</a></r>";

#[test]
fn not_equal_holds_if_some_node_differs() {
    assert_eq!(evaluate(NUMBERED, "a/@n != 2"), "true");
}

#[test]
fn greater_holds_if_some_node_is_greater() {
    check(NUMBERED, &[("a/@n > 2", "true"), ("a/@n > 3", "false")]);
}

#[test]
fn an_empty_node_set_is_neither_equal_nor_unequal() {
    check(NUMBERED, &[("missing != 'x'", "false"), ("missing = 'x'", "false")]);
}

#[test]
fn an_unbound_prefix_is_a_compile_error() {
    let error = XPath::compile("a/z:b", &mut Names).unwrap_err();
    assert_eq!(error.kind, SyntaxErrorKind::UnboundPrefix("z".into()));
}

#[test]
fn the_xml_prefix_is_always_bound() {
    assert_eq!(evaluate("<r xml:lang='de'/>", "@xml:lang"), "de");
}

#[test]
fn id_finds_elements_by_their_declared_ids() {
    check(
        "<!DOCTYPE r [<!ATTLIST a key ID #IMPLIED>]>\
         <r><a key=' k2 '>1</a><a key='k1'>2</a><a key='k1'>3</a><b key='k3'>k1 k2</b></r>",
        &[("id('k1')", "2"), ("id(' k1\tk2 k1')", "1,2"), ("id(b)", "1,2"), ("id('k3')", "")],
    );
}

#[test]
fn lang_matches_the_nearest_language_and_its_varieties() {
    check(
        "<r xml:lang='en-GB'><a>1</a><a xml:lang='de'>2</a><a xml:lang='eng'>3</a></r>",
        &[("a[lang('EN')]", "1"), ("a[lang('de')]", "2"), ("a[lang('en-US')]", "")],
    );
}

#[test]
fn negative_zero_is_written_as_zero() {
    check("<r/>", &[("string(-0)", "0"), ("1 div -0", "-Infinity")]);
}

#[test]
fn exponents_plus_signs_and_infinity_are_not_numbers() {
    for text in ["1e3", "+1", "inf", "Infinity"] {
        assert_eq!(evaluate("<r/>", &format!("number('{text}')")), "NaN");
    }
}

#[test]
fn a_fractional_position_selects_nothing() {
    check(NUMBERED, &[("a[1.5]", ""), ("*[1.5]", ""), ("(a)[1.5]", "")]);
}

#[test]
fn text_is_one_node_across_entities_and_cdata() {
    check("<r>a&amp;b<![CDATA[<c>]]>&#100;</r>", &[("text()", "a&b<c>d")]);
}

#[test]
fn expressions_and_documents_can_be_shared_between_threads() {
    let (document, xpath) = (parse(NUMBERED), compile("count(//a)"));
    let count = || xpath.number(&Standalone, Some(document.root()));
    assert_eq!(on_small_stack(count), Ok(3.0));
}

#[test]
fn a_document_of_100_000_levels_is_refused() {
    let error = Document::parse_str(&"<a>".repeat(100_000)).unwrap_err();
    assert_eq!(*error.kind(), ParseErrorKind::TooDeep(256));
    assert!(error.to_string().contains("256"));
}

#[test]
fn a_utf8_byte_order_mark_is_accepted() {
    let document = Document::parse(b"\xEF\xBB\xBF<?xml version='1.0'?><r>x</r>").unwrap();
    assert_eq!(document.root().text(), "x");
}

#[test]
fn a_doctype_needs_no_xml_declaration() {
    assert_eq!(evaluate("<!DOCTYPE r SYSTEM 'r.dtd'><r>x</r>", "."), "x");
}

#[test]
fn declared_entities_are_expanded() {
    check(
        "<!DOCTYPE r [<!ENTITY who 'world'><!ENTITY hi 'hello <b>&who;</b>'>]><r to='&who;'>&hi;!</r>",
        &[("node()", "hello ,world,!"), ("@to", "world")],
    );
}

#[test]
fn line_ends_become_line_feeds() {
    check(
        "<r>a\r\nb\rc&#13;<![CDATA[\r\n]]><!--\r\n--><?t x\r\ny?></r>",
        &[("node()", "a\nb\nc\r\n,\n,x\ny")],
    );
}
