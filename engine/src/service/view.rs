//! An instance, as an operator sees it.

use jiff::Timestamp;
use pipelet_api::{Record, Text};

use super::commands::Command;
use super::conversation::Conversation;
use super::hall::Hall;
use super::history::{HistoryEntry, Mark};
use super::resident::Resident;
use crate::data::{Datum, Entry};
use crate::store::InstanceRow;
use crate::{ActivityId, Blackboard, Fault, Item, Program};

pub struct InstanceView {
    pub row: InstanceRow,
    pub process: Text,
    /// An in-memory process of the configuration has none.
    pub version: Option<u32>,
    pub details: Option<Details>,
}

pub struct Details {
    /// In the order of the process's file.
    pub activities: Vec<ActivityView>,
    pub variables: Vec<VariableView>,
    /// The operation of each message that waits in it, and its arrival.
    pub buffered: Vec<(String, Timestamp)>,
    pub history: Vec<HistoryEntry>,
    /// How many older entries are no longer kept.
    pub history_omitted: u64,
}

pub struct ActivityView {
    pub name: String,
    pub line: usize,
    /// How many activities lie around it.
    pub depth: usize,
    pub state: &'static str,
    /// When its next timer fires.
    pub due: Option<Timestamp>,
}

/// A variable, or one part of a message variable.
pub struct VariableView {
    pub name: String,
    /// `None` for the process itself.
    pub scope: Option<String>,
    pub value: Item,
}

impl Hall {
    pub(super) fn view(&self, resident: &Resident, command: Command) -> Result<InstanceView, Fault> {
        let details = (command == Command::Show).then(|| self.details(resident)).transpose()?;
        Ok(InstanceView {
            row: resident.row.clone(),
            process: self.name.clone(),
            version: resident.version.number(),
            details,
        })
    }

    fn details(&self, Resident { conversation, version, row, .. }: &Resident) -> Result<Details, Fault> {
        let (Conversation { instance, board, journal, envelopes, .. }, program) =
            (conversation, &version.process.program);
        let (history, history_omitted) = journal.read(program, &self.service.store.history(row.id)?)?;
        let variables = instance.variables(program).filter_map(|(slot, value)| {
            let slot = program.slot(slot);
            let scope =
                (slot.scope != ActivityId::PROCESS).then(|| program.activity(slot.scope).name.clone());
            Some(VariableView { name: slot.name.clone(), scope, value: item_of(value, board)? })
        });
        let buffered = instance.buffered().filter_map(|label| {
            Some((
                program.operation(label.address[0]).signature.name.clone(),
                envelopes.get(&label.request)?.arrived,
            ))
        });
        Ok(Details {
            activities: activities(conversation, program),
            variables: variables.collect(),
            buffered: buffered.collect(),
            history,
            history_omitted,
        })
    }
}

fn activities(
    Conversation { instance, journal, timers, .. }: &Conversation,
    program: &Program,
) -> Vec<ActivityView> {
    let mut views = Vec::<ActivityView>::new();
    for (id, activity) in program.activities() {
        let (name, line) = program.name_and_line(id);
        let state = match journal.mark(id) {
            Mark::Inactive => "inactive",
            Mark::Begun => "finished",
            Mark::Faulted => "faulted",
            Mark::Terminated => "terminated",
        };
        let depth = activity
            .parent
            .map_or(0, |parent| views[parent.index()].depth + usize::from(program.is_written(parent)));
        views.push(ActivityView { name, line, depth, state, due: None });
    }
    for (at, waits) in instance.positions() {
        for id in std::iter::once(at).chain(program.enclosing(at)) {
            views[id.index()].state = match instance.ending() {
                Some(_) if journal.mark(id) == Mark::Faulted => "faulted",
                Some(_) => "terminated",
                None if waits && id == at => "waiting",
                None => "running",
            };
        }
    }
    for (activity, due) in
        timers.iter().filter_map(|(ticket, due)| Some((instance.activity_of(*ticket)?, *due)))
    {
        let view = &mut views[activity.index()];
        view.due = Some(view.due.map_or(due, |other| other.min(due)));
    }
    views
        .into_iter()
        .zip(program.activities())
        .filter(|(_, (id, _))| program.is_written(*id))
        .map(|(view, _)| view)
        .collect()
}

/// A record is shown whole, though its variable keeps only the attributes that the process reads.
fn item_of(value: &Datum, board: &Blackboard) -> Option<Item> {
    let record = |entry: &Entry| {
        let mut record = entry.handle.map_or_else(Record::new, |handle| board[handle].clone());
        record.extend(entry.snapshot.iter().map(|(key, value)| (key, value.clone())));
        record
    };
    Some(match value {
        Datum::Unset | Datum::CallId => return None,
        Datum::Counter(counter) => Item::Simple(counter.to_string().into()),
        Datum::Simple(text) => Item::Simple(text.clone()),
        Datum::Element(document) => Item::Element(document.clone()),
        Datum::Records(list) => Item::Records(list.0.iter().map(record).collect()),
    })
}
