//! The column lists that leave the noise out, ready to paste.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::candidates::{Candidate, Subject};
use crate::insight::analysis::{Action, TableAnalysis};
use crate::model::{ColumnType, TrackerId};

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    /// The tracker's name.
    pub table: String,
    /// For a consumer of the feed.
    pub select: String,
    /// For a plug-in step.
    pub filtering_attributes: String,
    /// For a flow's trigger, which takes no lookups.
    pub flow_columns: String,
    #[serde(skip)]
    pub explanation: String,
}

impl Suggestion {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.lists().into_iter().map(|(name, list)| format!("{name}: {list}"))
    }
    /// Each list under its name, without one that repeats another.
    pub fn lists(&self) -> Vec<(&'static str, &str)> {
        let mut lists =
            vec![("For a query", self.select.as_str()), ("Filtering attributes", &self.filtering_attributes)];
        if self.flow_columns != self.filtering_attributes {
            lists.push(("For a flow, whose trigger takes no lookups", &self.flow_columns));
        }
        lists.retain(|(_, list)| !list.is_empty());
        lists
    }
}

/// A habit's columns, less those in which more than one difference in twenty is someone else's.
fn noisy_columns(Candidate { table, subject, .. }: &Candidate<'_>) -> Vec<usize> {
    let Subject::Habit(habit) = subject else { return Vec::new() };
    let Action::Update(columns) = &habit.action else { return Vec::new() };
    let is_its_own = |position: &usize| {
        let others =
            table.sorted.groups.iter().filter(|it| it.writer != habit.writer && it.differing.contains(*position));
        others.map(|group| group.changes).sum::<u64>() * 20 <= habit.changes
    };
    columns.iter().filter(is_its_own).collect()
}

/// Those of them that are still compared.
pub fn ignorable(candidate: &Candidate<'_>) -> Option<(TrackerId, Vec<usize>)> {
    let tracker = &candidate.table.history.tracker;
    let compared =
        noisy_columns(candidate).into_iter().filter(|position| tracker.compared.contains(*position)).collect_vec();
    (!compared.is_empty()).then_some((tracker.id, compared))
}

/// One for each table in which a finding has noisy columns.
pub fn of(shown: &[Candidate<'_>]) -> Vec<Suggestion> {
    let noise = |index| shown.iter().filter(|it| it.index == index).flat_map(noisy_columns).collect();
    shown.iter().unique_by(|it| it.index).filter_map(|it| without(it.table, &noise(it.index))).collect()
}

fn without(table: &TableAnalysis, noise: &BTreeSet<usize>) -> Option<Suggestion> {
    let tracker = &table.history.tracker;
    let columns = &tracker.layout.columns;
    let kept = tracker.compared.iter().filter(|position| !noise.contains(position)).map(|position| &columns[position]);
    let kept = kept.filter(|column| !column.dropped && !column.is_bookkeeping()).collect_vec();
    let written = || {
        kept.iter()
            .filter(|column| column.computed.is_none() && !matches!(&*column.logical_name, "createdon" | "createdby"))
    };
    let names = noise.iter().map(|position| columns[*position].display_name.as_str()).collect_vec();
    (!noise.is_empty() && !kept.is_empty()).then(|| Suggestion {
        table: tracker.name.clone(),
        select: format!("$select={}", kept.iter().map(|column| &column.property).join(",")),
        filtering_attributes: written().map(|column| &column.logical_name).join(","),
        flow_columns: written().filter(|it| it.kind != ColumnType::Lookup).map(|it| &it.logical_name).join(","),
        explanation: format!(
            "{}: the compared columns without {}. The feed still returns those rows, but they then equal a \
             consumer's copy, and a step or flow with this filter does not start for them.",
            tracker.label(),
            crate::model::text::few(&names)
        ),
    })
}
