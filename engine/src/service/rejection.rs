//! What becomes of a message that nothing takes now.

use std::sync::Arc;

use jiff::Timestamp;

use super::hall::Hall;
use super::mail::Mail;
use super::{Reply, later};
use crate::Fault;
use crate::store::{Fate, Stored, Write};

#[derive(Debug, PartialEq)]
enum Lot {
    /// It is stored to wait for its instance.
    Park(Timestamp),
    /// It goes on waiting for that.
    Wait,
    /// The sweep is to route it again.
    Retry,
    /// Its sender is told, and the store stays as it is.
    Refuse,
    /// Its sender is told, and it is buried.
    Bury,
}

/// `wait` is the time until which it may yet wait for its instance.
fn lot(fate: Option<&Fate>, fault: &Fault, wait: Option<Timestamp>) -> Lot {
    match (fate, wait.filter(|_| fault.is_refusal("instanceNotFound"))) {
        (None | Some(Fate::Dead(_)), _) if is_passing(fault) => Lot::Refuse,
        _ if is_passing(fault) => Lot::Retry,
        (None | Some(Fate::Loose), Some(until)) => Lot::Park(until),
        (Some(Fate::Early(_)), Some(_)) => Lot::Wait,
        _ => Lot::Bury,
    }
}

/// Whether the same message may well succeed later.
pub(super) fn is_passing(fault: &Fault) -> bool {
    ["busy", "storeFailure", "stopping"].iter().any(|name| fault.is_refusal(name))
}

impl Hall {
    /// It blocks if the store must know.
    pub(super) fn reject(self: &Arc<Self>, mut mail: Mail, mut fault: Fault) {
        let (addressee, wait) = (mail.envelope.addressee(), self.wait_of(&mail));
        match lot(mail.fate(), &fault, wait) {
            Lot::Park(until) => return self.park(mail, until),
            Lot::Wait => return self.leave_waiting(mail),
            Lot::Retry if mail.is_early() => {
                return drop(self.store_now(|writes| self.file(&mut mail, Fate::Loose, None, writes)));
            }
            Lot::Retry => return,
            Lot::Refuse => {}
            Lot::Bury => {
                if mail.is_early() && fault.is_refusal("instanceNotFound") {
                    fault = Fault::engine(
                        "instanceNotFound",
                        format_args!("{}, and mr:earlyMessageWait has expired", fault.cause()),
                    );
                }
                match self.store_now(|writes| self.bury(&mut mail, &fault, writes)) {
                    Ok(()) if mail.is_dead() => self.report(&mail.obituary(&fault)),
                    // It is still stored, and may yet be taken.
                    Err(_) if !mail.is_dead() && mail.letter.is_some() => return,
                    _ => {}
                }
            }
        }
        drop(mail);
        self.answer(&addressee, Err(fault));
    }

    /// Until when it may wait for its instance, unless that is over.
    pub(super) fn wait_of(&self, mail: &Mail) -> Option<Timestamp> {
        let roster = self.roster();
        let until = match (mail.fate(), roster.early_message_wait()) {
            (Some(Fate::Early(until)), _) => *until,
            (_, wait) if wait.is_zero() || roster.read(mail).is_ok_and(|reading| reading.is_too_late) => {
                return None;
            }
            (_, wait) => later(mail.envelope.arrived, wait),
        };
        Some(mail.accepted().deadline.map_or(until, |deadline| deadline.min(until)))
            .filter(|until| *until > self.now())
    }

    fn store_now(&self, prepare: impl FnOnce(&mut Vec<Write>) -> Stored<()>) -> Stored<()> {
        let mut writes = Vec::new();
        let outcome = prepare(&mut writes)
            .and_then(|()| if writes.is_empty() { Ok(()) } else { self.service.store.write(writes) });
        outcome.inspect_err(|error| self.complain(error))
    }

    fn park(self: &Arc<Self>, mut mail: Mail, until: Timestamp) {
        let (envelope, is_fresh) = (mail.envelope.clone(), mail.letter.is_none());
        let is_acknowledged = is_fresh && !mail.heading.expects_reply;
        let stored = self.store_now(|writes| {
            self.file(&mut mail, Fate::Early(until), None, writes)?;
            if is_acknowledged {
                self.close_receipt(&envelope, &Ok(Reply::default()), None, writes)
            } else {
                Ok(())
            }
        });
        match stored {
            Err(error) if is_fresh => return self.answer(&envelope.addressee(), Err(error.into())),
            Err(_) => return,
            Ok(()) => self.leave_waiting(mail),
        }
        if is_acknowledged {
            self.answer(&envelope.addressee(), Ok(Reply::default()));
        }
    }

    /// Its instance may have begun while it was in hand, and so have passed it over. One that begins after this look finds it.
    fn leave_waiting(self: &Arc<Self>, mut mail: Mail) {
        mail.letter = None;
        if !self.find_way(&mail).is_err_and(|fault| fault.is_refusal("instanceNotFound")) {
            self.pick_up_or_complain(mail.envelope.request)
                .filter(Mail::is_early)
                .into_iter()
                .for_each(|mail| self.forward(mail));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_message_is_buried_only_if_it_can_neither_wait_nor_be_retried() {
        let (end, wait) = (Timestamp::MAX, Some(Timestamp::MAX));
        let fates = [None, Some(Fate::Loose), Some(Fate::Early(end)), Some(Fate::Dead(String::new()))];
        let lots =
            |name, wait| fates.each_ref().map(|fate| lot(fate.as_ref(), &Fault::engine(name, ""), wait));
        assert_eq!(lots("instanceNotFound", wait), [Lot::Park(end), Lot::Park(end), Lot::Wait, Lot::Bury]);
        assert_eq!(lots("busy", wait), [Lot::Refuse, Lot::Retry, Lot::Retry, Lot::Refuse]);
        for (name, wait) in [("instanceNotFound", None), ("eventUnknown", wait), ("timeout", wait)] {
            assert!(lots(name, wait).iter().all(|lot| *lot == Lot::Bury), "{name}");
        }
    }
}
