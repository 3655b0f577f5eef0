//! The texts of a set of schemas. They are gathered once, so that the validator loads no file.

use std::collections::HashMap;
use std::sync::Arc;

use xsd_schema::{EmbeddedLoader, SchemaLoader, SchemaResult, SchemaSet, SchemaSetBuilder};

use super::{NAMESPACE, SchemaError};
use crate::{Builder, Document, Loader, Node, NodeRef, to_xml};

const MAX_FILES: usize = 10_000;

/// With a number, the address by which the validator knows a source. It would rewrite the real
/// locations as paths, and one location may hold several schemas.
const ADDRESS: &str = "source://schema/";

#[derive(Debug)]
struct Source {
    location: String,
    text: String,
}

/// The roots come first.
#[derive(Clone, Debug)]
pub(super) struct Sources {
    all: Arc<[Source]>,
    roots: usize,
}

impl Sources {
    pub fn gather(roots: &[(&str, NodeRef<'_>)], loader: &dyn Loader) -> Result<Self, SchemaError> {
        let mut gatherer =
            Gatherer { loader, numbers: HashMap::new(), loaded: Vec::new(), roots: Vec::new() };
        roots.iter().for_each(|&(location, schema)| gatherer.add_root(location, schema));

        let mut all = Vec::new();
        for (location, schema) in gatherer.roots.clone() {
            all.push(gatherer.source(location, schema)?);
        }
        let roots = all.len();
        while let Some((location, document)) = gatherer.loaded.get(all.len() - roots).cloned() {
            all.push(gatherer.source(&location, document.root_element().unwrap_or(document.root()))?);
        }
        Ok(Self { all: all.into(), roots })
    }

    pub fn compile(&self) -> Result<SchemaSet, SchemaError> {
        let mut builder = SchemaSetBuilder::with_loader(Box::new(self.clone()));
        for number in 0..self.roots {
            builder.try_add(&format!("{ADDRESS}{number}")).map_err(|error| self.explain(&error))?;
        }
        let compiled = builder.compile().map_err(|error| self.explain(&error))?;
        let set = compiled.into_schema_set();
        if let Some(failure) =
            set.directive_failures().iter().find(|failure| failure.schema_location().is_some())
        {
            return Err(self.explain(failure.error()));
        }
        missing_type(&set).map_or(Ok(set), |error| Err(self.explain(&error)))
    }

    fn at(&self, address: &str) -> Option<&Source> {
        self.all.get(address.strip_prefix(ADDRESS)?.parse::<usize>().ok()?)
    }

    /// Drops the validator's lines and columns, which count in the rewritten text.
    fn explain(&self, error: &xsd_schema::SchemaError) -> SchemaError {
        let place = error.location();
        let mut cause = error.to_string();
        if let Some(place) = place {
            cause = cause.replace(&format!(" at {place}"), "");
        }
        // From the last, since a number may be the start of a larger one.
        for (number, source) in self.all.iter().enumerate().rev() {
            cause = cause.replace(&format!("{ADDRESS}{number}"), &source.location);
        }
        let source = place.and_then(|place| self.at(&place.base_uri));
        SchemaError::Malformed { location: source.map(|source| source.location.clone()), cause }
    }
}

/// XML Schema 1.0 lets a type be missing until a value needs it, which would hide a typing mistake.
fn missing_type(set: &SchemaSet) -> Option<xsd_schema::SchemaError> {
    let of_elements = set.arenas.elements.values().map(|element| &element.deferred_type_error);
    let of_lists = set.arenas.simple_types.values().map(|list| &list.deferred_item_type_error);
    let missing = of_elements.chain(of_lists).flatten().next()?;
    Some(xsd_schema::SchemaError::structural(
        "src-resolve",
        &missing.message,
        set.locate(missing.source.as_ref()),
    ))
}

impl SchemaLoader for Sources {
    fn load(&self, address: &str) -> SchemaResult<String> {
        self.at(address).map_or_else(|| EmbeddedLoader.load(address), |source| Ok(source.text.clone()))
    }

    fn can_load(&self, address: &str) -> bool {
        self.at(address).is_some() || EmbeddedLoader.can_load(address)
    }
}

struct Gatherer<'g> {
    loader: &'g dyn Loader,
    roots: Vec<(&'g str, NodeRef<'g>)>,
    loaded: Vec<(String, Arc<Document>)>,
    /// Of the sources that are whole files, by location.
    numbers: HashMap<String, usize>,
}

impl<'g> Gatherer<'g> {
    fn add_root(&mut self, location: &'g str, schema: NodeRef<'g>) {
        let is_known = self.roots.iter().any(|&(known_location, known)| {
            known_location == location && known.offset() == schema.offset() && to_xml(known) == to_xml(schema)
        });
        if is_known {
            return;
        }
        if schema.document().root_element() == Some(schema) {
            self.numbers.insert(location.to_owned(), self.roots.len());
        }
        self.roots.push((location, schema));
    }

    /// The schema as a document of its own, with addresses for its `schemaLocation`s.
    fn source(&mut self, location: &str, schema: NodeRef<'_>) -> Result<Source, SchemaError> {
        if !schema.name().is(NAMESPACE, "schema") {
            let found = schema.name().to_qname().to_string();
            return Err(SchemaError::NotASchema { location: location.to_owned(), found });
        }
        let mut builder = Builder::new();
        builder.start_element(schema.name());
        builder.copy_namespaces(schema);
        schema.attributes().for_each(|attribute| builder.copy(attribute));
        for child in schema.children() {
            let is_directive =
                ["import", "include", "redefine"].iter().any(|name| child.name().is(NAMESPACE, name));
            if !is_directive {
                builder.copy(child);
                continue;
            }
            builder.start_element(child.name());
            builder.copy_namespaces(child);
            for attribute in child.attributes() {
                if !attribute.name().is("", "schemaLocation") {
                    builder.copy(attribute);
                } else if let Some(number) = self.number(location, attribute.text().trim_ascii())? {
                    builder.attribute(attribute.name(), &format!("{ADDRESS}{number}"));
                }
            }
            child.children().for_each(|content| builder.copy(content));
            builder.end_element();
        }
        Ok(Source { location: location.to_owned(), text: to_xml(builder.finish().root()) })
    }

    /// Gives nothing for a file whose embedded schemas are roots already.
    fn number(&mut self, base: &str, reference: &str) -> Result<Option<usize>, SchemaError> {
        let (location, document) = self.loader.load(base, reference).map_err(|cause| SchemaError::Load {
            location: base.to_owned(),
            reference: reference.to_owned(),
            cause,
        })?;
        if let Some(&number) = self.numbers.get(&location) {
            return Ok(Some(number));
        }
        if self.roots.iter().any(|&(root, _)| root == location) {
            return Ok(None);
        }
        if self.loaded.len() == MAX_FILES {
            return Err(SchemaError::TooManyFiles { location, limit: MAX_FILES });
        }
        let number = self.roots.len() + self.loaded.len();
        self.numbers.insert(location.clone(), number);
        self.loaded.push((location, document));
        Ok(Some(number))
    }
}
