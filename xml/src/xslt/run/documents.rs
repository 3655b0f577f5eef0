//! `document()`, and the stripping of white space that every source document undergoes.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::scope::Item;
use super::{Failure, Ran, Run};
use crate::lexical::is_space;
use crate::xpath::{NodeSet, Value, sort};
use crate::xslt::TransformErrorKind as Kind;
use crate::xslt::program::{Place, WhiteSpace};
use crate::{Document, Node, NodeRef};

/// A file gives the same nodes each time it is asked for.
#[derive(Default)]
pub(super) struct Documents<'t> {
    by_base_and_reference: HashMap<(Rc<str>, String), &'t Document>,
    by_location: HashMap<String, &'t Document>,
}

impl<'t> Run<'t> {
    pub(super) fn documents<'s>(
        &self,
        references: Item<'s>,
        base: Option<&[NodeRef<'s>]>,
        place: Place,
    ) -> Ran<NodeSet<NodeRef<'s>>>
    where
        't: 's,
    {
        let own = Rc::<str>::from(self.program.modules[place.module].location.as_str());
        let location_of = |node: Option<NodeRef<'_>>| {
            node.and_then(|node| self.trees.of(node.document()).location.clone())
                .unwrap_or_else(|| Rc::clone(&own))
        };
        let mut found = NodeSet::new();
        match references {
            Value::Nodes(nodes) => {
                for node in nodes {
                    let base = base.map_or(Some(node), |base| base.first().copied());
                    found.extend(self.referenced(location_of(base), node.text())?);
                }
            }
            other => {
                let base = base.and_then(|base| base.first().copied());
                found.extend(self.referenced(location_of(base), &other.into_string())?);
            }
        }
        sort(&mut found);
        Ok(found)
    }

    /// After a `#` comes the ID of an element.
    fn referenced(&self, base: Rc<str>, reference: &str) -> Ran<Option<NodeRef<'t>>> {
        let (file, id) = reference.split_once('#').unwrap_or((reference, ""));
        let key = (base, file.to_owned());
        let known = self.documents.borrow().by_base_and_reference.get(&key).copied();
        let document = known.map_or_else(|| self.load(&key.0, file), Ok)?;
        self.documents.borrow_mut().by_base_and_reference.insert(key, document);
        Ok(if id.is_empty() { Some(document.root()) } else { document.root().element_by_id(id) })
    }

    fn load(&self, base: &str, reference: &str) -> Ran<&'t Document> {
        let by_location = &mut self.documents.borrow_mut().by_location;
        let (location, document) = match reference {
            "" if let Some(known) = by_location.get(base) => return Ok(known),
            "" if let Some(module) = self.program.modules.iter().find(|module| module.location == base) => {
                (module.location.clone(), Arc::clone(&module.document))
            }
            _ => {
                let loaded = self.loader.load(base, reference);
                loaded.map_err(|cause| Failure::new(Kind::Load { reference: reference.to_owned(), cause }))?
            }
        };
        if let Some(known) = by_location.get(&location) {
            return Ok(known);
        }
        self.memory.charge(document.size())?.keep();
        let document = self
            .store
            .documents
            .alloc(strip(&document, &self.program.white_space).map_or(document, Arc::new));
        self.trees.of(document).location = Some(location.as_str().into());
        by_location.insert(location, document);
        Ok(document)
    }
}

/// Gives nothing if the style sheet strips nothing.
pub(super) fn strip(document: &Document, rules: &WhiteSpace) -> Option<Document> {
    let is_stripped = |text: NodeRef<'_>| {
        text.text().chars().all(is_space)
            && text.parent().is_some_and(|parent| rules.strips(parent.name()) && !parent.preserves_space())
    };
    rules.strips_some.then(|| document.without_text(is_stripped))
}
