//! What is left when the large findings are taken away.

use std::cmp::Reverse;

use itertools::Itertools;

use super::candidates::{Candidate, Claimed, is_bare_save};
use super::words::column_names;
use super::{Bar, Finding, Wording, filters, samples};
use crate::insight::analysis::{Action, Explanation, Habit, TableAnalysis};
use crate::model::text::{count, grouped};
use crate::model::{Kind, TrackerId, Version};

const BARS: usize = 8;
const HABITS_SAMPLED: usize = 25;
/// Unchanged rows are a finding from this many hundredths of all changes.
const LEAST_PERCENT: u64 = 5;
const FEWEST_RETURNS: u64 = 3;

/// "Phone, Fax", "no difference" or "created".
pub fn action(table: &TableAnalysis, habit: &Habit) -> String {
    match &habit.action {
        Action::Update(columns) if columns.is_empty() => "no difference".to_owned(),
        Action::Update(columns) => column_names(table, columns),
        Action::Create => "created".to_owned(),
        Action::Return => "no earlier copy".to_owned(),
        Action::Delete => "deleted".to_owned(),
    }
}

/// The unchanged rows that no finding covers, by what they show.
#[derive(Default)]
struct Unchanged {
    already_read: u64,
    in_ignored_columns: u64,
    saved: u64,
    without_a_sign: u64,
}

impl<'a> Wording<'a> {
    pub(super) fn other_unchanged(
        self,
        shown: &[Candidate<'_>],
        claimed: &mut Claimed<'_>,
        number: usize,
    ) -> Option<Finding> {
        let tables = &self.insights.tables;
        let free = |(index, table): (usize, &TableAnalysis)| {
            claimed.free_among(index, &table.sorted.numbers(|it| it.kind == Kind::Unchanged))
        };
        let free = tables.iter().enumerate().map(free).collect_vec();
        let changes: u64 = tables.iter().zip(&free).map(|(table, groups)| table.sorted.count(groups)).sum();
        if changes == 0 || changes * 100 < self.insights.counts.total() * LEAST_PERCENT {
            return None;
        }
        let evidence = self.about_unchanged(claimed);
        for (index, groups) in free.iter().enumerate() {
            claimed.claim(index, groups, number);
        }
        let overlapping =
            shown.iter().filter(|it| it.table.sorted.get(&it.groups).any(|group| group.kind == Kind::Unchanged));
        let condition = overlapping.fold(filters::kind(Kind::Unchanged), |all, it| all.and(filters::of(it).negated()));
        let noun = if changes < self.insights.counts.unchanged { "other row" } else { "row" };
        Some(Finding {
            title: format!(
                "{} ({}%) came back with no difference in the compared columns.",
                count(changes, noun),
                self.percent(changes)
            ),
            changes,
            evidence,
            action:
                "The feed cannot leave unchanged rows out. An integration can, by comparing each with its own copy."
                    .to_owned(),
            filter: self.filter(Some(condition)),
            samples: tables.iter().zip(&free).flat_map(|(table, groups)| samples(table, groups)).take(6).collect(),
            ..Finding::default()
        })
    }

    fn about_unchanged(self, claimed: &Claimed<'_>) -> Vec<String> {
        let mut rows = Unchanged::default();
        let mut busiest_ignored = None;
        for (index, table) in self.insights.tables.iter().enumerate() {
            for habit in &table.sorted.habits {
                for group in
                    table.sorted.get(&claimed.free_among(index, &habit.groups)).filter(|it| it.kind == Kind::Unchanged)
                {
                    *match group.writer {
                        _ if group.explanation == Explanation::AlreadyRead => &mut rows.already_read,
                        _ if !is_bare_save(habit) => {
                            busiest_ignored.get_or_insert_with(|| action(table, habit));
                            &mut rows.in_ignored_columns
                        }
                        Some(_) => &mut rows.saved,
                        None => &mut rows.without_a_sign,
                    } += group.changes;
                }
            }
        }
        let ignored = format!("an ignored column differs, such as {}", busiest_ignored.unwrap_or_default());
        let parts = [
            (rows.in_ignored_columns, ignored.as_str()),
            (rows.saved, "the row was saved with the same values, or in a column that is not fetched"),
            (
                rows.without_a_sign,
                "nothing shows why. Fetch every column as ignored to see whether another one differs",
            ),
            (rows.already_read, "an earlier read had likely seen the write already"),
        ];
        let parts = parts.into_iter().filter(|(rows, _)| *rows > 0).sorted_by_key(|(rows, _)| Reverse(*rows));
        let mut evidence = parts.map(|(rows, what)| format!("In {}, {what}.", count(rows, "row"))).collect_vec();
        let small_groups = self.insights.small_groups.first();
        evidence.extend(
            small_groups.map(|it| format!("Fetch {} of {}: {}", it.fetch, self.label(&it.table), it.sentence())),
        );
        if let Some(row) = self.insights.returning_rows.iter().find(|row| row.subject.unchanged >= FEWEST_RETURNS) {
            let id = row.subject.id.to_string();
            let name =
                row.subject.name.as_ref().map_or_else(|| self.mask.text("Row", &id), |name| self.mask.show(name));
            evidence.push(format!(
                "{name} came back in {}, unchanged in {} of them.",
                count(row.changes, "fetch"),
                grouped(row.subject.unchanged)
            ));
        }
        evidence
    }

    /// The busiest habits that the findings leave mostly alone.
    fn other_habits(self, claimed: &Claimed<'_>, most: usize) -> Vec<(&'a TableAnalysis, &'a Habit)> {
        let habits = self.insights.tables.iter().enumerate().flat_map(|(index, table)| {
            let is_free =
                move |habit: &&Habit| table.sorted.count(&claimed.free_among(index, &habit.groups)) * 2 > habit.changes;
            table.sorted.habits.iter().filter(is_free).take(most).map(move |habit| (table, habit))
        });
        habits.sorted_by_key(|(_, habit)| Reverse(habit.changes)).take(most).collect()
    }

    pub(super) fn uncovered(self, claimed: &Claimed<'_>) -> Vec<(TrackerId, Version)> {
        let habits = self.other_habits(claimed, HABITS_SAMPLED);
        habits.into_iter().flat_map(|(table, habit)| samples(table, &habit.groups)).collect()
    }

    /// Who did what, among the changes that no finding covers.
    pub(super) fn rest(self, claimed: &Claimed<'_>) -> Vec<Bar> {
        let tables = &self.insights.tables;
        let busiest = self.other_habits(claimed, BARS);
        let names_tables = tables.iter().filter(|table| !table.sorted.changes.is_empty()).count() > 1;
        let bar = |(table, habit): &(&TableAnalysis, &Habit)| {
            let of = if names_tables { format!("{}: ", table.history.tracker.label()) } else { String::new() };
            let by = habit.writer.map(|writer| format!(", by {}", self.writer(table, writer))).unwrap_or_default();
            Bar {
                label: format!("{of}{}{by}", action(table, habit)),
                changes: habit.changes,
                filter: self.filter(Some(filters::of_habit(table, habit))),
            }
        };
        if busiest.len() < 2 { Vec::new() } else { busiest.iter().map(bar).collect() }
    }
}
