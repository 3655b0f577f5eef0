//! Validation against XML Schema 1.0.

mod error;
mod sources;
mod validate;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use xsd_schema::validation::{ValidationRoot, validate_simple_type};
use xsd_schema::{NameId, SchemaSet, TypeKey};

pub use error::{Invalid, SchemaError};

use crate::{Builder, Loader, Node, NodeRef, QName};
use sources::Sources;

/// The namespace of `xsd:schema` and of the built-in types.
pub const NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema";

/// A set keeps every name that it has met in a value. One that has met more is dropped.
const MAX_NAMES: usize = 1 << 18;

/// Compiled schemas, which any number of threads may use at once.
pub struct Schemas {
    sources: Sources,
    /// A set serves one thread at a time, so there are as many as have been in use at once.
    idle: Mutex<Vec<SchemaSet>>,
}

impl Schemas {
    /// Compiles `xsd:schema` elements, each given with its location, and all that they refer to.
    ///
    /// A root may be inside another document, such as a WSDL. Roots may share a target namespace,
    /// and may import each other by namespace alone. Without roots there are the built-in types.
    pub fn compile(roots: &[(&str, NodeRef<'_>)], loader: &dyn Loader) -> Result<Self, SchemaError> {
        let sources = Sources::gather(roots, loader)?;
        let idle = Mutex::new(vec![sources.compile()?]);
        Ok(Self { sources, idle })
    }

    /// Validates against the global declaration of the element's name.
    pub fn validate_element(&self, element: NodeRef<'_>) -> Result<(), Invalid> {
        let name = element.name().to_qname();
        self.with_set(|set| {
            let declaration =
                interned(set, &name).and_then(|(space, local)| set.lookup_element(space, local));
            let declaration = declaration.ok_or(Invalid::UnknownElement(name))?;
            validate::element(set, element, ValidationRoot::Element(declaration))
        })
    }

    /// Validates the attributes and the content. The element's name is ignored.
    pub fn validate_as_type(&self, element: NodeRef<'_>, type_name: &QName) -> Result<(), Invalid> {
        self.with_set(|set| {
            validate::element(set, element, ValidationRoot::Type(named_type(set, type_name)?))
        })
    }

    /// Validates against a simple type, built-in or not. For a complex type, the text is all that
    /// an element holds.
    pub fn validate_text(&self, text: &str, type_name: &QName) -> Result<(), Invalid> {
        self.with_set(|set| match named_type(set, type_name)? {
            simple @ TypeKey::Simple(_) => {
                validate_simple_type(text, simple, set).map(drop).map_err(validate::violation)
            }
            complex => {
                let mut builder = Builder::new();
                builder.start_element(type_name.as_name());
                builder.text(text);
                let holder = builder.finish();
                let element = holder.root_element().ok_or(Invalid::NotAnElement)?;
                validate::element(set, element, ValidationRoot::Type(complex))
            }
        })
    }

    fn with_set(&self, check: impl FnOnce(&SchemaSet) -> Result<(), Invalid>) -> Result<(), Invalid> {
        let idle = self.idle().pop();
        let set = idle.map_or_else(|| self.sources.compile(), Ok)?;
        let verdict = check(&set);
        if set.name_table.len() <= MAX_NAMES {
            self.idle().push(set);
        }
        verdict
    }

    fn idle(&self) -> MutexGuard<'_, Vec<SchemaSet>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Schemas {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Schemas").finish_non_exhaustive()
    }
}

fn interned(set: &SchemaSet, name: &QName) -> Option<(Option<NameId>, NameId)> {
    let namespace = match name.namespace.as_str() {
        "" => None,
        namespace => Some(set.name_table.get(namespace)?),
    };
    Some((namespace, set.name_table.get(&name.local)?))
}

fn named_type(set: &SchemaSet, name: &QName) -> Result<TypeKey, Invalid> {
    let found = interned(set, name).and_then(|(namespace, local)| {
        set.get_built_in_type_by_qname(namespace, local).or_else(|| set.lookup_type(namespace, local))
    });
    found.ok_or_else(|| Invalid::UnknownType(name.clone()))
}
