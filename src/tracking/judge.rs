//! Giving each entry its verdict, and staging it.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;
use uuid::Uuid;

use super::Clock;
use super::assess::{Assessed, Assessment};
use crate::model::{
    Arrival, Batch, BatchEntry, Etag, Fetch, FetchKind, History, Mode, Row, RowKey, Stored, Verdict, Version,
};
use crate::session::{Bookmark, Presence, Result, StagedPage, Staging, VersionSet};

const DELETIONS_PER_PAGE: usize = 5000;

pub struct Judge {
    pub staging: Staging,
    pub kind: FetchKind,
    clock: Clock,
    pub started_at: Timestamp,
    pub newest_modified: Option<Timestamp>,
    /// Of the rows met, for a tracker that polls `versionnumber`.
    pub highest_version: Option<u64>,
    /// When the read began, by the service's clock.
    pub began_at_service: Option<Timestamp>,
    /// The snapshot's versions whose rows this fetch has met.
    met: VersionSet,
    /// Versions of the last fetch that the feed is expected to send again.
    due_again: VersionSet,
    may_be_unsettled: bool,
    /// Rows whose latest copy in this fetch has a lower version than the snapshot holds.
    went_back: HashSet<RowKey>,
    /// Rows that the feed did not return. They are looked up only because a deletion may have meant them.
    bystanders: HashSet<RowKey>,
    /// Versions from here on are dvdelta's own reads, so a deletion among them is certain.
    settled_from: Option<Version>,
}

/// A page that is ready to save.
pub struct Judged {
    pub page: StagedPage,
    pub bookmark: Option<Bookmark>,
    /// How many were judged, which may be more than are kept.
    pub entries: usize,
    pub is_last: bool,
}

impl Judge {
    pub fn new(staging: Staging, kind: FetchKind, clock: Clock) -> Result<Self> {
        let History { tracker, .. } = staging.history();
        let mut due_again = VersionSet::default();
        let last = staging.history().latest();
        let may_be_due = |last: &&Fetch| last.kind != FetchKind::Baseline || tracker.layout.table.may_lack_etags();
        if let Some(last) = last.filter(|_| kind == FetchKind::Delta).filter(may_be_due) {
            staging.session().for_each_verdict(tracker, &(last.read_ahead_from..last.versions.end), |verdict| {
                if verdict.reported || last.kind == FetchKind::Delta {
                    due_again.put(verdict.version);
                }
            })?;
        }
        Ok(Self {
            staging,
            kind,
            clock,
            started_at: clock.now(),
            newest_modified: None,
            highest_version: None,
            began_at_service: None,
            met: VersionSet::default(),
            due_again,
            may_be_unsettled: false,
            went_back: HashSet::new(),
            bystanders: HashSet::new(),
            settled_from: None,
        })
    }

    /// Takes over the pages of an interrupted baseline, and returns the link to go on from.
    pub fn resume(&mut self) -> Result<Option<String>> {
        let Some(bookmark) = self.staging.resume()? else { return Ok(None) };
        self.started_at = bookmark.started_at;
        self.newest_modified = bookmark.newest_modified;
        // The pages before the interruption saw nothing newer, so later ones must not move the poll on.
        self.began_at_service = bookmark.newest_modified;
        self.may_be_unsettled = true;
        Ok(Some(bookmark.next_link))
    }

    pub fn restart(&mut self) -> Result<()> {
        self.started_at = self.clock.now();
        self.newest_modified = None;
        self.highest_version = None;
        self.met = VersionSet::default();
        self.went_back.clear();
        self.staging.restart()
    }

    /// Judges a page and saves it.
    pub fn take(&mut self, assessed: &Assessed) -> Result<()> {
        let page = self.prepare(assessed, None)?.page;
        self.staging.save(page, &[], None)
    }

