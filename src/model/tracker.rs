//! A tracker and its fetches.

use std::ops::Range;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ColumnSet, Counts, Layout, Version, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrackerId(pub u32);

/// How a tracker learns of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Follow the delta link of Dataverse change tracking
    #[default]
    Tracking,
    /// Poll for rows with a newer modifiedon; cannot see deletions
    Modifiedon,
    /// Read the whole table on each fetch and list the differences
    Compare,
}

impl Mode {
    pub fn word(self) -> &'static str {
        ["tracking", "modifiedon", "compare"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub id: Uuid,
    pub name: Option<String>,
}

impl User {
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.id.to_string())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracker {
    pub id: TrackerId,
    pub name: String,
    pub layout: Arc<Layout>,
    pub mode: Mode,
    pub compared: ColumnSet,
    pub paused: bool,
    /// Who took the baseline. Column security can show another user other values.
    pub taken_by: User,
    /// How long the service keeps a delta link usable.
    pub retention_days: u32,
    pub page_size: u32,
    /// False where the service gives a delta link only without labels.
    pub labels: bool,
}

impl Tracker {
    /// The table's display name, numbered like the tracker: "Account", then "Account 2".
    pub fn label(&self) -> String {
        let table = &self.layout.table;
        let number = self.name.strip_prefix(&table.logical_name).unwrap_or_default().replace('-', " ");
        format!("{}{number}", table.display_name)
    }

    /// The position of `modifiedon`, for a tracker that polls it.
    pub fn polled_column(&self) -> Option<usize> {
        self.layout.position("modifiedon").filter(|_| self.mode == Mode::Modifiedon)
    }
}

/// Where the next fetch starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cursor {
    DeltaLink {
        link: String,
        issued: Timestamp,
    },
    ModifiedSince(Timestamp),
    /// From the first row.
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FetchKind {
    Baseline,
    /// Stands in for the baseline of a tracker started from someone's token. It has no rows.
    Token,
    Delta,
    Poll,
    Compare,
    /// A resync beside a working feed, so that what the feed does not report is `missed`.
    Resync,
    /// A resync after the link died, or of a partial snapshot. Nothing in it is `missed`.
    Recovery,
}

impl FetchKind {
    pub fn reads_whole_table(self) -> bool {
        matches!(self, Self::Baseline | Self::Compare | Self::Resync | Self::Recovery)
    }

    pub fn is_resync(self) -> bool {
        matches!(self, Self::Resync | Self::Recovery)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// 0 for the baseline.
    pub number: u32,
    pub kind: FetchKind,
    pub fetched_at: Timestamp,
    pub note: Option<String>,
    /// Under the tracker's compared columns.
    pub counts: Counts,
    pub missed: u64,
    /// The size of the snapshot after this fetch.
    pub rows: u64,
    /// False while the snapshot is partial, when `rows` is no total.
    pub whole: bool,
    pub versions: Range<Version>,
    /// Versions from here on were read ahead of `cursor`, so the next fetch may repeat them.
    pub read_ahead_from: Version,
}

impl Fetch {
    /// "Baseline", "Fetch 3" or "Fetch 4 (resync)".
    pub fn title(&self) -> String {
        match self.kind {
            FetchKind::Baseline => "Baseline".to_owned(),
            FetchKind::Token => "Start from a token".to_owned(),
            kind if kind.is_resync() => format!("Fetch {} (resync)", self.number),
            _ => format!("Fetch {}", self.number),
        }
    }

    /// "6 rows", "no changes" or "1 created, 2 unchanged, 1 missed by the feed".
    pub fn outcome(&self) -> String {
        match self.kind {
            FetchKind::Baseline => text::count(self.rows, "row"),
            FetchKind::Token => "no rows read".to_owned(),
            _ if self.missed > 0 => {
                format!("{}; {} missed by the feed", self.counts.in_words(), text::grouped(self.missed))
            }
            _ => self.counts.in_words(),
        }
    }
}

/// One request and its answer. It never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub url: String,
    /// `None` when no answer came.
    pub status: Option<u16>,
    pub sent_at: Timestamp,
    pub millis: u32,
    pub bytes: u32,
    pub request_id: Option<String>,
}

/// A delta link's age against the time for which the service keeps its changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkAge {
    pub age: SignedDuration,
    pub retention_days: u32,
}

impl LinkAge {
    fn retention(self) -> SignedDuration {
        SignedDuration::from_hours(24 * i64::from(self.retention_days))
    }

    pub fn left(self) -> SignedDuration {
        self.retention() - self.age
    }

    pub fn is_past_retention(self) -> bool {
        self.left().is_negative()
    }

    pub fn runs_out_soon(self) -> bool {
        self.left() < self.retention() / 4
    }

    pub fn in_words(self) -> String {
        let age = text::duration(self.age);
        if self.is_past_retention() {
            format!("token {age} old, likely expired")
        } else {
            format!("token {age} old, about {} left", text::duration(self.left()))
        }
    }
}
