-- Format 1. docs/session-format.md describes the blobs.
CREATE TABLE session (
    environment TEXT NOT NULL,
    demo        INTEGER NOT NULL,
    -- Of the two columns above, trackers and fetches.
    checksum    INTEGER NOT NULL
) STRICT;

CREATE TABLE trackers (
    id             INTEGER PRIMARY KEY,
    name           TEXT NOT NULL UNIQUE,
    layout         TEXT NOT NULL,
    mode           TEXT NOT NULL,
    compared       BLOB NOT NULL,
    paused         INTEGER NOT NULL,
    taken_by       TEXT NOT NULL,
    retention_days INTEGER NOT NULL,
    page_size      INTEGER NOT NULL,
    labels         INTEGER NOT NULL,
    -- Where an unfinished baseline goes on.
    bookmark       TEXT
) STRICT;

-- A row here is what publishes a fetch: versions past the last end_version are staged, and count for nothing.
CREATE TABLE fetches (
    tracker         INTEGER NOT NULL,
    number          INTEGER NOT NULL,
    kind            TEXT NOT NULL,
    fetched_at      TEXT NOT NULL,
    note            TEXT,
    first_version   INTEGER NOT NULL,
    end_version     INTEGER NOT NULL,
    read_ahead_from INTEGER NOT NULL,
    row_count       INTEGER NOT NULL,
    whole           INTEGER NOT NULL,
    missed          INTEGER NOT NULL,
    -- A cache, valid while counted_under equals the tracker's compared columns.
    counts          TEXT NOT NULL,
    counted_under   BLOB NOT NULL,
    cursor          TEXT NOT NULL,
    UNIQUE (tracker, number)
) STRICT;

-- In these two, slot is tracker * 2^32 + the first version in the blob.
CREATE TABLE row_blocks (slot INTEGER PRIMARY KEY, block BLOB NOT NULL) STRICT;
CREATE TABLE verdict_pages (slot INTEGER PRIMARY KEY, page BLOB NOT NULL) STRICT;

-- Each row's newest version, sorted by key, in buckets.
CREATE TABLE heads (
    tracker   INTEGER NOT NULL,
    first_key BLOB NOT NULL,
    bucket    BLOB NOT NULL,
    UNIQUE (tracker, first_key)
) STRICT;

-- The heads of the fetch in progress: one sorted run a page, in buckets. run is the slot of that page.
CREATE TABLE staged_heads (
    run    INTEGER NOT NULL,
    part   INTEGER NOT NULL,
    bucket BLOB NOT NULL,
    UNIQUE (run, part)
) STRICT;

CREATE TABLE requests (
    tracker    INTEGER NOT NULL,
    fetch      INTEGER NOT NULL,
    url        TEXT NOT NULL,
    status     INTEGER,
    sent_at    TEXT NOT NULL,
    millis     INTEGER NOT NULL,
    bytes      INTEGER NOT NULL,
    request_id TEXT
) STRICT;
CREATE INDEX requests_of_fetch ON requests (tracker, fetch);

-- Imported Service Bus and webhook messages. digest is of a message's content, whatever its formatting.
CREATE TABLE events (
    table_name TEXT NOT NULL,
    row_id     BLOB NOT NULL,
    digest     BLOB NOT NULL,
    event      TEXT NOT NULL,
    UNIQUE (table_name, row_id, digest)
) STRICT;
