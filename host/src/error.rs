use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use millrace_ingest::delta::StateError;
use millrace_ingest::{ConfigurationError, CrawlError, FilterError};

/// Why a command could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("the plugins folder {} cannot be read: {cause}", folder.display())]
    PluginsFolder { folder: PathBuf, cause: io::Error },
    #[error("no bundle provides `{class}`; {advice}")]
    UnknownClass { class: String, advice: String },
    #[error("the compound handler {class} cannot start: {cause}")]
    Handler { class: String, cause: pipelet_api::Error },
    #[error("there is no file {}; to run a process by its name, give --config", .0.display())]
    NoPipeline(PathBuf),
    #[error("{} is a folder; give a .bpel file, or the name of a process with --config", .0.display())]
    PipelineIsFolder(PathBuf),
    #[error("the pipeline was not deployed")]
    NotDeployed,
    #[error("{} cannot be read: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: {cause}", path.display())]
    Settings { path: PathBuf, line: usize, cause: String },
    #[error(transparent)]
    Store(#[from] millrace_engine::store::StoreError),
    #[error("{cause}; start `millrace serve`, or say where it is with --server")]
    NoServer { cause: millrace_transport::TransportError },
    #[error("the answer has the status {0}, and is not Millrace's; check --server")]
    OtherServer(u16),
    #[error("there is nothing to serve")]
    NothingToServe,
    #[error("cannot listen on {address}: {cause}; give --listen a free address, such as 127.0.0.1:8081")]
    Listen { address: String, cause: io::Error },
    #[error(
        "{0} can be reached from other machines, so it needs a token; set `token` in millrace.toml, or MILLRACE_TOKEN"
    )]
    NoToken(SocketAddr),
    #[error("the signal to stop cannot be received: {0}")]
    Signal(io::Error),
    #[error("no input was given; name files or folders, or read records from stdin with --records")]
    NoInput,
    #[error("stdin can hold only records; add --records")]
    DocumentsFromStdin,
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    Input(#[from] CrawlError),
    #[error("the input {} does not exist, so nothing is deleted; if it has really gone, give --confirm-deletes", .0.display())]
    InputGone(PathBuf),
    #[error(transparent)]
    Compounds(#[from] ConfigurationError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error("there is no input {word}; for the strategy, write --delta={word}", word = .0.display())]
    StrategyAsInput(PathBuf),
    #[error("--watch needs a state; choose another strategy than `disabled`")]
    WatchWithoutState,
    #[error("{0}; what it had taken is done again in the next run")]
    NotFlushed(String),
    #[error("{name} cannot be written: {cause}")]
    Output { name: String, cause: io::Error },
    #[error("{} is being written by another run, or is given twice; choose another file", .0.display())]
    OutputInUse(PathBuf),
    #[error("{} is an input too, and would be lost; write to another file", .0.display())]
    OutputIsInput(PathBuf),
    #[error("a thread cannot be started: {0}; lower --jobs")]
    Thread(io::Error),
}
