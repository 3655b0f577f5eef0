//! Finds process files and the settings that apply to them, and deploys them.

mod bindings;
mod definition;
mod deployer;
mod descriptor;
mod folders;
mod parameters;
mod policy;
mod process;
mod redeploy;
mod schedule;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use definition::Definition;
pub use deployer::Deployer;
use descriptor::{Binding, Descriptor, Terms};
pub use folders::is_process_file;
use folders::{entries, files_named, has_extension};
pub(crate) use policy::{Cleanup, Policy};
pub(crate) use process::Callee;
pub use process::{Catalogue, Offer, PipeletError, Process};
use settings::Settings;

use crate::compile::process_name;
use crate::files::{Files, Snapshot};
use crate::source::Source;
use crate::{Diagnostic, Problem, Role};

/// How far below the configuration folder pipelines are looked for. SMILA's are three down.
const SEARCH_DEPTH: usize = 4;

/// The processes that can be deployed together.
#[derive(Default)]
pub struct Configuration {
    folder: PathBuf,
    files: Files,
    /// Files that are found before those in the folder.
    imports: Snapshot,
    is_confined: bool,
    units: Vec<Unit>,
    /// The settings of a process that is in no unit.
    bare: Unit,
    diagnostics: Vec<Diagnostic>,
}

/// A folder of process files, which share their settings and `deploy.xml`.
#[derive(Default)]
struct Unit {
    folder: PathBuf,
    depth: usize,
    settings: Settings,
    descriptor: Descriptor,
    /// Each is read only when a process is looked for by name.
    files: Vec<(PathBuf, OnceLock<Option<ProcessFile>>)>,
}

#[derive(Clone)]
struct ProcessFile {
    name: String,
    source: Arc<Source>,
}

/// A process, in the unit that it belongs to.
#[derive(Clone)]
struct Located<'a> {
    process: ProcessFile,
    unit: &'a Unit,
}

impl Configuration {
    /// Has no processes. One that is deployed from text can import from `folder`.
    pub fn empty(folder: &Path) -> Self {
        let bare = Unit { folder: folder.into(), ..Unit::default() };
        Self { folder: folder.into(), files: Files::within(folder), bare, ..Self::default() }
    }

    /// Reads a SMILA `configuration` tree, an ODE deployment, a folder of those, or a folder of `.bpel` files.
    /// A deployment with broken settings costs only its own processes.
    pub fn in_folder(folder: &Path) -> Result<Self, Diagnostic> {
        Self::empty(folder).searched()
    }

    /// The same for a folder that someone has sent, whose settings must not lead outside it.
    pub fn in_upload(folder: &Path) -> Result<Self, Diagnostic> {
        Self { is_confined: true, ..Self::empty(folder) }.searched()
    }

    fn searched(self) -> Result<Self, Diagnostic> {
        let (folder, mut configuration) = (&self.folder.clone(), self);
        configuration.search(folder, SEARCH_DEPTH)?;
        if configuration.units.is_empty() {
            let cause = configuration.diagnostics.into_iter().find(Diagnostic::is_error);
            return Err(cause.unwrap_or_else(|| Diagnostic::in_file(folder, Problem::NoProcesses)));
        }
        Ok(configuration)
    }

    /// Reads the folder that a process file lies in.
    pub fn around_file(file: &Path) -> Result<Self, Diagnostic> {
        std::fs::metadata(file).map_err(|cause| Diagnostic::in_file(file, Problem::Unreadable(cause)))?;
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut configuration = Self::empty(folder);
        let settings = Settings::for_pipelines_in(folder, &mut configuration.diagnostics)?;
        configuration.add_unit(folder, settings, 0)?;
        Ok(configuration)
    }

