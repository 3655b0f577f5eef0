//! `/api/instances`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::request::Parts;
use millrace_engine::store::{InstanceState, KeyRow};
use millrace_engine::{ActivityView, Command, Details, HistoryEntry, InstanceView, Search};
use pipelet_api::json::Attachments;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::query::Query;
use super::{compact, keys, respond, time};
use crate::serve::refusal::Refusal;
use crate::serve::routes::{Named, Outcome};
use crate::serve::smila::records::wanted_attachments;
use crate::serve::{Server, parts};

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    rest: Value,
    variables: Vec<Variable>,
}

#[derive(Serialize)]
struct Variable {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<String>,
    value: Box<RawValue>,
}

pub async fn list(State(server): State<Arc<Server>>, head: Parts) -> Outcome {
    let query = Query::of(&head, &["process", "state", "version", "key"])?;
    let states = query.all("state").flat_map(|names| names.split(',')).map(|name| {
        let known = InstanceState::ALL.map(InstanceState::name).join(", ");
        InstanceState::named(name)
            .ok_or_else(|| Refusal::bad_request(format_args!("`{name}` is no state; use {known}")))
    });
    let (states, values) = (states.collect::<Result<_, _>>()?, Vec::from_iter(query.all("key")));
    let key = (!values.is_empty()).then(|| values.join(KeyRow::SEPARATOR).into());
    let search = Search {
        process: None,
        version: query.number("version")?,
        states,
        key,
        before: query.before,
        limit: query.limit + 1,
    };
    server
        .manage(move |server| {
            let mut found =
                server.service.instances(&Search { process: query.process(server)?, ..search })?;
            let next = query.cut(&mut found, |view| view.row.id);
            respond(&json!({ "instances": Vec::from_iter(found.iter().map(summary)), "next": next }))
        })
        .await
}

pub async fn show(State(server): State<Arc<Server>>, Named(id): Named<String>, head: Parts) -> Outcome {
    command(&server, &id, Command::Show, wanted_attachments(head.uri.query())).await
}

pub async fn delete(State(server): State<Arc<Server>>, Named(id): Named<String>) -> Outcome {
    command(&server, &id, Command::Delete, Attachments::Names).await
}

pub async fn act(State(server): State<Arc<Server>>, Named((id, action)): Named<(String, String)>) -> Outcome {
    let action = match action.as_str() {
        "suspend" => Command::Suspend,
        "resume" => Command::Resume,
        "terminate" => Command::Terminate,
        other => return Err(Refusal::not_found("action", other, ["suspend", "resume", "terminate"])),
    };
    command(&server, &id, action, Attachments::Names).await
}

async fn command(server: &Arc<Server>, id: &str, command: Command, attachments: Attachments) -> Outcome {
    let id = id.parse().map_err(|_| Refusal::not_found("instance", id, []))?;
    server
        .manage_with(move |server, sender| {
            server.service.command(id, command, move |outcome| {
                drop(
                    sender.send(outcome.map_err(Refusal::from).and_then(|view| describe(view, attachments))),
                );
            });
        })
        .await
}

fn summary(InstanceView { row, process, version, .. }: &InstanceView) -> Value {
    compact(json!({
        "id": row.id,
        "process": process,
        "state": row.state.name(),
        "version": version,
        "keys": keys(&row.keys),
        "fault": row.fault,
        "started": time(row.started),
        "changed": time(row.changed),
    }))
}

fn describe(view: InstanceView, attachments: Attachments) -> Outcome {
    let mut rest = summary(&view);
    let Some(Details { activities, variables, buffered, history, history_omitted }) = view.details else {
        return respond(&rest);
    };
    let activity = |ActivityView { name, line, depth, state, due }| {
        compact(json!({ "name": name, "line": line, "depth": depth, "state": state, "due": due.map(time) }))
    };
    let entry = |HistoryEntry { time: when, event, activity, operation, fault }| {
        let (activity, line) = activity.unzip();
        compact(json!({
            "time": time(when), "event": event, "activity": activity, "line": line, "operation": operation, "fault": fault
        }))
    };
    rest["activities"] = activities.into_iter().map(activity).collect();
    rest["buffered"] = buffered
        .into_iter()
        .map(|(name, when)| json!({ "operation": name, "arrived": time(when) }))
        .collect();
    rest["history"] = history.into_iter().map(entry).collect();
    rest["historyOmitted"] = history_omitted.into();
    let variables = variables.into_iter().map(|variable| {
        let value = parts::embed(&parts::untyped(&variable.value, attachments)?)?;
        Ok(Variable { name: variable.name, scope: variable.scope, value })
    });
    respond(&Shown { rest, variables: variables.collect::<Result<_, Refusal>>()? })
}
