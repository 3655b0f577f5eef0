//! The statements for each kind of read.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use pipelet_api::Text;
use rusqlite::types::Type;
use rusqlite::{Error, OptionalExtension, Params, Result, Row, ToSql};

use super::{Sqlite, from_millis};
use crate::interpreter::RequestId;
use crate::store::*;

const HIGHEST: u64 = i64::MAX as u64;

impl Sqlite {
    fn one<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Stored<Option<T>> {
        self.read(|db| db.prepare_cached(query)?.query_row(values, read).optional())
    }

    fn all<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Stored<Vec<T>> {
        self.read(|db| db.prepare_cached(query)?.query_map(values, read)?.collect())
    }

    /// A page of the rows whose `column` is `owner`, by their time and then their ID.
    fn due(
        &self,
        table: &str,
        (column, owner): (&str, impl ToSql),
        (time, id): (Timestamp, u64),
        until: Timestamp,
        limit: usize,
    ) -> Stored<Vec<(Timestamp, u64)>> {
        // SQLite would not seek by the ID in a comparison of pairs, and many may be due at one time.
        let rows = format!("SELECT due, id FROM {table} WHERE {column} = ?1");
        let query = format!(
            "{rows} AND due = ?2 AND id > ?3 UNION ALL {rows} AND due > ?2 AND due <= ?4 ORDER BY 1, 2 LIMIT ?5"
        );
        let values = (owner, time.as_millisecond(), id, until.as_millisecond(), limit);
        self.all(&query, values, |row| Ok((from_millis(row.get(0)?), row.get(1)?)))
    }

    fn number(&self, query: &str, values: impl Params) -> Stored<u64> {
        self.one(query, values, |row| row.get(0)).map(Option::unwrap_or_default)
    }

    pub(super) fn highest_instance(&self) -> Stored<InstanceId> {
        self.number(
            "SELECT max(last_deleted_instance, ifnull((SELECT max(id) FROM instances), 0)) FROM store",
            [],
        )
    }
}

impl Store for Sqlite {
    fn commit(&self, change: Change, then: Committed) {
        match self.created() {
            Ok(database) => database.writer.submit(change, then),
            Err(error) => then(Err(error)),
        }
    }

    fn close(&self) -> Stored<()> {
        self.database.get().map_or(Ok(()), |database| database.fold_log())
    }

