//! Reading and storing documents.

use millrace_xml::{Builder, Document, Node, NodeRef, QName, to_xml};

use crate::support::parse;

#[test]
fn a_node_is_two_words() {
    assert_eq!(size_of::<NodeRef<'_>>(), 16);
}

#[test]
fn elements_know_where_they_start_in_the_source() {
    let source = "<?xml version='1.0'?>\r\n<r>ä\r\n<a/></r>";
    let document = Document::parse(format!("\u{FEFF}{source}").as_bytes()).unwrap();
    let child = document.root_element().unwrap().child_elements().next();
    assert_eq!(child.map(NodeRef::offset), source.find("<a"));
}

#[test]
fn qname_values_take_the_default_namespace() {
    let document = parse("<r xmlns='urn:d' xmlns:p='urn:p' p:k='v'><a xmlns=''/></r>");
    let outer = document.root_element().unwrap();
    let inner = outer.child_elements().next().unwrap();
    assert_eq!(outer.resolve_qname("x"), Some(QName::new("urn:d", "x")));
    assert_eq!(inner.resolve_qname("x"), Some(QName::new("", "x")));
    assert_eq!(inner.resolve_qname(" p:x ").unwrap().to_string(), "{urn:p}x");
    assert_eq!(["z:x", "p:", ""].map(|text| inner.resolve_qname(text)), [None, None, None]);
    assert_eq!(outer.attribute("k"), None);
}

fn reload(document: &Document) -> serde_json::Result<Document> {
    serde_json::from_str(&serde_json::to_string(document)?)
}

#[test]
fn storing_keeps_names_offsets_and_ids() {
    let document = parse(
        "<!DOCTYPE r [<!ATTLIST a k ID #IMPLIED>]><!--c--><p:r xmlns:p='u'>t<a k='x' p:n='y'/><?t d?></p:r>",
    );
    let loaded = reload(&document).unwrap();
    assert_eq!(to_xml(loaded.root()), to_xml(document.root()));
    let offset = |document: &Document| document.root().element_by_id("x").unwrap().offset();
    assert_eq!(offset(&loaded), offset(&document));
}

#[test]
fn storing_keeps_what_xml_cannot_hold() {
    let mut builder = Builder::new();
    builder.text("\0\r\u{FFFF}");
    assert_eq!(reload(&builder.finish()).unwrap().root().text(), "\0\r\u{FFFF}");
}

#[test]
fn damaged_stored_data_is_an_error() {
    let stored = serde_json::to_string(&parse("<p:r xmlns:p='u'/>")).unwrap();
    for damaged in [
        stored.replace(r#","end""#, ""),
        stored.replace(r#""end""#, r#""end","end""#),
        stored.replace(r#"["p","u"]"#, ""),
    ] {
        assert!(serde_json::from_str::<Document>(&damaged).is_err(), "{damaged}");
    }
}
