//! Random access to an attachment, which asks for a host in case it must be spooled.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pipelet_api::{Attachment, Error, Host, Level, Members, RandomAccess, Result, Services, Text};

use crate::Spool;

pub fn of(content: &Attachment) -> io::Result<RandomAccess> {
    static HOST: LazyLock<Host> = LazyLock::new(|| Host::new(SpoolOnly(Spool::new(None))));
    content.random_access(&HOST)
}

struct SpoolOnly(Spool);

fn not_offered<T>() -> Result<T> {
    Err(Error::new("this host only spools"))
}

impl Services for SpoolOnly {
    fn spool(&self, stream: &mut dyn Read) -> Result<RandomAccess> {
        Ok(self.0.keep(stream)?)
    }

    fn log(&self, _: Level, _: &str) {}

    fn data_folder(&self) -> Result<PathBuf> {
        not_offered()
    }

    fn check_program(&self, _: &Path) -> Result<()> {
        not_offered()
    }

    fn check_path(&self, _: &Path) -> Result<()> {
        not_offered()
    }

    fn mime_type(&self, _: &str, _: Option<&Attachment>) -> Result<Option<Text>> {
        not_offered()
    }

    fn open_compound(&self, _: &str, _: &str, _: &Attachment) -> Result<Option<Members>> {
        not_offered()
    }
}
