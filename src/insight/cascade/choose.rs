//! Choosing the groups that chance cannot explain, each once.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::candidates::{CandidateGroups, Group};
use super::significance::ln_tail;
use super::tally::{Seen, Tally};
use crate::model::{Column, ColumnType, Layout};

/// The most that chance may name a likely cascade, per fetch, over all groups together.
const LIKELY: f64 = 0.001;
/// The same for a possible one.
const POSSIBLE: f64 = 0.05;
/// Two rows that share a value are often edited together for other reasons.
const FEWEST_FOR_LIKELY: u64 = 3;
/// In a table this small, hardly any pattern is rare.
pub const TINY_TABLE: u64 = 12;

/// This many whole groups in one column are many, if they are small.
const MANY_GROUPS: usize = 3;
/// Groups are small when the typical one has at most this many rows for each of them: 12 for three, 40 for ten.
const SMALL_ROWS_PER_GROUP: u64 = 4;
/// A group this many times the size of the typical one is not one of the many.
const OUTSTANDING: u64 = 5;

#[derive(Default)]
pub struct Chosen {
    /// Strongest first.
    pub cascades: Vec<Choice>,
    /// Groups that came back whole, but only as parts of something that the fetched columns do not show.
    pub parts: Vec<usize>,
}

pub struct Choice {
    pub group: usize,
    pub weak: bool,
}

/// The table without the groups chosen so far.
struct Remainder<'c> {
    candidates: &'c CandidateGroups,
    table: Tally,
    /// For each sampled row, whether a chosen group holds it.
    taken: Vec<bool>,
    /// For each sampled row, its groups that largely came back, but too few of whose rows did to be a cascade.
    near_misses: Vec<Vec<usize>>,
}

impl<'c> Remainder<'c> {
    fn whole(candidates: &'c CandidateGroups, table: Tally) -> Self {
        let mut near_misses = vec![Vec::new(); candidates.sample.len()];
        for (index, Group { seen: Seen { tally, .. }, sampled, .. }) in candidates.groups.iter().enumerate() {
            if tally.largely_came_back() && !tally.came_back_together() {
                sampled.iter().for_each(|row| near_misses[*row as usize].push(index));
            }
        }
        Self { candidates, table, taken: vec![false; candidates.sample.len()], near_misses }
    }

    /// The group without the rows that chosen groups hold. It is exact unless the sample left unchanged rows out.
    fn rest_of(&self, group: &Group) -> Tally {
        let free = group.sampled.iter().filter(|row| !self.taken[**row as usize]).count() as u64;
        let scaled = |count: u64| count * free / group.sampled.len() as u64;
        let tally = group.seen.tally;
        Tally { unchanged: scaled(tally.unchanged), explained: scaled(tally.explained), ..tally }
    }

    /// The logarithm of the tail, corrected for the groups tried. Each group may use a share of the error allowed
    /// that equals its share of the rows, over the number of splits. Those shares add up to 1 at most, so the
    /// correction also covers the groups that were never counted.
    fn ln_p_value(&self, part: Tally, whole: Tally) -> f64 {
        let tried = self.candidates.splits as f64 * whole.held().max(part.held()) as f64 / part.held().max(1) as f64;
        ln_tail(whole.held(), whole.unchanged, part.held(), part.unchanged) + tried.ln()
    }

    fn is_likely(&self, group: &Group) -> bool {
        let rest = self.rest_of(group);
        rest.unchanged >= FEWEST_FOR_LIKELY
            && rest.came_back_together()
            && self.ln_p_value(rest, self.table) <= LIKELY.ln()
            && self
                .enclosing(group)
                .all(|larger| self.stands_out_in(rest, self.rest_of(&self.candidates.groups[larger])))
    }

    /// The group's company, and the near misses that hold all its sampled rows.
    fn enclosing(&self, group: &Group) -> impl Iterator<Item = usize> {
        let holds_all =
            |larger: &usize| group.sampled.iter().all(|row| self.near_misses[*row as usize].contains(larger));
        self.near_misses[group.sampled[0] as usize]
            .iter()
            .copied()
            .filter(holds_all)
            .chain(self.candidates.company_of(group))
    }

    /// Where much of a larger group came back, each of its parts is rare in the table and means nothing.
    fn stands_out_in(&self, part: Tally, larger: Tally) -> bool {
        let others_are_quiet =
            larger.unchanged.saturating_sub(part.unchanged) * 4 <= larger.held().saturating_sub(part.held());
        others_are_quiet || self.ln_p_value(part, larger) <= LIKELY.ln()
    }

    /// A perfect fit that is too small to rule chance out.
    fn is_possible(&self, group: &Group) -> bool {
        let tally = group.seen.tally;
        tally.not_returned == 0
            && tally.unchanged == self.table.unchanged
            && (self.table.held() <= TINY_TABLE || self.ln_p_value(tally, self.table) <= POSSIBLE.ln())
    }

