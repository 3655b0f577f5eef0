//! The end of a turn: what it did goes into the store, and only then into the world.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Phase;
use super::change::{Aftermath, SMALL_BYTES, Setback};
use super::commands::Command;
use super::hall::Hall;
use super::letters::listener_for;
use super::mail::Mail;
use super::resident::{LastCommit, Resident};
use super::seating::PAUSE;
use super::turn::{Input, Turn};
use crate::Fault;
use crate::deployment::Cleanup;
use crate::store::{Change, StoreError, Stored, Write};

/// How often a message is routed anew because another change came first.
const MOST_CONFLICTS: u8 = 16;
/// Among how many early messages a listener looks for one that no other has in hand.
const EARLY_PAGE: usize = 256;

/// A commit whose consequences have not been seen to.
struct UnderCommit(Arc<Hall>);

impl UnderCommit {
    fn new(hall: &Arc<Hall>) -> Self {
        hall.commits_under_way.fetch_add(1, Ordering::Relaxed);
        Self(Arc::clone(hall))
    }
}

impl Drop for UnderCommit {
    fn drop(&mut self) {
        self.0.commits_under_way.fetch_sub(1, Ordering::Release);
    }
}

impl Turn {
    pub(super) fn commit(mut self: Box<Self>) {
        let (began, mut aftermath) = (Instant::now(), Aftermath::default());
        if self.resident.is_dirty {
            self.tidy();
        }
        let prepared = match self.failure.take() {
            // Its pipelets are being closed, and their errors must not be stored as faults.
            _ if self.hall.service.has_reached(Phase::Closed) => return,
            Some(error) => Err(error.into()),
            None if self.must_store() => self.prepare(&mut aftermath),
            None => Ok(()),
        };
        match (prepared, std::mem::take(&mut self.writes)) {
            (Err(setback), _) => self.undo(setback, aftermath),
            (Ok(()), writes) if writes.is_empty() => self.conclude(aftermath),
            (Ok(()), writes) => self.submit(Arc::new(writes), aftermath, began),
        }
    }

    fn submit(self: Box<Self>, change: Change, aftermath: Aftermath, began: Instant) {
        let (store, again) = (Arc::clone(&self.hall.service.store), Arc::clone(&change));
        let (under_commit, is_quick) = (UnderCommit::new(&self.hall), self.is_quick(&aftermath));
        let then = move |outcome: Stored<()>| {
            let (is_quick, hall) = (is_quick && outcome.is_ok(), &under_commit.0);
            let finish = move |_: &Arc<Hall>| self.after_commit(outcome, again, aftermath, began);
            if is_quick {
                finish(hall)
            } else {
                hall.spawn(finish)
            }
            drop(under_commit);
        };
        store.commit(change, Box::new(then));
    }

    /// Whether it can be concluded on the store's own thread: soon, and without the store.
    fn is_quick(&self, aftermath: &Aftermath) -> bool {
        let Resident { conversation, version, listens_for, size, .. } = &*self.resident;
        let errands =
            self.declined.len() + self.commands.len() + aftermath.stranded.len() + listens_for.len();
        // Only then does its size tell that its replies are small.
        let is_stored_whole = version.is_durable() && self.cleanup == Cleanup::default();
        errands + conversation.board.handles().len() == 0 && is_stored_whole && *size <= SMALL_BYTES
    }

    fn after_commit(
        mut self: Box<Self>,
        outcome: Stored<()>,
        change: Change,
        aftermath: Aftermath,
        began: Instant,
    ) {
        let is_receipt = |write: &Write| matches!(write, Write::AddReceipt { .. });
        match outcome {
            Ok(()) => {
                let done = Instant::now();
                self.resident.last_commit = Some(LastCommit { done, took: done - began });
                self.conclude(aftermath);
            }
            Err(error) if self.resident.version.is_durable() => self.undo(error.into(), aftermath),
            // An in-memory instance cannot go back to an earlier state, so its letters must be written.
            Err(StoreError::Conflict) if change.iter().any(is_receipt) => {
                self.submit(
                    Arc::new(change.iter().filter(|write| !is_receipt(write)).cloned().collect()),
                    aftermath,
                    began,
                );
            }
            Err(StoreError::Conflict) => self.undo(StoreError::Conflict.into(), aftermath),
            Err(error) => {
                let (hall, id) = (Arc::clone(&self.hall), self.resident.row.id);
                hall.complain(&error);
                let retry =
                    hall.after(PAUSE, move |hall| hall.spawn(move |_| self.submit(change, aftermath, began)));
                hall.with(|table| table.seats.entry(id).or_default().alarm = Some((Timestamp::MIN, retry)));
            }
        }
    }

