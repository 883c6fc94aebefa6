//! The facts about each change that take its row to tell.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use crate::insight::messages::{Span, Timeline, Trace};
use crate::insight::stamps::Stamps;
use crate::model::{Arrival, Fetch, FetchKind, History, Kind, Stored, User, Verdict, Version};
use crate::session::{Result, Session, SessionError};

/// How many rows are read under one lock.
const CHUNK: usize = 10_000;

/// Why a poll for a newer `modifiedon` would not have found a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PollMiss {
    Deleted,
    /// Than the newest that was known before the fetch.
    NotNewer,
    NoModifiedon,
}

impl PollMiss {
    pub fn words(self) -> &'static str {
        match self {
            Self::Deleted => "deletions",
            Self::NotNewer => "rows whose modifiedon is not newer",
            Self::NoModifiedon => "rows with no modifiedon",
        }
    }
}

pub struct RowFacts {
    pub version: Version,
    /// Only where the row shows that this change was their write.
    pub user: Option<User>,
    pub poll_miss: Option<PollMiss>,
    /// `None` where no imported message could have told of it.
    pub has_message: Option<bool>,
}

/// Visits every change of `fetches`, which must be consecutive.
pub fn row_facts(
    session: &Session,
    history: &History,
    fetches: &[Fetch],
    timeline: Option<&Timeline>,
    mut visit: impl FnMut(RowFacts),
) -> Result<()> {
    let Some(first) = fetches.iter().find(|fetch| fetch.counts.total() > 0) else { return Ok(()) };
    let tracker = &history.tracker;
    let stamps = Stamps::of(&tracker.layout);
    let needs_rows = stamps.on.is_some() || stamps.by.is_some() || timeline.is_some();
    let mut newest = newest_before(session, history, first, stamps)?;
    let mut rows = session.rows(tracker.id)?;

    for fetch in fetches.iter().filter(|fetch| fetch.number >= first.number) {
        let (known_before, span) = (newest, Span::before(history, fetch.number));
        let mut look_at = |verdict: Verdict<'_>| {
            let stored = needs_rows.then(|| rows.get(verdict.version)).transpose()?;
            let row = if let Some(Stored::Row(row)) = stored { Some(row) } else { None };
            let time = row.and_then(|row| stamps.time(row));
            newest = newest.max(time);
            if !verdict.is_change() {
                return Ok(());
            }
            let is_stamped = verdict.arrival != Arrival::Again || stamps.moved(|column| verdict.differs_in(column));
            let poll_miss = match time {
                _ if stamps.on.is_none() || fetch.kind == FetchKind::Poll || verdict.already_read => None,
                _ if verdict.kind(&tracker.compared) == Kind::Unchanged => None,
                _ if !verdict.arrival.is_row() => Some(PollMiss::Deleted),
                None => Some(PollMiss::NoModifiedon),
                Some(_) => (time <= known_before).then_some(PollMiss::NotNewer),
            };
            let has_message = timeline.filter(|_| !verdict.already_read).and_then(|timeline| {
                let trace = match time.filter(|_| is_stamped) {
                    Some(time) => Trace::Modified(time),
                    None if row.is_none() => Trace::Deletion,
                    None => Trace::None,
                };
                timeline.has_message(Uuid::try_parse(stored?.id()).ok()?, span?, trace)
            });
            let user = row.filter(|_| is_stamped).and_then(|row| stamps.user(row));
            visit(RowFacts { version: verdict.version, user, poll_miss, has_message });
            Ok::<_, SessionError>(())
        };
        for mut chunk in &session.verdicts(tracker, fetch)?.iter().chunks(CHUNK) {
            session.reading(|| chunk.try_for_each(&mut look_at))?;
        }
    }
    Ok(())
}

fn newest_before(session: &Session, history: &History, fetch: &Fetch, stamps: Stamps) -> Result<Option<Timestamp>> {
    let mut newest = None;
    if stamps.on.is_some() {
        session.for_each_row(
            history.tracker.id,
            &(Version::FIRST..fetch.versions.start),
            |_| true,
            |_, row| {
                newest = newest.max(stamps.time(row));
                Ok::<_, SessionError>(())
            },
        )?;
    }
    Ok(newest)
}
