//! Adding, finding and changing a session's trackers.

use std::sync::Arc;

use super::encoding::{Json, json_column};
use super::{Lease, Result, Session, SessionError};
use crate::model::{ColumnSet, Layout, Mode, Tracker, TrackerId, User, Version, names};

#[derive(Clone, Debug)]
pub struct NewTracker {
    pub layout: Layout,
    pub compared: ColumnSet,
    pub mode: Mode,
    pub taken_by: User,
    pub retention_days: u32,
    pub page_size: u32,
}

impl Session {
    /// In the order in which they were added.
    pub fn trackers(&self) -> Result<Vec<Tracker>> {
        let mut query = self.connection.prepare_cached("SELECT * FROM trackers ORDER BY id")?;
        Ok(query.query_map((), read_tracker)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn tracker(&self, id: TrackerId) -> Result<Tracker> {
        Ok(self.connection.query_row("SELECT * FROM trackers WHERE id = ?", [id.0], read_tracker)?)
    }

    /// The tracker with this name, or those of the table that it names. Without a name, all that are active.
    pub fn select_trackers(&self, name: Option<&str>) -> Result<Vec<Tracker>> {
        let all = self.trackers()?;
        let active = all.iter().filter(|tracker| !tracker.paused);
        let chosen: Vec<Tracker> = match name.map(|name| names::tidy(name).to_lowercase()) {
            None => active.cloned().collect(),
            Some(name) => match all.iter().find(|tracker| tracker.name.to_lowercase() == name) {
                Some(tracker) => vec![tracker.clone()],
                None => {
                    let tracks_it = |tracker: &&Tracker| names::is_named(&tracker.layout.table, &name);
                    active.filter(tracks_it).cloned().collect()
                }
            },
        };
        match name {
            _ if !chosen.is_empty() => Ok(chosen),
            Some(name) if !all.is_empty() => {
                let known = all.into_iter().map(|tracker| tracker.name).collect();
                Err(SessionError::NoSuchTracker { name: name.to_owned(), known })
            }
            _ => Err(SessionError::NoTracker),
        }
    }

    /// Adds a tracker named after its table: `account`, then `account-2`.
    pub fn add_tracker(&self, lease: &Lease, new: &NewTracker) -> Result<Tracker> {
        let _turn = lease.turn();
        let transaction = self.writing()?;
        let taken: Vec<String> = self.trackers()?.into_iter().map(|tracker| tracker.name).collect();
        let table = &new.layout.table.logical_name;
        let numbered = (2..).map(|number| format!("{table}-{number}"));
        let name = std::iter::once(table.clone()).chain(numbered).find(|name| !taken.contains(name));
        let tracker = transaction.query_row(
            "INSERT INTO trackers (name, layout, mode, compared, paused, taken_by, retention_days, page_size, labels)
             VALUES (?, ?, ?, ?, FALSE, ?, ?, ?, TRUE) RETURNING *",
            (
                name,
                Json(&new.layout),
                Json(new.mode),
                new.compared.as_bytes(),
                Json(&new.taken_by),
                new.retention_days,
                new.page_size,
            ),
            read_tracker,
        )?;
        self.start_key_index(tracker.id)?;
        Session::commit(transaction)?;
        Ok(tracker)
    }

    /// Removes a tracker whose baseline never finished. One with history stays.
    pub fn drop_unfinished(&self, lease: &Lease, id: TrackerId) -> Result<()> {
        let _turn = lease.turn();
        let transaction = self.writing()?;
        let unfinished = "DELETE FROM trackers WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM fetches WHERE tracker = ?1)";
        if transaction.execute(unfinished, [id.0])? > 0 {
            self.delete_staged(id, Version::FIRST, 0)?;
            transaction.execute("DELETE FROM heads WHERE tracker = ?", [id.0])?;
        }
        Session::commit(transaction)
    }

    /// Re-judges the tracker's whole history.
    pub fn set_compared(&self, id: TrackerId, compared: &ColumnSet) -> Result<()> {
        let transaction = self.writing()?;
        transaction.execute("UPDATE trackers SET compared = ? WHERE id = ?", (compared.as_bytes(), id.0))?;
        self.cache_counts(&self.history(self.tracker(id)?)?)?;
        Session::commit(transaction)?;
        self.checkpoint();
        Ok(())
    }

    /// Stops fetching and comparing the columns with these names, which the table has lost. Other names are passed
    /// over.
    pub fn drop_columns(&self, id: TrackerId, dropped: &[String]) -> Result<()> {
        if dropped.is_empty() {
            return Ok(());
        }
        let mut layout = Layout::clone(&self.tracker(id)?.layout);
        for column in &mut layout.columns {
            column.dropped |= dropped.contains(&column.property);
        }
        self.write_one("UPDATE trackers SET layout = ? WHERE id = ?", (Json(layout), id.0))
    }

    pub fn set_paused(&self, id: TrackerId, paused: bool) -> Result<()> {
        self.write_one("UPDATE trackers SET paused = ? WHERE id = ?", (paused, id.0))
    }

    pub(super) fn write_one(&self, statement: &str, parameters: impl rusqlite::Params) -> Result<()> {
        let transaction = self.writing()?;
        transaction.execute(statement, parameters)?;
        Session::commit(transaction)?;
        self.checkpoint();
        Ok(())
    }
}

fn read_tracker(row: &rusqlite::Row<'_>) -> rusqlite::Result<Tracker> {
    let layout: Layout = json_column(row, "layout")?;
    let mut compared: Vec<u8> = row.get("compared")?;
    compared.resize(layout.columns.len().div_ceil(8), 0);
    Ok(Tracker {
        id: TrackerId(row.get("id")?),
        name: row.get("name")?,
        layout: Arc::new(layout),
        mode: json_column(row, "mode")?,
        compared: ColumnSet::from_bytes(&compared),
        paused: row.get("paused")?,
        taken_by: json_column(row, "taken_by")?,
        retention_days: row.get("retention_days")?,
        page_size: row.get("page_size")?,
        labels: row.get("labels")?,
    })
}
