//! What a process's WSDL and schema imports define, as far as the compiler needs it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use millrace_xml::{Node, NodeRef, QName};

use super::grammar::lists;
use super::{Compiled, Element};
use crate::names::{PROC, REC, WSDL, XSD};
use crate::program::Shape;
use crate::source::Source;
use crate::{Diagnostic, Problem};

/// The files whose definitions are built in, and so need not be there.
const BUILT_IN_FILES: &str = "processor.wsdl record.xsd";
/// The types that WS-BPEL binds to an XPath number.
const NUMBER_TYPES: &str = "float int short byte unsignedInt unsignedShort unsignedByte";
const STRING_TYPES: &str = "anySimpleType anyURI base64Binary date dateTime decimal double duration ENTITIES ENTITY \
    gDay gMonth gMonthDay gYear gYearMonth hexBinary ID IDREF IDREFS integer language long Name NCName \
    negativeInteger NMTOKEN NMTOKENS nonNegativeInteger nonPositiveInteger normalizedString NOTATION \
    positiveInteger QName string time token unsignedLong";

pub(crate) fn processor_message() -> QName {
    QName::new(PROC, "ProcessorMessage")
}

#[derive(Default)]
pub(super) struct Definitions {
    pub(super) messages: HashMap<QName, Vec<(String, Content)>>,
    pub(super) port_types: HashMap<QName, Vec<Signature>>,
    /// Each role with its port type.
    pub(super) partner_link_types: HashMap<QName, Vec<(String, QName)>>,
    elements: HashSet<QName>,
    types: HashMap<QName, Type>,
    read: HashSet<PathBuf>,
}

/// How a variable or part is declared.
#[derive(Clone)]
pub(super) enum Content {
    Element(QName),
    Type(QName),
}

enum Type {
    Complex,
    /// With the type that it restricts.
    Simple(Option<QName>),
}

pub(super) struct Signature {
    pub(super) name: String,
    pub(super) input: QName,
    pub(super) output: Option<QName>,
}

impl Definitions {
    pub(super) fn imported_by(process: &Source, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut definitions = Self::default();
        for import in process.root().bpel_children("import") {
            definitions.import(process, import, "location", None, diagnostics);
        }
        definitions.add_built_in();
        definitions
    }

    pub(super) fn shape(&self, content: &Content) -> Result<Shape, Problem> {
        match content {
            Content::Element(name) if *name == QName::new(REC, "RecordList") => Ok(Shape::Records),
            Content::Element(name) if self.elements.contains(name) => Ok(Shape::Element(Some(name.clone()))),
            Content::Element(name) => Err(Problem::Undefined("element", name.clone())),
            Content::Type(name) => {
                self.shape_of_type(name).ok_or_else(|| Problem::Undefined("type", name.clone()))
            }
        }
    }

