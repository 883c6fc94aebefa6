//! Places in the database's row version counter, which every write to a standard table raises.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Layout, Row};

/// A poll looks back this far, for writes that commit late or share a second.
pub const POLL_OVERLAP: SignedDuration = SignedDuration::from_mins(5);

/// The moment from which a table is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    pub version: u64,
    /// By the service's clock, in whole seconds like `createdon`.
    pub time: Timestamp,
}

impl Start {
    /// Whether a row that was written after the start was also created after it. `None` where its columns do not say.
    pub fn precedes_creation_of(self, row: Row<'_>, layout: &Layout) -> Option<bool> {
        let time = |name| row.cell(layout.position(name)?).value.text()?.parse::<Timestamp>().ok();
        match time("createdon")? {
            // Within the start's own second, only a row that has not been written since can be placed.
            created if created == self.time => (time("modifiedon") == Some(created)).then_some(true),
            created => Some(created > self.time),
        }
    }

    pub fn follows_last_write_of(self, row: Row<'_>, layout: &Layout) -> bool {
        layout.version_of(row).is_some_and(|version| version <= self.version)
    }
}

/// The versions above `above`, up to and including `up_to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionRange {
    pub above: u64,
    pub up_to: u64,
}

impl VersionRange {
    pub fn width(self) -> u64 {
        self.up_to.saturating_sub(self.above)
    }

    pub fn contains(self, version: u64) -> bool {
        self.above < version && version <= self.up_to
    }

    fn without(self, other: Self) -> impl Iterator<Item = Self> {
        let below = Self { up_to: self.up_to.min(other.above), ..self };
        let beyond = Self { above: self.above.max(other.up_to), ..self };
        [below, beyond].into_iter().filter(|part| part.width() > 0)
    }
}

/// What a tracker that began without a baseline knows about the rows from before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub start: Start,
    /// The versions that no fill has read yet.
    pub unread: Vec<VersionRange>,
}

impl Recorded {
    pub fn new(start: Start) -> Self {
        let earlier = VersionRange { above: 0, up_to: start.version };
        Self { start, unread: Vec::from_iter((earlier.width() > 0).then_some(earlier)) }
    }

    pub fn mark_read(&mut self, read: VersionRange) {
        self.unread = self.unread.iter().flat_map(|range| range.without(read)).collect();
    }

    pub fn is_filled(&self) -> bool {
        self.unread.is_empty()
    }
}

/// Where a poll by `versionnumber` goes on.
///
/// A write takes its version before it commits, so one can appear below the highest that a poll saw. A version is
/// therefore left behind only once a later poll, [`POLL_OVERLAP`] after it was seen, has read past it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionCursor {
    pub above: u64,
    /// The highest version of each poll that found a new one, with the time at which it ended. Oldest first.
    seen: Vec<(Timestamp, u64)>,
}

impl VersionCursor {
    pub fn above(version: u64) -> Self {
        Self { above: version, seen: Vec::new() }
    }

    pub fn after_poll(&self, began: Timestamp, ended: Timestamp, highest: Option<u64>) -> Self {
        let settled = self.seen.iter().take_while(|(time, _)| began.duration_since(*time) >= POLL_OVERLAP).count();
        let above = self.seen[..settled].last().map_or(self.above, |(_, version)| *version);
        let mut seen = self.seen[settled..].to_vec();
        let known = seen.last().map_or(above, |(_, version)| *version);
        seen.extend(highest.filter(|highest| *highest > known).map(|highest| (ended, highest)));
        Self { above, seen }
    }
}
