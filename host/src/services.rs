//! The host's services to pipelets and compound handlers.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use millrace_ingest::{CompoundLimits, Splitter, mime, spool};
use pipelet_api::{
    Attachment, Error, Host, Level, Map, Members, RandomAccess, Record, Result, Services, Split,
    SplitOptions, Text,
};

use crate::bundles::Registry;
use crate::compounds::{Compounds, Instances};
use crate::settings::Allowed;
use crate::{HostError, messages};

/// The programs and folders that pipelets may use.
#[derive(Default)]
pub enum Permissions {
    /// Whoever runs a pipeline from the shell could use them too.
    #[default]
    All,
    Only(Allowed),
}

#[derive(Default)]
pub struct Setup {
    pub data_folder: PathBuf,
    pub permissions: Permissions,
    pub compounds: Compounds,
    pub limits: CompoundLimits,
    pub keep_os_clutter: bool,
}

/// The services, and the compound handlers that both use and provide them.
pub struct Environment {
    pub host: Host,
    pub splitter: Arc<Splitter>,
    instances: Instances,
}

impl Environment {
    pub fn new(registry: &Registry, setup: Setup) -> Result<Self, HostError> {
        let Setup { data_folder, permissions, compounds, limits, keep_os_clutter } = setup;
        let shared = Arc::new(OnceLock::new());
        let host = Host::new(Local { data_folder, permissions, splitter: Arc::clone(&shared) });
        let defaults = Map::from_iter([("maxExpansion", limits.ratio), ("freeExpansion", limits.free_bytes)]);
        let (jobs, instances) = compounds.start(registry, &host, &defaults)?;
        let splitter = Arc::new(Splitter { jobs: jobs.into(), limits, keep_os_clutter });
        shared.get_or_init(|| Arc::downgrade(&splitter));
        Ok(Self { host, splitter, instances })
    }

    /// Flushes and closes every handler, even if some fail.
    pub fn close(&self) -> Vec<Error> {
        self.instances.close()
    }
}

struct Local {
    data_folder: PathBuf,
    permissions: Permissions,
    splitter: Arc<OnceLock<Weak<Splitter>>>,
}

impl Local {
    fn splitter(&self) -> Result<Arc<Splitter>> {
        let splitter = self.splitter.get().and_then(Weak::upgrade);
        splitter.ok_or_else(|| Error::new("no compound can be opened while handlers are being configured"))
    }
}

impl Services for Local {
    fn log(&self, level: Level, message: &str) {
        match level {
            Level::Debug => {}
            Level::Info => messages::line(format_args!("info: {message}")),
            Level::Warning => messages::warning(message),
            Level::Error => messages::error(message),
        }
    }

    fn data_folder(&self) -> Result<PathBuf> {
        let created =
            std::fs::create_dir_all(&self.data_folder).and_then(|()| std::path::absolute(&self.data_folder));
        created.map_err(|cause| {
            Error::from(cause).context(format_args!("the data folder {}", self.data_folder.display()))
        })
    }

    /// A bare name is allowed only by that name, since it is the PATH that says what it is.
    fn check_program(&self, program: &Path) -> Result<()> {
        let Permissions::Only(allowed) = &self.permissions else { return Ok(()) };
        let is_bare = |path: &Path| path.components().count() == 1;
        let is_same = |listed: &PathBuf| match (is_bare(listed), is_bare(program)) {
            (false, false) => real_path(listed).is_some_and(|listed| Some(listed) == real_path(program)),
            _ => listed == program,
        };
        permit(allowed.programs.iter().any(is_same), program, "allow.programs")
    }

    fn check_path(&self, path: &Path) -> Result<()> {
        let Permissions::Only(allowed) = &self.permissions else { return Ok(()) };
        let mut folders = allowed.folders.iter().filter_map(|folder| real_path(folder));
        permit(
            real_path(path).is_some_and(|real| folders.any(|folder| real.starts_with(folder))),
            path,
            "allow.folders",
        )
    }

    fn mime_type(&self, name: &str, content: Option<&Attachment>) -> Result<Option<Text>> {
        Ok(mime::detect(name, content)?)
    }

    fn open_compound(&self, mime_type: &str, name: &str, content: &Attachment) -> Result<Option<Members>> {
        self.splitter()?
            .jobs
            .other
            .get(mime_type)
            .map(|handler| handler.instance.open(name, content))
            .transpose()
    }

    fn split(&self, record: &Record, options: &SplitOptions) -> Result<Option<Vec<Split>>> {
        Ok(self.splitter()?.split(record, options)?)
    }

    fn spool(&self, stream: &mut dyn Read) -> Result<RandomAccess> {
        Ok(spool::keep(stream)?)
    }
}

fn permit(is_allowed: bool, path: &Path, setting: &str) -> Result<()> {
    let refusal = || {
        Error::new(format_args!("{} is not allowed; add it to {setting} in millrace.toml", path.display()))
    };
    if is_allowed { Ok(()) } else { Err(refusal()) }
}

/// Where a path leads through any links, even if its end does not exist yet. `None` if that is in doubt.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let is_plain = rest.components().all(|component| matches!(component, Component::Normal(_)));
    is_plain.then_some(existing.canonicalize().ok()?.join(rest))
}
