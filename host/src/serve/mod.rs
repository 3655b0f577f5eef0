//! `millrace serve`: deploys a configuration, and answers HTTP until it is told to stop.

mod body;
mod calls;
mod connections;
mod endpoints;
mod guard;
mod management;
mod multipart;
mod operations;
mod parts;
mod refusal;
mod routes;
mod scheduler;
mod smila;
mod soap_endpoint;
mod wsdl;

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread;

use millrace_engine::store::{Sqlite, Store};
use millrace_engine::{Capacity, Configuration, Deployer, Service};
use tokio::net::TcpSocket;
use tokio::runtime;
use tokio::sync::Semaphore;

use crate::bundles::Registry;
use crate::cli::ServeOptions;
use crate::compounds::Compounds;
use crate::services::{Environment, Permissions, Setup};
use crate::settings::{Limits, Settings};
use crate::soap::SoapClient;
use crate::{HostError, Verdict, messages};
use calls::Admission;
use endpoints::Endpoints;
use guard::Guard;
use scheduler::Threads;

/// The limits bound the threads of each process. This only must not be reached before those.
const MOST_THREADS: usize = 8192;
const STACK_BYTES: usize = 8 << 20;
const BACKLOG: u32 = 4096;

/// All that requests share.
pub struct Server {
    service: Arc<Service>,
    configuration: Configuration,
    registry: Registry,
    environment: Environment,
    endpoints: RwLock<Arc<Endpoints>>,
    /// Held for the whole of a deployment, which messages need not wait for.
    deploying: Mutex<()>,
    guard: Guard,
    admission: Admission,
    /// One permit for each byte of a request that may be in memory.
    request_memory: Arc<Semaphore>,
    limits: Limits,
}

