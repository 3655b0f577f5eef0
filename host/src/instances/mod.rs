//! `millrace instances`: the management API of a running server, from the shell.

mod client;
mod text;

use std::io::{self, Write};

use clap::{Args, Subcommand};
use millrace_transport::Method;

use crate::{HostError, Verdict, messages};
use client::{Answer, Client};

/// The most that a server gives at once.
const PAGE: usize = 1000;

#[derive(Args)]
#[command(after_help = "A token is read from MILLRACE_TOKEN.")]
pub struct InstancesOptions {
    #[command(subcommand)]
    action: Action,

    /// The address of the server
    #[arg(long, global = true, value_name = "URL", env = "MILLRACE_SERVER", hide_env_values = true)]
    #[arg(default_value = "http://127.0.0.1:8080")]
    server: String,

    /// Write JSON Lines, as the API gives them
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List instances, the newest first
    List {
        #[command(flatten)]
        list: ListOptions,
        /// running, suspended, completed, faulted, exited or terminated; several with commas
        #[arg(long)]
        state: Option<String>,
        /// The version of the process
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// The value of a correlation key; once for each property of its set
        #[arg(long, value_name = "VALUE")]
        key: Vec<String>,
    },
    /// Show instances with their activities, variables and history
    Show(Ids),
    /// Stop instances from taking steps; they buffer the messages that they could take
    Suspend(Ids),
    /// Let suspended instances go on
    Resume(Ids),
    /// End instances at once, without running any handler
    Terminate(Ids),
    /// Delete instances, and free their keys; buffered messages become dead letters
    Delete(Ids),
    /// List the accepted messages that nothing took, or show some with their payload
    DeadLetters {
        #[arg(value_name = "ID")]
        ids: Vec<u64>,
        #[command(flatten)]
        list: ListOptions,
    },
    /// Route dead letters again
    Redeliver(Ids),
    /// Delete dead letters
    Discard(Ids),
}

#[derive(Args)]
struct Ids {
    #[arg(value_name = "ID", required = true)]
    ids: Vec<u64>,
}

#[derive(Args)]
struct ListOptions {
    /// Only those of this process
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// How many to list; 0 is all
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Begin below this ID
    #[arg(long, value_name = "ID")]
    before: Option<u64>,
}

/// A kind of thing that the API has.
struct Kind {
    path: &'static str,
    /// The key of its lists.
    plural: &'static str,
    noun: &'static str,
    table: text::Table,
    show: fn(&serde_json::Value) -> String,
}

const INSTANCES: Kind = Kind {
    path: "instances",
    plural: "instances",
    noun: "instance",
    table: text::INSTANCES,
    show: text::instance,
};
const DEAD_LETTERS: Kind = Kind {
    path: "dead-letters",
    plural: "deadLetters",
    noun: "dead letter",
    table: text::DEAD_LETTERS,
    show: text::dead_letter,
};

pub fn manage(InstancesOptions { action, server, json }: &InstancesOptions) -> Result<Verdict, HostError> {
    let shell = Shell { client: Client::new(server), wants_json: *json };
    let outcome = match action {
        Action::List { list, state, version, key } => {
            let filters = state.iter().map(|state| ("state", state.clone()));
            let filters = filters.chain(version.map(|version| ("version", version.to_string())));
            shell.list(
                &INSTANCES,
                list,
                filters.chain(key.iter().map(|value| ("key", value.clone()))).collect(),
            )
        }
        Action::Show(Ids { ids }) => shell.each(&INSTANCES, ids, Method::GET, "", None),
        Action::Suspend(Ids { ids }) => {
            shell.each(&INSTANCES, ids, Method::POST, "/suspend", Some("suspended"))
        }
        Action::Resume(Ids { ids }) => shell.each(&INSTANCES, ids, Method::POST, "/resume", Some("resumed")),
        Action::Terminate(Ids { ids }) => {
            shell.each(&INSTANCES, ids, Method::POST, "/terminate", Some("terminated"))
        }
        Action::Delete(Ids { ids }) => shell.each(&INSTANCES, ids, Method::DELETE, "", Some("deleted")),
        Action::DeadLetters { ids, list } if ids.is_empty() => shell.list(&DEAD_LETTERS, list, Vec::new()),
        Action::DeadLetters { ids, .. } => shell.each(&DEAD_LETTERS, ids, Method::GET, "", None),
        Action::Redeliver(Ids { ids }) => {
            shell.each(&DEAD_LETTERS, ids, Method::POST, "/redeliver", Some("redelivered"))
        }
        Action::Discard(Ids { ids }) => shell.each(&DEAD_LETTERS, ids, Method::DELETE, "", Some("discarded")),
    };
    match outcome {
        Err(HostError::Output { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {
            Ok(Verdict::AllWell)
        }
        other => other,
    }
}

struct Shell {
    client: Client,
    wants_json: bool,
}

impl Shell {
    fn list(
        &self,
        kind: &Kind,
        options: &ListOptions,
        mut filters: Vec<(&str, String)>,
    ) -> Result<Verdict, HostError> {
        filters.extend(options.process.clone().map(|name| ("process", name)));
        let (mut left, mut before) =
            (if options.limit == 0 { usize::MAX } else { options.limit }, options.before);
        for page in 0.. {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(&filters).extend_pairs(before.map(|id| ("before", id.to_string())));
            let path =
                format!("{}?{}", kind.path, query.append_pair("limit", &left.min(PAGE).to_string()).finish());
            let Some(Answer { value, .. }) = self.client.ask(Method::GET, &path)? else {
                return Ok(Verdict::SomethingFailed);
            };
            let items = value[kind.plural].as_array().map(Vec::as_slice).unwrap_or_default();
            match self.wants_json {
                true => print(&String::from_iter(items.iter().map(|item| format!("{item}\n"))))?,
                false if items.is_empty() => {
                    messages::line(format_args!("there are no {}s to list", kind.noun))
                }
                false => print(&text::table(kind.table, items, page == 0))?,
            }
            (left, before) =
                (left.saturating_sub(items.len()), items.last().and_then(|item| item["id"].as_u64()));
            match before.filter(|_| !value["next"].is_null()) {
                Some(id) if left == 0 => {
                    messages::line(format_args!("there are more; go on with --before {id}, or use --limit 0"))
                }
                Some(_) => continue,
                None => {}
            }
            break;
        }
        Ok(Verdict::AllWell)
    }

    /// One that fails costs no other. Without a word for what was `done`, each is shown.
    fn each(
        &self,
        kind: &Kind,
        ids: &[u64],
        method: Method,
        action: &str,
        done: Option<&str>,
    ) -> Result<Verdict, HostError> {
        let mut verdict = Verdict::AllWell;
        for id in ids {
            match (self.client.ask(method.clone(), &format!("{}/{id}{action}", kind.path))?, done) {
                (None, _) => verdict = Verdict::SomethingFailed,
                (Some(Answer { text, .. }), _) if self.wants_json && !text.is_empty() => {
                    print(&(text + "\n"))?
                }
                (Some(_), Some(done)) => messages::line(format_args!("{done} the {} {id}", kind.noun)),
                (Some(Answer { value, .. }), None) => print(&(kind.show)(&value))?,
            }
        }
        Ok(verdict)
    }
}

fn print(text: &str) -> Result<(), HostError> {
    io::stdout()
        .write_all(text.as_bytes())
        .map_err(|cause| HostError::Output { name: "stdout".into(), cause })
}
