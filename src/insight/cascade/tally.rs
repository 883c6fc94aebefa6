//! How many of some rows came back in a fetch, and how.

use std::ops::Add;

use crate::model::{Arrival, Fetch, Kind, Tracker, Verdict};
use crate::session::Verdicts;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Rows that the fetch did not return.
    pub stayed: u64,
    pub unchanged: u64,
    /// Rows that came back and prove nothing: updated ones, and repeats of what was already read.
    pub explained: u64,
    /// Rows that got the value in this fetch, and so had to come back.
    pub joined: u64,
}

impl Tally {
    pub fn of_table(tracker: &Tracker, fetch: &Fetch, verdicts: &Verdicts) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts.changes().filter(|verdict| verdict.arrival.is_row()) {
            tally.count(Some(&verdict), is_suspect(tracker, &verdict), None);
        }
        Self { stayed: fetch.rows.saturating_sub(tally.returned()), ..tally }
    }

    pub fn count(&mut self, verdict: Option<&Verdict<'_>>, suspect: bool, column: Option<usize>) {
        *match verdict {
            None => &mut self.stayed,
            Some(verdict) if verdict.arrival != Arrival::Again => &mut self.joined,
            Some(verdict) if column.is_some_and(|column| verdict.differs_in(column)) => &mut self.joined,
            Some(_) if suspect => &mut self.unchanged,
            Some(_) => &mut self.explained,
        } += 1;
    }

    /// The rows that were there before the fetch. Only they are evidence.
    pub fn held(self) -> u64 {
        self.stayed + self.unchanged + self.explained
    }

    pub fn returned(self) -> u64 {
        self.unchanged + self.explained + self.joined
    }

    pub fn total(self) -> u64 {
        self.returned() + self.stayed
    }

    /// All or nearly all came back, most of them unchanged.
    pub fn came_back_together(self) -> bool {
        self.stayed * 10 <= self.held() && self.unchanged > self.explained
    }

    /// Enough came back that some part of it is likely to be complete by chance.
    pub fn largely_came_back(self) -> bool {
        self.stayed * 4 <= self.held() && self.unchanged > self.explained
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            stayed: self.stayed + other.stayed,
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

/// An unchanged row that dvdelta's own reads do not account for.
pub fn is_suspect(tracker: &Tracker, verdict: &Verdict<'_>) -> bool {
    verdict.kind(&tracker.compared) == Kind::Unchanged && !verdict.already_read
}
