//! Runs a call off the threads that do HTTP, so that a stuck one delays nobody, and answers on time.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use millrace_engine::{Answer, Fault, Heading, Parcel, Reply, Sending, Served};
use pipelet_api::Text;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::refusal::Refusal;
use super::scheduler::Threads;
use crate::settings::Limits;

/// A body up to this size is decoded, and a brief process run on it, in less time than a change of threads takes.
pub const SMALL_BYTES: usize = 16 << 10;

const LONGEST_KEY: usize = 255;

/// Bounds the calls of each process, so that one which hangs or is flooded leaves the others alone.
pub struct Admission {
    lanes: RwLock<HashMap<String, Arc<Lane>>>,
    limits: Limits,
    threads: Threads,
}

struct Lane {
    /// A call has a permit while it has a thread.
    running: Arc<Semaphore>,
    /// A call has a permit until it has one of the others.
    waiting: Semaphore,
}

impl Admission {
    pub fn new(limits: Limits, threads: Threads) -> Self {
        Self { lanes: RwLock::default(), limits, threads }
    }

    fn lane(&self, name: &str) -> Arc<Lane> {
        let known = self.lanes.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        known.unwrap_or_else(|| {
            let permits = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
            let lane = Lane {
                running: Arc::new(permits(self.limits.running_calls.get())),
                waiting: permits(self.limits.waiting_calls),
            };
            Arc::clone(
                self.lanes
                    .write()
                    .unwrap_or_else(PoisonError::into_inner)
                    .entry(name.into())
                    .or_insert(Arc::new(lane)),
            )
        })
    }

    /// Runs `job` on a thread, once those in its lane have made room. It answers through the sender, now or later.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: &str,
        patience: Duration,
        job: impl FnOnce(oneshot::Sender<T>) + Send + 'static,
    ) -> Result<T, Refusal> {
        let call = async {
            let Lane { running, waiting } = &*self.lane(lane);
            let permit = match Arc::clone(running).try_acquire_owned() {
                Ok(permit) => permit,
                Err(_) => {
                    let full = |_| {
                        Refusal::overloaded(format_args!(
                            "{} calls wait for `{lane}`, which is limits.waiting_calls",
                            self.limits.waiting_calls
                        ))
                    };
                    let _place = waiting.try_acquire().map_err(full)?;
                    Arc::clone(running).acquire_owned().await.map_err(Refusal::internal)?
                }
            };
            let (sender, answer) = oneshot::channel();
            self.threads.run(Box::new(move || {
                job(sender);
                drop(permit);
            }));
            answer.await.map_err(|_| Refusal::internal("the call ended without an answer"))
        };
        timeout(patience, call).await.unwrap_or_else(|_| Err(Fault::timeout(patience).into()))
    }

    /// Sends a message to a process. `decode` makes it from a body of `size` bytes, and `encode` the answer.
    pub async fn send<T: Send + 'static>(
        &self,
        served: &Arc<Served>,
        size: usize,
        idempotency_key: Option<Text>,
        decode: impl FnOnce() -> Result<(Arc<Heading>, Parcel), Refusal> + Send + 'static,
        encode: impl FnOnce(Reply) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (process, target) = (served.process(), Arc::clone(served));
        let (start, is_brief) =
            (Instant::now(), served.is_brief() && size <= SMALL_BYTES && idempotency_key.is_none());
        let job = move |sender: oneshot::Sender<_>| match decode() {
            Ok((heading, parcel)) => {
                let respond =
                    |answer: Answer| drop(sender.send(answer.map_err(Refusal::from).and_then(encode)));
                let patience = target.process().timeout().saturating_sub(start.elapsed());
                target.send(Sending { heading, parcel, patience, idempotency_key }, Box::new(respond));
            }
            Err(refusal) => drop(sender.send(Err(refusal))),
        };
        if !is_brief {
            return self.run(process.name(), process.timeout(), job).await?;
        }
        let (sender, answer) = oneshot::channel();
        job(sender);
        answer.await.map_err(|_| Refusal::internal("the call ended without an answer"))?
    }
}

/// It may be in quotes, as the IETF's draft has it.
pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<Text>, Refusal> {
    let Some(value) = headers.get("idempotency-key") else { return Ok(None) };
    let key = str::from_utf8(value.as_bytes()).ok().map(|key| key.trim_matches('"'));
    let refusal =
        || Refusal::bad_request(format_args!("an Idempotency-Key must be text of 1 to {LONGEST_KEY} bytes"));
    key.filter(|key| (1..=LONGEST_KEY).contains(&key.len())).map(|key| Some(key.into())).ok_or_else(refusal)
}
