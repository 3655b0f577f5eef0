//! The end of a run's line: results, reports of failures, progress and the summary.

use std::fmt;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;

use super::destination::Destination;
use super::output::{Cause, Counts, Failed, Output};
use crate::cli::OutputOptions;
use crate::{HostError, Verdict, messages};

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Delivery {
    results: Destination,
    failures: Option<Destination>,
    counts: Counts,
    start: Instant,
    next_progress: Option<Instant>,
    /// Why the run stopped early.
    broken: Option<HostError>,
}

impl Delivery {
    pub(super) fn open(options: &OutputOptions, inputs: &[PathBuf]) -> Result<Self, HostError> {
        let results = Destination::open(options.file.as_deref(), inputs)?;
        let failures =
            options.failed.as_deref().map(|file| Destination::open(Some(file), inputs)).transpose()?;
        let start = Instant::now();
        let shows_progress = io::stderr().is_terminal() && !results.is_terminal();
        let next_progress = shows_progress.then_some(start + FIRST_PROGRESS);
        Ok(Self { results, failures, counts: Counts::default(), start, next_progress, broken: None })
    }

    pub(super) fn own_files(&self) -> Vec<PathBuf> {
        std::iter::once(&self.results).chain(&self.failures).flat_map(Destination::files).collect()
    }

    pub(super) fn deliver(&mut self, output: Output) -> ControlFlow<()> {
        let counts = output.counts;
        if let Err(error) = self.write(output) {
            self.broken = Some(error);
            return ControlFlow::Break(());
        }
        self.counts += counts;
        if let Some(due) = self.next_progress.as_mut().filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + PROGRESS_INTERVAL;
            messages::progress(self.summary());
        }
        ControlFlow::Continue(())
    }

    fn write(&mut self, output: Output) -> Result<(), HostError> {
        self.results.write(|out| output.lines.write_to(out))?;
        output.failures.iter().for_each(messages::error);
        let Some(failures) = self.failures.as_mut().filter(|_| !output.failures.is_empty()) else {
            return Ok(());
        };
        let lines: String = output.failures.iter().map(|failed| format!("{}\n", failed.to_json())).collect();
        failures.write(|out| out.write_all(lines.as_bytes()))
    }

    pub(super) fn finish(self) -> Verdict {
        let summary = self.summary().to_string();
        let committed = match self.broken {
            Some(error) => Err(error),
            None => self.failures.into_iter().chain([self.results]).try_for_each(Destination::commit),
        };
        let verdict = if self.counts.failed == 0 { Verdict::AllWell } else { Verdict::SomethingFailed };
        match committed {
            Ok(()) => messages::line(summary),
            Err(HostError::Output { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => {
                messages::error(error);
                messages::line(format_args!("stopped early: {summary}"));
                return Verdict::SomethingFailed;
            }
        }
        verdict
    }

    fn summary(&self) -> impl fmt::Display {
        let Counts { read, written, skipped, failed } = self.counts;
        let seconds = self.start.elapsed().as_secs_f64();
        fmt::from_fn(move |f| {
            write!(f, "{read} read, {written} written, {skipped} skipped, {failed} failed in {seconds:.2} s")
        })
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
