//! Turning staged pages into a fetch, in one transaction.

use std::collections::HashSet;
use std::thread;

use itertools::Itertools;
use jiff::Timestamp;

use super::{IndexEntry, Result, Staging};
use crate::model::{Arrival, Counts, Cursor, Exchange, Fetch, FetchKind, History, Recorded, RowKey, User, Version};

/// Bounds the memory that a fetch full of repeats can take.
const AMENDMENTS_HELD: usize = 100_000;
/// With fewer versions than this, a second wait for the disk costs more than it saves.
const WORTH_AN_EARLY_CHECKPOINT: u32 = 10_000;

pub struct Publication {
    /// Of the session's fetch that this is a part of. A tracker's first is numbered 0 whatever this says.
    pub number: u32,
    pub user: User,
    pub kind: FetchKind,
    /// A read of the whole table that may have ended early.
    pub cut_short: bool,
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

impl Publication {
    /// For a fetch that staged nothing, by whoever fetched last.
    pub fn of_nothing(history: &History, kind: FetchKind, fetched_at: Timestamp, cursor: Cursor) -> Self {
        Self {
            number: 0,
            user: history.fetched_by.clone(),
            kind,
            cut_short: false,
            fetched_at,
            note: None,
            cursor,
            read_ahead_from: history.next_version(),
            settled_from: history.next_version(),
            reported: HashSet::new(),
            exchanges: Vec::new(),
        }
    }

    /// The fetch that follows `history` and whose versions end at `end`, before they are counted.
    pub(super) fn uncounted_fetch(&self, history: &History, end: Version) -> Fetch {
        let before = history.latest();
        // A row that was written during the fill left its range, and has come with this fetch at the latest.
        let follows_fill = before.is_some() && history.recorded.as_ref().is_some_and(Recorded::is_filled);
        Fetch {
            number: before.map_or(0, |_| self.number),
            kind: self.kind,
            fetched_at: self.fetched_at,
            note: self.note.as_deref().map(str::trim).filter(|note| !note.is_empty()).map(str::to_owned),
            counts: Counts::default(),
            missed: 0,
            rows: before.map_or(0, |fetch| fetch.rows),
            whole: (self.kind.reads_whole_table() && !self.cut_short)
                || follows_fill
                || before.is_some_and(|fetch| fetch.whole),
            versions: history.next_version()..end,
            read_ahead_from: self.read_ahead_from,
            new_user: (self.user.id != history.fetched_by.id).then(|| self.user.clone()),
            run: None,
        }
    }
}

#[derive(Clone, Copy)]
enum Amendment {
    Superseded,
    Kept { repeats: u16, reported: bool },
}

impl Staging {
    /// Follow the last of a round's publications with [`Session::checkpoint`](super::Session::checkpoint).
    pub fn publish(self, publication: Publication) -> Result<Fetch> {
        self.write(|session| {
            let tracker = &self.history.tracker;
            let lease = &self.lease;
            thread::scope(|scope| {
                if self.next.0 - self.history.next_version().0 > WORTH_AN_EARLY_CHECKPOINT {
                    // It ends within this tracker's turn, or it could make another's last checkpoint give up.
                    scope.spawn(|| lease.open_session().map(|session| session.checkpoint_beside_a_writer()));
                }
                self.index_last_copies(&publication)
            })?;
            let fetch = self.tally(&publication)?;
            self.delete_staged_entries()?;
            session.add_fetch(tracker, &fetch, publication)?;
            Ok(fetch)
        })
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
                    Amendment::Kept { repeats, reported } => {
                        verdict.repeats = repeats;
                        verdict.reported = reported;
                    }
                });
            }
            page.save(&self.session, tracker.id)?;
        }
        Ok(())
    }

    fn tally(&self, publication: &Publication) -> Result<Fetch> {
        let tracker = &self.history.tracker;
        let mut fetch = publication.uncounted_fetch(&self.history, self.next);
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
