//! Which path does what.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use hyper::body::Incoming;
use serde::de::DeserializeOwned;
use tower_service::Service;

use super::management::{dead_letters, deployments, instances};
use super::refusal::{JSON, Refusal};
use super::smila::{pipelets, pipelines};
use super::{Server, operations, soap_endpoint};

pub type Outcome = Result<Response, Refusal>;

pub fn router(server: &Arc<Server>) -> Router {
    let routes = [
        ("/health", get(|| async { json(r#"{"status":"ok"}"#) })),
        ("/api/processes", get(operations::list).post(deployments::deploy)),
        ("/api/processes/{name}", delete(deployments::retire)),
        ("/api/processes/{name}/{operation}", post(operations::call)),
        ("/api/deployments", get(deployments::list).post(deployments::deploy)),
        ("/api/deployments/{name}", delete(deployments::retire)),
        ("/api/instances", get(instances::list)),
        ("/api/instances/{id}", get(instances::show).delete(instances::delete)),
        ("/api/instances/{id}/{action}", post(instances::act)),
        ("/api/dead-letters", get(dead_letters::list)),
        ("/api/dead-letters/{id}", get(dead_letters::show).delete(dead_letters::discard)),
        ("/api/dead-letters/{id}/redeliver", post(dead_letters::redeliver)),
        ("/api/dead-letters/{id}/discard", post(dead_letters::discard)),
        ("/smila/pipeline", get(pipelines::list).post(pipelines::store)),
        ("/smila/pipeline/{name}", get(pipelines::show).delete(pipelines::delete)),
        ("/smila/pipeline/{name}/process", get(pipelines::process).post(pipelines::process)),
        ("/smila/pipelets", get(pipelets::list)),
        ("/smila/pipelets/{class}", get(pipelets::show)),
        ("/smila/pipelets/{class}/process", get(pipelets::process).post(pipelets::process)),
    ];
    let router = routes.into_iter().fold(Router::new(), |router, (path, methods)| {
        router.route(&format!("{path}/"), methods.clone()).route(path, methods)
    });
    let wrong_method = || async {
        Refusal::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "methodNotAllowed",
            "this path does not take that method",
        )
    };
    router
        .method_not_allowed_fallback(wrong_method)
        .fallback(soap_endpoint::answer)
        .with_state(Arc::clone(server))
}

pub async fn answer(
    server: &Server,
    mut router: Router,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    match server.guard.admit(&request) {
        Ok(_) => router.call(request).await,
        Err(refusal) => Ok(refusal.into_response()),
    }
}

pub fn json(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON));
    response
}

pub fn text_of(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Where the client finds this server, as in `http://localhost:8080`. Only a proxy with the token gets to say.
pub fn base_url(headers: &HeaderMap) -> String {
    let scheme = if text_of(headers, "x-forwarded-proto") == Some("https") { "https" } else { "http" };
    let forwarded = text_of(headers, "x-forwarded-host").and_then(|hosts| hosts.split(',').next());
    format!("{scheme}://{}", forwarded.or(text_of(headers, header::HOST)).unwrap_or("localhost"))
}

/// The names in a path, with a refusal in the form of all others.
pub struct Named<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Named<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(Refusal::bad_request)
    }
}
