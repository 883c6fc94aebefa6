//! The counts that dvdelta has to arrive at, worded as it prints them. No code is shared with what is being checked.

use std::ops::Add;

use itertools::Itertools;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Counts {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    pub unchanged: usize,
}

impl Counts {
    pub fn by_kind(self) -> [(&'static str, usize); 4] {
        [("created", self.created), ("updated", self.updated), ("deleted", self.deleted), ("unchanged", self.unchanged)]
    }

    pub fn total(self) -> usize {
        self.by_kind().iter().map(|(_, count)| count).sum()
    }

    pub fn in_words(self) -> String {
        self.by_kind().iter().map(|(kind, count)| format!("{} {kind}", grouped(*count))).join(", ")
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            created: self.created + other.created,
            updated: self.updated + other.updated,
            deleted: self.deleted + other.deleted,
            unchanged: self.unchanged + other.unchanged,
        }
    }
}

pub fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}
