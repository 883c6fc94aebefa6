//! The plain counts among the insights: by fetch, by column and by writer.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::entries::{Because, ColumnName, ColumnNames, Counted, FetchShare, InFetch, Modifier, PollMiss, Writes};
use super::groups::Action;
use super::row_facts::{RowFacts, newest_before};
use super::window::{Context, Window};
use super::{Insights, TOP, TableAnalysis};
use crate::model::causes::Causes;
use crate::model::{ColumnSet, Counts, Fetch, FetchKind, Kind, Tracker};
use crate::session::Result;

const WRITERS_LISTED: usize = 200;

pub fn counted<T>(tracker: &Tracker, subject: T, changes: u64) -> Counted<T> {
    Counted { table: tracker.name.clone(), subject, changes }
}

pub fn add_fetches(window: &Window<'_>, insights: &mut Insights) {
    let tracker = &window.history.tracker;
    for fetch in window.fetches {
        let mut counts = Counts::default();
        let mut missed = 0;
        for (_, verdict) in window.verdicts_of(fetch).filter(|(_, verdict)| window.counts(verdict)) {
            counts[verdict.kind(&tracker.compared)] += 1;
            if verdict.is_missed(fetch.kind) {
                missed += 1;
                insights.missed_examples.extend((missed <= TOP as u64).then_some((tracker.id, verdict.version)));
            }
        }
        insights.counts += counts;
        let Fetch { number, fetched_at, .. } = *fetch;
        let percent_unchanged = counts.percent_unchanged();
        let share = FetchShare { fetch: number, fetched_at, unchanged: counts.unchanged, percent_unchanged };
        insights.fetches.push(counted(tracker, share, counts.total()));
        if missed > 0 {
            insights.missed_by_feed.push(counted(tracker, InFetch { fetch: number }, missed));
        }
    }
    if window.fetches.iter().any(|fetch| !fetch.whole) {
        insights.partial.push(tracker.name.clone());
    }
}

/// An unchanged row is nothing to miss, and a table without `modifiedon` cannot be polled at all.
pub fn add_poll_misses(
    context: &mut Context<'_>,
    window: &Window<'_>,
    facts: &RowFacts,
    insights: &mut Insights,
) -> Result<()> {
    let tracker = &window.history.tracker;
    if tracker.layout.position("modifiedon").is_none() || window.len() == 0 {
        return Ok(());
    }
    let mut newest = newest_before(context, window)?;
    let mut misses = BTreeMap::<PollMiss, u64>::new();
    for fetch in window.fetches {
        let known_before = newest;
        for (place, verdict) in window.verdicts_of(fetch) {
            let modified = facts.facts[place].modified;
            newest = newest.max(modified);
            let miss = match verdict.kind(&tracker.compared) {
                _ if !window.counts(&verdict) || fetch.kind == FetchKind::Poll || verdict.already_read => continue,
                Kind::Unchanged => continue,
                Kind::Deleted => PollMiss::Deleted,
                _ if modified.is_none() => PollMiss::NoModifiedon,
                _ if modified <= known_before => PollMiss::NotNewer,
                _ => continue,
            };
            *misses.entry(miss).or_default() += 1;
        }
    }
    let entries = misses.into_iter().map(|(because, count)| counted(tracker, Because { because }, count));
    insights.modifiedon_poll_would_miss.extend(entries);
    Ok(())
}

pub fn add_columns(table: &TableAnalysis, insights: &mut Insights) {
    let tracker = &table.history.tracker;
    let columns = &tracker.layout.columns;
    // A column is either compared or ignored, so one count serves for both lists.
    let mut differences = vec![0; columns.len()];
    let mut sets = HashMap::<Vec<usize>, u64>::default();
    for group in &table.sorted.groups {
        let tells =
            |at: &usize| *at < columns.len() && (group.kind == Kind::Unchanged || tracker.compared.contains(*at));
        let telling = group.differing.iter().filter(tells).collect_vec();
        telling.iter().for_each(|position| differences[*position] += group.changes);
        if group.kind == Kind::Updated {
            *sets.entry(telling).or_default() += group.changes;
        }
    }
    for (position, count) in differences.into_iter().enumerate().filter(|(_, count)| *count > 0) {
        let column = &columns[position];
        let list =
            if tracker.compared.contains(position) { &mut insights.columns } else { &mut insights.ignored_columns };
        let name = ColumnName { column: column.property.clone(), is_bookkeeping: column.is_bookkeeping() };
        list.push(counted(tracker, name, count));
    }
    for (Reverse(count), set) in sets.into_iter().map(|(set, count)| (Reverse(count), set)).k_smallest(TOP) {
        let names = set.into_iter().map(|position| columns[position].property.clone()).collect();
        insights.column_sets.push(counted(tracker, ColumnNames { columns: names }, count));
    }
}

pub fn add_writers(table: &TableAnalysis, causes: &Causes, insights: &mut Insights) {
    let tracker = &table.history.tracker;
    let mut users = HashMap::default();
    for habit in &table.sorted.habits {
        if let Some(writer) = table.writer(habit.writer) {
            users.entry(writer.user.id).or_insert((0, &writer.user)).0 += habit.changes;
        }
    }
    for (count, user) in users.into_values().k_smallest_by_key(TOP, |(count, user)| (Reverse(*count), user.id)) {
        insights.users.push(counted(tracker, Modifier { user: user.id, name: user.name.clone() }, count));
    }

    let properties = |set: &ColumnSet| set.iter().map(|at| tracker.layout.columns[at].property.clone()).collect();
    let entries = table.sorted.habits.iter().filter_map(|habit| {
        let Action::Update(columns) = &habit.action else { return None };
        let writer = table.writer(habit.writer);
        let writes = Writes {
            by: writer.map(|writer| writer.name()),
            caller: writer.and_then(|writer| writer.caller_name()),
            application: writer.is_some_and(|writer| writer.is_application(causes)),
            columns: properties(columns),
        };
        // With neither a writer nor a difference, nothing shows that the row was written at all.
        (writer.is_some() || !columns.is_empty()).then(|| counted(tracker, writes, habit.changes))
    });
    insights.writers.extend(entries.take(WRITERS_LISTED));
}
