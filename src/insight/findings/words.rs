//! A candidate as a finding: its number, its evidence and its action.

use itertools::Itertools;

use super::candidates::{Candidate, Subject, is_bare_save, keeps_repeating};
use super::pace::Pace;
use super::{Finding, Wording, filters, samples, suggestions};
use crate::insight::analysis::{Action, Habit, TableAnalysis};
use crate::model::causes::Behaviour;
use crate::model::text::{count, few, grouped};
use crate::model::{Column, ColumnSet, Computed};

const OTHERS_NAMED: usize = 2;

pub fn column_names(table: &TableAnalysis, columns: &ColumnSet) -> String {
    let all = &table.history.tracker.layout.columns;
    few(&columns.iter().map(|position| all[position].display_name.as_str()).collect_vec())
}

impl Wording<'_> {
    pub(super) fn finding(self, candidate: &Candidate<'_>) -> Finding {
        let Candidate { table, groups, changes, .. } = candidate;
        let is_timed = table.sorted.get(groups).all(|group| group.writer.is_some());
        let pace = Pace::of(table.sorted.members(groups).filter(|_| is_timed).map(|change| change.time).collect());
        let when = pace.in_words(self.zone).map(|words| format!(", {words}")).unwrap_or_default();
        let number = format!("{}{when}", self.share(table, *changes));
        let mut finding = match &candidate.subject {
            Subject::Habit(habit) => self.habit(table, habit, &number),
            Subject::Writer(writer) => self.varied_writer(table, *writer, &number),
            Subject::Loop(index) => self.back_and_forth(table, *index, *changes),
            Subject::Cascades(indexes) => self.cascades(candidate, indexes),
            Subject::Parents(indexes) => self.parents(candidate, indexes),
        };
        finding.burst = pace.burst();
        finding.evidence.extend(self.evidence_from_the_service(candidate, finding.burst));
        finding.samples.extend(samples(table, groups));
        Finding {
            changes: *changes,
            filter: self.filter(Some(filters::of(candidate))),
            ignorable: suggestions::ignorable(candidate),
            ..finding
        }
    }

    /// "# ERP Sync", or "# Journeys (as Sam Whitlock)".
    pub(super) fn writer(self, table: &TableAnalysis, number: u32) -> String {
        let writer = &table.writers[number as usize];
        let name = self.mask.show(&writer.name()).into_owned();
        writer.caller_name().map_or_else(|| name.clone(), |caller| format!("{} (as {name})", self.mask.show(&caller)))
    }

    fn about_writer(self, table: &TableAnalysis, number: u32) -> Option<String> {
        let writer = &table.writers[number as usize];
        let name = self.mask.show(&writer.name()).into_owned();
        let is_application = writer.is_application(&self.insights.causes);
        let Some(caller) = writer.caller_name() else {
            return is_application.then(|| format!("{name} is an application user."));
        };
        let sort = if is_application { "the application user " } else { "" };
        Some(format!("The rows name {name} as their writer, but the real caller is {sort}{}.", self.mask.show(&caller)))
    }

    fn habit(self, table: &TableAnalysis, habit: &Habit, number: &str) -> Finding {
        let Some(writer) = habit.writer else { return self.habit_of_nobody(table, habit, number) };
        let who = self.writer(table, writer);
        let is_routine = table.writers[writer as usize].is_application(&self.insights.causes) || keeps_repeating(habit);
        let (what, action) = match &habit.action {
            _ if is_bare_save(habit) => (
                match is_routine {
                    true => format!("{who} saves rows with no visible difference"),
                    false => format!("A bulk write by {who} changed no fetched column"),
                },
                "Have the writer skip rows whose values are the same. To rule out a column that is not fetched, \
                 fetch every column as ignored."
                    .to_owned(),
            ),
            Action::Update(columns) => {
                let names = column_names(table, columns);
                let what = match is_routine {
                    true => format!("{who} writes only {names}"),
                    false => format!("A bulk write by {who} changed only {names}"),
                };
                let action = format!(
                    "If nothing downstream needs {names}, stop that write or move it to another table. Until then, \
                     have consumers ignore it."
                );
                (what, action)
            }
            Action::Create => (
                format!("{who} created rows in bulk"),
                "If this was a one-off load, leave it out when you size the integration.".to_owned(),
            ),
            Action::Return | Action::Delete => (
                format!("{who} wrote rows of which there was no earlier copy"),
                "Keep fetching. These rows have a copy now, so their next writes will name the columns.".to_owned(),
            ),
        };
        let mut evidence = Vec::from_iter(self.about_writer(table, writer));
        if habit.repeats * 2 >= habit.changes {
            evidence
                .push(format!("In {} of them, the row's change before was the same write.", grouped(habit.repeats)));
        }
        Finding { title: format!("{what}: {number}."), evidence, action, ..Finding::default() }
    }

    fn habit_of_nobody(self, table: &TableAnalysis, habit: &Habit, number: &str) -> Finding {
        let all = &table.history.tracker.layout.columns;
        let is_rollup = |column: &Column| column.computed == Some(Computed::Rollup);
        let (what, evidence, action) = match &habit.action {
            Action::Update(columns) if columns.iter().any(|position| is_rollup(&all[position])) => (
                format!("A rollup changes only {}", column_names(table, columns)),
                "Dataverse recalculates a rollup every hour, and leaves modifiedon alone.",
                "If nothing downstream needs it, have consumers ignore it, or replace the rollup.",
            ),
            Action::Update(columns) => (
                format!("Rows differ only in {}", column_names(table, columns)),
                "These rows do not say who wrote them.",
                "If nothing downstream needs that, have consumers ignore it, and find the job that writes it.",
            ),
            Action::Delete => (
                "Many rows were deleted".to_owned(),
                "The feed does not say who deletes a row, but the audit log can.",
                "Check that the deletions were meant, and that consumers apply them.",
            ),
            Action::Create | Action::Return => (
                "Many rows arrived for the first time".to_owned(),
                "These rows do not say who wrote them.",
                "If this was a one-off load, leave it out when you size the integration.",
            ),
        };
        Finding {
            title: format!("{what}: {number}."),
            evidence: vec![evidence.to_owned()],
            action: action.to_owned(),
            ..Finding::default()
        }
    }

    fn varied_writer(self, table: &TableAnalysis, writer: u32, number: &str) -> Finding {
        let habits = table.sorted.habits.iter().filter(|habit| habit.writer == Some(writer));
        let busiest = habits
            .take(OTHERS_NAMED + 1)
            .map(|it| format!("{} ({})", super::rest::action(table, it), grouped(it.changes)));
        let mut evidence = Vec::from_iter(self.about_writer(table, writer));
        evidence.push(format!("Most often: {}.", busiest.format("; ")));
        Finding {
            title: format!("{} writes many different columns: {number}.", self.writer(table, writer)),
            evidence,
            action: "If a consumer is also this writer, have it skip the rows that it wrote itself.".to_owned(),
            ..Finding::default()
        }
    }

    fn back_and_forth(self, table: &TableAnalysis, index: u32, changes: u64) -> Finding {
        let found = &table.loops[index as usize];
        let tracker = &table.history.tracker;
        let column = &tracker.layout.columns[found.position].display_name;
        let [one, other] = found.writers.map(|writer| self.writer(table, writer));
        let [first, second] = found.values.each_ref().map(|value| crate::model::text::clip(&self.mask.show(value), 60));
        Finding {
            title: format!(
                "{column} goes back and forth between {one} and {other}: {} to {} of {}.",
                count(changes, "write"),
                count(found.rows, "row"),
                tracker.label()
            ),
            evidence: vec![format!(
                "Each puts back the value that the other replaced, as a two-way sync does. One row alternates between \
                 \"{first}\" and \"{second}\"."
            )],
            action: format!("Let one side own {column}, or have both write it in the same form."),
            ..Finding::default()
        }
    }

    fn cascades(self, Candidate { table, changes, .. }: &Candidate<'_>, indexes: &[u32]) -> Finding {
        let cascades = indexes.iter().map(|index| &table.cascades[*index as usize]).collect_vec();
        let first = cascades[0];
        let number = self.share(table, *changes);
        let more = cascades.len() as u64 - 1;
        let and_more = if more > 0 { format!(", and {} like it", count(more, "more group")) } else { String::new() };
        let title = match &first.source {
            Some(source) if more == 0 => format!("{}; its {number} came back unchanged.", source.in_words(self.mask)),
            Some(source) => {
                format!("{}, and its rows came back unchanged{and_more}: {number}.", source.in_words(self.mask))
            }
            None => format!("{number} came back unchanged in a {}{and_more}.", first.short(self.mask)),
        };
        let mut evidence = vec![format!("Fetch {}: {}", first.fetch, first.sentence(self.mask))];
        evidence.extend(cascades[1..].iter().take(OTHERS_NAMED).map(|it| {
            let what = it.source.as_ref().map_or_else(|| it.short(self.mask), |source| source.in_words(self.mask));
            format!("Fetch {}: {what} ({}).", it.fetch, count(it.returned, "row"))
        }));
        let table_to_add = first.table_to_track.clone();
        let action = match (&first.column, &table_to_add) {
            (None, _) => {
                "Look for a job that saves every row. Consumers can skip rows that equal their own copy.".to_owned()
            }
            (_, None) => {
                "Have consumers skip rows that equal their own copy, and edit shared rows in quiet hours.".to_owned()
            }
            (_, Some(wanted)) => format!(
                "To see which edit it was, also track the table behind it ({wanted}). Consumers can skip rows that \
                 equal their own copy."
            ),
        };
        let samples = Vec::from_iter(first.source.as_ref().map(|source| source.change));
        Finding { title, evidence, action, table_to_add, samples, ..Finding::default() }
    }

    fn parents(self, Candidate { table, changes, .. }: &Candidate<'_>, indexes: &[u32]) -> Finding {
        let first = &table.parents[indexes[0] as usize];
        let lookup = &table.history.tracker.layout.columns[first.position].display_name;
        let (fate, setting) = match first.behaviour {
            Behaviour::Assign => ("got the same owner".to_owned(), "Assign"),
            Behaviour::Delete => ("went with it".to_owned(), "Delete"),
            Behaviour::RemoveLink => (format!("lost the link in {lookup}"), "Delete"),
        };
        let source = first.source.in_words(self.mask);
        let number = self.share(table, *changes);
        let title = match indexes.len() as u64 - 1 {
            0 => format!("{source}; its {number} {fate}."),
            more => format!("{source} and its children {fate}, as with {}: {number}.", count(more, "more parent")),
        };
        let evidence = match first.confirmed {
            true => format!("They point to it in {lookup}, a relationship whose {setting} behaviour does this."),
            false => {
                format!("They point to it in {lookup} and came in the same fetch, so Dataverse likely cascaded it.")
            }
        };
        Finding {
            title,
            evidence: vec![evidence],
            action: format!("If the children should stay as they are, change the relationship's {setting} behaviour."),
            samples: vec![first.source.change],
            ..Finding::default()
        }
    }
}