    /// The groups in the same column as `group` that came back whole, if they are many and small. One edit to a customer
    /// is likelier than an edit to each of that customer's orders.
    fn many_small_beside(&self, group: &Group, open: &[usize]) -> Vec<usize> {
        let groups = &self.candidates.groups;
        let is_alike =
            |other: &Group| other.column == group.column && other.is_within_company == group.is_within_company;
        let mut whole = open
            .iter()
            .copied()
            .filter(|other| is_alike(&groups[*other]) && self.is_whole(&groups[*other]))
            .collect_vec();
        let size = |index: usize| groups[index].seen.tally.held();
        whole.sort_by_key(|index| size(*index));
        let small = whole.len() as u64 * SMALL_ROWS_PER_GROUP;
        let typical = whole.get(whole.len() / 2).map_or(0, |index| size(*index));
        let is_many_small = whole.len() >= MANY_GROUPS && typical <= small;
        whole.retain(|index| is_many_small && size(*index) <= small.max(typical * OUTSTANDING));
        whole
    }

    fn is_whole(&self, group: &Group) -> bool {
        self.rest_of(group).came_back_together()
    }

    fn take(&mut self, group: &Group) {
        let rest = self.rest_of(group);
        self.table.not_returned = self.table.not_returned.saturating_sub(rest.not_returned);
        self.table.unchanged = self.table.unchanged.saturating_sub(rest.unchanged);
        self.table.explained = self.table.explained.saturating_sub(rest.explained);
        for row in &group.sampled {
            self.taken[*row as usize] = true;
        }
    }
}

/// Strongest first. Each choice takes its rows away, so another description of them, or of some of them, then fails,
/// while a small group that a large one overshadowed can pass in the next round.
pub fn choose(candidates: &CandidateGroups, table: Tally, layout: &Layout) -> Chosen {
    let groups = &candidates.groups;
    let mut remainder = Remainder::whole(candidates, table);
    let qualifies = |tally: Tally| tally.came_back_together() && tally.held() < table.held();
    let mut open = groups.iter().positions(|group| qualifies(group.seen.tally)).collect_vec();
    let mut chosen = Chosen::default();
    loop {
        open.sort_by_cached_key(|index| {
            let group = &groups[*index];
            let strength = remainder.ln_p_value(remainder.rest_of(group), remainder.table);
            ((strength * 1e3) as i64, group.is_within_company, Reverse(fitness(layout, group.column)), group.column)
        });
        let before = remainder.table.unchanged;
        let mut many_small = HashMap::default();
        for &index in &open {
            let group = &groups[index];
            if !remainder.is_likely(group) {
                continue;
            }
            let split = (group.column, group.is_within_company);
            let beside = many_small.entry(split).or_insert_with(|| remainder.many_small_beside(group, &open));
            if beside.contains(&index) {
                for part in std::mem::take(beside) {
                    if remainder.is_whole(&groups[part]) {
                        remainder.take(&groups[part]);
                        chosen.parts.push(part);
                    }
                }
                continue;
            }
            remainder.take(group);
            // Another column often splits the last of those rows a little differently.
            let is_leftover =
                chosen.parts.iter().any(|part| groups[*part].seen.tally.held() >= group.seen.tally.held());
            match can_be_joined_on(&layout.columns[group.column]) && !is_leftover {
                true => chosen.cascades.push(Choice { group: index, weak: false }),
                false => chosen.parts.push(index),
            }
        }
        if remainder.table.unchanged == before {
            break;
        }
        open.retain(|index| remainder.is_whole(&groups[*index]));
    }
    if chosen.cascades.is_empty() && chosen.parts.is_empty() {
        let is_possible =
            |group: &Group| remainder.is_possible(group) && can_be_joined_on(&layout.columns[group.column]);
        let possible = open.into_iter().find(|index| is_possible(&groups[*index]));
        chosen.cascades.extend(possible.map(|group| Choice { group, weak: true }));
    }
    chosen
}

/// Rows that were entered together share their time and their author, and no table is joined on those or on an amount.
fn can_be_joined_on(column: &Column) -> bool {
    let name = &column.logical_name;
    let is_author = name.ends_with("createdby") || name == "createdonbehalfby" || name == "importsequencenumber";
    !is_author && !matches!(column.kind, ColumnType::Date | ColumnType::Money)
}

/// Among descriptions of the same rows, the one that a join is most likely to use.
fn fitness(layout: &Layout, column: usize) -> u8 {
    match layout.columns[column].kind {
        _ if layout.company_column() == Some(column) => 3,
        ColumnType::Lookup => 2,
        ColumnType::Text | ColumnType::Guid => 1,
        _ => 0,
    }
}
