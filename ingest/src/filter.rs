//! Chooses documents by their IDs.

use std::borrow::Cow;
use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Follows each archive in an ID.
pub(crate) const INTO_COMPOUND: &str = "!/";

/// Globs to include and to exclude. The default lets everything through.
///
/// A glob without `/` matches a name at any depth. One with `/` matches the whole ID, or the path
/// inside any enclosing archive. `*` stays within one name, and `**` spans folders.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    include: Globs,
    exclude: Globs,
    is_case_sensitive: bool,
}

/// A glob that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("`{glob}` is not a valid glob: {}; put a special character in brackets, as in `[[]`", cause.kind())]
pub struct FilterError {
    glob: String,
    cause: globset::Error,
}

impl Filter {
    /// They match in any letter case. With no glob to include, everything is included.
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, FilterError> {
        Self::with_case(include, exclude, false)
    }

    pub(crate) fn with_case(
        include: &[String],
        exclude: &[String],
        is_case_sensitive: bool,
    ) -> Result<Self, FilterError> {
        let globs = |globs| Globs::new(globs, is_case_sensitive);
        Ok(Self { include: globs(include)?, exclude: globs(exclude)?, is_case_sensitive })
    }

    pub(crate) fn includes(&self, id: &str) -> bool {
        self.include.is_empty() || self.include.matches(&folded(id, self.is_case_sensitive))
    }

    /// Whether the file, folder or archive is left out, with all that is in it.
    pub(crate) fn excludes(&self, id: &str) -> bool {
        !self.exclude.is_empty() && self.exclude.matches(&folded(id, self.is_case_sensitive))
    }
}

/// Lower case stands in for the library's case folding, which is slower and knows only ASCII.
fn folded(text: &str, is_case_sensitive: bool) -> Cow<'_, str> {
    if is_case_sensitive { text.into() } else { text.to_lowercase().into() }
}

#[derive(Clone, Default)]
struct Globs {
    names: GlobSet,
    paths: GlobSet,
    written: Vec<String>,
}

/// The same in every run, which the library's tables are not.
impl fmt::Debug for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl Globs {
    fn new(globs: &[String], is_case_sensitive: bool) -> Result<Self, FilterError> {
        let (mut names, mut paths) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for glob in globs {
            let pattern = folded(glob.trim_end_matches('/'), is_case_sensitive);
            let set = if pattern.contains('/') { &mut paths } else { &mut names };
            let compiled = GlobBuilder::new(relative(&pattern)).literal_separator(true).build();
            set.add(compiled.map_err(|cause| FilterError { glob: glob.clone(), cause })?);
        }
        let build =
            |set: GlobSetBuilder| set.build().map_err(|cause| FilterError { glob: globs.join(" "), cause });
        Ok(Self { names: build(names)?, paths: build(paths)?, written: globs.into() })
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty() && self.paths.is_empty()
    }

    fn matches(&self, id: &str) -> bool {
        let mut paths = std::iter::successors(Some(id), |path| Some(path.split_once(INTO_COMPOUND)?.1));
        self.names.is_match(file_name(id))
            || (!self.paths.is_empty() && paths.any(|path| self.paths.is_match(path)))
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The path without a leading `/` or `./`.
pub(crate) fn relative(path: &str) -> &str {
    path.trim_start_matches("./").trim_start_matches('/')
}
