//! Lining up a table's messages with its fetches.
//!
//! A message is timed by the service's clock and a fetch by the local one. So a `modifiedon` that both a message and
//! a row carry counts for more than either, and a claim that something is absent allows for some [`SKEW`].

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use crate::model::{Fetch, History};
use crate::session::{Result, Session, SessionError};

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
        Some(Self::between(history.fetch(fetch.checked_sub(1)?)?, history.fetch(fetch)?))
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
    /// The row and time of each that no fetch did return.
    pub writes: Vec<(Uuid, Timestamp)>,
    /// Writes from before or after those fetches.
    pub outside: u64,
}

impl Timeline {
    /// `None` where no imported message wrote to the table.
    pub fn load(session: &Session, history: &History) -> Result<Option<Self>> {
        let mut writes = Vec::new();
        session.for_each_event(&history.tracker.layout.table.logical_name, |event| {
            writes.extend(event.is_write().then_some(Write { id: event.id, at: event.at, modified: event.modified }));
        })?;
        writes.sort_unstable();
        let times = || writes.iter().map(|write| write.at);
        let covered = times().min().zip(times().max()).map(|(from, to)| Span { from, to });
        Ok(covered.map(|covered| Self { writes, covered }))
    }

    /// Whether a change that arrived after `span` has a message. `None` outside the time that the messages cover.
    /// `modified` is the row's `modifiedon`, if this change moved it.
    pub fn has_message(&self, id: Uuid, span: Span, modified: Option<Timestamp>) -> Option<bool> {
        let (covered, near) = (self.covered.widened(), span.widened());
        let mut of_row =
            self.writes[self.writes.partition_point(|write| write.id < id)..].iter().take_while(|write| write.id == id);
        if of_row.any(|write| near.holds(write.at) || (modified.is_some() && write.modified == modified)) {
            return Some(true);
        }
        // A `modifiedon` outside the span is back-dated, and does not say when the write was.
        let is_covered = match modified.filter(|time| near.holds(*time)) {
            Some(time) => covered.holds(time),
            None => self.covered.from <= span.to && span.from <= self.covered.to,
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
        for chunk in self.writes.chunks(CHUNK) {
            session.reading(|| {
                for write in chunk {
                    // A time in whole seconds may stand for any moment of that second.
                    let vagueness = SignedDuration::from_secs((write.at.subsec_nanosecond() == 0).into());
                    let at_latest = write.at.checked_add(vagueness).unwrap_or(write.at);
                    if at_latest <= earlier.fetched_at || write.at > later.fetched_at {
                        found.outside += 1;
                        continue;
                    }
                    let heads = session.heads_of(history.tracker.id, write.id)?;
                    let fetches = heads.iter().filter_map(|head| history.fetch_of(head.version));
                    let mut fetches = fetches.filter(|fetch| fetch.number > 0);
                    if fetches.any(|fetch| Span::between(fetch, fetch).widened().to >= write.at) {
                        found.due += 1;
                    } else if write.at > earlier.fetched_at && at_latest <= later.fetched_at {
                        found.due += 1;
                        found.writes.push((write.id, write.at));
                    } else {
                        found.outside += 1;
                    }
                }
                Ok::<_, SessionError>(())
            })?;
        }
        found.writes.sort_by_key(|(_, at)| *at);
        Ok(found)
    }
}
