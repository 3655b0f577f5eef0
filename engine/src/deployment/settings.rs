//! SMILA's `processor.properties`, and the record filter that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::UTF_8;
use java_properties::PropertiesIter;
use millrace_xml::{Node, NodeRef};
use pipelet_api::Record;

use crate::data::Demand;
use crate::source::Source;
use crate::{Diagnostic, Problem};

const FILE_NAME: &str = "processor.properties";
const FILTER_FILES: [&str; 2] = ["../org.eclipse.smila.blackboard/RecordFilters.xml", "RecordFilters.xml"];
const KEYS: [&str; 3] = ["pipeline.dir", "pipeline.timeout", "record.filter"];
/// Settings of the engine and database that SMILA embeds.
const IGNORED_PREFIXES: [&str; 2] = ["ode.", "openjpa."];

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Settings {
    pub(super) timeout: Duration,
    /// What variables may show of a record.
    pub(super) filter: Demand,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(300), filter: Demand::All }
    }
}

impl Settings {
    /// The settings in `folder`, if it has any, with the folder of pipelines that they are for.
    pub(super) fn in_folder(
        folder: &Path,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<(Self, PathBuf)>, Diagnostic> {
        let Some(file) = Properties::in_folder(folder)? else { return Ok(None) };
        Ok(Some((file.settings(warnings)?, file.pipelines())))
    }

    /// The settings in a folder of pipelines, or those in its parent that name it.
    pub(super) fn for_pipelines_in(
        folder: &Path,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let names_folder =
            |file: &Properties| file.pipelines().canonicalize().ok() == folder.canonicalize().ok();
        let file = match Properties::in_folder(folder)? {
            Some(file) => Some(file),
            None => Properties::in_folder(&folder.join(".."))?.filter(names_folder),
        };
        file.map_or(Ok(Self::default()), |file| file.settings(warnings))
    }
}

struct Properties {
    folder: PathBuf,
    values: BTreeMap<String, String>,
}

impl Properties {
    fn in_folder(folder: &Path) -> Result<Option<Self>, Diagnostic> {
        let mut file = Self { folder: folder.into(), values: BTreeMap::new() };
        let path = folder.join(FILE_NAME);
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path).map_err(|cause| file.report(Problem::Unreadable(cause)))?;
        let text = UTF_8.decode(&bytes).0;
        let read = PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8).read_into(|key, value| {
            file.values.insert(key, value.trim().into());
        });
        read.map_err(|cause| file.report(Problem::Properties(cause)))?;
        Ok(Some(file))
    }

    /// Without `pipeline.dir` and without a `pipelines` folder, they lie beside the file.
    fn pipelines(&self) -> PathBuf {
        match self.values.get("pipeline.dir") {
            Some(named) => self.folder.join(named),
            None => Some(self.folder.join("pipelines"))
                .filter(|usual| usual.is_dir())
                .unwrap_or(self.folder.clone()),
        }
    }

    fn settings(&self, warnings: &mut Vec<Diagnostic>) -> Result<Settings, Diagnostic> {
        let is_known =
            |key: &str| KEYS.contains(&key) || IGNORED_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        for key in self.values.keys().filter(|key| !is_known(key)) {
            warnings.push(self.report(Problem::UnknownSetting(key.clone())).suggesting(key, KEYS));
        }
        let mut settings = Settings::default();
        if let Some(value) = self.values.get("pipeline.timeout") {
            let seconds = value.parse().ok().filter(|seconds| *seconds > 0.0);
            settings.timeout =
                seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
                    let expected = "a number of seconds above 0";
                    self.report(Problem::BadValue("pipeline.timeout".into(), value.clone(), expected))
                })?;
        }
        if let Some(name) = self.values.get("record.filter") {
            settings.filter = self.filter(name)?;
        }
        Ok(settings)
    }

    /// An empty name is the first filter, as in SMILA.
    fn filter(&self, name: &str) -> Result<Demand, Diagnostic> {
        let path = FILTER_FILES.iter().map(|file| self.folder.join(file)).find(|path| path.is_file());
        let source = path.map(|path| Source::read(&path)).transpose()?;
        let filters: Vec<_> = source.iter().flat_map(|source| named(source.root(), "Filter")).collect();
        let Some((_, filter)) = filters.iter().find(|(known, _)| name.is_empty() || *known == name) else {
            let unknown = self.report(Problem::UnknownFilter(name.into()));
            return Err(unknown.suggesting(name, filters.iter().map(|(known, _)| *known)));
        };
        let keys: Vec<_> =
            named(*filter, "Element").map(|(key, _)| key).chain([Record::ID, Record::SOURCE]).collect();
        Ok(if keys.contains(&"*") {
            Demand::All
        } else {
            Demand::Only(keys.into_iter().map(Into::into).collect())
        })
    }

    fn report(&self, problem: Problem) -> Diagnostic {
        Diagnostic::in_file(&self.folder.join(FILE_NAME), problem)
    }
}

/// The children of this kind, with their `name`.
fn named<'a>(parent: NodeRef<'a>, kind: &str) -> impl Iterator<Item = (&'a str, NodeRef<'a>)> {
    let children = parent.child_elements().filter(move |child| child.name().local == kind);
    children.filter_map(|child| Some((child.attribute("name")?, child)))
}
