//! Choosing the parts of the traffic that could be stopped or ignored.
//!
//! A busy person is no finding. A writer is named only if it is an application, writes faster than anyone can by hand,
//! or keeps saving the same rows.

use std::cmp::Reverse;
use std::mem::discriminant;

use foldhash::HashSet;
use itertools::Itertools;

use super::pace::Pace;
use crate::insight::Insights;
use crate::insight::analysis::{Action, Explanation, Habit, TableAnalysis};
use crate::model::Kind;

const FEWEST_WRITES: u64 = 20;
/// From here on, writes that no hand could make need no single pattern to be a machine's.
const MANY_WRITES: u64 = 200;
/// A finding about writes is at least this many hundredths of all changes.
const LEAST_PERCENT: u64 = 1;

#[derive(Clone)]
pub enum Subject<'a> {
    Habit(&'a Habit),
    /// Everything by one writer who has no main habit.
    Writer(u32),
    Loop(u32),
    /// Those in one column, largest first.
    Cascades(Vec<u32>),
    Parents(Vec<u32>),
}

#[derive(Clone)]
pub struct Candidate<'a> {
    pub table: &'a TableAnalysis,
    /// The table's place among the insights' tables.
    pub index: usize,
    pub subject: Subject<'a>,
    pub groups: Vec<u32>,
    pub changes: u64,
}

/// For each table and each of its groups, the number of the first finding that covers it.
pub struct Claimed<'a> {
    insights: &'a Insights,
    by_table: Vec<Vec<Option<usize>>>,
}

impl<'a> Claimed<'a> {
    pub fn nothing(insights: &'a Insights) -> Self {
        Self { insights, by_table: insights.tables.iter().map(|table| vec![None; table.sorted.groups.len()]).collect() }
    }

    /// Returns how many of these changes were still free.
    pub fn claim(&mut self, table: usize, groups: &[u32], finding: usize) -> u64 {
        let free = self.free_among(table, groups);
        free.iter().for_each(|group| self.by_table[table][*group as usize] = Some(finding));
        self.insights.tables[table].sorted.count(&free)
    }

    pub fn finding(&self, table: usize, group: u32) -> Option<usize> {
        self.by_table[table][group as usize]
    }

    pub fn free_among(&self, table: usize, groups: &[u32]) -> Vec<u32> {
        groups.iter().copied().filter(|group| self.finding(table, *group).is_none()).collect()
    }
}

/// Every candidate, largest first.
pub struct Survey<'a> {
    insights: &'a Insights,
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Survey<'a> {
    pub fn of(insights: &'a Insights) -> Self {
        let mut candidates = Vec::new();
        for (index, table) in insights.tables.iter().enumerate() {
            let subjects = explained(table).into_iter().chain(automatic(insights, table));
            candidates.extend(subjects.map(|(subject, groups)| Candidate {
                table,
                index,
                subject,
                changes: table.sorted.count(&groups),
                groups,
            }));
        }
        candidates.sort_by_key(|candidate| Reverse(candidate.changes));
        Self { insights, candidates }
    }

    /// Those to show and the others. A small loop or cascade is not crowded out by a fifth large writer.
    pub fn choose(&self, room: usize) -> (Vec<Candidate<'a>>, Vec<Candidate<'a>>) {
        let total = self.insights.counts.total();
        let is_notable = |it: &&Candidate<'_>| {
            !matches!(it.subject, Subject::Habit(_) | Subject::Writer(_)) || it.changes * 100 >= total * LEAST_PERCENT
        };
        let mut sorts = HashSet::default();
        let notable = self.candidates.iter().filter(is_notable).cloned();
        let (mut shown, others): (Vec<_>, Vec<_>) = notable.partition(|it| sorts.insert(discriminant(&it.subject)));
        shown.extend(others);
        let left_out = shown.split_off(room.min(shown.len()));
        shown.sort_by_key(|candidate| Reverse(candidate.changes));
        (shown, left_out)
    }

    /// `None` where nothing is automatic, or where much of the rest does not say who wrote it.
    pub fn edits_by_people(&self) -> Option<u64> {
        let mut claimed = Claimed::nothing(self.insights);
        let automatic: u64 = self.candidates.iter().map(|it| claimed.claim(it.index, &it.groups, 0)).sum();
        let mut edits = 0;
        let mut anonymous = 0;
        for (index, table) in self.insights.tables.iter().enumerate() {
            for habit in &table.sorted.habits {
                let free = table.sorted.count(&claimed.free_among(index, &habit.groups));
                match table.writer(habit.writer) {
                    _ if is_bare_save(habit) || habit.action == Action::Delete => {}
                    None => anonymous += free,
                    Some(writer) if !writer.is_application(&self.insights.causes) => edits += free,
                    Some(_) => {}
                }
            }
        }
        let knows_writers = self.insights.tables.iter().any(|table| !table.writers.is_empty());
        (automatic > 0 && knows_writers && anonymous * 4 <= edits).then_some(edits)
    }
}

pub fn is_bare_save(habit: &Habit) -> bool {
    matches!(&habit.action, Action::Update(columns) if columns.is_empty())
}