    /// What is wrong with its settings and descriptors.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The `pipeline.timeout` of what lies in none of its folders.
    pub fn timeout(&self) -> Duration {
        self.first_unit().settings.timeout
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<(), Diagnostic> {
        if let Some((settings, pipelines)) = Settings::in_folder(folder, &mut self.diagnostics)? {
            return self.add_unit(
                &pipelines,
                settings,
                Descriptor::file_in(&pipelines).map_or(0, |_| SEARCH_DEPTH),
            );
        }
        let is_ode_deployment = Descriptor::file_in(folder).is_some();
        if is_ode_deployment || !files_named(folder, "bpel", 0)?.is_empty() {
            let settings = Settings::for_pipelines_in(folder, &mut self.diagnostics)?;
            self.add_unit(folder, settings, if is_ode_deployment { SEARCH_DEPTH } else { 0 })?;
        }
        for inner in entries(folder)?.iter().filter(|entry| !is_ode_deployment && depth > 0 && entry.is_dir())
        {
            self.search(inner, depth - 1).unwrap_or_else(|error| self.diagnostics.push(error));
        }
        Ok(())
    }

    fn add_unit(&mut self, folder: &Path, settings: Settings, depth: usize) -> Result<(), Diagnostic> {
        if self.is_confined && !self.files.holds(folder) {
            return Err(Diagnostic::in_file(&self.folder, Problem::OutsideDeployment("pipeline.dir".into())));
        }
        let files =
            files_named(folder, "bpel", depth)?.into_iter().map(|path| (path, OnceLock::new())).collect();
        let descriptor = Descriptor::in_folder(folder, &mut self.diagnostics)?;
        self.units.push(Unit { folder: folder.into(), depth, settings, descriptor, files });
        Ok(())
    }

    /// The process in `file`, under the settings of its own unit, or else of the first.
    fn process_in(&self, file: &Path) -> Result<Located<'_>, Diagnostic> {
        let identity = file.canonicalize().ok();
        let has_file = |unit: &&Unit| unit.files.iter().any(|(path, _)| path.canonicalize().ok() == identity);
        let own = self.units.iter().filter(|_| self.units.len() > 1).find(has_file);
        Ok(Located { process: ProcessFile::read(file)?, unit: own.unwrap_or(self.first_unit()) })
    }