impl Server {
    fn endpoints(&self) -> Arc<Endpoints> {
        Arc::clone(&self.endpoints.read().unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn serve(options: &ServeOptions, registry: Registry) -> Result<Verdict, HostError> {
    let Settings { token, allow, limits } = Settings::in_folder(options.config.as_deref())?;
    let cannot_listen = |cause| HostError::Listen { address: options.listen.clone(), cause };
    let address = resolve(&options.listen).map_err(cannot_listen)?;
    let guard = Guard::new(address, token)?;
    let mut runtime = runtime::Builder::new_multi_thread();
    runtime.enable_all().max_blocking_threads(MOST_THREADS).thread_stack_size(STACK_BYTES);
    let runtime = runtime.build().map_err(HostError::Thread)?;
    let inside = runtime.enter();
    // Before any pipelet is configured, so that a port in use costs nothing.
    let listener = bind(address).map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;

    let (threads, store) =
        (Threads::new(runtime.handle().clone()), Arc::new(Sqlite::in_folder(&options.data)?));
    let configuration = options
        .config
        .as_deref()
        .map(|folder| configuration_in(folder, &*store))
        .transpose()?
        .unwrap_or_default();
    let service =
        Service::new(Arc::new(threads.clone()), Box::new(SoapClient::new(limits)), store, capacity(limits));
    let compounds = Compounds::read(options.config.as_deref(), &options.compounds)?;
    compounds.enter_working_directory()?;
    let (data_folder, permissions) = (options.data.clone(), Permissions::Only(allow));
    let setup =
        Setup { data_folder, permissions, compounds, limits: limits.of_compounds(), keep_os_clutter: false };
    let environment = Environment::new(&registry, setup)?;
    let broken = deploy(&service, &configuration, &registry, &environment)?;
    let server = Arc::new(Server {
        endpoints: RwLock::new(Endpoints::of(&service)),
        deploying: Mutex::default(),
        admission: Admission::new(limits, threads.clone()),
        request_memory: Arc::new(Semaphore::new(limits.memory_for_requests.min(Semaphore::MAX_PERMITS))),
        service,
        configuration,
        registry,
        environment,
        guard,
        limits,
    });
    let stop = connections::stop_signal().map_err(HostError::Signal)?;
    announce(&server, address, broken, options.config.as_deref());

    drop(inside);
    let has_drained = runtime.block_on(connections::serve(listener, Arc::clone(&server), &threads, stop));
    runtime.shutdown_background();
    Ok(close(&server, has_drained))
}

/// Stored instances go on even if the folder has nothing left that can be read.
fn configuration_in(folder: &Path, store: &dyn Store) -> Result<Configuration, HostError> {
    Configuration::in_folder(folder).or_else(|diagnostic| {
        messages::diagnostic(&diagnostic);
        if !folder.is_dir() || store.versions()?.is_empty() {
            return Err(HostError::NothingToServe);
        }
        messages::error("the configuration is NOT SERVED; only what is stored goes on");
        Ok(Configuration::empty(folder))
    })
}

fn resolve(address: &str) -> std::io::Result<SocketAddr> {
    address
        .to_socket_addrs()?
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| std::io::ErrorKind::AddrNotAvailable.into())
}

fn bind(address: SocketAddr) -> std::io::Result<tokio::net::TcpListener> {
    // Each connection is a file. Without more than the usual 1,024, the limit on connections is only lower.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows it would let another program take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn capacity(limits: Limits) -> Capacity {
    Capacity {
        cores: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        instances: limits.instances,
        running_calls: limits.running_calls,
        partner_calls: limits.partner_calls,
        waiting_calls: limits.waiting_calls,
        instance_size: limits.instance_size,
        history: limits.history,
        idempotency_window: limits.idempotency_window,
    }
}

/// Gives the number of errors.
fn deploy(
    service: &Arc<Service>,
    configuration: &Configuration,
    registry: &Registry,
    environment: &Environment,
) -> Result<usize, HostError> {
    let catalogue = registry.catalogue(&environment.host);
    let mut deployer = Deployer::new(configuration, &catalogue);
    (deployer.awaits_classes, deployer.others) = (true, service.stored_deployments()?);
    let configured = deployer.deploy_all();
    let opened = service.open(configuration, configured, |stored| deployer.restore(stored));
    let diagnostics = || configuration.diagnostics().iter().chain(&deployer.diagnostics);
    diagnostics().for_each(messages::diagnostic);
    opened?;
    Ok(diagnostics().filter(|diagnostic| diagnostic.is_error()).count())
}

fn announce(server: &Server, address: SocketAddr, errors: usize, folder: Option<&Path>) {
    if errors > 0 {
        let mut missing: Vec<_> = server.configuration.names().collect();
        missing.retain(|name| server.service.find(name).is_none_or(|served| served.is_retired()));
        let missing =
            if missing.is_empty() { "the files that are named there".into() } else { missing.join(", ") };
        messages::error(format_args!(
            "NOT SERVED, for {}: {missing}",
            messages::counted(errors, "error above", "errors above")
        ));
    }
    for (path, process) in server.endpoints().paths() {
        messages::line(format_args!("{process} takes SOAP at http://{address}{path}"));
    }
    let processes = messages::counted(server.service.all().len(), "process", "processes");
    let hint = if folder.is_none() { " (there is no --config)" } else { "" };
    messages::line(format_args!("serving {processes}{hint} at http://{address}"));
}

fn close(server: &Server, has_drained: bool) -> Verdict {
    if !has_drained {
        messages::error("stopping before all work has finished");
    }
    if let lost @ 1.. = server.service.instances_in_memory() {
        let lost = messages::counted(lost, "unfinished instance is", "unfinished instances are");
        messages::warning(format_args!("{lost} lost, since the process is in-memory"));
    }
    let pipelet_errors = server.service.close().into_iter().map(|error| error.to_string());
    let errors: Vec<_> =
        pipelet_errors.chain(server.environment.close().iter().map(ToString::to_string)).collect();
    errors.iter().for_each(messages::error);
    if errors.is_empty() && has_drained { Verdict::AllWell } else { Verdict::SomethingFailed }
}
