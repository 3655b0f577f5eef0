//! The delta state in SQLite.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, Statement, Transaction, TransactionBehavior, params};

use super::entry::{Change, Entry, Holder, Kind, Role, Row};

/// It covers the tables and the recipes of the stamps.
pub const FORMAT: Format = (APPLICATION_ID, 1);
/// "MilD"
const APPLICATION_ID: i64 = 0x4d69_6c44;
/// Runs on other sources share the file, and each of their transactions is short.
const PATIENCE: Duration = Duration::from_secs(60);
const ENTRY: &str = "kind, record, delivered, settled, opened_as, owes_deletes";
const VALUES: &str = "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)";

pub type Format = (i64, i64);

pub struct Database(Connection);

impl Database {
    /// It sets up an empty file, and leaves any other as it is.
    pub fn open(file: &Path) -> Result<(Self, Format)> {
        let mut connection = Connection::open(file)?;
        connection.busy_timeout(PATIENCE)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if transaction.query_one("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.pragma_update(None, "application_id", FORMAT.0)?;
            transaction.pragma_update(None, "user_version", FORMAT.1)?;
        }
        let query = "SELECT * FROM pragma_application_id, pragma_user_version";
        let format = transaction.query_one(query, [], |row| row.try_into())?;
        transaction.commit()?;
        Ok((Self(connection), format))
    }

    /// Only one process may do this at a time.
    pub fn prepare(&self) -> Result<()> {
        self.0.execute_batch("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON; PRAGMA cache_size = -8192;")
    }

    pub fn source(&self, pipeline: &str, name: &str) -> Result<i64> {
        self.number("sources", "pipeline, name", params![pipeline, name])
    }

    pub fn root(&self, source: i64, path: &str) -> Result<i64> {
        self.number("roots", "source, path", params![source, path])
    }

    fn number(&self, table: &str, columns: &str, values: &[&dyn rusqlite::ToSql]) -> Result<i64> {
        let known = format!("SELECT number FROM {table} WHERE ({columns}) = (?1, ?2)");
        if let Some(number) = self.0.prepare_cached(&known)?.query_one(values, |row| row.get(0)).optional()? {
            return Ok(number);
        }
        self.0.execute(&format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES (?1, ?2)"), values)?;
        self.0.query_one(&known, values, |row| row.get(0))
    }

    pub fn roots(&self, source: i64) -> Result<Vec<(i64, String)>> {
        let mut query =
            self.0.prepare_cached("SELECT number, path FROM roots WHERE source = ?1 ORDER BY number DESC")?;
        query.query_map([source], |row| row.try_into())?.collect()
    }

    /// In the order of their IDs' bytes.
    pub fn children(&self, holder: &Holder) -> Result<Vec<(Box<str>, Option<Entry>)>> {
        let query =
            format!("SELECT {ENTRY}, id FROM items WHERE (source, root, holder) = (?1, ?2, ?3) ORDER BY id");
        let child = |row: &rusqlite::Row<'_>| Ok((row.get(6)?, Some(entry(row)?)));
        self.0
            .prepare_cached(&query)?
            .query_map(params![holder.source.number, holder.root, holder.id], child)?
            .collect()
    }

    pub fn child(&self, holder: &Holder, id: &str) -> Result<Option<Entry>> {
        let query = format!("SELECT {ENTRY} FROM items WHERE (source, root, holder, id) = (?1, ?2, ?3, ?4)");
        let key = params![holder.source.number, holder.root, holder.id, id];
        self.0.prepare_cached(&query)?.query_one(key, entry).optional()
    }

    /// The file that has this ID under any root, with the path of that root.
    pub fn namesake(&self, source: i64, id: &str) -> Result<Option<(Entry, String)>> {
        let query = format!(
            "SELECT {ENTRY}, path FROM items INDEXED BY documents JOIN roots ON number = root
             WHERE items.source = ?1 AND id = ?2 AND kind = 0"
        );
        self.0
            .prepare_cached(&query)?
            .query_one(params![source, id], |row| Ok((entry(row)?, row.get(6)?)))
            .optional()
    }

    /// Drops the stamps of one file at the root, or else of all, and of the members in them.
    pub fn unsettle(&mut self, source: i64, root: i64, file: Option<&str>) -> Result<()> {
        let which = if file.is_some() { "holder = '' AND id = ?3" } else { "?3 IS NULL" };
        let files = format!("source = ?1 AND root = ?2 AND {which}");
        let update = "UPDATE items SET delivered = NULL, settled = NULL";
        let members = format!(
            "WITH RECURSIVE compounds (id) AS (
                 SELECT id FROM items WHERE {files} AND opened_as NOT NULL
                 UNION SELECT items.id FROM compounds CROSS JOIN items
                 ON source = ?1 AND root = 0 AND holder = compounds.id AND opened_as NOT NULL)
             {update} WHERE source = ?1 AND root = 0 AND holder IN compounds"
        );
        let transaction = self.begin("NORMAL")?;
        for statement in [members, format!("{update} WHERE {files}")] {
            transaction.prepare_cached(&statement)?.execute(params![source, root, file])?;
        }
        transaction.commit()
    }

