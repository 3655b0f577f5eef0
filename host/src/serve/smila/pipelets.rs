//! `/smila/pipelets`: lists and describes pipelets, and tries one on a record.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use millrace_engine::{Catalogue, Reply};
use pipelet_api::abi::PipeletClass;
use pipelet_api::{Map, Value};
use serde_json::json;

use super::records::{self, Posted};
use crate::bundles::Described;
use crate::serve::Server;
use crate::serve::refusal::Refusal;
use crate::serve::routes::{self, Named, Outcome, base_url};

const CONFIGURATION: &str = "_configuration";

impl Server {
    fn pipelet(&self, class: &str) -> Result<&Described<PipeletClass>, Refusal> {
        let unknown = || {
            Refusal::not_found(
                "pipelet class",
                class,
                self.registry.catalogue(&self.environment.host).classes(),
            )
        };
        self.registry.pipelet(class).ok_or_else(unknown)
    }

    /// The pipelet is configured for this one record, and closed after it.
    fn try_pipelet(&self, class: &str, mut posted: Posted) -> Result<Reply, Refusal> {
        let record = posted.take_record(class, None)?;
        let configuration = match record.get(CONFIGURATION) {
            None => &Map::new(),
            Some(Value::Map(configuration)) => configuration,
            Some(_) => {
                return Err(Refusal::bad_request(format_args!("`{CONFIGURATION}` must be a JSON object")));
            }
        };
        let pipelet = self.registry.catalogue(&self.environment.host).instantiate(class, configuration);
        let pipelet = pipelet.map_err(|cause| {
            Refusal::bad_request(format_args!("the pipelet refuses its configuration: {cause}"))
        })?;
        Ok(Reply::of_pipelet(&pipelet, record, self.configuration.timeout())?)
    }
}

pub async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let (base, catalogue) = (base_url(&headers), server.registry.catalogue(&server.environment.host));
    let classes = std::collections::BTreeSet::from_iter(catalogue.classes());
    let entries = classes
        .into_iter()
        .map(|class| json!({ "class": class, "url": format!("{base}/smila/pipelets/{class}/") }));
    routes::json(json!({ "pipelets": Vec::from_iter(entries) }).to_string())
}

pub async fn show(State(server): State<Arc<Server>>, Named(class): Named<String>) -> Outcome {
    Ok(routes::json(server.pipelet(&class)?.json.trim_start_matches('\u{FEFF}').to_owned()))
}

pub async fn process(
    State(server): State<Arc<Server>>,
    Named(class): Named<String>,
    request: Request,
) -> Outcome {
    let lane = format!("/smila/pipelets/{}", server.pipelet(&class)?.manifest.class);
    let posted = Posted::read(&server, request).await?;
    let ((form, attachments), shared) = (posted.wishes(), Arc::clone(&server));
    let call = move || records::respond(shared.try_pipelet(&class, posted)?, form, attachments);
    let outcome =
        server.admission.run(&lane, server.configuration.timeout(), |sender| drop(sender.send(call()))).await;
    outcome.flatten().map_err(records::as_smila)
}
