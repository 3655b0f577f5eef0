//! Every answer that is an error: its status, its code and its message.

use std::fmt::Display;
use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use millrace_engine::store::StoreError;
use millrace_engine::{Fault, nearest};
use serde_json::{Value, json};

pub const JSON: &str = "application/json; charset=utf-8";

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub fault: Fault,
    /// What the answer has beside `message` and `code`.
    pub more: Option<Box<(&'static str, Value)>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, cause: impl Display) -> Self {
        Self { status, fault: Fault::engine(code, cause), more: None }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "badRequest", cause)
    }

    pub fn not_found<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        Self::new(StatusCode::NOT_FOUND, "notFound", format_args!("there is no {kind} `{name}`{hint}"))
    }

    pub fn overloaded(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", format_args!("{cause}; try again later"))
    }

    pub fn slow(limit: Duration) -> Self {
        let cause = format_args!("the request came too slowly for limits.client_timeout, which is {limit:?}");
        Self::new(StatusCode::REQUEST_TIMEOUT, "slowClient", cause)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internalError", cause)
    }

    pub fn with(self, key: &'static str, value: Value) -> Self {
        Self { more: Some(Box::new((key, value))), ..self }
    }

    /// A fault of a process says its name and place. A refusal by the server needs neither.
    pub fn message(&self) -> String {
        if self.fault.activity().is_some() { self.fault.to_string() } else { self.fault.cause().into() }
    }

    /// What IBM's process choreographer calls it.
    pub fn legacy_code(&self) -> Option<&'static str> {
        let known = [("eventUnknown", "BPEE0037E"), ("instanceNotFound", "ILMC0006W")];
        known.into_iter().find(|(name, _)| self.fault.is_refusal(name)).map(|(_, code)| code)
    }

    fn to_json(&self) -> String {
        let mut body = json!({ "message": self.message(), "code": self.fault.name().local });
        self.legacy_code().into_iter().for_each(|code| body["legacyCode"] = code.into());
        self.more.iter().for_each(|more| body[more.0] = more.1.clone());
        body.to_string()
    }

    /// The whole HTTP answer, for a connection on which no request could be read.
    pub fn to_wire(&self) -> String {
        let (status, body) = (self.status, self.to_json());
        format!(
            "HTTP/1.1 {status}\r\ncontent-type: {JSON}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
            body.len()
        )
    }

    /// The answer with this body, and the headers that its status calls for.
    pub fn respond(&self, content_type: &'static str, body: String) -> Response {
        let mut response = (self.status, [(header::CONTENT_TYPE, content_type)], body).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            StatusCode::REQUEST_TIMEOUT | StatusCode::PAYLOAD_TOO_LARGE => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let rejections = [
            ("badRequest", StatusCode::BAD_REQUEST),
            ("instanceNotFound", StatusCode::NOT_FOUND),
            ("notFound", StatusCode::NOT_FOUND),
            ("eventUnknown", StatusCode::CONFLICT),
            ("instanceEnded", StatusCode::CONFLICT),
            ("tooLarge", StatusCode::PAYLOAD_TOO_LARGE),
            ("idempotencyKeyReused", StatusCode::UNPROCESSABLE_ENTITY),
            ("busy", StatusCode::TOO_MANY_REQUESTS),
            ("stopping", StatusCode::SERVICE_UNAVAILABLE),
            ("storeFailure", StatusCode::SERVICE_UNAVAILABLE),
        ];
        let status = match rejections.into_iter().find(|(name, _)| fault.is_refusal(name)) {
            Some((_, status)) => status,
            None if fault.is_engine("timeout") => StatusCode::GATEWAY_TIMEOUT,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, fault, more: None }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Fault::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.respond(JSON, self.to_json())
    }
}
