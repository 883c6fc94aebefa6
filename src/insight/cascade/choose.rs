//! Choosing the groups that chance cannot explain, each once.

use std::cmp::Reverse;

use itertools::Itertools;

use super::census::{Census, Group};
use super::chance::ln_tail;
use super::tally::{Seen, Tally};
use crate::model::{ColumnType, Layout};

/// The most that chance may name a likely cascade, per fetch, over all groups together.
const LIKELY: f64 = 0.001;
/// The same for a possible one.
const POSSIBLE: f64 = 0.05;
/// Two rows that share a value are often edited together for other reasons.
const FEWEST_FOR_LIKELY: u64 = 3;
/// In a table this small, hardly any pattern is rare.
pub const TINY_TABLE: u64 = 12;

pub struct Choice {
    pub group: usize,
    pub weak: bool,
}

/// The table without the groups chosen so far.
struct Remainder<'c> {
    census: &'c Census,
    table: Tally,
    /// For each sampled row, whether a chosen group holds it.
    taken: Vec<bool>,
    /// For each sampled row, its groups that largely came back, but too few of whose rows did to be a cascade.
    near_misses: Vec<Vec<usize>>,
}

impl<'c> Remainder<'c> {
    fn whole(census: &'c Census, table: Tally) -> Self {
        let mut near_misses = vec![Vec::new(); census.sample.len()];
        for (index, Group { seen: Seen { tally, .. }, sampled, .. }) in census.groups.iter().enumerate() {
            if tally.largely_came_back() && !tally.came_back_together() {
                sampled.iter().for_each(|row| near_misses[*row as usize].push(index));
            }
        }
        Self { census, table, taken: vec![false; census.sample.len()], near_misses }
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
    fn ln_chance(&self, part: Tally, whole: Tally) -> f64 {
        let tried = self.census.splits as f64 * whole.held().max(part.held()) as f64 / part.held().max(1) as f64;
        ln_tail(whole.held(), whole.unchanged, part.held(), part.unchanged) + tried.ln()
    }

    fn is_likely(&self, group: &Group) -> bool {
        let rest = self.rest_of(group);
        rest.unchanged >= FEWEST_FOR_LIKELY
            && rest.came_back_together()
            && self.ln_chance(rest, self.table) <= LIKELY.ln()
            && self.enclosing(group).all(|larger| self.stands_out_in(rest, self.rest_of(&self.census.groups[larger])))
    }

    /// The group's company, and the near misses that hold all its sampled rows.
    fn enclosing(&self, group: &Group) -> impl Iterator<Item = usize> {
        let holds_all =
            |larger: &usize| group.sampled.iter().all(|row| self.near_misses[*row as usize].contains(larger));
        self.near_misses[group.sampled[0] as usize]
            .iter()
            .copied()
            .filter(holds_all)
            .chain(self.census.company_of(group))
    }

    /// Where much of a larger group came back, each of its parts is rare in the table and means nothing.
    fn stands_out_in(&self, part: Tally, larger: Tally) -> bool {
        let others_are_quiet =
            larger.unchanged.saturating_sub(part.unchanged) * 4 <= larger.held().saturating_sub(part.held());
        others_are_quiet || self.ln_chance(part, larger) <= LIKELY.ln()
    }

    /// A perfect fit that is too small to rule chance out.
    fn is_possible(&self, group: &Group) -> bool {
        let tally = group.seen.tally;
        (tally.stayed, tally.unchanged) == (0, self.table.unchanged)
            && (self.table.held() <= TINY_TABLE || self.ln_chance(tally, self.table) <= POSSIBLE.ln())
    }

    fn take(&mut self, group: &Group) {
        let rest = self.rest_of(group);
        self.table.stayed = self.table.stayed.saturating_sub(rest.stayed);
        self.table.unchanged = self.table.unchanged.saturating_sub(rest.unchanged);
        self.table.explained = self.table.explained.saturating_sub(rest.explained);
        for row in &group.sampled {
            self.taken[*row as usize] = true;
        }
    }
}

/// Strongest first. Each choice takes its rows away, so another description of them, or of some of them, then fails,
/// while a small group that a large one overshadowed can pass in the next round.
pub fn choose(census: &Census, table: Tally, layout: &Layout) -> Vec<Choice> {
    let groups = &census.groups;
    let mut remainder = Remainder::whole(census, table);
    let qualifies = |tally: Tally| tally.came_back_together() && tally.held() < table.held();
    let mut open = groups.iter().positions(|group| qualifies(group.seen.tally)).collect_vec();
    let mut chosen = Vec::new();
    loop {
        open.sort_by_cached_key(|index| {
            let group = &groups[*index];
            let strength = remainder.ln_chance(remainder.rest_of(group), remainder.table);
            ((strength * 1e3) as i64, group.is_within_company, Reverse(fitness(layout, group.column)), group.column)
        });
        let before = chosen.len();
        open.retain(|&group| {
            let is_likely = remainder.is_likely(&groups[group]);
            if is_likely {
                remainder.take(&groups[group]);
                chosen.push(Choice { group, weak: false });
            }
            !is_likely
        });
        if chosen.len() == before {
            break;
        }
    }
    if chosen.is_empty() {
        let possible = open.into_iter().find(|group| remainder.is_possible(&groups[*group]));
        chosen.extend(possible.map(|group| Choice { group, weak: true }));
    }
    chosen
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
