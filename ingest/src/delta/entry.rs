//! What the state knows of one folder, file or member.

use std::sync::Arc;

use super::stamp::Stamp;

/// The root of every member.
pub const IN_COMPOUND: i64 = 0;

/// A folder or compound, as the place of what is directly in it.
pub struct Holder {
    pub source: Arc<Source>,
    pub root: i64,
    pub id: String,
}

pub struct Source {
    pub number: i64,
    pub name: String,
}

#[derive(Clone)]
pub struct Row {
    pub holder: Arc<Holder>,
    pub id: String,
    pub entry: Entry,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub kind: Kind,
    /// What may have reached the output or an index under its ID.
    pub record: Role,
    /// The stamp that it had when its record was delivered.
    pub delivered: Option<Stamp>,
    /// Its stamp together with the crawl's rules, once all in it was delivered too.
    pub settled: Option<Stamp>,
    /// The stamp of its MIME type, if it may have members.
    pub opened_as: Option<Stamp>,
    /// Something in it has gone, and is not deleted yet.
    pub owes_deletes: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Document = 0,
    Folder = 1,
    /// A mount point.
    Mount = 2,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Nothing = 0,
    Document = 1,
    /// An archive's own record.
    Archive = 2,
}

pub enum Change {
    Put(Row),
    Forget(Row),
    ClearDebt(Row),
}

impl Entry {
    /// Whether an index may hold anything of it.
    pub fn has_results(&self) -> bool {
        self.record != Role::Nothing || self.opened_as.is_some()
    }
}

impl Change {
    pub fn row(&self) -> &Row {
        let (Self::Put(row) | Self::Forget(row) | Self::ClearDebt(row)) = self;
        row
    }
}

impl Row {
    /// The place of what is in it.
    pub fn inside(&self) -> Arc<Holder> {
        let root = if self.entry.kind == Kind::Document { IN_COMPOUND } else { self.holder.root };
        Arc::new(Holder { source: Arc::clone(&self.holder.source), root, id: self.id.clone() })
    }

    pub fn with(&self, entry: Entry) -> Self {
        Self { entry, ..self.clone() }
    }
}
