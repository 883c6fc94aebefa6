//! Reading all of a timeline's entries, in its order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::scan::stop_if_cancelled;
use super::tables::Table;
use super::{Entry, Scope, Timeline};
use crate::insight::Explainer;
use crate::model::{Change, Fetch, History, Kind, TrackerId, Version};
use crate::session::{ChangeReader, Result, Session, Verdicts};

/// How much is gathered under one lock.
const CHUNK_BYTES: usize = 256 << 10;

/// An entry, read as [`ChangeReader::read_briefly`] does.
pub struct ListedChange<'a> {
    pub history: &'a History,
    pub fetch: &'a Fetch,
    pub change: Change,
    /// Knows the cascades wherever they bear on the change's reason.
    pub explainer: Arc<Explainer>,
}

/// Gives a timeline's changes some at a time. It holds no lock between them.
pub struct TimelineReader<'a> {
    timeline: &'a Timeline,
    session: &'a Session,
    cancel: &'a CancellationToken,
    left: &'a [Entry],
    listed: BTreeMap<TrackerId, Listed<'a>>,
    open: BTreeMap<TrackerId, (Verdicts, ChangeReader<'a>)>,
}

/// What the timeline holds of one table.
struct Listed<'a> {
    first: Version,
    last: Version,
    with_unchanged: BTreeMap<u32, &'a Fetch>,
}

impl<'a> TimelineReader<'a> {
    pub fn new(timeline: &'a Timeline, session: &'a Session, cancel: &'a CancellationToken) -> Self {
        let mut listed = BTreeMap::new();
        for entry in timeline.entries() {
            let version = entry.version;
            let new = || Listed { first: version, last: version, with_unchanged: BTreeMap::new() };
            let table = listed.entry(entry.tracker()).or_insert_with(new);
            table.first = table.first.min(version);
            table.last = table.last.max(version);
            if entry.kind == Some(Kind::Unchanged)
                && let Ok((_, fetch)) = timeline.source_of(*entry)
            {
                table.with_unchanged.insert(fetch.number, fetch);
            }
        }
        Self { timeline, session, cancel, left: timeline.entries(), listed, open: BTreeMap::new() }
    }

    fn next_chunk(&mut self) -> Result<Vec<ListedChange<'a>>> {
        stop_if_cancelled(self.cancel)?;
        let mut chunk = Vec::new();
        let mut bytes = 0;
        while bytes < CHUNK_BYTES
            && let Some(entry) = self.left.split_off_first()
        {
            let (table, fetch) = self.timeline.source_of(*entry)?;
            let change = self.read(table, *entry)?;
            bytes += size_of::<Change>() + change.record().map_or(0, |row| row.as_text().len());
            let explainer = match entry.kind {
                Some(_) => {
                    let others = self.listed[&table.id()].with_unchanged.values().copied();
                    table.explainer_for(self.session, &change, others, self.cancel)?
                }
                None => table.plain_explainer(self.session)?,
            };
            chunk.push(ListedChange { history: &table.history, fetch, change, explainer });
        }
        Ok(chunk)
    }

    fn read(&mut self, table: &'a Table, entry: Entry) -> Result<Change> {
        if matches!(self.timeline.query().scope(), Scope::Net { .. }) {
            return self.timeline.change(self.session, entry);
        }
        let (verdicts, changes) = match self.open.entry(table.id()) {
            Slot::Occupied(open) => open.into_mut(),
            Slot::Vacant(unopened) => {
                let Listed { first, last, .. } = self.listed[&table.id()];
                let verdicts = self.session.verdicts_around(&table.history.tracker, &(first..Version(last.0 + 1)))?;
                unopened.insert((verdicts, self.session.changes(&table.history)?))
            }
        };
        changes.read_briefly(&verdicts.get(entry.version).expect("it lies between the first and the last"))
    }
}

impl<'a> Iterator for TimelineReader<'a> {
    type Item = Result<Vec<ListedChange<'a>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let session = self.session;
        (!self.left.is_empty()).then(|| session.reading(|| self.next_chunk()).inspect_err(|_| self.left = &[]))
    }
}