    fn new_instance_id(&self) -> Stored<InstanceId> {
        Ok(self.last_instance.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn instance(&self, id: InstanceId) -> Stored<Option<(InstanceRow, Vec<u8>)>> {
        let read = |row: &Row| Ok((instance_row(row)?, row.get(11)?));
        self.one("SELECT * FROM instances WHERE id = ?", [id.min(HIGHEST)], read)
    }

    fn instances(&self, filter: &InstanceFilter) -> Stored<Vec<InstanceRow>> {
        let list = |numbers: Vec<u32>| Vec::from_iter(numbers.iter().map(u32::to_string)).join(", ");
        let versions = match &filter.versions[..] {
            [] => "SELECT id FROM versions".into(),
            some => list(some.into()),
        };
        let states = if filter.states.is_empty() { &InstanceState::ALL[..] } else { &filter.states };
        let states = list(states.iter().map(|state| *state as u32).collect());
        // Each way reads no more than a page of each version and state, however many instances there are.
        let source = match filter.key {
            Some(_) => "instances NOT INDEXED WHERE id IN (SELECT instance FROM keys WHERE value = ?3)",
            None => "instances INDEXED BY instances_by_state WHERE ?3 IS NULL",
        };
        let query = format!(
            "SELECT id, revision, version, state, fault, keys, started, changed, due, cleaned, has_work
                FROM instances WHERE id IN
                (SELECT id FROM {source} AND version IN ({versions}) AND state IN ({states}) AND id < ?1
                    ORDER BY id DESC LIMIT ?2)
                ORDER BY id DESC"
        );
        let before = filter.before.unwrap_or(HIGHEST).min(HIGHEST);
        self.all(&query, (before, filter.limit, filter.key.as_deref()), instance_row)
    }

    fn count(&self, version: VersionId, state: InstanceState, most: u64) -> Stored<u64> {
        let query = "SELECT count(*) FROM (SELECT 1 FROM instances WHERE version = ? AND state = ? LIMIT ?)";
        self.number(query, (version, state as u8, most.min(HIGHEST)))
    }

    fn due_instances(
        &self,
        version: VersionId,
        after: (Timestamp, InstanceId),
        until: Timestamp,
        limit: usize,
    ) -> Stored<Vec<(Timestamp, InstanceId)>> {
        self.due("instances", ("version", version), after, until, limit)
    }

    fn busy_instances(&self, version: VersionId, after: InstanceId, limit: usize) -> Stored<Vec<InstanceId>> {
        let query = "SELECT id FROM instances INDEXED BY instances_at_work
            WHERE has_work AND version = ? AND id > ? ORDER BY id LIMIT ?";
        self.all(query, (version, after, limit), |row| row.get(0))
    }

    fn history(&self, id: InstanceId) -> Stored<Vec<Vec<u8>>> {
        self.all("SELECT entries FROM history WHERE instance = ? ORDER BY last", [id], |row| row.get(0))
    }

    fn holder(&self, process: &str, key: &KeyRow) -> Stored<Option<Holder>> {
        let query = "SELECT id, state, fault, length(content) FROM keys CROSS JOIN instances ON id = instance
            WHERE value = ? AND process = ? AND name = ? AND former = 0";
        self.one(query, [&*key.values, process, &*key.set], |row| {
            Ok(Holder { id: row.get(0)?, state: state(row, 1)?, fault: row.get(2)?, size: row.get(3)? })
        })
    }

    fn listener(&self, process: &str, operation: &str, after: InstanceId) -> Stored<Option<InstanceId>> {
        let query = "SELECT instance FROM listeners WHERE process = ? AND operation = ? AND instance > ?
            ORDER BY instance LIMIT 1";
        self.one(query, (process, operation, after), |row| row.get(0))
    }

    fn letter(&self, id: RequestId) -> Stored<Option<(LetterRow, Vec<u8>)>> {
        let read = |row: &Row| Ok((letter_row(row)?, row.get(10)?));
        self.one("SELECT * FROM letters WHERE id = ?", [id.0.min(HIGHEST)], read)
    }

    fn dead_letters(
        &self,
        process: Option<&str>,
        before: Option<RequestId>,
        limit: usize,
    ) -> Stored<Vec<LetterRow>> {
        let query = format!(
            "SELECT id, revision, process, operation, keys, instance, arrived, changed, due, reason FROM letters
                WHERE {} AND id < ?2 ORDER BY id DESC LIMIT ?3",
            dead_of(process)
        );
        self.all(&query, (process, before.map_or(HIGHEST, |id| id.0.min(HIGHEST)), limit), letter_row)
    }

    fn count_dead_letters(&self, process: Option<&str>) -> Stored<u64> {
        self.number(&format!("SELECT count(*) FROM letters WHERE {}", dead_of(process)), [process])
    }

    fn due_letters(
        &self,
        process: &str,
        (time, id): (Timestamp, RequestId),
        until: Timestamp,
        limit: usize,
    ) -> Stored<Vec<(Timestamp, RequestId)>> {
        let due = self.due("letters", ("process", process), (time, id.0), until, limit)?;
        Ok(due.into_iter().map(|(time, id)| (time, RequestId(id))).collect())
    }

    fn letters_awaiting(&self, process: &str, key: &KeyRow, limit: usize) -> Stored<Vec<RequestId>> {
        let query =
            "SELECT letter FROM awaited WHERE process = ? AND name = ? AND value = ? ORDER BY letter LIMIT ?";
        self.all(query, (process, &*key.set, &*key.values, HIGHEST.min(limit as u64)), |row| {
            row.get(0).map(RequestId)
        })
    }

    fn letters_in(&self, process: &str, instance: InstanceId) -> Stored<Vec<RequestId>> {
        let query = "SELECT id FROM letters WHERE process = ? AND due = -1 AND instance = ?";
        self.all(query, (process, instance), |row| row.get(0).map(RequestId))
    }

    fn processes_with_letters(&self) -> Stored<Vec<Text>> {
        self.all("SELECT DISTINCT process FROM letters", [], |row| text(row, 0))
    }

    fn receipt(&self, process: &str, key: &str) -> Stored<Option<ReceiptRow>> {
        self.one("SELECT digest, answer FROM receipts WHERE process = ? AND key = ?", [process, key], |row| {
            Ok(ReceiptRow { digest: row.get(0)?, answer: row.get(1)? })
        })
    }

    fn chunk(&self, blob: BlobId, number: u64) -> Stored<Option<Vec<u8>>> {
        self.one("SELECT bytes FROM chunks WHERE blob = ? AND number = ?", (blob, number), |row| row.get(0))
    }

    fn has_expired(&self, now: Timestamp) -> Stored<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM receipts WHERE expires <= ?1)
            OR EXISTS (SELECT 1 FROM expiring_blobs WHERE expires <= ?1)";
        Ok(self.number(query, [now.as_millisecond()])? > 0)
    }

