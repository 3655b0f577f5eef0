//! The management API: deployments, instances and dead letters.

pub mod dead_letters;
pub mod deployments;
pub mod instances;
mod query;
mod upload;

use std::sync::Arc;

use jiff::Timestamp;
use millrace_engine::store::KeyRow;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Server;
use super::refusal::Refusal;
use super::routes::{self, Outcome};

/// It is no process's name, so operators have a lane of their own.
const LANE: &str = "/api";

impl Server {
    /// Runs what may wait for the store.
    pub(super) async fn manage(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> Outcome + Send + 'static,
    ) -> Outcome {
        self.manage_with(|server, sender| drop(sender.send(job(server)))).await
    }

    /// The same, for a job that answers later.
    async fn manage_with(
        self: &Arc<Self>,
        job: impl FnOnce(&Self, oneshot::Sender<Outcome>) + Send + 'static,
    ) -> Outcome {
        let server = Arc::clone(self);
        self.admission
            .run(LANE, PATIENCE.max(self.configuration.timeout()), move |sender| job(&server, sender))
            .await?
    }
}

/// `pipeline.timeout` may be far less than a deployment takes.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

pub fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}

fn keys(keys: &[KeyRow]) -> Value {
    let key = |key: &KeyRow| json!({ "set": key.set, "values": Vec::from_iter(key.values.split(KeyRow::SEPARATOR)) });
    keys.iter().map(key).collect()
}

fn respond(body: &impl Serialize) -> Outcome {
    serde_json::to_string(body).map(routes::json).map_err(Refusal::internal)
}

/// An object without its keys that are `null`.
fn compact(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|object| object.retain(|_, value| !value.is_null()));
    object
}
