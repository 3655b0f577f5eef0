//! The store in one SQLite file, which is made only when something is first written.

mod database;
mod queries;
mod room;
mod writer;
mod writes;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use database::Database;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{StoreError, Stored};
use crate::lock;

const FILE_NAME: &str = "store.sqlite";

pub struct Sqlite {
    file: PathBuf,
    database: OnceLock<Database>,
    creating: Mutex<()>,
    last_instance: AtomicU64,
}

impl Sqlite {
    /// Opens the store in a data folder, if there is one, and keeps any other program from opening it.
    pub fn in_folder(folder: &Path) -> Stored<Self> {
        let (database, creating, last_instance) = Default::default();
        let mut store = Self { file: folder.join(FILE_NAME), database, creating, last_instance };
        if store.file.try_exists().map_err(|cause| failure(&store.file, cause))? {
            store.database = Database::open(&store.file)?.into();
            store.last_instance = store.highest_instance()?.into();
        }
        Ok(store)
    }

    fn created(&self) -> Stored<&Database> {
        if let Some(database) = self.database.get() {
            return Ok(database);
        }
        let _turn = lock(&self.creating);
        match self.database.get() {
            Some(database) => Ok(database),
            None => Database::create(&self.file).map(|database| self.database.get_or_init(|| database)),
        }
    }

    /// A store that has not been made is empty.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Stored<T> {
        self.database.get().map_or_else(
            || Ok(T::default()),
            |database| database.read(query).map_err(|cause| failure(&self.file, cause)),
        )
    }
}

fn failure(file: &Path, cause: impl ToString) -> StoreError {
    StoreError::Failed { place: file.display().to_string(), cause: cause.to_string() }
}

/// The last millisecond of time, which a deadline may reach, is no valid count.
fn from_millis(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX)
}