    fn versions(&self) -> Stored<Vec<VersionRow>> {
        self.all("SELECT id, process, number, digest, deployed FROM versions ORDER BY id", [], |row| {
            let (id, process, deployed) = (row.get(0)?, text(row, 1)?, from_millis(row.get(4)?));
            Ok(VersionRow { id, process, number: row.get(2)?, digest: row.get(3)?, deployed })
        })
    }

    fn definition(&self, version: VersionId) -> Stored<Option<Vec<u8>>> {
        self.one("SELECT content FROM versions WHERE id = ?", [version], |row| row.get(0))
    }

    fn choices(&self) -> Stored<Vec<Choice>> {
        self.all("SELECT * FROM choices", [], |row| {
            let (process, made) = (text(row, 0)?, from_millis(row.get(3)?));
            Ok(Choice {
                process,
                version: row.get(1)?,
                overrides: row.get(2)?,
                made,
                had_token: row.get(4)?,
                is_retired: row.get(5)?,
            })
        })
    }
}

fn dead_of(process: Option<&str>) -> &'static str {
    if process.is_some() { "due IS NULL AND process = ?1" } else { "due IS NULL AND ?1 IS NULL" }
}

fn text(row: &Row, column: usize) -> Result<Text> {
    Ok(row.get_ref(column)?.as_str()?.into())
}

fn state(row: &Row, column: usize) -> Result<InstanceState> {
    let number: i64 = row.get(column)?;
    let known = InstanceState::ALL.into_iter().find(|state| *state as i64 == number);
    known.ok_or(Error::IntegralValueOutOfRange(column, number))
}

fn keys(row: &Row, column: usize) -> Result<Vec<KeyRow>> {
    decode("keys", row.get_ref(column)?.as_blob()?)
        .map_err(|cause| Error::FromSqlConversionFailure(column, Type::Blob, cause.into()))
}

fn instance_row(row: &Row) -> Result<InstanceRow> {
    Ok(InstanceRow {
        id: row.get(0)?,
        revision: row.get(1)?,
        version: row.get(2)?,
        state: state(row, 3)?,
        fault: row.get(4)?,
        keys: keys(row, 5)?,
        started: from_millis(row.get(6)?),
        changed: from_millis(row.get(7)?),
        due: row.get::<_, Option<i64>>(8)?.map(from_millis),
        cleaned: row.get(9)?,
        has_work: row.get(10)?,
    })
}

fn letter_row(row: &Row) -> Result<LetterRow> {
    Ok(LetterRow {
        id: RequestId(row.get(0)?),
        revision: row.get(1)?,
        process: text(row, 2)?,
        operation: text(row, 3)?,
        keys: keys(row, 4)?,
        instance: row.get(5)?,
        arrived: from_millis(row.get(6)?),
        changed: from_millis(row.get(7)?),
        fate: match row.get(8)? {
            None => Fate::Dead(row.get(9)?),
            Some(-1) => Fate::Buffered,
            Some(0) => Fate::Loose,
            Some(until) => Fate::Early(from_millis(until)),
        },
    })
}
