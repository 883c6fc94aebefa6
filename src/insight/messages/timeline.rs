//! Lining up a table's messages with its fetches.
//!
//! A message is timed by the service's clock and a fetch by the local one. So a `modifiedon` that both a message and
//! a row carry counts for more than either, and a claim that something is absent allows for some [`SKEW`].

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use crate::model::Stamps;
use crate::model::{Event, Fetch, History, Stored};
use crate::session::{Result, RowReader, Session, SessionError};

const SKEW: SignedDuration = SignedDuration::from_secs(5);
/// How many rows are looked up under one lock.
const CHUNK: usize = 5000;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    from: Timestamp,
    to: Timestamp,
}

impl Span {
    /// From the start of the fetch before to the start of this one.
    pub fn before(history: &History, fetch: u32) -> Option<Self> {
        Some(Self::between(history.as_of(fetch.checked_sub(1)?)?, history.fetch(fetch)?))
    }

    /// Messages may be timed in whole seconds, so the span starts on one.
    fn between(earlier: &Fetch, later: &Fetch) -> Self {
        let from = Timestamp::from_second(earlier.fetched_at.as_second()).unwrap_or(earlier.fetched_at);
        Self { from, to: later.fetched_at }
    }

    pub fn holds(self, time: Timestamp) -> bool {
        (self.from..=self.to).contains(&time)
    }

    fn widened(self) -> Self {
        Self {
            from: self.from.checked_sub(SKEW).unwrap_or(self.from),
            to: self.to.checked_add(SKEW).unwrap_or(self.to),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    id: Uuid,
    at: Timestamp,
    modified: Option<Timestamp>,
    deletes: bool,
}

/// The writes that one table's messages report.
pub struct Timeline {
    /// By row, then by time.
    writes: Vec<Write>,
    /// From the first to the last.
    covered: Span,
}

/// What became of the writes, as far as some fetches can tell.
#[derive(Clone, Debug, Default)]
pub struct Unreturned {
    /// Writes that those fetches should have returned.
    pub due: u64,
    /// The row and time of each that no fetch did return, oldest first.
    pub writes: Vec<(Uuid, Timestamp)>,
    /// Writes from before or after those fetches.
    pub outside: u64,
}

/// What a change shows of the write behind it.
#[derive(Clone, Copy)]
pub enum Trace {
    Deletion,
    Modified(Timestamp),
    None,
}

impl Write {
    fn left(&self, trace: Trace) -> bool {
        match trace {
            Trace::Deletion => self.deletes,
            Trace::Modified(time) => {
                self.modified.map_or(self.at.duration_since(time).abs() <= SKEW, |own| own == time)
            }
            Trace::None => false,
        }
    }

    /// A time in whole seconds may stand for any moment of that second.
    fn at_the_latest(&self) -> Timestamp {
        let vagueness = SignedDuration::from_secs((self.at.subsec_nanosecond() == 0).into());
        self.at.checked_add(vagueness).unwrap_or(self.at)
    }
}

impl Timeline {
    /// `None` where no imported message wrote to the table.
    pub fn load(session: &Session, history: &History) -> Result<Option<Self>> {
        let mut writes = Vec::new();
        session.for_each_event(&history.tracker.layout.table.logical_name, |event| {
            let Event { id, at, modified, .. } = event;
            writes.extend(event.is_write().then(|| Write { id, at, modified, deletes: event.message == "Delete" }));
        })?;
        writes.sort_unstable();
        let times = || writes.iter().map(|write| write.at);
        let covered = times().min().zip(times().max()).map(|(from, to)| Span { from, to });
        Ok(covered.map(|covered| Self { writes, covered }))
    }

    /// Whether a change that arrived after `span` has a message. `None` outside the time that the messages cover.
    pub fn has_message(&self, id: Uuid, span: Span, trace: Trace) -> Option<bool> {
        let near = span.widened();
        let from_row = &self.writes[self.writes.partition_point(|write| write.id < id)..];
        if from_row.iter().take_while(|write| write.id == id).any(|write| near.holds(write.at) || write.left(trace)) {
            return Some(true);
        }
        let is_covered = match trace {
            // An older `modifiedon` is back-dated, and does not say when the write was.
            Trace::Modified(time) if time >= near.from => self.covered.widened().holds(time),
            _ => self.covered.from <= span.to && span.from <= self.covered.to,
        };
        is_covered.then_some(false)
    }

    /// Judges the writes between `earlier` and `later`, against every fetch of `history`.
    pub fn unreturned(
        &self,
        session: &Session,
        history: &History,
        earlier: &Fetch,
        later: &Fetch,
    ) -> Result<Unreturned> {
        let mut found = Unreturned::default();
        let mut rows = session.rows(history.tracker.id)?;
        for chunk in self.writes.chunks(CHUNK) {
            session.reading(|| {
                for write in chunk {
                    if write.at_the_latest() <= earlier.fetched_at {
                        found.outside += 1;
                        continue;
                    }
                    let is_within = write.at > earlier.fetched_at && write.at_the_latest() <= later.fetched_at;
                    match returning_fetch(session, history, &mut rows, write)? {
                        Some(fetch) if write.at <= later.fetched_at || fetch <= later.number => found.due += 1,
                        None if is_within => {
                            found.due += 1;
                            found.writes.push((write.id, write.at));
                        }
                        _ => found.outside += 1,
                    }
                }
                Ok::<_, SessionError>(())
            })?;
        }
        found.writes.sort_by_key(|(_, at)| *at);
        Ok(found)
    }
}

/// The last fetch that returned the row, if that may have been after the write.
fn returning_fetch(
    session: &Session,
    history: &History,
    rows: &mut RowReader<'_>,
    write: &Write,
) -> Result<Option<u32>> {
    let stamps = Stamps::of(&history.tracker.layout);
    for entry in session.index_entries_of(history.tracker.id, write.id)? {
        let Some(fetch) = history.fetch_of(entry.version).filter(|fetch| fetch.number > 0) else { continue };
        let is_later = write.at.duration_since(fetch.fetched_at) <= SKEW
            || match rows.get(entry.version)? {
                Stored::Row(row) => {
                    stamps.time(row).is_some_and(|time| time >= write.at || write.modified == Some(time))
                }
                Stored::Deletion { .. } => true,
            };
        if is_later {
            return Ok(Some(fetch.number));
        }
    }
    Ok(None)
}
