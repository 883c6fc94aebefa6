//! A tracker together with its finished fetches.

use jiff::Timestamp;

use super::{Cursor, Failure, Fetch, LinkAge, Recorded, Tracker, User, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub tracker: Tracker,
    /// Oldest first. Empty while the baseline is unfinished.
    pub fetches: Vec<Fetch>,
    /// Where the next fetch starts.
    pub cursor: Cursor,
    /// Oldest first.
    pub failures: Vec<Failure>,
    /// Whether the last attempt to fetch failed.
    pub is_failing: bool,
    /// Who fetched last.
    pub fetched_by: User,
    /// Versions have gone backwards, and no resync has followed yet.
    pub maybe_restored: bool,
    /// Set for a tracker that began without a baseline, as a part of a recording.
    pub recorded: Option<Recorded>,
}

impl History {
    pub fn latest(&self) -> Option<&Fetch> {
        self.fetches.last()
    }

    /// The fetch with this number, or the run that includes it. `None` if the tracker took no part in it.
    pub fn fetch(&self, number: u32) -> Option<&Fetch> {
        self.as_of(number).filter(|fetch| fetch.includes(number))
    }

    /// The fetch that gives the tracker's state after the session's fetch `number`, whether it took part or not.
    pub fn as_of(&self, number: u32) -> Option<&Fetch> {
        self.fetches[..self.fetches.partition_point(|fetch| fetch.first_number() <= number)].last()
    }

    /// How often it was fetched after its baseline.
    pub fn times_fetched(&self) -> u64 {
        self.fetches.iter().skip(1).map(|fetch| u64::from(fetch.times())).sum()
    }

    /// The fetch that stored a version.
    pub fn fetch_of(&self, version: Version) -> Option<&Fetch> {
        self.fetches.get(self.fetches.partition_point(|fetch| fetch.versions.end <= version))
    }

    pub fn has_changes(&self) -> bool {
        self.fetches.iter().any(|fetch| fetch.counts.total() > 0)
    }

    pub fn can_be_filled(&self) -> bool {
        self.recorded.as_ref().is_some_and(|it| !it.is_filled()) && !self.latest().is_some_and(|fetch| fetch.whole)
    }

    pub fn next_version(&self) -> Version {
        self.latest().map_or(Version::FIRST, |fetch| fetch.versions.end)
    }

    pub fn link_age(&self, now: Timestamp) -> Option<LinkAge> {
        let Cursor::DeltaLink { issued, .. } = &self.cursor else { return None };
        Some(LinkAge { age: now.duration_since(*issued), retention_days: self.tracker.retention_days })
    }

    pub fn delta_link(&self) -> Option<&str> {
        match &self.cursor {
            Cursor::DeltaLink { link, .. } => Some(link),
            _ => None,
        }
    }
}
