//! Walks rows of the state, with all that is below them.

use std::sync::Arc;

use super::deletion::Part;
use super::{Holder, Kind, Row, State, Stored};

pub enum Visit {
    Enter(Row, Part),
    Leave(Row, Part),
    /// A mount point, which is not entered.
    Spare(Row),
}

pub struct Descent {
    state: Arc<State>,
    /// The innermost is the last.
    levels: Vec<Level>,
    spares_mounts: bool,
}

struct Level {
    holder: Arc<Holder>,
    ids: std::vec::IntoIter<Box<str>>,
    part: Part,
    /// What follows the last of them.
    leave: Option<Visit>,
}

impl Descent {
    pub fn new(
        state: &Arc<State>,
        holder: &Arc<Holder>,
        ids: Vec<Box<str>>,
        part: Part,
        spares_mounts: bool,
    ) -> Self {
        let level = Level { holder: Arc::clone(holder), ids: ids.into_iter(), part, leave: None };
        Self { state: Arc::clone(state), levels: vec![level], spares_mounts }
    }

    fn advance(&mut self) -> Stored<Option<Visit>> {
        while let Some(Level { holder, ids, part, .. }) = self.levels.last_mut() {
            let Some(id) = ids.next() else { return Ok(self.levels.pop().and_then(|level| level.leave)) };
            // An ID that has moved meanwhile is no longer here.
            if let Some(entry) = self.state.with(|database| database.child(holder, &id))? {
                let (row, part) = (Row { holder: Arc::clone(holder), id: id.into(), entry }, *part);
                return self.enter(row, part).map(Some);
            }
        }
        Ok(None)
    }

    fn enter(&mut self, row: Row, part: Part) -> Stored<Visit> {
        let (holder, mut ids) = (row.inside(), Vec::new());
        if part != Part::Record && (row.entry.kind != Kind::Document || row.entry.opened_as.is_some()) {
            ids.extend(self.state.with(|database| database.children(&holder))?.into_iter().map(|(id, _)| id));
        }
        if row.entry.kind == Kind::Mount && self.spares_mounts && !ids.is_empty() {
            return Ok(Visit::Spare(row));
        }
        let leave = Some(Visit::Leave(row.clone(), part));
        self.levels.push(Level { holder, ids: ids.into_iter(), part: Part::Whole, leave });
        Ok(Visit::Enter(row, part))
    }
}

impl Iterator for Descent {
    type Item = Stored<Visit>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
