//! What has happened in an instance: a list of entries, and how far each activity has come.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::interpreter::Notice;
use crate::program::Kind;
use crate::store::{InstanceId, InstanceState, Stored, Write, decode, encode};
use crate::{ActivityId, Endpoint, Program};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Journal {
    /// By activity.
    marks: Vec<Mark>,
    /// How many entries there have ever been.
    count: u64,
    /// Those that are not stored yet, each with its time in milliseconds.
    #[serde(skip)]
    fresh: VecDeque<(i64, Happening)>,
    /// How many are kept.
    #[serde(skip)]
    pub(super) limit: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mark {
    #[default]
    Inactive,
    Begun,
    Faulted,
    Terminated,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Happening {
    Started(ActivityId),
    Received(ActivityId),
    /// Its partner or pipelet has.
    Answered(ActivityId),
    TimerFired(ActivityId),
    Faulted(ActivityId, String),
    Terminated(ActivityId),
    Buffered(Endpoint),
    Withdrawn(Endpoint),
    /// The message can no longer be taken here, and is routed again.
    Returned(Endpoint),
    Became(InstanceState),
}

pub struct HistoryEntry {
    pub time: Timestamp,
    pub event: &'static str,
    /// Its name and line.
    pub activity: Option<(String, usize)>,
    pub operation: Option<String>,
    pub fault: Option<String>,
}

impl Journal {
    pub(super) fn add(&mut self, now: Timestamp, happening: Happening) {
        if self.limit > 0 {
            if self.fresh.len() == self.limit {
                self.fresh.pop_front();
            }
            self.fresh.push_back((now.as_millisecond(), happening));
            self.count += 1;
        }
    }

    pub(super) fn starting(&mut self, program: &Program, now: Timestamp, activity: ActivityId) {
        if program.is_written(activity) {
            *self.mark_mut(program, activity) = Mark::Begun;
            self.add(now, Happening::Started(activity));
        }
    }

    pub(super) fn notice(
        &mut self,
        program: &Program,
        now: Timestamp,
        activity: ActivityId,
        notice: Notice<'_>,
    ) {
        let (mark, happening) = match notice {
            Notice::Received => (Mark::Begun, Happening::Received(activity)),
            Notice::Faulted(fault) => (Mark::Faulted, Happening::Faulted(activity, fault.to_string())),
            Notice::Terminated if self.mark(activity) == Mark::Faulted => return,
            Notice::Terminated => (Mark::Terminated, Happening::Terminated(activity)),
        };
        // These have no frame of their own, and so hear nothing.
        let is_walked = |around: &ActivityId| {
            let kind = &program.activity(*around).kind;
            matches!(kind, Kind::Sequence(_) | Kind::If { .. } | Kind::While(_) | Kind::RepeatUntil(_))
        };
        for marked in std::iter::once(activity).chain(program.enclosing(activity).take_while(is_walked)) {
            *self.mark_mut(program, marked) = mark;
        }
        if program.is_written(activity) || mark == Mark::Faulted {
            self.add(now, happening);
        }
    }

    pub(super) fn woken(&mut self, program: &Program, now: Timestamp, activity: ActivityId) {
        *self.mark_mut(program, activity) = Mark::Begun;
        self.add(now, Happening::TimerFired(activity));
    }

    pub(super) fn mark(&self, activity: ActivityId) -> Mark {
        self.marks.get(activity.index()).copied().unwrap_or_default()
    }

    fn mark_mut(&mut self, program: &Program, activity: ActivityId) -> &mut Mark {
        self.marks.resize(program.activities.len(), Mark::Inactive);
        &mut self.marks[activity.index()]
    }

    pub(super) fn store(&mut self, instance: InstanceId, writes: &mut Vec<Write>) {
        if !self.fresh.is_empty() {
            let entries = encode(&std::mem::take(&mut self.fresh));
            writes.push(Write::AddHistory { instance, end: self.count, entries });
            let surplus = self.count.checked_sub(self.limit as u64).filter(|end| *end > 0);
            writes.extend(surplus.map(|end| Write::TrimHistory { instance, end }));
        }
    }

    pub(super) fn erase(&mut self, instance: InstanceId) -> Write {
        self.fresh.clear();
        Write::TrimHistory { instance, end: self.count }
    }

    /// The stored pieces and what is fresh, with the number of earlier entries that are gone.
    pub(super) fn read(&self, program: &Program, pieces: &[Vec<u8>]) -> Stored<(Vec<HistoryEntry>, u64)> {
        let mut entries = Vec::new();
        for piece in pieces {
            entries.extend(decode::<Vec<(i64, Happening)>>("history", piece)?);
        }
        entries.extend(self.fresh.iter().cloned());
        let omitted = self.count.saturating_sub(entries.len() as u64);
        Ok((
            entries.into_iter().map(|(time, happening)| happening.describe(time, program)).collect(),
            omitted,
        ))
    }
}

impl Happening {
    fn describe(self, time: i64, program: &Program) -> HistoryEntry {
        let (event, activity, endpoint) = match self {
            Self::Started(at) => ("started", Some(at), None),
            Self::Received(at) => {
                ("received", Some(at), program.activity(at).kind.as_inbound().map(|it| it.channel.endpoint))
            }
            Self::Answered(at) => ("answered", Some(at), None),
            Self::TimerFired(at) => ("timerFired", Some(at), None),
            Self::Faulted(at, _) => ("faulted", Some(at), None),
            Self::Terminated(at) => ("terminated", Some(at), None),
            Self::Buffered(endpoint) => ("buffered", None, Some(endpoint)),
            Self::Withdrawn(endpoint) => ("withdrawn", None, Some(endpoint)),
            Self::Returned(endpoint) => ("rerouted", None, Some(endpoint)),
            Self::Became(InstanceState::Running) => ("resumed", None, None),
            Self::Became(state) => (state.name(), None, None),
        };
        HistoryEntry {
            time: Timestamp::from_millisecond(time).unwrap_or_default(),
            event,
            activity: activity.map(|at| program.name_and_line(at)),
            operation: endpoint.map(|endpoint| program.operation(endpoint).signature.name.clone()),
            fault: if let Self::Faulted(_, fault) = self { Some(fault) } else { None },
        }
    }
}
