//! Adding one tracker's fetches to the insights.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::focus::{Criterion, compared_differences, fetches_in, versions_in};
use super::returning::most_returned;
use super::row_facts::{PollMiss, row_facts};
use super::{
    Because, ColumnName, ColumnNames, Counted, FetchShare, Focus, InFetch, Insights, Line, Messages, Modifier,
    ReturningRow, TOP, UnreturnedEvent,
};
use crate::insight::messages::Timeline;
use crate::insight::{Mask, ReturnedGroups, cascades_of_each};
use crate::model::{ColumnSet, Counts, Fetch, History, Kind, text};
use crate::session::{Result, Session};

/// Sets of columns that first appear after this many others are not counted.
const COLUMN_SETS_HELD: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Gathering<'a> {
    pub session: &'a Session,
    pub history: &'a History,
    pub fetch: Option<u32>,
    pub cancel: &'a CancellationToken,
    /// Whether lines have to say which tracker they are about.
    pub names_table: bool,
}

impl Gathering<'_> {
    pub fn add_to(self, insights: &mut Insights) -> Result<()> {
        let mut counts = Counts::default();
        let fetches = self.fetches().iter().collect_vec();
        for (fetch, cascades) in fetches.iter().zip(cascades_of_each(self.session, self.history, &fetches, self.cancel))
        {
            counts += fetch.counts;
            Self { fetch: Some(fetch.number), ..self }.add_fetch(fetch, cascades?, insights);
        }
        insights.counts += counts;
        insights.table_labels.insert(self.history.tracker.name.clone(), self.history.tracker.label());
        for kind in Kind::ALL.into_iter().filter(|kind| counts[*kind] > 0) {
            insights.kind_lines.push(self.line(kind.word(), counts[kind], counts.total(), Some(Criterion::Kind(kind))));
        }
        if self.fetches().iter().any(|fetch| !fetch.whole) {
            insights.partial.push(self.history.tracker.name.clone());
        }
        self.add_columns(counts, insights)?;
        self.add_returning_rows(insights)?;
        self.add_row_facts(counts, insights)
    }

    fn fetches(&self) -> &[Fetch] {
        fetches_in(self.history, self.fetch)
    }

    fn line(self, label: &str, count: u64, of: u64, criterion: Option<Criterion>) -> Line {
        let tracker = &self.history.tracker;
        let focus = criterion.map(|criterion| {
            let label = match criterion {
                Criterion::Difference(Kind::Unchanged, _) => format!("unchanged, but {label} differs"),
                Criterion::Difference(..) => format!("{label} differs"),
                Criterion::Differences(_) => format!("exactly {label}"),
                Criterion::User(_) => format!("modified by {label}"),
                Criterion::PollMiss(_) => format!("a poll would miss {label}"),
                Criterion::Missed => "missed by the feed".to_owned(),
                Criterion::Kind(kind) => kind.word().to_owned(),
                _ => label.to_owned(),
            };
            Focus { tracker: tracker.id, fetch: self.fetch, label, criterion }
        });
        let label = if self.names_table { format!("{}: {label}", tracker.label()) } else { label.to_owned() };
        Line { label, count, of, focus }
    }

    fn entry<T>(self, subject: T, line: Line) -> Counted<T> {
        Counted { table: self.history.tracker.name.clone(), subject, changes: line.count, line }
    }

    fn add_fetch(self, fetch: &Fetch, groups: ReturnedGroups, insights: &mut Insights) {
        let Fetch { number, counts, fetched_at, .. } = *fetch;
        let percent_unchanged = counts.percent_unchanged();
        let share = FetchShare { fetch: number, fetched_at, unchanged: counts.unchanged, percent_unchanged };
        let unchanged = (counts.unchanged > 0).then_some(Criterion::Kind(Kind::Unchanged));
        let line = self.line(&fetch.title(), counts.unchanged, counts.total(), unchanged);
        insights.fetches.push(Counted { changes: counts.total(), ..self.entry(share, line) });
        if fetch.missed > 0 {
            let line = self.line(&fetch.title(), fetch.missed, counts.total(), Some(Criterion::Missed));
            insights.missed_by_feed.push(self.entry(InFetch { fetch: number }, line));
        }
        insights.small_groups.extend(groups.small_groups);
        for cascade in groups.cascades {
            let (label, criterion) =
                (format!("{}, {}", fetch.title(), cascade.short(&Mask::off())), Box::new(cascade.clone()));
            insights.cascade_lines.push(self.line(
                &label,
                cascade.returned,
                cascade.total,
                Some(Criterion::Cascade(criterion)),
            ));
            insights.cascades.push(cascade);
        }
    }

    fn add_columns(self, counts: Counts, insights: &mut Insights) -> Result<()> {
        let tracker = &self.history.tracker;
        let columns = &tracker.layout.columns;
        let mut bookkeeping = ColumnSet::empty(columns.len());
        columns.iter().enumerate().for_each(|(position, column)| bookkeeping.set(position, column.is_bookkeeping()));
        // A column is either compared or ignored, so one count serves for both lists.
        let mut differences = vec![0; tracker.compared.as_bytes().len() * 8];
        let (mut sets, mut compared) = (HashMap::<Vec<u8>, u64>::default(), Vec::new());
        self.session.for_each_verdict(tracker, &versions_in(self.fetches()), |verdict| {
            let telling = match verdict.kind(&tracker.compared) {
                _ if !verdict.is_change() => return,
                Kind::Updated => {
                    compared_differences(&verdict, &tracker.compared, &mut compared);
                    if let Some(count) = sets.get_mut(&compared) {
                        *count += 1;
                    } else if sets.len() < COLUMN_SETS_HELD {
                        sets.insert(compared.clone(), 1);
                    }
                    &compared
                }
                Kind::Unchanged => {
                    let is_rewrite =
                        verdict.differing.iter().zip(bookkeeping.as_bytes()).all(|(all, these)| all & !these == 0);
                    insights.rewritten += u64::from(is_rewrite && verdict.differs_anywhere());
                    verdict.differing
                }
                _ => return,
            };
            for (byte, counts) in telling.iter().zip(differences.chunks_mut(8)).filter(|(byte, _)| **byte != 0) {
                counts.iter_mut().enumerate().for_each(|(bit, count)| *count += u64::from(byte >> bit & 1));
            }
        })?;
        for (position, (column, count)) in columns.iter().zip(differences).enumerate().filter(|(_, (_, n))| *n > 0) {
            let (kind, list) = match tracker.compared.contains(position) {
                true => (Kind::Updated, &mut insights.columns),
                false => (Kind::Unchanged, &mut insights.ignored_columns),
            };
            let line =
                self.line(&column.display_name, count, counts[kind], Some(Criterion::Difference(kind, position)));
            let name = ColumnName { column: column.property.clone(), is_bookkeeping: column.is_bookkeeping() };
            list.push(self.entry(name, line));
        }
        for (count, set) in sets.into_iter().map(|(set, count)| (Reverse(count), set)).k_smallest(TOP) {
            let set = ColumnSet::from_bytes(&set);
            let members = set.iter().filter_map(|position| columns.get(position)).collect_vec();
            let label = members.iter().map(|column| &column.display_name).join(" + ");
            let names = ColumnNames { columns: members.iter().map(|column| column.property.clone()).collect() };
            let line = self.line(&label, count.0, counts.updated, Some(Criterion::Differences(set)));
            insights.column_sets.push(self.entry(names, line));
        }
        Ok(())
    }

    fn add_returning_rows(self, insights: &mut Insights) -> Result<()> {
        let (tracker, Some(last)) = (&self.history.tracker, self.fetches().last()) else { return Ok(()) };
        for (version, returns) in most_returned(self.session, tracker, &versions_in(self.fetches()))? {
            let change = self.session.change(self.history, version)?;
            let name = change.name(&tracker.layout).map(String::from);
            let label = name.clone().unwrap_or_else(|| change.id.to_string());
            let line = self.line(&label, returns.times.into(), last.number.into(), Some(Criterion::Row(version)));
            let row = ReturningRow { id: change.id, name, unchanged: returns.unchanged.into() };
            insights.returning_rows.push(self.entry(row, line));
        }
        Ok(())
    }

    fn add_row_facts(self, counts: Counts, insights: &mut Insights) -> Result<()> {
        let timeline = Timeline::load(self.session, self.history)?;
        let (mut users, mut misses) = (HashMap::default(), BTreeMap::<PollMiss, u64>::new());
        let (mut covered, mut without_message) = (0, 0);
        row_facts(self.session, self.history, self.fetches(), timeline.as_ref(), |facts| {
            if let Some(user) = facts.user {
                let count = users.get(&user.id).map_or(0, |(count, _)| *count);
                users.insert(user.id, (count + 1, user));
            }
            if let Some(miss) = facts.poll_miss {
                *misses.entry(miss).or_default() += 1;
            }
            covered += u64::from(facts.has_message.is_some());
            without_message += u64::from(facts.has_message == Some(false));
        })?;
        for (count, user) in users.into_values().k_smallest_by_key(TOP, |(count, user)| (Reverse(*count), user.id)) {
            let line = self.line(&user.label(), count, counts.total(), Some(Criterion::User(user.id)));
            insights.users.push(self.entry(Modifier { user: user.id, name: user.name }, line));
        }
        let real_changes = counts.total() - counts.unchanged;
        if self.history.tracker.layout.position("modifiedon").is_some() {
            insights.pollable += real_changes;
        }
        for (because, count) in misses {
            let line = self.line(because.words(), count, real_changes, Some(Criterion::PollMiss(because)));
            insights.modifiedon_poll_would_miss.push(self.entry(Because { because }, line));
        }
        if let Some(timeline) = timeline {
            insights.messages.push(self.messages(&timeline, without_message, covered)?);
        }
        Ok(())
    }

    fn messages(self, timeline: &Timeline, without_message: u64, covered: u64) -> Result<Messages> {
        let History { tracker, fetches, .. } = self.history;
        let later = Session::select_fetch(self.history, self.fetch)?;
        let earlier =
            fetches.iter().rfind(|fetch| fetch.number < later.number && self.fetch.is_some()).unwrap_or(&fetches[0]);
        let found = timeline.unreturned(self.session, self.history, earlier, later)?;
        let (lost, all) = (found.writes.len() as u64, found.due + found.outside);

        let no_message = (without_message > 0).then_some(Criterion::NoMessage);
        let mut lines = vec![
            self.line("returned rows with no event", without_message, covered, no_message),
            self.line("events too early or too late to judge", found.outside, all, None),
            self.line("events that no fetch returned", lost, found.due, None),
        ];
        lines.retain(|line| line.of > 0);
        let mut not_returned = Vec::new();
        for &(id, at) in found.writes.iter().take(TOP) {
            let events = self.session.events_of(&tracker.layout.table.logical_name, id)?;
            if let Some(event) = events.into_iter().find(|event| event.at == at && event.is_write()) {
                let words = text::clip(&event.in_words(&tracker.layout), 120);
                lines.push(self.line(&format!("not returned: {id} at {at:.0}, {words}"), 1, lost, None));
                not_returned.push(UnreturnedEvent { id, at, message: event.message });
            }
        }
        Ok(Messages {
            table: tracker.name.clone(),
            events: found.due,
            events_outside_fetches: found.outside,
            events_not_returned: lost,
            not_returned,
            rows_without_event: without_message,
            lines,
        })
    }
}
