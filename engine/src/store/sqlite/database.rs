//! Opens the file: its lock, its format, and the connections to it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::failure;
use super::room::fold_log;
use super::writer::Writer;
use crate::lock;
use crate::store::{StoreError, Stored};

/// It covers the tables, the encoding of all in them, and how the compiler numbers the parts of a program.
const FORMAT: i64 = 1;
/// "Mill"
const APPLICATION_ID: i64 = 0x4d69_6c6c;
const IDLE_READERS: usize = 4;
/// Only another program, such as one that makes a backup, can keep the file busy.
const PATIENCE: Duration = Duration::from_secs(5);
const PREPARED_STATEMENTS: usize = 64;

const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -32768;
    PRAGMA wal_autocheckpoint = 4096;
    PRAGMA journal_size_limit = 33554432;";

/// Its parts are dropped in this order, so that the writer closes last and folds the log into the file.
pub(super) struct Database {
    file: PathBuf,
    readers: Mutex<Vec<Connection>>,
    pub(super) writer: Writer,
    _lock: File,
}

impl Database {
    pub(super) fn open(file: &Path) -> Stored<Self> {
        Self::with_lock(file, take_lock(file)?)
    }

    /// A file that has appeared meanwhile is another host's, even if that has stopped.
    pub(super) fn create(file: &Path) -> Stored<Self> {
        let folder = file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(|cause| failure(file, cause))?;
        let lock = take_lock(file)?;
        if file.metadata().is_ok_and(|found| found.len() > 0) {
            return Err(StoreError::InUse(file.display().to_string()));
        }
        let database = Self::with_lock(file, lock).inspect_err(|_| drop(fs::remove_file(file)))?;
        // SQLite syncs the folder, but not those above it. Windows cannot open one, and needs no sync.
        let above = std::path::absolute(folder).map_err(|cause| failure(file, cause))?;
        above.ancestors().filter_map(|folder| File::open(folder).ok()).for_each(|it| drop(it.sync_all()));
        Ok(database)
    }

    fn with_lock(file: &Path, lock: File) -> Stored<Self> {
        let is_new = !file.exists() || is_blank(file)?;
        let prepared = connect(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)
            .and_then(|connection| prepare(connection, is_new));
        let writer = Writer::start(prepared.map_err(|cause| failure(file, cause))?, file)?;
        Ok(Self { file: file.into(), readers: Mutex::default(), writer, _lock: lock })
    }

    /// Moves all in the log into the file, which is then the whole store.
    pub(super) fn fold_log(&self) -> Stored<()> {
        let folded = connect(&self.file, OpenFlags::SQLITE_OPEN_READ_WRITE)
            .and_then(|connection| fold_log(&connection));
        folded.map_err(|cause| {
            failure(&self.file, format_args!("{cause}, so part of it stays in the -wal file"))
        })
    }

    pub(super) fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = lock(&self.readers).pop();
        let reader = idle.map_or_else(|| connect(&self.file, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        let outcome = query(&reader);
        let mut readers = lock(&self.readers);
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
        outcome
    }
}

/// The system gives it up when the program ends, however that happens.
fn take_lock(file: &Path) -> Stored<File> {
    let lock = File::options().create(true).truncate(false).write(true).open(file.with_extension("lock"));
    let lock = lock.map_err(|cause| failure(file, cause))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(StoreError::InUse(file.display().to_string())),
        Err(TryLockError::Error(cause)) => Err(failure(file, cause)),
    }
}

/// Whether a crash left it without tables. It only reads, so that a file which is refused stays as it is.
fn is_blank(file: &Path) -> Stored<bool> {
    let header = connect(file, OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(|connection| {
        let query =
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        connection.query_one(query, [], |row| <(i64, i64, i64)>::try_from(row))
    });
    let place = file.display().to_string();
    match header {
        Ok((0, 0, 0)) => Ok(true),
        Ok((APPLICATION_ID, FORMAT, _)) => Ok(false),
        Ok((APPLICATION_ID, found, _)) => Err(StoreError::UnknownFormat { place, found, known: FORMAT }),
        Err(cause) if cause.sqlite_error_code() != Some(ErrorCode::NotADatabase) => Err(failure(file, cause)),
        _ => Err(StoreError::Foreign(place)),
    }
}

fn connect(file: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(file, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    Ok(connection)
}

fn prepare(mut connection: Connection, is_new: bool) -> rusqlite::Result<Connection> {
    connection.execute_batch(WRITER_SETTINGS)?;
    if is_new {
        let transaction = connection.transaction()?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
        transaction.commit()?;
    }
    Ok(connection)
}
