//! Turns what has gone into records, down to the last member.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, iter};

use pipelet_api::Record;

use super::descent::{Descent, Visit};
use super::stamp::{self, Stamp};
use super::{Change, Delta, Entry, Holder, Mark, Role, Row, State};
use crate::crawl::{failure, place, text_of};
use crate::filter::file_name;
use crate::{Feed, Item, Portion};

/// It is true in the record of a removed item.
pub const DELETED: &str = "_deleted";

const PORTION_ITEMS: usize = 256;

pub(crate) struct Gone {
    pub holder: Arc<Holder>,
    pub ids: Vec<Box<str>>,
    pub part: Part,
    pub witness: Arc<Witness>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    /// It is no compound any more.
    Members,
    /// It has become an archive, which its members replace.
    Record,
}

/// What showed that something has gone. It is asked again before anything is deleted.
pub(crate) enum Witness {
    Folder(PathBuf),
    /// The file must be as it was listed, or it was read while it was being written.
    File(PathBuf, Stamp),
    Operator,
}

#[derive(Debug, thiserror::Error)]
enum Doubt {
    #[error("it has changed while it was read, so nothing of it is deleted; the next run picks it up")]
    Changed,
    #[error("it can no longer be read, so nothing of it is deleted: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error(
        "a file system was mounted here, so nothing of it is deleted; mount it again, or give --confirm-deletes"
    )]
    LostMount,
}

impl Gone {
    /// A file that the operator says has gone.
    pub fn confirmed(holder: Arc<Holder>, id: &str) -> Self {
        Self { holder, ids: vec![id.into()], part: Part::Whole, witness: Witness::Operator.into() }
    }

    /// An editor that saves a file takes it away for a moment.
    fn verify(&mut self) -> Result<(), Doubt> {
        match &*self.witness {
            Witness::File(path, stamp) if stamp::of_file(&fs::metadata(path)?) != *stamp => {
                return Err(Doubt::Changed);
            }
            Witness::Folder(path) => {
                let named =
                    |entry: fs::DirEntry| (text_of(&entry.file_name()).into_owned(), entry.path().is_dir());
                let present: HashSet<_> =
                    path.read_dir()?.map(|entry| entry.map(named)).collect::<Result<_, _>>()?;
                self.ids.retain(|id| {
                    !present.contains(&(file_name(id.trim_end_matches('/')).into(), id.ends_with('/')))
                });
            }
            Witness::File(..) | Witness::Operator => {}
        }
        Ok(())
    }

    /// In doubt, it has.
    pub fn has_records(&self, state: &Arc<State>) -> bool {
        let is_bare = |visit| matches!(visit, Ok(Visit::Enter(row, _) | Visit::Leave(row, _)) if row.entry.record == Role::Nothing);
        !Descent::new(state, &self.holder, self.ids.clone(), self.part, false).all(is_bare)
    }
}

/// The debts are cleared if every deletion succeeds.
pub(super) fn feed(delta: &Delta, gone: Vec<Gone>, debtors: Vec<Row>) -> Feed {
    let Delta { state, is_confirmed, .. } = delta.clone();
    let deletions = gone.into_iter().flat_map(move |gone| deletions(gone, Arc::clone(&state), !is_confirmed));
    let beginnings = iter::repeat_with(|| Mark::BEGIN).take(debtors.len());
    let mut items =
        beginnings.chain(deletions).chain(debtors.into_iter().map(Change::ClearDebt).map(Mark::end));
    Box::new(iter::from_fn(move || {
        let portion = Vec::from_iter(items.by_ref().take(PORTION_ITEMS));
        (!portion.is_empty()).then(|| Box::new(portion.into_iter()) as Portion)
    }))
}

fn deletions(mut gone: Gone, state: Arc<State>, spares_mounts: bool) -> Portion {
    if let Err(doubt) = gone.verify()
        && let Witness::Folder(path) | Witness::File(path, _) = &*gone.witness
    {
        return Box::new(iter::once(Item::Failed(failure(text_of(path.as_os_str()), doubt))));
    }
    let Gone { holder, ids, part, .. } = gone;
    Box::new(Descent::new(&state, &holder, ids, part, spares_mounts).flat_map(move |visit| match visit {
        Ok(Visit::Enter(row, part)) => {
            // If it comes back after a crash, it must not look as if it had never left.
            match part {
                Part::Whole => {
                    state.put_ahead(row.with(Entry { delivered: None, settled: None, ..row.entry }))
                }
                Part::Record => state.put_ahead(row.with(Entry { delivered: None, ..row.entry })),
                Part::Members => {}
            }
            let has_record = row.entry.record != Role::Nothing && part != Part::Members;
            iter::once(Mark::BEGIN).chain(has_record.then(|| record_of(&row))).collect()
        }
        Ok(Visit::Leave(row, part)) => vec![Mark::end(match part {
            Part::Whole => Change::Forget(row),
            Part::Members => Change::Put(row.with(Entry { opened_as: None, ..row.entry })),
            Part::Record => {
                Change::Put(row.with(Entry { record: Role::Nothing, delivered: None, ..row.entry }))
            }
        })],
        Ok(Visit::Spare(row)) => vec![Item::Failed(failure(row.id, Doubt::LostMount))],
        Err(cause) => vec![Item::Failed(failure(holder.source.name.as_str(), cause))],
    }))
}

fn record_of(row: &Row) -> Item {
    let mut record = Record::new();
    record.set(Record::ID, row.id.as_str());
    record.set(Record::SOURCE, row.holder.source.name.as_str());
    record.set(DELETED, true);
    Item::Record(record, place(row.id.as_str()))
}
