//! `process?expand=true`: a posted archive goes through the pipeline member by member, as under `run`.

use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::stream;
use millrace_engine::{Fault, Heading, Parcel, RecordFailure, Reply, Served};
use millrace_ingest::spool::Spool;
use pipelet_api::{RandomAccess, Split, SplitOptions, Text};
use tokio::sync::oneshot::Sender;
use tokio::task::block_in_place;

use super::records::{Posted, write_entries};
use crate::serve::Server;
use crate::serve::multipart::keep;
use crate::serve::refusal::{JSON, Refusal};
use crate::serve::routes::Outcome;

const CHUNK_BYTES: u64 = 256 << 10;

/// Each member is a call of its own, with its own timeout. The answer may be far larger than the request, so it is spooled.
pub async fn process(
    server: Arc<Server>,
    served: Arc<Served>,
    heading: Arc<Heading>,
    mut posted: Posted,
    key: Option<Text>,
) -> Outcome {
    let ((_, attachments), _memory) = (posted.wishes(), posted.received.take_memory());
    let (shared, name, own_key) = (Arc::clone(&server), served.process().name().to_owned(), key.clone());
    let split =
        move |sender: Sender<_>| drop(sender.send(split(&shared, &mut posted, &name, own_key.as_deref())));
    let parts = server.admission.run(served.process().name(), served.process().timeout(), split).await??;
    let (mut entries, mut failures) = (Spool::default(), Vec::new());
    for (number, Split { record, error }) in parts.into_iter().enumerate() {
        let (id, heading) = (record.id().map(String::from), Arc::clone(&heading));
        let outcome = match error.into_option() {
            Some(error) => Err(Fault::engine("unreadableMember", error)),
            None => {
                let key = key.as_ref().map(|key| format!("{key}#{number}").into());
                let decode = move || Ok((heading, Parcel::of_records(vec![record])));
                let encode = move |Reply { parcel, failures, .. }| {
                    Ok((write_entries(Vec::new(), &parcel.into_records(), &[], attachments)?, failures))
                };
                server
                    .admission
                    .send(&served, usize::MAX, key, decode, encode)
                    .await
                    .map_err(|refusal| refusal.fault)
            }
        };
        match outcome {
            Ok((results, own_failures)) => {
                keep(&mut entries, &results)?;
                failures.extend(own_failures);
            }
            Err(fault) => failures.push(RecordFailure { input: number, id, fault }),
        }
    }
    keep(&mut entries, &write_entries(Vec::new(), &[], &failures, attachments)?)?;
    Ok(([(header::CONTENT_TYPE, JSON)], list(entries.finish().map_err(Refusal::internal)?)).into_response())
}

fn split(
    server: &Server,
    posted: &mut Posted,
    owner: &str,
    key: Option<&str>,
) -> Result<Vec<Split>, Refusal> {
    let record = posted.take_record(owner, key)?;
    let parts =
        server.environment.splitter.split(&record, &SplitOptions::default()).map_err(Refusal::bad_request)?;
    Ok(parts.unwrap_or_else(|| vec![Split { record, error: None.into() }]))
}

/// The entries in brackets, without their last comma.
fn list(entries: RandomAccess) -> Body {
    let size = entries.size().saturating_sub(1);
    let chunks = (0..size).step_by(CHUNK_BYTES as usize).map(move |offset| {
        let chunk = block_in_place(|| entries.part(offset, CHUNK_BYTES.min(size - offset))?.bytes())?;
        io::Result::Ok(Bytes::from_owner(chunk))
    });
    Body::from_stream(stream::iter([Ok("[".into())].into_iter().chain(chunks).chain([Ok("]".into())])))
}
