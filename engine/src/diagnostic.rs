use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Problem, nearest};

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
    /// The name that was probably meant.
    suggestion: Option<String>,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Debug)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    /// The text of that line.
    pub excerpt: String,
}

impl Diagnostic {
    pub(crate) fn in_file(file: &Path, problem: impl Into<Problem>) -> Self {
        Self(Box::new(Details {
            problem: problem.into(),
            file: file.into(),
            position: None,
            suggestion: None,
        }))
    }

    pub(crate) fn at(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }

    pub(crate) fn with_suggestion(mut self, suggestion: Option<String>) -> Self {
        self.0.suggestion = suggestion;
        self
    }

    pub(crate) fn suggesting<'a>(self, wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        self.with_suggestion(nearest(wrong, candidates).map(Into::into))
    }

    pub fn problem(&self) -> &Problem {
        &self.0.problem
    }

    pub fn severity(&self) -> Severity {
        self.0.problem.severity()
    }

    pub fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }

    pub fn file(&self) -> &Path {
        &self.0.file
    }

    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    /// What the user can do about it.
    pub fn fix(&self) -> String {
        match &self.0.suggestion {
            Some(name) => format!("did you mean `{name}`?"),
            None => self.0.problem.fix().into(),
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = self.problem().rule().map(|rule| format!("[{rule}]")).unwrap_or_default();
        let margin = " ".repeat(self.position().map_or(1, |position| position.line.to_string().len()));
        write!(f, "{}{rule}: {}\n{margin}--> {}", self.severity(), self.problem(), self.file().display())?;
        if let Some(position @ Position { line, column, .. }) = self.position() {
            let (before, from) = position.shown();
            let tag = from.chars().take_while(|character| !" \t>".contains(*character)).count().max(1);
            let (indent, marks) = (" ".repeat(before.chars().count()), "^".repeat(tag));
            write!(f, ":{line}:{column}\n{margin} |\n{line} | {before}{from}\n{margin} | {indent}{marks}")?;
        }
        write!(f, "\n{margin} = help: {}", self.fix())
    }
}

impl Position {
    /// What is shown of the line before the place, and from it on.
    fn shown(&self) -> (String, String) {
        let skipped = self.column.saturating_sub(EXCERPT_REACH);
        let mut characters = self.excerpt.chars().skip(skipped);
        let before: String = characters.by_ref().take(self.column.saturating_sub(skipped + 1)).collect();
        let from: String = characters.take(EXCERPT_REACH).collect();
        (before.trim_start().into(), from.trim_end().into())
    }
}

impl std::error::Error for Diagnostic {}
