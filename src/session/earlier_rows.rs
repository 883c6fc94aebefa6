//! Adding rows from before a recording's start to its snapshot.
//!
//! They are no changes and were no part of any fetch, so they take no number. They are unlisted versions at the end of
//! the latest fetch, at whose time they had just these values.

use itertools::Itertools;

use super::fetch_record::FetchRecord;
use super::{Presence, Result, Staging};
use crate::model::{Arrival, Batch, BatchEntry, Fetch, History, Verdict, VersionRange};

impl Staging {
    /// Stores the rows that the tracker has never held and that have not been written since its start, and notes the
    /// ranges as read, in one commit. Returns the size of the snapshot.
    pub fn add_earlier_rows(mut self, batches: &[Batch], read: &[VersionRange]) -> Result<u64> {
        self.restart()?;
        let mut page = self.new_page();
        for entry in self.never_held(batches)? {
            let Some(row) = entry.row else { continue };
            let verdict = Verdict { listed: false, ..Verdict::new(page.next_version(), None, Arrival::New) };
            page.push(entry.key, &[row.as_text()], &verdict, Presence::Live)?;
        }
        self.save(page, &[], None)?;
        self.write(|session| {
            let tracker = &self.history.tracker;
            self.with_staged_entries(|entries| session.merge_into_key_index(tracker.id, entries))?;
            self.delete_staged_entries()?;
            let pieces = self.extended_fetch()?;
            pieces
                .iter()
                .try_for_each(|piece| FetchRecord::store(&session.connection, tracker.id, piece, &tracker.compared))?;
            session.change_position(tracker.id, |position| {
                position.fetch_records += pieces.len().saturating_sub(1) as u32;
                position.latest = pieces.last().map(Fetch::first_number).or(position.latest);
                for range in read {
                    position.recorded.iter_mut().for_each(|recorded| recorded.mark_read(*range));
                }
                Ok(())
            })?;
            Ok(pieces.last().or(self.history.latest()).map_or(0, |fetch| fetch.rows))
        })
    }

    /// In key order, each once.
    fn never_held<'a>(&self, batches: &'a [Batch]) -> Result<Vec<BatchEntry<'a>>> {
        let history = &self.history;
        // A whole snapshot lacks only rows that the next fetch has to list.
        let is_partial = history.latest().is_some_and(|latest| !latest.whole);
        let Some(recorded) = history.recorded.as_ref().filter(|_| is_partial) else { return Ok(Vec::new()) };
        let is_earlier = |entry: &BatchEntry<'_>| {
            entry.row.is_some_and(|row| recorded.start.follows_last_write_of(row, &history.tracker.layout))
        };
        let entries =
            batches.iter().flat_map(Batch::entries).filter(is_earlier).sorted_unstable_by_key(|entry| entry.key);
        let mut index = self.session.key_index(history.tracker.id)?;
        let unless_held = |entry: BatchEntry<'a>| Ok(index.get(entry.key)?.is_none().then_some(entry));
        self.session.reading(|| entries.dedup_by(|a, b| a.key == b.key).map(unless_held).flatten_ok().collect())
    }

    /// The records to store: the latest fetch with the staged rows, after what is left of its run of empty fetches.
    fn extended_fetch(&self) -> Result<Vec<Fetch>> {
        let latest = self.session.counted_latest(&self.history.tracker)?;
        let Some(latest) = latest.filter(|latest| latest.versions.end < self.next) else { return Ok(Vec::new()) };
        let number = latest.number;
        let mut history = History { fetches: vec![latest], ..self.history.clone() };
        self.session.single_out(&mut history, number)?;
        if let Some(fetch) = history.fetches.last_mut() {
            fetch.rows += u64::from(self.next.0 - fetch.versions.end.0);
            if fetch.read_ahead_from == fetch.versions.end {
                fetch.read_ahead_from = self.next;
            }
            fetch.versions.end = self.next;
        }
        Ok(history.fetches)
    }
}
