//! A tracker, and where its next fetch starts.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Column, ColumnSet, Layout, Table, VersionCursor, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    /// Poll for rows with a higher versionnumber, which only a recording does.
    #[value(skip)]
    Versions,
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Tracking => "tracking",
            Self::Modifiedon => "modifiedon",
            Self::Compare => "compare",
            Self::Versions => "versions",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct User {
    pub id: Uuid,
    pub name: Option<String>,
}

impl User {
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.id.to_string())
    }
}

/// Its JSON is part of the session format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tracker {
    pub id: TrackerId,
    pub name: String,
    pub layout: Arc<Layout>,
    pub mode: Mode,
    pub compared: ColumnSet,
    pub paused: bool,
    /// Who took the baseline.
    pub taken_by: User,
    /// How long the service keeps a delta link usable.
    pub retention_days: u32,
    pub page_size: u32,
    /// False where the service gives a delta link only without labels.
    pub labels: bool,
    /// Whether it was started with every column of its table. Format 1 does not say.
    pub every_column: Option<bool>,
    /// Columns that the table has gained since a start with every column. They are not fetched.
    pub new_columns: Vec<Column>,
}

impl Tracker {
    /// The table's display name, numbered like the tracker: "Account", then "Account 2".
    pub fn label(&self) -> String {
        let table = &self.layout.table;
        let number = self.name.strip_prefix(&table.logical_name).unwrap_or_default().replace('-', " ");
        format!("{}{number}", table.display_name)
    }

    pub fn is_of(&self, table: &Table) -> bool {
        self.layout.table.logical_name == table.logical_name
    }

    /// Why another user could be sent other rows or values. Change tracking needs the right to read every row, so
    /// there only column security can.
    pub fn depends_on_user(&self) -> Option<&'static str> {
        match self.mode {
            Mode::Tracking => {
                let has_secured = self.layout.columns.iter().any(|column| column.secured && !column.dropped);
                has_secured.then_some("Column security can show another user other values, which would look like edits")
            }
            _ => Some("Another user may see other rows, which would look like new and deleted ones"),
        }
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
    AboveVersion(VersionCursor),
    /// From the first row.
    Start,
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
            format!("delta link {age} old, likely expired")
        } else {
            format!("delta link {age} old, about {} left", text::duration(self.left()))
        }
    }
}
