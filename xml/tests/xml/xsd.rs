//! Validation against XML Schema.

#![allow(clippy::unwrap_used)]

use millrace_xml::xsd::{Invalid, NAMESPACE, SchemaError, Schemas};
use millrace_xml::{Node, QName};

use crate::files::Files;
use crate::support::parse;

fn schema(target: &str, content: &str) -> String {
    let target = if target.is_empty() { String::new() } else { format!("targetNamespace='{target}'") };
    format!(
        "<xs:schema xmlns:xs='{NAMESPACE}' xmlns:a='urn:a' xmlns:b='urn:b' {target} \
         elementFormDefault='qualified'>{content}</xs:schema>"
    )
}

/// Every `xsd:schema` in the files named by `roots` is a root.
fn compile(roots: &[&str], files: &[(&str, &str)]) -> Result<Schemas, SchemaError> {
    let text = |root| files.iter().find(|(name, _)| *name == root).unwrap().1;
    let documents = Vec::from_iter(roots.iter().map(|&root| (root, parse(text(root)))));
    let roots = documents.iter().flat_map(|(location, document)| {
        let schemas = document.root().descendants().filter(|node| node.name().is(NAMESPACE, "schema"));
        schemas.map(|schema| (*location, schema))
    });
    Schemas::compile(&Vec::from_iter(roots), &Files::of(files))
}

fn check(schemas: &Schemas, xml: &str) -> Result<(), Invalid> {
    schemas.validate_element(parse(xml).root_element().unwrap())
}

const MONTH: &str = "<xs:simpleType name='month'><xs:restriction base='xs:int'>
    <xs:minInclusive value='1'/><xs:maxInclusive value='12'/></xs:restriction></xs:simpleType>";

fn orders() -> Schemas {
    let content = format!(
        "{MONTH}
        <xs:complexType name='order'>
          <xs:sequence>
            <xs:element name='due' type='a:month' nillable='true' maxOccurs='2'/>
            <xs:element name='kind' type='xs:QName' minOccurs='0'/>
          </xs:sequence>
          <xs:attribute name='id' type='xs:int' use='required'/>
        </xs:complexType>
        <xs:complexType name='rush'><xs:complexContent><xs:extension base='a:order'>
          <xs:attribute name='by' type='xs:date'/>
        </xs:extension></xs:complexContent></xs:complexType>
        <xs:element name='order' type='a:order'>
          <xs:unique name='once'><xs:selector xpath='a:due'/><xs:field xpath='.'/></xs:unique>
        </xs:element>"
    );
    compile(&["a.xsd"], &[("a.xsd", &schema("urn:a", &content))]).unwrap()
}

#[test]
fn an_element_is_checked_against_its_declaration() {
    let schemas = orders();
    let order = |rest: &str| {
        let instance = "xmlns:i='http://www.w3.org/2001/XMLSchema-instance'";
        check(&schemas, &format!("<order xmlns='urn:a' {instance} {rest}</order>"))
    };
    for valid in [
        "id='1'> <due>1<!-- split -->2</due> ",
        "id='1'><due i:nil='true'/>",
        "id='1' i:type='rush' by='2020-02-29'><due>3</due>",
        "id='1'><due>3</due><kind>i:any</kind>",
    ] {
        assert_eq!(order(valid), Ok(()), "{valid}");
    }
    for invalid in [
        "><due>3</due>",
        "id='1'>",
        "id='1'>words<due>3</due>",
        "id='1' by='2020-02-29'><due>3</due>",
        "id='1'><due>3</due><due>03</due>",
        "id='1'><due>3</due><kind>unbound:any</kind>",
    ] {
        assert!(matches!(order(invalid), Err(Invalid::Violation { .. })), "{invalid}");
    }
    let message = order("id='1'><due>13</due>").unwrap_err().to_string();
    assert!(message.starts_with("/order/due: ") && message.contains("13"), "{message}");
    assert_eq!(check(&schemas, "<order/>"), Err(Invalid::UnknownElement(QName::new("", "order"))));
}

#[test]
fn a_type_ignores_the_name_and_sees_inherited_prefixes() {
    let schemas = orders();
    let document =
        parse("<m xmlns:x='urn:a'><p id='1'><x:due>2</x:due><x:kind>x:y</x:kind></p><q>13</q></m>");
    let parts = Vec::from_iter(document.root_element().unwrap().child_elements());
    assert_eq!(schemas.validate_as_type(parts[0], &QName::new("urn:a", "order")), Ok(()));
    assert_eq!(schemas.validate_as_type(parts[0], &QName::new(NAMESPACE, "anyType")), Ok(()));
    assert_eq!(schemas.validate_as_type(parts[1], &QName::new(NAMESPACE, "int")), Ok(()));
    assert!(schemas.validate_as_type(parts[1], &QName::new("urn:a", "month")).is_err());
    let root = schemas.validate_as_type(document.root(), &QName::new("urn:a", "month"));
    assert_eq!(root, Err(Invalid::NotAnElement));
}

