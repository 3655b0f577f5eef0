//! `--watch`: a pass over the inputs whenever something in them may have changed.
//!
//! An event only says that it is time to look. So one that is lost, or never sent, delays a change and no more.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use millrace_ingest::delta::Delta;
use notify::event::{AccessKind, AccessMode};
use notify::{Config, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::delivery::Ending;
use super::interrupt;
use super::pass::Run;
use crate::cli::RunOptions;
use crate::{HostError, messages};

/// A pass waits until the inputs have been quiet for this long, but no longer than the other.
const QUIET: Duration = Duration::from_millis(300);
const LONGEST_DELAY: Duration = Duration::from_secs(10);
const SIGNAL_CHECK: Duration = Duration::from_millis(100);

/// Only the first pass must be able to start. Later, an input that is missing may come back.
pub(super) fn keep_in_step(run: &Run<'_>, first: Delta) -> Result<Ending, HostError> {
    let mut watch = Watch::start(run.options, &run.own_paths);
    let mut ending = run.pass(Some(&first))?.finish();
    let later = Delta { reprocesses: false, is_confirmed: false, ..first };
    while ending.broken.is_none() {
        ending.report();
        ending = loop {
            if !watch.wait() {
                return Ok(Ending::default());
            }
            match run.pass(Some(&later)) {
                Ok(delivery) => break delivery.finish().quiet_if_idle(),
                Err(error) => messages::error(error),
            }
        };
    }
    Ok(ending)
}

struct Watch<'a> {
    options: &'a RunOptions,
    /// What the run writes itself.
    ignored: Vec<PathBuf>,
    watcher: Option<RecommendedWatcher>,
    events: (SyncSender<()>, Receiver<()>),
    has_warned: bool,
}

impl<'a> Watch<'a> {
    fn start(options: &'a RunOptions, ignored: &[PathBuf]) -> Self {
        let ignored = ignored.iter().filter_map(|path| real_path(path)).collect();
        let mut watch = Self { options, ignored, watcher: None, events: sync_channel(1), has_warned: false };
        watch.renew();
        watch
    }

    /// Returns when it is time for a pass, or `false` when the run is to stop.
    fn wait(&mut self) -> bool {
        let has_event = |patience| self.events.1.recv_timeout(patience).is_ok();
        let start = Instant::now();
        while !has_event(SIGNAL_CHECK) && !interrupt::has_come() {
            if start.elapsed() >= self.options.delta.watch_interval {
                // A folder that was replaced, or mounted anew, sends nothing to the old watcher.
                self.renew();
                return true;
            }
        }
        let start = Instant::now();
        while !interrupt::has_come() && start.elapsed() < LONGEST_DELAY && has_event(QUIET) {}
        !interrupt::has_come()
    }

    fn renew(&mut self) {
        self.watcher = None;
        match self.new_watcher() {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(cause) if !std::mem::replace(&mut self.has_warned, true) => messages::warning(format_args!(
                "changes are found only at each --watch-interval, since the system does not report them: {cause}"
            )),
            Err(_) => {}
        }
    }

    fn new_watcher(&self) -> notify::Result<RecommendedWatcher> {
        let (ignored, sender) = (self.ignored.clone(), self.events.0.clone());
        let notice = move |event: notify::Result<Event>| {
            if event.map_or(true, |event| may_be_change(&event, &ignored)) {
                // If the channel is full, a pass is due already.
                let _ = sender.try_send(());
            }
        };
        let config = Config::default().with_follow_symlinks(self.options.input.follow_links);
        let mut watcher = RecommendedWatcher::new(notice, config)?;
        for input in self.options.inputs.iter().filter_map(|input| input.canonicalize().ok()) {
            // A lone file is watched through its folder, since an editor replaces it.
            match input.parent().filter(|_| !input.is_dir()) {
                Some(folder) => watcher.watch(folder, RecursiveMode::NonRecursive)?,
                None => watcher.watch(&input, RecursiveMode::Recursive)?,
            }
        }
        Ok(watcher)
    }
}

fn may_be_change(event: &Event, ignored: &[PathBuf]) -> bool {
    let is_reading =
        matches!(event.kind, EventKind::Access(access) if access != AccessKind::Close(AccessMode::Write));
    let is_own = |path: &PathBuf| ignored.iter().any(|own| path.starts_with(own));
    !is_reading && (event.paths.is_empty() || !event.paths.iter().all(is_own))
}

/// The file itself need not exist yet.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.canonicalize().ok().or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
}
