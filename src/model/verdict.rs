//! The facts recorded about each version, and the verdict that follows from them.
//!
//! Only facts are stored. `updated` and `unchanged` are derived from the differing and the compared columns, which is
//! why changing a column's role re-judges all history without reading a row.

use std::ops::{AddAssign, Index, IndexMut};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ColumnSet, FetchKind, Row, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Created,
    Updated,
    Deleted,
    Unchanged,
    Returned,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Created, Self::Updated, Self::Deleted, Self::Unchanged, Self::Returned];

    pub fn word(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::Unchanged => "unchanged",
            Self::Returned => "returned",
        }
    }

    pub fn mark(self) -> char {
        match self {
            Self::Created => '+',
            Self::Updated => '~',
            Self::Deleted => '-',
            Self::Unchanged => '=',
            Self::Returned => '?',
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Created => "The id is not in the snapshot",
            Self::Updated => "A compared column differs",
            Self::Deleted => "A deletion; the last known values are shown",
            Self::Unchanged => "Returned, but no compared column differs",
            Self::Returned => "No earlier copy, so it may be created or updated",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindSet(u8);

impl KindSet {
    pub const ALL: Self = Self(0b11111);

    pub fn contains(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u8) != 0
    }

    pub fn toggle(&mut self, kind: Kind) {
        self.0 ^= 1 << kind as u8;
    }
}

impl FromIterator<Kind> for KindSet {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    IgnoredOnly,
    NewVersion,
    SameVersion,
    NeverSeen,
    AlreadyDeleted,
    NotInRead,
}

impl Detail {
    pub fn word(self) -> &'static str {
        match self {
            Self::IgnoredOnly => "ignored-only",
            Self::NewVersion => "new-version",
            Self::SameVersion => "same-version",
            Self::NeverSeen => "never-seen",
            Self::AlreadyDeleted => "already-deleted",
            Self::NotInRead => "not-in-read",
        }
    }
}

/// How a version relates to the snapshot before its fetch. The numbers are part of the session format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// A row that the snapshot lacks.
    New = 0,
    /// A row that the snapshot holds.
    Again = 1,
    /// A row that a partial snapshot lacks.
    Unplaced = 2,
    Deleted = 3,
    DeletedNeverSeen = 4,
    DeletedAgain = 5,
    NotInRead = 6,
}

impl Arrival {
    pub fn is_row(self) -> bool {
        matches!(self, Self::New | Self::Again | Self::Unplaced)
    }
}

/// What a row's etag did. The numbers are part of the session format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Etag {
    Absent = 0,
    Same = 1,
    Moved = 2,
}

impl Etag {
    pub fn between(old: Row<'_>, new: Row<'_>) -> Self {
        match (old.etag(), new.etag()) {
            (old, new) if old.is_null() || new.is_null() => Self::Absent,
            (old, new) if old == new => Self::Same,
            _ => Self::Moved,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict<'a> {
    pub version: Version,
    /// This row's newest version before the fetch.
    pub previous: Option<Version>,
    pub arrival: Arrival,
    pub etag: Etag,
    /// False for a baseline's rows, and for a full read's that only refresh a label or an etag.
    pub listed: bool,
    /// A later copy in the same fetch took its place.
    pub superseded: bool,
    /// The feed reports this row too, so a resync that found it different has not caught a miss.
    pub reported: bool,
    /// The previous version was read ahead of the saved link, so this is likely the same write again.
    pub already_read: bool,
    pub repeats: u16,
    /// The bytes of a [`ColumnSet`].
    pub differing: &'a [u8],
}

impl Verdict<'_> {
    /// A listed verdict with nothing more to say.
    pub fn new(version: Version, previous: Option<Version>, arrival: Arrival) -> Self {
        Self {
            version,
            previous,
            arrival,
            etag: Etag::Absent,
            listed: true,
            superseded: false,
            reported: false,
            already_read: false,
            repeats: 0,
            differing: &[],
        }
    }

    /// Whether this version is in the snapshot after its own fetch.
    pub fn enters_snapshot(&self) -> bool {
        self.arrival.is_row() && !self.superseded
    }

    pub fn is_change(&self) -> bool {
        self.listed && !self.superseded
    }

    /// Whether a fetch of this kind caught a difference here that the feed never reported.
    pub fn is_missed(&self, fetch: FetchKind) -> bool {
        fetch == FetchKind::Resync && self.is_change() && !self.reported
    }

    /// The version that this row was compared with.
    pub fn earlier_copy(&self) -> Option<Version> {
        self.previous.filter(|_| self.arrival == Arrival::Again)
    }

    pub fn differs_in(&self, column: usize) -> bool {
        self.differing.get(column / 8).is_some_and(|byte| byte & (1 << (column % 8)) != 0)
    }

    pub fn differs_anywhere(&self) -> bool {
        self.differing.iter().any(|byte| *byte != 0)
    }

    pub fn kind(&self, compared: &ColumnSet) -> Kind {
        let counts = || self.differing.iter().zip(compared.as_bytes()).any(|(differs, counts)| differs & counts != 0);
        match self.arrival {
            Arrival::New => Kind::Created,
            Arrival::Unplaced => Kind::Returned,
            Arrival::Again if counts() => Kind::Updated,
            Arrival::Again => Kind::Unchanged,
            _ => Kind::Deleted,
        }
    }

    pub fn detail(&self, compared: &ColumnSet) -> Option<Detail> {
        match (self.arrival, self.etag) {
            (Arrival::DeletedNeverSeen, _) => Some(Detail::NeverSeen),
            (Arrival::DeletedAgain, _) => Some(Detail::AlreadyDeleted),
            (Arrival::NotInRead, _) => Some(Detail::NotInRead),
            _ if self.kind(compared) != Kind::Unchanged => None,
            _ if self.differs_anywhere() => Some(Detail::IgnoredOnly),
            (_, Etag::Moved) => Some(Detail::NewVersion),
            (_, Etag::Same) => Some(Detail::SameVersion),
            (_, Etag::Absent) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub created: u64,
    pub updated: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub returned: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        Kind::ALL.iter().map(|kind| self[*kind]).sum()
    }

    /// The share of unchanged rows, rounded so that 0 means none and 100 means all.
    pub fn percent_unchanged(&self) -> u64 {
        super::text::percent(self.unchanged, self.total())
    }

    /// "1 created, 2 unchanged", or "no changes".
    pub fn in_words(&self) -> String {
        let kinds = Kind::ALL.into_iter().filter(|kind| self[*kind] > 0);
        let words = kinds.map(|kind| format!("{} {}", super::text::grouped(self[kind]), kind.word())).join(", ");
        if words.is_empty() { "no changes".to_owned() } else { words }
    }
}

impl Index<Kind> for Counts {
    type Output = u64;
    fn index(&self, kind: Kind) -> &u64 {
        match kind {
            Kind::Created => &self.created,
            Kind::Updated => &self.updated,
            Kind::Deleted => &self.deleted,
            Kind::Unchanged => &self.unchanged,
            Kind::Returned => &self.returned,
        }
    }
}

impl IndexMut<Kind> for Counts {
    fn index_mut(&mut self, kind: Kind) -> &mut u64 {
        match kind {
            Kind::Created => &mut self.created,
            Kind::Updated => &mut self.updated,
            Kind::Deleted => &mut self.deleted,
            Kind::Unchanged => &mut self.unchanged,
            Kind::Returned => &mut self.returned,
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        for kind in Kind::ALL {
            self[kind] += other[kind];
        }
    }
}
