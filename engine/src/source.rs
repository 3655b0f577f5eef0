use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_xml::{Document, NodeRef, ParseError};

use crate::{Diagnostic, Position, Problem};

/// An XML file of a deployment, with its text for diagnostics.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    line_starts: Vec<usize>,
    pub(crate) document: Arc<Document>,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let bytes =
            std::fs::read(path).map_err(|cause| Diagnostic::in_file(path, Problem::Unreadable(cause)))?;
        let text = millrace_xml::decode(&bytes).map_err(|error| malformed(path, "", error))?;
        Self::parse(path, &text)
    }

    pub(crate) fn parse(path: &Path, text: &str) -> Result<Arc<Self>, Diagnostic> {
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        let document = Arc::new(Document::parse_str(text).map_err(|error| malformed(path, text, error))?);
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Arc::new(Self { path: path.into(), text: text.into(), line_starts, document }))
    }

    pub(crate) fn root(&self) -> NodeRef<'_> {
        self.document.root_element().unwrap_or(self.document.root())
    }

    /// The line of a byte offset, from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub(crate) fn report(&self, offset: usize, problem: impl Into<Problem>) -> Diagnostic {
        let line = self.line(offset);
        let start = self.line_starts[line - 1];
        let column = self.text.get(start..offset).unwrap_or_default().chars().count() + 1;
        let excerpt = self.text[start..].lines().next().unwrap_or_default().into();
        Diagnostic::in_file(&self.path, problem).at(Position { line, column, excerpt })
    }
}

fn malformed(path: &Path, text: &str, error: ParseError) -> Diagnostic {
    let (line, column) = (error.line(), error.column());
    let excerpt: String = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().into();
    let compares = excerpt.contains("< ") || excerpt.contains("<=");
    let problem = if compares { Problem::BareLessThan(error) } else { Problem::Xml(error) };
    Diagnostic::in_file(path, problem).at(Position { line, column, excerpt })
}