#[test]
fn text_is_checked_against_simple_types() {
    let (schemas, month) = (orders(), QName::new("urn:a", "month"));
    assert_eq!(schemas.validate_text(" 12 ", &month), Ok(()));
    assert!(schemas.validate_text("0", &month).is_err());
    assert!(schemas.validate_text("0", &QName::new("urn:a", "order")).is_err());
    let unknown = QName::new("urn:a", "year");
    assert_eq!(schemas.validate_text("1", &unknown), Err(Invalid::UnknownType(unknown)));
}

#[test]
fn built_in_types_need_no_schema() {
    let schemas = compile(&[], &[]).unwrap();
    for (name, valid, invalid) in
        [("boolean", "1", "yes"), ("date", "2020-02-29", "2021-02-29"), ("byte", "-128", "128")]
    {
        assert_eq!(schemas.validate_text(valid, &QName::new(NAMESPACE, name)), Ok(()));
        assert!(schemas.validate_text(invalid, &QName::new(NAMESPACE, name)).is_err(), "{name}");
    }
    for name in ["string", "anySimpleType", "anyType"] {
        assert_eq!(schemas.validate_text("any", &QName::new(NAMESPACE, name)), Ok(()), "{name}");
    }
}

#[test]
fn schemas_in_a_wsdl_share_namespaces_and_import_each_other() {
    let wsdl = format!(
        "<definitions xmlns='urn:wsdl' xmlns:xs='{NAMESPACE}' xmlns:a='urn:a' xmlns:b='urn:b'><types>
          <xs:schema targetNamespace='urn:a'>
            <xs:import namespace='urn:b'/><xs:element name='due' type='b:month'/>
          </xs:schema>
          <xs:schema targetNamespace='urn:a'>
            <xs:import namespace='urn:b' schemaLocation='s.wsdl'/>
            <xs:import namespace='http://www.w3.org/XML/1998/namespace'/>
            <xs:element name='plan'><xs:complexType>
              <xs:sequence><xs:element ref='a:due'/></xs:sequence><xs:attribute ref='xml:lang'/>
            </xs:complexType></xs:element>
          </xs:schema>
          <xs:schema targetNamespace='urn:b'>{MONTH}</xs:schema>
        </types></definitions>"
    );
    let schemas = compile(&["s.wsdl", "s.wsdl"], &[("s.wsdl", &wsdl)]).unwrap();
    assert_eq!(check(&schemas, "<plan xmlns='urn:a' xml:lang='en'><due>4</due></plan>"), Ok(()));
    assert!(check(&schemas, "<plan xmlns='urn:a'><due>40</due></plan>").is_err());
}

#[test]
fn a_file_may_be_both_a_root_and_referred_to() {
    let first = schema(
        "urn:a",
        "<xs:import namespace='urn:b' schemaLocation='b.xsd'/><xs:include schemaLocation='any.xsd'/>
         <xs:element name='due' type='b:month'/><xs:element name='own' type='a:month'/>",
    );
    let second = schema(
        "urn:b",
        "<xs:import namespace='urn:a' schemaLocation='a.xsd'/><xs:include schemaLocation='m.xsd'/>",
    );
    let (months, chameleon) = (schema("urn:b", MONTH), schema("", MONTH));
    let files = [("d/a.xsd", &*first), ("d/b.xsd", &second), ("d/m.xsd", &months), ("d/any.xsd", &chameleon)];
    for roots in [&["d/a.xsd"][..], &["d/m.xsd", "d/any.xsd", "d/b.xsd", "d/a.xsd"]] {
        let schemas = compile(roots, &files).unwrap();
        for name in ["due", "own"] {
            assert_eq!(check(&schemas, &format!("<{name} xmlns='urn:a'>4</{name}>")), Ok(()));
            assert!(check(&schemas, &format!("<{name} xmlns='urn:a'>0</{name}>")).is_err());
        }
    }
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let importing = schema("urn:a", "<xs:import namespace='urn:b' schemaLocation='b.xsd'/>");
    let message = |others: &[(&str, &str)]| {
        compile(&["a.xsd"], &[&[("a.xsd", &*importing)], others].concat()).unwrap_err().to_string()
    };
    assert_eq!(message(&[]), "a.xsd: cannot load the schema `b.xsd`: there is no file b.xsd");
    assert_eq!(message(&[("b.xsd", "<html/>")]), "b.xsd: expected an `xsd:schema` element, but found `html`");
    let broken = message(&[("b.xsd", &schema("urn:b", "<xs:element name='e' type='b:missing'/>"))]);
    assert!(broken.starts_with("b.xsd: ") && broken.contains("missing"), "{broken}");
    let other = message(&[("b.xsd", &schema("urn:c", ""))]);
    assert!(other.contains("urn:c") && !other.contains("source:"), "{other}");
}

#[test]
fn threads_validate_at_the_same_time() {
    let (schemas, month) = (&orders(), &QName::new("urn:a", "month"));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let valid = (0..500).filter(|value| schemas.validate_text(&value.to_string(), month).is_ok());
                assert_eq!(valid.count(), 12);
            });
        }
    });
}
