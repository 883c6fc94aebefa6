//! A session's recording, and the trackers that come of it.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Lease, NewTracker, Publication, Result, Session};
use crate::model::{
    ChangeSource, Coverage, Cursor, FetchKind, History, NotCovered, Recorded, RecordedTable, Recording, Start, Tracker,
    names,
};

const DOCUMENT: &str = "recording";

/// A tracker that begins at a recording's start, with no rows.
#[derive(Debug)]
pub struct RecordedTracker {
    pub tracker: NewTracker,
    pub start: Start,
    pub cursor: Cursor,
}

impl Session {
    pub fn recording(&self) -> Result<Option<Recording>> {
        self.document(DOCUMENT)
    }

    /// `None` unless the session records.
    pub fn coverage(&self) -> Result<Option<Coverage>> {
        self.reading(|| self.recording()?.map(|recording| Ok(recording.coverage(&self.trackers()?))).transpose())
    }

    /// The followed tables that have no tracker.
    pub fn quiet_tables(&self) -> Result<Vec<RecordedTable>> {
        self.reading(|| {
            let Some(recording) = self.recording()? else { return Ok(Vec::new()) };
            Ok(recording.quiet_tables(&self.trackers()?))
        })
    }

    /// Whether the session records a quiet table of this name, or without a name, any.
    pub(super) fn is_quiet(&self, name: Option<&str>) -> Result<bool> {
        Ok(self.quiet_tables()?.iter().any(|it| name.is_none_or(|name| names::is_named(&it.table, names::tidy(name)))))
    }

    /// Those that began without a baseline, each with only its latest fetch.
    pub fn recorded_histories(&self) -> Result<Vec<History>> {
        self.reading(|| {
            let histories = self.trackers()?.into_iter().map(|tracker| self.latest_history(tracker));
            histories.filter_ok(|history| history.recorded.is_some()).collect()
        })
    }

    /// Its tables take the place of those with the same names.
    pub fn add_to_recording(&self, mut added: Recording) -> Result<()> {
        self.edit(|| {
            if let Some(before) = self.recording()? {
                added.needs_fresh_tokens |= before.needs_fresh_tokens;
                let kept =
                    before.tables.into_iter().filter(|it| added.table(&it.table.logical_name).is_none()).collect_vec();
                added.tables.extend(kept);
            }
            added.tables.sort_by(|a, b| a.table.logical_name.cmp(&b.table.logical_name));
            self.save_document(DOCUMENT, &added)
        })
    }

    /// It does nothing in a session that does not record.
    pub fn change_recording(&self, change: impl FnOnce(&mut Recording)) -> Result<()> {
        self.write(|| {
            let Some(mut recording) = self.recording()? else { return Ok(()) };
            change(&mut recording);
            self.save_document(DOCUMENT, &recording)
        })
    }

    /// Pauses the trackers of these tables, which can go on later, and gives up the place of those that are quiet.
    pub fn stop_recording(&self, logical_names: &[String]) -> Result<()> {
        let names: HashSet<_> = logical_names.iter().collect();
        self.edit(|| {
            let trackers = self.trackers()?;
            for tracker in trackers.iter().filter(|tracker| names.contains(&tracker.layout.table.logical_name)) {
                self.set_paused(tracker.id, true)?;
            }
            self.change_recording(|recording| {
                let stopped =
                    recording.quiet_tables(&trackers).into_iter().filter(|it| names.contains(&it.table.logical_name));
                recording.move_tables(stopped.map(|it| (it, ChangeSource::None(NotCovered::Stopped))).collect());
            })
        })
    }

    /// Stops recording every table that has shown no change. Trackers with a baseline are left as they are.
    pub fn keep_changed_tables(&self) -> Result<()> {
        self.edit(|| {
            for history in self.histories()?.iter().filter(|it| it.recorded.is_some() && !it.has_changes()) {
                self.set_paused(history.tracker.id, true)?;
            }
            self.stop_recording(&self.quiet_tables()?.into_iter().map(|it| it.table.logical_name).collect_vec())
        })
    }

    /// In one commit with their first fetch, since a tracker without one would go on to read its whole table.
    pub fn add_recorded_trackers(&self, lease: &Lease, wanted: Vec<RecordedTracker>) -> Result<()> {
        let _turn = lease.turn();
        self.write(|| {
            let trackers = self.insert_trackers(wanted.iter().map(|it| it.tracker.clone()).collect())?;
            trackers.into_iter().zip(wanted).try_for_each(|(tracker, it)| self.begin_at(tracker, it.start, it.cursor))
        })
    }

    fn begin_at(&self, tracker: Tracker, start: Start, cursor: Cursor) -> Result<()> {
        self.change_position(tracker.id, |position| {
            position.recorded = Some(Recorded::new(start));
            Ok(())
        })?;
        let history = self.latest_history(tracker)?;
        let began = start.time.min(Timestamp::now());
        let publication = Publication::of_nothing(&history, FetchKind::Recording, began, cursor);
        self.add_fetch(&history.tracker, &publication.uncounted_fetch(&history, history.next_version()), publication)
    }
}
