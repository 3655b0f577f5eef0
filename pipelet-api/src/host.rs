//! What the host does for plugins.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::sabi_types::RMut;
use abi_stable::std_types::{RArc, RBox, ROption, RResult, RSliceMut, RStr, RString, RVec};

use crate::abi::guard;
use crate::abi::objects::{Borrowed, Borrowed_TO, RawServices, RawServices_TO};
use crate::{
    Attachment, Error, Map, Members, RandomAccess, Record, Result, Split, SplitOptions, Text, settings,
};

/// How much a log message matters.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, StableAbi)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

/// The host's services. Clone it to keep it.
#[repr(C)]
#[derive(Clone, StableAbi)]
pub struct Host(RArc<RawServices_TO<'static, RBox<()>>>);

impl Host {
    /// For hosts, and for tests that stand in for one.
    pub fn new(services: impl Services) -> Self {
        Self(RArc::new(RawServices_TO::from_value(HostSide(services), TD_Opaque)))
    }

    /// Writes to the host's log.
    pub fn log(&self, level: Level, message: impl Display) {
        self.0.log(level, message.to_string().as_str().into());
    }

    /// The folder for what must outlive the process. The first call creates it.
    pub fn data_folder(&self) -> Result<PathBuf> {
        Ok(self.0.data_folder().into_result()?.as_str().into())
    }

    /// Fails unless the operator lets pipelines run this program.
    pub fn check_program(&self, program: &Path) -> Result<()> {
        self.0.check_program(unicode(program)?.into()).into()
    }

    /// Fails unless the operator lets pipelines touch this file or folder.
    pub fn check_path(&self, path: &Path) -> Result<()> {
        self.0.check_path(unicode(path)?.into()).into()
    }

    /// The MIME type that the content and the file name suggest. The name may be empty.
    pub fn mime_type(&self, name: &str, content: Option<&Attachment>) -> Result<Option<Text>> {
        Ok(self.0.mime_type(name.into(), content.into()).into_result()?.into())
    }

    /// Lists a compound's members through whichever bundle handles `mime_type`, if any does.
    pub fn open_compound(
        &self,
        mime_type: &str,
        name: &str,
        content: &Attachment,
    ) -> Result<Option<Members>> {
        Ok(self.0.open_compound(mime_type.into(), name.into(), content).into_result()?.into())
    }

    /// The records that a crawl would make of the compound in `record`, by the same handlers, configuration
    /// and limits. `None` if it holds no compound.
    pub fn split(&self, record: &Record, options: &SplitOptions) -> Result<Option<Vec<Split>>> {
        Ok(self.0.split(record, &options.to_map()).into_result()?.into_option().map(RVec::into_vec))
    }

    /// Keeps a stream's bytes: in memory if they are few, else in a file that goes with the last clone.
    pub fn spool(&self, stream: &mut dyn Read) -> Result<RandomAccess> {
        self.0.spool(Borrowed_TO::from_ptr(&mut PluginSide(stream), TD_Opaque)).into()
    }
}

/// What a host implements. [`Host`] describes each service.
pub trait Services: Send + Sync + 'static {
    fn log(&self, level: Level, message: &str);
    fn data_folder(&self) -> Result<PathBuf>;
    fn check_program(&self, program: &Path) -> Result<()>;
    fn check_path(&self, path: &Path) -> Result<()>;
    fn mime_type(&self, name: &str, content: Option<&Attachment>) -> Result<Option<Text>>;
    fn open_compound(&self, mime_type: &str, name: &str, content: &Attachment) -> Result<Option<Members>>;
    fn split(&self, record: &Record, options: &SplitOptions) -> Result<Option<Vec<Split>>>;
    fn spool(&self, stream: &mut dyn Read) -> Result<RandomAccess>;
}

fn unicode(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::new(format_args!("the path {} is not Unicode", path.display())))
}

struct HostSide<S>(S);

impl<S: Services> RawServices for HostSide<S> {
    fn log(&self, level: Level, message: RStr<'_>) {
        self.0.log(level, &message);
    }

    fn data_folder(&self) -> RResult<RString, Error> {
        guard(|| Ok(unicode(&self.0.data_folder()?)?.into())).into()
    }

    fn check_program(&self, program: RStr<'_>) -> RResult<(), Error> {
        guard(|| self.0.check_program(program.as_str().as_ref())).into()
    }

    fn check_path(&self, path: RStr<'_>) -> RResult<(), Error> {
        guard(|| self.0.check_path(path.as_str().as_ref())).into()
    }

    fn mime_type(&self, name: RStr<'_>, content: ROption<&Attachment>) -> RResult<ROption<Text>, Error> {
        guard(|| Ok(self.0.mime_type(&name, content.into())?.into())).into()
    }

    fn open_compound(
        &self,
        mime_type: RStr<'_>,
        name: RStr<'_>,
        content: &Attachment,
    ) -> RResult<ROption<Members>, Error> {
        guard(|| Ok(self.0.open_compound(&mime_type, &name, content)?.into())).into()
    }

    fn split(&self, record: &Record, options: &Map) -> RResult<ROption<RVec<Split>>, Error> {
        guard(|| Ok(self.0.split(record, &settings::read(options)?)?.map(RVec::from).into())).into()
    }

    fn spool(&self, stream: Borrowed_TO<'_, RMut<'_, ()>>) -> RResult<RandomAccess, Error> {
        guard(|| self.0.spool(&mut HostSide(stream))).into()
    }
}

struct PluginSide<'a>(&'a mut dyn Read);

impl Borrowed for PluginSide<'_> {
    fn fill(&mut self, mut buffer: RSliceMut<'_, u8>) -> RResult<usize, Error> {
        crate::content::guarded_read(self.0, &mut buffer)
    }
}

impl Read for HostSide<Borrowed_TO<'_, RMut<'_, ()>>> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.fill(buffer.into()).into_result()?)
    }
}
