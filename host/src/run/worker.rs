//! One thread of a run: it gathers records into calls, and encodes what comes back.

use std::ops::ControlFlow;
use std::time::Instant;

use millrace_engine::{Cores, Grouping, Occupied, Pipeline, Runner};
use millrace_ingest::{Failure, Place};
use pipelet_api::Record;
use pipelet_api::json::RecordWriter;

use super::output::{Cause, Failed, Output};
use super::pace::Pace;
use super::profile::Profile;

/// What all workers share.
pub(super) struct Job<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) cores: Cores,
    pub(super) bulk_size: usize,
    pub(super) grouping: Grouping,
    /// The `_source` for records that have none.
    pub(super) default_source: Option<&'a str>,
    pub(super) writer: RecordWriter,
    pub(super) profile: Option<Profile>,
}

pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    runner: Runner<'a>,
    core: Option<Occupied<'a>>,
    waiting: Vec<Record>,
    /// The rank and place of each waiting record.
    places: Vec<(u64, Place)>,
    /// Each with the place of its input among the waiting records.
    results: Vec<(usize, Record)>,
    pace: Pace,
    output: Output,
}

impl<'a> Worker<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        let mut runner = Runner::new(job.pipeline, &job.cores, job.grouping);
        if job.profile.is_some() {
            runner.start_profile();
        }
        Self {
            job,
            runner,
            core: None,
            waiting: Vec::new(),
            places: Vec::new(),
            results: Vec::new(),
            pace: Pace::new(job.bulk_size),
            output: Output::default(),
        }
    }

    fn work_off(&mut self) {
        let start = Instant::now();
        self.core.get_or_insert_with(|| self.job.cores.occupy());
        let Output { lines, failures, counts } = &mut self.output;
        let mut fail = |input: usize, id, cause| {
            let (rank, place) = self.places[input].clone();
            failures.push(Failed { rank, place, id, cause });
        };
        let mut waiting = self.waiting.drain(..);
        for first in (0..self.places.len()).step_by(self.job.bulk_size) {
            let keep = &mut |input, record| self.results.push((first + input, record));
            for failure in self.runner.call(waiting.by_ref().take(self.job.bulk_size), keep) {
                fail(first + failure.input, failure.id, Cause::Pipeline(failure.fault));
            }
        }
        for (input, record) in &self.results {
            match lines.push(record, &self.job.writer) {
                Ok(()) => counts.written += 1,
                Err(cause) => fail(*input, record.id().map(Into::into), Cause::Transfer(cause.to_string())),
            }
        }
        self.pace.note(self.places.len(), start.elapsed());
        self.results.clear();
        self.places.clear();
    }
}

impl millrace_ingest::Worker for Worker<'_> {
    type Output = Output;

    #[inline]
    fn record(&mut self, mut record: Record, place: Place) -> ControlFlow<()> {
        if self.waiting.len() == self.pace.stage_size {
            self.work_off();
        }
        if let Some(source) = self.job.default_source.filter(|_| !record.contains(Record::SOURCE)) {
            record.set(Record::SOURCE, source);
        }
        self.output.counts.read += 1;
        self.waiting.push(record);
        self.places.push((self.output.counts.read, place));
        if self.pace.is_slow && self.waiting.len() == self.pace.stage_size {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn skipped(&mut self) {
        self.output.counts.skipped += 1;
    }

    fn failed(&mut self, Failure { place, cause }: Failure) {
        self.output.counts.read += 1;
        self.output.failures.push(Failed {
            rank: self.output.counts.read,
            place,
            id: None,
            cause: Cause::Transfer(cause),
        });
    }

    fn take_output(&mut self) -> Output {
        if !self.waiting.is_empty() {
            self.work_off();
        }
        self.core = None;
        self.output.failures.sort_by_key(|failed| failed.rank);
        self.output.counts.failed = self.output.failures.len() as u64;
        std::mem::take(&mut self.output)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some(profile) = &self.job.profile {
            profile.add(self.runner.profile());
        }
    }
}
