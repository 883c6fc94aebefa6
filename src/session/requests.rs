//! The log of each fetch's requests.

use super::encoding::{Json, json_column};
use super::{Result, Session};
use crate::model::{Exchange, TrackerId};

impl Session {
    /// A fetch's requests in the order in which they ended, retried ones included. Of empty fetches, only the latest
    /// has any.
    pub fn requests(&self, tracker: TrackerId, fetch: u32) -> Result<Vec<Exchange>> {
        self.reading(|| {
            let position = self.position(tracker)?;
            let is_latest = self.latest_fetch(tracker, &position)?.is_some_and(|latest| latest.number == fetch);
            if is_latest && !position.last_requests.is_empty() {
                return Ok(position.last_requests);
            }
            let statement = "SELECT * FROM requests WHERE tracker = ? AND fetch = ? ORDER BY rowid";
            let mut query = self.connection.prepare_cached(statement)?;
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
        })
    }

    /// They belong to no fetch until [`Session::number_staged_requests`].
    pub(super) fn stage_requests(&self, tracker: TrackerId, exchanges: &[Exchange]) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT INTO requests VALUES (?, -1, ?, ?, ?, ?, ?, ?)")?;
        for Exchange { url, status, sent_at, millis, bytes, request_id } in exchanges {
            insert.execute((tracker.0, url, status, Json(sent_at), millis, bytes, request_id))?;
        }
        Ok(())
    }

    pub(super) fn number_staged_requests(&self, tracker: TrackerId, fetch: u32) -> Result<()> {
        let statement = "UPDATE requests SET fetch = ? WHERE tracker = ? AND fetch = -1";
        self.connection.prepare_cached(statement)?.execute((fetch, tracker.0))?;
        Ok(())
    }

    pub(super) fn delete_staged_requests(&self, tracker: TrackerId) -> Result<()> {
        self.connection
            .prepare_cached("DELETE FROM requests WHERE tracker = ? AND fetch = -1")?
            .execute([tracker.0])?;
        Ok(())
    }
}
