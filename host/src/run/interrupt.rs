//! What Ctrl-C and SIGTERM do to a run.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

pub const STATUS: u8 = 130;

static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static IS_PATIENT: AtomicBool = AtomicBool::new(false);
static HAS_COME: AtomicBool = AtomicBool::new(false);

/// The files to remove if the run is cut off.
pub(super) fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    listen();
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on the first signal only asks the run to stop, so that it can commit what it has done.
pub(super) fn be_patient() {
    IS_PATIENT.store(true, Ordering::Relaxed);
    listen();
}

pub(super) fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}

fn listen() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without the handler a signal is a crash, which the next run clears up after.
        let _ = crate::signals::on_stop(|| {
            if HAS_COME.swap(true, Ordering::Relaxed) || !IS_PATIENT.load(Ordering::Relaxed) {
                drafts().iter().for_each(|draft| drop(std::fs::remove_file(draft)));
                std::process::exit(STATUS.into());
            }
        });
    });
}
