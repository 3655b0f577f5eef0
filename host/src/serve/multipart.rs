//! A record with attachments: the first part is its JSON, and each further part an attachment of any size.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use futures_util::stream;
use millrace_ingest::spool::{MEMORY_BYTES, Spool};
use multer::Multipart;
use pipelet_api::{Attachment, Text};

use super::Server;
use super::body::{Chunks, Received, too_large};
use super::refusal::Refusal;
use super::routes::text_of;

/// What a part costs beside its content, so that countless empty ones reach the limit too.
const PART_OVERHEAD: usize = 256;

pub async fn read(
    server: &Server,
    body: Body,
    boundary: String,
) -> Result<(Received, Vec<(Text, Attachment)>), Refusal> {
    // The parser keeps what it cannot place yet, such as a header that never ends.
    let unplaced = &AtomicUsize::new(0);
    let chunks = stream::try_unfold(Chunks::new(server, body), |mut chunks| async move {
        // The parser would read on for as long as there is data, before it hands any over.
        tokio::task::yield_now().await;
        let Some(chunk) = chunks.next().await.map_err(Interruption)? else { return Ok(None) };
        if unplaced.fetch_add(chunk.len(), Ordering::Relaxed)
            > server.limits.message_size.max(MEMORY_BYTES as usize)
        {
            return Err(Interruption(too_large(server)));
        }
        Ok(Some((chunk, chunks)))
    });
    let mut parts = Multipart::new(chunks, boundary);
    let mut record = Received::default();
    let mut first =
        parts.next_field().await?.ok_or_else(|| Refusal::bad_request("the multipart body has no part"))?;
    while let Some(chunk) = first.chunk().await? {
        record.push(server, &chunk)?;
    }
    drop(first);

    let (mut spool, mut ranges, mut overhead) = (Spool::default(), Vec::new(), 0);
    let mut names = HashSet::new();
    while let Some(mut part) = parts.next_field().await? {
        let name = Text::from(part.name().ok_or_else(|| {
            Refusal::bad_request("an attachment needs a `name` in its Content-Disposition")
        })?);
        if !names.insert(name.clone()) {
            return Err(Refusal::bad_request(format_args!("two attachments are named `{name}`")));
        }
        let encoding = text_of(part.headers(), "content-transfer-encoding").unwrap_or("binary");
        if !["binary", "8bit", "7bit"].iter().any(|plain| encoding.eq_ignore_ascii_case(plain)) {
            return Err(Refusal::bad_request(format_args!(
                "send the attachment `{name}` as it is, and not in {encoding}"
            )));
        }
        overhead += PART_OVERHEAD + name.len();
        if overhead > server.limits.message_size {
            return Err(too_large(server));
        }
        record.reserve(server, PART_OVERHEAD + name.len())?;
        let start = spool.size();
        while let Some(chunk) = part.chunk().await? {
            unplaced.store(0, Ordering::Relaxed);
            if spool.size() < MEMORY_BYTES {
                record.reserve(server, chunk.len())?;
            }
            keep(&mut spool, &chunk)?;
        }
        ranges.push((name, start, spool.size() - start));
    }
    let content = spool.finish().map_err(Refusal::internal)?;
    let attachments =
        ranges.into_iter().map(|(name, start, size)| Ok((name, content.part(start, size)?.into())));
    Ok((record, attachments.collect::<std::io::Result<_>>().map_err(Refusal::internal)?))
}

/// Carries a refusal through the parser.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message())]
struct Interruption(Refusal);

impl From<multer::Error> for Refusal {
    fn from(error: multer::Error) -> Self {
        let cause = match error {
            multer::Error::StreamReadFailed(cause) => cause,
            other => return Self::bad_request(format_args!("the multipart body cannot be read: {other}")),
        };
        match cause.downcast::<Interruption>().map_err(|other| other.downcast::<multer::Error>()) {
            Ok(interruption) => interruption.0,
            Err(Ok(inner)) => Self::from(*inner),
            Err(Err(other)) => Self::bad_request(other),
        }
    }
}

/// On a thread that does HTTP.
pub fn keep(spool: &mut Spool, bytes: &[u8]) -> Result<(), Refusal> {
    let kept = if spool.spills_with(bytes) {
        tokio::task::block_in_place(|| spool.push(bytes))
    } else {
        spool.push(bytes)
    };
    kept.map_err(Refusal::internal)
}
