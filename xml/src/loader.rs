//! How schemas and style sheets reach other files.

use std::sync::Arc;

use thiserror::Error;

use crate::Document;

/// The only way to reach another file: this crate opens no file or URL itself.
pub trait Loader: Send + Sync {
    /// Resolves `reference` against the location `base`. Gives the new location, which must be equal
    /// for the same file, and its tree.
    fn load(&self, base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError>;
}

/// Why a [`Loader`] gave no tree.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct LoadError(pub String);
