//! Deletes the receipts and blobs whose time has come, again and again.

use std::sync::Arc;
use std::time::Duration;

use super::{Phase, Service};
use crate::lock;
use crate::store::Write;

const ROUND: Duration = Duration::from_secs(10);

impl Service {
    pub(super) fn purge_later(self: &Arc<Self>) {
        let (service, scheduler) = (Arc::clone(self), Arc::clone(&self.scheduler));
        let purge = Box::new(move || {
            service.purge();
            service.purge_later();
        });
        *lock(&self.next_purge) = Some(self.scheduler.after(ROUND, Box::new(move || scheduler.spawn(purge))));
    }

    fn purge(&self) {
        let now = self.scheduler.now();
        while !self.has_reached(Phase::WindingDown) && self.store.has_expired(now) == Ok(true) {
            let mut writes = self.open_blobs.renewals(now);
            writes.push(Write::Purge(now));
            if let Err(error) = self.store.write(writes) {
                return self.scheduler.report("the store", &error);
            }
        }
    }
}
