//! What the fetches add up to.

mod focus;
mod gather;
mod returning;
mod row_facts;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::focus::Focus;
pub use self::words::{Line, Section, Topic};
use super::{Cascade, SmallGroups};
use crate::model::{Counts, History};
use crate::session::{Result, Session};

/// The longest that a list gets where it could otherwise grow with the table.
const TOP: usize = 10;

/// Each list is busiest or strongest first, except `fetches`, which is oldest first.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Insights {
    pub counts: Counts,
    fetches: Vec<Counted<FetchShare>>,
    /// Differences in the compared columns of updated rows.
    columns: Vec<Counted<ColumnName>>,
    /// Differences in the ignored columns of unchanged rows.
    ignored_columns: Vec<Counted<ColumnName>>,
    column_sets: Vec<Counted<ColumnNames>>,
    pub cascades: Vec<Cascade>,
    pub small_groups: Vec<SmallGroups>,
    returning_rows: Vec<Counted<ReturningRow>>,
    users: Vec<Counted<Modifier>>,
    modifiedon_poll_would_miss: Vec<Counted<Because>>,
    missed_by_feed: Vec<Counted<InFetch>>,
    /// Present for each table that has imported messages.
    messages: Vec<Messages>,
    /// Trackers whose snapshot was partial in some fetch, for which no cascade or missed row is claimed.
    partial: Vec<String>,
    #[serde(skip)]
    cascade_lines: Vec<Line>,
    #[serde(skip)]
    table_labels: BTreeMap<String, String>,
    /// Unchanged rows in which only the columns that every write changes differ.
    #[serde(skip)]
    rewritten: u64,
    /// Changes other than unchanged rows, in the tables that have a `modifiedon`.
    #[serde(skip)]
    pollable: u64,
    #[serde(skip)]
    kind_lines: Vec<Line>,
}

/// A number of one tracker's changes that have something in common.
#[derive(Clone, Debug, Serialize)]
struct Counted<T> {
    table: String,
    #[serde(flatten)]
    subject: T,
    changes: u64,
    #[serde(skip)]
    line: Line,
}

#[derive(Clone, Debug, Serialize)]
struct FetchShare {
    fetch: u32,
    fetched_at: Timestamp,
    unchanged: u64,
    percent_unchanged: u64,
}

#[derive(Clone, Debug, Serialize)]
struct InFetch {
    fetch: u32,
}

#[derive(Clone, Debug, Serialize)]
struct ColumnName {
    column: String,
    #[serde(skip)]
    is_bookkeeping: bool,
}

#[derive(Clone, Debug, Serialize)]
struct ColumnNames {
    columns: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
struct ReturningRow {
    id: Uuid,
    name: Option<String>,
    unchanged: u64,
}

#[derive(Clone, Debug, Serialize)]
struct Modifier {
    user: Uuid,
    name: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Because {
    because: row_facts::PollMiss,
}

#[derive(Clone, Debug, Serialize)]
struct Messages {
    table: String,
    /// Messages that wrote a row within the time of the fetches.
    events: u64,
    /// Those from before or after it.
    events_outside_fetches: u64,
    events_not_returned: u64,
    /// The oldest few of those.
    not_returned: Vec<UnreturnedEvent>,
    rows_without_event: u64,
    #[serde(skip)]
    lines: Vec<Line>,
}

#[derive(Clone, Debug, Serialize)]
struct UnreturnedEvent {
    id: Uuid,
    at: Timestamp,
    message: String,
}

impl Insights {
    /// Over one fetch of each tracker that has it, or over all fetches.
    pub fn gather(
        session: &Session,
        histories: &[History],
        fetch: Option<u32>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let has_it = |history: &&History| history.fetch(fetch.unwrap_or(0)).is_some();
        if let Some(first) = histories.first().filter(|_| fetch.is_some() && !histories.iter().any(|one| has_it(&one)))
        {
            Session::select_fetch(first, fetch)?;
        }
        let mut insights = Self::default();
        for history in histories.iter().filter(has_it) {
            gather::Gathering { session, history, fetch, cancel, names_table: histories.len() > 1 }
                .add_to(&mut insights)?;
        }
        insights.fetches.sort_by_key(|entry| entry.subject.fetched_at);
        insights.cascades.sort_by_key(|cascade| (cascade.weak, Reverse(cascade.unchanged)));
        insights.cascade_lines.sort_by_key(|line| Reverse(line.count));
        insights.ignored_columns.sort_by_key(|entry| (entry.subject.is_bookkeeping, Reverse(entry.changes)));
        busiest_first(&mut insights.columns);
        busiest_first(&mut insights.column_sets);
        busiest_first(&mut insights.returning_rows);
        busiest_first(&mut insights.users);
        busiest_first(&mut insights.modifiedon_poll_would_miss);
        busiest_first(&mut insights.missed_by_feed);
        Ok(insights)
    }

    /// The percentage of unchanged rows in each fetch, oldest first.
    pub fn unchanged_shares(&self) -> Vec<u64> {
        self.fetches.iter().map(|entry| entry.subject.percent_unchanged).collect()
    }
}

fn busiest_first<T>(entries: &mut [Counted<T>]) {
    entries.sort_by_key(|entry| Reverse(entry.changes));
}
