//! `process?expand=true`: a posted archive goes through the pipeline member by member, as under `run`.

use std::sync::Arc;

use millrace_engine::{Fault, Heading, Parcel, RecordFailure, Reply, Served};
use pipelet_api::{Split, SplitOptions, Text};
use tokio::sync::oneshot::Sender;

use super::records::{self, Posted};
use crate::serve::Server;
use crate::serve::refusal::Refusal;
use crate::serve::routes::{self, Outcome};

/// Each member is a call of its own, with its own timeout.
pub async fn process(
    server: Arc<Server>,
    served: Arc<Served>,
    heading: Arc<Heading>,
    mut posted: Posted,
    key: Option<Text>,
) -> Outcome {
    let ((_, attachments), _memory) = (posted.wishes(), posted.received.take_memory());
    let (name, patience) = (served.process().name(), served.process().timeout());
    let (shared, owner, own_key) = (Arc::clone(&server), name.to_owned(), key.clone());
    let split =
        move |sender: Sender<_>| drop(sender.send(split(&shared, &mut posted, &owner, own_key.as_deref())));
    let (mut results, mut failures) = (Vec::new(), Vec::new());
    for (number, Split { record, error }) in
        server.admission.run(name, patience, split).await??.into_iter().enumerate()
    {
        let (id, heading) = (record.id().map(String::from), Arc::clone(&heading));
        let outcome = match error.into_option() {
            Some(error) => Err(Fault::engine("unreadableMember", error)),
            None => {
                let key = key.as_ref().map(|key| format!("{key}#{number}").into());
                let decode = move || Ok((heading, Parcel::of_records(vec![record])));
                server
                    .admission
                    .send(&served, usize::MAX, key, decode, Ok)
                    .await
                    .map_err(|refusal| refusal.fault)
            }
        };
        match outcome {
            Ok(Reply { parcel, failures: own, .. }) => {
                results.extend(parcel.into_records());
                failures.extend(own);
            }
            Err(fault) => failures.push(RecordFailure { input: number, id, fault }),
        }
    }
    // Attachments may have to be unpacked for it.
    let write =
        move |sender: Sender<_>| drop(sender.send(records::write_list(&results, &failures, attachments)));
    Ok(routes::json(server.admission.run(name, patience, write).await??))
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
