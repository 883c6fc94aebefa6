-- The rows of a session, the same in formats 1 and 2. docs/session-format.md describes the blobs.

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
