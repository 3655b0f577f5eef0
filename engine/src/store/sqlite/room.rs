//! Keeps the store from filling its disk to the last byte.
//!
//! A commit goes to the log, and only later to the file. If the log took all the room that the file
//! needs for that, nothing could be written any more, and so nothing could be deleted either.

use std::path::Path;

use rusqlite::Connection;

/// No one change comes near it.
const PLENTY_BYTES: u64 = 4 << 30;
/// What is left for changes that add no page, such as deletions.
const RESERVE_BYTES: u64 = 512 << 10;
const MOST_PAGES: u64 = u32::MAX as u64 - 1;

#[derive(Default)]
pub(super) struct Room {
    is_short: bool,
}

impl Room {
    /// Before each transaction. It can then add only the pages that fit both in the log and in the file.
    pub(super) fn allot(&mut self, connection: &Connection, file: &Path) -> rusqlite::Result<()> {
        let free = || fs4::available_space(file).unwrap_or(PLENTY_BYTES);
        let was_short = std::mem::replace(&mut self.is_short, free() < PLENTY_BYTES);
        if !self.is_short {
            return if was_short {
                connection.pragma_update(None, "max_page_count", MOST_PAGES)
            } else {
                Ok(())
            };
        }
        let mut sizes = connection.prepare_cached("SELECT * FROM pragma_page_count, pragma_page_size")?;
        let (pages, page_size) = sizes.query_one([], |row| <(u64, u64)>::try_from(row))?;
        let unwritten = || (pages * page_size).saturating_sub(file.metadata().map_or(0, |found| found.len()));
        let spare = || free().saturating_sub(unwritten() + RESERVE_BYTES);
        if spare() < unwritten().max(RESERVE_BYTES) {
            // If it fails, the log may still have room.
            drop(fold_log(connection));
        }
        connection.pragma_update(None, "max_page_count", pages + spare() / 2 / page_size)
    }
}

/// Moves all in the log into the file, and gives the log's room back.
pub(super) fn fold_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}
