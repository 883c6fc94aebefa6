//! The rows that a query leaves, in order. It holds eight bytes for each, and no text.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::scan::{Visitor, scan};
use super::subject::{Subject, Unread};
use super::tables::Table;
use super::{DisplayRow, Field, Names, Query, Sort, Times, display, sort};
use crate::model::{Change, Counts, Fetch, Kind, TrackerId, Version};
use crate::session::{Result, Session, SessionError, VersionsByTracker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// An environment has a few thousand tables, and this keeps an entry to eight bytes.
    tracker: u16,
    pub version: Version,
    /// `None` for a row of a snapshot.
    pub kind: Option<Kind>,
}

impl Entry {
    pub(super) fn of(subject: &Subject<'_>) -> Self {
        Self { tracker: subject.table.id().0 as u16, version: subject.version, kind: subject.kind }
    }

    pub fn tracker(self) -> TrackerId {
        TrackerId(self.tracker.into())
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Timeline {
    query: Query,
    entries: Arc<Vec<Entry>>,
    counts: Counts,
}

impl Timeline {
    pub(super) fn read(
        query: &Query,
        session: &Session,
        sort: Option<&Sort>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let entries = match sort {
            Some(sort) => sort::sorted(query, session, sort, cancel)?,
            None => in_order_of_fetch(query, session, cancel)?,
        };
        let mut counts = Counts::default();
        for kind in Kind::ALL {
            counts[kind] = entries.iter().filter(|entry| entry.kind == Some(kind)).count() as u64;
        }
        Ok(Self { query: query.clone(), entries: Arc::new(entries), counts })
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// All zero for a snapshot.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// For each table that has entries.
    pub fn counts_by_tracker(&self) -> BTreeMap<TrackerId, Counts> {
        let mut counts: BTreeMap<TrackerId, Counts> = BTreeMap::new();
        for run in self.entries.chunk_by(|left, right| left.tracker == right.tracker) {
            let counts = counts.entry(run[0].tracker()).or_default();
            run.iter().filter_map(|entry| entry.kind).for_each(|kind| counts[kind] += 1);
        }
        counts
    }

    /// Where the same version is here, whatever its kind has become.
    pub fn position(&self, entry: Entry) -> Option<usize> {
        self.entries.iter().position(|it| it.version == entry.version && it.tracker == entry.tracker)
    }

    pub fn versions(&self) -> VersionsByTracker {
        let mut versions = VersionsByTracker::new();
        for run in self.entries.chunk_by(|left, right| left.tracker == right.tracker) {
            let set = versions.entry(run[0].tracker()).or_default();
            for entry in run {
                set.put(entry.version);
            }
        }
        versions
    }

    /// One entry with all its values, old and new.
    pub fn change(&self, session: &Session, entry: Entry) -> Result<Change> {
        let (table, _) = self.source_of(entry)?;
        let net = self.query.net_changes(session, table)?.unwrap_or_default();
        match net.binary_search_by_key(&entry.version, |change| change.after) {
            Ok(index) => net[index].read(session, &table.history),
            Err(_) => session.change(&table.history, entry.version),
        }
    }

    /// Some entries in words, each with a cell for each of `fields`.
    pub fn rows(
        &self,
        session: &Session,
        entries: &[Entry],
        fields: &[Field],
        names: Names,
    ) -> Result<Vec<DisplayRow>> {
        session.reading(|| display::rows(self, session, entries, fields, names))
    }

    /// Each entry's time, for a histogram. It reads the rows.
    pub fn times(&self, session: &Session, cancel: &CancellationToken) -> Result<Times> {
        Times::read(self, session, cancel)
    }

    /// The table and the fetch that an entry belongs to.
    pub(super) fn source_of(&self, entry: Entry) -> Result<(&Table, &Fetch)> {
        let table = self.query.tables.table(entry.tracker());
        table.and_then(|table| Some((table, table.history.fetch_of(entry.version)?))).ok_or(SessionError::NoTracker)
    }
}

impl Visitor for Vec<Entry> {
    #[inline]
    fn visit(&mut self, subject: &Subject<'_>) -> Result<(), Unread> {
        self.push(Entry::of(subject));
        Ok(())
    }
}

/// One table's entries from one fetch.
struct Run<'a> {
    at: Timestamp,
    fetch: u32,
    entries: &'a [Entry],
}

fn in_order_of_fetch(query: &Query, session: &Session, cancel: &CancellationToken) -> Result<Vec<Entry>> {
    let mut batches = BTreeMap::new();
    let keep = |mut entries: Vec<Entry>| {
        entries.sort_by_key(|entry| entry.version);
        if let Some(first) = entries.first() {
            batches.insert((first.tracker(), first.version), entries);
        }
    };
    scan(query, session, cancel, |_| Vec::new(), keep)?;
    let mut runs: Vec<Run<'_>> = Vec::new();
    for ((tracker, _), entries) in &batches {
        let mut rest = &entries[..];
        while let Some(fetch) = rest.first().and_then(|first| query.tables.get(*tracker)?.fetch_of(first.version)) {
            let entries;
            (entries, rest) = rest.split_at(rest.partition_point(|entry| entry.version < fetch.versions.end));
            // A clock that was set back must not put a table's fetches out of their order.
            let before = runs.last().filter(|run| run.entries[0].tracker() == *tracker).map(|run| run.at);
            runs.push(Run { at: fetch.fetched_at.max(before.unwrap_or(Timestamp::MIN)), fetch: fetch.number, entries });
        }
    }
    // By time, because an older session numbers each table's fetches by themselves. Within a fetch, by table.
    if !query.scope.is_snapshot() {
        runs.sort_by_key(|run| run.at);
        for round in runs.chunk_by_mut(|left, right| left.fetch == right.fetch) {
            round.sort_by_key(|run| run.entries[0].tracker);
        }
    }
    Ok(runs.iter().map(|run| run.entries).collect::<Vec<_>>().concat())
}