    /// Judges a page, and leaves the saving to the caller.
    pub fn prepare(&mut self, assessed: &Assessed, next_link: Option<String>) -> Result<Judged> {
        let Assessed { batch, assessments, doubtful } = assessed;
        let is_last = next_link.is_none();
        let mut page = self.staging.new_page();
        for (entry, assessment) in batch.entries().zip(assessments) {
            self.judge(&mut page, &entry, assessment, doubtful.contains(&entry.key.id))?;
        }
        self.note_newest_modified(batch);
        self.note_highest_version(batch);
        let bookmark = next_link.filter(|_| self.kind == FetchKind::Baseline).map(|next_link| Bookmark {
            next_link,
            started_at: self.started_at,
            newest_modified: self.newest_modified,
        });
        self.staging.pass(&page);
        Ok(Judged { page, bookmark, entries: batch.len(), is_last })
    }

    fn judge(
        &mut self,
        page: &mut StagedPage,
        entry: &BatchEntry<'_>,
        found: &Assessment,
        doubtful: bool,
    ) -> Result<()> {
        let is_feed = self.kind == FetchKind::Delta;
        let live = found.live_version();
        if found.went_back {
            self.went_back.insert(entry.key);
        } else if !self.went_back.is_empty() {
            self.went_back.remove(&entry.key);
        }
        // A second copy is kept even if it equals the snapshot, because it has to supersede the first.
        if !is_feed && live.is_some_and(|version| !self.met.put(version)) && found.identical {
            return Ok(());
        }
        let last = self.staging.history().latest();
        let whole = last.is_some_and(|last| last.whole);
        let differs = !found.differing.is_empty();
        let (arrival, listed) = match (entry.row, live, found.head) {
            (Some(_), Some(_), _) => {
                let returned = is_feed && !self.bystanders.contains(&entry.key);
                (Arrival::Again, returned || differs || (self.kind == FetchKind::Poll && found.etag == Etag::Moved))
            }
            (Some(row), None, None) if let Some(arrival) = self.first_recorded_arrival(row, whole) => (arrival, true),
            (Some(_), None, None) if !whole && (is_feed || self.kind == FetchKind::Compare) => {
                (Arrival::Unplaced, true)
            }
            (Some(_), None, head) => (Arrival::New, whole || head.is_some()),
            (None, Some(_), _) => (Arrival::Deleted, true),
            (None, None, Some(_)) => (Arrival::DeletedAgain, is_feed),
            (None, None, None) => (Arrival::DeletedNeverSeen, is_feed),
        };
        let was_read_ahead = |version| match found.etag {
            // An F&O row's etag, if it has one, may stay the same through an edit to a joined table.
            Etag::Same if !self.staging.history().tracker.layout.table.may_lack_etags() => {
                last.is_some_and(|last| version >= last.read_ahead_from)
            }
            Etag::Same | Etag::Absent => self.due_again.contains(version),
            Etag::Moved => false,
        };
        let verdict = Verdict {
            etag: found.etag,
            listed,
            already_read: is_feed && entry.row.is_some() && !differs && live.is_some_and(was_read_ahead),
            differing: found.differing.as_bytes(),
            ..Verdict::new(page.next_version(), found.head.map(|head| head.version), arrival)
        };
        if let Some(row) = entry.row {
            return page.push(entry.key, &[row.as_text(), &found.replaced], &verdict, Presence::Live);
        }
        self.may_be_unsettled = true;
        // Outside the feed, the row's other copy may have been passed over as identical.
        let doubtful = (doubtful || !is_feed) && live.is_some() && self.settled_from.is_none();
        let presence = if doubtful { Presence::Doubtful } else { Presence::Deleted };
        page.push(entry.key, &[&Stored::deletion_text(entry.key.id, found.last_known)], &verdict, presence)
    }

