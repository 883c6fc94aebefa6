//! What the fetches add up to, in numbers. `findings` puts them in words.

mod children;
mod entries;
mod groups;
mod listeners;
mod loops;
mod messages;
mod question;
mod returning;
mod row_facts;
mod sources;
mod table;
mod totals;
mod window;

use std::cmp::Reverse;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub(super) use self::children::ParentCascade;
use self::entries::{Because, ColumnName, ColumnNames, Counted, FetchShare, InFetch, Modifier, ReturningRow, Writes};
pub(super) use self::groups::{Action, Explanation, Habit};
pub use self::listeners::Firing;
use self::loops::Loop;
use self::messages::Messages;
pub(super) use self::table::TableAnalysis;
use self::window::Context;
use super::halves::Halves;
use super::{Cascade, SmallGroups};
use crate::model::causes::Causes;
use crate::model::{Counts, Coverage, History, TrackerId, Version};
use crate::session::{Result, Session, VersionsByTracker};

/// The longest that a list gets where it could otherwise grow with the table.
const TOP: usize = 10;

/// Which changes the insights are about. The default is all of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent<'a> {
    /// One fetch of each tracker that has it.
    pub fetch: Option<u32>,
    /// The changes that a filter shows.
    pub only: Option<&'a VersionsByTracker>,
    /// That filter's text, with which each finding's own filter starts.
    pub filter: &'a str,
}

/// Each list is busiest or strongest first, except `fetches`, which is oldest first.
#[derive(Debug, Default, Serialize)]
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
    parent_cascades: Vec<ParentCascade>,
    pub(super) returning_rows: Vec<Counted<ReturningRow>>,
    users: Vec<Counted<Modifier>>,
    writers: Vec<Counted<Writes>>,
    loops: Vec<Loop>,
    pub listeners: Vec<Firing>,
    pub(super) modifiedon_poll_would_miss: Vec<Counted<Because>>,
    pub(super) missed_by_feed: Vec<Counted<InFetch>>,
    /// Present for each table that has imported messages.
    pub(super) messages: Vec<Messages>,
    /// Trackers whose snapshot was partial in some fetch, for which no cascade or missed row is claimed.
    pub(super) partial: Vec<String>,
    #[serde(skip)]
    pub(super) missed_examples: Vec<(TrackerId, Version)>,
    #[serde(skip)]
    pub causes: Causes,
    #[serde(skip)]
    pub(super) coverage: Option<Coverage>,
    #[serde(skip)]
    pub(super) tables: Vec<TableAnalysis>,
    #[serde(skip)]
    pub(super) fetch: Option<u32>,
    #[serde(skip)]
    pub(super) filter: String,
    #[serde(skip)]
    pub(super) is_filtered: bool,
}

impl Insights {
    pub fn gather(
        session: &Session,
        histories: &[History],
        extent: Extent<'_>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let has_it = |history: &History| history.fetch(extent.fetch.unwrap_or(0)).is_some();
        if let Some(first) = histories.first().filter(|_| extent.fetch.is_some() && !histories.iter().any(has_it)) {
            Session::select_fetch(first, extent.fetch)?;
        }
        let causes: Causes = session.document(Causes::DOCUMENT)?.unwrap_or_default();
        let mut context = Context::new(Halves::new(session), &causes, extent, cancel);
        let mut insights = Self {
            fetch: extent.fetch,
            filter: extent.filter.trim().to_owned(),
            is_filtered: extent.only.is_some(),
            ..Self::default()
        };
        for history in histories.iter().filter(|history| has_it(history)) {
            let table = TableAnalysis::of(&mut context, history, &mut insights)?;
            insights.tables.push(table);
        }
        insights.causes = causes;
        insights.coverage = session.coverage()?;
        insights.sort();
        Ok(insights)
    }

    fn sort(&mut self) {
        self.fetches.sort_by_key(|entry| entry.subject.fetched_at);
        self.cascades.sort_by_key(|cascade| (cascade.weak, Reverse(cascade.unchanged)));
        self.small_groups.sort_by_key(|groups| Reverse(groups.changes));
        self.parent_cascades.sort_by_key(|cascade| Reverse(cascade.changes));
        self.loops.sort_by_key(|found| Reverse(found.changes));
        self.listeners.sort_by_key(|firing| Reverse(firing.fires));
        self.ignored_columns.sort_by_key(|entry| (entry.subject.is_bookkeeping, Reverse(entry.changes)));
        busiest_first(&mut self.columns);
        busiest_first(&mut self.column_sets);
        busiest_first(&mut self.returning_rows);
        busiest_first(&mut self.users);
        busiest_first(&mut self.writers);
        busiest_first(&mut self.modifiedon_poll_would_miss);
        busiest_first(&mut self.missed_by_feed);
    }
}

fn busiest_first<T>(entries: &mut [Counted<T>]) {
    entries.sort_by_key(|entry| Reverse(entry.changes));
}
