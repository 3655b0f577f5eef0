//! What a caller passes in and gets back.

use millrace_xml::xpath::Value;
use millrace_xml::xslt::Method;
use millrace_xml::{Document, Node, QName, to_xml};

use super::case::{compile_declarations, root_template};
use crate::support::parse;

#[test]
fn parameters_may_be_of_any_type() {
    let sheet = compile_declarations(
        "<xsl:param name='n'/><xsl:param name='b'/><xsl:param name='p:nodes' xmlns:p='urn:p'/>
         <xsl:template match='/' xmlns:q='urn:p'>
           <xsl:value-of select='concat(*/*[$n], not($b), $q:nodes[2]/@v)'/>
         </xsl:template>",
    );
    let (source, other) = (parse("<r><a>1</a><a>2</a></r>"), parse("<r><e v='x'/><e v='y'/></r>"));
    let parameters = [
        (QName::new("", "n"), Value::Number(2.0)),
        (QName::new("", "b"), Value::Boolean(false)),
        (QName::new("urn:p", "nodes"), Value::Nodes(other.root_element().unwrap().children().collect())),
    ];
    let result = sheet.transform(&source, &parameters, &|| true).unwrap().into_document();
    assert_eq!(result.root().text(), "2truey");
}

#[test]
fn a_parameter_stays_text_whatever_it_holds() {
    let sheet = compile_declarations(&format!(
        "<xsl:param name='p'/>{}",
        root_template("<o a='{$p}'><xsl:copy-of select='$p'/></o>")
    ));
    let source = parse("<r/>");
    let text = "\"'/><x>{1}]]>&amp;\r\n\t";
    let parameters = [(QName::new("", "p"), Value::String(format!("{text}\0\u{FFFF}").into()))];
    let output = sheet.transform(&source, &parameters, &|| true).unwrap();
    let (reread, expected) =
        (Document::parse(&output.to_bytes()).unwrap(), format!("{text}\u{FFFD}\u{FFFD}"));
    assert_eq!(reread.root().text(), expected);
    assert_eq!(reread.root_element().unwrap().attribute("a"), Some(&*expected));
}

#[test]
fn the_output_tells_its_method_and_its_messages() {
    let run = |declarations: &str| {
        compile_declarations(declarations).transform(&parse("<r/>"), &[], &|| true).unwrap()
    };
    let html =
        run(&root_template("<xsl:message>one</xsl:message><HTML/><xsl:message><b>two</b></xsl:message>"));
    assert_eq!((html.method(), html.media_type(), html.encoding()), (Method::Html, "text/html", "UTF-8"));
    assert_eq!(html.messages(), ["one", "two"]);
    assert_eq!(run(&root_template("text<html/>")).method(), Method::Xml);
    let text = run("<xsl:output method='text' media-type='text/csv' encoding='latin1'/>");
    assert_eq!((text.method(), text.media_type(), text.encoding()), (Method::Text, "text/csv", "latin1"));
}

#[test]
fn the_tree_ignores_the_output_settings() {
    let body = root_template("<a><b/></a><c><xsl:text disable-output-escaping='yes'>&lt;</xsl:text></c>");
    let sheet = compile_declarations(&format!("<xsl:output indent='yes'/>{body}"));
    let result = sheet.transform(&parse("<r/>"), &[], &|| true).unwrap().into_document();
    assert_eq!(to_xml(result.root()), "<a><b/></a><c>&lt;</c>");
}

#[test]
fn threads_share_a_style_sheet_and_get_the_same_identifiers() {
    let sheet = compile_declarations(&root_template("<xsl:value-of select='generate-id(//b)'/>"));
    let run = || {
        sheet
            .transform(&parse("<a><b/></a>"), &[], &|| true)
            .unwrap()
            .into_document()
            .root()
            .text()
            .to_owned()
    };
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap()));
    assert_eq!(first, second);
    assert!(millrace_xml::is_ncname(&first));
}

#[test]
fn unparsed_entities_survive_storage() {
    let document = parse("<!DOCTYPE r [<!ENTITY logo SYSTEM 'logo.png' NDATA png>]><r/>");
    let restored: Document = serde_json::from_str(&serde_json::to_string(&document).unwrap()).unwrap();
    assert_eq!(restored.unparsed_entity("logo"), Some("logo.png"));
}
