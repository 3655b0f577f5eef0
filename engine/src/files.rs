//! The only way from one file of a deployment to another. It never leads outside, and it keeps what
//! it has read, so that a process can be compiled again when its files are gone.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use millrace_xml::{Document, LoadError, Loader};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::source::Source;
use crate::{Diagnostic, Problem, lock};

/// Clones share what they keep.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    /// As the user wrote it, so that diagnostics show short paths.
    folder: PathBuf,
    /// Where a file is looked for that has not been kept.
    canonical: Option<PathBuf>,
    kept: Arc<Mutex<Kept>>,
}

#[derive(Debug, Default)]
struct Kept {
    snapshot: Snapshot,
    parsed: BTreeMap<String, Arc<Source>>,
}

/// Files by their names, which are paths from the deployment's folder with `/` in them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) texts: BTreeMap<String, String>,
    /// Names that are links to others.
    aliases: BTreeMap<String, String>,
}

impl Files {
    pub(crate) fn within(folder: &Path) -> Self {
        let canonical = folder.canonicalize().unwrap_or_else(|_| folder.into());
        Self { folder: folder.into(), canonical: Some(canonical), kept: Arc::default() }
    }

    /// The same folder, in which these files are found first.
    pub(crate) fn keeping(&self, snapshot: Snapshot) -> Self {
        Self { kept: Arc::new(Mutex::new(Kept { snapshot, parsed: BTreeMap::new() })), ..self.clone() }
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        lock(&self.kept).snapshot.clone()
    }

    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.canonical
            .as_ref()
            .zip(path.canonicalize().ok())
            .is_some_and(|(folder, path)| path.starts_with(folder))
    }

    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(crate) fn name_of(&self, path: &Path) -> String {
        let mut steps = Vec::new();
        for step in path.strip_prefix(&self.folder).unwrap_or(path).components() {
            match step {
                Component::CurDir => {}
                Component::ParentDir if matches!(steps.last(), Some(Component::Normal(_))) => _ = steps.pop(),
                _ => steps.push(step),
            }
        }
        PathBuf::from_iter(steps).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The file that `reference` names in the file `base`. One file always gives the same path.
    pub(crate) fn resolve(&self, base: &Path, reference: &str) -> Result<PathBuf, Problem> {
        if reference.contains("://") {
            return Err(Problem::RemoteImport(reference.into()));
        }
        let path = match &*percent_decode_str(reference).decode_utf8_lossy() {
            "" => base.into(),
            relative => base.parent().unwrap_or(Path::new("")).join(relative),
        };
        let (name, mut kept) = (self.name_of(&path), lock(&self.kept));
        let Snapshot { texts, aliases } = &mut kept.snapshot;
        if let Some((known, _)) = texts.get_key_value(aliases.get(&name).unwrap_or(&name)) {
            return Ok(self.path_of(known));
        }
        let found = self.canonical.as_ref().and_then(|folder| Some((folder, path.canonicalize().ok()?)));
        let (folder, file) = found.filter(|(_, file)| file.is_file()).ok_or(Problem::MissingImport(path))?;
        let inside = file.strip_prefix(folder).map_err(|_| Problem::OutsideDeployment(reference.into()))?;
        let path = self.folder.join(inside);
        aliases.extend(Some((name, self.name_of(&path))).filter(|(name, actual)| name != actual));
        Ok(path)
    }

    /// The path must be one that [`resolve`](Self::resolve) gave.
    pub(crate) fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let (name, mut kept) = (self.name_of(path), lock(&self.kept));
        let source = match (kept.parsed.get(&name), kept.snapshot.texts.get(&name)) {
            (Some(source), _) => return Ok(Arc::clone(source)),
            (None, Some(text)) => Source::parse(path, text)?,
            (None, None) => Source::read(path)?,
        };
        kept.snapshot.texts.entry(name.clone()).or_insert_with(|| source.text.clone());
        kept.parsed.insert(name, Arc::clone(&source));
        Ok(source)
    }

    /// The paths of the files that it has kept.
    pub(crate) fn kept(&self) -> Vec<PathBuf> {
        lock(&self.kept).snapshot.texts.keys().map(|name| self.path_of(name)).collect()
    }
}

impl Loader for Files {
    fn load(&self, base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
        let path =
            self.resolve(base.as_ref(), reference).map_err(|problem| LoadError(problem.to_string()))?;
        let source = self
            .read(&path)
            .map_err(|diagnostic| LoadError(format!("{}: {}", path.display(), diagnostic.problem())))?;
        Ok((path.to_string_lossy().into(), Arc::clone(&source.document)))
    }
}
