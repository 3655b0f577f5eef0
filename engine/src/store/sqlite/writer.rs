//! Group commit: one thread puts all the changes that wait into one transaction, with one sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use rusqlite::{Connection, TransactionBehavior};

use super::failure;
use super::room::{Room, fold_log};
use super::writes::{Refusal, apply};
use crate::store::{Change, Committed, StoreError, Stored};

/// More would only make the first of them wait.
const MOST_CHANGES: usize = 1024;

type Request = (Change, Committed);

pub(super) struct Writer(Option<(Sender<Request>, JoinHandle<()>)>);

impl Writer {
    pub(super) fn start(mut connection: Connection, file: &Path) -> Stored<Self> {
        let ((queue, waiting), own_file) = (mpsc::channel::<Request>(), file.to_owned());
        let thread = thread::Builder::new().name("store".into()).spawn(move || {
            let mut room = Room::default();
            while let Ok(first) = waiting.recv() {
                let group = std::iter::once(first).chain(waiting.try_iter()).take(MOST_CHANGES);
                // Without it, a full disk still gives only errors.
                drop(room.allot(&connection, &own_file));
                commit(&mut connection, group.collect(), &own_file);
            }
        });
        Ok(Self(Some((queue, thread.map_err(|cause| failure(file, cause))?))))
    }

    pub(super) fn submit(&self, change: Change, then: Committed) {
        self.0.iter().zip([(change, then)]).for_each(|((queue, _), request)| drop(queue.send(request)));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let Some((queue, thread)) = self.0.take() else { return };
        drop(queue);
        if thread.thread().id() != thread::current().id() {
            drop(thread.join());
        }
    }
}

/// A change that fails is rare, so the others are then simply written again without it.
fn commit(connection: &mut Connection, mut group: Vec<Request>, file: &Path) {
    let error = |refusal| match refusal {
        Refusal::Conflict => StoreError::Conflict,
        Refusal::Failed(cause) => failure(file, cause),
    };
    let outcome = loop {
        match transact(connection, &group) {
            Ok(Some((place, refusal))) => tell(group.remove(place).1, Err(error(refusal))),
            Ok(None) => break Ok(()),
            Err(cause) => break Err(failure(file, cause)),
        }
    };
    if outcome.is_err() {
        // The log may be what has run out of room.
        drop(fold_log(connection));
    }
    group.into_iter().for_each(|(_, then)| tell(then, outcome.clone()));
}

/// Commits all, or gives the place of the change that it could not write.
fn transact(connection: &mut Connection, group: &[Request]) -> rusqlite::Result<Option<(usize, Refusal)>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (place, (change, _)) in group.iter().enumerate() {
        if let Err(refusal) = change.iter().try_for_each(|write| apply(&transaction, write)) {
            return Ok(Some((place, refusal)));
        }
    }
    transaction.commit().map(|()| None)
}

/// A panic has been printed, and must not end the thread that all changes need.
fn tell(then: Committed, outcome: Stored<()>) {
    drop(catch_unwind(AssertUnwindSafe(|| then(outcome))));
}
