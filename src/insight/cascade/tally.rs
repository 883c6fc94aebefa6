//! How many of some rows came back in a fetch, and how.

use std::ops::Add;

use crate::model::{Arrival, ColumnSet, Computed, Fetch, Tracker, Verdict};
use crate::session::Verdicts;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Rows that the fetch did not return.
    pub not_returned: u64,
    /// Rows that came back with no sign of a write.
    pub unchanged: u64,
    /// Rows that came back and prove nothing: written ones, and repeats of what was already read.
    pub explained: u64,
    /// Rows that got the value in this fetch, and so had to come back.
    pub joined: u64,
}

impl Tally {
    pub fn of_table(signs: &WriteSigns, fetch: &Fetch, verdicts: &Verdicts) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts.changes().filter(|verdict| verdict.arrival.is_row()) {
            tally.count(Some(&verdict), signs.is_unexplained(&verdict), None);
        }
        Self { not_returned: fetch.rows.saturating_sub(tally.returned()), ..tally }
    }

    pub fn count(&mut self, verdict: Option<&Verdict<'_>>, is_unexplained: bool, column: Option<usize>) {
        *match verdict {
            None => &mut self.not_returned,
            Some(verdict) if verdict.arrival != Arrival::Again => &mut self.joined,
            Some(verdict) if column.is_some_and(|column| verdict.differs_in(column)) => &mut self.joined,
            Some(_) if is_unexplained => &mut self.unchanged,
            Some(_) => &mut self.explained,
        } += 1;
    }

    /// The rows that were there before the fetch. Only they are evidence.
    pub fn held(self) -> u64 {
        self.not_returned + self.unchanged + self.explained
    }

    pub fn returned(self) -> u64 {
        self.unchanged + self.explained + self.joined
    }

    pub fn total(self) -> u64 {
        self.returned() + self.not_returned
    }

    /// All or nearly all came back, most of them unchanged.
    pub fn came_back_together(self) -> bool {
        self.not_returned * 10 <= self.held() && self.unchanged > self.explained
    }

    /// Enough came back that some part of it is likely to be complete by chance.
    pub fn largely_came_back(self) -> bool {
        self.not_returned * 4 <= self.held() && self.unchanged > self.explained
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            not_returned: self.not_returned + other.not_returned,
            unchanged: self.unchanged + other.unchanged,
            explained: self.explained + other.explained,
            joined: self.joined + other.joined,
        }
    }
}

/// Some rows of one group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub tally: Tally,
    /// The key of the company that holds them all.
    pub company: Option<u64>,
}

impl Seen {
    /// The tally to which to add further rows, all of them in `company`.
    pub fn in_company(&mut self, company: Option<u64>) -> &mut Tally {
        self.company = company.filter(|_| self.company == company || self.tally.total() == 0);
        &mut self.tally
    }

    pub fn add(&mut self, more: Self) {
        if more.tally.total() > 0 {
            self.tally = *self.in_company(more.company) + more.tally;
        }
    }
}

/// The columns in which a difference is reason enough for a row to come back.
pub struct WriteSigns(ColumnSet);

impl WriteSigns {
    pub fn of(tracker: &Tracker) -> Self {
        let mut signs = tracker.compared.clone();
        for (position, column) in tracker.layout.columns.iter().enumerate() {
            // A cascade moves the version too, and a formula drifts by itself.
            let drifts = matches!(column.computed, Some(Computed::Calculated | Computed::Formula));
            if column.logical_name != "versionnumber" && !drifts {
                signs.set(position, true);
            }
        }
        Self(signs)
    }

    pub fn was_written(&self, verdict: &Verdict<'_>) -> bool {
        verdict.differing.iter().zip(self.0.as_bytes()).any(|(differs, sign)| differs & sign != 0)
    }

    /// Neither a write to the row nor dvdelta's own reads account for its return.
    pub fn is_unexplained(&self, verdict: &Verdict<'_>) -> bool {
        verdict.arrival == Arrival::Again && !self.was_written(verdict) && !verdict.already_read
    }
}
