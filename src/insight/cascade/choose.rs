//! Choosing the groups that chance cannot explain, each once.

use std::cmp::Reverse;

use itertools::Itertools;

use super::census::{Census, Group, Tally};
use super::chance::ln_tail;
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
}

impl Remainder<'_> {
    /// The group without the rows that chosen groups hold. It is exact unless the sample left unchanged rows out.
    fn rest_of(&self, group: &Group) -> Tally {
        let free = group.sampled.iter().filter(|row| !self.taken[**row as usize]).count() as u64;
        let scaled = |count: u64| count * free / group.sampled.len() as u64;
        Tally { unchanged: scaled(group.tally.unchanged), explained: scaled(group.tally.explained), ..group.tally }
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
            && self.stands_out_in_its_company(group, rest)
    }

    /// Where much of a company came back, each of its groups is rare in the table and means nothing.
    fn stands_out_in_its_company(&self, group: &Group, rest: Tally) -> bool {
        let Some(company) = group.company.map(|company| self.rest_of(&self.census.groups[company])) else {
            return true;
        };
        let others_are_quiet =
            company.unchanged.saturating_sub(rest.unchanged) * 4 <= company.held().saturating_sub(rest.held());
        others_are_quiet || self.ln_chance(rest, company) <= LIKELY.ln()
    }

    /// A perfect fit that is too small to rule chance out.
    fn is_possible(&self, group: &Group) -> bool {
        let Group { tally, .. } = *group;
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
    let mut remainder = Remainder { census, table, taken: vec![false; census.sample.len()] };
    let qualifies =
        |index: &usize| groups[*index].tally.came_back_together() && groups[*index].tally.held() < table.held();
    let mut open = (0..groups.len()).filter(qualifies).collect_vec();
    let mut chosen = Vec::new();
    loop {
        open.sort_by_cached_key(|index| {
            let group = &groups[*index];
            let strength = remainder.ln_chance(remainder.rest_of(group), remainder.table);
            ((strength * 1e3) as i64, group.parent.is_some(), Reverse(fitness(layout, group.column)), group.column)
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
