//! One thread of a run: it gathers records into calls, and encodes what comes back.

use std::ops::ControlFlow;
use std::time::Instant;

use millrace_engine::{Cores, Grouping, Occupied, Pipeline, Runner};
use millrace_ingest::delta::{Mark, State};
use millrace_ingest::{Failure, Place};
use pipelet_api::Record;
use pipelet_api::json::RecordWriter;

use super::output::{Cause, Counts, Failed, Output};
use super::pace::Pace;
use super::profile::Profile;

/// Results beyond one for each input are encoded this many at a time, since a split may give millions.
const MOST_PARTS: usize = 64;

/// About what a mark or a failure holds.
const NOTE_BYTES: usize = 256;

/// What all workers share.
pub(super) struct Job<'a> {
    /// Deletions need none.
    pub(super) pipeline: Option<&'a Pipeline>,
    pub(super) cores: Cores,
    pub(super) bulk_size: usize,
    pub(super) grouping: Grouping,
    /// The `_source` for records that have none.
    pub(super) default_source: Option<&'a str>,
    pub(super) state: Option<&'a State>,
    /// Its records are those of removed items.
    pub(super) is_deleting: bool,
    pub(super) writer: RecordWriter,
    pub(super) profile: Option<Profile>,
}

pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    runner: Option<Runner<'a>>,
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
        let mut runner = job.pipeline.map(|pipeline| Runner::new(pipeline, &job.cores, job.grouping));
        if let Some(runner) = runner.as_mut().filter(|_| job.profile.is_some()) {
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
        match self.job.state.map_or(Ok(()), State::write_ahead) {
            Ok(()) if self.output.broken.is_none() => {
                let start = Instant::now();
                if self.job.is_deleting {
                    self.delete()
                } else {
                    self.call()
                }
                self.output.encode(&mut self.results, &self.places, &self.job.writer);
                self.pace.note(self.places.len(), start.elapsed());
            }
            Ok(()) => {}
            Err(error) => self.output.broken = Some(error),
        }
        self.waiting.clear();
        self.places.clear();
    }

    fn call(&mut self) {
        let Some(runner) = &mut self.runner else { return };
        self.core.get_or_insert_with(|| self.job.cores.occupy());
        let mut waiting = self.waiting.drain(..);
        for first in (0..self.places.len()).step_by(self.job.bulk_size) {
            let keep = &mut |input, record| {
                self.results.push((first + input, record));
                if self.results.len() >= self.places.len() + MOST_PARTS && !self.job.is_deleting {
                    self.output.encode(&mut self.results, &self.places, &self.job.writer);
                }
            };
            for failure in runner.call(waiting.by_ref().take(self.job.bulk_size), keep) {
                let (rank, place) = self.places[first + failure.input].clone();
                self.output.failures.push(Failed {
                    rank,
                    place,
                    id: failure.id,
                    cause: Cause::Pipeline(failure.fault),
                });
            }
        }
    }

    /// Each deletion that has not failed is written once, with whatever the pipeline has added to it.
    fn delete(&mut self) {
        let (deletions, earlier_failures) = (self.waiting.clone(), self.output.failures.len());
        self.call();
        let mut lines: Vec<_> = deletions.into_iter().map(Some).collect();
        for (input, reply) in self.results.drain(..) {
            let Some(line) = &mut lines[input] else { continue };
            let added =
                Vec::from_iter(reply.into_attributes().into_iter().filter(|(name, _)| !line.contains(name)));
            line.extend(added);
        }
        for failed in &self.output.failures[earlier_failures..] {
            lines[self.places.partition_point(|(rank, _)| *rank < failed.rank)] = None;
        }
        self.results.extend(lines.into_iter().enumerate().filter_map(|(input, line)| Some((input, line?))));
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

    fn unchanged(&mut self) {
        self.output.counts.unchanged += 1;
    }

    fn mark(&mut self, mark: Mark) {
        self.output.marks.push((self.output.counts.read, mark));
    }

    fn take_output(&mut self) -> Output {
        if !self.waiting.is_empty() {
            self.work_off();
        }
        self.core = None;
        self.output.failures.sort_by_key(|failed| failed.rank);
        self.output.counts.failed = self.output.failures.len() as u64;
        if self.job.is_deleting {
            let Counts { written: deleted, failed, .. } = self.output.counts;
            self.output.counts = Counts { deleted, failed, ..Counts::default() };
        }
        self.output.lines.shrink();
        std::mem::take(&mut self.output)
    }

    fn bytes_in(output: &Output) -> usize {
        output.lines.memory().saturating_add((output.marks.len() + output.failures.len()) * NOTE_BYTES)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some((profile, runner)) = self.job.profile.as_ref().zip(self.runner.as_ref()) {
            profile.add(runner.profile());
        }
    }
}
