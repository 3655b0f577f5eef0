//! The end of a turn: what it did goes into the store, and only then into the world.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::change::{Aftermath, SMALL_BYTES, Setback};
use super::hall::Hall;
use super::letters::listener_for;
use super::management::Command;
use super::resident::LastCommit;
use super::seating::PAUSE;
use super::turn::{Input, Turn};
use crate::Fault;
use crate::store::{Change, StoreError, Stored};

/// How often a message is routed anew because another change came first.
const MOST_CONFLICTS: u8 = 16;

/// A commit whose consequences have not been seen to.
struct UnderCommit(Arc<Hall>);

impl UnderCommit {
    fn new(hall: &Arc<Hall>) -> Self {
        hall.commits_under_way.fetch_add(1, Ordering::Relaxed);
        hall.service.commits_under_way.fetch_add(1, Ordering::Relaxed);
        Self(Arc::clone(hall))
    }
}

impl Drop for UnderCommit {
    fn drop(&mut self) {
        self.0.commits_under_way.fetch_sub(1, Ordering::Relaxed);
        self.0.service.commits_under_way.fetch_sub(1, Ordering::Release);
    }
}

impl Turn {
    pub(super) fn commit(mut self: Box<Self>) {
        let (began, mut aftermath, mut writes) = (Instant::now(), Aftermath::default(), Vec::new());
        if self.resident.is_dirty {
            self.tidy();
        }
        let prepared = match self.failure.take() {
            Some(error) => Err(error.into()),
            None if self.must_store() => self.prepare(&mut aftermath, &mut writes),
            None => Ok(()),
        };
        match prepared {
            Err(setback) => self.undo(setback),
            Ok(()) if writes.is_empty() => self.conclude(aftermath),
            Ok(()) => self.submit(Arc::new(writes), aftermath, began),
        }
    }

    fn submit(self: Box<Self>, change: Change, aftermath: Aftermath, began: Instant) {
        let (store, again) = (Arc::clone(&self.hall.service.store), Arc::clone(&change));
        let under_commit = UnderCommit::new(&self.hall);
        let then = move |outcome: Stored<()>| {
            let (is_quick, hall) = (outcome.is_ok() && self.is_quick(&aftermath), &under_commit.0);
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
        let others =
            self.declined.len() + self.commands.len() + aftermath.stranded.len() + aftermath.listening.len();
        others + self.resident.conversation.board.handles().len() == 0 && aftermath.size <= SMALL_BYTES
    }

    fn after_commit(
        mut self: Box<Self>,
        outcome: Stored<()>,
        change: Change,
        aftermath: Aftermath,
        began: Instant,
    ) {
        match outcome {
            Err(error) if self.resident.version.is_durable() => self.undo(error.into()),
            // An in-memory instance cannot go back to an earlier state.
            Err(error) if error != StoreError::Conflict => {
                let (hall, id) = (Arc::clone(&self.hall), self.resident.row.id);
                hall.complain(&error);
                let retry =
                    hall.after(PAUSE, move |hall| hall.spawn(move |_| self.submit(change, aftermath, began)));
                hall.with(|table| table.seats.entry(id).or_default().alarm = Some((Timestamp::MIN, retry)));
            }
            _ => {
                let done = Instant::now();
                self.resident.last_commit =
                    Some(LastCommit { done, took: done - began, size: aftermath.size });
                self.conclude(aftermath);
            }
        }
    }

    fn conclude(
        self: Box<Self>,
        Aftermath { mut answers, stranded, spent, freed, listening, .. }: Aftermath,
    ) {
        let Self { hall, mut resident, mut under_way, outputs, taken, declined, commands, .. } = *self;
        let id = resident.row.id;
        drop((taken, spent));
        resident.claims.clear();
        outputs.reports.iter().for_each(|trouble| hall.report(trouble));
        let views = Vec::from_iter(
            commands.into_iter().map(|(command, done)| (hall.view(&resident, &command), done)),
        );
        hall.begin_calls(&mut resident, &mut under_way);
        let departed = hall.with(|table| {
            table.free_keys(id, &freed);
            for (operation, listens) in listening.iter().filter(|_| !resident.version.is_durable()) {
                let entry = (operation.clone(), id);
                _ = if *listens { table.listeners.insert(entry) } else { table.listeners.remove(&entry) };
            }
            // Otherwise the senders wait, since their next messages must not overtake those that are set free.
            if stranded.is_empty() && listening.is_empty() {
                answers.drain(..).for_each(|(addressee, answer)| table.answer(&addressee, answer));
            }
            hall.reseat(table, resident, under_way)
        });
        drop(departed);
        let awaited =
            Vec::from_iter(listening.iter().filter(|(_, listens)| *listens).map(|(it, _)| listener_for(it)));
        let early =
            hall.early_mail(awaited.iter()).map_err(|error| hall.complain(&error)).unwrap_or_default();
        stranded.into_iter().chain(early).for_each(|mail| hall.forward(mail));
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
    fn undo(self: Box<Self>, setback: Setback) {
        let Self { hall, resident, mut under_way, taken, declined, outcomes, commands, .. } = *self;
        let (id, is_conflict) = (resident.row.id, matches!(setback, Setback::Store(StoreError::Conflict)));
        outcomes.iter().for_each(|outcome| under_way.forget(outcome));
        let mut again = Vec::from_iter(outcomes.into_iter().map(Input::Result));
        let (fault, pause) = match setback {
            Setback::Store(error) => {
                hall.complain(&error);
                (Fault::from(error), if is_conflict { Duration::ZERO } else { PAUSE })
            }
            too_large => (Fault::engine("tooLarge", too_large), Duration::ZERO),
        };
        // With no message to refuse, it would only grow too large again.
        if fault.is_refusal("tooLarge") && taken.is_empty() {
            again.insert(0, Input::Command(Command::Abort(fault.clone()), Box::new(drop)));
        }
        hall.with(|table| {
            table.free_keys(id, &Vec::from_iter(resident.claims.iter().map(|(key, _)| key.clone())));
            if !resident.version.is_durable() {
                table.forget(&resident, &fault);
            }
            hall.rest(table, id, again, under_way, pause);
        });
        for mut mail in taken.into_iter().chain(declined.into_iter().map(|(mail, _)| mail)) {
            mail.conflicts += 1;
            if is_conflict && mail.letter.is_none() && mail.conflicts < MOST_CONFLICTS {
                mail.verdicts.clear();
                hall.unless_repeated(mail).into_iter().for_each(|mail| hall.forward(mail));
            } else {
                hall.reject(mail, fault.clone());
            }
        }
        commands.into_iter().for_each(|(_, done)| done(Err(fault.clone())));
    }
}
