//! Style sheets and schemas, with the files that they refer to.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use millrace_xml::{Document, LoadError, Loader};
use pipelet_api::{Error, Host, Result};

/// It reads only what the operator allows, and nothing from the network.
pub struct Files {
    host: Host,
    /// Once it is set, nothing outside this folder is read.
    pub fence: OnceLock<PathBuf>,
}

impl Files {
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), fence: OnceLock::new() }
    }

    pub fn open(&self, path: &Path) -> Result<(String, Arc<Document>)> {
        self.host.check_path(path)?;
        let read = || -> Result<_> {
            let real = path.canonicalize()?;
            if self.fence.get().is_some_and(|fence| !real.starts_with(fence)) {
                return Err(Error::new("document() reads only in the style sheet's folder and below it"));
            } else if !real.is_file() {
                return Err(Error::new("it is no file"));
            }
            let document = Document::parse(&std::fs::read(&real)?);
            let document = document
                .map_err(|cause| Error::from(cause.clone()).context(format_args!("line {}", cause.line())))?;
            Ok((real.to_string_lossy().into(), document.into()))
        };
        read().map_err(|error| error.context(path.display()))
    }
}

impl Loader for Files {
    fn load(&self, base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
        let local = reference.strip_prefix("file://").unwrap_or(reference);
        if local.contains("://") {
            return Err(LoadError(format!(
                "{reference} is not fetched; save it beside {base}, and refer to that"
            )));
        }
        let (base, local) =
            (Path::new(base), percent_encoding::percent_decode_str(local).decode_utf8_lossy());
        let path = if local.is_empty() { base.into() } else { base.parent().unwrap_or(base).join(&*local) };
        self.open(&path).map_err(|error| LoadError(error.to_string()))
    }
}
