//! Imported Service Bus and webhook messages.

use uuid::Uuid;

use super::encoding::{Json, json_column};
use super::{Result, Session, SessionError};
use crate::model::Event;

/// Adds events within the one transaction of [`Session::adding_events`].
pub struct EventWriter<'s>(rusqlite::CachedStatement<'s>);

impl EventWriter<'_> {
    /// Returns false where the row already has an event with this `digest`.
    pub fn add(&mut self, event: &Event, digest: &[u8]) -> Result<bool> {
        Ok(self.0.execute((&event.table, event.id.as_bytes(), digest, Json(event)))? > 0)
    }
}

impl Session {
    /// Keeps every event that `add` writes, or none of them if it fails.
    pub fn adding_events<T, E: From<SessionError>>(
        &self,
        add: impl FnOnce(&mut EventWriter<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.edit(|| {
            let insert =
                self.connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING");
            add(&mut EventWriter(insert.map_err(SessionError::from)?))
        })
    }

    /// One row's events, oldest first. `table` is a logical name.
    pub fn events_of(&self, table: &str, id: Uuid) -> Result<Vec<Event>> {
        let statement = "SELECT event FROM events WHERE table_name = ? AND row_id = ? ORDER BY rowid";
        let mut query = self.connection.prepare_cached(statement)?;
        let events = query.query_map((table, id.as_bytes()), |row| json_column(row, "event"))?;
        let mut events: Vec<Event> = events.collect::<rusqlite::Result<_>>()?;
        events.sort_by_key(|event| event.at);
        Ok(events)
    }

    pub fn has_events(&self, table: &str) -> Result<bool> {
        Ok(self.connection.prepare_cached("SELECT 1 FROM events WHERE table_name = ?")?.exists([table])?)
    }

    /// Visits a table's events in no particular order.
    pub fn for_each_event(&self, table: &str, mut visit: impl FnMut(Event)) -> Result<()> {
        // The plus keeps SQLite off the index, whose order would make every read a random one.
        let mut query = self.connection.prepare_cached("SELECT event FROM events WHERE +table_name = ?")?;
        for event in query.query_map([table], |row| json_column(row, "event"))? {
            visit(event?);
        }
        Ok(())
    }
}