    /// For a recorded table's row that was written since the start and has never been held. Even a filled snapshot
    /// can lack an old row, where a late commit took it out of its range and past the feed.
    fn first_recorded_arrival(&self, row: Row<'_>, whole: bool) -> Option<Arrival> {
        let History { tracker, recorded, .. } = self.staging.history();
        let recorded = recorded.as_ref().filter(|_| !self.kind.reads_whole_table())?;
        let is_new = recorded.start.precedes_creation_of(row, &tracker.layout).unwrap_or(whole);
        Some(if is_new { Arrival::New } else { Arrival::Unplaced })
    }

    fn note_highest_version(&mut self, batch: &Batch) {
        let tracker = &self.staging.history().tracker;
        if tracker.mode == Mode::Versions {
            let versions = batch.entries().filter_map(|entry| tracker.layout.version_of(entry.row?));
            self.highest_version = self.highest_version.max(versions.max());
        }
    }

    /// No time after the read began may move a poll on. An import can set one, and a row that is read early can be
    /// written again before a row that is read late is.
    fn note_newest_modified(&mut self, batch: &Batch) {
        let tracker = &self.staging.history().tracker;
        if let Some(column) = tracker.polled_column() {
            let times = batch.entries().filter_map(|entry| entry.row?.cell(column).value.text()?.parse().ok());
            let newest = times.max().map(|time: Timestamp| time.min(self.began_at_service.unwrap_or(time)));
            self.newest_modified = self.newest_modified.max(newest);
        }
    }

    /// The ids and partitions of the rows that only a look at the service can settle. What is taken from now on is
    /// the answer.
    pub fn begin_settling(&mut self) -> Result<Vec<(Uuid, Option<String>)>> {
        self.settled_from = Some(self.staging.next_version());
        if !self.may_be_unsettled {
            return Ok(Vec::new());
        }
        let tracker = &self.staging.history().tracker;
        let mut rows = self.staging.session().rows(tracker.id)?;
        let mut unsettled = Vec::new();
        for copies in self.staging.unsettled()? {
            if copies.iter().all(|copy| copy.presence == Presence::Doubtful) {
                self.bystanders.insert(copies[0].key);
            }
            let mut with_values = None;
            for copy in &copies {
                with_values = with_values.or(match rows.get(copy.version)? {
                    Stored::Row(_) => Some(copy.version),
                    Stored::Deletion { last_known, .. } => last_known,
                });
            }
            if let Some(version) = with_values {
                let partition = tracker.layout.partition_of(rows.row(version)?);
                unsettled.push((copies[0].key.id, partition.map(Into::into)));
            }
        }
        Ok(unsettled)
    }

    pub fn versions_went_back(&self) -> bool {
        !self.went_back.is_empty()
    }

    pub fn settled_from(&self) -> Version {
        self.settled_from.unwrap_or(self.staging.next_version())
    }

    /// After a read of the whole table, stages a deletion for each held row that it lacked. Rows that the feed has
    /// `reported` meanwhile are left to the next fetch, since a write can move a row past a paged read.
    pub fn stage_missing(&mut self, arrival: Arrival, reported: &HashSet<RowKey>) -> Result<()> {
        let tracker = self.staging.history().tracker.id;
        let mut from = Some(RowKey::new(Uuid::nil(), None));
        while let Some(start) = from {
            let missing = self.staging.session().index_entries_from(tracker, start).filter_ok(|head| {
                head.presence == Presence::Live && !self.met.contains(head.version) && !head.key.is_among(reported)
            });
            let mut missing: Vec<_> = missing.take(DELETIONS_PER_PAGE + 1).try_collect()?;
            from = missing.split_off(missing.len().min(DELETIONS_PER_PAGE)).first().map(|head| head.key);
            let mut page = self.staging.new_page();
            for head in missing {
                let verdict = Verdict::new(page.next_version(), Some(head.version), arrival);
                let text = Stored::deletion_text(head.key.id, Some(head.version));
                page.push(head.key, &[&text], &verdict, Presence::Deleted)?;
            }
            self.staging.save(page, &[], None)?;
        }
        Ok(())
    }
}
