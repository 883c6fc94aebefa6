//! Which part of the history a query covers.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::model::{Fetch, History, TrackerId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// The changes of every fetch.
    #[default]
    All,
    Fetches(RangeInclusive<u32>),
    /// Each tracker's changes after this fetch of its own. One that is left out gives all.
    After(BTreeMap<TrackerId, u32>),
    /// Every row as known after this fetch, or after the latest.
    Snapshot(Option<u32>),
    /// How the snapshot after one of these fetches differs from that after the other.
    Net {
        from: u32,
        to: u32,
    },
}

impl Scope {
    pub fn is_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot(_))
    }

    /// The fetches that stored the scope's versions. A run of empty ones may reach out of the scope.
    pub fn fetches_of<'a>(&self, history: &'a History) -> &'a [Fetch] {
        let numbers = self.numbers_of(history);
        let up_to_last = fetches_up_to(history, *numbers.end());
        &up_to_last[up_to_last.partition_point(|fetch| fetch.number < *numbers.start())..]
    }

    pub(super) fn numbers_of(&self, history: &History) -> RangeInclusive<u32> {
        match self {
            Self::All => 1..=u32::MAX,
            Self::Fetches(numbers) => numbers.clone(),
            Self::After(read) => read.get(&history.tracker.id).map_or(1, |it| it.saturating_add(1))..=u32::MAX,
            Self::Snapshot(number) => 0..=number.unwrap_or(u32::MAX),
            Self::Net { from, to } => from.min(to).saturating_add(1)..=*from.max(to),
        }
    }
}

/// A table need not have taken part in the fetch with this number.
pub(super) fn fetches_up_to(history: &History, number: u32) -> &[Fetch] {
    &history.fetches[..history.fetches.partition_point(|fetch| fetch.first_number() <= number)]
}
