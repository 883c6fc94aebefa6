//! Reading a tracker's fetches and their requests.

use rusqlite::OptionalExtension;

use super::encoding::{Json, json_column};
use super::{Result, Session, SessionError};
use crate::model::{Counts, Cursor, Exchange, Fetch, History, Tracker, TrackerId, Version};

impl Session {
    /// The tracker's fetches, counted under `tracker.compared`, which need not be what is saved.
    pub fn history(&self, tracker: Tracker) -> Result<History> {
        self.reading(|| {
            let mut query = self.connection.prepare_cached(
                "SELECT number, kind, fetched_at, note, first_version, end_version, read_ahead_from, row_count, whole,
                        missed, counts, counted_under
                 FROM fetches WHERE tracker = ? ORDER BY number",
            )?;
            let mut rows = query.query([tracker.id.0])?;
            let mut fetches = Vec::new();
            while let Some(row) = rows.next()? {
                let mut fetch = read_fetch(row)?;
                if fetch.number as usize != fetches.len() {
                    return Err(SessionError::damaged("a fetch is missing"));
                }
                let movable = fetch.counts.updated + fetch.counts.unchanged;
                if movable > 0 && row.get::<_, Vec<u8>>("counted_under")? != tracker.compared.as_bytes() {
                    fetch.counts = self.count(&tracker, &fetch)?;
                }
                fetches.push(fetch);
            }
            let latest = "SELECT cursor FROM fetches WHERE tracker = ? ORDER BY number DESC LIMIT 1";
            let cursor = self.connection.query_row(latest, [tracker.id.0], |row| json_column(row, "cursor"));
            Ok(History { cursor: cursor.optional()?.unwrap_or(Cursor::Start), fetches, tracker })
        })
    }

    /// The histories of [`Session::select_trackers`].
    pub fn select_histories(&self, name: Option<&str>) -> Result<Vec<History>> {
        self.select_trackers(name)?.into_iter().map(|tracker| self.history(tracker)).collect()
    }

    /// The histories of all trackers, paused ones too.
    pub fn histories(&self) -> Result<Vec<History>> {
        self.trackers()?.into_iter().map(|tracker| self.history(tracker)).collect()
    }

    /// The fetch with this number, or the latest.
    pub fn select_fetch(history: &History, number: Option<u32>) -> Result<&Fetch> {
        let tracker = history.tracker.name.clone();
        let Some(latest) = history.latest() else { return Err(SessionError::Unfinished(tracker)) };
        let number = number.unwrap_or(latest.number);
        history.fetch(number).ok_or(SessionError::NoSuchFetch { tracker, number, latest: latest.number })
    }

    /// An empty note removes it.
    pub fn set_note(&self, tracker: TrackerId, fetch: u32, note: &str) -> Result<()> {
        let statement = "UPDATE fetches SET note = nullif(?, '') WHERE tracker = ? AND number = ?";
        self.write_one(statement, (note.trim(), tracker.0, fetch))
    }

    /// A fetch's requests in the order in which they ended, retried ones included.
    pub fn requests(&self, tracker: TrackerId, fetch: u32) -> Result<Vec<Exchange>> {
        let mut query =
            self.connection.prepare_cached("SELECT * FROM requests WHERE tracker = ? AND fetch = ? ORDER BY rowid")?;
        let exchanges = query.query_map((tracker.0, fetch), |row| {
            Ok(Exchange {
                url: row.get("url")?,
                status: row.get("status")?,
                sent_at: json_column(row, "sent_at")?,
                millis: row.get("millis")?,
                bytes: row.get("bytes")?,
                request_id: row.get("request_id")?,
            })
        })?;
        Ok(exchanges.collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn add_requests(&self, tracker: TrackerId, fetch: u32, exchanges: &[Exchange]) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        for Exchange { url, status, sent_at, millis, bytes, request_id } in exchanges {
            insert.execute((tracker.0, fetch, url, status, Json(sent_at), millis, bytes, request_id))?;
        }
        Ok(())
    }

    pub(super) fn cache_counts(&self, history: &History) -> Result<()> {
        let mut update = self
            .connection
            .prepare_cached("UPDATE fetches SET counts = ?, counted_under = ? WHERE tracker = ? AND number = ?")?;
        let Tracker { id, compared, .. } = &history.tracker;
        for fetch in history.fetches.iter().filter(|fetch| fetch.counts.total() > 0) {
            update.execute((Json(fetch.counts), compared.as_bytes(), id.0, fetch.number))?;
        }
        Ok(())
    }

    fn count(&self, tracker: &Tracker, fetch: &Fetch) -> Result<Counts> {
        let mut counts = Counts::default();
        self.for_each_verdict(tracker, &fetch.versions, |verdict| {
            counts[verdict.kind(&tracker.compared)] += u64::from(verdict.is_change());
        })?;
        Ok(counts)
    }
}

fn read_fetch(row: &rusqlite::Row<'_>) -> rusqlite::Result<Fetch> {
    Ok(Fetch {
        number: row.get("number")?,
        kind: json_column(row, "kind")?,
        fetched_at: json_column(row, "fetched_at")?,
        note: row.get("note")?,
        counts: json_column(row, "counts")?,
        missed: row.get::<_, u32>("missed")?.into(),
        rows: row.get::<_, u32>("row_count")?.into(),
        whole: row.get("whole")?,
        versions: Version(row.get("first_version")?)..Version(row.get("end_version")?),
        read_ahead_from: Version(row.get("read_ahead_from")?),
    })
}
