//! Reads a request's body, within the limits on its size, its pace and the memory of all requests.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use http_body_util::BodyExt;
use pipelet_api::Text;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout};

use super::Server;
use super::refusal::Refusal;
use super::routes::text_of;
use crate::soap;

/// A client may pause for `limits.client_timeout`, and must then make that up at this pace.
const SLOWEST_BYTES_PER_SECOND: u32 = 1024;

/// A body's bytes. They count against `limits.memory_for_requests` until this is dropped.
#[derive(Default)]
pub struct Received {
    pub bytes: Vec<u8>,
    memory: Option<OwnedSemaphorePermit>,
}

/// A body as it comes.
pub struct Chunks {
    body: Body,
    patience: Duration,
    /// How long the client may yet keep the server waiting. Bytes earn time, up to `patience`.
    credit: Duration,
}

impl Chunks {
    pub fn new(server: &Server, body: Body) -> Self {
        Self { body, patience: server.limits.client_timeout, credit: server.limits.client_timeout }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        while !self.body.is_end_stream() {
            let frame = match futures_util::poll!(self.body.frame()) {
                Poll::Ready(frame) => frame,
                Poll::Pending => {
                    let (start, frame) = (Instant::now(), timeout(self.credit, self.body.frame()).await);
                    self.credit = self.credit.saturating_sub(start.elapsed());
                    frame.map_err(|_| Refusal::slow(self.patience))?
                }
            };
            let Some(frame) = frame else { break };
            let frame = frame
                .map_err(|cause| Refusal::bad_request(format_args!("the body cannot be read: {cause}")))?;
            if let Ok(chunk) = frame.into_data() {
                self.credit = self
                    .patience
                    .min(self.credit + Duration::from_secs(chunk.len() as u64) / SLOWEST_BYTES_PER_SECOND);
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }
}

impl Received {
    pub async fn whole(server: &Server, headers: &HeaderMap, body: Body) -> Result<Self, Refusal> {
        if text_of(headers, header::CONTENT_ENCODING)
            .is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"))
        {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "badRequest",
                "send the body without a Content-Encoding",
            ));
        }
        if body.size_hint().lower() > server.limits.message_size as u64 {
            return Err(too_large(server));
        }
        let (mut received, mut chunks) = (Self::default(), Chunks::new(server, body));
        while let Some(chunk) = chunks.next().await? {
            received.push(server, &chunk)?;
        }
        Ok(received)
    }

    pub fn push(&mut self, server: &Server, chunk: &[u8]) -> Result<(), Refusal> {
        if self.bytes.len() + chunk.len() > server.limits.message_size {
            return Err(too_large(server));
        }
        self.reserve(server, chunk.len())?;
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// Counts bytes that are kept elsewhere.
    pub fn reserve(&mut self, server: &Server, size: usize) -> Result<(), Refusal> {
        let more =
            Arc::clone(&server.request_memory).try_acquire_many_owned(size.try_into().unwrap_or(u32::MAX));
        let more =
            more.map_err(|_| Refusal::overloaded("the requests under way fill limits.memory_for_requests"))?;
        match &mut self.memory {
            Some(memory) => memory.merge(more),
            None => self.memory = Some(more),
        }
        Ok(())
    }

    /// What keeps the bytes counted once they have been handed on.
    pub fn take_memory(&mut self) -> Option<OwnedSemaphorePermit> {
        self.memory.take()
    }

    /// Takes the bytes as JSON text, which is UTF-8.
    pub fn take_text(&mut self) -> Result<Text, Refusal> {
        let text = String::from_utf8(std::mem::take(&mut self.bytes));
        let text = text.map_err(|cause| {
            Refusal::bad_request(format_args!("the body must be UTF-8: {}", cause.utf8_error()))
        })?;
        Ok(text.strip_prefix('\u{FEFF}').map(Text::from).unwrap_or_else(|| text.into()))
    }
}

pub fn check_is_utf8(content_type: Option<&str>) -> Result<(), Refusal> {
    let charset = soap::parameter(content_type, "charset");
    match charset
        .filter(|charset| encoding_rs::Encoding::for_label(charset.as_bytes()) != Some(encoding_rs::UTF_8))
    {
        Some(other) => Err(Refusal::bad_request(format_args!("the charset must be UTF-8, but is {other}"))),
        None => Ok(()),
    }
}

pub fn too_large(server: &Server) -> Refusal {
    let cause = format_args!(
        "the request is larger than limits.message_size, which is {} bytes",
        server.limits.message_size
    );
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "tooLarge", cause)
}
