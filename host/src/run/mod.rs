//! `millrace run`: input, through a pipeline on every core, to JSON Lines in the input's order.

mod commits;
mod delivery;
mod destination;
mod input;
mod interrupt;
mod log;
mod output;
mod pace;
mod pass;
mod profile;
mod watch;
mod worker;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use millrace_engine::{Catalogue, Configuration, Deployer, Pipeline, is_process_file};
use millrace_ingest::delta::{Delta, State};

use crate::bundles::Registry;
use crate::cli::{RunOptions, Strategy};
use crate::compounds::Compounds;
use crate::services::{Environment, Permissions, Setup};
use crate::settings::Settings;
use crate::soap::SoapClient;
use crate::{HostError, Verdict, messages};
use delivery::Delivery;
use pass::Run;

pub use interrupt::STATUS as INTERRUPTED;

pub fn run(options: &RunOptions, registry: &Registry) -> Result<Verdict, HostError> {
    let source = options.input.source.as_deref();
    let compounds = Compounds::read(options.config.as_deref(), &options.input.compounds)?.for_source(source);
    let working_directory = compounds.enter_working_directory()?;
    let setup = Setup {
        data_folder: options.data.clone(),
        permissions: Permissions::All,
        compounds,
        limits: options.limits.of_compounds(),
        keep_os_clutter: options.input.keep_os_clutter,
    };
    let environment = Environment::new(registry, setup)?;
    let catalogue = registry.catalogue(&environment.host);
    let pipeline = deploy(&options.pipeline, options, &catalogue)?;
    let on_delete =
        options.delta.on_delete.as_ref().map(|file| deploy(file, options, &catalogue)).transpose()?;
    input::check(options)?;
    let delta = open_delta(options, &pipeline)?;

    let mut own_paths = destination::files_of(&options.output);
    own_paths
        .extend(working_directory.into_iter().chain([options.data.clone(), State::folder(&options.data)]));
    let run = Run {
        options,
        pipeline: &pipeline,
        on_delete: on_delete.as_ref(),
        splitter: &environment.splitter,
        threads: options.jobs.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN),
        own_paths,
    };
    let outcome = match delta {
        Some(delta) if options.delta.watch => watch::keep_in_step(&run, delta),
        _ => run.pass(delta.as_ref()).map(Delivery::finish),
    };
    let pipelet_errors =
        [pipeline].into_iter().chain(on_delete).flat_map(Pipeline::close).map(|error| error.to_string());
    let errors: Vec<_> = pipelet_errors.chain(environment.close().iter().map(ToString::to_string)).collect();
    errors.iter().for_each(messages::error);
    let verdict = outcome?.report();
    Ok(if errors.is_empty() { verdict } else { Verdict::SomethingFailed })
}

fn deploy(file: &Path, options: &RunOptions, catalogue: &dyn Catalogue) -> Result<Pipeline, HostError> {
    let is_name = options.config.is_some() && !file.is_file() && !is_process_file(file);
    let configuration = match &options.config {
        Some(folder) => Configuration::in_folder(folder),
        None if file.is_dir() => return Err(HostError::PipelineIsFolder(file.into())),
        None if !file.exists() => return Err(HostError::NoPipeline(file.into())),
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
    let pipeline = pipeline.ok_or(HostError::NotDeployed)?;
    if options.bulk_size.is_some_and(|size| size.get() > 1) && pipeline.reads_a_fixed_record() {
        messages::warning(
            "with --bulk-size, a test of `rec:Record[1]` decides for all records of a call; leave the option out, or use forEach",
        );
    }
    Ok(pipeline)
}

fn open_delta(options: &RunOptions, pipeline: &Pipeline) -> Result<Option<Delta>, HostError> {
    let strategy = match options.delta.strategy() {
        Some(Strategy::Disabled) if options.delta.watch => return Err(HostError::WatchWithoutState),
        None | Some(Strategy::Disabled) => return Ok(None),
        Some(strategy) => strategy,
    };
    // Each source holds a lock, and each input folder may be a source.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    interrupt::be_patient();
    Ok(Some(Delta {
        state: State::open(&options.data, pipeline.name())?,
        reprocesses: options.delta.reprocess || strategy == Strategy::Initial,
        detects_deletes: strategy == Strategy::Full,
        is_confirmed: options.delta.confirm_deletes,
    }))
}
