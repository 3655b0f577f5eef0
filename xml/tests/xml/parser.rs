//! Encodings, well-formedness, DTDs and limits.

use millrace_xml::{Document, Limits, ParseErrorKind, decode, to_xml};
use proptest::prelude::*;

use crate::differential::repeatable;
use crate::support::{check, parse};

#[test]
fn utf16_is_read_in_both_byte_orders_with_or_without_a_mark() {
    let xml = "<?xml version='1.0' encoding='UTF-16'?><r>ä😀</r>";
    for mark in ["", "\u{FEFF}"] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let units = mark.encode_utf16().chain(xml.encode_utf16());
            let bytes = Vec::from_iter(units.flat_map(to_bytes));
            assert_eq!(decode(&bytes).unwrap(), xml);
            assert_eq!(Document::parse(&bytes).unwrap().root().text(), "ä😀");
        }
    }
}

#[test]
fn the_declared_encoding_is_used() {
    for (encoding, bytes, expected) in [
        ("ISO-8859-1", &b"\xE4\x80"[..], "ä\u{80}"),
        ("windows-1252", b"\xE4\x80", "ä€"),
        ("Shift_JIS", b"\x93\xFA", "日"),
        ("utf-16", b"\xC3\xA4", "ä"),
    ] {
        let head = format!("<?xml version='1.0' encoding='{encoding}'?><r>");
        let document = Document::parse(&[head.as_bytes(), bytes, b"</r>"].concat()).unwrap();
        assert_eq!(document.root().text(), expected);
    }
}

#[test]
fn undecodable_input_is_refused() {
    let error = Document::parse(b"<r>\n\xC3\xA4\xE4</r>").unwrap_err();
    assert_eq!(*error.kind(), ParseErrorKind::WrongEncoding("UTF-8"));
    assert_eq!((error.line(), error.column()), (2, 2));
    let error = Document::parse(b"<?xml version='1.0' encoding='x-y'?><r/>").unwrap_err();
    assert_eq!(*error.kind(), ParseErrorKind::UnknownEncoding("x-y".into()));
}

#[test]
fn attribute_values_are_normalised() {
    check("<r a=' 1\r\n2\t3&#10;&lt;&#x20AC;'/>", &[("@a", " 1 2 3\n<€")]);
}

#[test]
fn a_namespace_need_not_be_a_uri() {
    check("<wsdl:r xmlns:wsdl='0'/>", &[("namespace-uri()", "0")]);
}

#[test]
fn the_internal_subset_supplies_defaults_and_entities() {
    let document = parse(
        r#"<!DOCTYPE r PUBLIC "-//x//y" "r.dtd" [
            <!-- it's > ] --> <?note ]?>
            <!ELEMENT r (a?, (b | c)*)+> <!ELEMENT a (#PCDATA | b)*> <!ELEMENT b EMPTY>
            <!NOTATION gif PUBLIC "gif"> <!ENTITY logo SYSTEM "logo.gif" NDATA gif>
            <!ENTITY % lists "<!ATTLIST r xmlns CDATA #FIXED 'urn:p' size (s|m) 'm'>"> %lists;
            <!ENTITY % outside SYSTEM "more.dtd"> %outside;
            <!ATTLIST r size CDATA 'ignored' words NMTOKENS 'unused'>
            <!ENTITY odd "&#xFEFF;&#38;#60;&#13;"> <!ENTITY odd "ignored">
        ]><r words=" a  b ">&odd;</r>"#,
    );
    let expected = "<r xmlns=\"urn:p\" words=\"a b\" size=\"m\">\u{FEFF}&lt;&#13;</r>";
    assert_eq!(to_xml(document.root()), expected);
}

