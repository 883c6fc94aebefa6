//! Sorting a tracker's changes into groups that are alike, so that every number is a sum of whole groups.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::row_facts::RowFacts;
use super::window::Window;
use crate::model::{ColumnSet, Kind, Version};

/// What is known to have sent a change. Each holds an index into that list of the table's analysis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Explanation {
    #[default]
    None,
    /// dvdelta's own read ahead of the delta link.
    AlreadyRead,
    Cascade(u32),
    Parent(u32),
    Loop(u32),
}

#[derive(Clone, Debug)]
pub struct Group {
    /// An index into the table's writers.
    pub writer: Option<u32>,
    pub kind: Kind,
    pub differing: Arc<ColumnSet>,
    pub explanation: Explanation,
    pub changes: u64,
    /// The changes whose row's change before was by the same writer, in the same columns.
    pub repeats: u64,
}

/// What was done to a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    /// These columns differ, apart from those that every write moves.
    Update(ColumnSet),
    Create,
    /// A row with no earlier copy.
    Return,
    Delete,
}

/// One writer doing one thing, however often.
#[derive(Clone, Debug)]
pub struct Habit {
    pub writer: Option<u32>,
    pub action: Action,
    /// Indexes into [`Groups::groups`].
    pub groups: Vec<u32>,
    pub changes: u64,
    pub repeats: u64,
}

#[derive(Debug, Default)]
pub struct Groups {
    pub groups: Vec<Group>,
    /// Busiest first.
    pub habits: Vec<Habit>,
    /// Every change that counts, in order.
    pub changes: Vec<GroupedChange>,
}

#[derive(Clone, Copy, Debug)]
pub struct GroupedChange {
    pub version: Version,
    pub group: u32,
    /// In seconds.
    pub time: i64,
}

impl Groups {
    pub fn of(window: &Window<'_>, facts: &RowFacts, explanations: &[Explanation]) -> Self {
        let tracker = &window.history.tracker;
        let mut sorted = Self::default();
        let mut numbers = HashMap::default();
        let mut habit_numbers = HashMap::default();
        let mut habit_of_group = Vec::new();
        let mut habit_at = vec![None; window.len()];
        for fetch in window.fetches {
            for (place, verdict) in window.verdicts_of(fetch).filter(|(_, verdict)| window.counts(verdict)) {
                let fact = facts.facts[place];
                let kind = verdict.kind(&tracker.compared);
                let explanation = if verdict.already_read && kind == Kind::Unchanged {
                    Explanation::AlreadyRead
                } else {
                    explanations[place]
                };
                let number = *numbers.entry((fact.writer, kind, explanation, verdict.differing)).or_insert_with(|| {
                    let differing = Arc::new(ColumnSet::from_bytes(verdict.differing));
                    let action = action_of(window, kind, &differing);
                    let habit = *habit_numbers.entry((fact.writer, action.clone())).or_insert_with(|| {
                        sorted.habits.push(Habit {
                            writer: fact.writer,
                            action,
                            groups: Vec::new(),
                            changes: 0,
                            repeats: 0,
                        });
                        sorted.habits.len() as u32 - 1
                    });
                    sorted.habits[habit as usize].groups.push(sorted.groups.len() as u32);
                    habit_of_group.push(habit);
                    sorted.groups.push(Group {
                        writer: fact.writer,
                        kind,
                        differing,
                        explanation,
                        changes: 0,
                        repeats: 0,
                    });
                    sorted.groups.len() as u32 - 1
                });
                habit_at[place] = Some(habit_of_group[number as usize]);
                let before = verdict.previous.and_then(|previous| window.place(previous));
                let group = &mut sorted.groups[number as usize];
                group.changes += 1;
                group.repeats += u64::from(before.is_some_and(|before| habit_at[before] == habit_at[place]));
                let time = fact.modified.filter(|_| fact.is_stamped).unwrap_or(fetch.fetched_at.as_second());
                sorted.changes.push(GroupedChange { version: verdict.version, group: number, time });
            }
        }
        for habit in &mut sorted.habits {
            let groups = habit.groups.iter().map(|number| &sorted.groups[*number as usize]);
            habit.changes = groups.clone().map(|group| group.changes).sum();
            habit.repeats = groups.map(|group| group.repeats).sum();
        }
        sorted.habits.sort_by_key(|habit| std::cmp::Reverse(habit.changes));
        sorted
    }

    pub fn numbers(&self, wanted: impl Fn(&Group) -> bool) -> Vec<u32> {
        self.groups.iter().positions(wanted).map(|number| number as u32).collect()
    }

    pub fn get<'a>(&'a self, numbers: &'a [u32]) -> impl Iterator<Item = &'a Group> + Clone {
        numbers.iter().map(|number| &self.groups[*number as usize])
    }

    pub fn count(&self, numbers: &[u32]) -> u64 {
        self.get(numbers).map(|group| group.changes).sum()
    }

    /// The changes of some groups, in order.
    pub fn members(&self, numbers: &[u32]) -> impl DoubleEndedIterator<Item = &GroupedChange> + use<'_> {
        let mut wanted = vec![false; self.groups.len()];
        numbers.iter().for_each(|number| wanted[*number as usize] = true);
        self.changes.iter().filter(move |change| wanted[change.group as usize])
    }
}

fn action_of(window: &Window<'_>, kind: Kind, differing: &ColumnSet) -> Action {
    match kind {
        Kind::Created => Action::Create,
        Kind::Returned => Action::Return,
        Kind::Deleted => Action::Delete,
        Kind::Updated | Kind::Unchanged => {
            let columns = &window.history.tracker.layout.columns;
            let mut own = differing.clone();
            for position in differing.iter().filter(|at| columns.get(*at).is_none_or(|column| column.is_bookkeeping()))
            {
                own.set(position, false);
            }
            Action::Update(own)
        }
    }
}
