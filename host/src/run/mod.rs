//! `millrace run`: input, through a pipeline on every core, to JSON Lines in the input's order.

mod delivery;
mod destination;
mod input;
mod output;
mod pace;
mod profile;
mod worker;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;

use millrace_engine::{Catalogue, Configuration, Cores, Deployer, Grouping, Pipeline, is_process_file};
use millrace_ingest::{Feed, in_multiples_of, in_order};
use pipelet_api::json::{Attachments, RecordWriter};

use crate::bundles::Registry;
use crate::cli::RunOptions;
use crate::services::{Environment, Permissions};
use crate::settings::Settings;
use crate::soap::SoapClient;
use crate::{HostError, Verdict, messages};
use delivery::Delivery;
use profile::Profile;
use worker::{Job, Worker};

/// Records per call where that cannot change the output. A portion of the input may hold fewer.
const AUTOMATIC_BULK_SIZE: usize = 64;

pub fn run(options: &RunOptions, registry: &Registry) -> Result<Verdict, HostError> {
    let environment = Environment::new(registry, &options.data, Permissions::All)?;
    let pipeline = deploy(options, &registry.catalogue(&environment.host))?;
    let processed = Delivery::open(
        &options.output,
        &[&options.inputs[..], std::slice::from_ref(&options.pipeline)].concat(),
    )
    .and_then(|mut delivery| {
        let feed = input::feed(options, delivery.own_files(), &environment.handlers)?;
        process(options, &pipeline, feed, &mut delivery).map(|()| delivery)
    });
    let pipelet_errors = pipeline.close().into_iter().map(|error| error.to_string());
    let errors: Vec<_> = pipelet_errors.chain(environment.close().iter().map(ToString::to_string)).collect();
    errors.iter().for_each(messages::error);
    let verdict = processed?.finish();
    Ok(if errors.is_empty() { verdict } else { Verdict::SomethingFailed })
}

fn deploy(options: &RunOptions, catalogue: &dyn Catalogue) -> Result<Pipeline, HostError> {
    let file = &options.pipeline;
    let is_name = options.config.is_some() && !file.is_file() && !is_process_file(file);
    let configuration = match &options.config {
        Some(folder) => Configuration::in_folder(folder),
        None if file.is_dir() => return Err(HostError::PipelineIsFolder(file.clone())),
        None if !file.exists() => return Err(HostError::NoPipeline(file.clone())),
        None => Configuration::around_file(file),
    };
    let configuration =
        configuration.inspect_err(messages::diagnostic).map_err(|_| HostError::NotDeployed)?;
    let partners =
        Arc::new(SoapClient::new(Settings::in_folder(options.config.as_deref().or(file.parent()))?.limits));
    let mut deployer = Deployer::new(&configuration, catalogue);
    let pipeline = match is_name {
        true => deployer.pipeline_named(&file.to_string_lossy(), partners),
        false => deployer.pipeline_in(file, partners),
    };
    configuration.diagnostics().iter().chain(&deployer.diagnostics).for_each(messages::diagnostic);
    pipeline.ok_or(HostError::NotDeployed)
}

fn process(
    options: &RunOptions,
    pipeline: &Pipeline,
    feed: Feed,
    delivery: &mut Delivery,
) -> Result<(), HostError> {
    let threads = options.jobs.or(thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let (feed, bulk_size, grouping) = match options.bulk_size {
        Some(NonZeroUsize::MIN) => (feed, 1, Grouping::Together),
        Some(size) => (in_multiples_of(size, feed), size.get(), Grouping::Together),
        None if pipeline.takes_batches() && pipeline.treats_records_independently() => {
            (feed, AUTOMATIC_BULK_SIZE, Grouping::Independent)
        }
        None => (feed, 1, Grouping::Together),
    };
    if grouping == Grouping::Together && bulk_size > 1 && pipeline.reads_a_fixed_record() {
        messages::warning(
            "with --bulk-size, a test of `rec:Record[1]` decides for all records of a call; leave the option out, or use forEach",
        );
    }
    let fields =
        options.output.fields.as_ref().map(|fields| fields.iter().map(|field| field.trim().into()).collect());
    let attachments = if options.output.with_attachments { Attachments::Content } else { Attachments::Names };
    let job = Job {
        pipeline,
        cores: Cores::new(threads),
        bulk_size,
        grouping,
        default_source: options.input.source.as_deref().filter(|_| options.input.records),
        writer: RecordWriter { fields, attachments },
        profile: options.profile.then(Profile::default),
    };
    in_order(feed, threads, || Worker::new(&job), |output| delivery.deliver(output))
        .map_err(HostError::Thread)?;
    job.profile.into_iter().for_each(messages::lines);
    Ok(())
}
