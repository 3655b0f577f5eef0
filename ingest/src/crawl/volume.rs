//! Tells mount points from other folders.

use std::path::Path;

/// It differs between a mount point and the folder above it, as far as the system shows that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Volume {
    device: u64,
    /// A bind mount differs only in this.
    mount: Option<u64>,
}

impl Volume {
    #[cfg(unix)]
    pub fn of(folder: &Path) -> Option<Self> {
        Some(Self {
            device: std::os::unix::fs::MetadataExt::dev(&folder.metadata().ok()?),
            mount: mount_of(folder),
        })
    }

    #[cfg(not(unix))]
    pub fn of(_: &Path) -> Option<Self> {
        None
    }
}

#[cfg(target_os = "linux")]
fn mount_of(folder: &Path) -> Option<u64> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    statx(CWD, folder, AtFlags::empty(), StatxFlags::MNT_ID).ok().map(|status| status.stx_mnt_id)
}

#[cfg(all(unix, not(target_os = "linux")))]
fn mount_of(_: &Path) -> Option<u64> {
    None
}