    /// It outlasts a kill, and is not worth a sync.
    pub fn write_ahead(&mut self, rows: &[Row]) -> Result<()> {
        let transaction = self.begin("NORMAL")?;
        let mut put = transaction.prepare_cached(&format!("INSERT INTO ahead {VALUES}"))?;
        rows.iter().try_for_each(|row| execute(&mut put, row))?;
        drop(put);
        transaction.commit()
    }

    /// All that any run has written ahead takes effect first.
    pub fn commit(&mut self, mut changes: Vec<Change>) -> Result<()> {
        const ROW: &str = "WHERE (source, root, holder, id) = (?1, ?2, ?3, ?4)";
        // Only changes to one ID depend on their order, and this one visits each page once.
        changes.sort_by(|left, right| left.row().id.cmp(&right.row().id));
        let transaction = self.begin("FULL")?;
        if transaction.prepare_cached("SELECT 1 FROM ahead")?.exists([])? {
            transaction.execute_batch(
                "REPLACE INTO items SELECT * FROM ahead ORDER BY id, rowid; DELETE FROM ahead",
            )?;
        }
        let mut put = transaction.prepare_cached(&format!("REPLACE INTO items {VALUES}"))?;
        let mut forget = transaction.prepare_cached(&format!("DELETE FROM items {ROW}"))?;
        let mut clear_debt =
            transaction.prepare_cached(&format!("UPDATE items SET owes_deletes = 0 {ROW}"))?;
        for change in changes {
            match change {
                Change::Put(row) => execute(&mut put, &row),
                Change::Forget(row) => execute(&mut forget, &row),
                Change::ClearDebt(row) => execute(&mut clear_debt, &row),
            }?;
        }
        drop((put, forget, clear_debt));
        transaction.commit()
    }

    fn begin(&mut self, synchronous: &str) -> Result<Transaction<'_>> {
        self.0.pragma_update(None, "synchronous", synchronous)?;
        self.0.transaction_with_behavior(TransactionBehavior::Immediate)
    }
}

/// With as many of the row's columns as the statement takes.
fn execute(statement: &mut Statement<'_>, Row { holder, id, entry }: &Row) -> Result<()> {
    let (kind, record) = (entry.kind as u8, entry.record as u8);
    let Entry { delivered, settled, opened_as, owes_deletes, .. } = entry;
    let values = params![
        holder.source.number,
        holder.root,
        holder.id,
        id,
        kind,
        record,
        delivered,
        settled,
        opened_as,
        owes_deletes
    ];
    statement.execute(&values[..statement.parameter_count()]).map(drop)
}

fn entry(row: &rusqlite::Row<'_>) -> Result<Entry> {
    fn one_of<T: Copy>(row: &rusqlite::Row<'_>, column: usize, all: [T; 3]) -> Result<T> {
        let number: u8 = row.get(column)?;
        all.get(usize::from(number))
            .copied()
            .ok_or(rusqlite::Error::IntegralValueOutOfRange(column, number.into()))
    }
    Ok(Entry {
        kind: one_of(row, 0, [Kind::Document, Kind::Folder, Kind::Mount])?,
        record: one_of(row, 1, [Role::Nothing, Role::Document, Role::Archive])?,
        delivered: row.get(2)?,
        settled: row.get(3)?,
        opened_as: row.get(4)?,
        owes_deletes: row.get(5)?,
    })
}
