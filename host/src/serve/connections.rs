//! Accepts connections, drops slow ones, and stops gracefully.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use millrace_engine::Phase;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::refusal::Refusal;
use super::scheduler::Threads;
use super::{Server, routes};
use crate::messages;

/// How long a refused client may go on sending. Closing at once could reset the connection before it reads why.
const LINGER: Duration = Duration::from_secs(2);
/// How long durable instances go on for their callers, once the server is to stop.
const GRACE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(100);

/// Gives one message for each Ctrl-C or SIGTERM.
pub fn stop_signal() -> std::io::Result<mpsc::UnboundedReceiver<()>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    crate::signals::on_stop(move || _ = sender.send(()))?;
    Ok(receiver)
}

/// Serves until a signal comes, and then until the work under way is done, the time for that is up,
/// or a second signal comes. Tells whether the work is done.
pub async fn serve(
    listener: TcpListener,
    server: Arc<Server>,
    threads: &Threads,
    mut stop: mpsc::UnboundedReceiver<()>,
) -> bool {
    let (connections, stopping) = (TaskTracker::new(), CancellationToken::new());
    tokio::select! {
        () = accept(listener, &server, &connections, &stopping) => {}
        () = async { stop.recv().await; server.service.enter(Phase::Deaf) } => {}
    }
    messages::line("stopping");
    stopping.cancel();
    connections.close();
    let drained = async {
        let _ = timeout(GRACE.min(server.limits.shutdown_timeout / 2), connections.wait()).await;
        server.service.enter(Phase::WindingDown);
        while timeout(PAUSE, connections.wait()).await.is_err() {
            server.service.dismiss_senders();
        }
        threads.drain(|| server.service.is_committing()).await;
    };
    tokio::select! {
        outcome = timeout(server.limits.shutdown_timeout, drained) => outcome.is_ok(),
        _ = stop.recv() => false,
    }
}

async fn accept(
    listener: TcpListener,
    server: &Arc<Server>,
    connections: &TaskTracker,
    stopping: &CancellationToken,
) {
    let most = server.limits.connections.get().min(Semaphore::MAX_PERMITS);
    let (router, places) = (routes::router(server), Arc::new(Semaphore::new(most)));
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(cause) => {
                messages::error(format_args!("a connection cannot be accepted: {cause}"));
                sleep(PAUSE).await;
                continue;
            }
        };
        let Ok(place) = Arc::clone(&places).try_acquire_owned() else {
            let refusal =
                Refusal::overloaded(format_args!("{most} connections are open, which is limits.connections"));
            tokio::spawn(timeout(LINGER, part_with(stream, Some(refusal))));
            continue;
        };
        let (server, router, stopping) = (Arc::clone(server), router.clone(), stopping.clone());
        connections.spawn(async move {
            converse(stream, &server, &router, &stopping).await;
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, server: &Server, router: &Router, stopping: &CancellationToken) {
    // Without it, answers are only slower.
    let _ = stream.set_nodelay(true);
    let mut stream = Box::pin(TimeoutWriter::new(stream));
    stream.as_mut().set_timeout_pinned(Some(server.limits.client_timeout));
    let service = service_fn(|request| Box::pin(routes::answer(server, router.clone(), request)));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(server.limits.client_timeout);
    let mut connection = builder.serve_connection(TokioIo::new(stream), service);
    let outcome = tokio::select! {
        biased;
        outcome = &mut connection => outcome,
        () = stopping.cancelled() => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let parts = connection.into_parts();
    // An idle connection times out too, and is owed no answer.
    let is_slow = outcome.is_err_and(|error| error.is_timeout()) && !parts.read_buf.is_empty();
    let refusal = is_slow.then(|| Refusal::slow(server.limits.client_timeout));
    if !stopping.is_cancelled() {
        let _ = timeout(LINGER, part_with(parts.io.into_inner(), refusal)).await;
    }
}

/// Says why, if there is a reason, and reads what the client still sends.
async fn part_with(stream: impl AsyncRead + AsyncWrite, refusal: Option<Refusal>) -> io::Result<()> {
    let mut stream = pin!(stream);
    if let Some(refusal) = refusal {
        stream.write_all(refusal.to_wire().as_bytes()).await?;
        stream.shutdown().await?;
    }
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
}
