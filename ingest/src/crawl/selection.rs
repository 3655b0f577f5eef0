//! What a crawl takes, and what it leaves out.

use std::path::PathBuf;

use crate::Filter;
use crate::filter::file_name;

/// Which files to take from the inputs.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub filter: Filter,
    /// Takes `__MACOSX/`, `._*` and `.DS_Store` too.
    pub keep_os_clutter: bool,
    /// Follows symbolic links inside folders. One that is given as an input is always followed.
    pub follow_links: bool,
    /// Files and folders that are passed over in silence, such as the run's own output.
    /// They need not exist yet.
    pub ignored: Vec<PathBuf>,
}

impl Selection {
    /// Whether the file, folder or archive is left out, with all that is in it.
    pub(super) fn rejects(&self, id: &str) -> bool {
        (!self.keep_os_clutter && is_os_clutter(file_name(id))) || self.filter.excludes(id)
    }
}

fn is_os_clutter(name: &str) -> bool {
    name == "__MACOSX" || name == ".DS_Store" || name.starts_with("._")
}
