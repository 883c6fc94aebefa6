//! Gathering the evidence on why an unchanged row came back.

use super::cascade::CascadeIndex;

use super::messages::Span;
use super::{Cascade, Reason, ReturnedGroups, find_cascades};
use crate::model::Stamps;
use crate::model::{Change, Event, Fetch, History, Kind, Row};
use crate::session::{Result, Session};

/// Gives the reasons for one fetch. Make a new one after re-judging or importing messages.
#[derive(Clone, Debug, Default)]
pub struct Explainer {
    cascades: CascadeIndex,
    /// The table has none, which saves a query for each row.
    skips_messages: bool,
}

impl Explainer {
    /// Finds the fetch's cascades, which can take a second on a large snapshot.
    pub fn new(session: &Session, history: &History, fetch: &Fetch) -> Result<Self> {
        Self::knowing(
            session,
            history,
            ReturnedGroups { cascades: find_cascades(session, history, fetch)?, small_groups: None },
        )
    }

    /// For the fetch that has these groups.
    pub fn knowing(session: &Session, history: &History, groups: ReturnedGroups) -> Result<Self> {
        let cascades = CascadeIndex::new(groups.cascades);
        let table = &history.tracker.layout.table.logical_name;
        Ok(Self { cascades, skips_messages: !session.has_events(table)? })
    }

    /// Knows of no cascade.
    pub fn quick() -> Self {
        Self::default()
    }

    /// `Some` for every unchanged row, and for no other.
    pub fn reason<'a>(
        &'a self,
        session: &Session,
        history: &'a History,
        change: &'a Change,
    ) -> Result<Option<Reason<'a>>> {
        let Some(row) = change.after().filter(|_| change.kind == Kind::Unchanged) else { return Ok(None) };
        let messages = self.messages_behind(session, history, change, row)?;
        let cascade = self.cascade_of(change, row);
        Ok(Some(Reason {
            layout: &history.tracker.layout,
            new_columns: &history.tracker.new_columns,
            change,
            row,
            messages,
            cascade,
        }))
    }

    fn cascade_of(&self, change: &Change, row: Row<'_>) -> Option<&Cascade> {
        Some(&self.cascades.cascades[self.cascades.holding(row)?]).filter(|cascade| cascade.fetch == change.fetch)
    }

    /// The imported messages that wrote the row since the fetch before, oldest first.
    fn messages_behind(
        &self,
        session: &Session,
        history: &History,
        change: &Change,
        row: Row<'_>,
    ) -> Result<Vec<Event>> {
        let is_open = !self.skips_messages && !change.already_read;
        let Some(span) = Span::before(history, change.fetch).filter(|_| is_open) else {
            return Ok(Vec::new());
        };
        let layout = &history.tracker.layout;
        let stamps = Stamps::of(layout);
        let mut events = session.events_of(&layout.table.logical_name, change.id)?;
        let moved = stamps.on.is_some_and(|on| change.differing.contains(on));
        let time_of = |row: Option<Row<'_>>| stamps.time(row.filter(|_| moved)?);
        let old = time_of(change.before());
        let new = time_of(Some(row));
        // The service's own times come first, since they hold whatever the local clock says.
        let is_behind = |event: &Event| match (old, event.modified, new) {
            (_, Some(written), Some(new)) if written == new => true,
            (Some(old), Some(written), Some(new)) if old < new && written >= old => old < written && written < new,
            _ => span.holds(event.at),
        };
        events.retain(|event| event.is_write() && is_behind(event));
        for user in events.iter_mut().filter_map(|event| event.user.as_mut()).filter(|user| user.name.is_none()) {
            user.name = stamps.user(row).filter(|writer| writer.id == user.id).and_then(|writer| writer.name);
        }
        Ok(events)
    }
}
