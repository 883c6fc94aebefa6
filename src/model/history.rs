//! A tracker together with its finished fetches.

use jiff::Timestamp;

use super::{Cursor, Fetch, LinkAge, Tracker, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub tracker: Tracker,
    /// Oldest first, so a fetch's number is its index. Empty while the baseline is unfinished.
    pub fetches: Vec<Fetch>,
    /// Where the next fetch starts.
    pub cursor: Cursor,
}

impl History {
    pub fn latest(&self) -> Option<&Fetch> {
        self.fetches.last()
    }

    pub fn fetch(&self, number: u32) -> Option<&Fetch> {
        self.fetches.get(number as usize)
    }

    /// The fetch that stored a version.
    pub fn fetch_of(&self, version: Version) -> Option<&Fetch> {
        self.fetches.get(self.fetches.partition_point(|fetch| fetch.versions.end <= version))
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
