//! `millrace serve`: deploys a configuration, and answers HTTP until it is told to stop.

mod body;
mod calls;
mod connections;
mod endpoints;
mod guard;
mod multipart;
mod operations;
mod refusal;
mod routes;
mod scheduler;
mod smila;
mod soap_endpoint;
mod wsdl;

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use millrace_engine::{Capacity, Configuration, Deployer, Service};
use tokio::net::TcpSocket;
use tokio::runtime;
use tokio::sync::Semaphore;

use crate::bundles::Registry;
use crate::cli::ServeOptions;
use crate::services::{Environment, Permissions};
use crate::settings::{Limits, Settings};
use crate::soap::SoapClient;
use crate::{HostError, Verdict, messages};
use calls::Admission;
use endpoints::Endpoints;
use guard::Guard;
use scheduler::Threads;
use smila::Shelf;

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
    endpoints: Endpoints,
    shelf: Shelf,
    guard: Guard,
    admission: Admission,
    /// One permit for each byte of a request that may be in memory.
    request_memory: Arc<Semaphore>,
    limits: Limits,
}

pub fn serve(options: &ServeOptions, registry: Registry) -> Result<Verdict, HostError> {
    let Settings { token, allow, limits } = Settings::in_folder(options.config.as_deref())?;
    let cannot_listen = |cause| HostError::Listen { address: options.listen.clone(), cause };
    let address = resolve(&options.listen).map_err(cannot_listen)?;
    let guard = Guard::new(address, token)?;
    let configuration = match &options.config {
        Some(folder) => Configuration::in_folder(folder).map_err(|diagnostic| {
            messages::diagnostic(&diagnostic);
            HostError::NothingToServe
        })?,
        None => Configuration::empty(&options.data.join(Shelf::FOLDER)),
    };
    let mut runtime = runtime::Builder::new_multi_thread();
    runtime.enable_all().max_blocking_threads(MOST_THREADS).thread_stack_size(STACK_BYTES);
    let runtime = runtime.build().map_err(HostError::Thread)?;
    let inside = runtime.enter();
    // Before any pipelet is configured, so that a port in use costs nothing.
    let listener = bind(address).map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;

    let threads = Threads::new(runtime.handle().clone());
    let cores = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let Limits { instances, running_calls, partner_calls, waiting_calls, .. } = limits;
    let capacity = Capacity { cores, instances, running_calls, partner_calls, waiting_calls };
    let service = Service::new(Arc::new(threads.clone()), Box::new(SoapClient::new(limits)), capacity);
    let environment = Environment::new(&registry, &options.data, Permissions::Only(allow))?;
    let shelf = Shelf::open(&options.data)?;
    let broken = deploy(&service, &configuration, &registry, &environment, &shelf);
    let server = Arc::new(Server {
        endpoints: Endpoints::of(&service),
        admission: Admission::new(limits, threads.clone()),
        request_memory: Arc::new(Semaphore::new(limits.memory_for_requests.min(Semaphore::MAX_PERMITS))),
        service,
        configuration,
        registry,
        environment,
        shelf,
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

/// Gives the number of errors.
fn deploy(
    service: &Arc<Service>,
    configuration: &Configuration,
    registry: &Registry,
    environment: &Environment,
    shelf: &Shelf,
) -> usize {
    let catalogue = registry.catalogue(&environment.host);
    let mut deployer = Deployer::new(configuration, &catalogue);
    (deployer.awaits_classes, deployer.other_names) = (true, shelf.names());
    let mut processes = deployer.deploy_all();
    // What a stored pipeline invokes may have been deleted, and may be posted again.
    deployer.awaits_partners = true;
    for stored in shelf.all() {
        if configuration.names().any(|name| name == stored.name) {
            messages::warning(format_args!(
                "the stored pipeline {} is hidden by one in the configuration",
                stored.name
            ));
        } else {
            processes.extend(deployer.deploy_text(&stored.name, &stored.definition));
        }
    }
    service.install(processes);
    let diagnostics = || configuration.diagnostics().iter().chain(&deployer.diagnostics);
    diagnostics().for_each(messages::diagnostic);
    diagnostics().filter(|diagnostic| diagnostic.is_error()).count()
}

fn announce(server: &Server, address: SocketAddr, errors: usize, folder: Option<&Path>) {
    if errors > 0 {
        let mut missing: Vec<_> =
            server.configuration.names().map(String::from).chain(server.shelf.names()).collect();
        missing.retain(|name| server.service.find(name).is_none());
        let missing = if missing.is_empty() { "what they are about".into() } else { missing.join(", ") };
        messages::error(format_args!(
            "NOT SERVED, for {}: {missing}",
            messages::counted(errors, "error above", "errors above")
        ));
    }
    for (path, process) in server.endpoints.paths() {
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
    if let lost @ 1.. = server.service.instance_count() {
        let lost = messages::counted(lost, "unfinished instance is", "unfinished instances are");
        messages::warning(format_args!("{lost} lost, since instances are kept in memory"));
    }
    let pipelet_errors = server.service.close().into_iter().map(|error| error.to_string());
    let errors: Vec<_> =
        pipelet_errors.chain(server.environment.close().iter().map(ToString::to_string)).collect();
    errors.iter().for_each(messages::error);
    if errors.is_empty() && has_drained { Verdict::AllWell } else { Verdict::SomethingFailed }
}
