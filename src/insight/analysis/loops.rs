//! Values that go back and forth between two writers. `docs/insights.md` gives the rule and its measured rates.

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;
use uuid::Uuid;

use super::groups::Explanation;
use super::row_facts::{NewValue, RowFacts};
use super::window::{Context, Window};
use crate::insight::Private;
use crate::model::{ColumnType, Version};
use crate::session::Result;

/// This many writes of a column are read to learn whether it takes few values or many.
const SAMPLED_WRITES: usize = 200;
/// A yes/no or a choice has few other values to go to, so its returns prove less.
const FEWEST_RETURNS_OF_A_CHOICE: usize = 6;
const FEWEST_RETURNS_OVER_ROWS: usize = 3;
/// In seconds.
const QUICK_RETURN: i64 = 15 * 60;
const IDS_KEPT: usize = 25;

#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    /// The tracker's name.
    pub table: String,
    /// A Web API property name.
    pub column: String,
    pub rows: u64,
    pub by: [Private; 2],
    /// The writes that took part.
    pub changes: u64,
    #[serde(skip)]
    pub position: usize,
    /// Indexes into the table's writers.
    #[serde(skip)]
    pub writers: [u32; 2],
    /// The first few rows.
    #[serde(skip)]
    pub ids: Vec<Uuid>,
    /// The two values of the first row.
    #[serde(skip)]
    pub values: [Private; 2],
}

/// A difference in one column, made by a known writer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    /// The place of the row's first change in the window.
    row: u32,
    version: Version,
    writer: u32,
    value: u32,
}

/// Three writes in a row to one row's column.
type Turn = [Write; 3];

pub fn find(
    context: &Context<'_>,
    window: &Window<'_>,
    facts: &RowFacts,
    explanations: &mut [Explanation],
) -> Result<Vec<Loop>> {
    let mut loops = Vec::new();
    if facts.writers.len() < 2 {
        return Ok(loops);
    }
    let tracker = &window.history.tracker;
    let time = |write: &Write| facts.facts[window.place(write.version)?].modified;
    for (position, writes) in contested_writes(window, facts) {
        let writes = &writes;
        let column = &tracker.layout.columns[position];
        let sampled = sample(writes).map(|write| write.value).collect_vec();
        let takes_many_values = sampled.iter().unique().count() >= (sampled.len() / 2).max(20);
        let is_choice = matches!(column.kind, ColumnType::YesNo | ColumnType::Choice);
        let mut openings = HashMap::<[u32; 2], usize>::default();
        turns(writes)
            .for_each(|[first, second, _]| *openings.entry(pair(first.writer, second.writer)).or_default() += 1);

        let returns = turns(writes).filter(|turn| alternates(turn) && turn[0].value == turn[2].value);
        let by_pair = returns.into_group_map_by(|turn| pair(turn[0].writer, turn[1].writer));
        for ([one, other], returns) in by_pair.into_iter().sorted() {
            let rows = returns.iter().dedup_by(|a, b| a[0].row == b[0].row).collect_vec();
            let is_enough = match is_choice {
                true => returns.len() >= FEWEST_RETURNS_OF_A_CHOICE,
                false => returns.len() > rows.len() || rows.len() >= FEWEST_RETURNS_OVER_ROWS,
            };
            // Two busy people bring one of a few values back by chance, but not nearly every time.
            let chances: usize =
                [[one, other], [one, one], [other, other]].iter().filter_map(|it| openings.get(it)).sum();
            // People pass a row to and fro too, but once, and not within minutes.
            let is_quick = |[first, _, last]: &Turn| {
                time(first).zip(time(last)).is_some_and(|(first, last)| last - first <= QUICK_RETURN)
            };
            let is_automatic =
                [one, other].iter().any(|writer| facts.writers[*writer as usize].is_application(context.causes))
                    || returns.len() * 2 >= rows.len() * 3
                    || returns.iter().all(is_quick);
            if !is_enough || !is_automatic || !(takes_many_values || returns.len() * 4 >= chances * 3) {
                continue;
            }
            let versions = returns.iter().flatten().map(|write| write.version).unique().collect_vec();
            for place in versions.iter().filter_map(|version| window.place(*version)) {
                explanations[place] = Explanation::Loop(loops.len() as u32);
            }
            let mut reader = context.session().rows(tracker.id)?;
            let id_of = |turn: &&Turn| reader.row(turn[0].version).map(|row| row.id().parse().unwrap_or_default());
            let ids = rows.iter().take(IDS_KEPT).map(id_of).try_collect()?;
            let mut shown =
                |write: Write| reader.row(write.version).map(|row| Private::of_cell(column, row.cell(position)));
            loops.push(Loop {
                table: tracker.name.clone(),
                column: column.property.clone(),
                rows: rows.len() as u64,
                by: [one, other].map(|writer| facts.writers[writer as usize].name()),
                changes: versions.len() as u64,
                position,
                writers: [one, other],
                ids,
                values: [shown(rows[0][0])?, shown(rows[0][1])?],
            });
        }
    }
    Ok(loops)
}

/// For each column with several writers, its writes by row and then in order.
fn contested_writes(window: &Window<'_>, facts: &RowFacts) -> impl Iterator<Item = (usize, Vec<Write>)> {
    let mut row_at = Vec::with_capacity(window.len());
    for (place, verdict) in window.verdicts.among(&window.versions).enumerate() {
        let before = verdict.previous.and_then(|previous| window.place(previous));
        row_at.push(before.map_or(place as u32, |before| row_at[before]));
    }
    let mut by_column = vec![Vec::new(); window.history.tracker.layout.columns.len()];
    for &NewValue { version, column, value } in &facts.new_values {
        let write = window
            .place(version)
            .and_then(|at| Some(Write { row: row_at[at], version, writer: facts.facts[at].writer?, value }));
        by_column[column as usize].extend(write);
    }
    let contested =
        by_column.into_iter().enumerate().filter(|(_, writes)| !writes.iter().map(|it| it.writer).all_equal());
    contested.update(|(_, writes)| writes.sort_unstable_by_key(|it| u64::from(it.row) << 32 | u64::from(it.version.0)))
}

fn turns(writes: &[Write]) -> impl Iterator<Item = Turn> {
    writes.iter().copied().tuple_windows().map(|(a, b, c)| [a, b, c]).filter(|turn| turn[0].row == turn[2].row)
}

fn alternates([first, second, third]: &Turn) -> bool {
    first.writer == third.writer && first.writer != second.writer
}

fn sample(writes: &[Write]) -> impl Iterator<Item = &Write> {
    writes.iter().step_by(writes.len().div_ceil(SAMPLED_WRITES).max(1))
}

fn pair(one: u32, other: u32) -> [u32; 2] {
    [one.min(other), one.max(other)]
}
