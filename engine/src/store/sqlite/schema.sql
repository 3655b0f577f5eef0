-- Times are milliseconds since 1970. Columns named `content`, `entries`, `keys` and `answer` are in postcard's encoding.

CREATE TABLE store (last_deleted_instance INTEGER NOT NULL) STRICT;
INSERT INTO store VALUES (0);

CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    process TEXT NOT NULL,
    number INTEGER NOT NULL,
    digest BLOB NOT NULL,
    deployed INTEGER NOT NULL,
    content BLOB NOT NULL
) STRICT;

CREATE TABLE choices (
    process TEXT PRIMARY KEY,
    version INTEGER,
    overrides BLOB,
    made INTEGER NOT NULL,
    had_token INTEGER NOT NULL,
    is_retired INTEGER NOT NULL
) STRICT;

CREATE TABLE instances (
    id INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    version INTEGER NOT NULL,
    state INTEGER NOT NULL,
    fault TEXT,
    keys BLOB NOT NULL,
    started INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    due INTEGER,
    cleaned INTEGER NOT NULL,
    has_work INTEGER NOT NULL,
    content BLOB NOT NULL
) STRICT;
CREATE INDEX instances_by_state ON instances (version, state);
CREATE INDEX instances_by_due ON instances (version, due) WHERE due IS NOT NULL;
CREATE INDEX instances_at_work ON instances (version) WHERE has_work;

-- `former` is 0 for the holder, and the instance's ID once that has given way. The value leads, for searches by it.
CREATE TABLE keys (
    value TEXT NOT NULL,
    process TEXT NOT NULL,
    name TEXT NOT NULL,
    former INTEGER NOT NULL,
    instance INTEGER NOT NULL,
    PRIMARY KEY (value, process, name, former)
) STRICT, WITHOUT ROWID;

CREATE TABLE listeners (
    process TEXT NOT NULL,
    operation TEXT NOT NULL,
    instance INTEGER NOT NULL,
    PRIMARY KEY (process, operation, instance)
) STRICT, WITHOUT ROWID;

CREATE TABLE history (
    instance INTEGER NOT NULL,
    last INTEGER NOT NULL,
    entries BLOB NOT NULL,
    PRIMARY KEY (instance, last)
) STRICT, WITHOUT ROWID;

-- A dead letter has a `reason`. For any other, `due` is -1 if it is buffered, 0 if it is loose, and else when it expires.
CREATE TABLE letters (
    id INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    process TEXT NOT NULL,
    operation TEXT NOT NULL,
    keys BLOB NOT NULL,
    instance INTEGER,
    arrived INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    due INTEGER,
    reason TEXT,
    content BLOB NOT NULL
) STRICT;
CREATE INDEX letters_by_due ON letters (process, due);

CREATE TABLE awaited (
    letter INTEGER NOT NULL,
    process TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL
) STRICT;
CREATE INDEX awaited_by_letter ON awaited (letter);
CREATE INDEX awaited_by_key ON awaited (process, name, value, letter);

CREATE TABLE receipts (
    process TEXT NOT NULL,
    key TEXT NOT NULL,
    digest BLOB NOT NULL,
    expires INTEGER NOT NULL,
    answer BLOB,
    UNIQUE (process, key)
) STRICT;
CREATE INDEX receipts_by_expiry ON receipts (expires);

CREATE TABLE chunks (blob BLOB NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (blob, number)) STRICT;

CREATE TABLE expiring_blobs (blob BLOB PRIMARY KEY, expires INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX blobs_by_expiry ON expiring_blobs (expires);
