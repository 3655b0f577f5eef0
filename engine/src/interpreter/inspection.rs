//! What an operator can see of an instance.

use super::frames::State;
use super::{Instance, Ticket};
use crate::data::Datum;
use crate::program::SlotId;
use crate::{ActivityId, Program};

impl Instance {
    /// The activity that each frame stands at, and whether it waits there for something outside or for a link.
    pub(crate) fn positions(&self) -> impl Iterator<Item = (ActivityId, bool)> {
        let frames = self.frames.iter().filter(|frame| frame.state != State::Vacant);
        frames.map(|frame| {
            (frame.at, matches!(frame.state, State::Joining | State::Listening | State::Waiting(_)))
        })
    }

    /// The activity that waits for an answer.
    pub(crate) fn activity_of(&self, ticket: Ticket) -> Option<ActivityId> {
        self.holder_of(ticket).map(|frame| self.frames[frame].at)
    }

    /// The variables that have a value, in each run of each scope. It must have [shed](Self::shed) the others.
    pub(crate) fn variables(&self, program: &Program) -> impl Iterator<Item = (SlotId, &Datum)> {
        self.scope_runs.iter().flat_map(move |run| {
            let own = program.variables.iter().filter(|slot| program.slot(**slot).scope == run.scope);
            let values = own.filter_map(|slot| Some((*slot, run.values.get(program.slot(*slot).offset)?)));
            values.filter(|(_, value)| !matches!(value, Datum::Unset))
        })
    }
}