    /// A process that is in no file, as if it lay at `path` in the first unit.
    fn process_from_text(&self, path: &Path, text: &str) -> Result<Located<'_>, Diagnostic> {
        Ok(Located { process: ProcessFile::of(Source::parse(path, text)?)?, unit: self.first_unit() })
    }

    fn first_unit(&self) -> &Unit {
        self.units.first().unwrap_or(&self.bare)
    }

    /// The one process of this name. Those in `near` come first.
    fn process_named<'a>(
        &'a self,
        name: &str,
        near: Option<&'a Unit>,
    ) -> Result<Option<Located<'a>>, Diagnostic> {
        let in_unit = |unit: &'a Unit| unit.processes().filter(|located| located.process.name == name);
        let mut found: Vec<_> = near.into_iter().flat_map(in_unit).collect();
        if found.is_empty() {
            found.extend(self.units.iter().flat_map(in_unit));
        }
        // An older version that deploy.xml has retired may lie beside the one in use.
        if found.iter().any(Located::is_active) {
            found.retain(Located::is_active);
        }
        if let [first, second, ..] = &found[..] {
            return Err(second.duplicate_of(first));
        }
        Ok(found.pop())
    }

    /// All that can be read, but for one whose name an active process has already.
    fn all_processes(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<Located<'_>> {
        let mut all = Vec::<Located>::new();
        for located in self.units.iter().flat_map(Unit::processes) {
            let clashes = |other: &&Located| other.process.name == located.process.name && other.is_active();
            match all.iter().find(clashes).filter(|_| located.is_active()) {
                Some(first) => diagnostics.push(located.duplicate_of(first)),
                None => all.push(located),
            }
        }
        diagnostics.extend(self.unreadable_files());
        for unit in self.units.iter().filter(|unit| unit.readable().count() == unit.files.len()) {
            diagnostics.extend(
                unit.descriptor.strays(&Vec::from_iter(unit.readable().map(|process| process.name.as_str()))),
            );
        }
        all
    }

    fn provider_of(&self, invoked: &Binding, near: &Unit) -> Option<Callee> {
        let among = |is_active| {
            std::iter::once(near)
                .chain(&self.units)
                .find_map(|unit| unit.descriptor.provider_of(invoked, is_active))
        };
        among(true).or_else(|| among(false))
    }

    /// A file that cannot be read, and that may hold the process of this name.
    fn hiding_place(&self, name: &str) -> Option<&Path> {
        let may_hold = |path: &&PathBuf| {
            let bytes = std::fs::read(path).unwrap_or_default();
            let text = millrace_xml::decode(&bytes).unwrap_or_default();
            let head = text.split("partnerLink").next().unwrap_or_default();
            path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
                || head.split(['"', '\'']).any(|it| it == name)
        };
        self.unreadable_paths().find(may_hold).map(PathBuf::as_path)
    }

    /// The processes that `deploy.xml` marks as inactive or retired, and that have no active version beside them.
    pub fn withdrawn(&self) -> Vec<String> {
        let all = || self.units.iter().flat_map(Unit::processes);
        let is_alone = |located: &Located| {
            all().all(|other| other.process.name != located.process.name || !other.is_active())
        };
        all()
            .filter(|located| !located.is_active())
            .filter(is_alone)
            .map(|located| located.process.name)
            .collect()
    }

    /// The names of its processes, broken ones too.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.units.iter().flat_map(Unit::readable).map(|process| process.name.as_str())
    }

    /// Whether `deploy.xml` says that the process takes no messages.
    pub(crate) fn is_inactive(&self, name: &str) -> bool {
        let mut entries = self.units.iter().filter_map(|unit| unit.descriptor.entry(name)).peekable();
        entries.peek().is_some() && entries.all(|entry| !entry.takes_messages)
    }

    /// Why files could not be read. Any of them may hold a process that was not found.
    fn unreadable_files(&self) -> impl Iterator<Item = Diagnostic> {
        self.unreadable_paths().filter_map(|path| ProcessFile::read(path).err())
    }

    fn unreadable_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let files = self.units.iter().flat_map(|unit| &unit.files);
        files.filter(|(_, process)| matches!(process.get(), Some(None))).map(|(path, _)| path)
    }
}

impl Unit {
    fn readable(&self) -> impl Iterator<Item = &ProcessFile> {
        self.files
            .iter()
            .filter_map(|(path, process)| process.get_or_init(|| ProcessFile::read(path).ok()).as_ref())
    }

    fn processes(&self) -> impl Iterator<Item = Located<'_>> {
        self.readable().map(|process| Located { process: process.clone(), unit: self })
    }

    /// Those in its folder, down to `depth` folders below.
    fn files_named(&self, extension: &str, depth: usize) -> Vec<PathBuf> {
        files_named(&self.folder, extension, depth).unwrap_or_default()
    }
}

impl ProcessFile {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::of(Source::read(path)?)
    }

    fn of(source: Arc<Source>) -> Result<Self, Diagnostic> {
        Ok(Self { name: process_name(&source)?.local, source })
    }
}

impl Located<'_> {
    fn is_active(&self) -> bool {
        self.unit.descriptor.entry(&self.process.name).is_none_or(|entry| entry.is_active)
    }

    fn terms(&self) -> Option<&Terms> {
        self.unit.descriptor.entry(&self.process.name).map(|entry| &entry.terms)
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.terms().into_iter().flat_map(|terms| &terms.bindings)
    }

    fn binding(&self, partner_link: &str, role: Role) -> Option<&Binding> {
        self.bindings().find(|binding| binding.partner_link == partner_link && binding.role == role)
    }

    fn report(&self, problem: Problem) -> Diagnostic {
        self.process.source.report(self.process.source.root().offset(), problem)
    }

    fn duplicate_of(&self, first: &Self) -> Diagnostic {
        self.report(Problem::DuplicateProcess(self.process.name.clone(), first.process.source.path.clone()))
    }
}
