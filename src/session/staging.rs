//! A fetch in progress. Its pages are saved as they come, and count only once it is published.

use std::cell::RefCell;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::encoding::{append_crc, slot, slots, verify_crc};
use super::key_index::{BUCKET_HEADS, pack, unpack};
use super::rows::BlockWriter;
use super::{IndexEntry, Lease, Presence, Result, Session, SessionError, Verdicts};
use crate::model::{Exchange, History, RowKey, TrackerId, Verdict, Version};

/// Where an interrupted baseline goes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub next_link: String,
    pub started_at: Timestamp,
    pub newest_modified: Option<Timestamp>,
}

/// The versions of one page, ready to save.
pub struct StagedPage {
    blocks: BlockWriter,
    verdicts: Verdicts,
    heads: Vec<IndexEntry>,
    next: Version,
}

impl StagedPage {
    /// The number that the next [`StagedPage::push`] takes.
    pub fn next_version(&self) -> Version {
        self.next
    }

    /// `text` is in pieces, to be stored as one.
    pub fn push(&mut self, key: RowKey, text: &[&str], verdict: &Verdict<'_>, presence: Presence) -> Result<()> {
        let version = self.next;
        self.next = Version(version.0.checked_add(1).ok_or(SessionError::Exhausted)?);
        self.blocks.push(text);
        self.verdicts.push(verdict);
        self.heads.push(IndexEntry { key, version, presence });
        Ok(())
    }
}

pub struct Staging {
    pub(super) session: Session,
    pub(super) lease: Arc<Lease>,
    /// As it stood before this fetch, with only the latest of its fetches.
    pub(super) history: History,
    pub(super) next: Version,
}