    fn conclude(self: Box<Self>, Aftermath { mut answers, stranded, filed, freed, listening }: Aftermath) {
        let Self { hall, mut resident, mut under_way, outputs, taken, declined, commands, .. } = *self;
        let (id, has_room) = (resident.row.id, !taken.is_empty() || !listening.is_empty());
        drop(filed);
        resident.keep_buffered(taken);
        resident.claims.clear();
        outputs.reports.iter().for_each(|trouble| hall.report(trouble));
        let views =
            Vec::from_iter(commands.into_iter().map(|(command, done)| (hall.view(&resident, command), done)));
        let awaited = Vec::from_iter(
            resident.listens_for.iter().filter(|_| has_room).map(|operation| listener_for(operation)),
        );
        hall.begin_calls(&mut resident, &mut under_way);
        let departed = hall.with(|table| {
            table.free_keys(id, &freed);
            for (operation, listens) in listening.into_iter().filter(|_| !resident.version.is_durable()) {
                _ = if listens {
                    table.listeners.insert((operation, id))
                } else {
                    table.listeners.remove(&(operation, id))
                };
            }
            // Otherwise the senders wait, since their next messages must not overtake those that are set free.
            if stranded.is_empty() && awaited.is_empty() {
                answers.drain(..).for_each(|(addressee, answer)| table.answer(&addressee, answer));
            }
            hall.reseat(table, resident, under_way)
        });
        drop(departed);
        let early = hall.early_mail(&awaited, EARLY_PAGE).map_err(|error| hall.complain(&error));
        stranded.into_iter().chain(early.into_iter().flatten().take(1)).for_each(|mail| hall.forward(mail));
        answers.into_iter().for_each(|(addressee, answer)| hall.answer(&addressee, answer));
        for (mail, refusal) in declined {
            match refusal {
                Some(fault) => hall.reject(mail, fault),
                None => hall.forward(mail),
            }
        }
        views.into_iter().for_each(|(view, done)| done(view));
    }

    /// Nothing of the turn counts. Its messages are refused, and what came from outside is taken again.
    fn undo(self: Box<Self>, setback: Setback, aftermath: Aftermath) {
        let Self { hall, mut resident, mut under_way, taken, declined, outcomes, commands, .. } = *self;
        let (id, is_conflict) = (resident.row.id, matches!(setback, Setback::Store(StoreError::Conflict)));
        let is_damaged = matches!(setback, Setback::Store(StoreError::Damaged(..)));
        drop((aftermath, std::mem::take(&mut resident.in_hand)));
        outcomes.iter().for_each(|outcome| under_way.forget(outcome));
        let mut again = Vec::from_iter(outcomes.into_iter().map(Input::Result));
        let (fault, pause) = match setback {
            Setback::Store(error) => {
                hall.complain(&error);
                (Fault::from(error), if is_conflict { Duration::ZERO } else { PAUSE })
            }
            too_large => (Fault::engine("tooLarge", too_large), Duration::ZERO),
        };
        // With nobody to refuse, it would only grow too large again.
        if fault.is_refusal("tooLarge") && taken.is_empty() && commands.is_empty() {
            again.insert(0, Input::Abort(fault.clone()));
        }
        let mail = Vec::from_iter(taken.into_iter().chain(declined.into_iter().map(|(mail, _)| mail)));
        let mail = Vec::from_iter(mail.into_iter().filter_map(|mail| hall.as_stored(mail)));
        for (command, done) in commands {
            done(match command {
                Command::Delete if is_damaged => hall.delete_unread(id),
                Command::Show if let Ok(Some(stored)) = Resident::load(&hall, id) => {
                    hall.view(&stored, command)
                }
                _ => Err(fault.clone()),
            });
        }
        hall.with(|table| {
            table.free_keys(id, &Vec::from_iter(resident.claims.iter().map(|(key, _)| key.clone())));
            if !resident.version.is_durable() {
                table.forget(&resident, &fault);
            }
            hall.rest(table, id, again, under_way, pause);
        });
        for mut mail in mail {
            mail.conflicts += 1;
            if is_conflict && mail.letter.is_none() && mail.conflicts < MOST_CONFLICTS {
                mail.verdicts.clear();
                hall.unless_repeated(mail).into_iter().for_each(|mail| hall.forward(mail));
            } else {
                hall.reject(mail, fault.clone());
            }
        }
    }
}

impl Hall {
    /// A message with its letter as the store has that, after a change to it has failed.
    fn as_stored(&self, mut mail: Mail) -> Option<Mail> {
        mail.letter = None;
        if mail.was_stored { self.pick_up_or_complain(mail.envelope.request) } else { Some(mail) }
    }
}
