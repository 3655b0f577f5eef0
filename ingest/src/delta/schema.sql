CREATE TABLE sources (
    number INTEGER PRIMARY KEY,
    pipeline TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (pipeline, name)
);

-- The folders that IDs start from.
CREATE TABLE roots (
    number INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    path TEXT NOT NULL,
    UNIQUE (source, path)
);

-- Folders, files and members, under the folder or compound that holds each. `Entry` describes the columns.
-- A folder's ID ends in a slash. A member has the root 0, since it moves with its compound.
CREATE TABLE items (
    source INTEGER NOT NULL,
    root INTEGER NOT NULL,
    holder TEXT NOT NULL,
    id TEXT NOT NULL,
    kind INTEGER NOT NULL,
    record INTEGER NOT NULL,
    delivered INTEGER,
    settled INTEGER,
    opened_as INTEGER,
    owes_deletes INTEGER NOT NULL,
    PRIMARY KEY (source, root, holder, id)
) WITHOUT ROWID;

-- An ID that turns up elsewhere takes its row along, and so cannot be deleted from its old place.
CREATE UNIQUE INDEX documents ON items (source, id) WHERE kind = 0;

-- Rows that are written ahead, until the next commit moves them to `items`. There, each small batch would rewrite many pages.
CREATE TABLE ahead AS SELECT * FROM items;
