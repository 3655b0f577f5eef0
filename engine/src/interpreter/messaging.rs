//! `receive`, `reply` and `invoke`.

use super::instance::FrameId;
use super::machine::Progress;
use super::variables::uninitialised;
use super::{Effect, Step};
use crate::data::Datum;
use crate::program::{Kind, SlotId};
use crate::{Endpoint, Fault, Message, Part};

impl Step<'_> {
    #[inline]
    pub(super) fn receive(&mut self, frame: FrameId, endpoint: Endpoint, parts: &[SlotId]) -> Progress {
        let Some((request, message)) = self.instance.inbox.take() else { return Progress::Blocked };
        if self.program.operation(endpoint).output.is_some() {
            self.instance.open_requests.push((endpoint, request));
        }
        self.unpack(frame, message, parts);
        Progress::Completed
    }

    #[inline]
    pub(super) fn reply(
        &mut self,
        frame: FrameId,
        endpoint: Endpoint,
        parts: &[SlotId],
    ) -> Result<Progress, Fault> {
        let open = self.instance.open_requests.iter().position(|(open, _)| *open == endpoint);
        let open =
            open.ok_or_else(|| Fault::standard("missingRequest", "no request waits for this reply"))?;
        let message = self.pack(frame, parts)?;
        let (_, request) = self.instance.open_requests.swap_remove(open);
        self.effects.push(Effect::Reply { request, message });
        Ok(Progress::Completed)
    }

    pub(super) fn invoke(
        &mut self,
        frame: FrameId,
        endpoint: Endpoint,
        input: &[SlotId],
    ) -> Result<Progress, Fault> {
        let message = self.pack(frame, input)?;
        let ticket = self.instance.issue_ticket(frame);
        self.effects.push(Effect::Invoke { ticket, endpoint, message });
        Ok(Progress::Blocked)
    }

    pub(super) fn partner_answered(&mut self, frame: FrameId, message: Message) -> Progress {
        if let Kind::Invoke { output: Some(parts), .. } =
            &self.program.activity(self.instance.frames[frame].at).kind
        {
            self.unpack(frame, message, parts);
        }
        Progress::Completed
    }

    #[inline]
    fn pack(&mut self, frame: FrameId, parts: &[SlotId]) -> Result<Message, Fault> {
        let mut message = Message::default();
        for &slot in parts {
            message.0.push(match self.datum_and_board(frame, slot) {
                (Datum::Unset, _) => return Err(uninitialised(self.program, slot)),
                (Datum::Counter(counter), _) => Part::Simple(counter.to_string().into()),
                (Datum::Simple(text), _) => Part::Simple(text.clone()),
                (Datum::Element(document), _) => Part::Element(document.clone()),
                (Datum::Records(list), board) => Part::Records(list.merge(0..list.0.len(), board)?),
            });
        }
        Ok(message)
    }

    #[inline]
    fn unpack(&mut self, frame: FrameId, message: Message, parts: &[SlotId]) {
        for (part, &slot) in message.0.into_iter().zip(parts) {
            match part {
                Part::Simple(text) => *self.datum_mut(frame, slot) = Datum::Simple(text),
                Part::Element(document) => *self.datum_mut(frame, slot) = Datum::Element(document),
                Part::Records(records) => self.render(frame, slot, &records),
            }
        }
    }
}