#[test]
fn malformed_documents_are_refused_with_a_reason() {
    for (xml, reason) in [
        ("", "no root element"),
        ("<a/><b/>", "one root element"),
        ("<a/>x", "one root element"),
        ("&amp;<a/>", "one root element"),
        ("<![CDATA[]]><a/>", "one root element"),
        ("<a><b>", "`<b>` is never closed"),
        ("<a></b>", "expected `</a>`"),
        ("<a/></a>", "does not match"),
        ("<a", "`>` at the end of the tag"),
        ("<1/>", "`1` is not a valid XML name"),
        ("< a/>", "name"),
        ("<a:b:c xmlns:a='u'/>", "not a valid XML name"),
        ("<a :b=''/>", "not a valid XML name"),
        ("<a xmlns:='u'/>", "not a valid XML name"),
        ("<a b/>", "name=\"value\""),
        ("<a b=c/>", "name=\"value\""),
        ("<a b='1'c='2'/>", "white space between"),
        ("<a b='<'/>", "write `&lt;`"),
        ("<a b='' c='' b=''/>", "`b` is given twice"),
        ("<a xmlns:p='u' xmlns:q='u' p:b='' q:b=''/>", "`b` is given twice"),
        ("<a xmlns='u' xmlns='v'/>", "`xmlns` is given twice"),
        ("<p:a/>", "prefix `p` is not declared"),
        ("<a><b xmlns:p='u'/><b p:c=''/></a>", "prefix `p` is not declared"),
        ("<a xmlns:p=''/>", "may not be"),
        ("<a xmlns:xml='u'/>", "may not be"),
        ("<a xmlns='http://www.w3.org/2000/xmlns/'/>", "may not be"),
        ("<a>x & y</a>", "write `&amp;`"),
        ("<a b='&'/>", "write `&amp;`"),
        ("<a>&#+65;</a>", "write `&amp;`"),
        ("<a>&nbsp;</a>", "`nbsp` is not declared"),
        ("<a>&#0;</a>", "U+0000"),
        ("<a>&#xD800;</a>", "U+D800"),
        ("<a>\u{1}</a>", "U+0001"),
        ("<a>\u{FFFF}</a>", "U+FFFF"),
        ("<a>]]></a>", "write `]]&gt;`"),
        ("<a><!-- -- --></a>", "`--`"),
        ("<a><?XML?></a>", "not a valid XML name"),
        (" <?xml version='1.0'?><a/>", "must come first"),
        ("<?xml encoding='UTF-8'?><a/>", "an XML declaration such as"),
        ("<a/><!DOCTYPE a>", "one DOCTYPE"),
        ("<!doctype a><a/>", "capitals"),
        ("<!DOCTYPE a [<!ELEMENT a (b,c|d)>]><a/>", "a sequence"),
        ("<!DOCTYPE a [<!ATTLIST a b TEXT #IMPLIED>]><a/>", "attribute type"),
        ("<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>", "never closed"),
        ("<!DOCTYPE a [<!ENTITY e '</a>'>]><a>&e;", "does not match"),
        ("<!DOCTYPE a [<!ENTITY e '<b/>'>]><a b='&e;'/>", "write `&lt;`"),
        ("<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "refers to itself"),
        ("<!DOCTYPE a [<!ENTITY % e '&#37;e;'>%e;]><a/>", "refers to itself"),
        ("<!DOCTYPE a [<!ENTITY e SYSTEM 'e.txt'>]><a>&e;</a>", "never loaded"),
    ] {
        let message = Document::parse_str(xml).expect_err(xml).to_string();
        assert!(message.contains(reason), "{xml}: {message}");
    }
}

#[test]
fn errors_have_lines_and_columns() {
    for (xml, position) in [
        ("<a>\r\n\r\nää</b>", (3, 3)),
        ("<a>\n <b>\n", (2, 2)),
        ("<a\n  b='&c;'/>", (2, 3)),
        ("<!DOCTYPE a [<!ENTITY e '<1/>'>]>\n<a>&e;</a>", (2, 4)),
    ] {
        let error = Document::parse_str(xml).unwrap_err();
        assert_eq!((error.line(), error.column()), position, "{xml}");
    }
}

#[test]
fn limits_are_exact_and_can_be_changed() {
    let limits = Limits { depth: 2, expansion: 8, namespaces: 1 };
    let refusal = |xml: &str| {
        let dtd = "<!DOCTYPE a [<!ENTITY e '1234'><!ATTLIST d k CDATA '1234'>]>";
        let error = Document::parse_with(format!("{dtd}{xml}").as_bytes(), &limits).err();
        error.map(|error| error.kind().clone())
    };
    assert_eq!(refusal("<a xmlns='u'><b>&e;&e;</b></a>"), None);
    assert_eq!(refusal("<a><b><c/></b></a>"), Some(ParseErrorKind::TooDeep(2)));
    assert_eq!(refusal("<a k='&e;'>&e;&e;</a>"), Some(ParseErrorKind::TooMuchExpansion(8)));
    assert_eq!(refusal("<a><d/><d/></a>"), Some(ParseErrorKind::TooMuchExpansion(8)));
    assert_eq!(refusal("<a xmlns='u'><b xmlns='v'/></a>"), Some(ParseErrorKind::TooManyNamespaces(1)));
}

#[test]
fn entities_that_multiply_hit_the_default_limit() {
    let level = |n: usize| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10));
    let (first, levels) = ("x".repeat(1000), String::from_iter((1..10).map(level)));
    let xml = format!("<!DOCTYPE a [<!ENTITY e0 '{first}'>{levels}]><a>&e9;</a>");
    let error = Document::parse_str(&xml).unwrap_err();
    assert_eq!(*error.kind(), ParseErrorKind::TooMuchExpansion(8 << 20));
}

const SAMPLE: &str = "<?xml version='1.0'?><!DOCTYPE a [<!ENTITY e '<b/>ä'><!--c--><!ATTLIST a i ID 'x'>]>\
    <a xmlns:p='u' p:k=\"&lt;\">&e;&#65;<![CDATA[x]]><!--c--><?t d?><p:b></p:b></a>";

proptest! {
    #![proptest_config(repeatable(5000))]

    #[test]
    fn a_damaged_document_is_refused_or_survives_a_round_trip(
        edits in prop::collection::vec((0..SAMPLE.len() - 20, 0..6usize, "[]<>!?&;#'\"/:=%ä \r\\[-]{0,2}"), 1..3),
    ) {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for (at, length, text) in edits {
            bytes.splice(at..at + length, text.bytes());
        }
        match Document::parse(&bytes) {
            Ok(document) => {
                let xml = to_xml(document.root());
                prop_assert_eq!(to_xml(parse(&xml).root()), xml);
            }
            Err(error) => prop_assert!(error.offset() <= bytes.len()),
        }
    }
}
