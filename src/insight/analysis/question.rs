//! What to ask the service about these changes.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::{Insights, TableAnalysis};
use crate::model::causes::{Period, Question, TableQuestion};
use crate::model::{Kind, TableKind};
use crate::session::{Result, Session, SessionError};

const TABLES_ASKED: usize = 25;
const USERS_ASKED: usize = 100;
const ROWS_ASKED: usize = 10_000;
/// A job starts before its first write, and the service's clock is not the local one.
const MARGIN: SignedDuration = SignedDuration::from_mins(15);

impl Insights {
    /// Covers the busiest tables, and the times of the `bursts` or else of all changes.
    pub fn question(&self, session: &Session, bursts: Vec<Period>) -> Result<Question> {
        let busiest = self.tables.iter().sorted_by_key(|table| Reverse(table.sorted.changes.len()));
        let busiest = busiest.unique_by(|table| &table.history.tracker.layout.table.logical_name);
        let tables: Vec<_> = busiest.take(TABLES_ASKED).map(|table| about(session, table)).try_collect()?;

        let mut periods = bursts.into_iter().map(|burst| burst.widened(MARGIN)).collect_vec();
        if periods.is_empty() && self.counts.total() > 0 {
            periods.extend(tables.iter().map(|table| table.period).reduce(Period::joined));
        }
        let periods = Period::merged(periods.into_iter());

        let habits = self.tables.iter().flat_map(|table| table.sorted.habits.iter().map(move |habit| (table, habit)));
        let writers =
            habits.sorted_by_key(|(_, habit)| Reverse(habit.changes)).filter_map(|(table, it)| table.writer(it.writer));
        let users = writers.map(|writer| writer.caller.as_ref().unwrap_or(&writer.user).id).unique().take(USERS_ASKED);
        Ok(Question { tables, periods: periods.collect(), users: users.collect() })
    }
}

fn about(session: &Session, table: &TableAnalysis) -> Result<TableQuestion> {
    let history = &table.history;
    let layout = &history.tracker.layout;
    let is_audited_here = matches!(layout.table.kind, TableKind::Standard | TableKind::Elastic);
    let mut reader = session.changes(history)?;
    let verdicts = session.verdicts_around(&history.tracker, &table.versions)?;
    let mut newest_rows = |kind| {
        let changes = table.sorted.members(&table.sorted.numbers(|group| group.kind == kind && is_audited_here));
        let verdicts = changes.rev().take(ROWS_ASKED).filter_map(|change| verdicts.get(change.version));
        let changes = verdicts.map(|verdict| reader.read_briefly(&verdict));
        let named = changes.map_ok(|change| (change.id, change.name(layout).map(String::from)));
        session.reading(|| named.collect::<Result<Vec<_>, SessionError>>())
    };
    let fetched = history.fetches.iter().map(|fetch| fetch.fetched_at);
    let written = table.sorted.changes.iter().map(|change| change.time).minmax().into_option();
    let written = written
        .into_iter()
        .flat_map(|(first, last)| [first, last])
        .filter_map(|it| jiff::Timestamp::from_second(it).ok());
    let (from, to) = fetched.chain(written).minmax().into_option().unwrap_or_default();
    Ok(TableQuestion {
        layout: Arc::clone(layout),
        period: Period { from, to }.widened(MARGIN),
        deleted: newest_rows(Kind::Deleted)?,
        without_copy: newest_rows(Kind::Returned)?,
    })
}