/// Whether four in five of its writes are to a row that it had just written in the same way.
pub fn keeps_repeating(habit: &Habit) -> bool {
    match is_bare_save(habit) {
        true => habit.changes >= 5 && habit.repeats * 5 >= habit.changes * 4,
        false => habit.changes >= MANY_WRITES && habit.repeats * 10 >= habit.changes * 9,
    }
}

fn explained(table: &TableAnalysis) -> Vec<(Subject<'_>, Vec<u32>)> {
    let groups = table.sorted.groups.iter().zip(0..).filter(|(group, _)| group.explanation != Explanation::None);
    let by_explanation = groups.map(|(group, number)| (group.explanation, number)).into_group_map();
    let groups_of = |explanation| by_explanation.get(&explanation).cloned().unwrap_or_default();
    let shown = |count: usize, explanation: fn(u32) -> Explanation| {
        let indexes = (0..count as u32).filter(|index| by_explanation.contains_key(&explanation(*index)));
        indexes.sorted_by_cached_key(|index| Reverse(table.sorted.count(&groups_of(explanation(*index)))))
    };
    let all_groups = |indexes: &[u32], explanation: fn(u32) -> Explanation| {
        indexes.iter().flat_map(|it| groups_of(explanation(*it))).collect_vec()
    };

    let mut subjects = Vec::new();
    subjects.extend(
        shown(table.loops.len(), Explanation::Loop).map(|it| (Subject::Loop(it), groups_of(Explanation::Loop(it)))),
    );
    let cascades = shown(table.cascades.len(), Explanation::Cascade).into_group_map_by(|index| {
        let cascade = &table.cascades[*index as usize];
        (&cascade.column, cascade.weak)
    });
    for (_, indexes) in cascades.into_iter().sorted() {
        let groups = all_groups(&indexes, Explanation::Cascade);
        subjects.push((Subject::Cascades(indexes), groups));
    }
    let parents = shown(table.parents.len(), Explanation::Parent).into_group_map_by(|index| {
        let cascade = &table.parents[*index as usize];
        (cascade.position, cascade.behaviour)
    });
    for (_, indexes) in parents.into_iter().sorted() {
        let groups = all_groups(&indexes, Explanation::Parent);
        subjects.push((Subject::Parents(indexes), groups));
    }
    subjects
}

fn automatic<'a>(insights: &Insights, table: &'a TableAnalysis) -> Vec<(Subject<'a>, Vec<u32>)> {
    let sorted = &table.sorted;
    let is_open = |habit: &&Habit| {
        let explained = sorted.get(&habit.groups).filter(|group| group.explanation != Explanation::None);
        explained.map(|group| group.changes).sum::<u64>() * 2 < habit.changes
    };
    let mut subjects = Vec::new();
    let mut times = vec![Vec::new(); sorted.groups.len()];
    sorted.changes.iter().for_each(|change| times[change.group as usize].push(change.time));
    let is_fast = |groups: &[u32]| {
        Pace::of(groups.iter().flat_map(|it| &times[*it as usize]).copied().collect()).is_beyond_a_person()
    };

    for (writer, habits) in
        sorted.habits.iter().filter(is_open).into_group_map_by(|it| it.writer).into_iter().sorted_by_key(|it| it.0)
    {
        let Some(number) = writer else {
            let notable = habits.into_iter().filter(|habit| is_notable_without_a_writer(table, habit));
            subjects.extend(notable.map(|habit| (Subject::Habit(habit), habit.groups.clone())));
            continue;
        };
        let is_application = table.writers[number as usize].is_application(&insights.causes);
        let all: u64 = habits.iter().map(|habit| habit.changes).sum();
        let is_machine_made = |habit: &&Habit| {
            let is_main = habit.changes * 5 >= all * 3;
            let is_many = habit.changes >= FEWEST_WRITES
                && (is_application || (is_main || habit.changes >= MANY_WRITES) && is_fast(&habit.groups));
            is_many || is_main && keeps_repeating(habit)
        };
        let machine_made = habits.iter().copied().filter(is_machine_made).collect_vec();
        let has_no_main_habit = machine_made.first().is_none_or(|habit| habit.changes * 4 < all);
        let groups = habits.iter().flat_map(|habit| &habit.groups).copied().collect_vec();
        if has_no_main_habit && all >= FEWEST_WRITES && (is_application || all >= 5 * MANY_WRITES && is_fast(&groups)) {
            subjects.push((Subject::Writer(number), sorted.numbers(|group| group.writer == writer)));
        } else {
            subjects.extend(machine_made.into_iter().map(|habit| (Subject::Habit(habit), habit.groups.clone())));
        }
    }
    subjects
}

/// With no time of its own and no writer, only its size can make a habit stand out.
fn is_notable_without_a_writer(table: &TableAnalysis, habit: &Habit) -> bool {
    let is_large = habit.changes >= MANY_WRITES && habit.changes * 4 >= table.sorted.changes.len() as u64;
    let Action::Update(columns) = &habit.action else {
        return is_large || habit.action == Action::Delete && habit.changes >= FEWEST_WRITES;
    };
    let is_computed = columns.iter().all(|position| table.history.tracker.layout.columns[position].computed.is_some());
    let is_ignored = table.sorted.get(&habit.groups).all(|group| group.kind == Kind::Unchanged);
    !columns.is_empty() && (is_large || habit.changes >= FEWEST_WRITES && (is_computed || is_ignored))
}
