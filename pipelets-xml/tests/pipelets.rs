//! Each pipelet, through the bundle's own entry and manifests.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use pipelet_api::testing::{self, Harness};
use pipelet_api::{Manifest, Record, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// From the attachment `in` to the attribute `out`, unless `more` says otherwise.
fn configure(name: &str, more: Value) -> Result<Harness> {
    let mut configuration =
        json!({"inputType": "ATTACHMENT", "inputName": "in", "outputType": "ATTRIBUTE", "outputName": "out"});
    configuration.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let is_named =
        |manifest: &str| manifest.parse::<Manifest>().unwrap().is_known_as(&format!("{name}Pipelet"));
    let class =
        pipelets_xml::bundle().pipelets().as_slice().iter().find(|class| is_named(class.manifest())).unwrap();
    Harness::of_class(*class, &configuration.to_string(), &testing::host())
}

fn run(name: &str, more: Value, content: impl AsRef<[u8]>) -> Result<Record> {
    let mut record = testing::record(r#"{"n":2,"big":9007199254740993}"#).unwrap();
    record.set_attachment("in", content.as_ref());
    Ok(configure(name, more)?.process(record)?.remove(0))
}

fn attribute(record: &Record, name: &str) -> Value {
    serde_json::from_str(&pipelet_api::json::to_string(record.get(name).unwrap())).unwrap()
}

#[track_caller]
fn out(name: &str, more: Value, content: impl AsRef<[u8]>) -> Value {
    attribute(&run(name, more, content).unwrap(), "out")
}

#[track_caller]
fn fails(name: &str, more: Value, content: &str, message: &str) {
    let error = run(name, more, content).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    folder
}

#[test]
fn an_extracted_value_has_the_type_of_its_expression() {
    for (xpath, expected) in
        [("//b", json!("1|x&y")), ("//c", json!("")), ("count(//b)", json!(2.0)), ("//b = 1", json!(true))]
    {
        assert_eq!(
            out(
                "XPathExtractor",
                json!({"xpath": xpath, "separator": "|"}),
                "<a><b>1</b><b>x&amp;<![CDATA[y]]></b></a>"
            ),
            expected
        );
    }
    let record =
        run("XPathExtractor", json!({"xpath": "1 + 1", "outputType": "ATTACHMENT"}), "<a/>").unwrap();
    assert_eq!(*record.attachment("out").unwrap().bytes().unwrap(), *b"2");
}

#[test]
fn one_parse_gives_several_values_and_lists() {
    let more = json!({"outputName": null, "values": {"v": "a/@v"}, "lists": {"l": "//b", "none": "//c", "one": "name(*)"}});
    let record = run("XPathExtractor", more, "<a v='7'><b>1</b><b>2</b></a>").unwrap();
    assert_eq!(
        json!(["v", "l", "none", "one"].map(|name| attribute(&record, name))),
        json!(["7", ["1", "2"], [], ["a"]])
    );
}

#[test]
fn prefixes_reach_a_default_namespace_and_malformed_xml_is_no_empty_match() {
    let bound = json!({"xpath": "p:a/q:b", "namespace": "p=urn:a\n q=http://example.org/?v=1"});
    assert_eq!(
        out("XPathExtractor", bound.clone(), "<a xmlns='urn:a'><b xmlns='http://example.org/?v=1'>x</b></a>"),
        "x"
    );
    fails("XPathExtractor", bound, "<a>\n<b></a>", "`in` is not well-formed XML, at line 2");
    fails("XPathExtractor", json!({"xpath": "p:a"}), "<a/>", "`p:a` is not a valid XPath");
    fails("XPathExtractor", json!({"xpath": "a", "namespace": "urn:a"}), "<a/>", "binds no prefix");
    fails("XPathExtractor", json!({}), "<a/>", "give `xpath` with");
}

#[test]
fn encodings_marks_and_internal_entities_are_read_and_external_ones_are_not() {
    let (whole, body) = (json!({"xpath": "/"}), "<!DOCTYPE a [<!ENTITY e 'é'>]>\r\n<a>caf&e;</a>");
    let latin = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{body}");
    let wide: Vec<u8> = format!("\u{feff}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [latin.chars().map(|it| it as u8).collect(), wide, format!("\u{feff}{body}").into()] {
        assert_eq!(out("XPathExtractor", whole.clone(), saved), "café");
    }
    let from_text = configure("XPathExtractor", json!({"xpath": "/", "inputType": "ATTRIBUTE"})).unwrap();
    assert!(from_text.process_json(&json!({"in": latin}).to_string()).unwrap().ends_with(r#""out":"café"}"#));
    assert_eq!(from_text.process_json("{}").unwrap(), "{}");
    fails("XPathExtractor", whole, "<!DOCTYPE a [<!ENTITY e SYSTEM 'other.txt'>]><a>&e;</a>", "external");
}

#[test]
fn a_filter_includes_by_expression_or_excludes() {
    let source = "<!--c--><a xmlns:n='urn:n' k='1' n:l='2'>t<b>1</b><n:c><b>2</b></n:c></a>";
    let include = json!({"xpath": ["a/text()", "//b[. = 2]", "a/b"], "rootElement": "r"});
    assert_eq!(
        out("XPathFilter", include, source),
        format!(r#"{DECLARATION}<r>t<b xmlns:n="urn:n">2</b><b xmlns:n="urn:n">1</b></r>"#)
    );
    let exclude = json!({"xpath": ["//b", "//@k", "a/b"], "filterMode": "EXCLUDE"});
    assert_eq!(
        out("XPathFilter", exclude, source),
        format!(r#"{DECLARATION}<!--c--><a xmlns:n="urn:n" n:l="2">t<n:c/></a>"#)
    );
    fails("XPathFilter", json!({"xpath": "a"}), source, "needs a `rootElement`");
    fails("XPathFilter", json!({"xpath": "//@k", "rootElement": "r"}), source, "without its element");
    fails("XPathFilter", json!({"xpath": "a", "filterMode": "EXCLUDE"}), source, "leaves no document");
    fails("XPathFilter", json!({"xpath": "1", "filterMode": "EXCLUDE"}), source, "number");
}

#[test]
fn an_element_is_removed_by_its_declared_id_or_else_by_one_so_named() {
    let source = "<!DOCTYPE a [<!ATTLIST b key ID #IMPLIED>]><a><c id='x'/><b key='x'/><c id='y'/></a>";
    for (id, rest) in [
        ("x", r#"<c id="x"/><c id="y"/>"#),
        ("y", r#"<c id="x"/><b key="x"/>"#),
        ("z", r#"<c id="x"/><b key="x"/><c id="y"/>"#),
    ] {
        assert_eq!(
            out("RemoveElementFromXML", json!({"elementId": id}), source),
            format!("{DECLARATION}<a>{rest}</a>")
        );
    }
}

#[test]
fn a_style_sheet_gets_its_imports_its_parameters_and_its_encoding() {
    let sheet = |body: &str| {
        format!("<stylesheet version='1.0' xmlns='http://www.w3.org/1999/XSL/Transform'>{body}</stylesheet>")
    };
    let main = sheet("<import href='the%20rest.xsl'/><output method='text' encoding='ISO-8859-1'/>");
    let rest = sheet(
        "<param name='n'/><param name='big'/><template match='/'><value-of select='concat(a/b[$n], $big)'/></template>",
    );
    let remote = sheet("<import href='https://example.org/x.xsl'/>");
    let files = folder(&[("main.xsl", &main), ("the rest.xsl", &rest), ("remote.xsl", &remote)]);
    let (file, source) = (|name| files.path().join(name), "<a><b>é</b><b>2</b></a>");
    assert_eq!(
        out("XslTransformation", json!({"xslFile": file("main.xsl"), "parameters": "true"}), source),
        "29007199254740993"
    );
    let given = json!({"xslFile": file("main.xsl"), "parameters": {"n": 1}, "outputType": "ATTACHMENT"});
    assert_eq!(
        *run("XslTransformation", given, source).unwrap().attachment("out").unwrap().bytes().unwrap(),
        [0xE9]
    );
    fails("XslTransformation", json!({"xslFile": file("absent.xsl")}), source, "absent.xsl: ");
    fails("XslTransformation", json!({"xslFile": file("remote.xsl")}), source, "is not fetched");
}

#[test]
fn the_input_names_no_file_outside_the_folder_of_the_style_sheet() {
    let sheet = "<r xsl:version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'><xsl:value-of select='document(string(a))'/></r>";
    let (files, outside) =
        (folder(&[("s.xsl", sheet), ("near.xml", "<n>near</n>")]), folder(&[("far.xml", "<f/>")]));
    let more = json!({"xslFile": files.path().join("s.xsl")});
    assert!(
        out("XslTransformation", more.clone(), "<a>near.xml</a>").as_str().unwrap().contains("<r>near</r>")
    );
    fails(
        "XslTransformation",
        more,
        &format!("<a>{}</a>", outside.path().join("far.xml").display()),
        "reads only in",
    );
}

#[test]
fn an_invalid_document_fails_or_is_marked() {
    let files = folder(&[(
        "a.xsd",
        "<schema xmlns='http://www.w3.org/2001/XMLSchema'><element name='a' type='int'/></schema>",
    )]);
    let strict = json!({"xsdFile": files.path().join("a.xsd")});
    let marking = json!({"xsdFile": strict["xsdFile"], "errorAttribute": "n"});
    assert!(!run("SchemaValidation", marking.clone(), "<a>1</a>").unwrap().contains("n"));
    assert!(
        attribute(&run("SchemaValidation", marking, "<a>x</a>").unwrap(), "n")
            .as_str()
            .unwrap()
            .contains("cvc-")
    );
    fails("SchemaValidation", strict.clone(), "<a>x</a>", "cvc-");
    fails("SchemaValidation", strict, "<b/>", "no schema declares");
}

#[test]
fn tidy_makes_xhtml_of_any_page() {
    let page = b"<title>caf\xe9</title><p xml:lang=en @click=x>a<br><o:p>b&nbsp;<b>c<p>d\x01<!-- -- -->";
    let body = "<head><title>café</title></head><body><p xml:lang=\"en\">a<br/>b\u{a0}<b>c</b></p><p><b>d\u{fffd}<!-- - - --></b></p></body></html>";
    assert_eq!(
        out("Tidy", json!({}), page),
        format!("{DECLARATION}<html xmlns=\"http://www.w3.org/1999/xhtml\">{body}")
    );
    assert_eq!(out("Tidy", json!({"namespaces": false}), page), format!("{DECLARATION}<html>{body}"));
    assert!(!run("Tidy", json!({}), "").unwrap().contains("out"));
    fails("Tidy", json!({}), &"<div>".repeat(100_000), "nested more than 4096");
    let unclosed: String = (0..800).map(|id| format!("<b id={id}>")).collect();
    fails(
        "Tidy",
        json!({}),
        &format!("<p>{unclosed}{}", "<p>x".repeat(3200)),
        "more elements than it has bytes",
    );
    let odd = format!(
        "<html xmlns='x' xmlns:a='y'><svg xmlns:xlink='z'><a xlink:href='h'/></svg>{}deep",
        "<div>".repeat(400)
    );
    assert_eq!(
        out("XPathExtractor", json!({"xpath": "/"}), out("Tidy", json!({}), odd).as_str().unwrap()),
        "deep"
    );
}

/// The ID and the XML of each record that the document `d` becomes.
fn snippets(name: &str, more: Value, content: impl AsRef<[u8]>) -> Result<Value> {
    let mut record = testing::record(r#"{"_recordid":"d"}"#).unwrap();
    record.set_attachment("in", content.as_ref());
    let row = |record: &Record| json!([record.id(), record.get("out").and_then(|xml| xml.as_str())]);
    Ok(configure(name, more)?.process(record)?.iter().map(row).collect())
}

#[test]
fn snippets_are_numbered_and_may_be_empty_or_nested() {
    let source =
        "<?xml version='1.0'?><r><!--<p>--><pp/><p a='>'>1<p>&lt;<![CDATA[</p>]]></p><?i?></p ><p/></r>";
    let parts = [json!(["d#1", "<p a='>'>1<p>&lt;<![CDATA[</p>]]></p><?i?></p>"]), json!(["d#2", "<p/>"])];
    assert_eq!(snippets("XmlDocumentSplitter", json!({"beginTagName": "p"}), source).unwrap(), json!(parts));
    assert_eq!(
        snippets("XmlSplitter", json!({"beginTagName": "p"}), source).unwrap(),
        json!([["d", null], parts[0], parts[1]])
    );
}

#[test]
fn a_snippet_stands_alone_with_its_namespaces_and_entities() {
    let doctype = "<!DOCTYPE r [<!ENTITY e 'é>'>]>";
    let source = format!(
        "{doctype}<r xmlns='urn:a' xmlns:n='urn:n'><o xmlns:o='urn:o'/><n:p xmlns='urn:b'><n:k> &e;&#65; </n:k><k>2</k></n:p></r>"
    );
    let more = json!({"beginTagName": "p", "keyTagName": "k", "idSeparator": "/"});
    let expected =
        format!(r#"{doctype}<n:p xmlns='urn:b' xmlns:n="urn:n"><n:k> &e;&#65; </n:k><k>2</k></n:p>"#);
    assert_eq!(snippets("XmlDocumentSplitter", more, source).unwrap(), json!([["d/é>A", expected]]));
}

#[test]
fn a_snippet_may_stretch_over_siblings() {
    let (more, source) =
        (json!({"beginTagName": "a", "endTagName": "b"}), "<r><a>1</a><b>2</b><c/><a/><b/></r>");
    assert_eq!(
        snippets("XmlDocumentSplitter", more, source).unwrap(),
        json!([["d#1", "<a>1</a><b>2</b>"], ["d#2", "<a/><b/>"]])
    );
}

#[test]
fn a_stream_is_split_in_any_encoding() {
    let (text, more) = ("é".repeat(50_000), json!({"beginTagName": "p"}));
    let latin = format!("<?xml version='1.0' encoding='ISO-8859-1'?><p>{text}</p>")
        .chars()
        .map(|it| it as u8)
        .collect();
    let wide: Vec<u8> = format!("\u{feff}<p>{text}</p>").encode_utf16().flat_map(u16::to_be_bytes).collect();
    for saved in [latin, wide, format!("\u{feff}<p>{text}</p>\r\n").into()] {
        assert!(
            snippets("XmlDocumentSplitter", more.clone(), saved).unwrap()
                == json!([["d#1", format!("<p>{text}</p>")]])
        );
    }
}

#[test]
fn damage_and_a_missing_key_are_failures() {
    for (source, message) in [
        (&b"<r><p><k>1</k></p>"[..], "d: the XML cannot be read past byte 18: it ends early"),
        (b"", "it ends early"),
        (b"<r><p></r>", "expected `</p>`"),
        (b"<p><k>\xe9</k></p>", "cannot be read past byte"),
        (
            b"<?xml version='1.0' encoding='Shift_JIS'?><p>\xff</p>",
            "past byte 45: unreadable XML: these bytes are not Shift_JIS",
        ),
        (b"<!DOCTYPE r [<!ENTITY e '<p/>'>]><r>&amp;&e;</r>", "`e` holds elements"),
        (
            format!("<!DOCTYPE r [<!--{}-->]><r>{}</r>", " ".repeat(100_000), "<p><k>1</k></p>".repeat(999))
                .as_bytes(),
            "100 times as large",
        ),
        (b"<r><p><k/></p></r>", "d#1: the snippet has no element `k`"),
    ] {
        let error = snippets("XmlDocumentSplitter", json!({"beginTagName": "p", "keyTagName": "k"}), source)
            .unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
}
