//! What becomes of the records of an instance that may live long, and take many messages.

use serde::{Deserialize, Serialize};

use crate::interpreter::{Instance, RequestId};
use crate::{Blackboard, Fault, Handle, Message, Parcel, RecordFailure};

/// Records are looked over each time that their number has doubled, and grown by this.
const SLACK: usize = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The records of each request that may still get a reply, in their order on the blackboard.
    inputs: Vec<(RequestId, Vec<Handle>)>,
    /// Failures that nobody has been told of.
    untold: Vec<(Handle, Fault)>,
    seen_failures: usize,
    /// How many records were in use at the last look.
    kept: usize,
}

impl Ledger {
    pub(super) fn unload(&mut self, request: RequestId, parcel: Parcel, board: &mut Blackboard) -> Message {
        let first = board.handles().len();
        let message = parcel.unload(|record| board.add_input(record));
        let records = Vec::from_iter(board.handles().skip(first));
        self.inputs.extend(Some((request, records)).filter(|(_, records)| !records.is_empty()));
        message
    }

    /// The failures among a request's own records, and those made from them.
    pub(super) fn failures_of(&mut self, request: RequestId, board: &Blackboard) -> Vec<RecordFailure> {
        let Some((_, records)) = self.inputs.extract_if(.., |(other, _)| *other == request).next() else {
            return Vec::new();
        };
        self.take_failures(board, |origin| records.binary_search(&origin).is_ok())
    }

    /// The failures that no reply will tell of.
    pub(super) fn other_failures(&mut self, instance: &Instance, board: &Blackboard) -> Vec<RecordFailure> {
        let mut inputs = std::mem::take(&mut self.inputs);
        inputs.retain(|(request, _)| instance.owes_reply_to(*request));
        let is_unowned = |origin| inputs.iter().all(|(_, records)| records.binary_search(&origin).is_err());
        let failures = self.take_failures(board, is_unowned);
        self.inputs = inputs;
        failures
    }

    fn take_failures(
        &mut self,
        board: &Blackboard,
        is_wanted: impl Fn(Handle) -> bool,
    ) -> Vec<RecordFailure> {
        let seen = std::mem::replace(&mut self.seen_failures, board.failures().len());
        self.untold.extend_from_slice(&board.failures()[seen..]);
        let taken = self.untold.extract_if(.., |(record, _)| is_wanted(board.origin(*record)));
        taken.map(|(record, fault)| RecordFailure::of(record, &fault, board)).collect()
    }

    /// Drops the records that neither the instance nor `pending` refers to. The others get new handles.
    pub(super) fn free_unused<'a>(
        &'a mut self,
        instance: &'a mut Instance,
        pending: impl Iterator<Item = &'a mut Handle>,
        board: &mut Blackboard,
    ) {
        if board.handles().len() <= 2 * self.kept + SLACK {
            return;
        }
        instance.shed();
        let inputs = self.inputs.iter_mut().flat_map(|(_, records)| records);
        let own = inputs.chain(self.untold.iter_mut().map(|(record, _)| record));
        board.compact(instance.handles_mut().chain(pending).chain(own).collect());
        (self.kept, self.seen_failures) = (board.handles().len(), board.failures().len());
    }
}