impl Staging {
    /// Call [`Staging::restart`] or [`Staging::resume`] before saving a page.
    pub fn open(lease: Arc<Lease>, tracker: TrackerId) -> Result<Self> {
        let session = lease.open_session()?;
        let history = session.latest_history(session.tracker(tracker)?)?;
        Ok(Self { next: history.next_version(), session, lease, history })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn next_version(&self) -> Version {
        self.next
    }

    /// Drops whatever was staged before, by this fetch or by one that was interrupted.
    pub fn restart(&mut self) -> Result<()> {
        self.next = self.history.next_version();
        self.write(|session| session.delete_staged(self.history.tracker.id, self.next))
    }

    /// Keeps the pages of an interrupted baseline, if there is one, and says where it stopped.
    pub fn resume(&mut self) -> Result<Option<Bookmark>> {
        let tracker = &self.history.tracker;
        let Some((bookmark, next)) = self.session.position(tracker.id)?.bookmark else {
            return self.restart().map(|()| None);
        };
        self.next = Version(next);
        // The last page has no link to go on from, so it is read again.
        self.write(|session| session.delete_versions_from(tracker.id, self.next))?;
        Ok(Some(bookmark))
    }

    /// Remembers how this table has to be asked for.
    pub fn adapt(&mut self, page_size: u32, labels: bool) -> Result<()> {
        self.history.tracker = self.session.amend_tracker(&self.lease, self.history.tracker.id, |tracker| {
            tracker.page_size = page_size;
            tracker.labels = labels;
        })?;
        Ok(())
    }

    pub fn new_page(&self) -> StagedPage {
        let verdicts = Verdicts::starting_at(self.next, &self.history.tracker);
        StagedPage { blocks: BlockWriter::starting_at(self.next), verdicts, heads: Vec::new(), next: self.next }
    }

    /// Goes on after a page that need not be saved yet. Another `Staging` of this fetch may save it meanwhile.
    pub fn pass(&mut self, page: &StagedPage) {
        self.next = page.next;
    }

    /// Spares the saves that follow their wait for the disk, which [`Staging::publish`] can do beside its own work.
    pub fn leave_checkpoint_to_publishing(&self) -> Result<()> {
        Ok(self.session.connection.pragma_update(None, "wal_autocheckpoint", 0)?)
    }

    pub fn save(&mut self, mut page: StagedPage, exchanges: &[Exchange], bookmark: Option<&Bookmark>) -> Result<()> {
        let tracker = self.history.tracker.id;
        let next = page.next;
        let run = slot(tracker, page.verdicts.versions().start);
        page.heads.sort_unstable();
        self.write(|session| {
            if !page.heads.is_empty() {
                page.blocks.save(session, tracker)?;
                page.verdicts.save(session, tracker)?;
            }
            let mut insert = session.connection.prepare_cached("INSERT INTO staged_heads VALUES (?, ?, ?)")?;
            for (part, heads) in (0..).zip(page.heads.chunks(BUCKET_HEADS)) {
                insert.execute((run, part, append_crc(run, pack(heads))))?;
            }
            if let Some(bookmark) = bookmark {
                session.set_bookmark(tracker, Some((bookmark.clone(), next.0)))?;
            }
            session.stage_requests(tracker, exchanges)
        })?;
        self.next = next;
        Ok(())
    }

    /// For each key that this fetch alone cannot settle, its staged heads, oldest first. These are the keys of a GUID
    /// that came both as a row and as a deletion, or as a doubtful deletion.
    pub fn unsettled(&self) -> Result<Vec<Vec<IndexEntry>>> {
        let mut unsettled = Vec::new();
        self.with_staged_entries(|heads| {
            // Nearly every group is one head, so one buffer serves them all.
            let mut heads = heads.peekable();
            let mut group = Vec::new();
            while let Some(id) = heads.peek().map(|head| head.key.id) {
                group.clear();
                group.extend(heads.peeking_take_while(|head| head.key.id == id));
                let has = |presence| group.iter().any(|head| head.presence == presence);
                if has(Presence::Doubtful) || (has(Presence::Live) && has(Presence::Deleted)) {
                    unsettled.extend(group.chunk_by(|a, b| a.key == b.key).map(<[IndexEntry]>::to_vec));
                }
            }
            Ok(())
        })?;
        Ok(unsettled)
    }

    pub(super) fn write<T>(&self, write: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let _turn = self.lease.turn();
        self.session.write(|| write(&self.session))
    }

    /// For once they are in the key index.
    pub(super) fn delete_staged_entries(&self) -> Result<()> {
        let staged = slots(self.history.tracker.id, &(self.history.next_version()..self.next));
        self.session
            .connection
            .execute("DELETE FROM staged_heads WHERE run >= ? AND run < ?", (staged.start, staged.end))?;
        Ok(())
    }

    /// Merges the pages' sorted runs, holding one bucket of each at a time.
    pub(super) fn with_staged_entries(
        &self,
        read: impl FnOnce(&mut dyn Iterator<Item = IndexEntry>) -> Result<()>,
    ) -> Result<()> {
        let connection = &self.session.connection;
        let staged = slots(self.history.tracker.id, &(self.history.next_version()..self.next));
        let runs: Vec<i64> = connection
            .prepare_cached("SELECT DISTINCT run FROM staged_heads WHERE run >= ? AND run < ?")?
            .query_map((staged.start, staged.end), |row| row.get(0))?
            .try_collect()?;
        let load = |run: i64, part: u32| -> Result<Option<Vec<IndexEntry>>> {
            let mut query = connection.prepare_cached("SELECT bucket FROM staged_heads WHERE run = ? AND part = ?")?;
            let mut rows = query.query((run, part))?;
            rows.next()?.map(|row| Ok(unpack(verify_crc(run, row.get_ref(0)?)?))).transpose()
        };
        let failure = RefCell::new(None);
        let load = &|run, part| load(run, part).unwrap_or_else(|error| failure.replace(Some(error)).and(None));
        self.session.reading(|| {
            read(&mut runs.into_iter().map(|run| (0..).map_while(move |part| load(run, part)).flatten()).kmerge())
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

impl Session {
    /// Deletes all traces of the unpublished fetch whose versions start at `first`.
    pub(super) fn delete_staged(&self, tracker: TrackerId, first: Version) -> Result<()> {
        self.delete_staged_requests(tracker)?;
        if self.position(tracker)?.bookmark.is_some() {
            self.set_bookmark(tracker, None)?;
        }
        self.delete_versions_from(tracker, first)
    }

    fn set_bookmark(&self, tracker: TrackerId, bookmark: Option<(Bookmark, u32)>) -> Result<()> {
        self.change_position(tracker, |position| {
            position.bookmark = bookmark;
            Ok(())
        })
    }

    fn delete_versions_from(&self, tracker: TrackerId, first: Version) -> Result<()> {
        for (table, column) in [("row_blocks", "slot"), ("verdict_pages", "slot"), ("staged_heads", "run")] {
            let bounds = (slot(tracker, first), slot(tracker, Version(u32::MAX)));
            self.connection.execute(&format!("DELETE FROM {table} WHERE {column} BETWEEN ? AND ?"), bounds)?;
        }
        Ok(())
    }
}
