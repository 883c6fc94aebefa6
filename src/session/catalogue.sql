-- What gives the rows their meaning, in format 2. Each record ends in a checksum, and is rewritten by itself.

-- One record, at slot 0.
CREATE TABLE session (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- In these two, slot is the tracker's id. They are apart because every fetch rewrites the position.
CREATE TABLE trackers (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;
CREATE TABLE positions (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- slot is tracker * 2^32 + the number of a fetch, or of the first in a run of empty ones.
-- A record here is what publishes a fetch: later versions are staged, and count for nothing.
CREATE TABLE fetches (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- slot is tracker * 2^32 + a count from 0.
CREATE TABLE failures (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- The time of each fetch. slot is its number.
CREATE TABLE rounds (slot INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- Whatever else a session remembers, by name.
CREATE TABLE documents (name TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
