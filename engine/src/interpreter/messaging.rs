//! `receive`, `reply` and `invoke`.

use smallvec::SmallVec;

use super::instance::FrameId;
use super::machine::Progress;
use super::variables::uninitialised;
use super::{Effect, Step};
use crate::data::Datum;
use crate::program::{Kind, SlotId};
use crate::{Endpoint, Fault, Message, Part};

impl Step<'_> {
    /// `None` if the message has not come.
    #[inline]
    pub(super) fn receive(
        &mut self,
        frame: FrameId,
        endpoint: Endpoint,
        parts: &[SlotId],
    ) -> Option<Progress> {
        let (request, message) = self.instance.inbox.take()?;
        if self.program.operation(endpoint).output.is_some() {
            self.instance.open_requests.push((endpoint, request));
        }
        self.unpack(frame, message, parts);
        Some(Progress::Completed)
    }

    #[inline]
    pub(super) fn reply(
        &mut self,
        frame: FrameId,
        endpoint: Endpoint,
        parts: &[SlotId],
    ) -> Result<Effect, Fault> {
        let open = self.instance.open_requests.iter().position(|(open, _)| *open == endpoint);
        let open =
            open.ok_or_else(|| Fault::standard("missingRequest", "no request waits for this reply"))?;
        let message = self.pack(frame, parts)?;
        let (_, request) = self.instance.open_requests.swap_remove(open);
        self.go_on(frame);
        Ok(Effect::Reply { request, message, is_last: self.is_last(frame) })
    }

    /// Whether the frame's activity lies directly in the process, with nothing after it but `exit`.
    #[inline]
    fn is_last(&self, frame: FrameId) -> bool {
        let frame = &self.instance.frames[frame];
        let next = self.program.activity(frame.at).next.map(|next| &self.program.activity(next).kind);
        matches!(next, None | Some(Kind::Exit))
            && frame.parent.is_some_and(|scope| self.instance.frames[scope].parent.is_none())
    }

    pub(super) fn invoke(
        &mut self,
        frame: FrameId,
        endpoint: Endpoint,
        input: &[SlotId],
    ) -> Result<Effect, Fault> {
        let message = self.pack(frame, input)?;
        Ok(Effect::Invoke { ticket: self.instance.issue_ticket(frame), endpoint, message })
    }

    pub(super) fn partner_answered(&mut self, frame: FrameId, message: Message) {
        if let Kind::Invoke { output: Some(parts), .. } =
            &self.program.activity(self.instance.frames[frame].at).kind
        {
            self.unpack(frame, message, parts);
        }
        self.go_on(frame);
    }

    #[inline(always)]
    fn pack(&mut self, frame: FrameId, parts: &[SlotId]) -> Result<Message, Fault> {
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
            (Datum::Records(list), board) => Part::Records(list.merge(0..list.0.len(), board)?),
        })
    }

    #[inline(always)]
    fn unpack(&mut self, frame: FrameId, message: Message, parts: &[SlotId]) {
        for (part, &slot) in message.0.iter().zip(parts) {
            match part {
                Part::Simple(text) => *self.datum_mut(frame, slot) = Datum::Simple(text.clone()),
                Part::Element(document) => *self.datum_mut(frame, slot) = Datum::Element(document.clone()),
                Part::CallId => *self.datum_mut(frame, slot) = Datum::CallId,
                Part::Records(records) => self.render(frame, slot, records),
            }
        }
    }
}
