//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use millrace_ingest::CompoundLimits;
use pipelet_api::DEFAULT_NESTING_LIMIT;

use crate::instances::InstancesOptions;
use crate::settings::{DEEPEST_NESTING, DEFAULT_MESSAGE_SIZE, parse_size};

const DEFAULT_DATA_FOLDER: &str = "millrace-data";
const MOST_JOBS: usize = 1024;

/// Runs documents and records through WS-BPEL pipelines of plugin pipelets.
#[derive(Parser)]
#[command(name = "millrace", version, max_term_width = 110)]
#[command(
    after_help = "Exit status: 0 all well, 1 some input failed or `check` found an error, 2 could not start."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    #[command(flatten)]
    pub bundles: BundleOptions,
}

// Not one global option: clap would drop its values before the command for those after it.
#[derive(Args)]
pub struct BundleOptions {
    /// Also load the bundles in this folder, as for each folder in MILLRACE_PLUGINS
    #[arg(long, value_name = "DIR")]
    pub plugins: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run documents or records through a pipeline, and write the results as JSON Lines
    Run(Box<RunOptions>),
    /// Report all that is wrong with processes, without running them
    Check(CheckOptions),
    /// Serve processes over SOAP and JSON, and pipelines over SMILA's REST API
    Serve(ServeOptions),
    /// Look at and steer the instances and dead letters of a running server
    Instances(InstancesOptions),
    /// List the bundles with their pipelets and compound handlers, or explain one class
    Plugins(PluginsOptions),
}

#[derive(Args)]
pub struct CheckOptions {
    /// .bpel files, compound configurations, and configuration folders
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    /// The configuration that the files belong to [default: the folder of each]
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,

    /// Write the findings to stdout, as JSON Lines
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub bundles: BundleOptions,
}

#[derive(Args)]
pub struct ServeOptions {
    /// A SMILA configuration tree, an ODE deployment, a folder of those, or a folder of .bpel files
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,

    /// Where instances, deployments and pipelets' data are stored; made only when something is
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_FOLDER)]
    pub data: PathBuf,

    /// A compound configuration, on top of any in the --config folder
    #[arg(long, value_name = "FILE")]
    pub compounds: Vec<PathBuf>,

    /// The address and port to listen on; any but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,

    #[command(flatten)]
    pub bundles: BundleOptions,
}

#[derive(Args)]
pub struct PluginsOptions {
    /// The class to explain; its last part is enough
    pub class: Option<String>,

    /// Write JSON
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub bundles: BundleOptions,
}

#[derive(Args)]
pub struct RunOptions {
    /// A .bpel file, or with --config the name of a process
    pub pipeline: PathBuf,

    /// Files and folders of documents; archives are opened at any depth
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// A SMILA configuration tree, an ODE deployment, or a folder of .bpel files
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,

    /// Where the delta state and pipelets' data are stored; made only when something is
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA_FOLDER)]
    pub data: PathBuf,

    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = jobs)]
    pub jobs: Option<NonZeroUsize>,

    /// Records per pipeline call, for pipelines that loop over them [default: as if 1]
    #[arg(long, value_name = "N")]
    pub bulk_size: Option<NonZeroUsize>,

    /// Print a table of the time per activity
    #[arg(long)]
    pub profile: bool,

    #[command(flatten)]
    pub bundles: BundleOptions,

    #[command(flatten, next_help_heading = "Input")]
    pub input: InputOptions,

    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,

    #[command(flatten, next_help_heading = "Changes")]
    pub delta: DeltaOptions,

    #[command(flatten, next_help_heading = "Limits")]
    pub limits: LimitOptions,
}

#[derive(Args)]
pub struct InputOptions {
    /// The inputs are records: JSON Lines, a JSON array or SMILA record XML; `-` or none is stdin
    #[arg(long)]
    pub records: bool,

    /// Take only files that match; archives are opened anyway
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,

    /// Leave out files, folders and archives that match, inside archives too
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,

    /// The _source of the records [default: the absolute path of the input folder]
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,

    /// A compound configuration, on top of any in the --config folder; with --records, it opens their archives
    #[arg(long, value_name = "FILE")]
    pub compounds: Vec<PathBuf>,

    /// Also emit a record for each archive itself
    #[arg(long)]
    pub keep_compounds: bool,

    /// Also take __MACOSX/, ._* and .DS_Store
    #[arg(long)]
    pub keep_os_clutter: bool,

    /// Follow symbolic links inside folders
    #[arg(long)]
    pub follow_links: bool,
}

#[derive(Args)]
pub struct OutputOptions {
    /// Write to this file, which is complete or not replaced at all; under --delta, add to it [default: stdout]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,

    /// Write only these attributes, beside _recordid
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub fields: Option<Vec<String>>,

    /// Write attachments as base64, and not only their names
    #[arg(long)]
    pub with_attachments: bool,

    /// Write the failed items to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub failed: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("tracking").args(["delta", "watch"]).multiple(true).conflicts_with("records"))]
pub struct DeltaOptions {
    /// Process only what has changed since the last run, and report what was removed [default: full]
    #[arg(long, value_name = "STRATEGY", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    delta: Option<Strategy>,

    /// The pipeline for the records of removed items
    #[arg(long, value_name = "PIPELINE", requires = "tracking")]
    pub on_delete: Option<PathBuf>,

    /// Process unchanged input again, and still report what was removed
    #[arg(long, requires = "tracking")]
    pub reprocess: bool,

    /// An input that is missing, empty or no longer mounted has really gone: delete its records
    #[arg(long, requires = "tracking")]
    pub confirm_deletes: bool,

    /// Go on after the first pass, and process changes as they happen; it implies --delta
    #[arg(long)]
    pub watch: bool,

    /// How often to look for changes that the system does not report, as on a network drive
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, requires = "watch")]
    pub watch_interval: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    /// Skip what is unchanged, and delete what has gone
    Full,
    /// Skip what is unchanged, and delete nothing
    Additive,
    /// Process everything and remember it, and delete nothing
    Initial,
    /// Process everything, and leave the state alone
    #[value(alias = "none")]
    Disabled,
}

impl DeltaOptions {
    pub fn strategy(&self) -> Option<Strategy> {
        self.delta.or(self.watch.then_some(Strategy::Full))
    }
}

#[derive(Args)]
pub struct LimitOptions {
    /// The size of one record under --records
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MESSAGE_SIZE, value_parser = parse_size)]
    pub max_record_size: usize,

    /// How deep a record's JSON or XML may nest
    #[arg(long, value_name = "N", default_value_t = DEFAULT_NESTING_LIMIT)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=DEEPEST_NESTING as u64))]
    pub max_nesting: usize,

    /// How many archives may enclose a document
    #[arg(long, value_name = "N", default_value_t = CompoundLimits::default().depth)]
    pub max_archive_depth: usize,

    /// Beyond its first GiB, how many bytes an archive may unpack to for each of its own
    #[arg(long, value_name = "RATIO", default_value_t = CompoundLimits::default().ratio)]
    pub max_expansion: u64,

    /// How many members one record may be split into inside a pipeline
    #[arg(long, value_name = "N", default_value_t = CompoundLimits::default().split_members)]
    pub max_split_members: usize,
}

impl LimitOptions {
    pub fn of_compounds(&self) -> CompoundLimits {
        let Self { max_archive_depth: depth, max_expansion: ratio, max_split_members: split_members, .. } =
            *self;
        CompoundLimits { depth, ratio, split_members, ..CompoundLimits::default() }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("give a number of seconds above 0")
}

fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS);
    jobs.ok_or_else(|| format!("give a number from 1 to {MOST_JOBS}"))
}
