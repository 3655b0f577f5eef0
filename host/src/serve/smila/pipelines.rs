//! `/smila/pipeline`: lists, calls, stores and deletes pipelines.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::{Deployer, Diagnostic, Parcel, Served};
use serde::Deserialize;
use serde_json::json;

use super::records::{self, Posted};
use super::shelf::Stored;
use crate::serve::Server;
use crate::serve::body::{Received, check_is_utf8};
use crate::serve::guard::Trust;
use crate::serve::refusal::Refusal;
use crate::serve::routes::{self, Named, Outcome, base_url, text_of};
use crate::{check, messages};

/// It is no pipeline's name, so changes have a lane of their own.
const CHANGES: &str = "/smila/pipeline";

#[derive(Deserialize)]
struct Definition {
    name: String,
    definition: String,
}

impl Server {
    fn pipelines(&self) -> impl Iterator<Item = Arc<Served>> {
        self.service.all().into_iter().filter(|served| served.pipeline_address().is_some())
    }

    fn pipeline(&self, name: &str) -> Result<Arc<Served>, Refusal> {
        self.service.find(name).filter(|served| served.pipeline_address().is_some()).ok_or_else(|| {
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
        let stored = Stored::new(name, definition, trust == Trust::Token);
        let mut answer = json!({ "name": stored.name, "timestamp": stored.timestamp, "url": url_of(&stored.name, headers) });
        let mut shelf = self.shelf.lock();
        let catalogue = self.registry.catalogue(&self.environment.host);
        let mut deployer = Deployer::new(&self.configuration, &catalogue);
        (deployer.awaits_classes, deployer.other_names) = (true, shelf.names());
        deployer.other_names.push(stored.name.clone());
        let process = deployer
            .deploy_text(&stored.name, &stored.definition)
            .ok_or_else(|| not_deployed(&deployer.diagnostics))?;
        if let Err(cause) = shelf.put(stored) {
            process.close();
            return Err(Refusal::internal(cause));
        }
        deployer.diagnostics.iter().for_each(messages::diagnostic);
        self.service.install(vec![process]);
        if !deployer.diagnostics.is_empty() {
            answer["diagnostics"] = deployer.diagnostics.iter().map(check::to_json).collect();
        }
        Ok((StatusCode::CREATED, routes::json(answer.to_string())).into_response())
    }

    fn remove_pipeline(&self, name: &str) -> Outcome {
        self.check_is_changeable(name)?;
        let mut shelf = self.shelf.lock();
        if shelf.remove(name).map_err(Refusal::internal)? {
            self.service.remove(name);
        }
        Ok(StatusCode::OK.into_response())
    }

    async fn change(self: &Arc<Self>, change: impl FnOnce(&Self) -> Outcome + Send + 'static) -> Outcome {
        let server = Arc::clone(self);
        self.admission
            .run(CHANGES, self.configuration.timeout(), move |sender| drop(sender.send(change(&server))))
            .await?
    }
}

fn not_deployed(diagnostics: &[Diagnostic]) -> Refusal {
    let errors: Vec<_> =
        diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).map(ToString::to_string).collect();
    let refusal = Refusal::new(
        StatusCode::BAD_REQUEST,
        "invalidPipeline",
        format_args!("the pipeline was not deployed\n{}", errors.join("\n")),
    );
    refusal.with("diagnostics", diagnostics.iter().map(check::to_json).collect())
}

fn url_of(name: &str, headers: &HeaderMap) -> String {
    format!("{}/smila/pipeline/{name}/", base_url(headers))
}

pub async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let entry = |served: Arc<Served>| json!({ "name": served.process().name(), "url": url_of(served.process().name(), &headers) });
    routes::json(json!({ "pipelines": Vec::from_iter(server.pipelines().map(entry)) }).to_string())
}

/// A stored pipeline is shown even if it no longer deploys, so that it can be repaired.
pub async fn show(State(server): State<Arc<Server>>, Named(name): Named<String>) -> Outcome {
    let body = match server.shelf.get(&name).filter(|_| !server.is_predefined(&name)) {
        Some(stored) => {
            json!({ "name": name, "definition": stored.definition, "timestamp": stored.timestamp })
        }
        None => {
            json!({ "name": name, "definition": server.pipeline(&name)?.process().definition(), "readOnly": true })
        }
    };
    Ok(routes::json(body.to_string()))
}

pub async fn store(State(server): State<Arc<Server>>, request: Request) -> Outcome {
    let trust = server.guard.admit(&request)?;
    let (head, body) = request.into_parts();
    check_is_utf8(text_of(&head.headers, header::CONTENT_TYPE))?;
    let mut received = Received::whole(&server, &head.headers, body).await?;
    server.change(move |server| server.add_pipeline(&received.take_text()?, trust, &head.headers)).await
}

pub async fn delete(State(server): State<Arc<Server>>, Named(name): Named<String>) -> Outcome {
    server.change(move |server| server.remove_pipeline(&name)).await
}

pub async fn process(
    State(server): State<Arc<Server>>,
    Named(name): Named<String>,
    request: Request,
) -> Outcome {
    let served = server.pipeline(&name)?;
    let address = served.pipeline_address().cloned().unwrap_or_default();
    let mut posted = Posted::read(&server, request).await?;
    let (size, (form, attachments), _memory) =
        (posted.size(), posted.wishes(), posted.received.take_memory());
    let decode = move || Ok((address, Parcel::of_records(vec![posted.take_record(&name)?])));
    let encode = move |reply| records::respond(reply, form, attachments);
    server.admission.send(&served, size, decode, encode).await.map_err(records::as_smila)
}
