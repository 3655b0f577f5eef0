//! Which handler opens which type of compound, for each index job.

use std::sync::Arc;

use pipelet_api::Text;
use pipelet_api::abi::HandlerInstance;

use crate::configuration::CONTENT;
use crate::{Inheritance, MemberRules};

/// A handler as it is configured for one type.
pub struct Handler {
    pub instance: Arc<HandlerInstance>,
    /// What it opens is a record too.
    pub is_document: bool,
    /// If not, it opens only what is asked for by type.
    pub is_expanding: bool,
    pub rules: MemberRules,
    /// Its class and settings, but for secrets. When that changes, unchanged compounds are looked at again.
    pub description: String,
}

/// How one index job opens compounds. Types count in any letter case.
pub struct Handlers {
    by_type: Vec<(String, Arc<Handler>)>,
    pub(crate) inheritance: Inheritance,
    /// Where a record that was not crawled has its bytes.
    pub(crate) content: Text,
}

impl Default for Handlers {
    fn default() -> Self {
        Self::new(Inheritance::default(), CONTENT.into())
    }
}

impl Handlers {
    pub fn new(inheritance: Inheritance, content: Text) -> Self {
        Self { by_type: Vec::new(), inheritance, content }
    }

    /// Takes the place of an earlier handler for the same type.
    pub fn insert(&mut self, mime_type: &str, handler: Handler) {
        self.by_type.retain(|(known, _)| !known.eq_ignore_ascii_case(mime_type));
        self.by_type.push((mime_type.to_owned(), handler.into()));
    }

    pub fn get(&self, mime_type: &str) -> Option<&Arc<Handler>> {
        self.by_type
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(mime_type))
            .map(|(_, handler)| handler)
    }

    pub(crate) fn expanding(&self, mime_type: &str) -> Option<&Arc<Handler>> {
        self.get(mime_type).filter(|handler| handler.is_expanding)
    }

    /// All that decides what a compound gives.
    pub(crate) fn description(&self) -> String {
        let handlers = self.by_type.iter().map(|(mime_type, handler)| {
            (mime_type, &handler.description, handler.is_document, handler.is_expanding, &handler.rules)
        });
        format!("{:?}", (Vec::from_iter(handlers), &self.inheritance))
    }
}

/// The handlers of each index job. A record's job is its `_source`.
#[derive(Default)]
pub struct Jobs {
    pub named: Vec<(String, Arc<Handlers>)>,
    pub other: Arc<Handlers>,
}

impl Jobs {
    pub fn of_source(&self, source: Option<&str>) -> &Arc<Handlers> {
        self.named
            .iter()
            .find(|(job, _)| Some(job.as_str()) == source)
            .map_or(&self.other, |(_, handlers)| handlers)
    }
}
