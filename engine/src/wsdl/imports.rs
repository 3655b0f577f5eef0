//! Follows imports from file to file, and notices what is defined twice.

use std::path::Path;
use std::sync::Arc;

use millrace_xml::{Node, NodeRef, QName};

use super::{Definitions, built_in};
use crate::element::{Element, Mistake, lists};
use crate::files::Files;
use crate::names::{WSDL, XSD};
use crate::source::Source;
use crate::{Diagnostic, Problem, Violation};

/// The kinds of named component. Simple and complex types share their names.
const WSDL_COMPONENTS: [&str; 6] =
    ["message", "portType", "binding", "service", "partnerLinkType", "property"];
const SCHEMA_COMPONENTS: [&str; 5] = ["element", "attribute", "group", "attributeGroup", "notation"];

pub(super) struct Importer<'a> {
    pub(super) definitions: &'a mut Definitions,
    files: &'a Files,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Files that are still to be read, each with the namespace of the schema that includes it.
    unread: Vec<(Arc<Source>, Option<String>)>,
}

impl Definitions {
    pub(crate) fn imported_by(process: &Source, files: &Files, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut definitions = Self::default();
        let mut importer = Importer { definitions: &mut definitions, files, diagnostics, unread: Vec::new() };
        for import in process.root().bpel_children("import") {
            if let Some(imported) = importer.follow(process, import, "location", None) {
                let violations = check_import(import, imported.root());
                violations.for_each(|violation| importer.report(process, import.mistake(violation)));
            }
            importer.read_all();
        }
        definitions.add_built_in();
        definitions
    }

    /// Adds a file that the process does not import, as ODE does to find a port. Its mistakes are not
    /// the process's.
    pub(crate) fn add_file(&mut self, file: &Path, files: &Files) {
        let mut importer =
            Importer { definitions: self, files, diagnostics: &mut Vec::new(), unread: Vec::new() };
        if let Ok(path) = files.resolve(file, "") {
            importer.open(&path, None);
            importer.read_all();
        }
    }
}

impl Importer<'_> {
    pub(super) fn report(&mut self, source: &Source, mistake: Mistake) {
        self.diagnostics.push(mistake.in_source(source));
    }

    /// The file that an attribute of `reference` names, if it has one and that can be read.
    fn follow(
        &mut self,
        source: &Source,
        reference: NodeRef<'_>,
        attribute: &str,
        including_namespace: Option<&str>,
    ) -> Option<Arc<Source>> {
        let location = reference.optional(attribute)?;
        let place = match self.files.resolve(&source.path, location) {
            Ok(path) => self.open(&path, including_namespace),
            Err(Problem::MissingImport(_)) if lists(built_in::FILES, location.rsplit('/').next()?) => {
                return None;
            }
            Err(problem) => {
                self.report(source, reference.mistake(problem));
                None
            }
        };
        self.definitions.are_incomplete |= place.is_none();
        if let Some(own) = self.place_of(&source.path) {
            self.definitions.references.insert((own, reference.offset()), place?);
        }
        Some(Arc::clone(&self.definitions.files[place?]))
    }

    fn place_of(&self, path: &Path) -> Option<usize> {
        self.definitions.files.iter().position(|file| file.path == path)
    }

    fn open(&mut self, path: &Path, including_namespace: Option<&str>) -> Option<usize> {
        self.place_of(path).or_else(|| {
            let source =
                self.files.read(path).map_err(|diagnostic| self.diagnostics.push(diagnostic)).ok()?;
            self.unread.push((Arc::clone(&source), including_namespace.map(Into::into)));
            self.definitions.files.push(source);
            Some(self.definitions.files.len() - 1)
        })
    }

    fn read_all(&mut self) {
        while let Some((source, including_namespace)) = self.unread.pop() {
            if source.root().name().is(XSD, "schema") {
                self.read_schema(&source, source.root(), including_namespace.as_deref());
            } else if let Err(mistake) = source.root().expect_root(WSDL, "definitions") {
                self.report(&source, mistake);
                self.definitions.are_incomplete = true;
            } else {
                self.read_wsdl(&source);
            }
        }
    }

    fn read_wsdl(&mut self, source: &Source) {
        let wsdl = source.root();
        let namespace = wsdl.optional("targetNamespace").unwrap_or_default();
        for definition in wsdl.child_elements() {
            let name = QName::new(namespace, definition.optional("name").unwrap_or_default());
            if let Some(kind) = WSDL_COMPONENTS.into_iter().find(|kind| *kind == definition.local()) {
                self.note_origin(source, definition, kind, &name);
            }
            match definition.local() {
                "import" => drop(self.follow(source, definition, "location", None)),
                "types" => {
                    definition
                        .elements(XSD, "schema")
                        .for_each(|schema| self.read_schema(source, schema, None));
                }
                "property" => self.read_property(source, definition, name),
                "propertyAlias" => self.read_alias(source, definition),
                _ => self.read_interface(source, definition, name),
            }
        }
    }

    fn read_schema(&mut self, source: &Source, schema: NodeRef<'_>, including_namespace: Option<&str>) {
        let namespace = schema.optional("targetNamespace").or(including_namespace).unwrap_or_default();
        for component in schema.child_elements() {
            let name = QName::new(namespace, component.optional("name").unwrap_or_default());
            match component.local() {
                "import" => drop(self.follow(source, component, "schemaLocation", None)),
                "include" | "redefine" => {
                    if component.child_elements().any(|redefined| redefined.has("name")) {
                        self.report(source, component.mistake(Violation::Redefinition));
                    }
                    self.follow(source, component, "schemaLocation", Some(namespace));
                }
                "simpleType" | "complexType" => self.note_origin(source, component, "type", &name),
                other => {
                    let kind = SCHEMA_COMPONENTS.into_iter().find(|kind| *kind == other);
                    kind.into_iter().for_each(|kind| self.note_origin(source, component, kind, &name));
                }
            }
            self.definitions.add_component(component, name);
        }
    }

    fn note_origin(&mut self, source: &Source, element: NodeRef<'_>, kind: &'static str, name: &QName) {
        if let Some(other) = self.definitions.origins.insert((kind, name.clone()), source.path.clone()) {
            let conflict = Violation::Conflict(kind, name.clone(), other.display().to_string());
            self.report(source, element.mistake(conflict));
        }
    }
}

fn check_import(import: NodeRef<'_>, imported: NodeRef<'_>) -> impl Iterator<Item = Violation> {
    let actual = imported.optional("targetNamespace").unwrap_or_default();
    let namespace = match import.optional("namespace") {
        Some(named) if named != actual => Some(Violation::ImportNamespace(named.into(), actual.into())),
        None if !actual.is_empty() => Some(Violation::ImportWithoutNamespace(actual.into())),
        _ => None,
    };
    let kind = if imported.name().is(XSD, "schema") { XSD } else { WSDL };
    namespace
        .into_iter()
        .chain((import.optional("importType") != Some(kind)).then_some(Violation::ImportType(kind)))
}
