//! The end of a run's line: results, reports of failures, progress and the summary.

use std::fmt;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use millrace_ingest::Feed;
use millrace_ingest::delta::Delta;
use serde_json::json;

use super::commits::Commits;
use super::destination::Destination;
use super::interrupt;
use super::output::{Cause, Counts, Failed, Output};
use crate::cli::RunOptions;
use crate::{HostError, Verdict, messages};

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Delivery<'a> {
    results: Destination,
    failures: Option<Destination>,
    commits: Option<Commits<'a>>,
    counts: Counts,
    start: Instant,
    next_progress: Option<Instant>,
    /// Why the run stopped early.
    broken: Option<HostError>,
    is_interrupted: bool,
}

/// How a pass has ended. The default is well, and with nothing to say.
#[derive(Default)]
pub(super) struct Ending {
    summary: Option<String>,
    counts: Counts,
    pub(super) broken: Option<HostError>,
    is_interrupted: bool,
}

impl<'a> Delivery<'a> {
    pub(super) fn open(options: &RunOptions, commits: Option<Commits<'a>>) -> Result<Self, HostError> {
        let inputs = options.inputs.iter().chain([&options.pipeline]).chain(&options.delta.on_delete);
        let inputs = &Vec::from_iter(inputs.chain(&options.input.compounds).cloned());
        let results =
            Destination::open(options.output.file.as_deref(), inputs, options.delta.strategy().is_some())?;
        let failures =
            options.output.failed.as_deref().map(|file| Destination::open(Some(file), inputs, false));
        let (failures, start, counts) = (failures.transpose()?, Instant::now(), Counts::default());
        let shows_progress = io::stderr().is_terminal() && !results.is_terminal() && !options.delta.watch;
        let next_progress = shows_progress.then_some(start + FIRST_PROGRESS);
        Ok(Self {
            results,
            failures,
            commits,
            counts,
            start,
            next_progress,
            broken: None,
            is_interrupted: false,
        })
    }

    pub(super) fn deliver(&mut self, output: Output) -> ControlFlow<()> {
        if self.broken.is_none() {
            self.broken = self.write(output).err();
        }
        self.commit_if_due();
        if let Some(due) = self.next_progress.as_mut().filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + PROGRESS_INTERVAL;
            messages::progress(self.summary());
        }
        self.is_interrupted = interrupt::has_come();
        if self.broken.is_some() || self.is_interrupted {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn write(&mut self, Output { lines, failures, counts, marks, broken }: Output) -> Result<(), HostError> {
        broken.map_or(Ok(()), Err)?;
        self.results.write(|out| lines.write_to(out))?;
        failures.iter().for_each(messages::error);
        if let Some(report) = self.failures.as_mut().filter(|_| !failures.is_empty()) {
            let lines: String = failures.iter().map(|failed| format!("{}\n", failed.to_json())).collect();
            report.write(|out| out.write_all(lines.as_bytes()))?;
        }
        if let Some(commits) = &mut self.commits {
            commits.count(marks, failures.iter().map(|failed| failed.rank));
        }
        self.counts += counts;
        Ok(())
    }

    pub(super) fn commit_if_due(&mut self) {
        if self.commits.as_ref().is_some_and(Commits::is_due) {
            self.commit();
        }
    }

    pub(super) fn commit(&mut self) {
        if let Some(commits) = self.commits.as_mut().filter(|_| self.broken.is_none()) {
            self.broken = commits.commit(&mut self.results).err();
        }
    }

    /// There are none unless the whole input has been delivered.
    pub(super) fn begin_deletions(&mut self, delta: &Delta) -> Option<Feed> {
        self.commits
            .as_mut()
            .filter(|_| self.broken.is_none() && !self.is_interrupted)?
            .tally
            .deletions(delta)
    }

    /// An output file is complete only after this.
    pub(super) fn finish(self) -> Ending {
        let summary = Some(self.summary().to_string());
        let Self { results, failures, counts, broken, is_interrupted, .. } = self;
        let broken =
            broken.or_else(|| failures.into_iter().chain([results]).try_for_each(Destination::commit).err());
        Ending { summary, counts, broken, is_interrupted }
    }

    fn summary(&self) -> impl fmt::Display {
        let Counts { read, written, skipped, failed, unchanged, deleted } = self.counts;
        let (seconds, has_state) = (self.start.elapsed().as_secs_f64(), self.commits.is_some());
        fmt::from_fn(move |f| {
            write!(f, "{read} read, {written} written, {skipped} skipped, {failed} failed")?;
            if has_state {
                write!(f, ", {unchanged} unchanged, {deleted} deleted")?;
            }
            write!(f, " in {seconds:.2} s")
        })
    }
}

impl Ending {
    pub(super) fn by(error: HostError) -> Self {
        Self { broken: Some(error), ..Self::default() }
    }

    pub(super) fn quiet_if_idle(mut self) -> Self {
        let Counts { read, failed, deleted, .. } = self.counts;
        self.summary.take_if(|_| read + failed + deleted == 0);
        self
    }

    pub(super) fn report(self) -> Verdict {
        let verdict = match self.broken {
            Some(HostError::Output { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {
                return self.counts.verdict();
            }
            Some(error) => {
                messages::error(error);
                Verdict::SomethingFailed
            }
            None if self.is_interrupted => Verdict::Interrupted,
            None => {
                self.summary.into_iter().for_each(messages::line);
                return self.counts.verdict();
            }
        };
        self.summary.into_iter().for_each(|summary| messages::line(format_args!("stopped early: {summary}")));
        verdict
    }
}

impl Counts {
    fn verdict(self) -> Verdict {
        if self.failed == 0 { Verdict::AllWell } else { Verdict::SomethingFailed }
    }
}

impl Failed {
    /// A document's ID is its place; a line that could not be read has none.
    fn to_json(&self) -> serde_json::Value {
        let place = self.place.to_string();
        let (activity, code, cause) = match &self.cause {
            Cause::Transfer(cause) => (None, None, cause.as_str()),
            Cause::Pipeline(fault) => (fault.activity(), Some(&fault.name().local), fault.cause()),
        };
        json!({"_recordid": self.id.as_ref().unwrap_or(&place), "input": place, "activity": activity, "code": code, "cause": cause})
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id.as_ref().filter(|id| self.place.input != id.as_str()) {
            Some(id) => write!(f, "{id} (from {}): ", self.place)?,
            None => write!(f, "{}: ", self.place)?,
        }
        match &self.cause {
            Cause::Transfer(cause) => f.write_str(cause),
            Cause::Pipeline(fault) => fault.fmt(f),
        }
    }
}
