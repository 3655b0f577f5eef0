//! `/smila/pipeline`: lists, calls, stores and deletes pipelines.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::{Deployed, Parcel, Served};
use serde::Deserialize;
use serde_json::json;

use super::expansion;
use super::records::{self, Posted};
use crate::serve::Server;
use crate::serve::body::{Received, check_is_utf8};
use crate::serve::calls::idempotency_key;
use crate::serve::guard::Trust;
use crate::serve::management::time;
use crate::serve::refusal::Refusal;
use crate::serve::routes::{self, Named, Outcome, base_url, text_of};

#[derive(Deserialize)]
struct Definition {
    name: String,
    definition: String,
}

impl Server {
    fn pipelines(&self) -> impl Iterator<Item = Arc<Served>> {
        self.service.all().into_iter().filter(|served| served.pipeline_heading().is_some())
    }

    fn pipeline(&self, name: &str) -> Result<Arc<Served>, Refusal> {
        self.service.find(name).filter(|served| served.pipeline_heading().is_some()).ok_or_else(|| {
            let known: Vec<_> = self.pipelines().collect();
            Refusal::not_found("pipeline", name, known.iter().map(|served| served.process().name()))
        })
    }

    fn is_predefined(&self, name: &str) -> bool {
        self.configuration.names().any(|known| known == name)
    }

    fn check_is_changeable(&self, name: &str) -> Result<(), Refusal> {
        if self.is_predefined(name) {
            let cause = format_args!(
                "`{name}` is predefined in the configuration folder, and can be changed only there"
            );
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "readOnly", cause));
        }
        Ok(())
    }

    /// It is stored before it is served, so that what a caller has seen survives a crash.
    fn add_pipeline(&self, request: &str, trust: Trust, headers: &HeaderMap) -> Outcome {
        let Definition { name, definition } = serde_json::from_str(request).map_err(|cause| {
            Refusal::bad_request(format_args!("send a JSON object with `name` and `definition`: {cause}"))
        })?;
        self.check_is_changeable(&name)?;
        let deploy = |deployer: &mut millrace_engine::Deployer<'_>| {
            Vec::from_iter(deployer.deploy_pipeline(&name, &definition))
        };
        let diagnostics = self.deploy(None, trust, "invalidPipeline", deploy)?.1.all;
        let timestamp = self.service.deployed(&name)?.map(|deployed| time(deployed.time));
        let mut answer = json!({ "name": name, "timestamp": timestamp, "url": url_of(&name, headers) });
        if !diagnostics.is_empty() {
            answer["diagnostics"] = diagnostics.into();
        }
        Ok((StatusCode::CREATED, routes::json(answer.to_string())).into_response())
    }

    fn remove_pipeline(&self, name: &str) -> Outcome {
        self.check_is_changeable(name)?;
        self.retire(name)?;
        Ok(StatusCode::OK.into_response())
    }

    /// A stored pipeline is shown even if it no longer deploys, so that it can be repaired.
    fn show_pipeline(&self, name: &str) -> Outcome {
        let body = match self.service.deployed(name)?.filter(|_| !self.is_predefined(name)) {
            Some(Deployed { definition, time: stored }) => {
                json!({ "name": name, "definition": definition.text(), "timestamp": time(stored) })
            }
            None => {
                json!({ "name": name, "definition": self.pipeline(name)?.process().definition().text(), "readOnly": true })
            }
        };
        Ok(routes::json(body.to_string()))
    }
}

fn url_of(name: &str, headers: &HeaderMap) -> String {
    format!("{}/smila/pipeline/{name}/", base_url(headers))
}

pub async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let entry = |served: Arc<Served>| json!({ "name": served.process().name(), "url": url_of(served.process().name(), &headers) });
    routes::json(json!({ "pipelines": Vec::from_iter(server.pipelines().map(entry)) }).to_string())
}

pub async fn show(State(server): State<Arc<Server>>, Named(name): Named<String>) -> Outcome {
    server.manage(move |server| server.show_pipeline(&name)).await
}

pub async fn store(State(server): State<Arc<Server>>, request: Request) -> Outcome {
    let trust = server.guard.admit(&request)?;
    let (head, body) = request.into_parts();
    check_is_utf8(text_of(&head.headers, header::CONTENT_TYPE))?;
    let mut received = Received::whole(&server, &head.headers, body).await?;
    server.manage(move |server| server.add_pipeline(&received.take_text()?, trust, &head.headers)).await
}

pub async fn delete(State(server): State<Arc<Server>>, Named(name): Named<String>) -> Outcome {
    server.manage(move |server| server.remove_pipeline(&name)).await
}

pub async fn process(
    State(server): State<Arc<Server>>,
    Named(name): Named<String>,
    request: Request,
) -> Outcome {
    let served = server.pipeline(&name)?;
    let heading = served.pipeline_heading().cloned().ok_or_else(|| Refusal::internal("it is no pipeline"))?;
    let key = idempotency_key(request.headers())?;
    let mut posted = Posted::read(&server, request).await?;
    if posted.asks_to_expand() {
        return expansion::process(server, served, heading, posted, key).await.map_err(records::as_smila);
    }
    let (size, (form, attachments), _memory) =
        (posted.size(), posted.wishes(), posted.received.take_memory());
    let own_key = key.clone();
    let decode =
        move || Ok((heading, Parcel::of_records(vec![posted.take_record(&name, own_key.as_deref())?])));
    let encode = move |reply| records::respond(reply, form, attachments);
    server.admission.send(&served, size, key, decode, encode).await.map_err(records::as_smila)
}
