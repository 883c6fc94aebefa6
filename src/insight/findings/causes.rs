//! What the service told of listeners, possible writers, jobs and audit, in words.

use std::cmp::Reverse;

use itertools::Itertools;

use super::candidates::{Candidate, Subject};
use super::pace::dated;
use super::{Section, Wording};
use crate::insight::analysis::{Action, Firing, TableAnalysis};
use crate::model::causes::{AuditedWrite, Automation, Period, PossibleWriter, Run};
use crate::model::text::{count, few, grouped};
use crate::model::{Computed, Layout};

const IN_A_FINDING: usize = 2;
const IN_A_SECTION: usize = 20;
const NOTHING_PROVED: &str = "An empty list proves nothing, since a user may be allowed to see only some of them.";

fn section(title: &'static str, mut lines: Vec<String>) -> Option<Section> {
    if let more @ 1.. = lines.len().saturating_sub(IN_A_SECTION) {
        lines.truncate(IN_A_SECTION);
        lines.push(format!("And {} more, which `causes --format json` lists.", grouped(more as u64)));
    }
    (!lines.is_empty()).then_some(Section { title, lines })
}

/// Display names where the columns are fetched.
fn column_names(layout: &Layout, names: &[String]) -> String {
    let shown =
        names.iter().map(|name| layout.position(name).map_or(name, |at| &layout.columns[at].display_name).as_str());
    few(&shown.collect_vec())
}

fn runs(fires: u64, conditional: bool) -> String {
    match (fires, conditional) {
        (0, _) => "no recorded write is known to match".to_owned(),
        (1, true) => "1 write matches, before its own conditions".to_owned(),
        (_, true) => format!("{} writes match, before its own conditions", grouped(fires)),
        (_, false) => format!("at least {}", count(fires, "run")),
    }
}

impl<'a> Wording<'a> {
    /// `flow "Notify owner"`.
    fn named(self, kind: Automation, name: &str) -> String {
        format!("{} \"{}\"", kind.word(), self.mask.text("Item", name))
    }

    fn run(self, run: &Run) -> String {
        let times = if run.times > 1 { format!(" {} times", grouped(run.times)) } else { String::new() };
        format!(
            "{} \"{}\" ran{times} {}",
            run.kind.word(),
            self.mask.text("Item", &run.name),
            dated(run.period, self.zone)
        )
    }

