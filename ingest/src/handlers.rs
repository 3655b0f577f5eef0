//! Which handler opens which type of compound.

use std::sync::Arc;

use pipelet_api::abi::HandlerInstance;

/// A configured handler, with what its manifest says of it.
pub struct Handler {
    pub instance: HandlerInstance,
    /// What it opens is a record too.
    pub is_document: bool,
}

/// Compound handlers by MIME type, in any letter case.
#[derive(Default)]
pub struct Handlers(Vec<(String, Arc<Handler>)>);

impl Handlers {
    /// Takes the place of an earlier handler for the same type.
    pub fn insert(&mut self, mime_type: &str, handler: Arc<Handler>) {
        self.0.retain(|(known, _)| !known.eq_ignore_ascii_case(mime_type));
        self.0.push((mime_type.to_owned(), handler));
    }

    pub fn get(&self, mime_type: &str) -> Option<&HandlerInstance> {
        self.shared(mime_type).map(|handler| &handler.instance)
    }

    pub(crate) fn shared(&self, mime_type: &str) -> Option<&Arc<Handler>> {
        self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(mime_type)).map(|(_, handler)| handler)
    }
}
