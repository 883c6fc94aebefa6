//! Adding, finding and changing a session's trackers.

use std::collections::HashSet;
use std::sync::Arc;

use super::position::Position;
use super::records::{Record, slots_of};
use super::{Lease, Result, Session, SessionError};
use crate::model::{ColumnSet, Layout, Mode, Tracker, TrackerId, User, Version, names};

impl Record for Tracker {
    const TABLE: &'static str = "trackers";
}

#[derive(Clone, Debug)]
pub struct NewTracker {
    pub layout: Layout,
    pub compared: ColumnSet,
    pub mode: Mode,
    pub taken_by: User,
    pub retention_days: u32,
    pub page_size: u32,
    pub every_column: bool,
}

impl Session {
    /// In the order in which they were added.
    pub fn trackers(&self) -> Result<Vec<Tracker>> {
        self.reading(|| Tracker::load_all(&self.connection, 0..=i64::MAX, self.header()?.trackers))
    }

    pub fn tracker(&self, id: TrackerId) -> Result<Tracker> {
        self.reading(|| Tracker::load(&self.connection, id.0.into()))
    }

    /// The tracker with this name, or those of the table that it names. Without a name, all that are active.
    /// A recording's quiet tables have none, which is no error.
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
            _ if !chosen.is_empty() || self.is_quiet(name)? => Ok(chosen),
            Some(name) if !all.is_empty() => {
                let known = all.into_iter().map(|tracker| tracker.name).collect();
                Err(SessionError::NoSuchTracker { name: name.to_owned(), known })
            }
            _ => Err(SessionError::NoTracker),
        }
    }

    pub fn add_tracker(&self, lease: &Lease, new: &NewTracker) -> Result<Tracker> {
        Ok(self.add_trackers(lease, vec![new.clone()])?.remove(0))
    }

    /// Each is named after its table: `account`, then `account-2`.
    pub fn add_trackers(&self, lease: &Lease, wanted: Vec<NewTracker>) -> Result<Vec<Tracker>> {
        let _turn = lease.turn();
        self.insert_trackers(wanted)
    }

    pub(super) fn insert_trackers(&self, wanted: Vec<NewTracker>) -> Result<Vec<Tracker>> {
        self.write(|| {
            let existing = self.trackers()?;
            let first_id = existing.last().map_or(1, |tracker| tracker.id.0 + 1);
            let mut taken: HashSet<String> = existing.into_iter().map(|tracker| tracker.name).collect();
            let mut added = Vec::new();
            for (new, id) in wanted.into_iter().zip(first_id..) {
                let table = &new.layout.table.logical_name;
                let mut names = std::iter::once(table.clone()).chain((2..).map(|number| format!("{table}-{number}")));
                let tracker = Tracker {
                    id: TrackerId(id),
                    name: names.find(|name| taken.insert(name.clone())).unwrap_or_default(),
                    layout: Arc::new(new.layout),
                    mode: new.mode,
                    compared: new.compared,
                    paused: false,
                    taken_by: new.taken_by,
                    retention_days: new.retention_days,
                    page_size: new.page_size,
                    labels: true,
                    every_column: Some(new.every_column),
                    new_columns: Vec::new(),
                };
                tracker.save(&self.connection, id.into())?;
                Position::at_start(tracker.taken_by.clone()).save(&self.connection, id.into())?;
                self.start_key_index(tracker.id)?;
                added.push(tracker);
            }
            self.change_header(|header| header.trackers += added.len() as u32)?;
            Ok(added)
        })
    }

    /// Whether an unfinished baseline has pages to go on from.
    pub fn has_partial_baseline(&self, id: TrackerId) -> Result<bool> {
        self.reading(|| Ok(self.position(id)?.bookmark.is_some()))
    }

    /// Removes a tracker whose baseline never finished. One with history stays.
    pub fn drop_unfinished(&self, lease: &Lease, id: TrackerId) -> Result<()> {
        let _turn = lease.turn();
        self.write(|| {
            if self.position(id)?.latest.is_some() {
                return Ok(());
            }
            self.delete_staged(id, Version::FIRST)?;
            self.connection.execute("DELETE FROM trackers WHERE slot = ?", [id.0])?;
            self.connection.execute("DELETE FROM positions WHERE slot = ?", [id.0])?;
            self.connection.execute("DELETE FROM failures WHERE slot BETWEEN ? AND ?", slots_of(id).into_inner())?;
            self.connection.execute("DELETE FROM heads WHERE tracker = ?", [id.0])?;
            self.change_header(|header| header.trackers -= 1)
        })
    }

    /// Changes what is saved of a tracker during a fetch, which ends with a checkpoint of its own.
    pub fn amend_tracker(&self, lease: &Lease, id: TrackerId, change: impl FnOnce(&mut Tracker)) -> Result<Tracker> {
        let _turn = lease.turn();
        self.write(|| self.change_tracker(id, change))
    }

    /// Re-judges the tracker's whole history.
    pub fn set_compared(&self, id: TrackerId, compared: &ColumnSet) -> Result<()> {
        self.edit(|| {
            let tracker = self.change_tracker(id, |tracker| tracker.compared = compared.clone())?;
            self.cache_counts(&self.history(tracker)?)
        })
    }

    pub fn set_paused(&self, id: TrackerId, paused: bool) -> Result<()> {
        self.edit(|| self.change_tracker(id, |tracker| tracker.paused = paused).map(drop))
    }

    fn change_tracker(&self, id: TrackerId, change: impl FnOnce(&mut Tracker)) -> Result<Tracker> {
        let mut tracker = self.tracker(id)?;
        change(&mut tracker);
        tracker.save(&self.connection, id.0.into())?;
        Ok(tracker)
    }
}
