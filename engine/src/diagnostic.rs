use std::fmt;
use std::path::{Path, PathBuf};

use crate::Problem;

/// How much of a long line is shown on each side of the place.
const EXCERPT_REACH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    /// The process cannot be deployed.
    Error,
}

/// A problem with a deployment's files, and where it is.
#[derive(Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Debug)]
struct Details {
    problem: Problem,
    file: PathBuf,
    position: Option<Position>,
}

#[derive(Debug)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) excerpt: String,
}

impl Diagnostic {
    pub(crate) fn in_file(file: &Path, problem: Problem) -> Self {
        Self(Box::new(Details { problem, file: file.into(), position: None }))
    }

    pub(crate) fn at(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }

    pub fn problem(&self) -> &Problem {
        &self.0.problem
    }

    pub fn severity(&self) -> Severity {
        self.0.problem.severity()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { problem, file, position } = &*self.0;
        f.write_str(if self.severity() == Severity::Error { "error" } else { "warning" })?;
        if let Some(rule) = problem.rule() {
            write!(f, "[{rule}]")?;
        }
        write!(f, ": {problem}\n  --> {}", file.display())?;
        let Some(Position { line, column, excerpt }) = position else { return Ok(()) };
        let skipped = column.saturating_sub(EXCERPT_REACH);
        let excerpt: String = excerpt.chars().skip(skipped).take(2 * EXCERPT_REACH).collect();
        write!(f, ":{line}:{column}\n   | {}", excerpt.trim())
    }
}

impl std::error::Error for Diagnostic {}
