//! Turning staged pages into a fetch, in one transaction.

use std::collections::HashSet;
use std::thread;

use itertools::Itertools;
use jiff::Timestamp;

use super::encoding::{Json, slots};
use super::{IndexEntry, Result, Staging};
use crate::model::{Arrival, Counts, Cursor, Exchange, Fetch, FetchKind, RowKey, Version};

/// Bounds the memory that a fetch full of repeats can take.
const AMENDMENTS_HELD: usize = 100_000;
/// With fewer versions than this, a second wait for the disk costs more than it saves.
const WORTH_AN_EARLY_CHECKPOINT: u32 = 10_000;

pub struct Publication {
    pub kind: FetchKind,
    pub fetched_at: Timestamp,
    pub note: Option<String>,
    pub cursor: Cursor,
    pub read_ahead_from: Version,
    /// Versions from here on are dvdelta's own reads, and no repeats.
    pub settled_from: Version,
    /// The rows that the feed reports too.
    pub reported: HashSet<RowKey>,
    pub exchanges: Vec<Exchange>,
}

#[derive(Clone, Copy)]
enum Amendment {
    Superseded,
    Kept { repeats: u16, reported: bool },
}

impl Staging {
    pub fn publish(self, publication: Publication) -> Result<Fetch> {
        let fetch = self.write(|session| {
            let (tracker, lease) = (&self.history.tracker, &self.lease);
            thread::scope(|scope| {
                if self.next.0 - self.history.next_version().0 > WORTH_AN_EARLY_CHECKPOINT {
                    // It ends within this tracker's turn, or it could make another's last checkpoint give up.
                    scope.spawn(|| lease.open_session().map(|session| session.checkpoint_beside_a_writer()));
                }
                self.index_last_copies(&publication)
            })?;
            let fetch = self.tally(&publication)?;
            let staged = slots(tracker.id, &fetch.versions);
            session
                .connection
                .execute("DELETE FROM staged_heads WHERE run >= ? AND run < ?", (staged.start, staged.end))?;
            session.clear_bookmark(tracker.id)?;
            session.add_requests(tracker.id, fetch.number, &publication.exchanges)?;
            session.connection.execute(
                "INSERT INTO fetches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    tracker.id.0,
                    fetch.number,
                    Json(fetch.kind),
                    Json(fetch.fetched_at),
                    &fetch.note,
                    fetch.versions.start.0,
                    fetch.versions.end.0,
                    fetch.read_ahead_from.0,
                    fetch.rows as u32,
                    fetch.whole,
                    fetch.missed as u32,
                    Json(fetch.counts),
                    tracker.compared.as_bytes(),
                    Json(&publication.cursor),
                ),
            )?;
            Ok(fetch)
        })?;
        let _turn = self.lease.turn();
        self.session.checkpoint();
        Ok(fetch)
    }

    /// Makes each key's last copy its head, and marks the earlier copies.
    fn index_last_copies(&self, publication: &Publication) -> Result<()> {
        let mut amendments = Vec::new();
        let mut amended = Ok(());
        self.with_staged_entries(|staged| {
            let mut staged = staged.peekable();
            let last_copies = std::iter::from_fn(|| {
                let mut last: IndexEntry = staged.next()?;
                let mut repeats = 0u16;
                while let Some(later) = staged.next_if(|head| head.key == last.key) {
                    amendments.push((last.version, Amendment::Superseded));
                    repeats = repeats.saturating_add(u16::from(later.version < publication.settled_from));
                    last = later;
                }
                let reported = last.key.is_among(&publication.reported);
                if repeats > 0 || reported {
                    amendments.push((last.version, Amendment::Kept { repeats, reported }));
                }
                if amendments.len() >= AMENDMENTS_HELD {
                    amended = self.amend(&mut amendments);
                }
                amended.is_ok().then_some(last)
            });
            self.session.merge_into_key_index(self.history.tracker.id, last_copies.fuse())
        })?;
        amended?;
        self.amend(&mut amendments)
    }

    fn amend(&self, amendments: &mut Vec<(Version, Amendment)>) -> Result<()> {
        let tracker = &self.history.tracker;
        amendments.sort_unstable_by_key(|(version, _)| *version);
        let mut left = amendments.drain(..).peekable();
        while let Some((version, _)) = left.peek() {
            let mut page = self.session.verdict_page(tracker, *version)?;
            let versions = page.versions();
            for (version, amendment) in left.peeking_take_while(|(version, _)| versions.contains(version)) {
                page.amend(version, |verdict| match amendment {
                    Amendment::Superseded => verdict.superseded = true,
                    Amendment::Kept { repeats, reported } => (verdict.repeats, verdict.reported) = (repeats, reported),
                });
            }
            page.save(&self.session, tracker.id)?;
        }
        Ok(())
    }

    fn tally(&self, publication: &Publication) -> Result<Fetch> {
        let (tracker, before) = (&self.history.tracker, self.history.latest());
        let mut fetch = Fetch {
            number: self.number(),
            kind: publication.kind,
            fetched_at: publication.fetched_at,
            note: publication.note.as_deref().map(str::trim).filter(|note| !note.is_empty()).map(str::to_owned),
            counts: Counts::default(),
            missed: 0,
            rows: before.map_or(0, |fetch| fetch.rows),
            whole: publication.kind.reads_whole_table() || before.is_some_and(|fetch| fetch.whole),
            versions: self.history.next_version()..self.next,
            read_ahead_from: publication.read_ahead_from,
        };
        self.session.for_each_verdict(tracker, &fetch.versions.clone(), |verdict| {
            match verdict.arrival {
                _ if verdict.superseded => return,
                Arrival::New | Arrival::Unplaced => fetch.rows += 1,
                Arrival::Deleted | Arrival::NotInRead => fetch.rows = fetch.rows.saturating_sub(1),
                _ => {}
            }
            fetch.counts[verdict.kind(&tracker.compared)] += u64::from(verdict.listed);
            fetch.missed += u64::from(verdict.is_missed(fetch.kind));
        })?;
        Ok(fetch)
    }
}