    fn table_named(self, logical_name: &str) -> Option<&'a TableAnalysis> {
        self.insights.tables.iter().find(|table| table.history.tracker.layout.table.logical_name == logical_name)
    }

    pub(super) fn evidence_from_the_service(self, candidate: &Candidate<'_>, burst: Option<Period>) -> Vec<String> {
        let Candidate { table, groups, .. } = candidate;
        let causes = &self.insights.causes;
        let tracker = &table.history.tracker;
        let name = &tracker.layout.table.logical_name;
        let mut evidence = Vec::new();

        let fired = self.insights.listeners.iter().filter(|firing| firing.table == tracker.name).map(|firing| {
            let shared =
                groups.iter().copied().filter(|group| firing.groups.binary_search(group).is_ok()).collect_vec();
            (firing, table.sorted.count(&shared))
        });
        let fired = fired
            .filter(|(_, fires)| *fires > 0)
            .sorted_by_key(|(it, fires)| (it.conditional, Reverse(*fires)))
            .collect_vec();
        for (Firing { listener, .. }, fires) in fired.iter().take(IN_A_FINDING) {
            let unfiltered = if listener.fires_on_every_update() { ", which has no column filter" } else { "" };
            let name = self.named(listener.kind, &listener.name);
            evidence.push(format!(
                "These changes also start the {name}{unfiltered}: {}.",
                runs(*fires, listener.conditional)
            ));
        }
        if let more @ 1.. = fired.len().saturating_sub(IN_A_FINDING) {
            evidence.push(format!("They match {} too.", count(more as u64, "more listener")));
        }

        let written = match &candidate.subject {
            Subject::Habit(habit) if let Action::Update(columns) = &habit.action => columns.iter().collect(),
            Subject::Loop(index) => vec![table.loops[*index as usize].position],
            _ => Vec::new(),
        };
        let names_them = |writer: &&PossibleWriter| {
            let names = |position: &usize| writer.columns.contains(&tracker.layout.columns[*position].logical_name);
            writer.table == *name && !writer.only_in_new_rows && !written.is_empty() && written.iter().all(names)
        };
        for writer in causes.possible_writers.iter().filter(names_them).take(IN_A_FINDING) {
            evidence.push(format!(
                "The {} is set up to write this, so it may be the writer.",
                self.named(writer.kind, &writer.name)
            ));
        }

        let coincides = |run: &&Run| {
            let is_near =
                burst.is_some_and(|burst| burst.widened(jiff::SignedDuration::from_mins(2)).overlaps(run.period));
            is_near && run.table.as_ref().is_none_or(|table| table == name)
        };
        for run in
            causes.runs.iter().filter(coincides).sorted_by_key(|run| (run.table.is_none(), run.kind)).take(IN_A_FINDING)
        {
            evidence.push(format!("The {}. Closeness in time is only a hint.", self.run(run)));
        }
        if matches!(candidate.subject, Subject::Habit(habit) if habit.action == Action::Delete) {
            evidence
                .extend(self.deletions(table).into_iter().take(IN_A_FINDING).map(|line| format!("From audit: {line}")));
        }
        evidence
    }

    /// Empty until the service has been asked.
    pub(super) fn cause_sections(self) -> Vec<Section> {
        let causes = &self.insights.causes;
        if causes.asked_at.is_none() {
            return Vec::new();
        }
        let mut listeners = self.insights.listeners.iter().map(|firing| self.listener(firing)).collect_vec();
        if listeners.is_empty() {
            listeners.push(format!("None was found. {NOTHING_PROVED}"));
        }
        let tables = self.insights.tables.iter().unique_by(|table| &table.history.tracker.layout.table.logical_name);
        let writers = tables.clone().flat_map(|table| self.possible_writers(table)).collect();
        let mut audit = tables.clone().flat_map(|table| self.deletions(table)).collect_vec();
        audit.extend(causes.audit.iter().filter(|write| !write.deleted).filter_map(|write| self.earlier_values(write)));

        let mut gaps = causes.gaps.iter().map(|gap| gap.sentence()).collect_vec();
        let unasked = tables.filter(|it| {
            !it.sorted.changes.is_empty() && !causes.tables.contains(&it.history.tracker.layout.table.logical_name)
        });
        let unasked = unasked.map(|table| table.history.tracker.label()).collect_vec();
        if !unasked.is_empty() {
            gaps.push(format!(
                "The service was not asked about {}.",
                few(&unasked.iter().map(String::as_str).collect_vec())
            ));
        }
        let sections = [
            section("Listeners", listeners),
            section("Possible writers", writers),
            section(
                "What ran meanwhile (closeness in time is only a hint)",
                causes.runs.iter().map(|run| format!("The {}.", self.run(run))).collect(),
            ),
            section("From audit", audit),
            section("What the service did not tell", gaps),
        ];
        sections.into_iter().flatten().collect()
    }

    fn listener(self, Firing { listener, table, fires, .. }: &Firing) -> String {
        let layout = self.table_named(&listener.table).map(|table| &*table.history.tracker.layout);
        let update = match layout {
            Some(layout) if !listener.columns.is_empty() => {
                format!("an update of {}", column_names(layout, &listener.columns))
            }
            _ => "every update (no column filter)".to_owned(),
        };
        let triggers =
            [(listener.on.create, "a creation"), (listener.on.delete, "a deletion"), (listener.on.update, &update)];
        let triggers = triggers.into_iter().filter(|(is_on, _)| *is_on).map(|(_, words)| words).join(" or ");
        let name = self.named(listener.kind, &listener.name);
        format!("{}: the {name} starts on {triggers}; {}.", self.label(table), runs(*fires, listener.conditional))
    }

    fn possible_writers(self, table: &TableAnalysis) -> Vec<String> {
        let label = table.history.tracker.label();
        let layout = &table.history.tracker.layout;
        let writers =
            self.insights.causes.possible_writers.iter().filter(|writer| writer.table == layout.table.logical_name);
        let line = |it: &PossibleWriter| {
            let verb = if it.only_in_new_rows { "creates rows with" } else { "writes" };
            format!("{label}: the {} {verb} {}.", self.named(it.kind, &it.name), column_names(layout, &it.columns))
        };
        let rollups = layout.columns.iter().filter(|column| column.computed == Some(Computed::Rollup));
        let rollups = rollups.map(|column| {
            format!("{label}: {} is a rollup, which Dataverse recalculates every hour.", column.display_name)
        });
        writers.map(line).chain(rollups).collect()
    }

    fn row_name(self, write: &AuditedWrite) -> String {
        write.name.as_deref().map_or_else(
            || self.mask.text("Row", &write.id.to_string()).into_owned(),
            |it| self.mask.text("Name", it).into_owned(),
        )
    }

    fn user(self, write: &AuditedWrite) -> String {
        write.by.as_deref().map_or_else(|| "Someone".to_owned(), |name| self.mask.text("User", name).into_owned())
    }

    /// One line for each user, busiest first.
    fn deletions(self, table: &TableAnalysis) -> Vec<String> {
        let tracker = &table.history.tracker;
        let deleted =
            self.insights.causes.audit.iter().filter(|it| it.deleted && it.table == tracker.layout.table.logical_name);
        let by_user = deleted
            .into_group_map_by(|write| &write.by)
            .into_iter()
            .sorted_by_key(|(by, all)| (Reverse(all.len()), *by));
        let line = |(_, writes): (_, Vec<&AuditedWrite>)| {
            let names = writes.iter().take(3).map(|write| self.row_name(write)).join(", ");
            let more = if writes.len() > 3 { " and others" } else { "" };
            format!(
                "{} deleted {} of {}: {names}{more}.",
                self.user(writes[0]),
                count(writes.len() as u64, "row"),
                tracker.label()
            )
        };
        by_user.map(line).collect()
    }

    fn earlier_values(self, write: &AuditedWrite) -> Option<String> {
        let tracker = &self.table_named(&write.table)?.history.tracker;
        let values = write.earlier_in_words(&tracker.layout, |value| self.mask.text("Value", value).into_owned());
        Some(format!("{} {}, before {} wrote it: {values}.", tracker.label(), self.row_name(write), self.user(write)))
    }
}
