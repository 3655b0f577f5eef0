//! The `millrace` command: it finds bundles, and wires input, engine and output together.

mod bundles;
mod check;
mod cli;
mod compounds;
mod error;
mod instances;
mod messages;
mod plugins;
mod run;
mod serve;
mod services;
mod settings;
mod signals;
mod soap;

use std::process::ExitCode;

use clap::Parser;

use bundles::Registry;
use cli::{BundleOptions, Cli, Command};
use error::HostError;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a command that could start has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    AllWell,
    SomethingFailed,
    Interrupted,
}

fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(Verdict::AllWell) => ExitCode::SUCCESS,
        Ok(Verdict::SomethingFailed) => ExitCode::from(1),
        Ok(Verdict::Interrupted) => ExitCode::from(run::INTERRUPTED),
        Err(error) => {
            messages::error(error);
            ExitCode::from(2)
        }
    }
}

fn execute(cli: Cli) -> Result<Verdict, HostError> {
    let discover =
        |more: &BundleOptions| Registry::discover(&[&cli.bundles.plugins[..], &more.plugins].concat());
    match &cli.command {
        Command::Run(options) => run::run(options, &discover(&options.bundles)?),
        Command::Check(options) => check::check(options, &discover(&options.bundles)?),
        Command::Serve(options) => serve::serve(options, discover(&options.bundles)?),
        Command::Instances(options) => instances::manage(options),
        Command::Plugins(options) => plugins::show(options, &discover(&options.bundles)?),
    }
}