    fn shape_of_type<'a>(&'a self, mut name: &'a QName) -> Option<Shape> {
        // A chain of restrictions that is longer than the list of types is a circle.
        for _ in 0..=self.types.len() {
            match (name.namespace.as_str(), name.local.as_str()) {
                (XSD, "anyType") => return Some(Shape::Element(None)),
                (XSD, "boolean") => return Some(Shape::Boolean),
                (XSD, local) if lists(NUMBER_TYPES, local) => return Some(Shape::Number),
                (XSD, local) if lists(STRING_TYPES, local) => return Some(Shape::String),
                _ => match self.types.get(name)? {
                    Type::Complex => return Some(Shape::Element(None)),
                    Type::Simple(None) => return Some(Shape::String),
                    Type::Simple(Some(base)) => name = base,
                },
            }
        }
        None
    }

    fn add_built_in(&mut self) {
        let (proc, rec) = (|local| QName::new(PROC, local), |local| QName::new(REC, local));
        self.elements.extend(["Record", "RecordList", "Map", "Seq", "Val"].map(rec));
        self.elements.insert(proc("ReqId"));
        let parts = [("id", proc("ReqId")), ("records", rec("RecordList"))];
        self.messages.insert(
            processor_message(),
            parts.map(|(part, name)| (part.into(), Content::Element(name))).into(),
        );
        let process = Signature {
            name: "process".into(),
            input: processor_message(),
            output: Some(processor_message()),
        };
        self.port_types.entry(proc("ProcessorPortType")).or_insert(vec![process]);
        let roles = vec![("service".into(), proc("ProcessorPortType"))];
        self.partner_link_types.entry(proc("ProcessorPartnerLinkType")).or_insert(roles);
    }

    /// `namespace` is that of an including schema, which one without its own takes on.
    fn import(
        &mut self,
        importer: &Source,
        import: NodeRef<'_>,
        attribute: &str,
        namespace: Option<&str>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let Some(location) = import.optional(attribute) else { return };
        if location.contains("://") {
            return diagnostics
                .push(import.mistake(Problem::RemoteImport(location.into())).in_source(importer));
        }
        let path = importer.path.parent().unwrap_or(Path::new("")).join(location);
        let Ok(identity) = path.canonicalize() else {
            if !path.file_name().is_some_and(|name| lists(BUILT_IN_FILES, &name.to_string_lossy())) {
                diagnostics.push(import.mistake(Problem::MissingImport(path)).in_source(importer));
            }
            return;
        };
        if !self.read.insert(identity) {
            return;
        }
        match Source::read(&path) {
            Ok(source) if source.root().name().is(XSD, "schema") => {
                self.read_schema(&source, source.root(), namespace, diagnostics)
            }
            Ok(source) => self.read_wsdl(&source, diagnostics),
            Err(diagnostic) => diagnostics.push(diagnostic),
        }
    }

    fn read_wsdl(&mut self, source: &Source, diagnostics: &mut Vec<Diagnostic>) {
        let wsdl = source.root();
        if let Err(mistake) = wsdl.expect_root(WSDL, "definitions") {
            return diagnostics.push(mistake.in_source(source));
        }
        for import in wsdl.elements(WSDL, "import") {
            self.import(source, import, "location", None, diagnostics);
        }
        for schema in wsdl.elements(WSDL, "types").flat_map(|types| types.elements(XSD, "schema")) {
            self.read_schema(source, schema, None, diagnostics);
        }
        let namespace = wsdl.attribute("targetNamespace").unwrap_or_default();
        for definition in wsdl.child_elements() {
            // A broken definition that nothing uses is harmless, and one that is used is then missed.
            let _ = self.define(definition, namespace);
        }
    }

    fn define(&mut self, definition: NodeRef<'_>, namespace: &str) -> Compiled<()> {
        let name = QName::new(namespace, definition.required("name")?);
        match definition.name().local {
            "message" => drop(self.messages.insert(name, read_all(definition, "part", read_part)?)),
            "portType" => {
                drop(self.port_types.insert(name, read_all(definition, "operation", read_signature)?))
            }
            "partnerLinkType" => {
                drop(self.partner_link_types.insert(name, read_all(definition, "role", read_role)?))
            }
            _ => {}
        }
        Ok(())
    }

    fn read_schema(
        &mut self,
        source: &Source,
        schema: NodeRef<'_>,
        inherited: Option<&str>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let namespace = schema.attribute("targetNamespace").or(inherited).unwrap_or_default();
        for component in schema.child_elements() {
            let name = QName::new(namespace, component.optional("name").unwrap_or_default());
            match component.name().local {
                "import" => self.import(source, component, "schemaLocation", None, diagnostics),
                "include" | "redefine" => {
                    self.import(source, component, "schemaLocation", Some(namespace), diagnostics)
                }
                "element" => drop(self.elements.insert(name)),
                "complexType" => drop(self.types.insert(name, Type::Complex)),
                "simpleType" => {
                    let restriction = component.elements(XSD, "restriction").next();
                    self.types.insert(
                        name,
                        Type::Simple(restriction.and_then(|restriction| restriction.qname("base").ok())),
                    );
                }
                _ => {}
            }
        }
    }
}

fn read_all<T>(parent: NodeRef<'_>, local: &str, read: fn(NodeRef<'_>) -> Compiled<T>) -> Compiled<Vec<T>> {
    parent.elements(parent.name().namespace, local).map(read).collect()
}

fn read_part(part: NodeRef<'_>) -> Compiled<(String, Content)> {
    let content = match part.optional_qname("element")? {
        Some(element) => Content::Element(element),
        None => Content::Type(part.qname("type")?),
    };
    Ok((part.required("name")?.into(), content))
}

fn read_signature(operation: NodeRef<'_>) -> Compiled<Signature> {
    let input = operation.only("input", operation.elements(WSDL, "input"))?.qname("message")?;
    let output =
        operation.elements(WSDL, "output").next().map(|output| output.qname("message")).transpose()?;
    Ok(Signature { name: operation.required("name")?.into(), input, output })
}

fn read_role(role: NodeRef<'_>) -> Compiled<(String, QName)> {
    Ok((role.required("name")?.into(), role.qname("portType")?))
}
