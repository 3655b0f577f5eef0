//! What becomes of the records of an instance that may live long, and take many messages.

use std::collections::HashSet;
use std::ops::Range;

use crate::interpreter::{Instance, RequestId};
use crate::{Blackboard, Fault, Handle, Message, Parcel, RecordFailure};

/// Records are looked over each time that their number has doubled, and grown by this.
const SLACK: usize = 8;

#[derive(Default)]
pub(super) struct Ledger {
    /// The places on the blackboard of the records of each request that may still get a reply.
    inputs: Vec<(RequestId, Range<usize>)>,
    /// Failures that nobody has been told of.
    untold: Vec<(Handle, Fault)>,
    seen_failures: usize,
    /// The records that were in use at the last look, and how many there have been in all.
    kept: Vec<Handle>,
    seen_records: usize,
}

impl Ledger {
    pub(super) fn unload(&mut self, request: RequestId, parcel: Parcel, board: &mut Blackboard) -> Message {
        let first = board.handles().len();
        let message = parcel.unload(|record| board.add_input(record));
        self.inputs
            .extend(Some((request, first..board.handles().len())).filter(|(_, places)| !places.is_empty()));
        message
    }

    /// The failures among a request's own records, and those made from them.
    pub(super) fn failures_of(&mut self, request: RequestId, board: &Blackboard) -> Vec<RecordFailure> {
        let Some((_, places)) = self.inputs.extract_if(.., |(other, _)| *other == request).next() else {
            return Vec::new();
        };
        self.take_failures(board, |origin| places.contains(&origin))
    }

    /// The failures that no reply will tell of.
    pub(super) fn other_failures(&mut self, instance: &Instance, board: &Blackboard) -> Vec<RecordFailure> {
        let mut inputs = std::mem::take(&mut self.inputs);
        inputs.retain(|(request, _)| instance.owes_reply_to(*request));
        let failures =
            self.take_failures(board, |origin| !inputs.iter().any(|(_, places)| places.contains(&origin)));
        self.inputs = inputs;
        failures
    }

    fn take_failures(&mut self, board: &Blackboard, is_wanted: impl Fn(usize) -> bool) -> Vec<RecordFailure> {
        self.untold.extend_from_slice(
            &board.failures()[std::mem::replace(&mut self.seen_failures, board.failures().len())..],
        );
        let taken = self.untold.extract_if(.., |(record, _)| is_wanted(board.origin(*record).index()));
        taken.map(|(record, fault)| RecordFailure::of(record, &fault, board)).collect()
    }

    /// Empties the records that neither the instance nor `pending` refers to.
    pub(super) fn free_unused(
        &mut self,
        instance: &Instance,
        pending: impl Iterator<Item = Handle>,
        board: &mut Blackboard,
    ) {
        if board.handles().len() - self.seen_records < self.kept.len() + SLACK {
            return;
        }
        self.kept
            .extend(board.handles().skip(std::mem::replace(&mut self.seen_records, board.handles().len())));
        let used: HashSet<_> =
            instance.records().chain(pending).chain(self.untold.iter().map(|(record, _)| *record)).collect();
        self.kept
            .extract_if(.., |record| !used.contains(record))
            .for_each(|record| drop(std::mem::take(&mut board[record])));
    }
}
