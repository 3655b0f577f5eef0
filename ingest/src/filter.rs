//! Chooses documents by their IDs.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Follows each archive in an ID.
pub(crate) const INTO_COMPOUND: &str = "!/";

/// Globs to include and to exclude, in any letter case. The default lets everything through.
///
/// A glob without `/` matches a name at any depth. One with `/` matches the whole ID, or the path
/// inside any enclosing archive. `*` stays within one name, and `**` spans folders.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    include: Globs,
    exclude: Globs,
}

/// A glob that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("`{glob}` is not a valid glob: {}; put a special character in brackets, as in `[[]`", cause.kind())]
pub struct FilterError {
    glob: String,
    cause: globset::Error,
}

impl Filter {
    /// With no glob to include, everything is included.
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, FilterError> {
        Ok(Self { include: Globs::new(include)?, exclude: Globs::new(exclude)? })
    }

    pub(crate) fn includes(&self, id: &str) -> bool {
        self.include.is_empty() || self.include.matches(&id.to_lowercase())
    }

    /// Whether the file, folder or archive is left out, with all that is in it.
    pub(crate) fn excludes(&self, id: &str) -> bool {
        !self.exclude.is_empty() && self.exclude.matches(&id.to_lowercase())
    }
}

/// Lower case stands in for the library's case folding, which is slower and knows only ASCII.
#[derive(Clone, Debug, Default)]
struct Globs {
    names: GlobSet,
    paths: GlobSet,
}

impl Globs {
    fn new(globs: &[String]) -> Result<Self, FilterError> {
        let (mut names, mut paths) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for glob in globs {
            let lower_case = glob.trim_end_matches('/').to_lowercase();
            let set = if lower_case.contains('/') { &mut paths } else { &mut names };
            let compiled = GlobBuilder::new(relative(&lower_case)).literal_separator(true).build();
            set.add(compiled.map_err(|cause| FilterError { glob: glob.clone(), cause })?);
        }
        let build =
            |set: GlobSetBuilder| set.build().map_err(|cause| FilterError { glob: globs.join(" "), cause });
        Ok(Self { names: build(names)?, paths: build(paths)? })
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
