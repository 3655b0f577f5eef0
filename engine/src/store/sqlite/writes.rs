//! The statements for each kind of write.

use rusqlite::{Connection, Params, params};

use crate::store::{Fate, InstanceRow, KeyRow, LetterRow, Write, encode};

/// How many receipts and chunks one purge deletes, so that it holds up no message for long.
const PURGED_RECEIPTS: u32 = 4096;
const PURGED_CHUNKS: u32 = 256;

pub(super) enum Refusal {
    Conflict,
    Failed(rusqlite::Error),
}

type Written = Result<(), Refusal>;

fn count(connection: &Connection, statement: &str, values: impl Params) -> Result<usize, Refusal> {
    connection.prepare_cached(statement).and_then(|mut it| it.execute(values)).map_err(Refusal::Failed)
}

fn run(connection: &Connection, statement: &str, values: impl Params) -> Written {
    count(connection, statement, values).map(drop)
}

/// It is a conflict if the statement changes no row.
fn insist(connection: &Connection, statement: &str, values: impl Params) -> Written {
    if count(connection, statement, values)? == 0 { Err(Refusal::Conflict) } else { Ok(()) }
}

pub(super) fn apply(db: &Connection, write: &Write) -> Written {
    match write {
        Write::PutInstance(row, content) => put_instance(db, row, content),
        Write::DeleteInstance { id, revision } => {
            insist(db, "DELETE FROM instances WHERE id = ? AND revision = ?", [id, revision])?;
            run(db, "UPDATE store SET last_deleted_instance = ?1 WHERE last_deleted_instance < ?1", [id])
        }
        Write::Claim { process, key: KeyRow { set, values }, instance, from } => {
            let (values, process, set) = (&**values, &**process, &**set);
            if let Some(from) = from {
                let give_way = "UPDATE keys SET former = instance
                    WHERE value = ? AND process = ? AND name = ? AND former = 0 AND instance = ?";
                run(db, give_way, (values, process, set, from))?;
            }
            insist(db, "INSERT OR IGNORE INTO keys VALUES (?, ?, ?, 0, ?)", (values, process, set, instance))
        }
        Write::Release { process, key, instance } => run(
            db,
            "DELETE FROM keys WHERE value = ? AND process = ? AND name = ? AND former IN (0, ?4) AND instance = ?4",
            (&*key.values, &**process, &*key.set, instance),
        ),
        Write::Listen { process, operation, instance, listens } => {
            let statement = if *listens {
                "INSERT OR IGNORE INTO listeners VALUES (?, ?, ?)"
            } else {
                "DELETE FROM listeners WHERE process = ? AND operation = ? AND instance = ?"
            };
            run(db, statement, (&**process, &**operation, instance))
        }
        Write::AddHistory { instance, end, entries } => {
            insist(db, "INSERT OR IGNORE INTO history VALUES (?, ?, ?)", (instance, end, entries))
        }
        Write::TrimHistory { instance, end } => {
            run(db, "DELETE FROM history WHERE instance = ? AND last <= ?", [instance, end])
        }
        Write::PutLetter { row, content, awaits } => put_letter(db, row, content, awaits),
        Write::DeleteLetter { id, revision } => delete_letter(db, id.0, *revision),
        Write::AddReceipt { process, key, row, expires } => insist(
            db,
            "INSERT OR IGNORE INTO receipts VALUES (?, ?, ?, ?, ?)",
            (&**process, &**key, row.digest, expires.as_millisecond(), &row.answer),
        ),
        Write::AnswerReceipt { process, key, answer, expires } => run(
            db,
            "UPDATE receipts SET answer = ?, expires = ? WHERE process = ? AND key = ?",
            (answer, expires.as_millisecond(), &**process, &**key),
        ),
        Write::DeleteReceipt { process, key } => {
            run(db, "DELETE FROM receipts WHERE process = ? AND key = ?", [&**process, &**key])
        }
        Write::AddChunk { blob, number, bytes } => {
            insist(db, "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)", (blob, number, bytes))
        }
        Write::ExpireBlob { blob, at: Some(at) } => {
            run(db, "INSERT OR REPLACE INTO expiring_blobs VALUES (?, ?)", (blob, at.as_millisecond()))
        }
        Write::ExpireBlob { blob, at: None } => run(db, "DELETE FROM expiring_blobs WHERE blob = ?", [blob]),
        Write::RenewBlob { blob, until } => run(
            db,
            "UPDATE expiring_blobs SET expires = ?1 WHERE blob = ?2 AND expires < ?1",
            (until.as_millisecond(), blob),
        ),
        Write::AddVersion(row, content) => insist(
            db,
            "INSERT OR IGNORE INTO versions VALUES (?, ?, ?, ?, ?, ?)",
            (row.id, &*row.process, row.number, row.digest, row.deployed.as_millisecond(), content),
        ),
        Write::PutChoice(choice) => run(
            db,
            "INSERT OR REPLACE INTO choices VALUES (?, ?, ?, ?, ?, ?)",
            (
                &*choice.process,
                choice.version,
                choice.overrides,
                choice.made.as_millisecond(),
                choice.had_token,
                choice.is_retired,
            ),
        ),
        Write::DeleteChoice { process } => run(db, "DELETE FROM choices WHERE process = ?", [&**process]),
        Write::Purge(now) => purge(db, now.as_millisecond()),
    }
}

