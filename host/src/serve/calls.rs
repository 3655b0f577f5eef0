//! Runs a call off the threads that do HTTP, so that a stuck one delays nobody, and answers on time.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use millrace_engine::interpreter::Address;
use millrace_engine::{Answer, Fault, Parcel, Reply, Served};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::refusal::Refusal;
use super::scheduler::Threads;
use crate::settings::Limits;

/// A body up to this size is decoded, and a brief process run on it, in less time than a change of threads takes.
pub const SMALL_BYTES: usize = 16 << 10;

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
        decode: impl FnOnce() -> Result<(Address, Parcel), Refusal> + Send + 'static,
        encode: impl FnOnce(Reply) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (process, target) = (served.process(), Arc::clone(served));
        let deadline = Instant::now().checked_add(process.timeout());
        let job = move |sender: oneshot::Sender<_>| match decode() {
            Ok((address, parcel)) => {
                let respond =
                    |answer: Answer| drop(sender.send(answer.map_err(Refusal::from).and_then(encode)));
                target.send(&address, parcel, deadline, Box::new(respond));
            }
            Err(refusal) => drop(sender.send(Err(refusal))),
        };
        if !served.is_brief() || size > SMALL_BYTES {
            return self.run(process.name(), process.timeout(), job).await?;
        }
        let (sender, answer) = oneshot::channel();
        job(sender);
        answer.await.map_err(|_| Refusal::internal("the call ended without an answer"))?
    }
}
