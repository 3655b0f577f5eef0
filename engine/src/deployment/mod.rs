//! Finds process files, and the settings that apply to them.

mod descriptor;
mod settings;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use descriptor::Descriptor;
pub(crate) use settings::Settings;

use crate::compile::process_name;
use crate::problem::Hint;
use crate::source::Source;
use crate::{Diagnostic, Problem};

/// How far below the configuration folder pipelines are looked for. SMILA's are three down.
const SEARCH_DEPTH: usize = 4;

/// The processes that can be deployed together.
pub struct Configuration {
    folder: PathBuf,
    units: Vec<Unit>,
    warnings: Vec<Diagnostic>,
}

/// A folder of process files, which share their settings and `deploy.xml`.
pub(crate) struct Unit {
    pub(crate) settings: Settings,
    descriptor: Descriptor,
    /// Each is read only when a process is looked for by name.
    files: Vec<(PathBuf, OnceCell<Option<Process>>)>,
}

#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) name: String,
    pub(crate) source: Arc<Source>,
}

/// A process, in the unit that it belongs to.
#[derive(Clone)]
pub(crate) struct Located<'a> {
    pub(crate) process: Process,
    pub(crate) unit: &'a Unit,
}

impl Configuration {
    /// Reads a SMILA `configuration` tree, an ODE deployment, a folder of those, or a folder of `.bpel` files.
    pub fn in_folder(folder: &Path) -> Result<Self, Diagnostic> {
        let mut configuration = Self { folder: folder.into(), units: Vec::new(), warnings: Vec::new() };
        configuration.search(folder, SEARCH_DEPTH)?;
        if configuration.units.is_empty() {
            return Err(Diagnostic::in_file(folder, Problem::NoProcesses));
        }
        Ok(configuration)
    }

    /// Reads the folder that a process file lies in.
    pub fn around_file(file: &Path) -> Result<Self, Diagnostic> {
        std::fs::metadata(file).map_err(|cause| Diagnostic::in_file(file, Problem::Unreadable(cause)))?;
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut configuration = Self { folder: folder.into(), units: Vec::new(), warnings: Vec::new() };
        let settings = Settings::for_pipelines_in(folder, &mut configuration.warnings)?;
        configuration.add_unit(folder, settings, 0)?;
        Ok(configuration)
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<(), Diagnostic> {
        if let Some((settings, pipelines)) = Settings::in_folder(folder, &mut self.warnings)? {
            return self.add_unit(&pipelines, settings, 0);
        }
        let is_ode_deployment = folder.join(descriptor::FILE_NAME).is_file();
        if is_ode_deployment || !process_files(folder, 0)?.is_empty() {
            let settings = Settings::for_pipelines_in(folder, &mut self.warnings)?;
            self.add_unit(folder, settings, if is_ode_deployment { SEARCH_DEPTH } else { 0 })?;
        }
        for inner in entries(folder)?.iter().filter(|entry| !is_ode_deployment && depth > 0 && entry.is_dir())
        {
            self.search(inner, depth - 1)?;
        }
        Ok(())
    }

    fn add_unit(&mut self, folder: &Path, settings: Settings, depth: usize) -> Result<(), Diagnostic> {
        let files = process_files(folder, depth)?.into_iter().map(|path| (path, OnceCell::new())).collect();
        self.units.push(Unit { settings, descriptor: Descriptor::in_folder(folder)?, files });
        Ok(())
    }

    /// The process in `file`, under the settings of its own unit, or else of the first.
    pub(crate) fn process_in(&self, file: &Path) -> Result<Located<'_>, Diagnostic> {
        let identity = file.canonicalize().ok();
        let has_file = |unit: &&Unit| unit.files.iter().any(|(path, _)| path.canonicalize().ok() == identity);
        let own = self.units.iter().filter(|_| self.units.len() > 1).find(has_file);
        Ok(Located { process: Process::read(file)?, unit: own.unwrap_or(&self.units[0]) })
    }

    /// The one process of this name. Those in `near` come first.
    pub(crate) fn process_named<'a>(
        &'a self,
        name: &str,
        near: Option<&'a Unit>,
    ) -> Result<Option<Located<'a>>, Diagnostic> {
        let in_unit = |unit: &'a Unit| {
            let named = unit.processes().filter(|process| process.name == name);
            named.map(move |process| Located { process: process.clone(), unit })
        };
        let mut found: Vec<_> = near.into_iter().flat_map(in_unit).collect();
        if found.is_empty() {
            found.extend(self.units.iter().flat_map(in_unit));
        }
        // An older version that deploy.xml has retired may lie beside the one in use.
        if found.iter().any(Located::is_active) {
            found.retain(Located::is_active);
        }
        if let [first, second, ..] = &found[..] {
            let problem = Problem::DuplicateProcess(name.into(), first.process.source.path.clone());
            return Err(second.report(problem));
        }
        Ok(found.pop())
    }

    /// The name of the process that a partner link of `caller` leads to.
    pub(crate) fn partner_of(&self, caller: &Located<'_>, partner_link: &str) -> String {
        let Some(service) = caller.unit.descriptor.invoked_service(&caller.process.name, partner_link) else {
            return partner_link.into();
        };
        let mut units = std::iter::once(caller.unit).chain(&self.units);
        units.find_map(|unit| unit.descriptor.provider_of(service)).unwrap_or(&service.local).into()
    }

    pub(crate) fn hint_for(&self, name: &str) -> Hint {
        Hint::nearest(name, self.units.iter().flat_map(Unit::processes).map(|process| process.name.as_str()))
    }

    /// Why files could not be read. Any of them may hold a process that was not found.
    pub(crate) fn unreadable_files(&self) -> impl Iterator<Item = Diagnostic> {
        let files = self.units.iter().flat_map(|unit| &unit.files);
        files
            .filter(|(_, process)| matches!(process.get(), Some(None)))
            .filter_map(|(path, _)| Process::read(path).err())
    }
}

impl Unit {
    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.files
            .iter()
            .filter_map(|(path, process)| process.get_or_init(|| Process::read(path).ok()).as_ref())
    }
}

impl Process {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = Source::read(path)?;
        Ok(Self { name: process_name(&source)?.local, source })
    }
}

impl Located<'_> {
    pub(crate) fn is_active(&self) -> bool {
        self.unit.descriptor.is_active(&self.process.name)
    }

    pub(crate) fn report(&self, problem: Problem) -> Diagnostic {
        self.process.source.report(self.process.source.root().offset(), problem)
    }
}

fn process_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    for entry in entries(folder)? {
        if entry.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bpel"))
            && entry.is_file()
        {
            files.push(entry);
        } else if depth > 0 && entry.is_dir() {
            files.extend(process_files(&entry, depth - 1)?);
        }
    }
    Ok(files)
}

/// By name, without hidden ones.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let listed = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listed = listed.map_err(|cause| Diagnostic::in_file(folder, Problem::Unreadable(cause)))?;
    let visible = listed.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(std::fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}
