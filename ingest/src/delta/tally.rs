//! Works out, from marks and failures in their order, what may be committed.

use super::{Change, Delta, Gone, Row, deletion};
use crate::{Feed, Item};

pub struct Mark(Step);

enum Step {
    Begin,
    /// It holds if nothing has failed since its beginning.
    End(Change),
    Gone(Gone),
    /// A compound that was passed over owes deletes, and so do those around it.
    Debt,
}

impl Mark {
    pub(super) const BEGIN: Item = Item::Mark(Self(Step::Begin));

    pub(crate) const DEBT: Item = Item::Mark(Self(Step::Debt));

    pub(super) fn end(change: Change) -> Item {
        Item::Mark(Self(Step::End(change)))
    }

    pub(crate) fn gone(gone: Gone) -> Item {
        Item::Mark(Self(Step::Gone(gone)))
    }
}

#[derive(Default)]
pub struct Tally {
    failures: u64,
    debts: u64,
    /// Those two at each beginning that has not ended.
    open: Vec<(u64, u64)>,
    gone: Vec<Gone>,
    changes: Vec<Change>,
    /// The compounds in which something has gone.
    debtors: Vec<Row>,
}

impl Tally {
    pub fn fail(&mut self) {
        self.failures += 1;
    }

    pub fn mark(&mut self, Mark(step): Mark) {
        match step {
            Step::Begin => self.open.push((self.failures, self.debts)),
            Step::Debt => self.debts += 1,
            Step::Gone(gone) => {
                self.debts += 1;
                self.gone.push(gone);
            }
            Step::End(mut change) => {
                let Some((_, debts)) = self.open.pop().filter(|(failures, _)| *failures == self.failures)
                else {
                    return;
                };
                if let Change::Put(row) = &mut change
                    && debts < self.debts
                {
                    row.entry.owes_deletes = true;
                    self.debtors.push(row.clone());
                }
                self.changes.push(change);
            }
        }
    }

    pub fn uncommitted(&self) -> usize {
        self.changes.len()
    }

    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    /// A record for each that has gone, if any has. Call it when the whole crawl is committed.
    pub fn deletions(&mut self, delta: &Delta) -> Option<Feed> {
        (delta.detects_deletes && !self.gone.is_empty())
            .then(|| deletion::feed(delta, std::mem::take(&mut self.gone), std::mem::take(&mut self.debtors)))
    }
}
