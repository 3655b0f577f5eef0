//! Remembers what was delivered, so that a crawl gives only what has changed, and knows what has gone.
//!
//! 1. Each folder and compound is listed against its roll. Only a listing that was complete can show
//!    that something has gone.
//! 2. Before a record enters the pipeline, its row is [written ahead](State::write_ahead) as unsettled.
//!    So whatever may have reached an index is known, and is done again or deleted after a crash.
//! 3. [`Mark`]s travel with the records. The [`Tally`] settles a row if nothing between its marks has
//!    failed, and the caller commits that once the results are durable.
//! 4. What has gone is deleted last, when every ID that has only moved has its new place.

mod database;
mod deletion;
mod descent;
mod entry;
mod roll;
pub(crate) mod stamp;
mod tally;
mod tracked;

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use deletion::DELETED;
pub(crate) use deletion::{Gone, Witness};
pub(crate) use entry::{Entry, Holder, Kind, Role, Row};
pub(crate) use roll::Roll;
pub use tally::{Mark, Tally};
pub(crate) use tracked::{Finding, Tracked, Tracker};

use database::{Database, FORMAT};
use entry::{Change, Source};

const FOLDER: &str = "delta";
const FILE: &str = "state.sqlite";

/// One pipeline's part of the state in a data folder.
pub struct State {
    file: PathBuf,
    pipeline: String,
    database: Mutex<Database>,
    /// What must be stored before the next record enters the pipeline.
    ahead: Mutex<Vec<Row>>,
    /// The sources in use, each with its lock.
    sources: Mutex<HashMap<String, (Arc<Source>, File)>>,
}

/// How a crawl uses the state.
#[derive(Clone)]
pub struct Delta {
    pub state: Arc<State>,
    /// All in the inputs counts as changed, until it has been delivered again.
    pub reprocesses: bool,
    pub detects_deletes: bool,
    /// The operator says that what looks like a lost mount has really gone.
    pub is_confirmed: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("the delta state {} cannot be used: {cause}", file.display())]
    Failed { file: PathBuf, cause: String },
    #[error("{} is of a newer Millrace, or is no delta state; upgrade, or choose another --data", .0.display())]
    OtherFormat(PathBuf),
    #[error("another run of {pipeline} is at work on the source {name}; wait for its end")]
    InUse { pipeline: String, name: String },
}

type Stored<T> = Result<T, StateError>;

impl State {
    /// That of all its files.
    pub fn folder(data_folder: &Path) -> PathBuf {
        data_folder.join(FOLDER)
    }

    pub fn open(data_folder: &Path, pipeline: &str) -> Stored<Arc<Self>> {
        let folder = Self::folder(data_folder);
        let file = folder.join(FILE);
        // SQLite does not wait for others where it changes the journal mode.
        let turn = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("open.lock")));
        let turn = turn.map_err(|cause| failed(&file, cause))?;
        turn.lock().map_err(|cause| failed(&file, cause))?;
        let (database, format) = Database::open(&file).map_err(|cause| failed(&file, cause))?;
        if format != FORMAT {
            return Err(StateError::OtherFormat(file));
        }
        database.prepare().map_err(|cause| failed(&file, cause))?;
        let (ahead, sources) = Default::default();
        Ok(Arc::new(Self { file, pipeline: pipeline.into(), database: database.into(), ahead, sources }))
    }

    /// Call it before records of a crawl or of its deletions go anywhere.
    pub fn write_ahead(&self) -> Stored<()> {
        // The queue is taken under the database's lock, so that no thread finds it empty before it is stored.
        self.with(|database| match &self.take_ahead()[..] {
            [] => Ok(()),
            rows => database.write_ahead(rows),
        })
    }

    /// Stores what the tally has settled. The results of that must be durable.
    pub fn commit(&self, tally: &mut Tally) -> Stored<()> {
        self.with(|database| {
            database
                .commit(self.take_ahead().into_iter().map(Change::Put).chain(tally.take_changes()).collect())
        })
    }

    fn take_ahead(&self) -> Vec<Row> {
        std::mem::take(&mut lock(&self.ahead))
    }

    pub(crate) fn put_ahead(&self, row: Row) {
        lock(&self.ahead).push(row);
    }

    fn with<T>(&self, work: impl FnOnce(&mut Database) -> rusqlite::Result<T>) -> Stored<T> {
        work(&mut lock(&self.database)).map_err(|cause| failed(&self.file, cause))
    }

    /// The source is this process's from then on.
    fn claim(&self, name: &str) -> Stored<Arc<Source>> {
        let mut sources = lock(&self.sources);
        if let Some((source, _)) = sources.get(name) {
            return Ok(Arc::clone(source));
        }
        let number = self.with(|database| database.source(&self.pipeline, name))?;
        let path = self.file.with_file_name(format!("{number}.lock"));
        let file = File::create(&path).map_err(|cause| failed(&path, cause))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                StateError::InUse { pipeline: self.pipeline.clone(), name: name.into() }
            }
            TryLockError::Error(cause) => failed(&path, cause),
        })?;
        // A run that was killed may have written ahead.
        self.with(|database| database.commit(Vec::new()))?;
        let source = Arc::new(Source { number, name: name.into() });
        sources.insert(name.into(), (Arc::clone(&source), file));
        Ok(source)
    }
}

fn failed(file: &Path, cause: impl ToString) -> StateError {
    StateError::Failed { file: file.into(), cause: cause.to_string() }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
