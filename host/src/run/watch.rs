//! `--watch`: a pass over the inputs whenever something in them may have changed.
//!
//! An event only says that it is time to look. So one that is lost, or never sent, delays a change and no more.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use file_id::{FileId, get_file_id};
use millrace_ingest::delta::Delta;
use millrace_ingest::{CrawlError, real_path};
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
/// How often to look for a signal, and for an input that was replaced.
const TICK: Duration = Duration::from_millis(100);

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
                Err(error @ HostError::Input(CrawlError::State(_))) => break Ending::by(error),
                Err(error @ (HostError::Input(_) | HostError::InputGone(_))) => messages::error(error),
                Err(error) => break Ending::by(error),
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
    /// What the inputs were when the watcher was made.
    watched: Vec<Option<FileId>>,
    events: (SyncSender<()>, Receiver<()>),
    has_warned: bool,
}

impl<'a> Watch<'a> {
    fn start(options: &'a RunOptions, ignored: &[PathBuf]) -> Self {
        let real = |paths: &[PathBuf]| Vec::from_iter(paths.iter().filter_map(|path| real_path(path).ok()));
        let (mut ignored, inputs) = (real(ignored), real(&options.inputs));
        ignored.retain(|own| !inputs.iter().any(|input| input.starts_with(own)));
        let mut watch = Self {
            options,
            ignored,
            watcher: None,
            watched: Vec::new(),
            events: sync_channel(1),
            has_warned: false,
        };
        watch.renew();
        watch
    }

    /// Returns when it is time for a pass, or `false` when the run is to stop.
    fn wait(&mut self) -> bool {
        let start = Instant::now();
        while !self.has_event(TICK) && !interrupt::has_come() {
            // A folder that was replaced, or mounted anew, sends nothing to the old watcher.
            if start.elapsed() >= self.options.delta.watch_interval || self.identities() != self.watched {
                self.renew();
                break;
            }
        }
        let start = Instant::now();
        while !interrupt::has_come() && start.elapsed() < LONGEST_DELAY && self.has_event(QUIET) {}
        !interrupt::has_come()
    }

    fn has_event(&self, patience: Duration) -> bool {
        self.events.1.recv_timeout(patience).is_ok()
    }

    fn identities(&self) -> Vec<Option<FileId>> {
        self.options.inputs.iter().map(|input| get_file_id(input).ok()).collect()
    }

    fn renew(&mut self) {
        (self.watcher, self.watched) = (None, self.identities());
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
