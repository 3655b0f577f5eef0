//! What becomes of a seat after a turn: another turn, an alarm, or nothing, if the store has all of its instance.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::calls::UnderWay;
use super::commands::{Command, no_instance};
use super::hall::Hall;
use super::intake::Offer;
use super::later;
use super::resident::Resident;
use super::table::{Errand, Seat, Table};
use super::turn::Input;
use crate::Fault;
use crate::deployment::Cleanup;
use crate::store::{InstanceId, StoreError};

/// An instance stays in memory if it must look at the clock within this time.
pub(super) const NEAR: Duration = Duration::from_secs(1);
/// How long an instance rests after a failure that may pass.
pub(super) const PAUSE: Duration = Duration::from_secs(1);

impl Hall {
    /// Gives the instance back if it leaves memory.
    pub(super) fn reseat(
        self: &Arc<Self>,
        table: &mut Table,
        resident: Box<Resident>,
        under_way: UnderWay,
    ) -> Option<Box<Resident>> {
        let (id, is_durable) = (resident.row.id, resident.version.is_durable());
        let (seat, runs) =
            (table.seats.entry(id).or_default(), self.may_begin(&resident) && !under_way.is_lending());
        let is_gone = resident.cleaned().includes(Cleanup::INSTANCE);
        let time = resident.next_time(runs).into_iter().chain(under_way.rests_until).min();
        let is_near = time.is_some_and(|time| time <= later(self.now(), NEAR));
        seat.is_due = !seat.inbox.is_empty() || (runs && resident.conversation.can_resume());
        if !seat.is_due && (is_gone || (is_durable && !is_near && under_way.is_empty())) {
            table.seats.remove(&id);
            return Some(resident);
        }
        seat.row = (!is_durable && !is_gone).then(|| resident.row.clone());
        (seat.version, seat.under_way) = (Some(Arc::clone(&resident.version)), under_way);
        self.set_alarm(seat, id, time);
        table.errands.extend(seat.is_due.then_some(Errand::GiveTurn(id)));
        if is_gone { Some(resident) } else { seat.resident.replace(resident) }
    }

    fn set_alarm(self: &Arc<Self>, seat: &mut Seat, id: InstanceId, time: Option<Timestamp>) {
        let ring = move |hall: &Arc<Self>| {
            hall.with(|table| {
                if let Some(seat) = table.seats.get_mut(&id) {
                    seat.alarm.iter_mut().for_each(|(time, _)| *time = Timestamp::MIN);
                    table.post(id, None);
                }
            })
        };
        if seat.alarm.as_ref().map(|(set, _)| *set) != time {
            let delay = |time| self.now().duration_until(time).try_into().unwrap_or_default();
            seat.alarm = time.map(|time| (time, self.after(delay(time), ring)));
        }
    }

    /// The instance is read from the store again after a pause, or when something new comes for it.
    pub(super) fn rest(
        self: &Arc<Self>,
        table: &mut Table,
        id: InstanceId,
        again: Vec<Input>,
        under_way: UnderWay,
        pause: Duration,
    ) {
        let seat = table.seats.entry(id).or_default();
        (seat.is_due, seat.under_way) = (pause.is_zero() || !seat.inbox.is_empty(), under_way);
        again.into_iter().rev().for_each(|input| seat.inbox.push_front(input));
        self.set_alarm(seat, id, (!seat.is_due).then(|| later(self.now(), pause)));
        table.errands.extend(seat.is_due.then_some(Errand::GiveTurn(id)));
    }

    /// There is no such instance, or no longer.
    pub(super) fn vacate(self: &Arc<Self>, id: InstanceId, inbox: VecDeque<Input>) {
        let latecomers =
            self.with(|table| table.seats.remove(&id)).map(|seat| seat.inbox).unwrap_or_default();
        for input in inbox.into_iter().chain(latecomers) {
            match input {
                Input::Mail(mut mail, offer) => {
                    mail.last_listener = if let Offer::Keyless = offer { id } else { mail.last_listener };
                    self.forward(mail);
                }
                Input::Command(_, done) => done(Err(no_instance(id))),
                _ => {}
            }
        }
    }

    /// The instance cannot be read.
    pub(super) fn turn_away(
        self: &Arc<Self>,
        id: InstanceId,
        inbox: VecDeque<Input>,
        under_way: UnderWay,
        error: &StoreError,
    ) {
        self.complain(error);
        let (again, refused) = inbox.into_iter().partition(|input| matches!(input, Input::Result(_)));
        self.with(|table| match table.seats.get(&id) {
            Some(seat) if seat.inbox.is_empty() && under_way.is_empty() && Vec::is_empty(&again) => {
                drop(table.seats.remove(&id))
            }
            _ => self.rest(table, id, again, under_way, PAUSE),
        });
        for input in refused {
            match input {
                Input::Mail(mail, _) => self.reject(mail, error.clone().into()),
                Input::Command(Command::Delete, done) if matches!(error, StoreError::Damaged(..)) => {
                    done(self.delete_unread(id))
                }
                Input::Command(_, done) => done(Err(error.clone().into())),
                _ => {}
            }
        }
    }
}

impl Table {
    /// An in-memory instance is lost.
    pub(super) fn forget(&mut self, Resident { row, conversation, .. }: &Resident, fault: &Fault) {
        self.free_keys(row.id, &row.keys);
        self.listeners.retain(|(_, id)| *id != row.id);
        conversation
            .envelopes
            .values()
            .for_each(|envelope| self.answer(&envelope.addressee(), Err(fault.clone())));
    }
}
