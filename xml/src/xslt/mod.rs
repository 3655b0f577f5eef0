//! XSLT 1.0, with `exsl:node-set`.
//!
//! ```
//! use std::sync::Arc;
//! use millrace_xml::xslt::Stylesheet;
//! use millrace_xml::{Document, LoadError, Loader};
//!
//! struct NoFiles;
//! impl Loader for NoFiles {
//!     fn load(&self, _base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
//!         Err(LoadError(format!("{reference} is not available")))
//!     }
//! }
//!
//! let sheet = Document::parse_str(
//!     r#"<total xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
//!          <xsl:value-of select="sum(//@price)"/>
//!        </total>"#,
//! )?;
//! let sheet = Stylesheet::compile("total.xsl", Arc::new(sheet), Arc::new(NoFiles))?;
//! let order = Document::parse_str("<order><item price='4'/><item price='12'/></order>")?;
//! let output = sheet.transform(&order, &[], &|| true)?;
//! assert_eq!(output.to_text(), "<?xml version=\"1.0\"?>\n<total>16</total>\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod error;
mod format;
mod function;
mod instruction;
mod names;
mod output;
mod pattern;
mod program;
mod rules;
mod run;

use std::fmt;
use std::sync::Arc;

pub use error::{StylesheetError, StylesheetErrorKind, TransformError, TransformErrorKind};
pub use output::{Method, Output};

use crate::xpath::Value;
use crate::{Document, Loader, NodeRef, QName};
use program::Program;

/// The namespace of XSLT's own elements.
pub const NAMESPACE: &str = "http://www.w3.org/1999/XSL/Transform";

/// Bounds on what one transformation may take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How many templates, and instructions with content, may run inside one another.
    pub depth: usize,
    /// How many bytes the result, the variables in scope and the messages may take, in all.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 30_000, memory: 512 << 20 }
    }
}

/// A compiled style sheet, which any number of threads may use at once.
pub struct Stylesheet {
    program: Program,
    loader: Arc<dyn Loader>,
    limits: Limits,
}

impl Stylesheet {
    /// Loads what it imports and includes now. The loader is kept for `document()`.
    pub fn compile(
        location: &str,
        document: Arc<Document>,
        loader: Arc<dyn Loader>,
    ) -> Result<Self, StylesheetError> {
        let program = compile::compile(location, document, &*loader)?;
        Ok(Self { program, loader, limits: Limits::default() })
    }

    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether it calls `document()`, and so may load files as it runs.
    pub fn loads_documents(&self) -> bool {
        self.program.calls.iter().any(|(function, _)| matches!(function, function::Function::Document))
    }

    /// Ignores the parameters that the style sheet does not declare. Polls `keep_going` now and then,
    /// and fails with [`TransformErrorKind::Stopped`] once it gives false.
    pub fn transform<'a>(
        &'a self,
        source: &'a Document,
        parameters: &[(QName, Value<'a, NodeRef<'a>>)],
        keep_going: &dyn Fn() -> bool,
    ) -> Result<Output, TransformError> {
        run::transform(self, source, parameters, keep_going)
    }
}

impl fmt::Debug for Stylesheet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Stylesheet").field(&self.program.modules[0].location).finish()
    }
}

/// Moves to a stack on the heap if the thread's own has no room left for the deepest expression.
#[inline]
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const ROOM: usize = if cfg!(debug_assertions) { 2 << 20 } else { 512 << 10 };
    stacker::maybe_grow(ROOM, 8 * ROOM, work)
}
