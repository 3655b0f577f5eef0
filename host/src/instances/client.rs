//! Requests to the management API.

use std::time::Duration;

use millrace_transport::{Method, Request, Response};
use serde_json::Value;

use crate::settings::TOKEN_VARIABLE;
use crate::{HostError, messages};

/// The server keeps its own, shorter one.
const TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Client {
    http: millrace_transport::Client,
    base: String,
    authorization: Option<String>,
}

pub struct Answer {
    pub text: String,
    pub value: Value,
}

impl Client {
    /// `server` may be just what `--listen` was given.
    pub fn new(server: &str) -> Self {
        let scheme = if server.contains("://") { "" } else { "http://" };
        let token = std::env::var(TOKEN_VARIABLE)
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        Self {
            http: millrace_transport::Client::new(usize::MAX),
            base: format!("{scheme}{}", server.trim_end_matches('/')),
            authorization: token.map(|token| format!("Bearer {token}")),
        }
    }

    /// `None` if the server refuses, which has then been reported.
    pub fn ask(&self, method: Method, path: &str) -> Result<Option<Answer>, HostError> {
        let headers = Vec::from_iter(self.authorization.as_deref().map(|value| ("Authorization", value)));
        let request = Request {
            method,
            url: &format!("{}/api/{path}", self.base),
            headers: &headers,
            body: &[],
            timeout: TIMEOUT,
        };
        let Response { status, body, .. } =
            self.http.send(&request).map_err(|cause| HostError::NoServer { cause })?;
        let text = String::from_utf8_lossy(&body).into_owned();
        let value = if status == 202 { Ok(Value::Null) } else { serde_json::from_str(&text) };
        let value = value.map_err(|_| HostError::OtherServer(status))?;
        match (status, value["message"].as_str()) {
            (200..300, _) => return Ok(Some(Answer { text, value })),
            (401, _) if self.authorization.is_some() => {
                messages::error(format_args!("the token in {TOKEN_VARIABLE} is wrong"))
            }
            (401, _) => {
                messages::error(format_args!("the server needs its token; put that in {TOKEN_VARIABLE}"))
            }
            (_, Some(message)) => messages::error(message),
            (_, None) => return Err(HostError::OtherServer(status)),
        }
        Ok(None)
    }
}