fn put_instance(db: &Connection, row: &InstanceRow, content: &[u8]) -> Written {
    let statement = if row.revision == 1 {
        "INSERT OR IGNORE INTO instances VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    } else {
        "UPDATE instances SET revision = ?2, state = ?4, fault = ?5, keys = ?6, changed = ?8, due = ?9,
            cleaned = ?10, has_work = ?11, content = ?12 WHERE id = ?1 AND revision = ?2 - 1"
    };
    let values = params![
        row.id,
        row.revision,
        row.version,
        row.state as u8,
        row.fault,
        encode(&row.keys),
        row.started.as_millisecond(),
        row.changed.as_millisecond(),
        row.due.map(|due| due.as_millisecond()),
        row.cleaned,
        row.has_work,
        content
    ];
    insist(db, statement, values)
}

fn put_letter(db: &Connection, row: &LetterRow, content: &[u8], awaits: &[KeyRow]) -> Written {
    if row.revision > 1 {
        delete_letter(db, row.id.0, row.revision - 1)?;
    }
    let (due, reason) = match &row.fate {
        Fate::Buffered => (Some(-1), None),
        Fate::Loose => (Some(0), None),
        Fate::Early(until) => (Some(until.as_millisecond()), None),
        Fate::Dead(reason) => (None, Some(reason)),
    };
    let values = params![
        row.id.0,
        row.revision,
        &*row.process,
        &*row.operation,
        encode(&row.keys),
        row.instance,
        row.arrived.as_millisecond(),
        row.changed.as_millisecond(),
        due,
        reason,
        content
    ];
    insist(db, "INSERT OR IGNORE INTO letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    awaits.iter().try_for_each(|key| {
        run(db, "INSERT INTO awaited VALUES (?, ?, ?, ?)", (row.id.0, &*row.process, &*key.set, &*key.values))
    })
}

fn delete_letter(db: &Connection, id: u64, revision: u64) -> Written {
    insist(db, "DELETE FROM letters WHERE id = ? AND revision = ?", [id, revision])?;
    run(db, "DELETE FROM awaited WHERE letter = ?", [id])
}

fn purge(db: &Connection, now: i64) -> Written {
    let receipts =
        "DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts WHERE expires <= ? LIMIT ?)";
    run(db, receipts, (now, PURGED_RECEIPTS))?;
    let chunks = "DELETE FROM chunks WHERE rowid IN
        (SELECT chunks.rowid FROM expiring_blobs CROSS JOIN chunks USING (blob) WHERE expires <= ? LIMIT ?)";
    run(db, chunks, (now, PURGED_CHUNKS))?;
    let blobs = "DELETE FROM expiring_blobs
        WHERE expires <= ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.blob = expiring_blobs.blob)";
    run(db, blobs, [now])
}
