//! `reply` and `invoke`, and how messages get into and out of variables.

use smallvec::SmallVec;

use super::frames::FrameId;
use super::variables::uninitialised;
use super::{Effect, Step};
use crate::data::{Datum, View, from_xml};
use crate::program::{Invoke, Kind, Payload, Reply, SlotId};
use crate::{DataType, Fault, Message, Part, Shape};

impl Step<'_> {
    #[inline(always)]
    pub(super) fn reply(&mut self, frame: FrameId, reply: &Reply) -> Result<Effect, Fault> {
        let channel = self.live_channel(frame, reply.channel);
        let open = self.instance.open_requests.iter().position(|open| open.channel == channel);
        let open =
            open.ok_or_else(|| Fault::standard("missingRequest", "no request waits for this reply"))?;
        let message = self.give_payload(frame, &reply.payload)?;
        let answer = match &reply.fault {
            None => Ok(message),
            Some((name, declared)) => Err(Fault::new(name.clone(), "the process replied with it")
                .with_data(DataType::Message(declared.clone()), message)
                .raised_at(self.program.describe(self.instance.frames[frame].at))),
        };
        let request = self.instance.open_requests.swap_remove(open).request;
        self.go_on(frame);
        Ok(Effect::Reply { request, answer, is_last: self.is_last(frame) })
    }

    /// Whether the frame is all that runs in the process, and has nothing after it but `exit`.
    #[inline]
    fn is_last(&self, frame: FrameId) -> bool {
        let frame = &self.instance.frames[frame];
        let next = self.program.activity(frame.at).next.map(|next| &self.program.activity(next).kind);
        matches!(next, None | Some(Kind::Exit))
            && frame.parent.is_some_and(|scope| self.instance.frames[scope].parent.is_none())
            && !frame.has_siblings()
            && self.instance.open_requests.is_empty()
    }

    pub(super) fn invoke(&mut self, frame: FrameId, invoke: &Invoke) -> Result<Effect, Fault> {
        let address = self.variables(frame).reassigned_address(invoke.partner_link)?;
        let message = self.give_payload(frame, &invoke.request)?;
        Ok(Effect::Invoke {
            ticket: self.instance.issue_ticket(frame),
            endpoint: invoke.endpoint,
            address,
            message,
        })
    }

    pub(super) fn partner_answered(&mut self, frame: FrameId, message: &Message) -> Result<(), Fault> {
        if let Kind::Invoke(invoke) = &self.program.activity(self.instance.frames[frame].at).kind {
            self.take_payload(frame, &invoke.response, message)?;
        }
        self.go_on(frame);
        Ok(())
    }

    #[inline(always)]
    fn give_payload(&mut self, frame: FrameId, payload: &Payload) -> Result<Message, Fault> {
        if !payload.copies.is_empty() {
            self.copy_all(frame, &payload.copies)?;
        }
        let message = self.pack(frame, &payload.parts)?;
        self.correlate(frame, &payload.correlations, &message)?;
        Ok(message)
    }

    #[inline(always)]
    pub(super) fn take_payload(
        &mut self,
        frame: FrameId,
        payload: &Payload,
        message: &Message,
    ) -> Result<(), Fault> {
        self.correlate(frame, &payload.correlations, message)?;
        self.unpack(frame, message, &payload.parts)?;
        if payload.copies.is_empty() { Ok(()) } else { self.copy_all(frame, &payload.copies) }
    }

    #[inline(always)]
    pub(super) fn pack(&mut self, frame: FrameId, parts: &[SlotId]) -> Result<Message, Fault> {
        Ok(Message(match *parts {
            // Pushing would cost a pipeline's message more than all the rest.
            [id, records] => SmallVec::from_buf([self.part(frame, id)?, self.part(frame, records)?]),
            _ => parts.iter().map(|slot| self.part(frame, *slot)).collect::<Result<_, _>>()?,
        }))
    }

    #[inline(always)]
    fn part(&mut self, frame: FrameId, slot: SlotId) -> Result<Part, Fault> {
        Ok(match self.datum_and_board(frame, slot) {
            (Datum::Unset, _) => return Err(uninitialised(self.program, slot)),
            (Datum::Counter(counter), _) => Part::Simple(counter.to_string().into()),
            (Datum::Simple(text), _) => Part::Simple(text.clone()),
            (Datum::Element(document), _) => Part::Element(document.clone()),
            (Datum::CallId, _) => Part::CallId,
            (Datum::Records(list), board) => Part::Records(list.merge(0..list.0.len(), board)),
        })
    }

    #[inline(always)]
    pub(super) fn unpack(
        &mut self,
        frame: FrameId,
        message: &Message,
        parts: &[SlotId],
    ) -> Result<(), Fault> {
        for (part, &slot) in message.0.iter().zip(parts) {
            match part {
                Part::Records(records) => self.render(frame, slot, records),
                Part::CallId => *self.datum_mut(frame, slot) = Datum::CallId,
                other => *self.datum_mut(frame, slot) = self.datum_for(slot, other)?,
            }
        }
        Ok(())
    }

    /// Records come as XML in the data of a partner's fault.
    #[inline(never)]
    fn datum_for(&mut self, slot: SlotId, part: &Part) -> Result<Datum, Fault> {
        let datum = part.to_datum(self.board);
        match View::of(&datum).filter(|_| self.program.slot(slot).shape == Shape::Records) {
            Some(list) => from_xml::list(list, &[], self.board.new_stamp()).map(Datum::Records),
            None => Ok(datum),
        }
    }
}
