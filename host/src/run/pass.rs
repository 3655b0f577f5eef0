//! One pass over the input: its records, and then the deletion of what has gone.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::thread;

use millrace_engine::{Cores, Grouping, Pipeline};
use millrace_ingest::delta::{DELETED, Delta};
use millrace_ingest::{Feed, Splitter, in_multiples_of, in_order};
use pipelet_api::json::{Attachments, RecordWriter};
use pipelet_api::{Record, Text};

use super::commits::{self, Commits};
use super::delivery::Delivery;
use super::input;
use super::profile::Profile;
use super::worker::{Job, Worker};
use crate::HostError;
use crate::cli::RunOptions;

/// Records per call where that cannot change the output. A portion of the input may hold fewer.
const AUTOMATIC_BULK_SIZE: usize = 64;

pub(super) struct Run<'a> {
    pub(super) options: &'a RunOptions,
    pub(super) pipeline: &'a Pipeline,
    pub(super) on_delete: Option<&'a Pipeline>,
    pub(super) splitter: &'a Splitter,
    pub(super) threads: NonZeroUsize,
    /// What the run writes, which may lie in an input folder.
    pub(super) own_paths: Vec<PathBuf>,
}

impl<'a> Run<'a> {
    /// The error is one that kept it from starting.
    pub(super) fn pass(&self, delta: Option<&'a Delta>) -> Result<Delivery<'a>, HostError> {
        let pipelines = || [self.pipeline].into_iter().chain(self.on_delete).collect();
        let mut delivery =
            Delivery::open(self.options, delta.map(|delta| Commits::new(&delta.state, pipelines())))?;
        let feed = input::feed(self.options, self.own_paths.clone(), self.splitter, delta)?;
        self.process(&self.job(Some(self.pipeline), false, delta), feed, &mut delivery)?;
        if let Some(deletions) = delta.and_then(|delta| delivery.begin_deletions(delta)) {
            self.process(&self.job(self.on_delete, true, delta), deletions, &mut delivery)?;
        }
        Ok(delivery)
    }

    fn job(&self, pipeline: Option<&'a Pipeline>, is_deleting: bool, delta: Option<&'a Delta>) -> Job<'a> {
        let RunOptions { input, output, .. } = self.options;
        let (bulk_size, grouping) = match self.options.bulk_size {
            Some(size) => (size.get(), Grouping::Together),
            None if pipeline.is_some_and(|it| it.takes_batches() && it.treats_records_independently()) => {
                (AUTOMATIC_BULK_SIZE, Grouping::Independent)
            }
            None => (1, Grouping::Together),
        };
        let mut fields: Option<Vec<Text>> =
            output.fields.as_ref().map(|fields| fields.iter().map(|field| field.trim().into()).collect());
        if let Some(fields) = fields.as_mut().filter(|_| is_deleting) {
            fields.retain(|field| *field != Record::SOURCE && *field != DELETED);
            fields.splice(..0, [Record::SOURCE.into(), DELETED.into()]);
        }
        let attachments = if output.with_attachments { Attachments::Content } else { Attachments::Names };
        Job {
            pipeline,
            cores: Cores::new(self.threads),
            bulk_size,
            grouping,
            default_source: input.source.as_deref().filter(|_| input.records),
            state: delta.map(|delta| &*delta.state),
            is_deleting,
            writer: RecordWriter { fields, attachments },
            profile: (self.options.profile && pipeline.is_some()).then(Profile::default),
        }
    }

    fn process(&self, job: &Job<'_>, feed: Feed, delivery: &mut Delivery<'_>) -> Result<(), HostError> {
        let feed = match self.options.bulk_size.filter(|size| *size > NonZeroUsize::MIN) {
            Some(size) => in_multiples_of(size, feed),
            None => feed,
        };
        let shared = Mutex::new(delivery);
        let delivery = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        thread::scope(|scope| {
            // What has been delivered is committed even while a slow record holds up the rest.
            let (_is_running, end) = channel::<()>();
            let commit_meanwhile = move || {
                while end.recv_timeout(commits::INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    delivery().commit_if_due();
                }
            };
            if job.state.is_some() {
                thread::Builder::new().spawn_scoped(scope, commit_meanwhile)?;
            }
            in_order(feed, self.threads, || Worker::new(job), |output| delivery().deliver(output))
        })
        .map_err(HostError::Thread)?;
        delivery().commit();
        job.profile.iter().for_each(crate::messages::lines);
        Ok(())
    }
}
