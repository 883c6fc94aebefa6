//! How fetches and their times are stored. There can be millions, so they are postcard and not JSON.

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Result;
use super::records::{Record, numbered_slot};
use crate::model::{ColumnSet, Counts, EmptyRun, Fetch, FetchKind, TrackerId, User, Version};

/// The order of the fields is part of the session format.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FetchRecord {
    number: u32,
    kind: FetchKind,
    fetched_at: Nanoseconds,
    note: Option<String>,
    first_version: u32,
    end_version: u32,
    read_ahead_from: u32,
    rows: u64,
    whole: bool,
    missed: u64,
    /// A cache, valid while `counted_under` is the tracker's compared columns.
    counts: Counts,
    counted_under: Option<ColumnSet>,
    new_user: Option<User>,
    /// Its first number, first time and step.
    run: Option<(u32, Nanoseconds, u32)>,
}

/// Since 1970. By itself, it is a record of `rounds`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Nanoseconds(i64);

macro_rules! postcard_record {
    ($record:ty, $table:literal) => {
        impl Record for $record {
            const TABLE: &'static str = $table;

            fn encode(&self) -> Vec<u8> {
                postcard::to_extend(self, Vec::new()).expect("a record has no sequence of unknown length")
            }

            fn decode(bytes: &[u8]) -> Option<Self> {
                postcard::from_bytes(bytes).ok()
            }
        }
    };
}

postcard_record!(FetchRecord, "fetches");
postcard_record!(Nanoseconds, "rounds");

impl From<Timestamp> for Nanoseconds {
    fn from(time: Timestamp) -> Self {
        Self(i64::try_from(time.as_nanosecond()).unwrap_or(i64::MAX))
    }
}

impl From<Nanoseconds> for Timestamp {
    fn from(Nanoseconds(count): Nanoseconds) -> Self {
        Self::new(count / 1_000_000_000, (count % 1_000_000_000) as i32).expect("64 bits span only six centuries")
    }
}

impl FetchRecord {
    /// `compared` is what the fetch's counts were made under.
    pub fn store(connection: &Connection, tracker: TrackerId, fetch: &Fetch, compared: &ColumnSet) -> Result<()> {
        let record = Self {
            number: fetch.number,
            kind: fetch.kind,
            fetched_at: fetch.fetched_at.into(),
            note: fetch.note.clone(),
            first_version: fetch.versions.start.0,
            end_version: fetch.versions.end.0,
            read_ahead_from: fetch.read_ahead_from.0,
            rows: fetch.rows,
            whole: fetch.whole,
            missed: fetch.missed,
            counts: fetch.counts,
            counted_under: (fetch.counts.updated + fetch.counts.unchanged > 0).then(|| compared.clone()),
            new_user: fetch.new_user.clone(),
            run: fetch.run.map(|run| (run.first_number, run.first_at.into(), run.step)),
        };
        record.save(connection, numbered_slot(tracker, fetch.first_number()))
    }

    pub fn is_counted_under(&self, compared: &ColumnSet) -> bool {
        self.counted_under.as_ref().is_none_or(|counted_under| counted_under == compared)
    }

    pub fn into_fetch(self) -> Fetch {
        let run = |(first_number, at, step): (_, Nanoseconds, _)| EmptyRun { first_number, first_at: at.into(), step };
        Fetch {
            number: self.number,
            kind: self.kind,
            fetched_at: self.fetched_at.into(),
            note: self.note,
            counts: self.counts,
            missed: self.missed,
            rows: self.rows,
            whole: self.whole,
            versions: Version(self.first_version)..Version(self.end_version),
            read_ahead_from: Version(self.read_ahead_from),
            new_user: self.new_user,
            run: self.run.map(run),
        }
    }
}
