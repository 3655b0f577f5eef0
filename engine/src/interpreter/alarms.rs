//! `wait`, `pick` and event handlers: activities that wait for a time, or for whatever comes first.

use jiff::Timestamp;

use super::frames::{FrameId, State};
use super::machine::Progress;
use super::time::{self, Due};
use super::{Effect, Step};
use crate::data::Datum;
use crate::program::{EventAlarm, Kind, Timer};
use crate::{ActivityId, Fault};

impl Step<'_> {
    pub(super) fn set_timer(&mut self, frame: FrameId, timer: &Timer) -> Result<(), Fault> {
        let variables = self.variables(frame);
        let due = match timer {
            Timer::For(duration) => Due::After(time::duration(&duration.string(&variables, None)?)?),
            Timer::Until(deadline) => Due::At(time::deadline(&deadline.string(&variables, None)?)?),
        };
        self.wake_at(frame, due);
        Ok(())
    }

    fn wake_at(&mut self, frame: FrameId, due: Due) {
        let ticket = self.instance.issue_ticket(frame);
        self.instance.emit(Effect::SetTimer { ticket, due });
    }

    pub(super) fn timer_fired(&mut self, frame: FrameId, due: Timestamp) -> Result<(), Fault> {
        match &self.program.activity(self.instance.frames[frame].at).kind {
            Kind::OnAlarm(_, body) => self.win_pick(frame, *body),
            Kind::EventAlarm(alarm) => {
                let handler =
                    self.instance.frames[frame].parent.map(|scope| self.instance.fork(scope, alarm.scope));
                self.instance.ready.extend(handler);
                match alarm.every.as_ref().map(|(_, slot)| self.variables(frame).get(*slot)) {
                    Some(Datum::Simple(text)) => {
                        self.wake_at(frame, Due::Again { last: due, interval: time::duration(text)? })
                    }
                    _ => self.instance.remove_frame(frame),
                }
            }
            _ => self.go_on(frame),
        }
        Ok(())
    }

    /// Each branch waits in a frame of its own. A message that is there already wins before any alarm can fire.
    pub(super) fn pick(&mut self, frame: FrameId, branches: &[ActivityId]) -> Result<Progress, Fault> {
        self.instance.frames[frame].state = State::Forked;
        for &at in branches {
            let branch = self.instance.fork(frame, at);
            match &self.program.activity(at).kind {
                Kind::OnMessage(inbound, _) => self.listen(branch, inbound)?,
                Kind::OnAlarm(timer, _) => self.set_timer(branch, timer)?,
                _ => {}
            }
        }
        self.offer_start_to(frame);
        Ok(Progress::Waiting)
    }

    pub(super) fn win_pick(&mut self, winner: FrameId, body: ActivityId) {
        let branches =
            self.instance.frames[winner].parent.into_iter().flat_map(|pick| self.instance.children(pick));
        let losers: Vec<_> = branches.filter(|branch| *branch != winner).collect();
        losers.iter().for_each(|loser| self.eliminate(winner, self.instance.frames[*loser].at));
        self.terminate(losers);
        let frame = &mut self.instance.frames[winner];
        (frame.at, frame.state) = (body, State::Starting);
        self.instance.ready.push(winner);
    }

    /// Each handler waits in a frame of its own, beside the scope's activity.
    pub(super) fn enable_events(&mut self, scope: FrameId) {
        for &at in &self.program.scope(self.instance.frames[scope].at).events {
            let frame = self.instance.fork(scope, at);
            let enabled = match &self.program.activity(at).kind {
                Kind::OnEvent(inbound, _) => self.listen(frame, inbound),
                Kind::EventAlarm(alarm) => self.set_alarm(frame, alarm),
                _ => Ok(()),
            };
            if let Err(fault) = enabled {
                return self.raise(frame, fault);
            }
        }
    }

    fn set_alarm(&mut self, frame: FrameId, alarm: &EventAlarm) -> Result<(), Fault> {
        if let Some((every, slot)) = &alarm.every {
            let text = every.string(&self.variables(frame), None)?.into_owned();
            let interval = time::duration(&text)?;
            if !interval.is_positive() {
                return Err(Fault::standard(
                    "invalidExpressionValue",
                    "`repeatEvery` must be longer than nothing",
                ));
            }
            *self.datum_mut(frame, *slot) = Datum::Simple(text.into());
            if alarm.first.is_none() {
                self.wake_at(frame, Due::After(interval));
            }
        }
        alarm.first.iter().try_for_each(|timer| self.set_timer(frame, timer))
    }

    /// Handlers that are running go on.
    #[inline(never)]
    pub(super) fn disable_events(&mut self, scope: FrameId) {
        let is_event = |child: &FrameId| {
            matches!(
                self.program.activity(self.instance.frames[*child].at).kind,
                Kind::OnEvent(..) | Kind::EventAlarm(_)
            )
        };
        self.terminate(self.instance.children(scope).filter(is_event).collect());
    }
}
