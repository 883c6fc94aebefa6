//! One key on which the two sides disagree.

use crate::model::{ColumnSet, Kind, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Missing,
    Extra,
    Different,
    Duplicate,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Missing, Self::Extra, Self::Different, Self::Duplicate];

    pub fn word(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Different => "different",
            Self::Duplicate => "duplicate",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Missing => "Only in Dataverse",
            Self::Extra => "Only in the target",
            Self::Different => "In both, with other values",
            Self::Duplicate => "The key occurs twice on a side",
        }
    }

    /// The kind of change that would mend the target. It lends the status its mark and colour.
    pub fn kind(self) -> Kind {
        match self {
            Self::Missing => Kind::Created,
            Self::Extra => Kind::Deleted,
            Self::Different => Kind::Updated,
            Self::Duplicate => Kind::Returned,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    NotApplied,
    MissedByFeed,
}

impl Cause {
    pub const ALL: [Self; 2] = [Self::NotApplied, Self::MissedByFeed];

    pub fn word(self) -> &'static str {
        match self {
            Self::NotApplied => "not-applied",
            Self::MissedByFeed => "missed-by-feed",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::NotApplied => "The feed sent the change, and the target still holds the state before",
            Self::MissedByFeed => "Only a resync found the change, so the integration was never told",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Mismatch {
    pub status: Status,
    /// The cause, and the version of the row that the target lacks because of it.
    pub(super) explanation: Option<(Cause, Version)>,
    /// The row in the snapshot. For an extra row, its last known copy.
    pub(super) version: Option<Version>,
    pub(super) target_row: Option<u32>,
    /// Among the plan's compared columns.
    pub(super) differing: ColumnSet,
    /// How many rows have the key, in Dataverse and in the target.
    pub(super) copies: [u32; 2],
}

impl Mismatch {
    pub(super) fn new(status: Status, version: Option<Version>, target_row: Option<u32>) -> Self {
        let copies = [u32::from(version.is_some()), u32::from(target_row.is_some())];
        Self { status, explanation: None, version, target_row, differing: ColumnSet::default(), copies }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.explanation.map(|(cause, _)| cause)
    }

    /// Indices into the plan's compared columns.
    pub fn differing(&self) -> impl Iterator<Item = usize> + '_ {
        self.differing.iter()
    }
}
