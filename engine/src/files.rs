//! The only way from one file of a deployment to another. It never leads outside.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_xml::{Document, LoadError, Loader};
use percent_encoding::percent_decode_str;

use crate::Problem;
use crate::source::Source;

#[derive(Clone, Debug)]
pub(crate) struct Files {
    /// As the user wrote it, so that diagnostics show short paths.
    folder: PathBuf,
    canonical: PathBuf,
}

impl Files {
    pub(crate) fn within(folder: &Path) -> Self {
        Self { folder: folder.into(), canonical: folder.canonicalize().unwrap_or_else(|_| folder.into()) }
    }

    /// The file that `reference` names in the file `base`. One file always gives the same path.
    pub(crate) fn resolve(&self, base: &Path, reference: &str) -> Result<PathBuf, Problem> {
        if reference.contains("://") {
            return Err(Problem::RemoteImport(reference.into()));
        }
        let folder = base.parent().unwrap_or(Path::new(""));
        let path = match &*percent_decode_str(reference).decode_utf8_lossy() {
            "" => base.into(),
            relative => folder.join(relative),
        };
        let canonical = path.canonicalize().ok().filter(|path| path.is_file());
        let canonical = canonical.ok_or(Problem::MissingImport(path))?;
        let inside = canonical.strip_prefix(&self.canonical);
        Ok(self.folder.join(inside.map_err(|_| Problem::OutsideDeployment(reference.into()))?))
    }
}

impl Loader for Files {
    fn load(&self, base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
        let path =
            self.resolve(base.as_ref(), reference).map_err(|problem| LoadError(problem.to_string()))?;
        let source = Source::read(&path)
            .map_err(|diagnostic| LoadError(format!("{}: {}", path.display(), diagnostic.problem())))?;
        Ok((path.to_string_lossy().into(), Arc::clone(&source.document)))
    }
}
