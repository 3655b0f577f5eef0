//! `/api/dead-letters`: accepted messages that nothing took.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use millrace_engine::store::{Fate, LetterRow};
use millrace_engine::{Answer, DeadLetter};
use pipelet_api::Map;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::query::Query;
use super::{PATIENCE, compact, keys, respond, time};
use crate::serve::refusal::Refusal;
use crate::serve::routes::{Named, Outcome};
use crate::serve::smila::records::wanted_attachments;
use crate::serve::{Server, parts};

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    rest: Value,
    payload: Box<RawValue>,
}

pub async fn list(State(server): State<Arc<Server>>, head: Parts) -> Outcome {
    let query = Query::of(&head, &["process"])?;
    server
        .manage(move |server| {
            let process = query.process(server)?;
            let (mut found, count) = server.service.dead_letters(process.as_deref(), query.before, query.limit + 1)?;
            let next = query.cut(&mut found, |row| row.id.0);
            respond(&json!({ "deadLetters": Vec::from_iter(found.iter().map(summary)), "count": count, "next": next }))
        })
        .await
}

pub async fn show(State(server): State<Arc<Server>>, Named(id): Named<String>, head: Parts) -> Outcome {
    let (id, attachments) = (number(&id)?, wanted_attachments(head.uri.query()));
    server
        .manage(move |server| {
            let DeadLetter { row, parts } = server.service.dead_letter(id)?;
            let mut payload = Map::new();
            for (name, item) in &parts {
                payload.set(name.as_str(), parts::untyped(item, attachments)?);
            }
            respond(&Shown { rest: summary(&row), payload: parts::embed(&payload.into())? })
        })
        .await
}

pub async fn redeliver(State(server): State<Arc<Server>>, Named(id): Named<String>) -> Outcome {
    let id = number(&id)?;
    let accepted =
        |answer: Answer| answer.map(|_| StatusCode::ACCEPTED.into_response()).map_err(Refusal::from);
    server
        .manage_with(move |server, sender| {
            server.service.redeliver(
                id,
                PATIENCE,
                Box::new(move |answer| drop(sender.send(accepted(answer)))),
            );
        })
        .await
}

pub async fn discard(State(server): State<Arc<Server>>, Named(id): Named<String>) -> Outcome {
    let id = number(&id)?;
    server.manage(move |server| respond(&summary(&server.service.discard(id)?))).await
}

fn number(id: &str) -> Result<u64, Refusal> {
    id.parse().map_err(|_| Refusal::not_found("dead letter", id, []))
}

fn summary(row: &LetterRow) -> Value {
    compact(json!({
        "id": row.id.0,
        "process": row.process,
        "operation": row.operation,
        "keys": keys(&row.keys),
        "instance": row.instance,
        "reason": if let Fate::Dead(reason) = &row.fate { Some(reason) } else { None },
        "arrived": time(row.arrived),
        "changed": time(row.changed),
    }))
}
