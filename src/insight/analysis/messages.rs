//! Setting a tracker's changes against the imported messages of its table.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::TOP;
use super::row_facts::RowFacts;
use super::window::{Context, Window};
use crate::insight::messages::{Span, Timeline, Trace};
use crate::model::{TrackerId, Version};
use crate::session::{Result, Session, SessionError};

/// How many rows are read under one lock.
const CHUNK: usize = 10_000;

#[derive(Clone, Debug, Serialize)]
pub struct Messages {
    pub table: String,
    /// Messages that wrote a row within the time of the fetches.
    pub events: u64,
    /// Those from before or after it.
    events_outside_fetches: u64,
    pub events_not_returned: u64,
    /// The oldest few of those.
    pub not_returned: Vec<UnreturnedEvent>,
    pub rows_without_event: u64,
    /// The first few of those.
    #[serde(skip)]
    pub without_event: Vec<RowWithoutEvent>,
}

#[derive(Clone, Debug)]
pub struct RowWithoutEvent {
    pub id: Uuid,
    pub change: (TrackerId, Version),
}

#[derive(Clone, Debug, Serialize)]
pub struct UnreturnedEvent {
    pub id: Uuid,
    pub at: Timestamp,
    pub message: String,
}

/// `None` where the table has no imported messages.
pub fn compare(context: &Context<'_>, window: &Window<'_>, facts: &RowFacts) -> Result<Option<Messages>> {
    let session = context.session();
    let history = window.history;
    let Some(timeline) = Timeline::load(session, history)? else { return Ok(None) };
    let later = Session::select_fetch(history, context.extent.fetch)?;
    let before = history.fetches.iter().rfind(|fetch| fetch.number < later.number && context.extent.fetch.is_some());
    let found = timeline.unreturned(session, history, before.unwrap_or(&history.fetches[0]), later)?;

    let mut not_returned = Vec::new();
    for &(id, at) in found.writes.iter().take(TOP) {
        let events = session.events_of(&history.tracker.layout.table.logical_name, id)?;
        let event = events.into_iter().find(|event| event.at == at && event.is_write());
        not_returned.extend(event.map(|event| UnreturnedEvent { id, at, message: event.message }));
    }
    let mut without_event = changes_without_event(session, window, facts, &timeline)?;
    let rows_without_event = without_event.len() as u64;
    without_event.truncate(TOP);
    Ok(Some(Messages {
        table: history.tracker.name.clone(),
        events: found.due,
        events_outside_fetches: found.outside,
        events_not_returned: found.writes.len() as u64,
        not_returned,
        rows_without_event,
        without_event,
    }))
}

fn changes_without_event(
    session: &Session,
    window: &Window<'_>,
    facts: &RowFacts,
    timeline: &Timeline,
) -> Result<Vec<RowWithoutEvent>> {
    let mut without = Vec::new();
    let mut rows = session.rows(window.history.tracker.id)?;
    for fetch in window.fetches {
        let Some(span) = Span::before(window.history, fetch.number) else { continue };
        let changes = window.verdicts_of(fetch).filter(|(_, verdict)| window.counts(verdict) && !verdict.already_read);
        for chunk in &changes.chunks(CHUNK) {
            session.reading(|| {
                for (place, verdict) in chunk {
                    let fact = facts.facts[place];
                    let trace = match fact.modified.filter(|_| fact.is_stamped).map(Timestamp::from_second) {
                        Some(Ok(time)) => Trace::Modified(time),
                        _ if !verdict.arrival.is_row() => Trace::Deletion,
                        _ => Trace::None,
                    };
                    let id = Uuid::try_parse(rows.get(verdict.version)?.id()).unwrap_or_default();
                    if timeline.has_message(id, span, trace) == Some(false) {
                        without.push(RowWithoutEvent { id, change: (window.history.tracker.id, verdict.version) });
                    }
                }
                Ok::<_, SessionError>(())
            })?;
        }
    }
    Ok(without)
}
