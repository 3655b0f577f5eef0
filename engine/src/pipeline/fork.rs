//! Takes the parts that a pipelet makes on demand through the rest of the pipeline, a slice at a time.
//!
//! Each slice starts from a copy of the instance as it was at that pipelet. So memory does not grow with their number.

use pipelet_api::Parts;

use super::call::{Call, Fate, Fates, apply};
use crate::interpreter::{Event, Instance, Ticket};
use crate::{Blackboard, Handle};

const SLICE_RECORDS: usize = 64;
const SLICE_BYTES: u64 = 1 << 20;

pub(super) struct Fork {
    ticket: Ticket,
    whole: Handle,
    parts: Parts,
    instance: Instance,
    board: Blackboard,
}

impl Fork {
    /// The call is for one record.
    #[cold]
    pub(super) fn at(call: &Call<'_>, parts: Parts, instance: &Instance, board: &Blackboard) -> Box<Self> {
        let (instance, board) = (instance.clone(), board.clone());
        Box::new(Self { ticket: call.ticket, whole: call.records[0], parts, instance, board })
    }

    /// Sets the instance and the blackboard back, and gives the pipelet's answer for them.
    pub(super) fn next_slice(&mut self, instance: &mut Instance, board: &mut Blackboard) -> Option<Event> {
        let (mut fates, mut bytes): (Fates, _) = (vec![(0, Fate::Discard)], 0);
        while fates.len() <= SLICE_RECORDS
            && bytes < SLICE_BYTES
            && let Some(part) = self.parts.next()
        {
            let texts = part.record.iter().filter_map(|(_, value)| Some(value.as_str()?.len() as u64));
            bytes +=
                texts.chain(part.record.attachments().filter_map(|(_, content)| content.size())).sum::<u64>();
            fates.push((0, part.into()));
        }
        if fates.len() == 1 {
            return None;
        }
        (*instance, *board) = (self.instance.clone(), self.board.clone());
        let (records, failures) = apply(&[self.whole], fates, board);
        Some(Event::PipeletReturned { ticket: self.ticket, records, failures })
    }
}
